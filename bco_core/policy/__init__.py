"""The policy π(a | s), its fit by behavioural cloning, DAgger, and export to ONNX."""

from bco_core.policy.cloning import INITIAL_WEIGHT_GAIN, iter_fit_policy
from bco_core.policy.history import STATE_ONLY_WINDOW, list_history_windows
from bco_core.policy.policy import Policy
from bco_core.policy.selection import fit_policy

__all__ = [
    "INITIAL_WEIGHT_GAIN",
    "STATE_ONLY_WINDOW",
    "Policy",
    "fit_policy",
    "iter_fit_policy",
    "list_history_windows",
]
