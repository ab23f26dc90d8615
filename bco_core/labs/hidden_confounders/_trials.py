"""The tasks that the training lab offers, and how each is scored."""

from dataclasses import dataclass

from bco_core.confounding import Family, bandit, icy_road, interventional, simulate
from bco_core.confounding.cartpole import SwappedCartPole
from bco_core.confounding.environments.simulation import Actor, Task

_SCORING_SEED = 1000  # Beyond any seed that draws training data.


@dataclass(frozen=True)
class Trial:
    """A task, with the sizes that keep it quick in a browser.

    Attributes:
        label: Its name in the menu.
        task: What to act in.
        measure: What the score counts.
        horizon: The maximum number of steps in an episode, and so the highest score.
        scored_episode_count: The episodes behind a point of a learning curve.
        episode_divisor: Divides the number of expert episodes, for a task whose episodes are long.
    """

    label: str
    task: Task
    measure: str = "Pulls of the right arm"
    horizon: int = 100
    scored_episode_count: int = 200
    episode_divisor: int = 1

    def compute_score(self, actor: Actor, repeats: int = 1) -> float:
        """The mean over fresh episodes, which are the same for every actor."""
        runs = simulate(
            self.task, actor, self.scored_episode_count * repeats, self.horizon, _SCORING_SEED
        )
        return runs.score if isinstance(self.task, Family) else float(runs.lengths.mean())

    def compute_exact_score(self, repeats: int) -> float | None:
        """The interventional policy's score, where the task has tables to compute it from."""
        if not isinstance(self.task, Family):
            return None
        return self.compute_score(interventional(self.task), repeats)


TRIALS = {
    "bandit": Trial("Bandit", bandit()),
    "flawless": Trial("Bandit, flawless expert", bandit(skill=1)),
    "silent": Trial("Bandit, silent dynamics", bandit(right=0.5, wrong=0.5)),
    "road": Trial("Icy road", icy_road(), "Steps that agree with the expert"),
    "cart-pole": Trial("Swapped cart-pole", SwappedCartPole(), "Steps balanced", 200, 12, 8),
}
