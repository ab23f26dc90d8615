"""Parse a block of comma-separated numbers in one library call."""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec

import numpy as np

from bco_core.arrays import Floats

MIN_PYARROW_BYTE_COUNT = 8_000_000  # Below this, its import costs more than it saves.

type BlockParser = Callable[[str], Floats]
"""Returns shape `(line_count, width)`. Raises a `ValueError` unless every cell is a number."""


def select_block_parser(width: int, byte_count: int) -> BlockParser:
    """Return the parser for a file of `byte_count` bytes, with `width` cells in each line.

    pyarrow, which is in the `formats` extra, gives the same numbers as NumPy in 40% of the time.
    """
    if byte_count < MIN_PYARROW_BYTE_COUNT or not find_spec("pyarrow"):
        return partial(_parse_with_numpy, width)
    import pyarrow as pa
    from pyarrow import csv

    names = list(map(str, range(width)))
    options = (
        csv.ReadOptions(column_names=names, use_threads=False),
        csv.ParseOptions(quote_char=False, ignore_empty_lines=False),
        csv.ConvertOptions(column_types=dict.fromkeys(names, pa.float64()), null_values=[]),
    )

    def parse_with_pyarrow(text: str) -> Floats:
        table = csv.read_csv(pa.py_buffer(text.encode()), *options)
        (batch,) = table.combine_chunks().to_batches()
        return np.asarray(batch.to_tensor(row_major=False))

    return parse_with_pyarrow


def _parse_with_numpy(width: int, text: str) -> Floats:
    lines = text.split("\n")
    values = np.loadtxt(lines, delimiter=",", comments=None, ndmin=2)
    if values.shape != (len(lines), width):  # NumPy skips empty lines.
        raise ValueError(f"expected shape {(len(lines), width)}; got {values.shape}")
    return values
