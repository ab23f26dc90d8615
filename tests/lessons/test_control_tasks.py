import gymnasium
import numpy as np
import pytest

from tests.lessons.grading import read_source, run_module

LESSON = "control-tasks"


def test_the_example_is_ten_lines_and_clones_its_expert(capsys):
    assert len(read_source(LESSON, "own_environment").splitlines()) == 10
    run_module(LESSON, "own_environment")
    assert float(capsys.readouterr().out.split()[-1]) > 90


def test_the_lesson_s_equation_is_gymnasium_s():
    env = gymnasium.make("MountainCar-v0").unwrapped
    env.reset(seed=0)
    for position, action in zip(np.linspace(-1, 0.4, 9), [0, 1, 2] * 3, strict=True):
        env.state = (position, 0.01)
        change = 0.001 * (action - 1) - 0.0025 * np.cos(3 * position)
        assert env.step(action)[0][1] - 0.01 == pytest.approx(change, abs=1e-8)


def test_the_valley_model_mistakes_a_push_right_for_a_push_left():
    answers = run_module(LESSON, "one_label")["ANSWERS"]
    assert [answer.value for answer in answers] == [2, 0]
