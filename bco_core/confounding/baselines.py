"""The two learners that predict the expert's next action from the history: naive cloning, DAgger.

They share the model and the loss, and differ only in whose actions fill the history.
"""

from collections.abc import Iterable

import numpy as np

from bco_core.arrays import Integers, validate_integer
from bco_core.confounding.discrete.history_cloning import iter_clone_histories
from bco_core.confounding.discrete.imitator import Imitator
from bco_core.confounding.discrete.steps import Steps
from bco_core.confounding.environments.simulation import Query
from bco_core.confounding.gaussian.dataset import Dataset, infer_gaussian_spaces
from bco_core.confounding.gaussian.imitator import GaussianImitator
from bco_core.confounding.gaussian.learner import iter_fit_gaussian_imitator
from bco_core.confounding.spaces import Spaces
from bco_core.confounding.validation import (
    as_index_array,
    validate_latent_limit,
    validate_trajectories,
)
from bco_core.episodes import Trajectory
from bco_core.policy.dagger import iter_run_dagger
from bco_core.progress import ProgressGenerator, drain

UPDATE_COUNT = 600
EARLY_ROUND_UPDATE_COUNT = 60  # An early imitator only collects the next round's data.
DEFAULT_EPISODE_COUNT = 1600
DEFAULT_ROUND_COUNT = 4
type LabelledEpisode = tuple[Trajectory, Integers]


def fit_naive(
    demonstrations: Iterable[Trajectory],
    *,
    latents: int | None = None,
    latent_size: int | None = None,
    seed: int = 0,
    spaces: Spaces | None = None,
) -> Imitator | GaussianImitator:
    """Clone the expert on the expert's own histories, which approaches the conditional policy.

    The arguments and the model are those of `fit_deconfounded`.

    Examples:
        >>> from bco_core.confounding import bandit, simulate
        >>> imitator = fit_naive(simulate(bandit(), "expert", episodes=320).trajectories())
        >>> three_losses = Trajectory(states=[0, 0, 0, 0], actions=[3, 3, 3])
        >>> int(imitator.action_probabilities(three_losses).argmax())
        3
    """
    fitting = iter_fit_naive(
        demonstrations, latents=latents, latent_size=latent_size, seed=seed, spaces=spaces
    )
    return drain(fitting)


def iter_fit_naive(
    demonstrations: Iterable[Trajectory],
    *,
    latents: int | None = None,
    latent_size: int | None = None,
    seed: int = 0,
    spaces: Spaces | None = None,
) -> ProgressGenerator[Imitator | GaussianImitator]:
    """Run `fit_naive` as a generator that yields `Progress` and returns the imitator."""
    episodes = validate_trajectories("demonstrations", demonstrations)
    validate_latent_limit(latents)
    rng = np.random.default_rng(seed)
    if gaussian_spaces := infer_gaussian_spaces(episodes, latent_size, spaces):
        data = Dataset.from_episodes(episodes, [], gaussian_spaces)
        return iter_fit_gaussian_imitator(
            data, rng, latent_size=latent_size, max_latent_count=latents, is_naive=True
        )
    steps = Steps.from_episodes(episodes, [episode.actions for episode in episodes])
    return iter_clone_histories(steps, latents, spaces, UPDATE_COUNT, rng)


def fit_dagger(
    query: Query,
    *,
    episodes: int = DEFAULT_EPISODE_COUNT,
    rounds: int = DEFAULT_ROUND_COUNT,
    latents: int | None = None,
    seed: int = 0,
    spaces: Spaces | None = None,
) -> Imitator:
    """Clone the expert on the imitator's own histories, which approaches the interventional policy.

    This is DAgger (Ross et al.) with the expert never in control: the first round acts at random.
    An episode that the expert drove would teach the imitator that actions are evidence.

    Args:
        query: Runs a policy and asks the expert about each step; see `expert_queries`.
        episodes: The number of episodes to label, over all rounds.
        rounds: The number of times to collect episodes and retrain on all episodes so far.
        latents: As for `fit_deconfounded`.
        seed: Seeds the episodes and the training.
        spaces: As for `fit_deconfounded`.

    Examples:
        >>> from bco_core.confounding import bandit, expert_queries
        >>> imitator = fit_dagger(expert_queries(bandit()))
        >>> three_losses = Trajectory(states=[0, 0, 0, 0], actions=[3, 3, 3])
        >>> int(imitator.action_probabilities(three_losses).argmin())
        3
    """
    fitting = iter_fit_dagger(
        query, episodes=episodes, rounds=rounds, latents=latents, seed=seed, spaces=spaces
    )
    return drain(fitting)


def iter_fit_dagger(
    query: Query,
    *,
    episodes: int = DEFAULT_EPISODE_COUNT,
    rounds: int = DEFAULT_ROUND_COUNT,
    latents: int | None = None,
    seed: int = 0,
    spaces: Spaces | None = None,
) -> ProgressGenerator[Imitator]:
    """Run `fit_dagger` as a generator that yields `Progress` and returns the imitator."""
    validate_integer("episodes", episodes)
    validate_integer("rounds", rounds)
    validate_latent_limit(latents)
    rng = np.random.default_rng(seed)
    round_count = min(rounds, episodes)

    def query_expert(imitator: Imitator | None, round_index: int) -> list[LabelledEpisode]:
        start = episodes * round_index // round_count
        end = episodes * (round_index + 1) // round_count
        return _validate_query_result(*query(imitator, end - start, rng))

    def iter_fit_round(
        labelled_episodes: list[LabelledEpisode], round_index: int
    ) -> ProgressGenerator[Imitator]:
        is_final_round = round_index == round_count - 1
        update_count = UPDATE_COUNT if is_final_round else EARLY_ROUND_UPDATE_COUNT
        histories, labels = zip(*labelled_episodes, strict=True)
        steps = Steps.from_episodes(histories, labels)
        return iter_clone_histories(steps, latents, spaces, update_count, rng)

    return iter_run_dagger(query_expert, iter_fit_round, round_count)


def _validate_query_result(
    histories: list[Trajectory], episode_labels: list[Integers]
) -> list[LabelledEpisode]:
    """Pair each history with its labels, after checking that there is one label per step."""
    histories = validate_trajectories("the episodes from query", histories)
    episode_labels = [as_index_array("the labels from query", labels) for labels in episode_labels]
    label_counts = [len(labels) for labels in episode_labels]
    step_counts = [len(history.actions) for history in histories]
    if label_counts != step_counts:
        raise ValueError(
            "query must return one label for every step of each episode; got "
            f"{sum(label_counts)} labels in {len(label_counts)} arrays for "
            f"{sum(step_counts)} steps in {len(step_counts)} episodes"
        )
    return list(zip(histories, episode_labels, strict=True))
