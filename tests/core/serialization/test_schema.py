import dataclasses
import io
import json
import re
import zipfile

import numpy as np
import pytest

from bco_core import load
from bco_core.serialization.schema import RECORD_TYPES
from tests.core.serialization.sample_models import OUTPUT_EXPRESSIONS, get_sample_path


def list_constructor_fields(record_class):
    if dataclasses.is_dataclass(record_class):
        return [field.name for field in dataclasses.fields(record_class) if field.init]
    return list(record_class._fields)


def read_manifest(file):
    """Return `model.json`, with each array reference replaced by its dtype, shape and bytes."""
    with zipfile.ZipFile(file) as archive:

        def resolve_array(node):
            if "array" not in node:
                return node
            array = np.load(io.BytesIO(archive.read(f"{node['array']}.npy")))
            return array.dtype.str, array.shape, array.tobytes()

        return json.loads(archive.read("model.json"), object_hook=resolve_array)


def drop_new_keys(node, stored_node):
    """Return `node` without the keys that were added after `stored_node` was written."""
    if isinstance(node, dict) and isinstance(stored_node, dict):
        return {key: drop_new_keys(node[key], child) for key, child in stored_node.items()}
    if isinstance(node, list) and isinstance(stored_node, list):
        return list(map(drop_new_keys, node, stored_node, strict=True))
    return node


@pytest.mark.parametrize("type_name", RECORD_TYPES)
def test_the_schema_covers_each_constructor_field_exactly_once(type_name):
    record_type = RECORD_TYPES[type_name]
    expected = list_constructor_fields(record_type.import_class())
    assert sorted(record_type.fields.values()) == sorted(expected)


def test_the_stored_samples_hold_every_record_type():
    type_names = set()
    for kind in OUTPUT_EXPRESSIONS:
        with zipfile.ZipFile(get_sample_path(kind)) as archive:
            type_names.update(re.findall(r'"type": "(\w+)"', archive.read("model.json").decode()))
    assert type_names == set(RECORD_TYPES)


@pytest.mark.parametrize("kind", OUTPUT_EXPRESSIONS)
def test_saving_a_stored_sample_reproduces_its_type_names_keys_and_values(kind):
    """The samples pin the stored names, so renaming a class or a field cannot change a file."""
    path = get_sample_path(kind)
    stored = read_manifest(path)["content"]
    saved = read_manifest(io.BytesIO(load(path).to_bytes()))["content"]
    assert drop_new_keys(saved, stored) == stored
