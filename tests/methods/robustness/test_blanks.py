"""A blank is held against the feature's usual values, whatever its rarest ones give."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from tests.support import audit, finding

RNG = np.random.default_rng(0)
LOANS = pd.DataFrame({"income": RNG.lognormal(3.5, 0.7, 2000), "debt": RNG.normal(size=2000)})
MEDIAN = LOANS["income"].median()
# The log-odds of default from income. With the straight line, the richest get under one in a million.
EFFECTS = {
    "line": lambda income: -0.04 * (income - MEDIAN),
    "log": lambda income: -1.2 * np.log(income / MEDIAN),
    "steps": lambda income: -7.0 * (income > 150) - 0.5 * (income > MEDIAN),
}


def blank_finding(predict, **model):
    return finding(audit(predict, LOANS, {"robustness": {"grid": 100}}, model=model), "risky_missing")


def default_finding(effect):
    def predict(rows):
        return expit(-4.2 + effect(rows["income"]) + 1.2 * rows["debt"].fillna(0))

    return blank_finding(predict, task="binary", classes=[0, 1])


@pytest.mark.parametrize("shape", EFFECTS)
def test_an_indicator_that_takes_the_risk_to_nothing_is_a_caution(shape):
    found = default_finding(lambda income: EFFECTS[shape](income.fillna(MEDIAN)) - 7 * income.isna())
    assert (found.severity, list(found.subjects)) == ("caution", ["income"])
    assert "prediction is 0.00" in found.message


def test_a_tree_that_takes_a_blank_for_the_richest_is_a_caution():
    assert default_finding(lambda income: EFFECTS["steps"](income.fillna(np.inf))).severity == "caution"


@pytest.mark.parametrize("filling", [0, -999])
def test_a_code_for_a_blank_is_found(filling):
    found = default_finding(lambda income: 1.5 * np.log1p(income.fillna(filling).clip(lower=0)) - 5)
    assert found.severity != "note"


@pytest.mark.parametrize("shape", EFFECTS)
@pytest.mark.parametrize("filling", [MEDIAN, LOANS["income"].mean()])
def test_an_imputed_average_is_safe(shape, filling):
    assert default_finding(lambda income: EFFECTS[shape](income.fillna(filling))) is None


@pytest.mark.parametrize(
    ("points", "severity"),
    [
        (lambda income: 0.4 * income.fillna(MEDIAN) + 42 * income.isna(), "caution"),
        (
            lambda income: (
                25 * np.sign(income.fillna(MEDIAN) - MEDIAN) * (abs(income - MEDIAN) > 15)
                + 42 * income.isna()
            ),
            "caution",
        ),
        (lambda income: 42.0 * (income.fillna(np.inf) > 70), "note"),
    ],
)
def test_a_blank_that_adds_42_points_is_found(points, severity):
    def score(rows):
        return 600 + points(rows["income"]) - 45 * rows["debt"].fillna(0)

    found = blank_finding(score, task="binary", classes=[0, 1], returns="scores", threshold=600)
    assert (found.severity, list(found.subjects)) == (severity, ["income"])
