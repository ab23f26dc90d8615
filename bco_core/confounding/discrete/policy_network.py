"""Train π(a | s, θ) on vector states, with a network whose size is chosen on held-out episodes."""

from typing import NamedTuple

import numpy as np

from bco_core.arrays import Booleans, Floats, Integers
from bco_core.confounding.discrete.losses import compute_marginal_loss
from bco_core.models.network import Network
from bco_core.models.training import iter_train_network
from bco_core.progress import ProgressGenerator, scale_progress

BATCH_SIZE = 128
FOLD_COUNT = 4
MIN_GROUP_COUNT = 8  # With fewer episodes, blocks of consecutive rows are held out instead.
# In nats per row. A network with a lower training loss leaves a larger one nothing to gain.
MAX_CONVERGED_LOSS = 0.05


class Architecture(NamedTuple):
    """A policy network's hidden layers, and its training schedule."""

    hidden_sizes: tuple[int, ...]
    update_count: int
    learning_rate: float


SHALLOW = Architecture((48,), update_count=1500, learning_rate=0.02)
DEEP = Architecture((64, 64), update_count=3000, learning_rate=0.01)


class CloningData(NamedTuple):
    """A policy network's training rows.

    Attributes:
        inputs: The standardised states.
        targets: As for `compute_marginal_loss`, of shape `(rows, latents, actions)`.
        episode_indices: The episode of each row, in increasing order.
    """

    inputs: Floats
    targets: Floats
    episode_indices: Integers

    def take_rows(self, mask: Booleans) -> CloningData:
        """Return the rows at which `mask` is True."""
        return CloningData(self.inputs[mask], self.targets[mask], self.episode_indices[mask])

    def compute_loss(self, network: Network) -> float:
        """Return the mean negative log likelihood of the rows under `network`."""
        return compute_marginal_loss(network(self.inputs).astype(float), self.targets)[0]


def get_architecture(network: Network) -> Architecture:
    """Return the architecture with which a policy network was trained."""
    return DEEP if tuple(network.sizes[1:-1]) == DEEP.hidden_sizes else SHALLOW


def iter_train_policy(
    data: CloningData, architecture: Architecture, rng: np.random.Generator
) -> ProgressGenerator[Network]:
    """Maximise Σ weight(θ) · log Σₐ π(a | s, θ) likelihood(θ, a) over a new network."""
    sizes = [data.inputs.shape[1], *architecture.hidden_sizes, data.targets[0].size]
    policy = Network.from_sizes(sizes, rng)
    if architecture == DEEP:
        # Random biases distribute the ReLUs' breakpoints over the data.
        policy.layers[0][1][:] = rng.normal(size=sizes[1])
    yield from iter_train_network(
        policy,
        data.inputs,
        data.targets,
        compute_marginal_loss,
        rng,
        updates=architecture.update_count,
        batch=BATCH_SIZE,
        rate=architecture.learning_rate,
    )
    return policy


def iter_select_policy(data: CloningData, rng: np.random.Generator) -> ProgressGenerator[Network]:
    """Return a shallow network, or a deep one if that predicts held-out episodes better."""
    shallow_policy = yield from iter_train_policy(data, SHALLOW, rng)
    row_count = len(data.inputs)
    if row_count < MIN_GROUP_COUNT or data.compute_loss(shallow_policy) < MAX_CONVERGED_LOSS:
        return shallow_policy
    _, groups = np.unique(data.episode_indices, return_inverse=True)
    if groups[-1] + 1 < MIN_GROUP_COUNT:
        groups = np.arange(row_count) * FOLD_COUNT * MIN_GROUP_COUNT // row_count
    is_held_out = groups % FOLD_COUNT == 0
    if is_held_out.all():
        return shallow_policy
    training, held_out = data.take_rows(~is_held_out), data.take_rows(is_held_out)
    losses = {}
    for architecture in (SHALLOW, DEEP):
        trial = yield from scale_progress(iter_train_policy(training, architecture, rng), 1, 1)
        losses[architecture] = held_out.compute_loss(trial)
    if losses[SHALLOW] <= losses[DEEP]:
        return shallow_policy
    return (yield from scale_progress(iter_train_policy(data, DEEP, rng), 1, 1))
