"""The scalar experiment with every control."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from bco_core.arrays import Floats
from bco_core.labkit import (
    Axis,
    Figure,
    Mark,
    Readout,
    View,
    fixed,
    points,
    polygons,
    readout,
    rule,
    slider,
    text,
)
from bco_core.labs.cloning_from_observation import _scalar
from bco_core.models.least_squares import compute_rmse
from bco_core.observation.experiment import (
    ROLLOUT_STEP_COUNT,
    CloningResult,
    ExperimentResult,
    run_experiment,
)

TITLE = "Cloning from observation"
PRESETS: dict[str, dict[str, float]] = {
    "Perturbed readings": {"diversity": 0.25, "perturbation": 0.125},
    "Clean diverse actions": {"diversity": 0.25, "perturbation": 0},
    "No action diversity": {"diversity": 0, "perturbation": 0},
    "Apparent rank from noise": {"diversity": 0, "perturbation": 0.125},
}
WEDGE_COUNT = 18


@dataclass(frozen=True)
class Settings:
    diversity: float = _scalar.make_diversity_slider()
    perturbation: float = _scalar.make_perturbation_slider()
    transition: int = slider("Learner row", 8, 1, 8, step=1)
    start: float = slider("Rollout start", 1.0, -1, 1, step=0.05, unit="m")
    step: int = slider("Rollout step", 4, 0, ROLLOUT_STEP_COUNT, step=1)


def run(settings: Settings) -> View:
    experiment = run_experiment(settings.diversity, settings.perturbation)
    reference, learned = _scalar.run_rollouts(experiment.clone, settings.start)
    row = settings.transition - 1
    true_transitions = experiment.true_transitions
    observed = experiment.observed_transitions
    x = true_transitions.states
    figures = [
        _scalar.plot_coverage(
            experiment,
            points("Learner, true", "neutral", x, true_transitions.next_states - x, symbol="times"),
            points("Row", "ink", x[row], observed.next_states[row] - x[row], symbol="ring", size=9),
        ),
        _scalar.plot_rollout(reference, learned, -1.1, rule("Step", "ink", x=settings.step)),
        _plot_gain_map(settings),
    ]
    readouts = [
        *_make_fit_readouts(experiment.clone),
        *_make_row_readouts(experiment, row),
        *_make_rollout_readouts(reference, learned, settings.step),
    ]
    return View(_describe_result(settings, experiment.clone), figures, readouts)


def _describe_result(settings: Settings, clone: CloningResult | None) -> str:
    reading = _scalar.describe_gain(clone)
    if clone and settings.diversity == 0:
        reading += " The training error is zero only because x alone predicts every command."
    if clone and settings.start == 0:
        reading += " From 0 every policy stays at 0, so this rollout tells nothing."
    return reading


def _make_readout_group(group: str, *rows: tuple[str, str, float | None, str]) -> list[Readout]:
    return [readout(*row, digits=6, group=group) for row in rows]


def _make_fit_readouts(clone: CloningResult | None) -> list[Readout]:
    state_coefficient, change_coefficient = clone.inverse.coefficients if clone else (None, None)
    status = "Unique least-squares fit" if clone else "Rank deficient"
    return [
        Readout("status", "Fit", status, group="Inverse model"),
        *_make_readout_group(
            "Inverse model",
            ("state_coefficient", "State βx", state_coefficient, ""),
            ("change_coefficient", "Change βΔ", change_coefficient, ""),
            ("inverse_rmse", "Training RMSE", clone.inverse_rmse if clone else None, "m"),
        ),
        *_make_readout_group(
            "Labels and policy",
            ("policy_gain", "Gain k", clone.gain if clone else None, ""),
            ("policy_rmse", "Policy RMSE", clone.policy_rmse if clone else None, "m"),
            ("audit_rmse", "Audit RMSE", clone.audit_rmse if clone else None, "m"),
        ),
    ]


def _make_row_readouts(experiment: ExperimentResult, row: int) -> list[Readout]:
    return _make_readout_group(
        "Learner row",
        ("learner_state", "Position", experiment.true_transitions.states[row], "m"),
        ("learner_action", "Command", experiment.true_transitions.actions[row], "m"),
        ("true_next", "Next, true", experiment.true_transitions.next_states[row], "m"),
        ("observed_next", "Next, as read", experiment.observed_transitions.next_states[row], "m"),
    )


def _make_rollout_readouts(reference: Floats, learned: Floats | None, step: int) -> list[Readout]:
    at_step = final = error = None
    if learned is not None:
        at_step, final, error = learned[step], learned[-1], compute_rmse(learned, reference)
    return _make_readout_group(
        "Rollout",
        ("reference_position", "Expert at step", reference[step], "m"),
        ("learned_position", "Clone at step", at_step, "m"),
        ("reference_final", "Expert at end", reference[-1], "m"),
        ("learned_final", "Clone at end", final, "m"),
        ("trajectory_rmse", "Trajectory RMSE", error, "m"),
    )


def _plot_gain_map(settings: Settings) -> Figure:
    limits = (-0.04, _scalar.SLIDER_MAX + 0.03)
    return Figure(
        "Cloned gain",
        "The gain depends only on the ratio of η to a, so it is constant along each ray from the "
        "origin. It runs from the expert's along the bottom edge to the opposite sign along the "
        "left. The numbered presets are: "
        + "; ".join(f"{number}, {name}" for number, name in enumerate(PRESETS, 1))
        + ".",
        Axis("Action diversity a", "m", limits),
        Axis("Reading error η", "m", limits),
        [
            *_compute_map_background(),
            points("Now", "ink", settings.diversity, settings.perturbation, symbol="ring", size=9),
        ],
        shade=Axis("Gain k", range=(-0.25, 0.25)),
    )


@cache
def _compute_map_background() -> list[Mark]:
    """Run the experiment once along the middle of each wedge, and number the presets."""
    angles = np.linspace(0, np.pi / 2, 2 * WEDGE_COUNT + 1)
    rim = np.array([np.cos(angles), np.sin(angles)])
    rim *= _scalar.SLIDER_MAX / rim.max(axis=0)
    edges, middles = rim[:, ::2].round(6), rim[:, 1::2]
    clones = [run_experiment(a, eta).clone for a, eta in middles.T]
    gains = np.array([clone.gain for clone in clones if clone])
    x, y = np.stack([0 * middles, edges[:, :-1], edges[:, 1:]], axis=-1)
    a, eta = np.transpose([list(preset.values()) for preset in PRESETS.values()])
    labelled_wedges = [1, WEDGE_COUNT // 3, 2 * WEDGE_COUNT // 3 - 1, WEDGE_COUNT - 2]
    return [
        polygons(
            "", "learner", x, y, group=np.arange(WEDGE_COUNT).repeat(3), value=gains.repeat(3)
        ),
        text(
            [fixed(gain, 2) for gain in gains[labelled_wedges]],
            "ink",
            *(0.85 * middles[:, labelled_wedges]),
        ),
        points("Presets", "ink", a, eta, size=3),
        text([str(number + 1) for number in range(len(a))], "ink", a + 0.035, eta + 0.035),
    ]
