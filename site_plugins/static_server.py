"""Serves a built site. It also runs alone, as `serve.py` in the offline zip."""

import argparse
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any


class _Handler(SimpleHTTPRequestHandler):
    # Windows takes this from its registry, where it is often wrong.
    extensions_map = {".js": "text/javascript"}  # noqa: RUF012

    def log_message(self, *_details: object) -> None:
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 128  # A class opens the page at the same moment.

    def handle_error(self, *request: Any) -> None:
        if not isinstance(sys.exc_info()[1], ConnectionError):  # A reader left mid-download.
            super().handle_error(*request)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the server's options to `parser`."""
    parser.add_argument("--port", type=int, default=8000, help="default: %(default)s")
    parser.add_argument("--host", default="127.0.0.1", help="default: this computer only")


def serve_site(find_site: Callable[[], Path], options: argparse.Namespace) -> int:
    """Serve a directory until interrupted. The port is bound before the slow `find_site` runs."""
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, signal.default_int_handler)
    try:
        server = _Server((options.host, options.port), _Handler)
    except (OSError, OverflowError) as error:
        print(f"Cannot serve on {options.host}:{options.port}: {error}", file=sys.stderr)
        return 2
    with server, suppress(KeyboardInterrupt):
        server.RequestHandlerClass = partial(_Handler, directory=find_site())
        print(f"Serving on http://{options.host}:{server.server_port}/", flush=True)
        server.serve_forever()
    return 0


if __name__ == "__main__":
    add_arguments(parser := argparse.ArgumentParser(description="Serve this directory."))
    sys.exit(serve_site(lambda: Path(__file__).parent, parser.parse_args()))
