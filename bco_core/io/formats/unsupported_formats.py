"""Recognise unsupported formats, and raise errors that explain how to convert them."""

import codecs
import re

from bco_core.io.options import LogError

ARCHIVE_ADVICE = (
    "is packed in a way that is not read. Unpack it, and give the file or the directory."
)
# With the protocol number, since b"\x80" alone is also "€" in Windows-1252.
PICKLE_MAGICS = tuple(b"\x80%c" % protocol for protocol in range(2, 6))
SPREADSHEET_ADVICE = (
    "is a workbook that is not .xlsx, or has a password. Save it as .xlsx or CSV UTF-8."
)
ADVICE_BY_SIGNATURE = {
    (b"rosbag2_bagfile_information:",): "only describes a ROS 2 bag. Give the bag's directory.",
    (b"\xd0\xcf\x11\xe0",): SPREADSHEET_ADVICE,
    (b"BZh91AY", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf", b"Rar!\x1a"): ARCHIVE_ADVICE,
    (b"version https://git-lfs",): "is only a pointer of Git LFS. Fetch the data: git lfs pull",
    (b"PK\x05\x06",): "is an empty zip.",
    (b"ARROW1",): "is a Feather file. Convert it: "
    "pandas.read_feather({path!r}).to_parquet('log.parquet')",
    PICKLE_MAGICS: "looks like a pickle, which is never opened because it can run code. "
    "Save its arrays with numpy.savez('log.npz', obs=..., actions=..., episode_starts=...).",
}
BINARY_FORMATS = {
    rb"\x89PNG": "a PNG image",
    rb"\xff\xd8\xff": "a JPEG image",
    rb"GIF8[79]a": "a GIF image",
    rb"II\*\0|MM\0\*": "a TIFF image",
    rb"BM.{4}\0{4}": "a BMP image",
    rb"RIFF.{4}WEBP": "a WebP image",
    rb"\0.{3}ftyp(hei|mif|avi)": "a HEIF or AVIF image",
    rb"\0.{3}ftyp": "an MP4 or QuickTime video",
    rb"RIFF.{4}AVI ": "an AVI video",
    rb"\x1a\x45\xdf\xa3": "a Matroska or WebM video",
    rb"RIFF.{4}WAVE|ID3[\2-\4]|(OggS|fLaC)\0": "an audio file",
    rb"%PDF-": "a PDF document",
    rb"\x7fELF": "a program",
}
OFFICE_DOCUMENTS = {
    "word/document.xml": "a Word document",
    "ppt/presentation.xml": "a PowerPoint presentation",
}
NOT_A_LOG_ADVICE = (
    "is {kind}, which is not read as a log. Give a table of numbers with a row for each step, "
    "such as CSV, Parquet or HDF5."
)
# Excludes NUL, with which some loggers pad text, and white space and escape.
CONTROL_BYTE_PATTERN = re.compile(rb"[\x01-\x08\x0e-\x1a\x1c-\x1f]")
MAX_CONTROL_FRACTION = 0.02  # Random bytes have 0.1.
SQLITE_MAGIC = b"SQLite format 3"
TAR_MAGIC_RANGE = slice(257, 262)
SIGNATURE_BYTE_COUNT = 512  # How much of a file the checks below need.


def make_format_error(name: str, advice: str) -> LogError:
    """Return the error for the file or directory `name`, with `{path}` in `advice` filled in."""
    return LogError(f"{name} {advice.format(path=name)}")


def check_office_document(name: str, entry_names: list[str]) -> None:
    """Raise a `LogError` if the zip with `entry_names` is an Office document but no workbook."""
    for entry_name, kind in OFFICE_DOCUMENTS.items():
        if entry_name in entry_names:
            raise make_format_error(name, NOT_A_LOG_ADVICE.format(kind=kind))


def check_is_text(name: str, header: bytes) -> None:
    """Raise a `LogError` if `header`, a file's first bytes, has too many control characters."""
    is_utf16 = header.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    control_count = len(CONTROL_BYTE_PATTERN.findall(header))
    if not is_utf16 and control_count > MAX_CONTROL_FRACTION * len(header):
        raise make_format_error(
            name, NOT_A_LOG_ADVICE.format(kind="a binary file of an unknown format")
        )


def check_signature(name: str, header: bytes) -> None:
    """Raise a `LogError` if `header`, a file's first bytes, identifies an unsupported format."""
    for signatures, advice in ADVICE_BY_SIGNATURE.items():
        if header.startswith(signatures):
            raise make_format_error(name, advice)
    for pattern, kind in BINARY_FORMATS.items():
        if re.match(pattern, header, re.DOTALL):
            raise make_format_error(name, NOT_A_LOG_ADVICE.format(kind=kind))
    if header.startswith(SQLITE_MAGIC):
        raise make_format_error(name, "is an SQLite database. Export the table as CSV.")
    if header[TAR_MAGIC_RANGE] == b"ustar" and b"\0" in header:
        raise make_format_error(name, ARCHIVE_ADVICE)
