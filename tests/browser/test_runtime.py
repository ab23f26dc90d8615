import json

import pytest

from site_plugins.build_context import BuildContext
from site_plugins.runtime.bundles import get_module_name, read_upstream_files
from site_plugins.runtime.files import create_zip_archive
from tests.browser.page_actions import FIRST_LESSON_PATH, find_cell, run_cell
from tests.hosting import ROOT

# These act on import, or are test suites that need other packages.
EXCLUDED_MODULES = {
    "antigravity",
    "this",
    "__main__",
    "tests",
    "conftest",
    "_examples",
    "gymnasium",
}
IMPORT_ALL = """
import contextlib, importlib, io, json
failed = []
with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
    for name in %r:
        try:
            importlib.import_module(name)
        except BaseException:
            failed.append(name)
"""


@pytest.mark.exhaustive
def test_a_cell_imports_every_module_that_untrimmed_pyodide_can(page, tmp_path):
    upstream_files = read_upstream_files(ROOT / ".cache")
    names = filter(None, map(get_module_name, upstream_files))
    modules = sorted(name for name in names if EXCLUDED_MODULES.isdisjoint(name.split(".")))
    (archive := tmp_path / "stock.zip").write_bytes(create_zip_archive(upstream_files))
    script = IMPORT_ALL % modules
    untrimmed = BuildContext(ROOT / ".cache").node_service(
        "python", script + "json.dumps(failed)", str(archive)
    )
    assert len(modules) - len(json.loads(untrimmed)) > 600

    page.goto(FIRST_LESSON_PATH)
    browser_failures = run_cell(find_cell(page), script + "print(json.dumps(failed))")
    assert json.loads(browser_failures) == json.loads(untrimmed)
