"""The checks that both model families share: can the imitator infer θ, and if not, why not?"""

import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from bco_core.checks import Check, Status
from bco_core.formatting import format_list, format_percentage

# The latent gain is what knowing θ adds to the agreement with the expert.
# Fractions of it that the dynamics must recover, to avoid a problem and a warning:
MIN_USABLE_RECOVERY = 0.15
MIN_GOOD_RECOVERY = 0.5
# Fractions of the expert's lead over chance that it must reach, for a problem and a warning:
MIN_PROBLEM_GAIN = 0.25
MIN_WARNING_GAIN = 0.1
MIN_MEASURABLE_GAIN = 0.02  # In agreement. A smaller gain is within its estimation error.
MAX_UNDEMONSTRATED_FRACTION = 0.2  # Of the episodes, for a warning although θ is recovered.


class FailureCause(NamedTuple):
    """A reason why θ cannot be inferred: the check's `name`, and the `remedy` for its text."""

    name: str
    remedy: str


UNINFORMATIVE_DYNAMICS = FailureCause(
    "θ does not show in the dynamics",
    "The world answers an action in much the same way in every episode, as far as this much data "
    "can tell. Record what the expert knew, or add a sensor that reveals it.",
)
CONFOUNDED_EXPLORATION = FailureCause(
    "The exploration depends on θ",
    "Its actions follow a pattern of their own in each episode, as they do when the explorer sees "
    "θ. Explore with a policy that cannot see it, such as a random one.",
)
INSUFFICIENT_DATA_NAME = "Too little data"
UNTRIED_ACTIONS_NAME = "Some actions are never tried"


def describe_untried_actions(action_indices: Sequence[int] = ()) -> FailureCause:
    """Return the cause for untried actions, listing any zero-based `action_indices`."""
    # Ordinals mean the same to a program, which counts from 0, and to a lesson, which starts at 1.
    ordinals = [format_ordinal(index + 1) for index in action_indices]
    detail = f" (of the actions, the {format_list(ordinals)})" if ordinals else ""
    return FailureCause(
        UNTRIED_ACTIONS_NAME,
        f"What the expert does for one value of θ is not tried for the others{detail}, so nothing "
        "shows how a wrong guess turns out. Add exploration that tries every action.",
    )


def format_ordinal(number: int) -> str:
    """Format a positive integer as an English ordinal.

    >>> [format_ordinal(number) for number in (1, 2, 3, 4, 11, 12, 21, 113)]
    ['1st', '2nd', '3rd', '4th', '11th', '12th', '21st', '113th']
    """
    suffixes = {} if number // 10 % 10 == 1 else {1: "st", 2: "nd", 3: "rd"}
    return f"{number}{suffixes.get(number % 10, 'th')}"


class CannotImitateError(ValueError):
    """The data cannot support a useful imitator. `checks` says why, and `imitator` is the fit."""

    def __init__(self, checks: Sequence[Check], imitator: Any = None) -> None:
        super().__init__(tuple(checks), imitator)
        self.checks, self.imitator = self.args

    def __str__(self) -> str:
        problems = (_format_check(check) for check in self.checks if check.status == "problem")
        return f"{' '.join(problems)} To get the imitator regardless, pass `strict=False`."


def _format_check(check: Check) -> str:
    return f"{check.name}. {check.text}"


def enforce_checks(checks: Sequence[Check], imitator: object) -> None:
    """Raise `CannotImitateError` if a check is a problem, and otherwise issue the warnings."""
    if any(check.status == "problem" for check in checks):
        raise CannotImitateError(checks, imitator)
    for check in checks:
        if check.status == "warning":
            warnings.warn(_format_check(check), stacklevel=2)


class Agreement(NamedTuple):
    """How well the demonstrated actions are predicted under four beliefs. The maximum is 1.

    Attributes:
        chance: By a policy that ignores the state and θ.
        prior: From the state, with θ distributed as the prior.
        inferred: With θ inferred from the episode's dynamics, as the imitator does.
        oracle: With θ inferred from the expert's actions too.
    """

    chance: float
    prior: float
    inferred: float
    oracle: float


class Coverage(NamedTuple):
    """What the demonstrations may have missed. The defaults stand for "not measured".

    Attributes:
        undemonstrated_fraction: The probability that an episode's latent has no demonstration.
        has_approximate_dynamics: Whether such a latent may only stand for the explorer's states.
        max_latent_gain: An upper confidence bound on the latent gain, whatever the latents found.
    """

    demonstration_count: int
    undemonstrated_fraction: float = 0
    has_approximate_dynamics: bool = False
    max_latent_gain: float = 0


def check_recovery(
    agreement: Agreement, coverage: Coverage, find_cause: Callable[[], FailureCause]
) -> Check:
    """Check that the dynamics reveal the θ that the expert acts on, and that the data can tell.

    `find_cause` may be slow, and is called only if the check fails.
    """
    latent_gain = agreement.oracle - agreement.prior
    lead_over_chance = agreement.oracle - agreement.chance
    min_gain = max(MIN_MEASURABLE_GAIN, MIN_WARNING_GAIN * lead_over_chance)
    if latent_gain < min_gain:
        return _check_irrelevance(coverage, min_gain)
    # recovery = (inferred − prior) / (oracle − prior)
    recovery = min(max((agreement.inferred - agreement.prior) / latent_gain, 0), 1)
    text = (
        f"An episode's transitions give the imitator {format_percentage(recovery)} of what it "
        "would gain from knowing θ."
    )
    if recovery >= MIN_GOOD_RECOVERY:
        fraction = coverage.undemonstrated_fraction
        if coverage.has_approximate_dynamics:
            # The rule of three: n demonstrations would hardly all miss a fraction over 3 / n.
            fraction = min(fraction, 3 / coverage.demonstration_count)
        if fraction > MAX_UNDEMONSTRATED_FRACTION:
            return _describe_undemonstrated_latents(coverage.demonstration_count, fraction)
        return Check("θ shows in the dynamics", "ok", text)
    is_latent_decisive = latent_gain >= MIN_PROBLEM_GAIN * lead_over_chance
    is_unusable = recovery < MIN_USABLE_RECOVERY and is_latent_decisive
    status: Status = "problem" if is_unusable else "warning"
    cause = find_cause()
    return Check(cause.name, status, f"{text} {cause.remedy}")


def _check_irrelevance(coverage: Coverage, min_gain: float) -> Check:
    """Say that θ hardly matters only if the data would have shown a latent gain of `min_gain`."""
    # n demonstrations leave a probability of 1 / (n + 1) that the next is unlike them all.
    fraction = max(coverage.undemonstrated_fraction, 1 / (coverage.demonstration_count + 1))
    if fraction >= MIN_WARNING_GAIN:
        return _describe_undemonstrated_latents(coverage.demonstration_count, fraction)
    if coverage.max_latent_gain >= min_gain:
        text = (
            "The fit found no θ that the expert acts on, but the demonstrations do not rule out "
            f"one that decides {format_percentage(coverage.max_latent_gain)} of its actions. "
            "Record more demonstrations, or longer ones."
        )
        return Check(INSUFFICIENT_DATA_NAME, "warning", text)
    text = "The state explains the expert's actions about as well without it."
    return Check("θ hardly matters to the expert", "ok", text)


def _describe_undemonstrated_latents(demonstration_count: int, fraction: float) -> Check:
    text = (
        "A new episode may have a θ that no demonstration has, and nothing shows what the expert "
        f"would do then. The estimated chance is {format_percentage(fraction)}. Record more "
        f"demonstrations than {demonstration_count:,}, in all the conditions that the imitator "
        "will meet."
    )
    return Check(INSUFFICIENT_DATA_NAME, "warning", text)
