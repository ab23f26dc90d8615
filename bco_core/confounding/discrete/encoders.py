"""Network inputs and models for finite and for vector states, behind one interface."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from bco_core.arrays import Floats, Integers, Numbers
from bco_core.confounding.discrete.factors import CategoricalFactor, RegressionFactor
from bco_core.confounding.discrete.lookup_table import LookupTable
from bco_core.confounding.discrete.policy_network import (
    SHALLOW,
    CloningData,
    iter_select_policy,
    iter_train_policy,
)
from bco_core.confounding.discrete.steps import Steps
from bco_core.confounding.spaces import NO_ACTION, Spaces
from bco_core.episodes import detect_periods, unwrap_deltas
from bco_core.models.neighbours import find_nearest
from bco_core.models.network import Network
from bco_core.models.scaling import Scaler
from bco_core.models.training import compute_squared_error, iter_train_network
from bco_core.progress import Progress, ProgressGenerator

MAX_TABLE_SIZE = 1_000_000  # States times actions.
UNSEEN_ACTION_PROBABILITY = 1e-5
HIDDEN_SIZE = 48
CELL_COUNT = 16
MAX_LABELS_PER_EPISODE = 50  # In expectation.
UPDATE_COUNT = 1500
INFERENCE_ROW_COUNT = 20_000
MIN_INFERENCE_ROWS_PER_EPISODE = 8


class DynamicsModel(NamedTuple):
    """The model of p(s₀ | θ) and P(s′ | s, a, θ).

    Attributes:
        factor: The model on its training episodes.
        score_transitions: Maps those episodes' weights and any (s, a, s′) to log likelihoods of
            shape `(rows, latents)`.
    """

    factor: CategoricalFactor | RegressionFactor
    score_transitions: Callable[[Floats, Numbers, Integers, Numbers], Floats]


@dataclass(frozen=True, eq=False)
class DiscreteStateEncoder:
    """The encoder for finite states, whose models and networks are tables.

    Attributes:
        transition_codes: The sorted codes of the distinct transitions in the training data.
    """

    learning_rate = 0.2
    spaces: Spaces
    transition_codes: Integers

    @classmethod
    def from_steps(cls, steps: Steps, spaces: Spaces) -> Self:
        """Index the distinct transitions in `steps`."""
        if spaces.states * spaces.actions > MAX_TABLE_SIZE:
            raise ValueError(
                f"{spaces.states} states and {spaces.actions} actions are too many for tables "
                f"(at most {MAX_TABLE_SIZE:,} pairs): number them from 0 without gaps, or give "
                "each state as a vector"
            )
        codes = cls(spaces, np.zeros(0, int)).compute_codes(*steps.transitions)
        transition_codes, _ = np.unique(codes, return_index=True)
        return cls(spaces, transition_codes)

    def _compute_contexts(self, states: Numbers, actions: Integers) -> Integers:
        """Return an index for each (s, a), or 0 at the start of an episode."""
        pairs = states.astype(np.int64) * self.spaces.actions + actions
        contexts: Integers = np.where(actions == NO_ACTION, 0, 1 + pairs)
        return contexts

    def compute_codes(self, states: Numbers, actions: Integers, next_states: Numbers) -> Integers:
        """Return an integer that identifies each (s, a, s′)."""
        return self._compute_contexts(states, actions) * self.spaces.states + next_states

    def encode_transitions(
        self, states: Numbers, actions: Integers, next_states: Numbers
    ) -> Floats:
        """Return the inference network's inputs. Unseen transitions share a row of zeros."""
        codes = self.compute_codes(states, actions, next_states)
        rows = np.searchsorted(self.transition_codes, codes)
        is_seen = self.transition_codes.take(rows, mode="clip") == codes
        return np.where(is_seen, rows, len(self.transition_codes)).astype(float)

    def encode_states(self, states: Numbers) -> Floats:
        """Return the policy network's inputs, which are the state indices."""
        return states

    def assign_cells(self, states: Numbers) -> Integers:
        """Return each state's cell index. A finite state is a cell by itself."""
        return states

    def build_inference_network(self, latent_count: int, rng: np.random.Generator) -> Network:
        """Return an untrained map from a transition to its evidence, with zero outputs."""
        return LookupTable.from_shape(len(self.transition_codes) + 1, latent_count)

    def select_inference_rows(self, steps: Steps, rng: np.random.Generator) -> Integers:
        """Return the inference network's training rows: one per distinct transition."""
        _, rows = np.unique(self.compute_codes(*steps.transitions), return_index=True)
        return rows

    def iter_fit_dynamics(
        self, steps: Steps, rng: np.random.Generator
    ) -> ProgressGenerator[DynamicsModel]:
        """Fit the dynamics by counting, which yields no progress."""
        yield from ()
        contexts = self._compute_contexts(steps.previous_states, steps.actions)
        factor = CategoricalFactor(
            steps.episode_indices, contexts, steps.states, steps.episode_count
        )

        def score_transitions(
            weights: Floats, states: Numbers, actions: Integers, next_states: Numbers
        ) -> Floats:
            new_contexts = self._compute_contexts(states, actions)
            return factor.score_new_rows(weights, new_contexts, next_states)

        return DynamicsModel(factor, score_transitions)

    def build_expert_factor(self, steps: Steps, rng: np.random.Generator) -> CategoricalFactor:
        """Return the model of π(a | s, θ) for the search over latents."""
        rows = steps.labelled_rows
        return CategoricalFactor(
            steps.episode_indices[rows], steps.states[rows], steps.labels[rows], steps.episode_count
        )

    def iter_clone_policy(
        self, steps: Steps, weights: Floats, rng: np.random.Generator, *, select_size: bool = True
    ) -> ProgressGenerator[Network]:
        """Fit π(a | s, θ) to the labels, given `weights` of shape `(episodes, latents)`."""
        rows = steps.labelled_rows
        latent_count = weights.shape[1]
        policy = LookupTable.from_shape(self.spaces.states, latent_count * self.spaces.actions)
        logits = policy.table.reshape(self.spaces.states, latent_count, self.spaces.actions)
        logits[:] = np.log(UNSEEN_ACTION_PROBABILITY)
        log_probabilities = self.build_expert_factor(steps, rng).score_rows(weights)
        logits[steps.states[rows], :, steps.labels[rows]] = log_probabilities
        log_likelihood = (weights[steps.episode_indices[rows]] * log_probabilities).sum()
        yield Progress(1, loss=-float(log_likelihood) / len(rows))
        return policy


@dataclass(frozen=True, eq=False)
class VectorStateEncoder:
    """The encoder for vector states: Gaussian dynamics, and networks with a hidden layer."""

    learning_rate = 0.02
    spaces: Spaces
    state_scaler: Scaler
    delta_scaler: Scaler
    expert_state_scaler: Scaler
    cell_centres: Floats
    periods: Floats | None = None  # Of each state column, or 0 if it is not a wrapped angle.

    @classmethod
    def from_steps(cls, steps: Steps, spaces: Spaces, rng: np.random.Generator) -> Self:
        """Fit the scalers, and sample the cell centres from the labelled states."""
        expert_states = steps.states[steps.labelled_rows]
        periods = detect_periods(steps.previous_states, steps.states)
        deltas = unwrap_deltas(steps.states - steps.previous_states, periods)
        delta_scaler = Scaler.fit(deltas[steps.transition_rows])
        expert_scaler = Scaler.fit(expert_states)
        centres = expert_scaler(rng.choice(expert_states, CELL_COUNT))
        return cls(spaces, Scaler.fit(steps.states), delta_scaler, expert_scaler, centres, periods)

    def _standardise_transitions(
        self, states: Numbers, actions: Integers, next_states: Numbers
    ) -> tuple[Floats, Floats]:
        """Return standardised states and deltas. An initial state is a delta from the mean."""
        is_start = (actions == NO_ACTION)[:, None]
        origins = self.state_scaler(states)
        deltas = self.delta_scaler(unwrap_deltas(next_states - states, self.periods))
        return np.where(is_start, 0, origins), np.where(is_start, origins, deltas)

    def encode_transitions(
        self, states: Numbers, actions: Integers, next_states: Numbers
    ) -> Floats:
        """Return the inference network's inputs: the state, its delta, and the one-hot action."""
        one_hot = actions[:, None] == np.arange(NO_ACTION, self.spaces.actions)
        return np.hstack([*self._standardise_transitions(states, actions, next_states), one_hot])

    def encode_states(self, states: Numbers) -> Floats:
        """Return the policy network's inputs, which are the standardised states."""
        return self.expert_state_scaler(states)

    def assign_cells(self, states: Numbers) -> Integers:
        """Return the index of the cell centre nearest to each state."""
        return find_nearest(self.encode_states(states), self.cell_centres)[0]

    def build_inference_network(self, latent_count: int, rng: np.random.Generator) -> Network:
        """Return an untrained map from a transition to its evidence, with zero outputs."""
        input_size = 2 * self.spaces.states + self.spaces.actions + 1
        network = Network.from_sizes([input_size, HIDDEN_SIZE, latent_count], rng)
        network.layers[-1][0][:] = 0
        return network

    def select_inference_rows(self, steps: Steps, rng: np.random.Generator) -> Integers:
        """Return the inference network's training rows: equally many from every episode."""
        lengths = np.bincount(steps.episode_indices)
        rows_per_episode = max(MIN_INFERENCE_ROWS_PER_EPISODE, INFERENCE_ROW_COUNT // len(lengths))
        offsets = rng.random((rows_per_episode, len(lengths))) * lengths
        return np.ravel(lengths.cumsum() - lengths + offsets.astype(int))

    def iter_fit_dynamics(
        self, steps: Steps, rng: np.random.Generator
    ) -> ProgressGenerator[DynamicsModel]:
        """Fit the dynamics in two levels.

        One network learns the mean delta in each state. A linear layer for each latent and action
        then predicts the delta from that mean and the state.
        """
        origins, deltas = self._standardise_transitions(*steps.transitions)
        rows = steps.transition_rows
        size = self.spaces.states
        network = Network.from_sizes([size, HIDDEN_SIZE, HIDDEN_SIZE, size], rng)
        yield from iter_train_network(
            network, origins[rows], deltas[rows], compute_squared_error, rng, updates=UPDATE_COUNT
        )

        def build_regression_data(
            states: Numbers, actions: Integers, next_states: Numbers
        ) -> tuple[Integers, Floats, Floats]:
            origins, deltas = self._standardise_transitions(states, actions, next_states)
            features = np.column_stack([np.ones(len(origins)), origins, network(origins)])
            return actions - NO_ACTION, features, deltas

        def score_transitions(weights: Floats, *transitions: Numbers) -> Floats:
            return factor.score_new_rows(weights, *build_regression_data(*transitions))

        factor = RegressionFactor(steps.episode_indices, *build_regression_data(*steps.transitions))
        return DynamicsModel(factor, score_transitions)

    def build_expert_factor(self, steps: Steps, rng: np.random.Generator) -> CategoricalFactor:
        """Return a coarse model of π(a | s, θ) for the search: a table over state-space cells."""
        # Consecutive steps are correlated, so counting them all would suggest spurious latents.
        rows = steps.labelled_rows
        lengths = np.bincount(steps.episode_indices)[steps.episode_indices[rows]]
        rows = rows[rng.random(len(rows)) * lengths < MAX_LABELS_PER_EPISODE]
        cells = self.assign_cells(steps.states[rows])
        return CategoricalFactor(
            steps.episode_indices[rows], cells, steps.labels[rows], steps.episode_count
        )

    def iter_clone_policy(
        self, steps: Steps, weights: Floats, rng: np.random.Generator, *, select_size: bool = True
    ) -> ProgressGenerator[Network]:
        """Fit π(a | s, θ) to the labels, given `weights` of shape `(episodes, latents)`.

        With `select_size`, held-out episodes choose the network. Otherwise it is the shallow one.
        """
        data = self.build_cloning_data(steps, weights)
        if select_size:
            return iter_select_policy(data, rng)
        return iter_train_policy(data, SHALLOW, rng)

    def build_cloning_data(self, steps: Steps, weights: Floats) -> CloningData:
        """Return a training row for each label, given `weights` of shape `(episodes, latents)`."""
        rows = steps.labelled_rows
        episode_indices = steps.episode_indices[rows]
        one_hot = np.eye(self.spaces.actions)[steps.labels[rows], None]
        targets = weights[episode_indices, :, None] * one_hot
        return CloningData(self.encode_states(steps.states[rows]), targets, episode_indices)


type Encoder = DiscreteStateEncoder | VectorStateEncoder


def _infer_spaces(steps: Steps) -> Spaces:
    """Return the smallest spaces that contain `steps`."""
    action_count = int(max(steps.actions.max(), steps.labels.max())) + 1
    if steps.states.ndim == 2:
        return Spaces(steps.states.shape[1], action_count, continuous=True)
    return Spaces(int(steps.states.max()) + 1, action_count)


def fit_encoder(steps: Steps, spaces: Spaces | None, rng: np.random.Generator) -> Encoder:
    """Fit the encoder for the states of `steps`, which must lie in `spaces` if it is given."""
    spaces = spaces or _infer_spaces(steps)
    spaces.validate_arrays(steps.states, np.concatenate([steps.actions, steps.labels]).clip(min=0))
    if not spaces.continuous:
        return DiscreteStateEncoder.from_steps(steps, spaces)
    if steps.states.ndim != 2:
        raise ValueError(f"continuous states need shape (T + 1, size); got {steps.states.shape}")
    return VectorStateEncoder.from_steps(steps, spaces, rng)
