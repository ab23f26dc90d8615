"""Train a policy on a labelled log, and test it on held-out episodes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from bco_core.arrays import Booleans, Floats
from bco_core.checks import Check
from bco_core.episodes import Transitions
from bco_core.formatting import format_list, sanitise_text
from bco_core.inverse import CannotLabelError
from bco_core.io.column_matching import check_override_columns
from bco_core.io.log_reader import iter_read_learner
from bco_core.io.options import LogError, Options
from bco_core.io.sources import LogSource
from bco_core.logs.clone_errors import measure_one_step_errors
from bco_core.logs.clone_report import CloneResult, RolloutReport, describe_policy
from bco_core.logs.learner import READING_STAGE, build_reading_checks
from bco_core.models.model_selection import FOLD_COUNT
from bco_core.policy.selection import MAX_CHUNK_SIZE, PolicySearch
from bco_core.progress import Progress, ProgressGenerator, scale_progress

MIN_LABELLED_ROW_COUNT = 20
MAX_TRANSITION_COUNT = 500_000  # A longer log is subsampled, in whole episodes.
MAX_LISTED_REASON_COUNT = 4
MAX_REASON_LENGTH = 600


def iter_clone_log(
    labelled: LogSource, options: Options, *, force: bool = False, chunk_size: int | None = None
) -> ProgressGenerator[CloneResult]:
    """Clone a log's labels or recorded actions. With `force`, withheld labels are cloned too.

    Raises:
        LogError: If the file or an option is invalid.
        CannotLabelError: If fewer than `MIN_LABELLED_ROW_COUNT` rows have labels.
    """
    if chunk_size is not None and not 1 <= chunk_size <= MAX_CHUNK_SIZE:
        raise LogError(f"`chunk_size` must be from 1 to {MAX_CHUNK_SIZE}; got {chunk_size}.")
    reading = iter_read_learner(
        labelled, options, max_transition_count=MAX_TRANSITION_COUNT, whole_episodes=True
    )
    log, column_names = yield from scale_progress(reading, 0, 0.1, stage=READING_STAGE)
    check_override_columns(options, [column_names])
    transitions = _sort_states_by_file_order(log.transitions, column_names)
    transitions, withheld_checks = _drop_withheld_actions(
        transitions, log.label_record.withheld, log.summary.file, force=force
    )
    checks = [*build_reading_checks(log.summary), *withheld_checks]
    checks += _build_doubt_checks(log.label_record.doubts, transitions.action_space.names)

    search = PolicySearch(transitions, chunk_size=chunk_size)
    selecting = search.iter_select_policy()
    policy, form, trial = yield from scale_progress(selecting, 0.1, 0.85, stage="Training")
    is_held_out = search.is_held_out
    has_one_episode = not is_held_out.any()
    if has_one_episode:
        is_held_out = _select_last_fold(transitions)
        text = (
            "There is one episode, so its last quarter is held out for the errors, and the rollout "
            "repeats the episode that the policy was trained on. That flatters the policy."
        )
        checks.append(Check("Held-out episodes", "warning", text))
    if has_one_episode or not trial:
        fitting = search.iter_fit_form(form, ~is_held_out)
        stage = "Training without the held-out episodes"
        trial = yield from scale_progress(fitting, 0.85, 0.95, stage=stage)

    yield Progress(0.95, "Testing the policy")
    episode_indices = log.episode_indices[log.start_indices]
    actions, episode_scores, error_checks = measure_one_step_errors(
        trial, search.data, is_held_out, episode_indices, log.episode_names
    )
    names = [log.episode_names[index] for index in episode_indices[search.benchmark.start_rows]]
    final_scores = search.score_policy(policy)
    trial_scores = final_scores if has_one_episode else search.score_policy(trial)
    rollouts = RolloutReport(search.benchmark, names, trial_scores, final_scores)
    checks += [*error_checks, *rollouts.build_checks()]
    checks.append(describe_policy(policy, checks))
    return CloneResult(policy, log.summary, checks, actions, episode_scores, rollouts)


def _sort_states_by_file_order(transitions: Transitions, column_names: list[str]) -> Transitions:
    """Undo the reader's sort by name, since the policy's caller sees the file's column order."""
    order = np.argsort([column_names.index(name) for name in transitions.names])
    return replace(
        transitions,
        states=transitions.states[:, order],
        next_states=transitions.next_states[:, order],
        periods=None if transitions.periods is None else transitions.periods[order],
        names=tuple(transitions.names[index] for index in order),
    )


def _drop_withheld_actions(
    transitions: Transitions, absent_names: Sequence[str], file_name: str, *, force: bool
) -> tuple[Transitions, list[Check]]:
    """Drop each action that has no label at all, which would otherwise invalidate every row.

    `absent_names` are the withheld actions that the labelling recorded, which may have no column.
    """
    checks = []
    is_missing = np.isnan(transitions.action_values)
    is_withheld = np.asarray(is_missing.all(axis=0))
    margins = (
        np.zeros(is_missing.shape) if transitions.margins is None else transitions.margins.copy()
    )
    if force:
        # A table's empty cell is read as 0, and holds no guess.
        is_forced = is_withheld & transitions.unmasked_action_values.any(axis=0)
        margins[:, is_forced] = 0
        is_withheld = is_withheld & ~is_forced
        if is_forced.any():
            names = format_list(_list_action_names(transitions, is_forced))
            text = f"The labels of {names} are guesses, and are cloned as they are."
            checks.append(Check("Forced actions", "warning", text))
    action_indices = np.flatnonzero(~is_withheld)
    margins = margins[:, action_indices]
    _check_labelled_row_count(margins, file_name)
    omitted_names = _list_action_names(transitions, is_withheld)
    omitted_names += [name for name in absent_names if name not in transitions.action_space.names]
    if omitted_names:
        text = (
            f"The policy leaves out {format_list(omitted_names)}, for want of labels, so command "
            "that yourself. To clone the guesses, pass `force=True` to both bco label and "
            "bco clone."
        )
        checks.append(Check("Withheld actions", "warning", text))
    if not is_withheld.any():
        return replace(transitions, margins=margins), checks
    actuators = tuple(transitions.action_space.actuators[index] for index in action_indices)
    space = replace(transitions.action_space, actuators=actuators, shape=(len(actuators),))
    actions = transitions.actions.reshape(len(transitions), -1)[:, action_indices]
    return replace(transitions, actions=actions, margins=margins, space=space), checks


def _check_labelled_row_count(margins: Floats, file_name: str) -> None:
    """Raise unless enough rows of `margins`, shape `(rows, actions)`, are finite throughout."""
    is_labelled = np.isfinite(margins).all(axis=1)
    row_count = is_labelled.sum() if margins.size else 0
    if row_count < MIN_LABELLED_ROW_COUNT:
        text = (
            f"{file_name} has {row_count} rows with labels. Training a policy and testing it takes "
            f"at least {MIN_LABELLED_ROW_COUNT}. Forced labels need `force=True` here too."
        )
        raise CannotLabelError([Check("Amount of data", "problem", text)])


def _build_doubt_checks(doubts: Mapping[str, Sequence[str]], names: Sequence[str]) -> list[Check]:
    """Repeat the `doubts` that the labelling had about the actions called `names`."""
    doubted_names = [name for name in names if name in doubts]
    if not doubted_names:
        return []
    listed_names = format_list(doubted_names, len(doubted_names))
    sentences = [f"The labels of {listed_names} carry a doubt, and so does the policy."]
    reasons = list(dict.fromkeys(reason for name in doubted_names for reason in doubts[name]))
    for reason in reasons[:MAX_LISTED_REASON_COUNT]:
        sentences.append(sanitise_text(reason, MAX_REASON_LENGTH))
    if not 0 < len(reasons) <= MAX_LISTED_REASON_COUNT:
        sentences.append("The report of bco label has every reason.")
    return [Check("Doubtful labels", "warning", " ".join(sentences))]


def _select_last_fold(transitions: Transitions) -> Booleans:
    """Return the mask of the last 1 / `FOLD_COUNT` of the labelled rows."""
    rows = transitions.labelled_rows
    first_row = int(rows[len(rows) - len(rows) // FOLD_COUNT])
    return np.arange(len(transitions)) >= first_row


def _list_action_names(transitions: Transitions, mask: Booleans) -> list[str]:
    names = transitions.action_space.names
    return [names[index] for index in np.flatnonzero(mask)]
