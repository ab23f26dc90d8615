"""The lesson's recording as the two logs that `bco label` takes."""

from functools import lru_cache

import numpy as np

from bco_core.arrays import Floats
from bco_core.labkit import Download
from bco_core.labs.teach_by_hand._teaching import train_arm
from bco_core.tasks.arm import TIME_STEP

COLUMNS = "episode", "time_s", "shoulder", "elbow", "action_shoulder", "action_elbow"


@lru_cache(maxsize=1)
def export_learner_log(load: float, noise: float, exploration: int) -> Download:
    """The arm's exploration: the angles that it read, and the commands that it then sent."""
    states, actions, _ = train_arm(load, noise, exploration).log
    return Download("learner.csv", _format_csv(np.dstack([states[:, :-1], actions])))


def export_expert_log(angles: Floats) -> Download:
    """The demonstration: angles alone."""
    return Download("expert.csv", _format_csv(angles[None]))


def _format_csv(episodes: Floats) -> str:
    """Write `(episodes, steps, columns)` values as CSV, with episode and time columns."""
    episode_count, step_count, width = episodes.shape
    episode, step = np.indices((episode_count, step_count))
    rows = np.dstack([episode, step * TIME_STEP, episodes]).reshape(episode_count * step_count, -1)
    row_format = "%d,%.2f" + ",%.5f" * width + "\n"
    lines: str = row_format * len(rows) % tuple(rows.ravel().tolist())
    return ",".join(COLUMNS[: 2 + width]) + "\n" + lines
