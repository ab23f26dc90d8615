"""Read and write a saved model: a zip archive of `model.json` and numbered `.npy` files.

`model.json` is `{"format": …, "version": …, "content": node}`, where a node is one of:

- `{"type": name, "fields": {key: node}}`, a record of a type that `schema` declares;
- `{"array": index}`, the array in the member `<index>.npy`;
- a list of nodes, which loads as a tuple;
- a JSON scalar.

Nothing is pickled, so loading can construct only the classes in the schema. `zipfile` is imported
inside the functions, because the browser downloads it only on demand.
"""

from __future__ import annotations

import io
import json
import os
from dataclasses import is_dataclass
from typing import IO, TYPE_CHECKING, Any

import numpy as np

from bco_core.arrays import Numbers
from bco_core.serialization.schema import RECORD_TYPES, find_record_type

if TYPE_CHECKING:
    from zipfile import ZipFile

FORMAT_NAME = "bco-lab-model"
FORMAT_VERSION = 2  # Version 1 lacks some types and keys. A missing key takes its default.
MANIFEST_NAME = "model.json"
MAX_UNPACKED_BYTE_COUNT = 1_000_000_000


def serialise_model(model: object) -> bytes:
    """Return the archive that holds `model`."""
    import zipfile

    arrays: list[Numbers] = []
    content = _encode_node(model, arrays)
    manifest = {"format": FORMAT_NAME, "version": FORMAT_VERSION, "content": content}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(MANIFEST_NAME, json.dumps(manifest))
        for index, array in enumerate(arrays):
            with archive.open(f"{index}.npy", "w") as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
    return buffer.getvalue()


def load(path: str | os.PathLike[str] | IO[bytes]) -> Any:
    """Open a saved inverse model, policy or imitator.

    Raises:
        ValueError: If the file is not a saved model, is damaged, or is from a newer release.
    """
    import zipfile
    import zlib

    archive_errors = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)
    content_errors = (LookupError, TypeError, ValueError)
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = _read_manifest(archive)
            version = manifest["version"]
            if version <= FORMAT_VERSION:
                return _decode_node(manifest["content"], archive)
    except (*archive_errors, *content_errors) as error:
        raise ValueError(f"{path} is not a saved model, or is damaged ({error})") from error
    raise ValueError(
        f"{path} has format {version}, from a newer release: upgrade BCO Lab to open it"
    )


def _read_manifest(archive: ZipFile) -> Any:
    """Check the archive's size and format name, and return the parsed `model.json`."""
    byte_count = sum(member.file_size for member in archive.infolist())
    if byte_count > MAX_UNPACKED_BYTE_COUNT:
        raise ValueError(
            f"it unpacks to {byte_count:,} bytes; expected at most {MAX_UNPACKED_BYTE_COUNT:,}"
        )
    manifest = json.loads(archive.read(MANIFEST_NAME))
    if manifest["format"] != FORMAT_NAME:
        raise ValueError(f"its format is {manifest['format']!r}; expected {FORMAT_NAME!r}")
    return manifest


def _encode_node(value: Any, arrays: list[Numbers]) -> Any:
    """Return the JSON node of `value`. Its arrays are appended to `arrays`."""
    if isinstance(value, np.ndarray):
        arrays.append(value)
        return {"array": len(arrays) - 1}
    is_named_tuple = hasattr(value, "_fields")
    if is_dataclass(value) or is_named_tuple:
        type_name, record_type = find_record_type(type(value))
        fields = {
            key: _encode_node(getattr(value, attribute), arrays)
            for key, attribute in record_type.fields.items()
        }
        return {"type": type_name, "fields": fields}
    if isinstance(value, tuple | list):
        return [_encode_node(item, arrays) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _decode_node(node: Any, archive: ZipFile) -> Any:
    """Return the value of a JSON node, reading its arrays from `archive`."""
    if isinstance(node, list):
        return tuple(_decode_node(item, archive) for item in node)
    if not isinstance(node, dict):
        return node
    if "array" in node:
        member = io.BytesIO(archive.read(f"{node['array']}.npy"))
        return np.load(member, allow_pickle=False)
    record_type = RECORD_TYPES[node["type"]]
    arguments = {
        record_type.fields[key]: _decode_node(child, archive)
        for key, child in node["fields"].items()
    }
    return record_type.import_class()(**arguments)
