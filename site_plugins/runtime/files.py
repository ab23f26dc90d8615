"""Sets of files in Pyodide's file system: reading, compiling and packing them."""

import base64
import gzip
import io
import json
import zipfile
from pathlib import Path
from typing import NamedTuple

from site_plugins.toolchain import NodeService, ensure_node_modules

Files = dict[str, bytes]

STDLIB = "/lib/python/"
SITE_PACKAGES = STDLIB + "site-packages/"

_COMPILE_SCRIPT = """
import base64, importlib.util, json, marshal
header = importlib.util.MAGIC_NUMBER + bytes([1]) + bytes(11)  # Never checked against a source.
json.dumps([
    base64.b64encode(header + marshal.dumps(
        compile(source, path, "exec", dont_inherit=True, optimize={optimize})
    )).decode()
    for path, source in {sources!r}
])
"""


class PythonRelease(NamedTuple):
    """The Python that Pyodide carries, named as pip and the import system name it."""

    version: str
    platform: str
    cache_tag: str


def read_python_release(cache_directory: Path) -> PythonRelease:
    """Read Pyodide's Python release from its lock file."""
    lock = ensure_node_modules(cache_directory) / "pyodide/pyodide-lock.json"
    info = json.loads(lock.read_bytes())["info"]
    major, minor, _ = info["python"].split(".")
    platform = f"pyemscripten_{info['abi_version']}_{info['arch']}"
    return PythonRelease(f"{major}.{minor}", platform, f"cpython-{major}{minor}")


def compile_files(node: NodeService, files: Files, *, optimize: int) -> Files:
    """Replace each `.py` file by a `.pyc`, which only Pyodide's own Python can write.

    As for `python -OO`, `optimize` 2 drops docstrings and assertions.
    """
    sources = [(path, code) for path, code in files.items() if path.endswith(".py")]
    script = _COMPILE_SCRIPT.format(sources=sources, optimize=optimize)
    pairs = zip(sources, json.loads(node("python", script)), strict=True)
    other_files = {path: content for path, content in files.items() if not path.endswith(".py")}
    return other_files | {path + "c": base64.b64decode(code) for (path, _), code in pairs}


def read_zip_archive(archive: Path, root: str) -> Files:
    """Return the files in `archive`, with `root` prefixed to each path."""
    with zipfile.ZipFile(archive) as zip_file:
        return {root + name: zip_file.read(name) for name in zip_file.namelist() if name[-1] != "/"}


def create_zip_archive(files: Files) -> bytes:
    """Return an uncompressed zip of `files`, with fixed timestamps."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path in sorted(files):
            archive.writestr(zipfile.ZipInfo(path), files[path])
    return buffer.getvalue()


def compress_gzip(content: bytes, level: int = 9) -> bytes:
    """Gzip `content`, with a fixed timestamp."""
    return gzip.compress(content, level, mtime=0)


def pack_bundle(files: Files, level: int = 9) -> bytes:
    """Return the content of a `.pack` file that holds `files`."""
    return compress_gzip(create_zip_archive(files), level)
