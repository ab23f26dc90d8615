import pytest

from bco_core.labs import Lab
from bco_core.labs.from_video.label_video import estimate_required_labels
from tests.labs.from_video.claims import CLAIMS, compute_numeric_readouts


@pytest.mark.parametrize("name", CLAIMS)
@pytest.mark.parametrize(
    ("seed_count", "min_pass_count"), [(2, 2), pytest.param(20, 18, marks=pytest.mark.exhaustive)]
)
def test_the_lessons_claim_holds_over_seeds(name, seed_count, min_pass_count):
    results = [compute_numeric_readouts(Lab(name), seed=seed) for seed in range(seed_count)]
    assert sum(map(CLAIMS[name], results)) >= min_pass_count


def test_five_games_of_video_are_too_few_however_many_labels():
    assert Lab("label-video").compute_readouts({"games": 5})["video"] == "—"


def test_the_required_label_count_is_the_last_upward_crossing_of_the_target():
    assert estimate_required_labels([0, 1, 0.8, 1, 1, 1, 1, 1]) == pytest.approx((40 * 80) ** 0.5)
    assert estimate_required_labels([1] * 8) == 10
    assert estimate_required_labels([1] * 7 + [0.8]) is None


def test_a_faint_blob_leaves_the_codes_to_the_dot():
    assert compute_numeric_readouts(Lab("distracted-codes"), blob=0.5)["plain_named"] >= 95


def test_four_codes_cannot_hold_five_moves_and_a_missing_code_does_nothing():
    lab = Lab("latent-codes")
    assert compute_numeric_readouts(lab, codes=4)["matched"] < 90
    pressed, skipped = (lab.compute_view({"codes": 4, "presses": keys}) for keys in ("12", "152"))
    assert pressed.figures == skipped.figures
