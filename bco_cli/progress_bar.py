"""Run long work behind a tqdm progress bar on standard error."""

import shutil
import sys
from threading import Event, RLock, Thread

from bco_core.progress import Progress, ProgressGenerator, drain

BAR_FORMAT = "{bar:20} {percentage:3.0f}% {elapsed}  {desc}"
REDRAW_INTERVAL_SECONDS = 0.2
INTERRUPT_ECHO_WIDTH = len("^C")


def run_with_progress_bar[Result](work: ProgressGenerator[Result]) -> Result:
    """Run `work` and return its result. The bar is drawn only if standard error is a terminal."""
    if not sys.stderr.isatty():
        return drain(work)
    from tqdm import tqdm

    tqdm.set_lock(RLock())  # The default is a multiprocessing lock, which starts a process.
    terminal_size = shutil.get_terminal_size()
    bar = tqdm(
        desc="Starting",
        total=1,
        bar_format=BAR_FORMAT,
        ascii=".#",
        leave=False,
        ncols=terminal_size.columns - INTERRUPT_ECHO_WIDTH - 1,
        nrows=terminal_size.lines,
    )
    finished = Event()

    def update_bar(progress: Progress) -> None:
        bar.n = progress.fraction
        bar.set_description_str(progress.stage, refresh=False)

    def redraw_until_finished() -> None:
        # tqdm redraws only on an update, so the elapsed time would freeze during a long step.
        while not finished.wait(REDRAW_INTERVAL_SECONDS):
            bar.refresh()

    redraw_thread = Thread(target=redraw_until_finished, daemon=True)
    with bar:
        redraw_thread.start()
        try:
            return drain(work, update_bar)
        finally:
            finished.set()
            redraw_thread.join()
            # Overwrite the whole line, including the echo of Ctrl-C, which tqdm does not know of.
            bar.display(" " * (terminal_size.columns - 1))
