"""`bco serve`: serve the site, from a checkout or from an installed package."""

import argparse
import sys
from importlib.util import find_spec

from bco_cli import EXIT_BAD_INPUT
from site_plugins.cache import BuildError
from site_plugins.static_server import add_arguments, serve_site

__all__ = ["add_arguments", "run_command"]

SITE_EXTRA_MODULES = "mkdocs", "material", "mkdocstrings", "platformdirs"


def run_command(arguments: argparse.Namespace) -> int:
    """Build the site if it is out of date, serve it until stopped, and return the exit status."""
    try:
        if not all(map(find_spec, SITE_EXTRA_MODULES)):
            raise BuildError("bco serve needs MkDocs: install again with the [site] extra")
        from site_plugins.site import ensure_site_built

        return serve_site(ensure_site_built, arguments)
    except BuildError as error:
        print(error, file=sys.stderr)
        return EXIT_BAD_INPUT
