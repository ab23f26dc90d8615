"""Compare two uses of a label budget: clone directly, or fit an inverse model to label video."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bco_core.labkit import (
    Axis,
    Figure,
    Role,
    View,
    line,
    points,
    readout,
    rule,
    seed_slider,
    slider,
)
from bco_core.progress import drain
from bco_core.video import catch
from bco_core.video.pretraining import fit_labeller, fit_player

TITLE = "What a label is worth"
BUTTON = "Train"
LABEL_BUDGETS = (10, 20, 40, 80, 160, 320, 640, 1280)
TEST_GAME_COUNT = 200
TARGET_RETURN = 0.9  # As a fraction of the expert's return.
LEARNERS: dict[str, tuple[str, Role]] = {
    "video": ("Labels and video", "learner"),
    "alone": ("Labels alone", "naive"),
}
LABEL_COUNT_AXIS = Axis(
    "Labelled steps",
    range=(8, 1600),
    log=True,
    ticks={count: f"{count:,}" for count in (10, 100, 1000)},
)


@dataclass(frozen=True)
class Settings:
    games: int = slider("Unlabelled video", 200, 5, 300, step=5, unit="games")
    seed: int = seed_slider()


def run(settings: Settings) -> Iterator[View]:
    """Train both clones on each label budget, and yield a view after each fit."""
    returns: dict[str, list[float]] = {name: [] for name in LEARNERS}
    accuracies: list[float] = []
    yield _build_view(returns, accuracies)
    rng = np.random.default_rng(settings.seed)
    test_states = catch.random_throws(TEST_GAME_COUNT, rng)
    expert_return = catch.caught(catch.demonstrate(test_states)).mean()
    labelled_games = catch.demonstrate(catch.random_throws(LABEL_BUDGETS[-1] // catch.STEPS, rng))
    unlabelled_games = catch.demonstrate(catch.random_throws(settings.games, rng))
    labelled_video = catch.film(labelled_games, labelled=True)
    video = catch.film(unlabelled_games, labelled=False)
    for budget in LABEL_BUDGETS:
        labelled = labelled_video.take_rows(np.arange(budget))
        inferred_actions = fit_labeller(labelled)(video)
        accuracies.append(float((inferred_actions == unlabelled_games.actions.ravel()).mean()))
        for name, frames, actions in (
            ("video", video, inferred_actions),
            ("alone", labelled, labelled.actions),
        ):
            player = drain(fit_player(frames, actions, rng))
            mean_return = catch.caught(catch.play(player, test_states)).mean()
            returns[name].append(float(mean_return / expert_return))
            yield _build_view(returns, accuracies)


def estimate_required_labels(returns: Sequence[float]) -> float | None:
    """Interpolate the budget at which `returns` last rises through `TARGET_RETURN`, if it does."""
    if len(returns) < len(LABEL_BUDGETS) or returns[-1] < TARGET_RETURN:
        return None
    indices_below_target = [index for index, value in enumerate(returns) if value < TARGET_RETURN]
    if not indices_below_target:
        return LABEL_BUDGETS[0]
    segment = slice(indices_below_target[-1], indices_below_target[-1] + 2)
    log_budget = np.interp(TARGET_RETURN, returns[segment], np.log(LABEL_BUDGETS[segment]))
    return float(np.exp(log_budget))


def _build_view(returns: dict[str, list[float]], accuracies: list[float]) -> View:
    progress = sum(map(len, returns.values())) / (len(LEARNERS) * len(LABEL_BUDGETS))
    return_figure = Figure(
        "Return against labels",
        "Each clone's return, as a share of the expert's, as the labelled steps double.",
        LABEL_COUNT_AXIS,
        Axis("Return, as a share of the expert's", range=(0, 1.05)),
        [
            rule(f"{TARGET_RETURN} of the expert", "expert", y=TARGET_RETURN),
            *(
                make_mark(*LEARNERS[name], LABEL_BUDGETS[: len(values)], values)
                for name, values in returns.items()
                for make_mark in (line, points)
            ),
        ],
    )
    accuracy_figure = Figure(
        "The video's inferred labels",
        "The share of the video's moves that the inverse model gets right. No learner sees this.",
        LABEL_COUNT_AXIS,
        Axis("Share that are right", range=(0, 1.05)),
        [
            make_mark("Inverse model", "learner", LABEL_BUDGETS[: len(accuracies)], accuracies)
            for make_mark in (line, points)
        ],
    )
    required_labels = {name: estimate_required_labels(values) for name, values in returns.items()}
    reading = "Training both clones on each number of labels."
    if progress == 1:
        with_video, without_video = (
            f"about {count:.0f}" if count else f"over {LABEL_BUDGETS[-1]:,}"
            for count in required_labels.values()
        )
        reading = (
            f"To reach {TARGET_RETURN} of the expert takes {with_video} labels with video, "
            f"and {without_video} without."
        )
    readouts = [
        readout(
            name, label, required_labels[name], digits=0, group=f"Labels to reach {TARGET_RETURN}"
        )
        for name, (label, _) in LEARNERS.items()
    ]
    return View(reading, [return_figure, accuracy_figure], readouts, progress=progress)
