import gymnasium as gym
import h5py
import minari
import numpy as np
import pytest
from imitation.data import serialize, types
from minari.data_collector import EpisodeBuffer

from bco_core import label_logs, read_episodes
from bco_core.logs import LogError
from tests.core.io.recordings import make_d4rl_arrays, make_recording, save_recording

LEARNER, EXPERT = make_recording(12, 40), make_recording(3, 20, seed=1)
BOX = gym.spaces.Box(-9, 9, (2,))


def assert_matches_expert_actions(actions):
    np.testing.assert_allclose(np.array(actions)[:, 2:-2], EXPERT.actions[:, 2:-2], atol=0.02)


def create_minari_dataset(name, recording, actions, space=BOX, **options):
    flags = np.zeros(actions.shape[1], bool)
    buffers = [
        EpisodeBuffer(None, None, None, {"joint": states}, action_values, flags * 1.0, flags, flags)
        for states, action_values in zip(recording.states, actions, strict=True)
    ]
    spaces = {"observation_space": gym.spaces.Dict(joint=BOX), "action_space": space}
    return minari.create_dataset_from_buffers(name, buffers, **spaces, **options)


@pytest.fixture
def working_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("space", [BOX, gym.spaces.Discrete(1)], ids=["box", "placeholder"])
def test_minari_loads_a_copy(working_directory, space):
    create_minari_dataset("learner-v0", LEARNER, LEARNER.actions)
    create_minari_dataset("expert-v0", EXPERT, np.zeros((3, 20, *space.shape), space.dtype), space)
    episodes = read_episodes(working_directory / "learner-v0")
    np.testing.assert_array_equal([episode.states for episode in episodes], LEARNER.states)
    label_logs(
        working_directory / "learner-v0",
        working_directory / "expert-v0",
        working_directory / "out-v0",
    )
    copy = minari.load_dataset("out-v0")
    assert (copy.total_steps, copy.action_space.shape) == (60, (2,))
    assert all(
        copy.action_space.contains(action_values)
        for episode in copy
        for action_values in episode.actions
    )
    assert_matches_expert_actions([episode.actions for episode in copy])
    assert "out-v0" in minari.list_local_datasets()


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_advice_for_minaris_arrow_storage_works(working_directory):
    create_minari_dataset("arrow-v0", LEARNER, LEARNER.actions, data_format="arrow")
    with pytest.raises(LogError, match=r"list\(minari.load_dataset"):
        read_episodes(working_directory / "arrow-v0")
    episodes = read_episodes(list(minari.load_dataset("arrow-v0")))
    np.testing.assert_array_equal([episode.actions for episode in episodes], LEARNER.actions)


def test_imitation_loads_a_copy(working_directory):
    for name, recording, scale in (("learner.npz", LEARNER, 1), ("expert", EXPERT, 0)):
        episodes = [
            types.TrajectoryWithRew(
                states, action_values * scale, None, True, np.ones(len(action_values))
            )
            for states, action_values in zip(*recording, strict=True)
        ]
        serialize.save(working_directory / name, episodes)
    for source in (
        working_directory / "expert",
        list(serialize.load(working_directory / "expert")),
    ):
        np.testing.assert_array_equal(
            [episode.states for episode in read_episodes(source)], EXPERT.states
        )
    label_logs(
        working_directory / "learner.npz", working_directory / "expert", working_directory / "out"
    )
    assert_matches_expert_actions(
        [episode.acts for episode in serialize.load(working_directory / "out")]
    )


@pytest.mark.parametrize("libver", ["earliest", "latest"])
@pytest.mark.parametrize(
    "storage",
    [
        {},
        {"chunks": (7, 1)},
        {"maxshape": (None, 2)},
        {"compression": "gzip", "shuffle": True, "fletcher32": True},
        {"compression": "lzf", "shuffle": True, "dtype": "f8"},
        {"dtype": ">f8"},
    ],
    ids=str,
)
def test_h5py_opens_a_copy_of_what_it_wrote(working_directory, libver, storage):
    with h5py.File("expert.h5", "w", libver=libver) as file:
        for key, values in make_d4rl_arrays(EXPERT, include_actions=False).items():
            file.create_dataset(key, data=values, **(storage if values.ndim == 2 else {}))
    label_logs(save_recording(working_directory, "log.npz", LEARNER), "expert.h5", "out.h5")
    with h5py.File("out.h5") as file:
        assert_matches_expert_actions(file["actions"][:].reshape(3, 20, 2))
