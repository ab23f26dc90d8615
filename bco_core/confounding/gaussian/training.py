"""Training of latent-linear models that share each episode's latent."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from bco_core.arrays import Floats, Integers
from bco_core.confounding.episode_sums import sum_by_episode
from bco_core.confounding.gaussian.belief import Gaussian, compute_linear_evidence
from bco_core.confounding.gaussian.latent_linear import (
    LatentLinearModel,
    LinearTerms,
    compute_negative_log_likelihood,
)
from bco_core.models.training import MAX_GRAD_NORM, Adam
from bco_core.progress import Progress, ProgressGenerator, scale_progress

BLOCK_ROW_COUNT = 20_000  # Rows per forward pass, which bounds memory.
REPORT_INTERVAL = 50  # In updates.
PROBE_ROW_COUNT = 12_000
PROBE_FEATURE_COUNT = 48
MIN_NONLINEAR_GAIN = (
    0.01  # The fraction of a linear fit's squared error that the probe must remove.
)


class Schedule(NamedTuple):
    """The size and the initial learning rate of one training stage."""

    update_count: int
    episodes_per_batch: int
    max_rows_per_episode: int
    learning_rate: float

    def scale_updates(self, budget: float) -> Self:
        """Return this schedule with the fraction `budget` of its updates."""
        return self._replace(update_count=math.ceil(budget * self.update_count))


LINEAR_SCHEDULE = Schedule(600, episodes_per_batch=12, max_rows_per_episode=100, learning_rate=0.05)
NETWORK_SCHEDULE = Schedule(
    2000, episodes_per_batch=16, max_rows_per_episode=24, learning_rate=0.005
)
# Few rows per episode train a network fastest, but let it infer θ from the state.
FULL_EPISODE_SCHEDULE = Schedule(
    200, episodes_per_batch=10, max_rows_per_episode=200, learning_rate=0.001
)


class ModelWithData(NamedTuple):
    """A model and its standardised training rows, which are a prefix of all the rows."""

    model: LatentLinearModel
    inputs: Floats
    targets: Floats

    @classmethod
    def from_data(
        cls,
        inputs: Floats,
        targets: Floats,
        latent_size: int,
        min_std: float,
        rng: np.random.Generator,
    ) -> Self:
        """Create an untrained model, and standardise the rows for it."""
        model = LatentLinearModel.from_data(inputs, targets, latent_size, min_std, rng)
        return cls(
            model,
            model.input_scaler(inputs).astype(np.float32),
            model.target_scaler(targets).astype(np.float32),
        )

    def compute_terms(self) -> LinearTerms:
        """Evaluate the model on its training rows."""
        blocks = np.array_split(self.inputs, math.ceil(len(self.inputs) / BLOCK_ROW_COUNT))
        outputs = np.vstack([self.model.heads(block) for block in blocks])
        return self.model.unpack_outputs(outputs, self.targets)

    def compute_episode_evidence(self, episode_indices: Integers) -> Floats:
        """Sum the evidence about z over each episode. It is zero for episodes with no rows here."""
        evidence = compute_linear_evidence(*self.compute_terms())
        totals = sum_by_episode(evidence, episode_indices[: len(self.inputs)])
        missing_count = int(episode_indices[-1]) + 1 - len(totals)
        return np.pad(totals, [(0, missing_count), (0, 0), (0, 0)])


def is_nonlinear(
    inputs: Floats, errors: Floats, group_indices: Integers, rng: np.random.Generator
) -> bool:
    """Return whether random ReLU features of `inputs` explain a column of `errors` beyond chance.

    The baseline is a linear fit with a separate intercept for each group of rows.
    """
    rows = np.sort(rng.permutation(len(inputs))[:PROBE_ROW_COUNT])
    _, groups, group_sizes = np.unique(group_indices[rows], return_inverse=True, return_counts=True)
    degrees_of_freedom = len(rows) - len(group_sizes)
    if degrees_of_freedom <= 2 * PROBE_FEATURE_COUNT:
        return False

    def subtract_group_means(columns: Floats) -> Floats:
        centred: Floats = columns - (sum_by_episode(columns, groups) / group_sizes[:, None])[groups]
        return centred

    def compute_residual_squares(features: Floats) -> Floats:
        x, y = subtract_group_means(features), subtract_group_means(errors[rows])
        slopes = np.linalg.lstsq(x.T @ x, x.T @ y)[0]
        squares: Floats = ((y - x @ slopes) ** 2).sum(axis=0)
        return squares

    input_size = inputs.shape[1]
    directions = rng.normal(size=(input_size, PROBE_FEATURE_COUNT)) / math.sqrt(input_size)
    relu_features = np.maximum(inputs[rows] @ directions + rng.normal(size=PROBE_FEATURE_COUNT), 0)
    # By chance, R² is about features / degrees of freedom.
    min_gain = MIN_NONLINEAR_GAIN + 2 * PROBE_FEATURE_COUNT / degrees_of_freedom
    linear_squares = compute_residual_squares(inputs[rows])
    nonlinear_squares = compute_residual_squares(np.hstack([inputs[rows], relu_features]))
    return bool((nonlinear_squares < (1 - min_gain) * linear_squares).any())


def _sample_batch(
    lengths: Integers, schedule: Schedule, rng: np.random.Generator
) -> tuple[Integers, Integers, Integers]:
    """Return sampled episodes, sorted rows stratified over them, and each row's batch episode."""
    episodes = np.sort(rng.integers(len(lengths), size=schedule.episodes_per_batch))
    row_counts = np.minimum(lengths[episodes], schedule.max_rows_per_episode)
    batch_indices = np.arange(len(episodes)).repeat(row_counts)
    strata = np.arange(len(batch_indices)) - (row_counts.cumsum() - row_counts)[batch_indices]
    stratum_widths = (lengths[episodes] / row_counts)[batch_indices]
    offsets = (strata + rng.random(len(strata))) * stratum_widths
    start_rows = (lengths.cumsum() - lengths)[episodes]
    return episodes, start_rows[batch_indices] + offsets.astype(int), batch_indices


def _run_forward_pass(
    entry: ModelWithData, rows: Integers
) -> tuple[LinearTerms, Callable[[Floats], list[Floats]]]:
    """Return the terms for `rows`, and a map from the loss gradient to each component's."""
    model = entry.model
    passes = [
        component.forward_with_parameter_gradient(entry.inputs[rows])
        for component in model.heads.components
    ]
    outputs = np.sum([output for output, _ in passes], axis=0)
    terms = model.unpack_outputs(outputs, entry.targets[rows])

    def compute_parameter_gradients(upstream: Floats) -> list[Floats]:
        # σ² = min_std² + exp 2ℓ, and the head outputs ℓ
        upstream[..., 1] *= 1 - model.min_std**2 / terms.variances
        return [backward(upstream.reshape(len(rows), -1)) for _, backward in passes]

    return terms, compute_parameter_gradients


def iter_run_schedule(
    entries: Sequence[ModelWithData],
    lengths: Integers,
    priors: Floats,
    schedule: Schedule,
    rng: np.random.Generator,
) -> ProgressGenerator[None]:
    """Maximise the models' joint likelihood in place. `lengths` and `priors` are per episode."""
    optimisers = [
        [Adam(component.parameters) for component in entry.model.heads.components]
        for entry in entries
    ]
    total_loss = 0.0
    for update in range(schedule.update_count):
        episodes, rows, batch_indices = _sample_batch(lengths, schedule, rng)
        model_terms, backward_passes = [], []
        for entry, model_optimisers in zip(entries, optimisers, strict=True):
            model_rows = rows[rows < len(entry.inputs)]
            if len(model_rows):
                terms, backward = _run_forward_pass(entry, model_rows)
                model_terms.append(terms)
                backward_passes.append((backward, model_optimisers))
        loss, gradients = compute_negative_log_likelihood(
            model_terms, batch_indices, priors[episodes]
        )
        decay = math.cos(math.pi / 2 * update / schedule.update_count) ** 2
        for upstream, (backward, model_optimisers) in zip(gradients, backward_passes, strict=True):
            for optimiser, gradient in zip(model_optimisers, backward(upstream), strict=True):
                clip_factor = max(1, float(np.linalg.norm(gradient)) / MAX_GRAD_NORM)
                optimiser.step(gradient / clip_factor, schedule.learning_rate * decay)
        total_loss += loss
        if (update + 1) % REPORT_INTERVAL == 0:
            yield Progress((update + 1) / schedule.update_count, loss=total_loss / REPORT_INTERVAL)
            total_loss = 0.0


def iter_train_models(
    entries: Sequence[ModelWithData],
    episode_indices: Integers,
    priors: Floats,
    budget: float,
    rng: np.random.Generator,
) -> ProgressGenerator[list[ModelWithData]]:
    """Fit the models jointly as linear ones, and then add networks where the data are nonlinear.

    `budget` is the fraction of the networks' updates to run.
    """
    lengths = np.bincount(episode_indices)
    training = iter_run_schedule(entries, lengths, priors, LINEAR_SCHEDULE, rng)
    yield from scale_progress(training, 0, 0.2)
    evidence = sum(entry.compute_episode_evidence(episode_indices) for entry in entries)
    latents = Gaussian.from_natural_parameters(priors + evidence).mean[episode_indices]
    trained = [_add_network_if_nonlinear(entry, latents, episode_indices, rng) for entry in entries]
    if any(entry.model.heads.network for entry in trained):
        for schedule, start, end in (NETWORK_SCHEDULE, 0.2, 0.8), (FULL_EPISODE_SCHEDULE, 0.8, 1):
            training = iter_run_schedule(
                trained, lengths, priors, schedule.scale_updates(budget), rng
            )
            yield from scale_progress(training, start, end)
    return trained


def _add_network_if_nonlinear(
    entry: ModelWithData, latents: Floats, episode_indices: Integers, rng: np.random.Generator
) -> ModelWithData:
    latents = latents[: len(entry.inputs)]
    errors = entry.compute_terms().compute_errors(latents)
    # An offset that is constant over an episode is an error in its latent, not a nonlinearity.
    if not is_nonlinear(np.hstack([entry.inputs, latents]), errors, episode_indices, rng):
        return entry
    return entry._replace(model=replace(entry.model, heads=entry.model.heads.add_network(rng)))
