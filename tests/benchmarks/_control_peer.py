"""Times the BCO of il-datasets 1.0.0. `control.py` runs this in the peer's own environment.

To make that environment:

    python -m venv peer
    peer/bin/pip install torch==2.13.0
    peer/bin/pip install --no-deps il-datasets==1.0.0
    peer/bin/pip install gymnasium==1.4.0 gym huggingface_sb3 stable_baselines3 datasets \
        pandas pillow psutil pyyaml tabulate tensorboard tensorboard-wrapper tqdm

The peer is scored after every epoch with the clock stopped, and finishes at the first one that
reaches the threshold. It writes its files, and `result.json`, in the working directory.
"""

import json
import sys
import time
from pathlib import Path
from unittest.mock import MagicMock

import datasets  # noqa: F401, since it looks for torchvision and must not find the mock
import numpy as np
import torch
from torch.utils.data import DataLoader

from tests.benchmarks._control import (
    DEMONSTRATION_COUNT,
    TASKS,
    compute_mean_return,
    make_env_factory,
)

# The peer imports torchvision but uses it only for images, and no wheel suits CPU-only PyTorch.
sys.modules["torchvision"] = sys.modules["torchvision.transforms"] = MagicMock()

from imitation_datasets.baselines.methods import BCO  # noqa: E402
from imitation_datasets.dataset import BaselineDataset  # noqa: E402

BATCH_SIZE = 32  # This suits the peer better than its own benchmark's 2,048.
CONFIG = {"Default": {"lr": 5e-4, "idm_lr": 5e-4, "policy": "MlpPolicy", "idm": "MlpPolicy"}}


class FinishedError(Exception):
    """Leaves the peer's training loop, which has no other way out between epochs."""


class TimedBCO(BCO):
    def start(self, task, timeout):
        self.task, self.timeout, self.start_time = task, timeout, time.process_time()

    def _train(self, idm_dataset, expert_dataset):
        metrics = super()._train(idm_dataset, expert_dataset)
        seconds = time.process_time() - self.start_time
        with torch.no_grad():
            score = compute_mean_return(make_env_factory(self.task.name), self.act)
        reached = score >= self.task.peer_threshold
        if reached or seconds >= self.timeout:
            steps = len(idm_dataset.dataset)
            raise FinishedError({"reached": reached, "seconds": seconds, "steps": steps})
        self.start_time = time.process_time() - seconds
        return metrics

    def act(self, states):
        return self.policy.eval()(torch.from_numpy(states)).argmax(dim=1).numpy()


def collect_random_dataset(env, count):
    rows = []
    for _ in range(count):
        state, is_first, has_ended = env.reset()[0], True, False
        while not has_ended:
            action = env.action_space.sample()
            rows.append((state, action, is_first))
            state, _, terminated, truncated, _ = env.step(action)
            is_first, has_ended = False, terminated or truncated
    states, actions, starts = zip(*rows, strict=True)
    np.savez("random.npz", obs=states, actions=actions, episode_starts=starts, episode_returns=[0])
    return BaselineDataset("random.npz")


def main(name, path, seed, timeout):
    task, env = TASKS[name], make_env_factory(name)()
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    env.reset(seed=1000 + seed)
    env.action_space.seed(seed)
    Path("bco.yaml").write_text(json.dumps(CONFIG))
    expert = BaselineDataset(path, n_episodes=DEMONSTRATION_COUNT)
    peer = TimedBCO(env, config_file="bco.yaml")
    peer.start(task, timeout)
    data = {
        "expert_dataset": expert,
        "idm_dataset": collect_random_dataset(env, task.peer_random_episode_count),
    }
    try:
        peer.train(
            10**6, {key: DataLoader(rows, BATCH_SIZE, shuffle=True) for key, rows in data.items()}
        )
    except FinishedError as finished:
        Path("result.json").write_text(json.dumps(finished.args[0]))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]), float(sys.argv[4]))
