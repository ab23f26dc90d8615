"""Progress reporting: a long computation is a generator, so that its caller can show or stop it."""

from collections.abc import Callable, Generator
from dataclasses import dataclass, field, replace
from math import nan
from typing import Any


@dataclass(frozen=True)
class Progress:
    """The state of a running computation.

    Attributes:
        fraction: The approximate fraction completed, from 0 to 1.
        stage: A short description of the current stage.
        loss: The training loss, or NaN. Losses of different stages are not comparable.
        latest: The latest intermediate result, such as the policy in training.
    """

    fraction: float = 0
    stage: str = ""
    loss: float = nan
    latest: Any = field(default=None, repr=False)


type ProgressGenerator[Result] = Generator[Progress, None, Result]


def drain[Result](
    work: ProgressGenerator[Result], watch: Callable[[Progress], object] | None = None
) -> Result:
    """Run the generator `work` to its end and return its result. `watch` gets each `Progress`."""
    generator = map_progress(work, watch) if watch else work
    while True:
        try:
            next(generator)
        except StopIteration as stop:
            result: Result = stop.value
            return result


def map_progress[Result, Report](
    generator: ProgressGenerator[Result], transform: Callable[[Progress], Report]
) -> Generator[Report, None, Result]:
    """Yield `transform(progress)` for each item of `generator`, and return its result."""
    while True:
        try:
            progress = next(generator)
        except StopIteration as stop:
            result: Result = stop.value
            return result
        yield transform(progress)


def scale_progress[Result](
    generator: ProgressGenerator[Result], start: float, end: float, **overrides: Any
) -> ProgressGenerator[Result]:
    """Map `generator`'s fractions onto [`start`, `end`], and set the fields in `overrides`."""

    def rescale_fraction(progress: Progress) -> Progress:
        return replace(progress, fraction=start + progress.fraction * (end - start), **overrides)

    return map_progress(generator, rescale_fraction)
