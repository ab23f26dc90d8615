"""Modules that the labs' interpreter starts without.

Pyodide and NumPy import these at start-up, for an event loop, a package installer, coloured
tracebacks and help text. Labs use none of that. Cells run in another interpreter, which has the
real modules. These stubs fit the pinned releases, and the build fails if they stop fitting.
"""

from site_plugins.runtime.files import SITE_PACKAGES, STDLIB

MODULE_STUBS = {
    STDLIB + "asyncio/__init__.py": "class InvalidStateError(Exception): pass",
    STDLIB + "pyodide/webloop.py": "def _initialize_event_loop(): pass",
    STDLIB + "pyodide/_package_loader.py": f"""
class Directory:
    def __str__(self): return {SITE_PACKAGES!r}
SITE_PACKAGES = DSO_DIR = Directory()
def init_loaded_packages(): pass
""",
    STDLIB + "_pyodide/docstring.py": "def get_cmeth_docstring(function): return ''",
    STDLIB + "_colorize.py": """
class Plain(str):
    def __getattr__(self, name): return self
def get_theme(**options): return Plain()
def can_colorize(**options): return False
""",
    SITE_PACKAGES + "numpy/_core/_add_newdocs.py": "",
    SITE_PACKAGES + "numpy/_core/_add_newdocs_scalars.py": "",
}
