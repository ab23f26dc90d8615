import numpy as np
import pytest

from tests.lessons.grading import run_module

SCALING_EXERCISE = "control-tasks/silent_bug"
ROLLOUT_EXERCISE, AUDIT_EXERCISE = "evaluation/silent_bug", "evaluation/honest_audit"


def test_shared_scaling_recovers_the_actions_and_separate_scaling_does_not():
    starter, solution = (run_module(SCALING_EXERCISE, name) for name in ("starter", "solution"))
    arguments = [starter[name] for name in ("explored", "actions", "shown")]
    assert (solution["label"](*arguments) == 2).all()
    assert (starter["label"](*arguments) == 2).mean() < 0.5


def test_a_true_rollout_compounds_as_a_geometric_series():
    starter, solution = (run_module(ROLLOUT_EXERCISE, name) for name in ("starter", "solution"))
    arguments = starter["never_steers_back"], starter["shown"], 0.1
    final_offset = 1.1**49 * starter["shown"][0] + 2 * (1.1**49 - 1) / 0.1
    assert solution["offsets"](*arguments)[-1] == pytest.approx(final_offset)
    assert final_offset > 2000
    assert abs(starter["offsets"](*arguments)[-1]) < 10


def test_a_held_out_audit_is_unbiased_and_a_reused_one_is_not():
    audits = np.random.default_rng(0).random((200, 50, 100)) < 0.7
    reused_accuracy, held_out_accuracy = (
        np.mean([report_accuracy(is_correct, np.arange(100) < 50) for is_correct in audits])
        for report_accuracy in (
            run_module(AUDIT_EXERCISE, name)["reported"] for name in ("starter", "solution")
        )
    )
    assert held_out_accuracy == pytest.approx(0.7, abs=0.015)
    assert reused_accuracy > 0.78


def test_after_its_own_loss_the_naive_imitator_does_worse_than_chance():
    answers = run_module("hidden-confounders", "next_pull")["ANSWERS"]
    assert [answer.value for answer in answers] == pytest.approx([4 / 15, 37 / 195, 177 / 845])
