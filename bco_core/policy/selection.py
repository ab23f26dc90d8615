"""`fit_policy`: choose a policy's form by rollouts in a forward model of the logged robot."""

from __future__ import annotations  # Evaluating them would import numpy.random at start-up.

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bco_core.arrays import Booleans, Floats, validate_integer
from bco_core.episodes import Trajectory, Transitions, Window
from bco_core.episodes.rotation_codec import RotationCodec
from bco_core.evaluation.path_distance import RolloutBenchmark, RolloutScores
from bco_core.models.model import Estimator, ModelKind, Predictor
from bco_core.models.model_selection import FOLD_COUNT, resolve_fit_functions
from bco_core.policy.chunks import iter_fit_chunk_model
from bco_core.policy.cloning import (
    compute_margin_weights,
    iter_fit_one_step_policy,
    require_labelled_rows,
)
from bco_core.policy.limits import CommandLimits, measure_limits
from bco_core.policy.policy import RESET_DELTA_RATIO, Policy
from bco_core.policy.position_commands import match_position_commands
from bco_core.progress import ProgressGenerator, drain, scale_progress

CHUNK_SIZES = (5, 10, 25, 50, 100)
MIN_CHUNKS_PER_EPISODE = 6
MAX_CHUNK_SIZE = 1000
HISTORY_PER_CHUNK = 1.5  # The length of a candidate's history, over that of its chunk.
MAX_CHOSEN_HISTORY = 100
# A policy replaces the one-step policy, or a refit is discarded, at this ratio of their costs.
MAX_COST_RATIO = 0.8
HISTORY_PENALTY = 1.1  # A history is more sensitive to the forward model's errors in timing.


def fit_policy(
    trajectories: Iterable[Trajectory],
    seed: int = 0,
    *,
    model: str | Estimator | None = None,
    history: int | None = None,
    chunk_size: int | None = None,
    relative: bool | None = None,
) -> Policy:
    """Clone the actions in `trajectories`, recorded or inferred. Rows with no label are skipped.

    The options that are left as None are chosen on held-out episodes. For `chunk_size` and
    `relative`, each candidate is rolled out in a linear model of the logged robot, and compared
    with the demonstrations. If the actions are not positions and that model cannot reproduce
    the log, the policy takes single steps.

    Args:
        trajectories: The episodes. A label with a wider margin gets a lower weight.
        seed: Seeds the training.
        model: `"linear"`, `"kernel"`, `"network"` or an `Estimator`. By default a network is used
            if it beats a linear model on held-out episodes. A one-step network becomes a mixture,
            which picks one mode, if the expert takes different actions in the same state.
        history: The number of previous observations that the policy reads. By default they are
            read only if they clearly help: up to two for single steps, and up to 100 for chunks.
        chunk_size: The number of actions that the policy predicts at once. It returns them one
            call at a time, and then predicts again. Chunks carry a policy through the pauses in
            its demonstrations. The default is 1 for a `model` that is not a network.
        relative: Whether to predict each position command as an offset from its joint. The policy
            returns the command itself either way.

    Examples:
        >>> states = np.linspace(1, 0, 50)[:, None] ** 2
        >>> fit_policy([Trajectory(states, -2 * states[:-1])])([0.25]).round(3)
        array([-0.5])
    """
    data = Transitions.from_episodes("trajectories", trajectories)
    search = PolicySearch(data, seed, model, history, chunk_size, relative)
    return drain(search.iter_select_policy()).policy


class PolicyForm(NamedTuple):
    """What a candidate predicts: `step_count` actions. A `history` of None is chosen in the fit."""

    step_count: int
    relative: bool
    history: int | None

    @property
    def is_one_step(self) -> bool:
        """Whether it predicts a single absolute action."""
        return self.step_count == 1 and not self.relative


class Selection(NamedTuple):
    """A policy, its form, and the same form fitted without the held-out episodes, if it was."""

    policy: Policy
    form: PolicyForm
    trial_policy: Policy | None = None


@dataclass(eq=False)
class PolicySearch:
    """The candidate policies for the transitions `logged`. The options are `fit_policy`'s."""

    logged: Transitions
    seed: int = 0
    model: str | Estimator | None = None
    history: int | None = None
    chunk_size: int | None = None
    relative: bool | None = None

    def __post_init__(self) -> None:
        validate_integer("seed", self.seed, minimum=0)
        if self.history is not None:
            validate_integer("history", self.history, minimum=0)
        if self.chunk_size is not None:
            validate_integer("chunk_size", self.chunk_size)
            if self.chunk_size > MAX_CHUNK_SIZE:
                raise ValueError(
                    f"chunk_size must be at most {MAX_CHUNK_SIZE}, not {self.chunk_size}"
                )
        if self.relative not in (None, False, True):
            raise ValueError(f"relative must be True, False or None, not {self.relative!r}")
        require_labelled_rows(self.logged)
        if self.relative and not self.has_position_commands:
            raise ValueError("`relative=True` needs an action that is a target for a state column")

    @cached_property
    def codec(self) -> RotationCodec:
        """The log's rotations, and the joint of each position command."""
        codec = RotationCodec.fit(self.logged)
        return codec._replace(joint_indices=match_position_commands(self.logged, codec))

    @property
    def has_position_commands(self) -> bool:
        """Whether any action is a target for a state column."""
        return bool((self.codec.joint_indices >= 0).any())

    @cached_property
    def data(self) -> Transitions:
        """`logged`, with each rotation as the policy's model sees it."""
        data, codec = self.logged, self.codec
        if not (codec.states.is_rotation.any() or codec.actions.is_rotation.any()):
            return data
        states = codec.states.align_values(data.states)
        references = codec.build_references(states)
        actions = codec.actions.align_values(data.unmasked_action_values, references)
        space = codec.encode_transitions(data).action_space
        return replace(
            data,
            states=states,
            actions=space.cast_actions(actions),
            next_states=codec.states.align_values(data.next_states, states),
            space=space,
        )

    @cached_property
    def is_held_out(self) -> Booleans:
        """Row mask of one labelled episode in `FOLD_COUNT`, or of none if there is only one."""
        episode_indices = self.data.episode_indices
        labelled_episodes = np.unique(episode_indices[self.data.labelled_rows])
        return np.isin(episode_indices, labelled_episodes[1::FOLD_COUNT])

    @cached_property
    def benchmark(self) -> RolloutBenchmark:
        """Rollouts from the held-out episodes' starts, or from the only episode's."""
        is_test = self.is_held_out
        if not is_test.any():
            episode_indices = self.data.episode_indices
            is_test = episode_indices == episode_indices[self.data.labelled_rows[0]]
        return RolloutBenchmark.fit(self.data, self.codec, ~self.is_held_out, is_test)

    @cached_property
    def _limits(self) -> CommandLimits:
        return measure_limits(self.data, self.codec, RESET_DELTA_RATIO)

    @property
    def _allows_network(self) -> bool:
        return self.model is None or (
            isinstance(self.model, str) and self.model == ModelKind.NETWORK
        )

    def score_policy(self, policy: Policy) -> RolloutScores:
        """Roll out a copy of `policy` in the forward model."""
        policy = replace(policy)

        def compute_commands(states: Floats, _step_index: int) -> Floats:
            return np.reshape(policy(states), (len(states), -1)).astype(float)

        return self.benchmark.score_controller(compute_commands)

    def iter_fit_form(self, form: PolicyForm, is_training: Booleans) -> ProgressGenerator[Policy]:
        """Fit a policy of `form` to the rows that `is_training` selects."""
        data = self.data if is_training.all() else self.data.take_rows(np.flatnonzero(is_training))
        rng = np.random.default_rng(self.seed)
        if form.is_one_step:
            policy = yield from iter_fit_one_step_policy(data, self.model, form.history, rng)
        else:
            window = Window(-(form.history or 0), 0)
            model = yield from iter_fit_chunk_model(
                data,
                self.codec,
                window,
                form.step_count,
                relative=form.relative,
                weights=compute_margin_weights(data),
                fit_function=None if self._allows_network else resolve_fit_functions(self.model)[0],
                rng=rng,
            )
            largest = np.abs(data.compute_deltas()).max(axis=0)
            policy = Policy(Predictor(window, model), data.names, data.interval, None, largest)
        return replace(
            policy,
            periods=self.codec.states.periods,
            chunk_size=form.step_count,
            rotations=self.codec,
            limits=self._limits,
        )

    def iter_select_policy(self) -> ProgressGenerator[Selection]:
        """Return the best candidate, fitted to every episode."""
        forms = self._list_forms()
        all_rows = np.ones(len(self.data), bool)
        policy = yield from scale_progress(self.iter_fit_form(forms[0], all_rows), 0, 0.2)
        if len(forms) == 1 or not self._can_compare_forms() or self._is_adequate(policy):
            return Selection(policy, forms[0])

        trials = []
        for index, form in enumerate(forms):
            start = 0.2 + 0.6 * index / len(forms)
            fitting = self.iter_fit_form(form, ~self.is_held_out)
            trial = yield from scale_progress(fitting, start, start + 0.6 / len(forms))
            # One fit serves every size, since a policy can use only the start of its chunk.
            for size in self._chunk_sizes if form.step_count > 1 else [1]:
                trial = replace(trial, chunk_size=size)
                trials.append(
                    (self._penalise_form(form) * self.score_policy(trial).cost, form, trial)
                )
        _, form, trial = min(trials, key=lambda entry: entry[0])

        if form != forms[0]:
            policy = yield from scale_progress(self.iter_fit_form(form, all_rows), 0.8, 1)
        policy = replace(policy, chunk_size=trial.chunk_size)
        # The refit is a different network, and can stall where the trial did not.
        is_worse = self.score_policy(trial).cost < MAX_COST_RATIO * self.score_policy(policy).cost
        return Selection(trial if is_worse else policy, form, trial)

    def _penalise_form(self, form: PolicyForm) -> float:
        """Return the factor by which the cost of `form` is multiplied in the comparison."""
        if form.is_one_step:
            # A log identifies the effect of a force poorly, so its chunks must be clearly better.
            return 1 if self.has_position_commands else MAX_COST_RATIO
        return HISTORY_PENALTY if form.history else 1

    def _can_compare_forms(self) -> bool:
        # A model of servos ranks the forms even if it misses other columns, such as their loads.
        return self.has_position_commands or self.benchmark.is_valid

    def _is_adequate(self, policy: Policy) -> bool:
        """Return whether the rollouts of `policy` leave so little to gain that it can be kept."""
        scores = self.score_policy(policy)
        is_close = float(scores.distances.max()) < self.benchmark.negligible_distance / 2
        return not scores.failure_fraction and (is_close or not self.has_position_commands)

    @cached_property
    def _chunk_sizes(self) -> list[int]:
        if self.chunk_size or not self._allows_network:
            return [self.chunk_size or 1]
        episode_length = np.median(self.data.steps_before + self.data.steps_after + 1)
        sizes = [size for size in CHUNK_SIZES if MIN_CHUNKS_PER_EPISODE * size <= episode_length]
        # The shortest chunk varies most between fits, so it is only for short episodes.
        return sizes[1:] or sizes or [1]

    def _list_forms(self) -> list[PolicyForm]:
        """Return the forms that the options allow, with the default first."""
        step_count = max(self._chunk_sizes)
        one_step = PolicyForm(1, False, self.history)
        allows_one_step = self.chunk_size in (None, 1) and not self.relative
        if allows_one_step and step_count == 1 and not (self.chunk_size and self._allows_network):
            return [one_step]
        relative = self.has_position_commands if self.relative is None else bool(self.relative)
        history = min(round(HISTORY_PER_CHUNK * step_count), MAX_CHOSEN_HISTORY)
        forms = [
            PolicyForm(step_count, relative, self.history or 0),
            PolicyForm(step_count, bool(self.relative), self.history or 0),
            PolicyForm(
                step_count, bool(self.relative), history if self.history is None else self.history
            ),
        ]
        chunk_forms = [form for form in dict.fromkeys(forms) if not form.is_one_step]
        return [one_step] * allows_one_step + chunk_forms
