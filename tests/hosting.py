"""A plain static host on loopback, and a browser, for the browser tests and the benchmarks."""

import gzip
import shutil
import subprocess
import sys
import threading
import time
from fnmatch import fnmatch
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

ROOT = Path(__file__).parent.parent
# Each page's address, and its source under docs/.
PAGE_SOURCES = {
    (source.removesuffix(".md") + "/").removesuffix("index/"): source
    for source in sorted(
        path.relative_to(ROOT / "docs").as_posix() for path in ROOT.glob("docs/**/*.md")
    )
}
# What Debian's nginx 1.22 knows of the extensions that a site may have. It has no .mjs.
NGINX_TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".js": "application/javascript",
    ".json": "application/json",
    ".png": "image/png",
    ".svg": "image/svg+xml",
    ".txt": "text/plain",
    ".wasm": "application/wasm",
    ".woff2": "font/woff2",
    ".xml": "text/xml",
    ".zip": "application/zip",
}
# The types that hosts usually compress, if they do.
COMPRESSIBLE_TYPES = ("text/", "application/j", "application/wasm", "image/svg")
# Options of a browser context. Only with `is_mobile` does overflow widen the layout viewport, as it
# does on a phone, so a narrow viewport alone is no substitute.
PHONE = {"viewport": {"width": 375, "height": 700}, "is_mobile": True, "has_touch": True}
DESKTOP = {"viewport": {"width": 1280, "height": 900}}


def launch_chromium(playwright):
    """The Chromium on PATH, or else Playwright's own, which is installed if need be."""
    # The headless shell opens a profile in under half the time.
    names = "chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"
    path = next(filter(None, map(shutil.which, names)), None)
    is_installed = path or Path(playwright.chromium.executable_path).exists()
    if not is_installed and subprocess.call(
        [sys.executable, "-m", "playwright", "install", "chromium"]
    ):
        sys.exit("The browser tests need Chromium: put `chromium` on PATH.")
    return playwright.chromium.launch(executable_path=path)


@cache
def _compress_gzip(content):
    return gzip.compress(content, 6)


class StaticServer(ThreadingHTTPServer):
    """Serves each directory in `mounts` under its path, as stock nginx would.

    `compress` lists the beginnings of the types to gzip. As on some hosts, a `.gz` is always sent
    as a compressed response.
    `faults` maps a pattern of paths to a function from (type, content) to (status, type, content).
    `bits_per_second` is shared by all connections, as a real link is.
    """

    request_queue_size = 64

    def __init__(self, mounts, compress=(), bits_per_second=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.mounts, self.compress, self.bits_per_second = mounts, compress, bits_per_second
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.url = self.origin + next(iter(mounts))
        self.mime_types, self.headers, self.faults, self.request_log = dict(NGINX_TYPES), {}, {}, []
        self.link, self.link_free_at = threading.Lock(), 0
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)

    def get_requested_paths(self, pattern):
        return [path for path, *_ in self.request_log if fnmatch(path, pattern)]

    def wait_for_link(self, size):
        with self.link:
            # Up to 5 ms of credit makes up for sleeps that overrun.
            start_time = max(self.link_free_at, time.monotonic() - 0.005)
            self.link_free_at = end_time = start_time + 8 * size / self.bits_per_second
        time.sleep(max(0, end_time - time.monotonic()))


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        host, path = self.server, unquote(urlsplit(self.path).path)
        status, mime_type, content = 404, "text/plain", b"Not found"
        for prefix, directory in host.mounts.items():
            file = directory / (path.removeprefix(prefix) + "index.html" * path.endswith("/"))
            if path.startswith(prefix) and file.is_file():
                mime_type = host.mime_types.get(file.suffix, "application/octet-stream")
                status, content = 200, file.read_bytes()
        for pattern, fault in list(host.faults.items()):
            if fnmatch(path, pattern):
                status, mime_type, content = fault(mime_type, content)
        self.send_response(status)
        for header in host.headers.items():
            self.send_header(*header)
        if path.endswith(".gz") or mime_type.startswith(host.compress):
            content = content if path.endswith(".gz") else _compress_gzip(content)
            self.send_header("Content-Encoding", "gzip")
        self.send_header("Content-Type", mime_type)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        host.request_log.append((path, status, len(content), time.time()))
        chunk_size = 16_384 if host.bits_per_second else len(content) + 1
        for start in range(0, len(content), chunk_size):
            chunk = content[start : start + chunk_size]
            if host.bits_per_second:
                host.wait_for_link(len(chunk))
            self.wfile.write(chunk)

    def log_message(self, *_):
        pass
