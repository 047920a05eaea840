"""The adverse reasons that an effect with the wrong sign spoils."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from tests.support import audit, finding

ADVERSE = {"explain": "adverse", "rows": 10}


def accounts(arrears_effect, tie):
    """Accounts in arrears have `tie` more debt, so their raw rate of default can oppose their own effect."""
    rng = np.random.default_rng(0)
    in_arrears = rng.random(3000) < 0.2
    frame = pd.DataFrame({"arrears": np.where(in_arrears, "yes", "no"), "debt": rng.normal(size=3000)})
    frame["debt"] += tie * in_arrears
    return frame.assign(y=1 * (rng.random(3000) < scorecard(arrears_effect)(frame)))


def scorecard(arrears_effect):
    return lambda rows: expit(-1.5 + rows["debt"] + arrears_effect * (rows["arrears"] == "yes"))


def reviewed(model, frame, shapley, methods=("diagnosis",), **config):
    return audit(
        model,
        frame,
        {name: {} for name in methods} | {"shapley": shapley},
        model={"task": "binary", "classes": [0, 1], "favourable": "0", "threshold": 0.3},
        data={"target": "y"},
        **config,
    )


@pytest.mark.parametrize("include_rows", [True, False])
def test_people_who_are_not_in_arrears_are_counted_among_those_given_that_reason(include_rows):
    frame, model = accounts(1.8, 0), scorecard(-0.8)
    report = reviewed(model, frame, ADVERSE, output={"include_rows": include_rows})
    refused = frame[model(frame) >= 0.3]
    clean = (refused["arrears"] == "no").sum()
    found = finding(report, "wrong_sign")
    assert f"arrears is an adverse action reason in {clean} of {len(refused)} unfavourable" in found.message
    assert f"In {clean} of those" in found.message and found.severity != "note"


def test_a_true_effect_against_the_raw_rates_is_a_caution_only_where_reasons_are_given():
    frame, model = accounts(-1, 2.5), scorecard(-1)
    assert finding(reviewed(model, frame, {}), "wrong_sign").severity == "note"
    found = finding(reviewed(model, frame, ADVERSE), "wrong_sign")
    assert found.severity == "caution" and "the reason is misleading" in found.message


def test_a_sound_reason_goes_to_nobody_with_a_good_value():
    frame, model = accounts(1.8, 0), scorecard(1.8)
    report = reviewed(model, frame, ADVERSE)
    row = report.tables["shapley.reason_outcomes"].set_index("feature").loc["arrears"]
    assert (row["count"], row["better"]) == (((model(frame) >= 0.3) & (frame["arrears"] == "yes")).sum(), 0)
    assert finding(report, "wrong_sign") is None


def test_reasons_need_neither_outcomes_nor_the_diagnosis():
    report = reviewed(scorecard(1), accounts(1, 0).assign(y=np.nan), ADVERSE, methods=())
    assert len(report.tables["shapley.reasons"]) and "shapley.reason_outcomes" not in report.tables
