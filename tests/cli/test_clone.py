"""`bco clone`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bco_core import load
from tests.cli.helpers import (
    EXPERT_GAIN,
    make_expert_recording,
    run_bco,
)
from tests.core.io.recordings import FORMAT_WRITERS, make_recording, save_recording


def assert_matches_expert(policy, columns=slice(None)):
    states = np.array([[0.5, -0.2], [-0.3, 0.4]])
    np.testing.assert_allclose(policy(states), (states @ EXPERT_GAIN)[:, columns], atol=1e-3)


def write_labelled_table(**extra_columns):
    make_recording(8).to_data_frame().to_csv("learner.csv", index=False)
    make_expert_recording().to_data_frame(include_actions=False).assign(**extra_columns).to_csv(
        "expert.csv", index=False
    )
    assert run_bco("label learner.csv expert.csv --out labels.csv") == 0
    return pd.read_csv("labels.csv")


@pytest.mark.parametrize(
    ("kind", "out"),
    [(kind, "out") for kind in FORMAT_WRITERS]
    + [
        ("lerobot-v3", f"out.{suffix}")
        for suffix in ("csv", "parquet", "hdf5", "npz", "xlsx", "zip")
    ],
)
def test_every_output_is_cloned_with_no_options(kind, out):
    learner = save_recording(Path("l"), kind, make_recording(8))
    expert = save_recording(Path("e"), kind, make_expert_recording(), include_actions=False)
    assert run_bco(f"label {learner} {expert} --out {out}") == 0
    assert run_bco(f"clone {out} --out policy.bco") == 0
    assert_matches_expert(load("policy.bco"))


def test_extra_expert_columns_do_not_prevent_cloning(capsys):
    rows = np.arange(64)
    write_labelled_table(sparse=np.where(rows % 9, np.nan, 3.5), faulty=[*np.cos(rows[1:]), "ERR"])
    assert run_bco("clone labels.csv --out policy.bco") == 0
    assert_matches_expert(load("policy.bco"))
    output = capsys.readouterr().out
    assert "not a rollout" in output
    episodes = output.partition("Held-out episode")[2].splitlines()[1:3]
    assert sorted(line.split()[:2] for line in episodes) == [["1", "7"], ["5", "7"]]
    write_labelled_table(load=np.random.default_rng(0).normal(size=64))
    assert run_bco("clone labels.csv --out policy.bco") == 0
    assert "It takes x_0, x_1 and" in capsys.readouterr().out
    assert run_bco("clone labels.csv --ignore load --out policy.bco") == 0
    assert_matches_expert(load("policy.bco"))


def test_a_withheld_action_is_omitted_unless_it_is_forced(capsys):
    table = write_labelled_table()
    table.assign(action_0=np.nan, margin_action_0=np.nan).to_csv("withheld.csv", index=False)
    table.assign(margin_action_0=np.inf).to_csv("forced.csv", index=False)
    for command_line in ("withheld.csv", "withheld.csv --force", "forced.csv"):
        assert run_bco(f"clone {command_line} --out policy.bco") == 0
        output = capsys.readouterr().out
        assert "leaves out action_0" in output
        assert "--force" in output
        assert_matches_expert(load("policy.bco"), [1])
    assert run_bco("clone forced.csv --force --out policy.bco") == 0
    assert_matches_expert(load("policy.bco"))


def test_a_label_with_a_wide_margin_has_less_weight():
    table = write_labelled_table()
    errors = []
    is_corrupted = table.index % 16 == 2
    table.loc[is_corrupted, "action_0"] += 1
    for margin in (0.01, 2):
        margins = np.where(is_corrupted, margin, 0.01)
        table.assign(margin_action_0=margins, margin_action_1=margins).to_csv("m.csv", index=False)
        assert run_bco("clone m.csv --out policy.bco") == 0
        states = table[["x_0", "x_1"]].to_numpy()
        errors.append(np.abs(load("policy.bco")(states) - states @ EXPERT_GAIN).mean())
    assert errors[1] < errors[0] / 2


def test_an_onnx_policy_matches_the_expert():
    from onnx.reference import ReferenceEvaluator

    write_labelled_table()
    assert run_bco("clone labels.csv --out policy.onnx") == 0
    graph = ReferenceEvaluator("policy.onnx")
    assert_matches_expert(lambda states: graph.run(None, {"observation": states.astype("f4")})[0])


def test_the_labels_doubts_are_repeated(capsys):
    write_labelled_table().assign(doubt_action_1=1).to_csv("doubted.csv", index=False)
    assert run_bco("clone doubted.csv --out policy.bco") == 0
    output = capsys.readouterr().out
    assert "The labels of action_1 carry a doubt" in output
    assert "Policy: warning" in output


def test_an_invalid_chunk_size_names_its_flag(capsys):
    assert run_bco("clone labels.csv --chunk-size 0 --out policy.bco") == 2
    assert "--chunk-size must be from 1" in capsys.readouterr().err
