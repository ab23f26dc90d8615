import numpy as np
import pytest

from bco_core.progress import drain
from bco_core.video import catch, dots, latent
from bco_core.video.frames import compute_horizontal_motion, spots
from bco_core.video.pretraining import fit_labeller, fit_player


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_a_frame_does_not_hold_the_balls_speed_but_the_expert_needs_it():
    states = np.array([[1, 5.5, -0.4, 5.5], [1, 5.5, 0.4, 5.5]])
    assert np.array_equal(*catch.render_frames(states))
    assert [catch.ACTION_NAMES[action] for action in catch.expert(states)] == ["left", "right"]


def test_motion_is_translation_invariant_and_changes_sign_with_direction():
    def measure_flow(start, end):
        return compute_horizontal_motion(
            *spots(np.array([[5, start], [5, end]]), 16, (0.7, 0.7))
        ).sum()

    assert measure_flow(4, 4.5) > 0
    assert measure_flow(9, 9.5) == pytest.approx(measure_flow(4, 4.5))
    assert measure_flow(4.5, 4) == pytest.approx(-measure_flow(4, 4.5))


def test_a_player_is_given_only_the_two_latest_frames(rng):
    observed_frames = []

    def record_frames(previous, latest):
        observed_frames.append((previous, latest))
        return np.zeros(len(latest), int)

    frames = catch.render_frames(catch.play(record_frames, catch.random_throws(2, rng)).states)
    expected = [(frames[:, max(step - 1, 0)], frames[:, step]) for step in range(catch.STEPS)]
    assert np.array_equal(observed_frames, expected)


def test_unlabelled_video_has_no_actions_to_learn_from(rng):
    video = catch.film(catch.demonstrate(catch.random_throws(3, rng)), labelled=False)
    with pytest.raises(ValueError, match=r"shape \(30, 0\); expected \(30,\)"):
        fit_labeller(video)
    with pytest.raises(ValueError, match=r"shape \(30, 0\); expected \(30,\)"):
        drain(fit_player(video, video.actions, rng))


def test_moments_give_the_fit_and_the_error_of_least_squares_on_pixels(rng):
    pairs = rng.normal(size=(4, 2, 5, 6))
    padded = np.pad(pairs[:, 0], ((0, 0), (1, 1), (1, 1)), "wrap")
    patches = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (1, 2))[..., ::-1, ::-1]
    taps, (error,), *_ = np.linalg.lstsq(patches.reshape(-1, 9), pairs[:, 1].ravel(), rcond=None)
    moments = latent.Moments.from_pairs(pairs)
    assert moments.fit_filters(np.ones((1, 4)))[0] == pytest.approx(taps)
    assert moments.compute_errors(taps[None]).sum() == pytest.approx(error)
    residuals = latent.apply_filter(pairs[:, 0], taps) - pairs[:, 1]
    assert (residuals**2).sum() == pytest.approx(error)


def test_each_code_moves_the_dot_as_its_assigned_action_does(rng):
    video = dots.sample_clips(200, rng)
    position = np.array([3.3, 15.0])
    codebook = drain(latent.iter_fit_codebook(video.frame_pairs, 5, rng))
    code_actions = latent.map_codes_to_actions(codebook.encode(video.frame_pairs), video.actions, 5)
    assert sorted(code_actions) == list(range(5))
    for code, action in enumerate(code_actions):
        prediction = codebook.predict(dots.render_dot(position), code)
        assert prediction == pytest.approx(
            dots.render_dot(position + dots.DISPLACEMENTS[action]), abs=0.02
        )


def test_a_code_maps_to_its_most_frequent_action_and_is_unassigned_without_labels():
    code_actions = latent.map_codes_to_actions(np.array([0, 0, 0, 2]), np.array([1, 3, 3, 0]), 3)
    assert code_actions.tolist() == [3, latent.UNASSIGNED_ACTION, 0]


def test_the_prefilter_cannot_remove_a_distractor_of_the_dot_s_shape(rng):
    agent, distractor = dots.sample_clips(300, rng), dots.sample_clips(300, rng)
    pairs = agent.frame_pairs + 1.5 * distractor.frame_pairs
    prefilter = latent.fit_prefilter(pairs[:40], agent.actions[:40])
    codes = drain(latent.iter_fit_codebook(pairs, 5, rng, prefilter)).encode(pairs)
    code_actions = latent.map_codes_to_actions(codes, agent.actions, 5)
    assert (code_actions[codes] == agent.actions).mean() < 0.6
