"""What `clone_from_observation` returns: a `Round` for each iteration, and the `Result`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bco_core.arrays import Booleans, Floats, Numbers
from bco_core.checks import Check
from bco_core.control.confidence import LabelAssessment
from bco_core.control.method import DEFAULT_METHOD, Method
from bco_core.episodes import Trajectory, Transitions
from bco_core.evaluation.rollout_check import Rollouts, check_rollouts
from bco_core.inverse import InverseDynamics
from bco_core.policy import Policy

MAX_CHECKED_ROW_COUNT = 4000


class Labelling(NamedTuple):
    """An inverse model, and the expert's transitions with the labels that it gave them.

    Attributes:
        posterior: Each label's probability, if the transitions from each state were pooled.
    """

    inverse: InverseDynamics
    demonstrated: Transitions
    posterior: Floats | None = None


@dataclass(frozen=True, eq=False)
class Round:
    """One round's data, and the models fitted to the data collected up to its end.

    Attributes:
        steps: The number of environment steps taken up to the end of this round.
        policy: This round's policy.
        best_policy: The policy that the run would return if it ended here.
        episodes: The steps taken in this round, including its rollouts.
        explored: The learner's episodes up to this round, without the rollouts.
        labelling: `None` for a method that infers no labels.
    """

    steps: int
    policy: Policy
    best_policy: Policy = field(repr=False)
    episodes: Sequence[Trajectory] = field(repr=False)
    explored: Sequence[Trajectory] = field(repr=False)
    labelling: Labelling | None = field(repr=False)

    @cached_property
    def experience(self) -> Transitions:
        """The transitions of `episodes`."""
        return Transitions.from_episodes("episodes", self.episodes)

    @property
    def inverse(self) -> InverseDynamics:
        """The inverse model."""
        return self._require_labelling().inverse

    @property
    def demonstrated(self) -> Transitions:
        """The expert's transitions, concatenated over episodes, with their labels."""
        return self._require_labelling().demonstrated

    @property
    def labels(self) -> Numbers:
        """The most likely action for each demonstrated transition."""
        return self.demonstrated.actions

    @property
    def outside_coverage(self) -> Booleans:
        """Mask of shape `(label_count,)`, True for transitions far from all of the learner's."""
        return self._full_assessment.outside_coverage

    @property
    def confidence(self) -> Floats:
        """An estimate of the probability that each label is correct.

        A discrete label is tested against a forward model. A continuous one is correct if every
        component is within 5% of the range that the learner explores, and gets the accuracy on the
        learner's nearest transitions. That cannot be measured `outside_coverage`, where the value
        is only a cautious guess.
        """
        posterior = self._require_labelling().posterior
        return self._full_assessment.confidence if posterior is None else posterior

    def assess_labels(self, max_row_count: int) -> LabelAssessment:
        """Assess a random sample of at most `max_row_count` labels, in their original order."""
        shuffled_indices = np.random.default_rng(0).permutation(len(self.labels))
        return LabelAssessment(
            inverse=self.inverse.predictor,
            policy=self.policy.predictor,
            learner=Transitions.from_episodes("episodes", self.explored),
            labelled=self.demonstrated,
            row_indices=np.sort(shuffled_indices[:max_row_count]),
        )

    @cached_property
    def _full_assessment(self) -> LabelAssessment:
        return self.assess_labels(len(self.labels))

    def _require_labelling(self) -> Labelling:
        if self.labelling is None:
            raise ValueError("a method with label_weight=0 has no inverse model and no labels")
        return self.labelling


@dataclass(frozen=True, eq=False)
class Result:
    """The history of a run. The properties are those of the round whose rollouts were best.

    Attributes:
        method: The method of the last round, with each `None` replaced by the value that was used.
        wrappers: The class names of the environment's observation wrappers.
        best_index: The index in `rounds` of the round that is returned.
        rollouts: The returned policy's episodes. `None` if the method runs none.
        environment_checks: What was found out about the environment.
    """

    rounds: tuple[Round, ...]
    method: Method = DEFAULT_METHOD
    wrappers: tuple[str, ...] = ()
    best_index: int = -1
    rollouts: Rollouts | None = field(default=None, repr=False)
    environment_checks: tuple[Check, ...] = field(default=(), repr=False)

    @property
    def policy(self) -> Policy:
        """Maps one observation, or a batch, to actions that `env.step` accepts."""
        return self.rounds[-1].best_policy

    @property
    def inverse(self) -> InverseDynamics:
        """The inverse dynamics model."""
        return self.rounds[self.best_index].inverse

    @property
    def labels(self) -> Numbers:
        """The inferred action for each demonstrated transition, concatenated over episodes."""
        return self.rounds[self.best_index].labels

    @property
    def confidence(self) -> Floats:
        """The probability that each label is correct, of shape `(label_count,)`."""
        return self.rounds[self.best_index].confidence

    @property
    def outside_coverage(self) -> Booleans:
        """Mask of shape `(label_count,)`, True for transitions far from all of the learner's."""
        return self.rounds[self.best_index].outside_coverage

    @property
    def rollout_score(self) -> float:
        """How closely the policy's episodes resemble the demonstrations, or NaN if it ran none.

        A random policy scores 0 and the expert 1. No reward is read, so it is not the return.
        """
        if not (self.rollouts and self.rollouts.episodes):
            return np.nan
        return self.rollouts.scorer.score_episodes(self.rollouts.episodes).estimate

    @cached_property
    def checks(self) -> tuple[Check, ...]:
        """Diagnostics of the clone, each with a `name`, a `status` and a `text`."""
        checks = []
        best_round = self.rounds[self.best_index]
        if best_round.labelling:
            assessment = best_round.assess_labels(MAX_CHECKED_ROW_COUNT)
            checks.append(assessment.check_coverage(self.wrappers))
        if self.rollouts:
            is_supported = bool(checks) and checks[0].status == "ok"
            names = self.policy.names
            checks.append(check_rollouts(self.rollouts, names, are_labels_supported=is_supported))
        return (*checks, *self.environment_checks)
