"""`clone_from_observation` with its defaults on MuJoCo, and the audit of Hopper's labels."""

from dataclasses import replace
from importlib.util import find_spec
from statistics import median

import numpy as np

from bco_core.control import Method
from bco_core.control.policy_cloning import iter_clone_policy
from bco_core.progress import drain
from tests.benchmarks import Measurement
from tests.benchmarks._control import MUJOCO_TASKS
from tests.benchmarks._experts import Expert, measure_task
from tests.benchmarks.control import SEEDS


def run_benchmark(options):
    if options.data is None or not find_spec("mujoco"):
        print('  Left out: it needs --data FOLDER, and pip install ".[mujoco]".')
        return
    directory = options.data / "demonstrations"
    experts = {
        name: Expert.from_file(name, directory / task.file_name)
        for name, task in MUJOCO_TASKS.items()
    }
    for name, task in MUJOCO_TASKS.items():
        yield from measure_task(task, experts[name])
    # With no rollouts, each method keeps its inverse model to the end.
    methods = {
        "kernel": Method(inverse="kernel", rounds=4, rollout_share=0),
        "robust": Method(inverse="robust", rounds=40, rehearsals=0, rollout_share=0),
    }
    for name, method in methods.items():
        audits = [audit_hopper(experts["Hopper-v5"], method, seed) for seed in SEEDS]
        for figure in audits[0]:
            values = [audit[figure] for audit in audits]
            note = "seeds: " + " ".join(f"{value:.2f}" for value in values)
            yield Measurement(f"Hopper, {name}: {figure}", median(values), note=note)


def audit_hopper(expert, method, seed):
    """Put the true actions in place of some labels, to see which labels the clone needs."""
    task = MUJOCO_TASKS["Hopper-v5"]
    result = expert.fit_clone(task.demonstration_count, task.step_count, seed, method=method)
    true_actions = np.vstack(expert.actions)
    labelled, labels = result.rounds[-1].demonstrated, result.labels
    env = expert.make_env().unwrapped
    low, high = env.model.jnt_range[-3:].T
    angles = np.array([labelled.states[:, 2:5], labelled.next_states[:, 2:5]])
    is_at_limit = ((angles < low) | (angles > high)).all(axis=0)
    residuals = labels - true_actions
    audit = {
        "score": expert.compute_score(result.policy),
        "share outside coverage": result.outside_coverage.mean(),
        "share at a stop": is_at_limit.mean(),
    }
    single_round = Method(rounds=1, inverse="robust").sized(
        1, labelled.states.shape[1], labelled.space
    )
    for condition, rows in {"at a stop": is_at_limit, "elsewhere": ~is_at_limit}.items():
        audit[f"label error {condition}"] = np.sqrt((residuals[rows] ** 2).mean())
        corrected = replace(labelled, actions=np.where(rows, true_actions, labels))
        policy = drain(iter_clone_policy(corrected, single_round, np.random.default_rng(seed)))
        audit[f"score with the true actions {condition}"] = expert.compute_score(policy)
    return audit
