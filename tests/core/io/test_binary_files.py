import gzip

import numpy as np
import pytest

from bco_core import read_episodes
from bco_core.logs import LogError
from tests.core.io.recordings import make_zip

RANDOM_BYTES = np.random.default_rng(0).bytes(2000)


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        (b"\x89PNG\r\n\x1a\n" + RANDOM_BYTES, "a PNG image"),
        (gzip.compress(b"\x89PNG\r\n\x1a\n" + RANDOM_BYTES), "a PNG image"),
        (b"%PDF-1.4\nxref size\n0 6\n1 2\n", "a PDF document"),
        (b"\xff\xd8\xff\xe0" + RANDOM_BYTES, "a JPEG image"),
        (b"\0\0\0\x18ftypisom" + RANDOM_BYTES, "an MP4"),
        (b"ID3\x04" + RANDOM_BYTES, "an audio file"),
        (make_zip([("[Content_Types].xml", b""), ("word/document.xml", b"")]), "a Word document"),
        (RANDOM_BYTES, "a binary file"),
        (np.linspace(1, 2, 500).tobytes(), "a binary file"),
        (np.arange(100, dtype=np.int32).tobytes(), "a binary file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_binary_format_is_identified_regardless_of_extension(content, kind):
    with pytest.raises(LogError, match=f"log.csv is {kind}") as raised:
        read_episodes(("log.csv", content))
    assert "encoding" not in str(raised.value)


@pytest.mark.parametrize("name", ["BMI", "ID3", "RIFF", "GIF8"])
def test_a_column_that_starts_like_a_signature_is_read(name):
    assert read_episodes(f"{name},u\n1,2\n3,4\n".encode())[0].names == (name,)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le"])
def test_a_parse_error_in_utf16_text_is_not_reported_as_binary_content(encoding):
    with pytest.raises(LogError, match="row 3 has 3 cells"):
        read_episodes("угол,u\n1,2\n3,4,5\n".encode(encoding), encoding=encoding)
