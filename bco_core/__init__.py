"""Imitation from observation, and imitation under hidden confounders, on NumPy alone."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bco_core.confounding import fit_deconfounded as fit_deconfounded
    from bco_core.control import clone_from_observation as clone_from_observation
    from bco_core.episodes import Demonstration as Demonstration
    from bco_core.episodes import Trajectory as Trajectory
    from bco_core.inverse import InverseDynamics as InverseDynamics
    from bco_core.inverse import fit_inverse as fit_inverse
    from bco_core.io.log_reader import read_episodes as read_episodes
    from bco_core.logs import label_logs as label_logs
    from bco_core.models.model import Estimator as Estimator
    from bco_core.policy import Policy as Policy
    from bco_core.policy import fit_policy as fit_policy
    from bco_core.serialization import load as load

# The module of each public name. It is imported on first access, so that a lesson imports only the
# methods that it runs.
_EXPORT_MODULES: dict[str, str] = {
    "Demonstration": "episodes",
    "Estimator": "models.model",
    "InverseDynamics": "inverse",
    "Policy": "policy",
    "Trajectory": "episodes",
    "clone_from_observation": "control",
    "fit_deconfounded": "confounding",
    "fit_inverse": "inverse",
    "fit_policy": "policy",
    "label_logs": "logs",
    "load": "serialization",
    "read_episodes": "io.log_reader",
}


def __getattr__(name: str) -> object:
    if name not in _EXPORT_MODULES:
        raise AttributeError(f"module 'bco_core' has no attribute {name!r}")
    return getattr(import_module(f"bco_core.{_EXPORT_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *_EXPORT_MODULES]
