"""Open and write Parquet files and Arrow streams with pyarrow, a few rows at a time."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, repeat
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq
from arro3 import core

from bco_core.arrays import Numbers

READ_BUFFER_BYTES = 1 << 16  # With a buffer, a column is read by page and not whole.
MAX_ROW_GROUP_SIZE = 131_072  # In rows, unless the caller gives the sizes.
MAX_ROW_GROUP_BYTES = 128_000_000


class ParquetReader:
    """An open Parquet file. Pages that have checksums are verified as they are read."""

    def __init__(self, file: IO[bytes], max_row_count: int) -> None:
        del max_row_count  # Opening reads no rows.
        self._file = pq.ParquetFile(
            file, buffer_size=READ_BUFFER_BYTES, pre_buffer=False, page_checksum_verification=True
        )
        metadata = self._file.metadata
        self.schema = core.Schema.from_arrow(self._file.schema_arrow)
        self.row_group_sizes: list[int] = [
            metadata.row_group(index).num_rows for index in range(metadata.num_row_groups)
        ]

    def iter_batches(self, names: Sequence[str], batch_size: int) -> Iterator[core.RecordBatch]:
        """Yield the columns called `names`. The others are not read."""
        for batch in self._file.iter_batches(batch_size, columns=names, use_threads=False):
            yield _export_batch(batch)


def write_parquet(
    file: IO[bytes],
    schema: core.Schema,
    batches: Iterable[core.RecordBatch],
    row_group_sizes: Sequence[int] = (),
) -> None:
    """Write with page checksums and Snappy, which every reader supports."""
    arrow_schema = pa.schema(schema)
    text_names = [field.name for field in arrow_schema if pa.types.is_string(field.type)]
    sizes = chain(filter(None, row_group_sizes), repeat(MAX_ROW_GROUP_SIZE))
    size = next(sizes)
    pending = pa.Table.from_batches([], arrow_schema)
    with pq.ParquetWriter(
        file, arrow_schema, use_dictionary=text_names, write_page_checksum=True
    ) as writer:
        for batch in batches:
            pending = pa.Table.from_batches([*pending.to_batches(), pa.record_batch(batch)])
            while len(pending) >= size:
                writer.write_table(pending.slice(0, size), size)
                pending, size = pending.slice(size), next(sizes)
            if pending.nbytes > MAX_ROW_GROUP_BYTES:
                writer.write_table(pending, size)
                pending, size = pending.slice(len(pending)), size - len(pending)
        if len(pending):
            writer.write_table(pending, size)


def read_ipc_stream(file: IO[bytes]) -> tuple[core.Schema, Iterator[core.RecordBatch]]:
    """Return the schema and the batches of an Arrow stream."""
    stream = pa.ipc.open_stream(file, options=pa.ipc.IpcReadOptions(use_threads=False))
    return core.Schema.from_arrow(stream.schema), map(_export_batch, stream)


def write_ipc_stream(file: IO[bytes], table: core.Table) -> None:
    """Write an uncompressed Arrow stream."""
    arrow_table = pa.table(table)
    with pa.ipc.new_stream(file, arrow_table.schema) as writer:
        writer.write_table(arrow_table)


def to_numpy(array: core.Array) -> Numbers:
    """View a column that has no nulls. arro3 would copy it, and panic if memory ran out."""
    numbers: Numbers = pa.array(array).to_numpy(zero_copy_only=False)
    return numbers


def _export_batch(batch: Any) -> core.RecordBatch:
    batch.validate(full=True)  # arro3 trusts the offsets and the UTF-8 that it is given.
    return core.RecordBatch.from_arrow(batch)
