"""Collect one round of the learner's episodes: at random, or with the previous round's policy."""

import math
from itertools import chain
from typing import NamedTuple

import numpy as np

from bco_core.actions import ActionSpace
from bco_core.arrays import Floats, compute_rms
from bco_core.control.action_bounds import SHRINK_FACTOR, fit_action_bounds, shrink_action_bounds
from bco_core.control.method import Method
from bco_core.control.results import Labelling
from bco_core.episodes import Transitions
from bco_core.policy import Policy
from bco_core.progress import ProgressGenerator, scale_progress
from bco_core.tasks.collector import BehaviourPolicy, Collector, Segment

MAX_PROBE_COUNT = 4  # Together the probes take at most half of the first round.
MAX_PROBE_STEP_COUNT = 20
MAX_MOTION_RATIO = 3  # Probing stops below this value of `_compute_motion_ratio`.
MIN_MOTION_REDUCTION = 2  # The factor by which narrower bounds must reduce that ratio.


class RandomExploration(NamedTuple):
    """The episodes of the first round.

    Attributes:
        segments: The episodes to fit the inverse model to.
        action_bounds: The range of random actions: each actuator's `centre` ± `scale`.
        discarded_segments: Earlier probes, whose actions were too large to learn from.
    """

    segments: list[Segment]
    action_bounds: ActionSpace
    discarded_segments: tuple[Segment, ...] = ()


def iter_explore_randomly(
    collector: Collector, step_count: int, expert: Transitions, method: Method
) -> ProgressGenerator[RandomExploration]:
    """Take `step_count` random steps.

    With `method.narrow`, the first steps are short probes with ever narrower bounds, until the
    learner's state changes are comparable with the expert's.
    """
    space = collector.simulator.space
    if not _can_narrow_bounds(method, space):
        segments = yield from collector.iter_explore(step_count, BehaviourPolicy())
        return RandomExploration(segments, space)

    stop = collector.step_count + step_count
    max_expert_deltas = np.abs(expert.compute_deltas()).max(axis=0)
    probe_step_count = min(MAX_PROBE_STEP_COUNT, step_count // (2 * MAX_PROBE_COUNT))
    can_probe = probe_step_count >= collector.simulator.copy_count and max_expert_deltas.any()
    probes: list[list[Segment]] = []
    probe_bounds = best_bounds = space
    best_index = 0
    best_ratio = math.inf
    while can_probe and len(probes) < MAX_PROBE_COUNT and best_ratio >= MAX_MOTION_RATIO:
        behaviour = BehaviourPolicy(action_bounds=probe_bounds)
        probing = collector.iter_explore(probe_step_count, behaviour)
        probe = yield from scale_progress(probing, 0, 0)
        motion_ratio = _compute_motion_ratio(probe, max_expert_deltas)
        # Narrower bounds may not help, since gravity or noise may be what causes the motion.
        if motion_ratio < best_ratio / MIN_MOTION_REDUCTION:
            best_bounds = probe_bounds
            best_index = len(probes)
            best_ratio = motion_ratio
        probes.append(probe)
        probe_bounds = shrink_action_bounds(probe_bounds, max(motion_ratio, SHRINK_FACTOR))

    behaviour = BehaviourPolicy(action_bounds=best_bounds)
    segments = yield from collector.iter_explore(stop - collector.step_count, behaviour)
    return RandomExploration(
        segments=list(chain(*probes[best_index:], segments)),
        action_bounds=best_bounds,
        discarded_segments=tuple(chain(*probes[:best_index])),
    )


def plan_exploration(
    policy: Policy,
    labelling: Labelling,
    space: ActionSpace,
    action_bounds: ActionSpace,
    method: Method,
) -> BehaviourPolicy:
    """Add the method's randomness to `policy`, in a range that suits the latest labels."""
    labels = labelling.demonstrated.unmasked_action_values
    if _can_narrow_bounds(method, action_bounds):
        label_errors = labelling.inverse.predictor.model.noise * action_bounds.scales
        action_bounds = fit_action_bounds(space, action_bounds, labels, label_errors)
    max_noise_std = None
    if method.noise:
        max_noise_std = method.noise * labels.std(axis=0) * ~action_bounds.is_discrete
    return BehaviourPolicy(policy, method.random_share or 0, action_bounds, max_noise_std)


def _can_narrow_bounds(method: Method, space: ActionSpace) -> bool:
    return method.narrow and not space.is_discrete.any()


def _compute_motion_ratio(segments: list[Segment], max_expert_deltas: Floats) -> float:
    """Return the largest ratio, over state columns, of the RMS change to the expert's maximum."""
    is_varying = max_expert_deltas > 0
    episodes = [segment.trajectory for segment in segments]
    deltas = Transitions.from_episodes("episodes", episodes).compute_deltas()[:, is_varying]
    ratios = compute_rms(deltas, axis=0) / max_expert_deltas[is_varying]
    return float(ratios.max())
