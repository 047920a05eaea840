"""A remedy that is tried reaches the grades, however they are made."""

import numpy as np
import pytest
from scipy.special import expit, logit

from tests.methods.backtest.portfolios import GRADES, audit, loans
from tests.support import finding

CUTS = [0.02, 0.04, 0.08, 0.16]


def too_hopeful():
    """The recorded probabilities have half the true odds."""
    frame = loans(8_000).drop(columns="day")
    return frame.assign(p=expit(logit(frame["p"]) - 0.7))


def scale_of(frame, grades):
    return frame["p"].groupby(grades).mean().to_dict()


def cause_of_the_grades(frame, backtest, **model):
    report = audit(frame, backtest, methods={"diagnosis": {}}, model={"favourable": "0"} | model)
    return finding(report, "grade_underestimated").cause


@pytest.mark.parametrize("points_down", [False, True])
def test_recorded_probabilities_are_graded_afresh_after_a_recalibration(points_down):
    frame = too_hopeful()
    scale = scale_of(frame, np.array(list("ABCDE"))[np.searchsorted(CUTS, frame["p"])])
    # The riskiest grade has no upper cut-off, so its probability leaves room for riskier rows.
    backtest, model = {"grade": CUTS, "master_scale": scale | {"E": 0.3}}, {}
    if points_down:
        frame["p"], model = 1 - frame["p"], {"positive_when": "low"}
        backtest = {
            "grade": [1 - cut for cut in CUTS],
            "master_scale": dict(reversed(backtest["master_scale"].items())),
        }
    assert cause_of_the_grades(frame, backtest, **model) == "biased_predictions"


@pytest.mark.parametrize(("times", "cause"), [(1, "biased_predictions"), (0.5, None)])
def test_a_master_scale_moves_with_the_model_and_keeps_any_error_of_its_own(times, cause):
    frame = too_hopeful()
    means = scale_of(frame, frame["rating"])
    scale = {grade: times * means[grade] for grade in GRADES}
    assert cause_of_the_grades(frame, {"grade": "rating", "master_scale": scale}) == cause
