"""DAgger (Ross, Gordon and Bagnell, 2011), for any type of policy and of labelled episode."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from bco_core.arrays import validate_integer
from bco_core.progress import Progress, ProgressGenerator, map_progress

ROUND_FINISHED_STAGE = "round finished"


def iter_run_dagger[Learner, Episode](
    query: Callable[[Learner | None, int], list[Episode]],
    fit: Callable[[list[Episode], int], ProgressGenerator[Learner]],
    rounds: int,
) -> ProgressGenerator[Learner]:
    """In each round, have the expert label the policy's rollouts, and refit on all labels so far.

    Args:
        query: Returns labelled episodes, given the policy (None at first) and the round index.
        fit: Fits a policy, given all episodes so far and the round index.
        rounds: The number of rounds. Each ends with a `Progress` whose stage is
            `ROUND_FINISHED_STAGE` and whose `latest` is the round's policy.
    """
    validate_integer("rounds", rounds)

    def report_round(round_index: int, progress: Progress) -> Progress:
        stage = f"round {round_index + 1}: {progress.stage}"
        return replace(progress, fraction=(round_index + progress.fraction) / rounds, stage=stage)

    episodes: list[Episode] = []
    policy: Learner | None = None
    for round_index in range(rounds):
        episodes += query(policy, round_index)
        training = fit(episodes, round_index)
        policy = yield from map_progress(training, partial(report_round, round_index))
        yield Progress((round_index + 1) / rounds, ROUND_FINISHED_STAGE, latest=policy)
    assert policy is not None
    return policy
