"""Small logs as text, for the tests of reading and writing."""

import csv
import io

from bco_core.logs import Options, label_logs
from tests.core.inverse.plants import Robot, format_csv_log
from tests.core.io.recordings import read_logs

# With exact sensors the linear model is exact, and no network is trained.
_ROBOT = Robot(sensor_noise_std=0, episode_count=6, step_count=12)
_STATES, _ACTIONS = _ROBOT.make_expert().simulate_episodes(1)
LEARNER_CSV = format_csv_log(*_ROBOT.simulate_episodes(0)).decode()
EXPERT_CSV = format_csv_log(_STATES).decode()
TRUE_ACTIONS = _ACTIONS[:, :-1].ravel()


def read_csv_logs(learner, expert=None, **overrides):
    """Return the `MatchedLogs` of two texts or byte strings. `expert` defaults to `learner`."""
    sources = [
        ("log.csv", content.encode() if isinstance(content, str) else content)
        for content in (learner, expert or learner)
    ]
    return read_logs(*sources, Options(**overrides))


def get_start_indices(log):
    """Return the indices of the data rows that start a transition."""
    return log.start_indices.tolist()


def label_csv(learner=LEARNER_CSV, expert=EXPERT_CSV, **overrides):
    """Return the labelled copy of `expert` as CSV text."""
    return "".join(label_logs(learner.encode(), expert.encode(), **overrides).csv())


def parse_csv_records(text):
    """Return one dict for each row of `text`, keyed by column name."""
    return list(csv.DictReader(io.StringIO(text)))


def append_column(text, name, cells):
    """Return `text` with a last column that cycles through `cells`."""
    header, *rows = csv.reader(io.StringIO(text))
    extended_rows = [[*row, cells[index % len(cells)]] for index, row in enumerate(rows)]
    file = io.StringIO()
    csv.writer(file).writerows([[*header, name], *extended_rows])
    return file.getvalue()
