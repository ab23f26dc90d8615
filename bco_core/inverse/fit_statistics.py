"""What a fit measures of the learner, and saves for labelling any expert."""

from typing import NamedTuple

from bco_core.arrays import Booleans, Floats, Integers
from bco_core.checks import Check
from bco_core.episodes import Transitions
from bco_core.inverse.coverage import Coverage
from bco_core.models.model import Predictor


class FitStatistics(NamedTuple):
    """Measurements of the learner's log. Arrays have shape `(action_count,)` unless stated.

    Errors are held out: an RMS in the action's unit, or an error rate for a discrete action.

    Attributes:
        sample: Some of the learner's rows, with delay-aligned actions.
        is_held_out: Mask of shape `(len(sample),)`.
        delays: In steps, with −1 for an action that was logged one row late.
        lag_effects: Shape `(lag_count, action_count)`. See `iter_scan_delays`.
        history_length: The number of earlier deltas that complete the state.
        joint_indices: The state column of each position target, or −1.
        copy_errors: Shape `(2, action_count)`: of copying the state, and the next state.
        saturation_limits: Shape `(2, action_count)`: lower and upper, infinite where there is none.
        action_ranges: Shape `(2, action_count)`: minimum and maximum.
        baseline_errors: Of predicting a constant, on all rows.
        held_out_errors: Of the inverse model.
        state_only_errors: Of `behaviour_policy`.
        history_only_errors: Of the best model of the action from the state and earlier deltas.
        with_effect_errors: Shape `(2, action_count)`: of those two, given the transition too.
        has_linear_recurrence: Whether the action is a linear function of the preceding actions.
        behaviour_policy: The best model of the action from the state alone.
        validation_predictor: The inverse model before it was refitted to the held-out rows too.
        linear_predictor: The linear model on the inverse model's window.
        coverage: The region of (state, action) that the learner visited.
        checks: The checks that need no expert.
        delay_ranges: Shape `(2, action_count)`: see `find_delay_ranges`. Older files have none.
    """

    sample: Transitions
    is_held_out: Booleans
    delays: Integers
    lag_effects: Floats
    history_length: int
    joint_indices: Integers
    copy_errors: Floats
    saturation_limits: Floats
    action_ranges: Floats
    baseline_errors: Floats
    held_out_errors: Floats
    state_only_errors: Floats
    history_only_errors: Floats
    with_effect_errors: Floats
    has_linear_recurrence: Booleans
    behaviour_policy: Predictor
    validation_predictor: Predictor
    linear_predictor: Predictor
    coverage: Coverage
    checks: tuple[Check, ...]
    delay_ranges: Integers | None = None

    @property
    def is_position_target(self) -> Booleans:
        """Mask of shape `(action_count,)`, True for actions that are a joint's target position."""
        return self.joint_indices >= 0


type FittedModel = tuple[Predictor, FitStatistics]
