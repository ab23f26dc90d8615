"""`python -m site_plugins.prepare` fills the cache with the browser's code and its Python.

It imports only the standard library, so `make` runs it while pip installs the site's packages.
"""

import os
import sys
from pathlib import Path

from site_plugins.cache import BuildError
from site_plugins.runtime.bundles import ensure_runtime_directory
from site_plugins.toolchain import NodeService, ensure_web_bundle

if __name__ == "__main__":
    cache_directory = Path(os.environ.get("BCO_CACHE", ".cache")).absolute()
    try:
        ensure_runtime_directory(cache_directory, NodeService(ensure_web_bundle(cache_directory)))
    except BuildError as error:
        sys.exit(str(error))
