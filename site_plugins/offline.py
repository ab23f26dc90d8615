"""The site as one zip, for a classroom without internet."""

import io
import zipfile
from pathlib import Path

from site_plugins import static_server

INSTRUCTIONS = """\
BCO Lab, for use without internet

In this directory, run

    python3 serve.py

and open the address that it prints. A browser will not start Python from a file that is opened
directly. To serve a whole classroom from this computer, add --host 0.0.0.0.
"""


def build_offline_zip(site_directory: Path) -> bytes:
    """Zip the site, with a server that needs only Python's standard library."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive:
        archive.writestr("bco-lab/README.txt", INSTRUCTIONS)
        archive.write(static_server.__file__, "bco-lab/serve.py")
        for file in sorted(site_directory.rglob("*")):
            compression = zipfile.ZIP_STORED if file.suffix in (".pack", ".woff2") else None
            archive.write(file, Path("bco-lab", file.relative_to(site_directory)), compression)
    return buffer.getvalue()
