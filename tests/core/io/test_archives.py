import io
import zipfile

import numpy as np
import pytest

from bco_core.logs import Limits, LogError
from tests.core.io.texts import get_start_indices, read_csv_logs

STATES = np.arange(14.0).reshape(7, 2)


def make_npz(**arrays):
    file = io.BytesIO()
    np.savez_compressed(file, **arrays)
    return file.getvalue()


class FailOnUnpickle:
    def __reduce__(self):
        return pytest.fail, ("an archive was unpickled",)


def test_stable_baselines_episodes_begin_at_their_flags():
    flags = np.array([1, 0, 0, 1, 0, 0, 0], bool)
    log = read_csv_logs(make_npz(obs=STATES, actions=np.arange(7), episode_starts=flags)).learner
    assert get_start_indices(log) == [0, 1, 3, 4, 5]
    assert log.transitions.actions[:, 0].tolist() == [0, 1, 3, 4, 5]
    assert log.transitions.states.tolist() == STATES[get_start_indices(log)].tolist()


def test_imitation_episodes_have_one_more_state_than_actions():
    actions = np.arange(8.0).reshape(4, 2)
    infos = np.array([FailOnUnpickle()])
    log = read_csv_logs(make_npz(obs=STATES, acts=actions, indices=[1, 3], infos=infos)).learner
    assert get_start_indices(log) == [0, 2, 3, 5]
    assert log.transitions.actions.tolist() == actions.tolist()


def test_one_imitation_episode_has_no_indices():
    log = read_csv_logs(make_npz(obs=STATES, acts=np.ones(6), indices=[])).learner
    assert len(get_start_indices(log)) == 6


def test_named_states_match_an_archive_to_a_text_file_in_order():
    logs = read_csv_logs("v,x,u\n1,2,3\n", make_npz(obs=STATES), states="x,v")
    assert logs.expert.summary.states == ["v", "x"]
    assert logs.expert.transitions.states[0].tolist() == [1, 0]


def test_archives_of_different_widths_do_not_match():
    with pytest.raises(LogError, match="narrower"):
        read_csv_logs(make_npz(obs=STATES[:, :1], actions=np.ones(7)), make_npz(obs=STATES))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (make_npz(obs=np.array([FailOnUnpickle()])), "pickled objects"),
        (make_npz(states=STATES), "no array named obs. It holds: states"),
        (make_npz(obs=np.zeros((3, 4, 4))), "one row a step"),
        (make_npz(obs=np.zeros((0, 2))), "empty"),
        (make_npz(obs=STATES, actions=np.ones(5)), "need 7 rows of actions, but it has 5"),
        (make_npz(obs=STATES, acts=np.ones(5), indices=[9]), "indices"),
        (make_npz(obs=STATES, actions=np.ones(7), episode_starts=[0, 3]), "episode_starts"),
        (make_npz(obs=[[0], [np.inf]], actions=[1, 2]), "row 1, column 'obs_0'"),
        (make_npz(obs=STATES)[:-30], "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_invalid_archive_raises_a_specific_error(content, message):
    with pytest.raises(LogError, match=message):
        read_csv_logs(content)


def test_an_archive_over_the_byte_limit_is_rejected_before_decompression():
    content = make_npz(obs=np.zeros((100_000, 2)))
    with pytest.raises(LogError, match="unpacks to more than the limit of 1 MB"):
        read_csv_logs(content, limits=Limits(bytes=1_000_000))


def test_an_array_whose_header_exceeds_the_row_limit_is_never_allocated():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive, archive.open("obs.npy", "w") as member:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**12, 4)}
        np.lib.format.write_array_header_1_0(member, header)
    with pytest.raises(LogError, match="1,000,000,000,000 rows"):
        read_csv_logs(file.getvalue())
