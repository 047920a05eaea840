"""Recoveries, a stuck exposure, and the hint that a model may be of a quantile."""

import numpy as np
import pytest
from scipy.stats import poisson

from tests.methods.performance.running import alarms, run
from tests.methods.performance.test_claims import RATES, policies


@pytest.mark.parametrize("share", [0.03, 0.3])
@pytest.mark.parametrize("is_code", [False, True])
def test_many_negative_claims_hide_no_wrong_level(tmp_path, share, is_code):
    frame = policies().assign(p=lambda rows: rows["p"] / 2)
    zeros = frame.index[frame["y"] == 0][: int(share * len(frame))]
    frame.loc[zeros, "y"] = -1.0 if is_code else -np.linspace(1, 9, len(zeros))
    found = alarms(run(tmp_path, frame, **RATES))
    judged = frame.drop(zeros) if is_code else frame
    ratio = judged["y"].sum() / (judged["p"] @ judged["years"])
    assert found["biased_predictions"].severity == "serious"
    assert f"ratio (A/E) of {ratio:.2f}" in found["biased_predictions"].message
    assert ("without its negative values" in found["biased_predictions"].message) == is_code
    assert f"{len(zeros) - 1} other rows" in found["negative_outcomes"].message


def test_a_model_that_allows_for_recoveries_is_not_biased(tmp_path):
    frame = policies(4000)
    frame["y"] -= 0.3 * frame["p"] * frame["years"]
    found = alarms(run(tmp_path, frame.assign(p=0.7 * frame["p"]), **RATES))
    assert "negative_outcomes" in found and "biased_predictions" not in found


@pytest.mark.parametrize(
    ("role", "stuck", "before", "is_raised"),
    [
        ("exposure", 1, None, True),
        ("exposure", 1, "varies", True),
        ("exposure", 0.97, "varies", True),
        ("exposure", 1, "same", False),
        ("exposure", 0.6, "varies", False),
        ("weight", 1, "varies", True),
        ("weight", 1, None, False),
    ],
)
def test_a_stuck_exposure_or_weight_is_named(tmp_path, role, stuck, before, is_raised):
    earlier = policies(200)
    frame = earlier.assign(years=earlier["years"].mask(earlier.index < 200 * stuck, 1.0))
    data = {role: "years"}
    if before:
        (earlier if before == "varies" else frame).to_csv(tmp_path / "train.csv", index=False)
        data["reference"] = str(tmp_path / "train.csv")
    found = alarms(run(tmp_path / "out", frame, data=data)).get("constant_exposure_or_weight")
    assert (found is not None) == is_raised
    assert found is None or f"The {role}, years," in found.message


@pytest.mark.parametrize("is_quantile", [False, True])
def test_covered_zeros_are_no_sign_of_a_quantile(tmp_path, is_quantile):
    frame = policies(3000)
    mean = frame["p"] / 400
    frame["y"] = np.random.default_rng(0).poisson(mean)
    frame["p"] = poisson.ppf(0.9, mean) if is_quantile else mean / 1.5
    message = alarms(run(tmp_path, frame))["biased_predictions"].message
    assert ("model.quantile" in message) == is_quantile
