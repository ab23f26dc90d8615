"""Find the position commands whose offset from their joint hides them from `RotationCodec`.

A joint that sags, or barely moves, can be further from its command than the command varies.
"""

import re

import numpy as np

from bco_core.arrays import Integers
from bco_core.episodes import Transitions
from bco_core.episodes.rotation_codec import RotationCodec

MAX_ROW_COUNT = 5000
# The variance of a command's offset from its joint, as a fraction of the command's variance.
MAX_VARIANCE_RATIO = 0.3
MAX_NAMED_VARIANCE_RATIO = 0.9  # For an action that has its joint's name. Unrelated ones exceed 1.


def match_position_commands(data: Transitions, codec: RotationCodec) -> Integers:
    """Return `codec.joint_indices`, with a joint for each further action that moves with one."""
    rows = data.labelled_rows
    rows = rows[:: 1 + len(rows) // MAX_ROW_COUNT]
    next_states = data.next_states[rows]
    space = data.action_space
    joint_indices = codec.joint_indices.copy()
    is_candidate = (joint_indices < 0) & ~space.is_discrete & ~codec.actions.is_rotation
    for index in np.flatnonzero(is_candidate):
        commands = data.action_values[rows, index]
        joint_name = re.sub(r"^action[._]", "", space.names[index], flags=re.IGNORECASE)
        max_ratios = np.full(next_states.shape[1], MAX_VARIANCE_RATIO)
        if joint_name in data.names:
            max_ratios[data.names.index(joint_name)] = MAX_NAMED_VARIANCE_RATIO
        scores = (commands[:, None] - next_states).var(axis=0) / max_ratios
        scores[codec.states.is_rotation] = np.inf
        if np.ptp(commands) and scores.min() < commands.var():
            joint_indices[index] = scores.argmin()
    return joint_indices
