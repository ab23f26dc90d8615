import pytest

from bco_core.labs import Lab
from tests.lessons.grading import read_source, run_module

LESSON = "cloning-from-observation"
FIT = f"{LESSON}/inverse_fit"

SEVEN_LINES = """\
inverse coefficients: 0.450000, 0.800000
inverse training RMSE: 0.111803 m
inferred action at x=0.8: -0.120000 m
policy gain: -0.150000; fit RMSE: 0.000000 m
inferred-label audit RMSE: 0.041312 m
final positions: 0.000225, 0.000015 m
trajectory RMSE: 0.040121 m
"""


def run_script(diversity=0.25, perturbation=0.125):
    code = read_source(LESSON, "script").replace("DIVERSITY = 0.25", f"DIVERSITY = {diversity}")
    namespace = {}
    exec(code.replace("PERTURBATION = 0.125", f"PERTURBATION = {perturbation}"), namespace)
    return namespace


def test_the_script_prints_its_seven_lines_without_the_core(capsys):
    run_script()
    assert capsys.readouterr().out == SEVEN_LINES
    assert "bco_core" not in read_source(LESSON, "script")


def test_the_script_rejects_rank_deficient_rows():
    with pytest.raises(ValueError, match="rank deficient"):
        run_script(0, 0)


@pytest.mark.parametrize(
    "settings", [(0.25, 0), (0, 0.125), (0.005, 0.5), (0.5, 0.005), (0.3, 0.2)]
)
def test_the_core_agrees_with_the_script(settings):
    script = run_script(*settings)
    lab = Lab("observation-cloning").compute_readouts(
        {"diversity": settings[0], "perturbation": settings[1]}
    )
    for readout, value in {
        "state_coefficient": script["beta_x"],
        "change_coefficient": script["beta_change"],
        "inverse_rmse": script["training"],
        "policy_gain": script["gain"],
        "audit_rmse": script["audit"],
        "learned_final": script["learned"][-1],
        "trajectory_rmse": script["rmse"](script["learned"], script["reference"]),
    }.items():
        assert float(lab[readout]) == pytest.approx(value, abs=6e-7)


@pytest.mark.parametrize(
    ("module_name", "expected"),
    [("true_inverse", [-0.6, -0.2, 0.2]), ("blind_inverse", [0.2, 0.4, 0.6])],
)
def test_the_typed_answers_are_those_of_the_worked_solutions(module_name, expected):
    answers = run_module(LESSON, module_name)["ANSWERS"]
    assert [answer.value for answer in answers] == pytest.approx(expected)
