"""The interface of `arrow_native` with arro3, on whole files: pyarrow has no wheel for Pyodide."""

from collections.abc import Iterable, Iterator, Sequence
from typing import IO

from arro3 import core, io

from bco_core.arrays import Numbers

BATCH_ROW_COUNT = 16_384


class ParquetReader:
    """A Parquet file in memory. Reading stops past `max_row_count`, which the caller rejects."""

    def __init__(self, file: IO[bytes], max_row_count: int) -> None:
        reader = io.read_parquet(file, batch_size=BATCH_ROW_COUNT)
        self.schema = reader.schema
        self.row_group_sizes: list[int] = []
        self._batches = []
        for batch in reader:
            self._batches.append(batch)
            self.row_group_sizes.append(batch.num_rows)
            if sum(self.row_group_sizes) > max_row_count:
                break

    def iter_batches(self, names: Sequence[str], batch_size: int) -> Iterator[core.RecordBatch]:
        """Yield the columns called `names`, in batches of the size in which they were read."""
        del batch_size
        return (batch.select(list(names)) for batch in self._batches)


def write_parquet(
    file: IO[bytes],
    schema: core.Schema,
    batches: Iterable[core.RecordBatch],
    row_group_sizes: Sequence[int] = (),
) -> None:
    """Write with Snappy, in row groups of arro3's default size."""
    del row_group_sizes
    table = core.Table.from_batches([batch.with_schema(schema) for batch in batches], schema=schema)
    io.write_parquet(table, file, compression="snappy", key_value_metadata=schema.metadata_str)


def read_ipc_stream(file: IO[bytes]) -> tuple[core.Schema, Iterator[core.RecordBatch]]:
    """Return the schema and the batches of an Arrow stream."""
    stream = io.read_ipc_stream(file)
    return stream.schema, (batch for batch in stream)


def write_ipc_stream(file: IO[bytes], table: core.Table) -> None:
    """Write an uncompressed Arrow stream."""
    io.write_ipc_stream(table, file, compression=None)


def to_numpy(array: core.Array) -> Numbers:
    """Copy a column that has no nulls."""
    numbers: Numbers = array.to_numpy()
    return numbers
