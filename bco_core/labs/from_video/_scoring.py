"""The data set sizes and accuracy metrics of both labs on latent actions."""

from bco_core.arrays import Integers
from bco_core.video.latent import map_codes_to_actions

TRAINING_PAIR_COUNT = 600
TEST_PAIR_COUNT = 300


def compute_accuracy_percent(predictions: Integers, actions: Integers) -> float:
    """Return the percentage of `predictions` that equal `actions`."""
    return 100 * float((predictions == actions).mean())


def compute_best_accuracy_percent(codes: Integers, actions: Integers) -> float:
    """Return the accuracy of `codes` under the best mapping from codes to actions."""
    code_actions = map_codes_to_actions(codes, actions, codes.max() + 1)
    return compute_accuracy_percent(code_actions[codes], actions)
