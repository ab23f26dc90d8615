"""Improve a policy on a learned state-matching reward, held to the inferred labels.

Start at `matcher.py`. The reward is GAIfO's (Torabi, Warnell and Stone, 2018), and the optimiser
is TD3 (Fujimoto, van Hoof and Meger, 2018).
"""

from bco_core.control.state_matching.matcher import Effort, StateMatcher

__all__ = ["Effort", "StateMatcher"]
