"""A Minari data set's spaces set the order of its states and the format of its actions."""

import json
from dataclasses import make_dataclass

import h5py
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector.utils import concatenate, create_empty_array

from bco_core import fit_policy, label_logs, read_episodes
from bco_core.io.log_reader import iter_read_learner
from bco_core.io.options import Options
from bco_core.logs import LogError
from bco_core.logs.cloning import iter_clone_log
from bco_core.progress import drain
from tests.core.io.recordings import read_as_uploads

VECTOR = spaces.Box(-9, 9, (2,))
NESTED = spaces.Dict(
    [
        ("velocity", VECTOR),
        ("joint10", spaces.Tuple([VECTOR, spaces.Dict([("z", VECTOR), ("a", VECTOR)])])),
        ("joint2", VECTOR),
        ("step", VECTOR),
    ]
)


def serialise_space(space):
    description = {"type": type(space).__name__}
    if isinstance(space, spaces.Dict):
        return description | {"subspaces": {key: serialise_space(space[key]) for key in space}}
    if isinstance(space, spaces.Tuple):
        return description | {"subspaces": list(map(serialise_space, space))}
    for name in ("n", "nvec", "start", "shape", "low", "high"):
        if hasattr(space, name):
            description[name] = np.asarray(getattr(space, name)).tolist()
    return description | {"dtype": str(space.dtype)}


def stack_samples(space, samples):
    return concatenate(space, samples, create_empty_array(space, len(samples)))


def write_arrays(group, key, values):
    if isinstance(values, tuple):
        values = {f"_index_{index}": part for index, part in enumerate(values)}
    if isinstance(values, dict):
        for name, part in values.items():
            write_arrays(group, f"{key}/{name}", part)
    else:
        group[key] = values


def write_dataset(path, observation_space, action_space, episodes, *, in_attributes=False):
    """`episodes` holds `(observations, actions)` pairs, each a list with an item for each step."""
    metadata = {
        "observation_space": json.dumps(serialise_space(observation_space)),
        "action_space": json.dumps(serialise_space(action_space)),
    }
    (path / "data").mkdir(parents=True)
    with h5py.File(path / "data/main_data.hdf5", "w", track_order=True) as file:
        for index, (observations, actions) in enumerate(episodes):
            group = file.create_group(f"episode_{index}")
            write_arrays(group, "observations", stack_samples(observation_space, observations))
            write_arrays(group, "actions", stack_samples(action_space, actions))
        if in_attributes:
            file.attrs.update(metadata | {f"attribute_{index}": "text" for index in range(12)})
        else:
            (path / "data/metadata.json").write_text(json.dumps(metadata))
    return path


def sample_episodes(observation_space, action_space, step_count=20):
    observation_space.seed(0)
    action_space.seed(1)
    return [
        (
            [observation_space.sample() for _ in range(step_count + 1)],
            [action_space.sample() for _ in range(step_count)],
        )
        for _ in range(2)
    ]


@pytest.mark.parametrize("source_kind", ["directory", "file", "uploads", "attributes", "objects"])
def test_states_and_actions_are_in_the_order_of_gymnasiums_flatten(tmp_path, source_kind):
    action_space = spaces.Dict([("wrist", VECTOR), ("elbow", VECTOR)])
    episodes = sample_episodes(NESTED, action_space)
    in_attributes = source_kind == "attributes"
    source = write_dataset(tmp_path, NESTED, action_space, episodes, in_attributes=in_attributes)
    if source_kind == "file":
        source = source / "data/main_data.hdf5"
    elif source_kind == "uploads":
        source = read_as_uploads(source)
    elif source_kind == "objects":
        episode_type = make_dataclass("EpisodeData", ["observations", "actions"])
        source = [
            episode_type(stack_samples(NESTED, observations), stack_samples(action_space, actions))
            for observations, actions in episodes
        ]
    for episode, (observations, actions) in zip(read_episodes(source), episodes, strict=True):
        expected_states = [spaces.flatten(NESTED, observation) for observation in observations]
        expected_actions = [spaces.flatten(action_space, action) for action in actions]
        np.testing.assert_array_equal(episode.states, expected_states)
        np.testing.assert_array_equal(episode.actions, expected_actions)


def test_an_unknown_order_is_reported(tmp_path):
    path = write_dataset(tmp_path, NESTED, VECTOR, sample_episodes(NESTED, VECTOR))
    options = Options()
    assert not drain(iter_read_learner(path, options))[0].summary.notes
    (path / "data/metadata.json").unlink()
    assert "sorted by name" in drain(iter_read_learner(path, options))[0].summary.notes[0]


@pytest.mark.parametrize(
    "action_space",
    [
        spaces.Discrete(2),
        spaces.Discrete(3, start=-1),
        spaces.Discrete(50),  # Too many levels to be inferred from 40 rows.
        spaces.MultiDiscrete([2, 3], start=[5, -1]),
        spaces.MultiDiscrete([3]),
        spaces.MultiBinary(2),
        spaces.Box(-1, 1, (2,)),
        spaces.Box(-1, 1, ()),
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore:The reading of .* is far outside")
def test_a_policy_returns_members_of_the_action_space(tmp_path, action_space):
    path = write_dataset(tmp_path, VECTOR, action_space, sample_episodes(VECTOR, action_space))
    policy = fit_policy(read_episodes(path), model="linear")
    for observation in ([0.5, 0.5], [900, -900], [-900, 900]):
        action = np.asarray(policy(observation))
        assert action_space.contains(action)
        assert (action.shape, action.dtype) == (action_space.shape, action_space.dtype)


def test_a_labelled_copy_is_cloned_to_a_discrete_action(tmp_path):
    action_space = spaces.Discrete(3, start=-1)
    actions = np.random.default_rng(0).integers(-1, 2, (4, 40))
    positions = np.pad(actions, ((0, 0), (1, 0))).cumsum(axis=1) / 10
    episodes = list(zip(positions[..., None], actions, strict=True))
    path = write_dataset(tmp_path / "log", spaces.Box(-9, 9, (1,)), action_space, episodes)
    label_logs(path, path, tmp_path / "copy")
    np.testing.assert_array_equal(
        [row.actions for row in read_episodes(tmp_path / "copy")], actions
    )
    action = drain(iter_clone_log(tmp_path / "copy", Options())).policy([0.1])
    assert isinstance(action, np.int64)
    assert action_space.contains(action)


def test_integer_arrays_keep_their_format_only_if_they_are_discrete():
    log = {"obs": np.linspace(0, 1, 80).reshape(40, 2) ** 2, "actions": np.arange(40) % 2}
    assert isinstance(fit_policy(read_episodes(log), model="linear")([0, 0]), np.int64)
    (episode,) = read_episodes(log, action_kind="continuous")
    assert (episode.actions.shape, episode.actions.dtype) == ((39, 1), float)


@pytest.mark.parametrize("text", ["{", "[]", '{"type": "Dict"}', '{"type": "Box", "shape": [2]}'])
def test_a_damaged_space_is_named(tmp_path, text):
    path = write_dataset(tmp_path, VECTOR, VECTOR, sample_episodes(VECTOR, VECTOR))
    (path / "data/metadata.json").write_text(json.dumps({"action_space": text}))
    with pytest.raises(LogError, match=r"metadata\.json is damaged: its action_space"):
        read_episodes(path)
