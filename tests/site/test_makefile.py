"""The Makefile's choice of Python, on a PATH that holds only stub interpreters."""

import re
import shutil
import subprocess
import sys
import tomllib

import pytest

from tests.hosting import ROOT

# A Python that reports another version, and logs pip and MkDocs instead of running them.
STUB_PYTHON = """#!{executable} -IS
import pathlib, sys
script, sys.version_info = pathlib.Path(sys.argv[0]).absolute(), {version_info}
sys.executable, arguments = str(script), sys.argv[1:]
sys.modules["ensurepip"] = sys
if arguments[0] == "-c":
    sys.argv = ["-c", *arguments[2:]]
    exec(arguments[1])
elif arguments[0] == "--version":
    print("Python %d.%d" % sys.version_info[:2])
elif arguments[:2] == ["-m", "venv"]:
    import shutil
    shutil.rmtree(venv := pathlib.Path(arguments[-1]), ignore_errors=True)
    (venv / "bin").mkdir(parents=True)
    (venv / "pyvenv.cfg").touch()
    for name in ("python", "mkdocs"):
        shutil.copy(script, venv / "bin" / name)
else:
    print("ran %d.%d:" % sys.version_info[:2], *arguments)
"""


class Checkout:
    def __init__(self, directory):
        self.root, self.bin = directory / "checkout", directory / "bin"
        (self.root / ".ci").mkdir(parents=True)
        self.bin.mkdir()
        names = "Makefile .python-version .ci/find-python pyproject.toml requirements-dev.txt"
        for name in names.split():
            shutil.copy(ROOT / name, self.root / name)
        for name in ("make", "cat", "dirname", "touch", "node", "npm"):
            (self.bin / name).symlink_to(shutil.which(name))

    def write_script(self, path, text):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o755)

    def add_python(self, name, minor):
        text = STUB_PYTHON.format(executable=sys.executable, version_info=(3, minor, 0))
        self.write_script(self.bin / name, text)

    def run_make(self, target):
        result = subprocess.run(
            [self.bin / "make", "--silent", target],
            cwd=self.root,
            env={"PATH": str(self.bin)},
            capture_output=True,
            text=True,
        )
        return result.returncode, result.stdout


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path)


def test_newer_python_serves_with_site_packages_only_and_refuses_tests(checkout):
    checkout.add_python("python3", 15)
    status, output = checkout.run_make("test")
    assert status != 0
    assert output.startswith("The tests need Python 3.14: h5py and onnxruntime have no wheels")
    assert not (checkout.root / ".venv").exists()
    status, output = checkout.run_make("serve")
    assert status == 0
    assert "--only-binary=:all: --constraint requirements-dev.txt --editable .[site]" in output
    assert output.endswith("ran 3.15: serve\n")
    assert checkout.run_make("serve") == (0, "ran 3.15: serve\n")


def test_venv_is_recreated_when_the_pinned_version_appears(checkout):
    checkout.add_python("python3", 15)
    checkout.run_make("serve")
    checkout.add_python("python3.14", 14)
    output = checkout.run_make("serve")[1]
    assert "ran 3.14: -m pip install" in output
    assert output.endswith("ran 3.14: serve\n")


@pytest.mark.parametrize("minor", [14, 15])
def test_pyenv_installation_is_found_when_its_shims_fail(checkout, minor):
    checkout.write_script(checkout.bin / "pyenv", f"#!/bin/sh\necho {checkout.bin}")
    checkout.write_script(checkout.bin / "python3", "#!/bin/sh\nexit 127")
    checkout.add_python(f"versions/3.{minor}.1/bin/python3", minor)
    assert checkout.run_make("serve")[1].endswith(f"ran 3.{minor}: serve\n")


def test_older_python_gets_one_clear_line(checkout):
    checkout.add_python("python3", 13)
    message = "BCO Lab needs Python 3.14 or newer, with venv, on PATH (or set PYTHON=).\n"
    assert checkout.run_make("serve") == (2, message)


def test_native_pins_equal_the_browser_pins():
    def parse_pins(text):
        return dict(re.findall(r"^([\w-]+)==(\S+)$", text, re.MULTILINE))

    browser_pins = parse_pins((ROOT / "site_plugins/runtime/requirements.txt").read_text())
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    site_extra = "\n".join(project["optional-dependencies"]["site"])
    for native_pins in map(parse_pins, (site_extra, (ROOT / "requirements-dev.txt").read_text())):
        for name in {"numpy"} | (native_pins.keys() & browser_pins.keys()):
            assert native_pins[name] == browser_pins[name]
