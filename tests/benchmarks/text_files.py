"""CSV: the processor time to read a log and write it with labels, beside pandas, and the memory."""

import time
import tracemalloc
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from bco_core.io.csv_writer import iter_csv_blocks
from bco_core.io.labels import RowLabels
from bco_core.logs import Options
from tests.benchmarks import MEMORY_GROWTH_TOLERANCE, Measurement
from tests.benchmarks.logs import write_arm_logs
from tests.core.io.recordings import read_logs


def run_benchmark(options):
    with TemporaryDirectory() as name:
        directory, peaks = Path(name), []
        (small_directory := directory / "small").mkdir()
        learner, _ = write_arm_logs(small_directory, 1000)
        for rows in (100_000, 1_000_000):
            _, expert = write_arm_logs(directory, rows)
            yield _compare_with_pandas(f"{rows:,} rows of numbers", learner, expert)
            tracemalloc.start()
            read_logs(learner, expert, Options())
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
            if rows == 100_000:
                dates = pd.date_range("2024-01-31", periods=rows, freq="10ms")
                pd.read_csv(expert).assign(time=dates, task="lift").to_csv(expert, index=False)
                yield _compare_with_pandas(f"{rows:,} rows with dates and words", learner, expert)
        note = f"{peaks[1] / 1e6:.0f} MB"
        growth, bound = peaks[1] / peaks[0], 10 * MEMORY_GROWTH_TOLERANCE
        yield Measurement("Ten times the rows: memory", growth, "×", at_most=bound, note=note)


def _compare_with_pandas(name, learner, expert):
    out, start = expert.with_name("labels.csv"), time.process_time()
    logs = read_logs(learner, expert, Options())
    space = logs.learner.transitions.action_space
    values = np.random.default_rng(0).random(
        (len(logs.expert_table.row_numbers), len(space.names)), np.float32
    )
    is_known = np.ones(values.shape, bool)
    labels = RowLabels(space, values, values, is_known, is_known[:, 0], is_known[:, 0])
    with out.open("w") as file:
        file.writelines(iter_csv_blocks(logs.expert_table, labels))
    seconds, start = time.process_time() - start, time.process_time()
    pd.read_csv(expert).to_csv(out, index=False)  # It has no labels to add.
    pandas_seconds = time.process_time() - start
    note = f"{seconds:.2f} s and {pandas_seconds:.2f} s"
    return Measurement(
        f"{name}: time over pandas'", seconds / pandas_seconds, "×", at_most=2, note=note
    )
