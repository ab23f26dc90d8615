"""`mkdocs serve` starts with the home page, and builds the rest on request."""

import io
import json
import zipfile
from urllib.request import urlopen

import pytest

from tests.project import ProjectCopy

# This cell returns only once the test has created the file `release`.
BLOCKING_CELL = """
import os, time
while not os.path.exists("release"):
    time.sleep(0.05)
print(6 * 7)
"""
PAGES = {
    "docs/index.md": "# Home\n\nWelcome.",
    "docs/slow.md": "# Slow\n\n@cell slow.py",
    "docs/slow.py": BLOCKING_CELL,
    "docs/unread.md": "# Unread\n\nA zebra.",
}


def fetch_bytes(url):
    with urlopen(url, timeout=200) as response:
        return response.read()


def test_home_page_is_served_before_other_pages_and_nothing_stays_missing(tmp_path):
    cell = f"{BLOCKING_CELL}# {tmp_path}"  # A new source, so that no cached result is used.
    project = ProjectCopy(tmp_path, PAGES | {"docs/slow.py": cell})
    with project.serve_site() as address:
        assert b"Welcome." in fetch_bytes(address)
        project.write_files({"release": ""})
        assert b"42" in fetch_bytes(address + "slow/")
        entries = json.loads(fetch_bytes(address + "search/search_index.json"))
        assert {entry["location"] for entry in entries} == {"", "slow/", "unread/"}


@pytest.mark.exhaustive
def test_offline_zip_is_built_on_request_with_every_page(tmp_path):
    project = ProjectCopy(tmp_path, PAGES | {"release": ""})
    project.replace_text("mkdocs.yml", "cache_dir:", "offline_zip: offline.zip, cache_dir:")
    with project.serve_site() as address:
        content = fetch_bytes(address + "offline.zip")
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        assert b"A zebra." in archive.read("bco-lab/unread/index.html")
