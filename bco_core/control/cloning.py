"""The public entry points: validate the arguments, run the rounds, and check the result."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from bco_core.arrays import validate_integer
from bco_core.control.method import DEFAULT_METHOD, Method
from bco_core.control.results import Result
from bco_core.control.rounds import CloningRun
from bco_core.control.validation import (
    open_environment,
    resolve_agent_columns,
    validate_demonstrations,
)
from bco_core.control.wrappers import list_observation_wrappers, reject_raw_demonstrations
from bco_core.progress import Progress, ProgressGenerator, drain
from bco_core.tasks.collector import Collector
from bco_core.tasks.simulators import AnyEnv, make_simulator

if TYPE_CHECKING:
    from bco_core.episodes import Episodes


def clone_from_observation(
    env: AnyEnv | str,
    demonstrations: Episodes,
    steps: int = 1000,
    seed: int = 0,
    *,
    method: Method = DEFAULT_METHOD,
    agent_state: Sequence[int] | slice | None = None,
    progress: Callable[[Progress], object] | None = None,
) -> Result:
    """Learn to imitate an expert from its states alone, without its actions or any reward.

    It runs the clone and compares its episodes with the demonstrations. Each of `result.checks`
    that is not "ok" is also a `UserWarning`.

    Args:
        env: A Gymnasium environment, a vector environment, or an id to pass to `gymnasium.make`.
            Observations may be vectors, `Discrete`, or a `Dict` or `Tuple` of these.
        demonstrations: The expert's episodes. Each is a sequence of observations, an array of
            shape `(T + 1, state_size)`, or a dict or tuple of arrays.
        steps: The number of calls to `env.step`, over all rounds and rollouts. A call to a vector
            environment counts once for each of its copies.
        seed: Seeds every random draw, including the environment's.
        method: `Method.paper()` is plain BCO(0), `Method.paper(alpha)` is plain BCO(α), and
            `Method.gaifo()` matches states with no labels.
        agent_state: The state columns that the inverse model uses. The policy uses them all.
        progress: A callback that receives a `Progress` several times a second. At the end of
            each round, its `latest` is the `Round`, whose `best_policy` is the best so far.

    Raises:
        ValueError: Before any step is taken, if an argument is invalid, or if the demonstrations
            are raw while a wrapper normalises the environment's observations.

    Examples:
        >>> import gymnasium
        >>> from bco_core.control import experts, play
        >>> env = gymnasium.make("CartPole-v1")
        >>> demonstrations = [play(env, experts.cart_pole, seed).states for seed in range(5)]
        >>> result = clone_from_observation(env, demonstrations, steps=200, seed=0)
        >>> play(env, result.policy, seed=99).reward
        500.0
    """
    cloning = iter_clone_from_observation(
        env, demonstrations, steps, seed, method=method, agent_state=agent_state
    )
    result = drain(cloning, progress)
    for check in result.checks:
        if check.status != "ok":
            warnings.warn(check.text, stacklevel=2)
    return result


def iter_clone_from_observation(
    env: AnyEnv | str,
    demonstrations: Episodes,
    steps: int = 1000,
    seed: int = 0,
    *,
    method: Method = DEFAULT_METHOD,
    agent_state: Sequence[int] | slice | None = None,
) -> ProgressGenerator[Result]:
    """Run `clone_from_observation` as a generator of `Progress`, without its warnings.

    `Progress.latest` holds the round's labels during `POLICY_FIT_STAGE`, and the `Round` at
    `ROUND_FINISHED_STAGE`.
    """
    validate_integer("steps", steps)
    validate_integer("seed", seed, minimum=0)
    with open_environment(env) as opened_env:
        simulator = make_simulator(opened_env)
        expert = validate_demonstrations(simulator.layout, demonstrations)
        agent_columns = resolve_agent_columns(agent_state, expert.states.shape[1])
        collector = Collector(simulator, np.random.default_rng(seed))
        run = CloningRun(collector, expert, steps, method, agent_columns)
        reject_raw_demonstrations(opened_env, expert)
        yield from run.iter_run_rounds()
        wrappers = list_observation_wrappers(opened_env)
        return run.build_result(tuple(type(wrapper).__name__ for wrapper in wrappers))
