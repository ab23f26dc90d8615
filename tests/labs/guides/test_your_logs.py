"""The log page's lab, run natively."""

import json
import re

import numpy as np
import pytest

from bco_core import read_episodes
from bco_core.labkit import Upload
from bco_core.labs import Lab
from bco_core.logs.samples import sample_logs
from bco_core.reporting.html import render_html_report
from site_plugins.bridge.labs import to_json
from tests.core.io import bags
from tests.core.io.recordings import make_recording, read_as_uploads, save_recording
from tests.core.io.texts import EXPERT_CSV, LEARNER_CSV, append_column, label_csv, parse_csv_records

LAB = Lab("your-logs")
FLAG_OR_KEYWORD = re.compile(r"(?<![\w-])--[a-z]|`")


def create_uploads(learner=LEARNER_CSV, expert=EXPERT_CSV):
    return {
        "learner": Upload("l.csv", learner.encode()),
        "expert": Upload("e.csv", expert.encode()),
    }


def build_download(view, filename):
    return dict(view.downloads)[filename]()


def get_column_roles(view, log_index):
    return {menu.label: menu.value for menu in view.previews[log_index].menus}


@pytest.mark.parametrize(
    ("sample", "title", "level", "expected_text"),
    [
        ("cart", "Excitation", "good", "predicts the action better"),
        ("controller", "Excitation", "problem", "deterministic controller"),
        ("noisy", "Label error", "warning", "Sensor noise is shrinking"),
        ("delay", "Timing", "good", "2 steps late"),
        ("hidden", "Hidden state", "good", "so it is used"),
        ("beyond", "Coverage", "warning", "lie outside"),
        ("units", "Units", "problem", "millimetres against metres"),
    ],
)
def test_each_sample_shows_only_its_intended_finding(sample, title, level, expected_text):
    view = LAB.compute_view({"sample": sample})
    findings = {finding.title.rstrip("."): finding for finding in view.findings}
    assert expected_text in findings[title].text
    assert findings.pop(title).level == level
    assert "body, load, calibration" in findings.pop("Assumptions").text
    assert {finding.level for finding in findings.values()} <= {"good"}
    assert ("labels.csv" in dict(view.downloads)) == (level != "problem")


def test_uploads_get_the_same_labels_as_label_logs_with_increasing_progress():
    views = list(LAB.iter_views(create_uploads(expert=EXPERT_CSV + "\n")))
    assert build_download(views[-1], "labels.csv").decode() == label_csv()
    progress = [view.progress for view in views]
    assert progress == sorted(progress)
    assert (progress[0], progress[-2] < 1, progress[-1]) == (0, True, 1)
    assert all(view.previews for view in views[1:])


def test_one_file_alone_is_previewed_and_not_mixed_with_a_sample():
    view = LAB.compute_view({"learner": create_uploads()["learner"]})
    assert "Choose the expert's log" in view.reading
    assert not view.downloads
    assert get_column_roles(view, 0)["action_0"] == "action"


def test_the_menus_give_a_role_and_pair_a_column_and_messages_name_them():
    files = create_uploads(
        LEARNER_CSV.replace("action_0", "force"), EXPERT_CSV.replace("x0", "pos")
    )
    assert "Name it with the columns' menus" in LAB.compute_view(files).findings[0].text
    files["learner_roles"] = json.dumps({"force": "action", "of another file": "time"})
    view = LAB.compute_view(files)
    assert "has no column x0" in view.findings[0].text
    assert not FLAG_OR_KEYWORD.search(view.findings[0].text)
    assert view.findings[0].text.endswith("say which column it is.")
    (menu,) = (menu for menu in view.previews[1].menus if menu.label == "pos")
    value = {text: value for value, text in menu.options}["State x0"]
    view = LAB.compute_view(files | {"expert_roles": json.dumps({"pos": value})})
    assert (get_column_roles(view, 0)["force"], get_column_roles(view, 1)["pos"]) == (
        "action",
        value,
    )
    expected = label_csv().replace("action_0", "force").replace("x0", "pos")
    assert build_download(view, "labels.csv").decode() == expected
    # The pair was for that file: in one with the learner's name, pos is something else.
    expert_with_both_names = Upload("e.csv", append_column(EXPERT_CSV, "pos", [1, 5, 2]).encode())
    view = LAB.compute_view(
        files | {"expert": expert_with_both_names, "expert_roles": json.dumps({"pos": value})}
    )
    labels = [
        row["force"] for row in parse_csv_records(build_download(view, "labels.csv").decode())
    ]
    assert labels == [row["force"] for row in parse_csv_records(expected)]


def test_any_joint_in_any_episode_is_plotted_without_another_fit(tmp_path, monkeypatch):
    recording = make_recording(6, seed=1)
    files = {
        "learner": read_as_uploads(save_recording(tmp_path / "l", "lerobot-v3", make_recording(8))),
        "expert": read_as_uploads(
            save_recording(tmp_path / "e", "lerobot-v3", recording, include_actions=False)
        ),
    }
    initial_view = LAB.compute_view(files)
    assert [verdict.name for verdict in initial_view.verdicts] == [
        "action.wrist.pos",
        "action.elbow.pos",
    ]
    assert len(read_episodes(("labels.zip", build_download(initial_view, "labels.zip")))) == 6
    monkeypatch.setattr("bco_core.logs.pipeline.iter_fit_learner", None)
    menu_values = {"joint": "action.elbow.pos", "episode": "4"}
    (view,) = LAB.iter_views(files | menu_values)
    marks = [mark for figure in view.figures[:2] for mark in figure.marks]
    lines = [np.array(mark.columns["y"], float) for mark in marks if mark.kind == "line"]
    for expected in ([*recording.actions[4, :-1, 1], np.nan], recording.states[4, :-1, 1]):
        assert any(np.allclose(line, expected, atol=1e-4, equal_nan=True) for line in lines)
    assert marks[0].label == "Margin"
    assert LAB.compute_view(files | {"force": True}).readouts == initial_view.readouts


def test_the_downloaded_model_can_replace_the_learners_log():
    model = Upload("robot.bco", build_download(LAB.compute_view(create_uploads()), "robot.bco"))
    assert (
        build_download(
            LAB.compute_view(create_uploads() | {"learner": model}), "labels.csv"
        ).decode()
        == label_csv()
    )


def test_withheld_labels_can_be_forced():
    (verdict,) = LAB.compute_view({"sample": "controller"}).verdicts
    assert verdict.tag == "withheld"
    assert "deterministic controller" in verdict.reasons
    forced = LAB.compute_view({"sample": "controller", "force": True})
    row = parse_csv_records(build_download(forced, "labels.csv").decode())[0]
    assert (bool(row["action"]), row["margin_action"], row["labelled"]) == (True, "inf", "0")


@pytest.mark.parametrize("sample", ["controller", "units"])
@pytest.mark.parametrize("force", [False, True])
def test_the_view_and_both_reports_name_the_control_instead_of_the_flag(sample, force):
    view = LAB.compute_view({"sample": sample, "force": force})
    html_body = render_html_report([build_download(view, "report.html")]).partition("<body>")[2]
    for text in (to_json(view._replace(downloads=[])), dict(view.downloads)["report.json"]):
        assert "Force withheld labels" in text
        assert not FLAG_OR_KEYWORD.findall(text)
    assert "Force withheld labels" in html_body
    assert not FLAG_OR_KEYWORD.findall(re.sub("<[^>]*>", "", html_body))


def test_a_sample_is_labelled_while_files_are_loaded():
    sample_files = {Upload(*file) for file in sample_logs("delay")}
    view = LAB.compute_view(create_uploads() | {"sample": "delay"})
    assert view.reading.startswith("A late actuator (sample).")
    assert {Upload(name, text.encode()) for name, text in view.downloads[-2:]} == sample_files
    assert build_download(LAB.compute_view(create_uploads()), "labels.csv").decode() == label_csv()


def create_arm_uploads(action_names, is_constant):
    """Three servos. The learner drives the last with a constant or a function of the first."""
    rng = np.random.default_rng(0)
    files = {}
    for role in ("learner", "expert"):
        rows = [["episode", "pan", "lift", "grip", *(action_names if role == "learner" else [])]]
        for episode in range(8):
            state = rng.normal(size=3)
            for _ in range(30):
                action = rng.normal(size=3)
                if role == "learner":
                    action[2] = 1 if is_constant else 5 * state[0]
                rows.append([episode, *state, *(action if role == "learner" else [])])
                state = 0.9 * state + 0.1 * action
        text = "\n".join(",".join(map(str, row)) for row in rows)
        files[role] = Upload(f"{role}.csv", text.encode())
    return files


def get_plotted_states(view):
    return [figure.y.label for figure in view.figures if figure.title.startswith("The state")]


@pytest.mark.parametrize("is_constant", [False, True])
@pytest.mark.parametrize(
    ("action_names", "expected_states"),
    [
        (["action.pan", "action.lift", "action.grip"], ["grip"]),
        (["action_0", "action_1", "action_2"], []),
    ],
)
def test_an_unidentified_joint_is_plotted_with_its_named_state_or_with_none(
    action_names, expected_states, is_constant
):
    files = create_arm_uploads(action_names, is_constant)
    view = LAB.compute_view(files | {"joint": action_names[2]})
    assert {verdict.name: verdict.tag for verdict in view.verdicts}[action_names[2]] == "withheld"
    assert get_plotted_states(view) == expected_states
    assert get_plotted_states(LAB.compute_view(files | {"joint": action_names[1]})) == ["lift"]


def test_a_state_chosen_for_one_joint_is_not_plotted_under_another():
    files = create_arm_uploads(["action.pan", "action.lift", "action.grip"], is_constant=False)
    state_menu = LAB.compute_view(files | {"joint": "action.pan"}).menus[-1]
    files["state"] = {text: value for value, text in state_menu.options}["lift"]
    assert get_plotted_states(LAB.compute_view(files | {"joint": "action.pan"})) == ["lift"]
    assert get_plotted_states(LAB.compute_view(files | {"joint": "action.grip"})) == ["grip"]


def test_the_excitation_axis_never_gives_two_actions_one_name():
    names = [f"action.left_arm_shoulder_{joint}" for joint in ("pan", "lift", "grip")]
    view = LAB.compute_view(create_arm_uploads(names, is_constant=False))
    (figure,) = (figure for figure in view.figures if figure.title == "Excitation")
    assert (figure.x.label, figure.x.ticks) == ("Action, counted from 0", None)


def test_the_topics_of_a_bag_are_chosen_in_menus(tmp_path):
    times, positions, targets = bags.simulate_arm(200)
    messages = bags.list_arm_messages(times, positions, targets)
    messages += bags.list_joint_messages("/leader/joint_states", times, targets)
    bag = [Upload(*file) for file in read_as_uploads(bags.write_bag(tmp_path / "run", messages))]
    view = LAB.compute_view({"learner": bag, "expert": bag})
    assert "could be the states" in view.findings[0].text
    assert not FLAG_OR_KEYWORD.search(view.findings[0].text)
    assert set(get_column_roles(view, 0).values()) == {"ignore"}

    topics = json.dumps({"/joint_states": "state", "/of/an/earlier/upload": "action"})
    view = LAB.compute_view({"learner": bag, "expert": bag, "topics": topics})
    assert get_column_roles(view, 0) == {
        "/arm/commands": "action",
        "/joint_states": "state",
        "/leader/joint_states": "ignore",
    }
    labels = build_download(view, "labels.csv")
    (episode,) = read_episodes(labels)
    np.testing.assert_allclose(episode.actions, targets[:-1], atol=1e-6)

    model = Upload("robot.bco", build_download(view, "robot.bco"))
    assert get_column_roles(LAB.compute_view({"learner": model, "expert": bag}), 0)
    view = LAB.compute_view({"learner": model, "expert": bag, "topics": topics})
    assert build_download(view, "labels.csv") == labels
