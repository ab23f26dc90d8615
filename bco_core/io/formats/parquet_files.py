"""Read Parquet files as batches of NumPy arrays, and write or copy a file from such arrays."""

from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import IO, Any, NamedTuple

from bco_core.io.batches import LOOKAHEAD_RATIO, count_rows
from bco_core.io.file_tree import FileEntry, ReadBudget
from bco_core.io.formats import arrow
from bco_core.io.formats.arrow import core
from bco_core.io.formats.named_arrays import MAX_ARRAY_WIDTH, Arrays, concatenate_arrays
from bco_core.io.formats.unsupported_formats import SIGNATURE_BYTE_COUNT, check_signature
from bco_core.io.labels import RECORD_KEY, LabelRecord
from bco_core.io.options import Limits, LogError
from bco_core.progress import Progress

CHUNK_ROW_COUNT = 16_384
MAX_COPY_CHUNK_BYTES = 32_000_000  # As stored. It bounds a chunk whose rows hold images.


class ArrayBatch(NamedTuple):
    """Consecutive rows of a log, from `start_row`. `skipped_keys` are the non-tabular columns."""

    arrays: Arrays
    skipped_keys: list[str]
    start_row: int
    end_fraction: float


@contextmanager
def open_parquet(entry: FileEntry, limits: Limits) -> Iterator[Any]:
    """Yield a `ParquetReader`. Call its methods under `translate_arrow_errors`."""
    with entry.open_seekable() as file:
        check_signature(entry.name, file.read(SIGNATURE_BYTE_COUNT))
        with arrow.translate_arrow_errors(entry):
            reader = arrow.backend.ParquetReader(file, limits.rows)
        yield reader


def iter_record_batches(
    entry: FileEntry, reader: Any, names: Sequence[str], batch_size: int | None = None
) -> Iterator[core.RecordBatch]:
    """Yield the columns called `names`, or raise a `LogError` if the file is damaged."""
    row_count = 0
    with arrow.translate_arrow_errors(entry):
        for batch in reader.iter_batches(names, batch_size or CHUNK_ROW_COUNT):
            row_count += batch.num_rows
            yield batch
        if row_count != sum(reader.row_group_sizes):
            raise ValueError(f"it has {row_count:,} of its {sum(reader.row_group_sizes):,} rows")


def iter_chunks(
    entry: FileEntry, limits: Limits, keys: Collection[str] | None = None
) -> Generator[Arrays]:
    """Yield a few rows at a time of those `keys` that the file has, or of every column."""
    with open_parquet(entry, limits) as reader:
        names = [name for name in reader.schema.names if keys is None or name in keys]
        for batch in iter_record_batches(entry, reader, names):
            yield arrow.convert_batch(batch, {})


def read_record(entry: FileEntry, limits: Limits) -> LabelRecord:
    """Return the record in a file's metadata, which is empty unless it is a labelled copy."""
    with open_parquet(entry, limits) as reader, arrow.translate_arrow_errors(entry):
        return LabelRecord.from_json(reader.schema.metadata.get(RECORD_KEY.encode()))


def iter_array_batches(
    entries: Sequence[FileEntry],
    budget: ReadBudget,
    find_batch_end: Callable[[Arrays, int], int | None],
) -> Generator[Progress | ArrayBatch]:
    """Read the files' rows as one batch or, if `budget` allows, as several.

    `find_batch_end(arrays, batch_size)` returns the row at which to split, or None to read on.
    """
    chunks: list[tuple[str, Arrays]] = []
    skipped_keys: dict[str, None] = {}
    start_row = pending_count = last_attempt_count = 0
    for name, arrays, fraction in _iter_counted_chunks(entries, budget, skipped_keys):
        yield Progress(fraction)
        chunks.append((name, arrays))
        pending_count += count_rows(arrays)
        batch_size = budget.get_batch_size(_count_columns(arrays))
        if budget.has_requested_rows:
            break
        if not batch_size or pending_count < LOOKAHEAD_RATIO * max(batch_size, last_attempt_count):
            continue
        pending = concatenate_arrays(chunks, skipped_keys)
        while pending_count >= LOOKAHEAD_RATIO * batch_size and (
            end := find_batch_end(pending, batch_size)
        ):
            end_fraction = fraction * (start_row + end) / (start_row + pending_count)
            batch = {key: values[:end].copy("F") for key, values in pending.items()}
            pending = {key: values[end:].copy("F") for key, values in pending.items()}
            yield ArrayBatch(batch, list(skipped_keys), start_row, end_fraction)
            start_row, pending_count = start_row + end, pending_count - end
            budget.byte_count, budget.row_count = 0, pending_count
        chunks = [(name, pending)]
        last_attempt_count = pending_count if pending_count >= LOOKAHEAD_RATIO * batch_size else 0
    if not chunks:
        raise LogError(f"{budget.name} has no rows of numbers.")
    yield ArrayBatch(concatenate_arrays(chunks, skipped_keys), list(skipped_keys), start_row, 1)


def write_arrays(
    file: IO[bytes],
    chunks: Iterable[Mapping[str, Any]],
    metadata: Mapping[str, str] | None = None,
    row_group_sizes: Sequence[int] = (),
) -> None:
    """Write one or more `chunks` of NumPy or Arrow arrays, which all have the same types."""
    batches = map(arrow.build_record_batch, chunks)
    first_batch = next(batches)
    schema = first_batch.schema.with_metadata(dict(metadata or {}))
    arrow.backend.write_parquet(file, schema, chain([first_batch], batches), row_group_sizes)


def copy_parquet(
    entry: FileEntry,
    limits: Limits,
    output: IO[bytes],
    take_added_rows: Callable[[int], Arrays],
    dropped_keys: Collection[str],
    metadata: Mapping[str, str] | None = None,
) -> None:
    """Copy a file with columns dropped, and with those that `take_added_rows(count)` returns."""
    if entry.path and entry.path.stat().st_size != entry.size:
        raise LogError(f"{entry.name} has changed since it was read.")
    with open_parquet(entry, limits) as reader:
        added_schema = arrow.build_record_batch(take_added_rows(0)).schema
        excluded_names = {*dropped_keys, *added_schema.names}
        indices = [i for i, name in enumerate(reader.schema.names) if name not in excluded_names]
        fields = [*map(reader.schema.field, indices), *map(added_schema.field, added_schema.names)]
        # The source's metadata has pandas' and Hugging Face's types.
        added_metadata = {key.encode(): text.encode() for key, text in (metadata or {}).items()}
        schema = core.Schema(fields, metadata=reader.schema.metadata | added_metadata)
        row_count = sum(reader.row_group_sizes)
        batch_size = min(CHUNK_ROW_COUNT, 1 + MAX_COPY_CHUNK_BYTES * row_count // entry.size)

        def iter_extended_batches() -> Iterator[core.RecordBatch]:
            names = list(dict.fromkeys(field.name for field in fields[: len(indices)]))
            for batch in iter_record_batches(entry, reader, names, batch_size):
                added = arrow.build_record_batch(take_added_rows(batch.num_rows))
                yield core.RecordBatch.from_arrays([*batch.columns, *added.columns], schema=schema)

        arrow.backend.write_parquet(output, schema, iter_extended_batches(), reader.row_group_sizes)


def _iter_counted_chunks(
    entries: Sequence[FileEntry], budget: ReadBudget, skipped_keys: dict[str, None]
) -> Iterator[tuple[str, Arrays, float]]:
    """Yield each chunk, counted in `budget`, with its file's name and the fraction read so far."""
    total_size = sum(entry.size for entry in entries)
    finished_size = 0
    tested_names: set[str] = set()
    for entry in entries:
        with open_parquet(entry, budget.limits) as reader:
            row_count = sum(reader.row_group_sizes)
            if not budget.is_batched and budget.first_rows is None:
                budget.limits.check_shape(budget.name, budget.row_count + row_count, 1)
            if row_count and not tested_names.issuperset(reader.schema.names):
                skipped_keys |= dict.fromkeys(_find_media_columns(entry, reader))
                tested_names.update(reader.schema.names)
            names = [
                name for name in dict.fromkeys(reader.schema.names) if name not in skipped_keys
            ]
            read_count = 0
            for batch in iter_record_batches(entry, reader, names) if names else ():
                budget.add_bytes(batch.nbytes)
                with arrow.translate_arrow_errors(entry):
                    arrays = arrow.convert_batch(batch, skipped_keys)
                budget.add_rows(batch.num_rows, _count_columns(arrays))
                read_count += batch.num_rows
                read_size = finished_size + entry.size * read_count / row_count
                yield entry.name, arrays, read_size / total_size
        finished_size += entry.size


def _find_media_columns(entry: FileEntry, reader: Any) -> list[str]:
    """Return the columns that hold images or point clouds, by their types and their first row."""
    types = dict(zip(reader.schema.names, reader.schema.types, strict=True))
    media_names = [name for name, data_type in types.items() if arrow.is_media_type(data_type)]
    list_names = [
        name for name in types if arrow.is_list_type(types[name]) and name not in media_names
    ]
    if not list_names:
        return media_names
    with arrow.translate_arrow_errors(entry):
        first_rows = next(reader.iter_batches(list_names, 1))
        widths = [arrow.get_list_lengths(first_rows.column(name)).max() for name in list_names]
    wide_names = [n for n, width in zip(list_names, widths, strict=True) if width > MAX_ARRAY_WIDTH]
    return media_names + wide_names


def _count_columns(arrays: Arrays) -> int:
    return sum(values[:1].size for values in arrays.values())
