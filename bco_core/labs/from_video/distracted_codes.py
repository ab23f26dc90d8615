"""A distractor captures the latent codes. Compare using a few labels after and before training."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bco_core.arrays import Floats
from bco_core.labkit import Axis, Figure, View, bars, readout, rule, seed_slider, slider
from bco_core.labs.from_video._scoring import (
    TEST_PAIR_COUNT,
    TRAINING_PAIR_COUNT,
    compute_accuracy_percent,
    compute_best_accuracy_percent,
)
from bco_core.labs.from_video._screens import Screen, describe_brightest_pixel, draw_screens
from bco_core.progress import drain
from bco_core.video import dots
from bco_core.video.latent import (
    IDENTITY_FILTER,
    apply_filter,
    fit_prefilter,
    fit_supervised_codebook,
    iter_fit_codebook,
    map_codes_to_actions,
)

TITLE = "Something else moves"
BUTTON = "Train"
PRESETS = {"Bright blob": {"blob": 1.5}, "Faint blob": {"blob": 0.5}}
ACTION_COUNT = len(dots.ACTION_NAMES)
POOL_SIZE = 200  # The number of pairs from which the labelled ones are selected.
VARIANT_LABELS = {"plain": "Plain frames", "lens": "Through the lens"}


@dataclass(frozen=True)
class Settings:
    blob: float = slider("The blob's brightness", 1.5, 0, 1.5, step=0.1, unit="× the dot's")
    labels: int = slider("Labels for each move", 4, 2, 10, step=1)
    seed: int = seed_slider()


def run(settings: Settings) -> Iterator[View]:
    """Fit a codebook without and with the prefilter, and yield a view after each."""
    rng = np.random.default_rng(settings.seed)
    pool = dots.sample_clips(POOL_SIZE, rng, settings.blob)
    labelled_rows = np.hstack(
        [
            np.flatnonzero(pool.actions == action)[: settings.labels]
            for action in range(ACTION_COUNT)
        ]
    )
    pairs = pool.frame_pairs[labelled_rows]
    actions = pool.actions[labelled_rows]
    prefilters = {"plain": IDENTITY_FILTER, "lens": fit_prefilter(pairs, actions)}
    pair_figure = _draw_labelled_pair(pairs[-1], prefilters["lens"])
    scores: dict[str, float] = {}
    yield _build_view(pair_figure, scores, progress=0)

    training = dots.sample_clips(TRAINING_PAIR_COUNT, rng, settings.blob)
    test = dots.sample_clips(TEST_PAIR_COUNT, rng, settings.blob)
    for completed_count, (variant, prefilter) in enumerate(prefilters.items(), 1):
        codebook = drain(iter_fit_codebook(training.frame_pairs, ACTION_COUNT, rng, prefilter))
        codes = codebook.encode(test.frame_pairs)
        code_actions = map_codes_to_actions(codebook.encode(pairs), actions, ACTION_COUNT)
        supervised = fit_supervised_codebook(pairs, actions, ACTION_COUNT, prefilter)
        scores |= {
            f"{variant}_dot": compute_best_accuracy_percent(codes, test.actions),
            f"{variant}_blob": compute_best_accuracy_percent(codes, test.distractor_actions),
            f"{variant}_named": compute_accuracy_percent(code_actions[codes], test.actions),
            f"{variant}_alone": compute_accuracy_percent(
                supervised.encode(test.frame_pairs), test.actions
            ),
        }
        yield _build_view(pair_figure, scores, progress=completed_count / len(prefilters))


def _draw_labelled_pair(pair: Floats, prefilter: Floats) -> Figure:
    response = np.abs(apply_filter(pair, prefilter))
    rows = [
        [
            Screen(f"{caption}{suffix}", "neutral", frame, describe_brightest_pixel(frame))
            for caption, frame in zip(("Before", "After"), frames, strict=True)
        ]
        for suffix, frames in (("", pair), (", by lens", response / response.max()))
    ]
    description = (
        "Above, two frames in which the small dot goes right while the wide blob moves at random. "
        "Below, the strength of the lens's response to each, which picks out the dot."
    )
    return draw_screens("One labelled pair", description, rows, height=280)


def _build_view(pair_figure: Figure, scores: dict[str, float], progress: float) -> View:
    def list_accuracies(source: str) -> list[float]:
        return [scores.get(f"{variant}_{source}", np.nan) for variant in VARIANT_LABELS]

    accuracy_figure = Figure(
        "What the codes follow",
        "How often the codes match the dot's move, and the blob's, without the lens and with it.",
        Axis(range=(-0.5, 1.5), ticks=dict(enumerate(VARIANT_LABELS.values()))),
        Axis("Moves matched", "%", range=(0, 105)),
        [
            bars("The dot's (left)", "learner", [0, 1], list_accuracies("dot")),
            bars("The blob's (right)", "neutral", [0, 1], list_accuracies("blob")),
            rule("Chance", "ink", y=100 / ACTION_COUNT, dash="dashed"),
        ],
        height=280,
    )
    reading = "Learning the codes twice."
    if progress == 1:
        reading = (
            f"Labels that only name the codes get {scores['plain_named']:.0f}% of the dot's moves. "
            f"When the same labels first choose a lens, they get {scores['lens_named']:.0f}%."
        )
    readouts = [
        readout(
            f"{variant}_{name}", label, scores.get(f"{variant}_{name}"), "%", digits=0, group=group
        )
        for variant, group in VARIANT_LABELS.items()
        for name, label in (
            ("named", "Dot: named codes"),
            ("alone", "Dot: labels, no video"),
            ("blob", "Blob: codes at best"),
        )
    ]
    return View(reading, [pair_figure, accuracy_figure], readouts, progress=progress)
