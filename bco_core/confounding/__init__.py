"""Imitation when the expert knows something that the imitator does not."""

from bco_core.confounding.baselines import fit_dagger, fit_naive, iter_fit_dagger, iter_fit_naive
from bco_core.confounding.deconfounded import fit_deconfounded, iter_fit_deconfounded
from bco_core.confounding.diagnostics import CannotImitateError
from bco_core.confounding.discrete.imitator import Imitator
from bco_core.confounding.environments.continuous_tasks import LoadedPendulum, WindyCart
from bco_core.confounding.environments.family import Family, conditional, interventional
from bco_core.confounding.environments.simulation import Rollouts, expert_queries, simulate
from bco_core.confounding.environments.tabular_tasks import bandit, icy_road, sample_family
from bco_core.confounding.gaussian.imitator import GaussianImitator
from bco_core.confounding.policy import Agent, BeliefPolicy
from bco_core.confounding.spaces import Spaces
from bco_core.episodes import Demonstration, Trajectory

__all__ = [
    "Agent",
    "BeliefPolicy",
    "CannotImitateError",
    "Demonstration",
    "Family",
    "GaussianImitator",
    "Imitator",
    "LoadedPendulum",
    "Rollouts",
    "Spaces",
    "Trajectory",
    "WindyCart",
    "bandit",
    "conditional",
    "expert_queries",
    "fit_dagger",
    "fit_deconfounded",
    "fit_naive",
    "icy_road",
    "interventional",
    "iter_fit_dagger",
    "iter_fit_deconfounded",
    "iter_fit_naive",
    "sample_family",
    "simulate",
]
