"""Deconfounded imitation learning, after Vuorio et al.: infer θ from the dynamics alone."""

# Lets `inspect.signature` work although some annotations are imported only for type checking.
from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from bco_core.arrays import validate_integer
from bco_core.confounding.diagnostics import enforce_checks
from bco_core.confounding.discrete.encoders import fit_encoder
from bco_core.confounding.discrete.imitator import Imitator
from bco_core.confounding.discrete.learner import DiscreteLearner
from bco_core.confounding.discrete.state_only import iter_fit_state_only
from bco_core.confounding.discrete.steps import Steps
from bco_core.confounding.gaussian.dataset import Dataset, infer_gaussian_spaces
from bco_core.confounding.gaussian.imitator import GaussianImitator
from bco_core.confounding.gaussian.learner import iter_fit_gaussian_imitator
from bco_core.confounding.spaces import Spaces
from bco_core.confounding.validation import (
    validate_demonstrations,
    validate_latent_limit,
    validate_trajectories,
)
from bco_core.episodes import Demonstration, Trajectory
from bco_core.policy.dagger import iter_run_dagger
from bco_core.progress import ProgressGenerator, drain

if TYPE_CHECKING:
    from gymnasium import Env

    from bco_core.episodes import Episodes

MIN_KL_WEIGHT = 0.01
MAX_KL_WEIGHT = 100
DEFAULT_STEP_COUNT = 12_000
ROUND_COUNT = 3
EARLY_ROUND_BUDGET = 0.1  # Of the updates. An early imitator only collects the next round's data.
type FittedImitator = Imitator | GaussianImitator


def fit_deconfounded(
    demonstrations: Episodes,
    exploration: Iterable[Trajectory] | None = None,
    *,
    latents: int | None = None,
    latent_size: int | None = None,
    env: Env[Any, Any] | None = None,
    steps: int = DEFAULT_STEP_COUNT,
    seed: int = 0,
    spaces: Spaces | None = None,
    joint: bool = True,
    kl_weight: float = 1,
    strict: bool = True,
) -> FittedImitator:
    """Learn to imitate an expert who knew a latent θ that the data does not record.

    The imitator infers θ from the state transitions that its actions cause, never from the actions
    themselves. It can recover only what the dynamics reveal, and its `checks` say how much that is.

    Args:
        demonstrations: The expert's episodes: each a `Trajectory`, or a `Demonstration` if its
            actions were not recorded. Actions are continuous if they are vectors or non-integers.
        exploration: Episodes of any policy that cannot see θ. Without it or `env`, the dynamics
            come from the demonstrations alone, and the expert must have tried every action that
            the imitator will need evidence from.
        latents: An upper bound on the number of values of θ. By default it keeps as many as the
            data support, up to 64, and `imitator.latents` says how many. With vector states it
            keeps fewer if they predict held-out demonstrations better.
        latent_size: Makes the latent a Gaussian vector of this size, and the result a
            `GaussianImitator`. States must be vectors. With continuous actions it is 2 by default,
            and `latents` restricts that vector to so many values.
        env: A Gymnasium environment that draws a new θ at each reset. The fit explores it in three
            rounds: at random, and then by the current imitator. It reads no reward.
        steps: How many steps to take in `env`, in episodes no longer than the demonstrations.
        seed: Seeds the training.
        spaces: The task's states and actions, if the data may not reach the highest-numbered ones.
        joint: Whether the demonstrations also help to find the latents and their dynamics. `False`
            keeps to the paper's order: the dynamics and q from exploration alone, then cloning.
            Demonstrations without actions always use that order, and a `GaussianImitator` never.
        kl_weight: The weight of the bound's KL term when q is trained, which raises the likelihood
            to the power 1 / `kl_weight`. At 1 the belief is calibrated and the imitator approaches
            the interventional policy. Below 1 it is overconfident, and commits sooner.
        strict: Whether a problem among the checks is raised, and a warning issued. With `False`
            they are only in `imitator.checks`.

    Raises:
        CannotImitateError: If the imitator would be useless: because actions are never tried, the
            exploration depends on θ, or θ does not show in the dynamics. It is a `ValueError`.
        ValueError: If the data is empty, or its episodes do not share one kind of state.

    Examples:
        >>> from bco_core.confounding import bandit, simulate
        >>> demonstrations = simulate(bandit(), "expert", episodes=100).trajectories()
        >>> imitator = fit_deconfounded(demonstrations)
        >>> imitator.latents
        5
        >>> one_loss = Trajectory(states=[0, 0], actions=[3])
        >>> int(imitator.action_probabilities(one_loss).argmin())
        3
    """
    fitting = iter_fit_deconfounded(
        demonstrations,
        exploration,
        latents=latents,
        latent_size=latent_size,
        env=env,
        steps=steps,
        seed=seed,
        spaces=spaces,
        joint=joint,
        kl_weight=kl_weight,
        strict=strict,
    )
    return drain(fitting)


def iter_fit_deconfounded(
    demonstrations: Episodes,
    exploration: Iterable[Trajectory] | None = None,
    *,
    latents: int | None = None,
    latent_size: int | None = None,
    env: Env[Any, Any] | None = None,
    steps: int = DEFAULT_STEP_COUNT,
    seed: int = 0,
    spaces: Spaces | None = None,
    joint: bool = True,
    kl_weight: float = 1,
    strict: bool = True,
) -> ProgressGenerator[FittedImitator]:
    """Run `fit_deconfounded` as a generator that yields `Progress` and returns the imitator."""
    validate_latent_limit(latents)
    validate_integer("steps", steps, ROUND_COUNT)
    if not MIN_KL_WEIGHT <= kl_weight <= MAX_KL_WEIGHT:
        raise ValueError(
            f"kl_weight must be from {MIN_KL_WEIGHT} to {MAX_KL_WEIGHT}; got {kl_weight}"
        )
    if hasattr(exploration, "action_space"):
        raise ValueError("`exploration` must be a list of episodes; pass an environment as `env`")
    expert_episodes = validate_demonstrations(demonstrations)
    recorded_episodes = (
        [] if exploration is None else validate_trajectories("exploration", exploration)
    )
    if env is not None:
        spaces = _validate_environment(env, expert_episodes)
    elif not recorded_episodes:
        if any(isinstance(episode, Demonstration) for episode in expert_episodes):
            raise ValueError(
                "demonstrations without actions need exploration; pass `exploration` or `env`"
            )
        if not joint:
            raise ValueError("`joint=False` needs exploration; pass `exploration` or `env`")
    gaussian_spaces = infer_gaussian_spaces(
        [*expert_episodes, *recorded_episodes], latent_size, spaces
    )
    if gaussian_spaces and not joint:
        raise ValueError("`joint=False` needs finite actions, and no `latent_size`")
    rng = np.random.default_rng(seed)

    def iter_fit_imitator(
        collected_episodes: list[Trajectory], budget: float
    ) -> ProgressGenerator[FittedImitator]:
        exploration = recorded_episodes + collected_episodes
        if not gaussian_spaces:
            return _iter_fit_discrete_imitator(
                expert_episodes,
                exploration,
                rng,
                max_latent_count=latents,
                spaces=spaces,
                is_joint=joint,
                kl_weight=kl_weight,
            )
        trajectories = cast(list[Trajectory], expert_episodes)
        return iter_fit_gaussian_imitator(
            Dataset.from_episodes(trajectories, exploration, gaussian_spaces),
            rng,
            latent_size=latent_size,
            max_latent_count=latents,
            kl_weight=kl_weight,
            budget=budget,
        )

    if env is None:
        imitator = yield from iter_fit_imitator([], budget=1)
    else:
        horizon = max(len(episode.states) for episode in expert_episodes) - 1
        imitator = yield from _iter_fit_in_rounds(iter_fit_imitator, env, steps, horizon, rng)
    if strict:
        enforce_checks(imitator.checks, imitator)
    return imitator


def _validate_environment(
    env: Env[Any, Any], demonstrations: Sequence[Demonstration | Trajectory]
) -> Spaces:
    """Return the spaces of `env`, after checking that `demonstrations` lie in them."""
    from bco_core.confounding.environments.exploration import describe_spaces

    spaces = describe_spaces(env)
    for episode in demonstrations:
        actions = episode.actions if isinstance(episode, Trajectory) else np.zeros(0)
        spaces.validate_arrays(episode.states, actions)
    return spaces


def _iter_fit_discrete_imitator(
    demonstrations: Sequence[Demonstration | Trajectory],
    exploration: list[Trajectory],
    rng: np.random.Generator,
    *,
    max_latent_count: int | None,
    spaces: Spaces | None,
    is_joint: bool,
    kl_weight: float,
) -> ProgressGenerator[Imitator]:
    """Select the joint, sequential or state-only fit for finitely many latents."""
    # A missing action is filled with 0, which marks a transition but is never trained on.
    trajectories = [
        episode
        if isinstance(episode, Trajectory)
        else Trajectory(episode.states, np.zeros(len(episode.states) - 1, int))
        for episode in demonstrations
    ]
    # Only the expert's actions are labels. The explorer's do not depend on θ.
    steps = Steps.from_episodes(
        trajectories + exploration, [episode.actions for episode in trajectories]
    )
    learner = DiscreteLearner(fit_encoder(steps, spaces, rng), max_latent_count, kl_weight, rng)
    has_all_actions = all(isinstance(episode, Trajectory) for episode in demonstrations)
    if is_joint and has_all_actions:
        return learner.iter_fit_jointly(
            steps, Steps.from_episodes(exploration) if exploration else None
        )

    labels = [
        episode.actions if isinstance(episode, Trajectory) else np.zeros(0, int)
        for episode in demonstrations
    ]
    expert_steps = Steps.from_episodes(trajectories, labels)
    exploration_steps = Steps.from_episodes(exploration)
    if has_all_actions:
        return learner.iter_fit_sequentially(expert_steps, exploration_steps)
    return iter_fit_state_only(learner, expert_steps, exploration_steps)


def _iter_fit_in_rounds(
    iter_fit_imitator: Callable[[list[Trajectory], float], ProgressGenerator[FittedImitator]],
    env: Env[Any, Any],
    step_count: int,
    horizon: int,
    rng: np.random.Generator,
) -> ProgressGenerator[FittedImitator]:
    """Explore at random, and then with each round's imitator. The expert is never queried."""
    from bco_core.confounding.environments.exploration import explore_environment

    def collect_episodes(imitator: FittedImitator | None, round_index: int) -> list[Trajectory]:
        start = step_count * round_index // ROUND_COUNT
        end = step_count * (round_index + 1) // ROUND_COUNT
        return explore_environment(env, imitator, end - start, horizon, rng)

    def iter_fit_round(
        episodes: list[Trajectory], round_index: int
    ) -> ProgressGenerator[FittedImitator]:
        is_final_round = round_index == ROUND_COUNT - 1
        return iter_fit_imitator(episodes, 1 if is_final_round else EARLY_ROUND_BUDGET)

    return iter_run_dagger(collect_episodes, iter_fit_round, ROUND_COUNT)
