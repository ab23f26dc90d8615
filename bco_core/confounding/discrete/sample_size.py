"""Do the demonstrations cover the values of θ that the imitator will meet?"""

import numpy as np

from bco_core.arrays import Floats
from bco_core.confounding.diagnostics import Coverage
from bco_core.confounding.discrete.imitator import Imitator
from bco_core.confounding.discrete.steps import Steps
from bco_core.confounding.policy import compute_softmax

MIN_DEMONSTRATION_WEIGHT = 0.5  # In episodes.
STANDARD_ERROR_COUNT = 2  # In the upper bound on the latent gain.


def drop_undemonstrated_latents(steps: Steps, weights: Floats) -> Floats:
    """Remove the columns of `weights` that have no labelled episode, and so no policy."""
    totals = weights[steps.labelled_episodes].sum(axis=0)
    return weights[:, totals >= MIN_DEMONSTRATION_WEIGHT / weights.shape[1]]


def measure_coverage(
    imitator: Imitator, steps: Steps, expert_weights: Floats, explorer_weights: Floats
) -> Coverage:
    """Measure what the labelled episodes of `steps` may have missed.

    The weights of the demonstrations and of exploration each have shape `(episodes, latents)`.
    """
    return Coverage(
        demonstration_count=len(expert_weights),
        undemonstrated_fraction=_estimate_undemonstrated_fraction(expert_weights, explorer_weights),
        has_approximate_dynamics=imitator.spaces.continuous,
        max_latent_gain=_estimate_max_latent_gain(imitator, steps),
    )


def _estimate_undemonstrated_fraction(expert_weights: Floats, explorer_weights: Floats) -> float:
    """Hold out each episode in turn, and count it if no other demonstration has its latent."""
    totals = expert_weights.sum(axis=0)
    is_unique = totals - expert_weights < MIN_DEMONSTRATION_WEIGHT
    is_absent = totals < MIN_DEMONSTRATION_WEIGHT
    count = np.sum(expert_weights * is_unique) + np.sum(explorer_weights * is_absent)
    # As in Laplace's rule, one further episode counts for a latent that the data lack altogether.
    return float(count + 1) / (len(expert_weights) + len(explorer_weights) + 1)


def _estimate_max_latent_gain(imitator: Imitator, steps: Steps) -> float:
    """Return an upper confidence bound on the latent gain, or 0 if no episode revisits a state.

    The gain is the covariance of two one-hot labels from the same episode and state:

        gain = E ‖π(· | s, θ) − π(· | s)‖² = E[r · r′], where r = label − π(· | s)
    """
    rows = steps.labelled_rows
    states = steps.states[rows]
    cells = imitator.encoder.assign_cells(states)
    cell_count = int(cells.max()) + 1
    codes = steps.episode_indices[rows] * cell_count + cells
    group_codes, groups, sizes = np.unique(codes, return_inverse=True, return_counts=True)
    is_revisited = sizes > 1
    if not is_revisited.any():
        return 0

    residuals = -compute_softmax(imitator.log_prior) @ imitator.evaluate_policy(states)
    residuals[np.arange(len(rows)), steps.labels[rows]] += 1
    # Σ over pairs r · r′ = ‖Σ r‖² − Σ ‖r‖²
    pair_sums = sum(
        np.bincount(groups, column) ** 2 - np.bincount(groups, column**2) for column in residuals.T
    )
    episode_of_group = group_codes // cell_count
    totals = np.bincount(episode_of_group, pair_sums / np.maximum(sizes - 1, 1))
    row_counts = np.bincount(episode_of_group, sizes * is_revisited)
    gain = totals.sum() / row_counts.sum()
    standard_error = np.linalg.norm(totals - gain * row_counts) / row_counts.sum()
    return min(float(gain + STANDARD_ERROR_COUNT * standard_error), 1)
