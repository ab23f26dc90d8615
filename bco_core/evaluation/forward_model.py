"""A linear model of the logged robot, in which a policy can be rolled out.

Demonstrations explore little, so a regression on every column can fit each step well and still
respond wrongly to a command. Each state column therefore gets the simplest of several structures
that reproduces whole episodes when their commands are replayed.
"""

from __future__ import annotations  # Evaluating them would import numpy.random at start-up.

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from bco_core.arrays import Floats, Integers, compute_rms
from bco_core.episodes import Transitions, Window
from bco_core.episodes.rotation_codec import RotationCodec
from bco_core.models.scaling import Scaler

LAG_COUNT = 11  # The current command, and those of the 10 previous steps.
MAX_FIT_ROW_COUNT = 8000
REPLAY_COUNT = 24
MAX_REPLAY_STEP_COUNT = 200
RIDGE_PENALTY = 1e-7  # On standardised features. It only resolves exact collinearity.
MAX_ERROR_RATIO = 0.8  # A more complex structure must reduce the replay error to this ratio.

type Controller = Callable[[Floats, int], Floats]
"""Takes a batch of states and the step index, and returns `(row_count, action_count)` commands."""


@dataclass(frozen=True, eq=False)
class ForwardModel:
    """Δs = [s, previous Δs, recent commands] @ weights + offsets.

    A position command enters as its offset from its joint.

    Attributes:
        state_bounds: Shape `(2, state_count)`. They keep an unstable rollout finite.
    """

    codec: RotationCodec
    weights: Floats
    offsets: Floats
    state_bounds: Floats

    @classmethod
    def fit(cls, data: Transitions, codec: RotationCodec) -> ForwardModel:
        """Fit to `data`, whose rotations `codec` has aligned."""
        rows = data.labelled_rows
        rows = rows[:: 1 + len(rows) // MAX_FIT_ROW_COUNT]
        lags = np.minimum(np.arange(LAG_COUNT), data.steps_before[rows, None])
        commands = data.action_values[find_labelled_rows(data, rows[:, None] - lags)]
        states, previous_deltas = np.hsplit(data.build_windows(Window(-1, 0), rows), 2)
        features = _build_features(codec, states, previous_deltas, commands)

        low, high = data.states.min(axis=0), data.states.max(axis=0)
        bounds = np.array([low - (high - low) / 2, high + (high - low) / 2])
        models = [
            cls(codec, weights, offsets, bounds)
            for weights, offsets in _fit_structures(codec, features, data.compute_deltas(rows))
        ]
        weights, offsets = models[0].weights.copy(), models[0].offsets.copy()
        best_errors = models[0]._compute_replay_errors(data)
        for model in models[1:]:
            errors = model._compute_replay_errors(data)
            is_better = errors < MAX_ERROR_RATIO * best_errors
            weights = np.where(is_better, model.weights, weights)
            offsets = np.where(is_better, model.offsets, offsets)
            best_errors = np.where(is_better, errors, best_errors)
        # Columns from different structures can interact badly, so the combination is a candidate.
        models.append(replace(models[0], weights=weights, offsets=offsets))
        scales = Scaler.fit(states).scale
        finalists = models[-1], models[-2]
        return min(finalists, key=lambda model: (model._compute_replay_errors(data) / scales).sum())

    def simulate(self, controller: Controller, starts: Floats, step_count: int) -> Floats:
        """Roll out from rest at `starts`. Return `(len(starts), step_count + 1, state_count)`."""
        rotations, max_steps = self.codec.states, self.codec.max_steps
        path = [starts]
        deltas = np.zeros_like(starts)
        commands = np.empty(0)
        for step_index in range(step_count):
            command = controller(path[-1], step_index)[:, None]
            earlier = commands[:, :-1] if step_index else command.repeat(LAG_COUNT - 1, axis=1)
            commands = np.concatenate([command, earlier], axis=1)
            features = _build_features(self.codec, path[-1], deltas, commands)
            deltas = (features @ self.weights + self.offsets).clip(-max_steps, max_steps)
            path.append(rotations.align_values(path[-1] + deltas).clip(*self.state_bounds))
        return np.stack(path, axis=1)

    def replay(self, data: Transitions, start_rows: Integers, step_count: int) -> Floats:
        """Roll out the logged commands from `start_rows`. An episode's last command is held."""
        step_indices = np.minimum(np.arange(step_count), data.steps_after[start_rows, None])
        commands = data.action_values[find_labelled_rows(data, start_rows[:, None] + step_indices)]
        return self.simulate(
            lambda _, step_index: commands[:, step_index], data.states[start_rows], step_count
        )

    def _compute_replay_errors(self, data: Transitions) -> Floats:
        """Return each state column's RMS error over replays of parts of the episodes."""
        start_rows = np.flatnonzero(data.steps_before % MAX_REPLAY_STEP_COUNT == 0)
        start_rows = start_rows[:: 1 + len(start_rows) // REPLAY_COUNT]
        steps_after = data.steps_after[start_rows, None]
        step_indices = np.arange(min(steps_after.max() + 1, MAX_REPLAY_STEP_COUNT))
        is_logged = step_indices <= steps_after
        paths = self.replay(data, start_rows, len(step_indices))[:, 1:]
        rows = start_rows[:, None] + step_indices
        expected = data.next_states[rows[is_logged]]
        return compute_rms(self.codec.states.subtract_values(paths[is_logged], expected), axis=0)


def find_labelled_rows(data: Transitions, rows: Integers) -> Integers:
    """Return the first labelled row from each of `rows` on, or else its episode's last one."""
    labelled_rows = data.labelled_rows
    episode_ends = rows + data.steps_after[rows]
    last_indices = np.searchsorted(labelled_rows, episode_ends, side="right") - 1
    indices = np.minimum(np.searchsorted(labelled_rows, rows), last_indices)
    return labelled_rows[indices]


def _build_features(
    codec: RotationCodec, states: Floats, previous_deltas: Floats, commands: Floats
) -> Floats:
    """`commands` has shape `(row_count, LAG_COUNT, action_count)`, with the latest first."""
    references = codec.build_references(states).repeat(LAG_COUNT, axis=0)
    offsets = codec.actions.subtract_values(commands.reshape(references.shape), references)
    return np.hstack([states, previous_deltas, offsets.reshape(len(states), -1)])


def _fit_structures(
    codec: RotationCodec, features: Floats, deltas: Floats
) -> list[tuple[Floats, Floats]]:
    """Return the weights and offsets of each structure, simplest first."""
    state_count, action_count = deltas.shape[1], len(codec.joint_indices)
    scaler = Scaler.fit(features)
    scaled = scaler(features)
    gram = scaled.T @ scaled / len(scaled) + RIDGE_PENALTY * np.eye(scaled.shape[1])
    moments = scaled.T @ deltas / len(scaled)

    first_command = 2 * state_count
    all_states = list(range(state_count))
    weights = np.zeros((5, *moments.shape))
    for column in all_states:
        command = first_command + _select_command(codec, gram, moments[:, column], column)
        lag_start = command - (command - first_command) % action_count
        momentum = state_count + column
        structures = (
            {command},
            {command, column},
            {command, column, momentum},
            {command, momentum, *all_states},
            {*range(first_command + action_count), *range(lag_start, lag_start + action_count)},
        )
        for structure_index, indices in enumerate(map(sorted, structures)):
            solution = np.linalg.solve(gram[np.ix_(indices, indices)], moments[indices, column])
            weights[structure_index, indices, column] = solution / scaler.scale[indices]
    offsets = deltas.mean(axis=0) - scaler.mean @ weights

    # A command that copies its joint's state says nothing of the servo, so assume q′ = u.
    ideal_weights = np.zeros_like(moments)
    (targets,) = np.nonzero(codec.joint_indices >= 0)
    ideal_weights[first_command + targets, codec.joint_indices[targets]] = 1
    return [(ideal_weights, np.zeros(state_count)), *zip(weights, offsets, strict=True)]


def _select_command(codec: RotationCodec, gram: Floats, moments: Floats, column: int) -> int:
    """Return the index, among the lagged commands, of the best predictor of a column's delta."""
    commands = slice(2 * len(codec.max_steps), None)
    # The variance that each command explains beyond the column's own value
    slopes = gram[commands, column] / gram[column, column]
    covariances = moments[commands] - slopes * moments[column]
    variances = gram.diagonal()[commands] - slopes * gram[commands, column]
    explained_variances = covariances**2 / variances
    is_target = np.tile(codec.joint_indices == column, LAG_COUNT)
    return int(np.where(is_target | ~is_target.any(), explained_variances, -1).argmax())
