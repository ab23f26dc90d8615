"""Codes learned from frames alone, as buttons that drive the forward model."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bco_core.arrays import Floats, Integers
from bco_core.labkit import (
    Action,
    Figure,
    View,
    points,
    readout,
    seed_slider,
    slider,
    text_box,
    toggle,
)
from bco_core.labs.from_video._scoring import (
    TEST_PAIR_COUNT,
    TRAINING_PAIR_COUNT,
    compute_accuracy_percent,
    compute_best_accuracy_percent,
)
from bco_core.labs.from_video._screens import (
    SCREEN_GAP,
    Screen,
    describe_brightest_pixel,
    draw_screens,
)
from bco_core.models.neighbours import find_nearest
from bco_core.progress import ProgressGenerator, map_progress
from bco_core.video import dots
from bco_core.video.latent import (
    ITERATION_COUNT,
    TAP_COUNT,
    UNASSIGNED_ACTION,
    Codebook,
    iter_fit_codebook,
    map_codes_to_actions,
)

TITLE = "Press the codes"
BUTTON = "Train"
MAX_CODE_COUNT = 6
MAX_PRESS_COUNT = 30
LABELS_PER_CODE = 10
INITIAL_FRAME = dots.render_dot(np.full(2, dots.FRAME_SIZE / 2))


@dataclass(frozen=True)
class Settings:
    presses: str = text_box(
        "Your presses",
        placeholder="none yet",
        pattern=f"[1-{MAX_CODE_COUNT}]{{0,{MAX_PRESS_COUNT}}}",
    )
    codes: int = slider("Codes", len(dots.ACTION_NAMES), 2, MAX_CODE_COUNT, step=1)
    named: bool = toggle(f"Name each from {LABELS_PER_CODE} labels")
    seed: int = seed_slider()


class TrainingResult(NamedTuple):
    """A codebook, the action assigned to each code, and test accuracies by readout name."""

    codebook: Codebook
    code_actions: Integers
    scores: dict[str, float]


# Holds the latest result by (code count, seed), so that a button press does not retrain.
_result_cache: dict[tuple[int, int], TrainingResult] = {}


def run(settings: Settings) -> Iterator[View]:
    """Train the codes unless they are cached, and apply the reader's presses."""
    key = (settings.codes, settings.seed)
    if key not in _result_cache:
        untrained = TrainingResult(
            Codebook(np.zeros((settings.codes, TAP_COUNT))),
            np.full(settings.codes, UNASSIGNED_ACTION),
            {},
        )
        pending_view = _build_view(settings, untrained)._replace(
            reading="Learning the codes.", progress=0
        )
        yield pending_view
        result = yield from map_progress(
            _iter_train_codes(*key),
            lambda progress: pending_view._replace(progress=0.9 * progress.fraction),
        )
        _result_cache.clear()
        _result_cache[key] = result
    yield _build_view(settings, _result_cache[key])


def _iter_train_codes(code_count: int, seed: int) -> ProgressGenerator[TrainingResult]:
    rng = np.random.default_rng(seed)
    training = dots.sample_clips(TRAINING_PAIR_COUNT, rng)
    test = dots.sample_clips(TEST_PAIR_COUNT, rng)
    codebook = yield from iter_fit_codebook(training.frame_pairs, code_count, rng)
    codes = codebook.encode(training.frame_pairs)
    test_codes = codebook.encode(test.frame_pairs)
    labelled_rows = np.hstack(
        [np.flatnonzero(codes == code)[:LABELS_PER_CODE] for code in range(code_count)]
    )
    code_actions = map_codes_to_actions(
        codes[labelled_rows], training.actions[labelled_rows], code_count
    )
    clusters = _cluster_pixel_changes(training.frame_pairs, test.frame_pairs, code_count)
    scores = {
        "matched": compute_best_accuracy_percent(test_codes, test.actions),
        "named": compute_accuracy_percent(code_actions[test_codes], test.actions),
        "clusters": compute_best_accuracy_percent(clusters, test.actions),
    }
    return TrainingResult(codebook, code_actions, scores)


def _cluster_pixel_changes(training_pairs: Floats, test_pairs: Floats, code_count: int) -> Integers:
    """The baseline: fit k-means to frame differences, and return each test pair's cluster."""
    changes = np.diff(training_pairs, axis=1).reshape(len(training_pairs), -1)
    test_changes = np.diff(test_pairs, axis=1).reshape(len(test_pairs), -1)
    centres = changes[:code_count]
    for _ in range(ITERATION_COUNT):
        assignments = np.eye(code_count)[find_nearest(changes, centres)[0]].T
        centres = assignments @ changes / assignments.sum(axis=1, keepdims=True).clip(1)
    return find_nearest(test_changes, centres)[0]


def _draw_prediction(before: Floats, after: Floats) -> Figure:
    row = [
        Screen(caption, "learner", frame / dots.DOT_BRIGHTNESS, describe_brightest_pixel(frame))
        for caption, frame in (("Before", before), ("After", after))
    ]
    figure = draw_screens(
        "What the forward model imagines",
        "The frame before your last press, and the model's prediction of the frame after it.",
        [row],
        height=190,
    )
    # A displacement of one pixel is easier to see against a fixed marker.
    brightest_pixel = np.unravel_index(before.argmax(), before.shape)
    y, x = (np.array(brightest_pixel) + 0.5) / dots.FRAME_SIZE
    origin = points("Where it was", "learner", [x, x + 1 + SCREEN_GAP], -y, symbol="ring", size=4)
    return figure._replace(marks=[*figure.marks, origin])


def _draw_filters(result: TrainingResult, *, show_actions: bool) -> Figure:
    filters = result.codebook.filters.reshape(-1, 3, 3)
    tiles = []
    for code, (taps, action) in enumerate(zip(filters, result.code_actions, strict=True), 1):
        caption = f"Code {code}"
        if show_actions and action != UNASSIGNED_ACTION:
            caption = f"{code}: {dots.ACTION_NAMES[action]}"
        tiles.append(
            Screen(caption, "learner", taps, f"Code {code}. {describe_brightest_pixel(taps)}")
        )
    return draw_screens(
        "Each code's filter",
        "Nine weights for each code. A weight is how much of the middle pixel's light goes there.",
        [tiles[: MAX_CODE_COUNT // 2], tiles[MAX_CODE_COUNT // 2 :]],
        height=220,
    )


def _build_buttons(settings: Settings) -> list[Action]:
    can_press = len(settings.presses) < MAX_PRESS_COUNT
    buttons = [
        Action(f"Code {code}", {"presses": f"{settings.presses}{code}"} if can_press else {})
        for code in range(1, settings.codes + 1)
    ]
    return [*buttons, Action("Start again", {"presses": ""} if settings.presses else {})]


def _build_view(settings: Settings, result: TrainingResult) -> View:
    presses = [int(press) for press in settings.presses if int(press) <= settings.codes]
    before = after = INITIAL_FRAME
    for press in presses:
        before = after
        after = result.codebook.predict(before, press - 1)
    figures = [_draw_prediction(before, after), _draw_filters(result, show_actions=settings.named)]
    reading = (
        "No move was ever shown to this model. Press a code, and see what it has come to mean."
    )
    if presses:
        reading = (
            f"Code {presses[-1]}. {describe_brightest_pixel(before)} before. "
            f"{describe_brightest_pixel(after)} after."
        )
    readouts = [
        readout(
            name, label, result.scores.get(name), "%", digits=0, group="Moves right, on new pairs"
        )
        for name, label in (
            ("matched", "Codes, named at best"),
            ("named", f"Named from {LABELS_PER_CODE} labels each"),
            ("clusters", "Clusters of pixel changes"),
        )
    ]
    return View(reading, figures, readouts, actions=_build_buttons(settings))
