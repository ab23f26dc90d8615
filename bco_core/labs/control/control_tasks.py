"""BCO on four Gymnasium tasks, with every control."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bco_core.control import Method, Round, make_random_policy
from bco_core.labkit import Readout, View, choice, fixed, readout, seed_slider, slider
from bco_core.labs.control import _figures as figures
from bco_core.labs.control._experiment import (
    DEFAULT_SEED,
    DEMONSTRATION_COUNT,
    Experiment,
    compute_mean_return,
    iter_views,
    make_paper_method,
    make_rounds_slider,
    make_steps_slider,
    reduce_model_sizes,
    reduce_update_counts,
)
from bco_core.labs.control._figures import PolicyEpisodes
from bco_core.labs.control._tasks import TASKS
from bco_core.progress import ProgressGenerator, scale_progress

TITLE = "Train a clone"
BUTTON = "Train"
MAX_ASSESSED_ROW_COUNT = 500
CHANCE_SAMPLE_COUNT = 2000
RETURN_READOUT_NAMES = ("clone", "expert", "true_actions", "random")
PRESETS = {
    title: {
        "task": task,
        "method": method,
        "steps": steps,
        "rounds": 4,
        "demonstrations": DEMONSTRATION_COUNT,
    }
    for title, task, method, steps in (
        ("MountainCar in 1,000 steps", "mountain-car", "paper", 1000),
        ("CartPole in 200 steps", "cart-pole", "default", 200),
        ("Acrobot in 2,000 steps", "acrobot", "default", 2000),
        ("Pendulum in 1,000 steps", "pendulum", "default", 1000),
    )
}


@dataclass(frozen=True)
class Settings:
    task: str = choice("Task", {key: task.name for key, task in TASKS.items()})
    method: str = choice("Method", {"paper": "Plain BCO", "default": "Library default"})
    demonstrations: int = slider("Demonstrations", DEMONSTRATION_COUNT, 1, 50, step=1)
    steps: int = make_steps_slider()
    rounds: int = make_rounds_slider(4)
    seed: int = seed_slider(default=DEFAULT_SEED)


def run(settings: Settings) -> Iterator[View]:
    """Train a clone, and compare it with the expert, a random policy and a true-action clone."""
    experiment = Experiment(TASKS[settings.task])
    rounds = settings.rounds
    method = _make_method(settings)
    expert = PolicyEpisodes("Expert", "expert", [])
    true_action_clone = PolicyEpisodes("True actions", "other", [])
    random_policy = PolicyEpisodes("Random", "neutral", [])
    references = [expert, true_action_clone, random_policy]
    chance_accuracy = None

    def iter_run_experiment() -> ProgressGenerator[None]:
        nonlocal chance_accuracy
        yield from experiment.iter_record_demonstrations(settings.demonstrations)
        expert.episodes.extend((yield from experiment.iter_evaluate_expert()))
        cloning = experiment.iter_clone_expert(settings.steps, settings.seed, method)
        yield from scale_progress(cloning, 0, 0.7)
        evaluation = experiment.iter_evaluate_random_policy()
        random_policy.episodes.extend((yield from scale_progress(evaluation, 0.75, 0.75)))
        chance_accuracy = _estimate_chance_accuracy(experiment)
        baseline = experiment.iter_evaluate_true_action_clone(settings.seed, method)
        true_action_clone.episodes.extend((yield from scale_progress(baseline, 0.8, 1)))

    def build_view(*, is_finished: bool) -> View:
        clone_episodes = experiment.evaluations[-1] if experiment.evaluations else []
        clone = PolicyEpisodes("Clone", "learner", clone_episodes)
        if is_finished:
            reading = _describe_scores(clone, *references)
        else:
            reading = _describe_activity(experiment, rounds)
        return View(
            reading,
            [
                figures.draw_episodes(experiment.task, [expert, clone], height=210),
                figures.draw_coverage(experiment, rounds, settings.steps)._replace(height=210),
                figures.draw_accuracy_by_round(experiment, rounds, chance_accuracy),
                figures.draw_return_by_round(experiment, rounds, references),
            ],
            _build_readouts(experiment, [clone, *references], is_finished=is_finished),
        )

    yield from iter_views(iter_run_experiment(), build_view)


def _make_method(settings: Settings) -> Method:
    if settings.method == "paper":
        method = make_paper_method(settings.rounds)
    else:
        method = reduce_model_sizes(Method(rounds=settings.rounds))
    return reduce_update_counts(method)


def _estimate_chance_accuracy(experiment: Experiment) -> float:
    """Return the fraction of labels that a random policy gets correct."""
    random_policy = make_random_policy(experiment.task.make_env(), seed=0)
    true_actions = np.random.default_rng(0).choice(
        experiment.expert_transitions.actions, CHANCE_SAMPLE_COUNT
    )
    random_actions = np.array([random_policy(None) for _ in true_actions])
    return float(experiment.space.are_close(random_actions, true_actions).mean())


def _describe_activity(experiment: Experiment, rounds: int) -> str:
    if len(experiment.evaluations) == rounds:
        return "Scoring a random policy, and cloning with true actions."
    return f"Training: round {len(experiment.evaluations) + 1} of {rounds}."


def _describe_scores(
    clone: PolicyEpisodes,
    expert: PolicyEpisodes,
    true_action_clone: PolicyEpisodes,
    random_policy: PolicyEpisodes,
) -> str:
    expert_return = compute_mean_return(expert.episodes) or 0.0
    random_return = compute_mean_return(random_policy.episodes) or 0.0
    score, true_action_score = (
        ((compute_mean_return(policy.episodes) or 0.0) - random_return)
        / (expert_return - random_return)
        for policy in (clone, true_action_clone)
    )
    return (
        f"With random at 0 and the expert at 1, the clone scores {fixed(score, 2)}. "
        f"Given the true actions it would score {fixed(true_action_score, 2)}."
    )


def _compute_confidences(last_round: Round) -> tuple[float, float]:
    """Return the mean label confidence in percent: the inverse model's, and the calibrated one."""
    assessment = last_round.assess_labels(MAX_ASSESSED_ROW_COUNT)
    window, model = last_round.inverse.predictor
    inputs = last_round.demonstrated.build_windows(window, assessment.row_indices)
    model_confidence = model.predict_distribution(inputs).compute_confidence()
    return 100 * float(model_confidence.mean()), 100 * float(assessment.confidence.mean())


def _build_readouts(
    experiment: Experiment, policies: list[PolicyEpisodes], *, is_finished: bool
) -> list[Readout]:
    accuracy = 100 * experiment.correct_masks[-1].mean() if experiment.correct_masks else None
    model_confidence, calibrated = (
        _compute_confidences(experiment.rounds[-1]) if is_finished else (None, None)
    )
    return [
        readout("right", "Right", accuracy, "%", digits=0, group="Labels"),
        readout("confidence", "Model's own claim", model_confidence, "%", digits=0, group="Labels"),
        readout("calibrated", "Calibrated", calibrated, "%", digits=0, group="Labels"),
        *(
            readout(name, label, compute_mean_return(episodes), digits=0, group="Mean return")
            for name, (label, _, episodes) in zip(RETURN_READOUT_NAMES, policies, strict=True)
        ),
    ]
