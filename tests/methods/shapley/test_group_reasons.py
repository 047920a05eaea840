"""The reasons for refusal in each group."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import reportgen
from tests.support import audit

WEIGHTS = pd.Series({"debt": 1.0, "arrears": 0.8, "cards": 0.5})
TEXTS = {"arrears": "Credit history", "cards": "Credit history"}
TABLE = "shapley.group_reasons"


def applicants(rows=1200, shift=1.5):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, 3)), columns=WEIGHTS.index)
    frame = frame.assign(sex=rng.choice(["f", "m"], rows), w=rng.integers(1, 4, rows))
    return frame.assign(debt=frame["debt"] + shift * (frame["sex"] == "f"))


def risk(rows):
    return expit(rows[WEIGHTS.index] @ WEIGHTS - 1)


def settings(shapley=None, model=None, data=None):
    return {
        "model": {"task": "binary", "classes": [0, 1], "favourable": 0} | (model or {}),
        "data": {"features": list(WEIGHTS.index)} | (data or {}),
        "methods": {"shapley": {"reason_texts": TEXTS} | (shapley or {}), "fairness": {"groups": ["sex"]}},
    }


def reviewed(frame, *parts, **config):
    config |= settings(*parts)
    return audit(risk, frame, config.pop("methods"), **config)


def expected_shares(frame, weight):
    """A linear model's Shapley value is its coefficient times the distance from the reference's mean."""
    refused, inputs = risk(frame) > 0.5, frame[WEIGHTS.index]
    values = ((inputs - np.average(inputs[~refused], axis=0, weights=weight[~refused])) * WEIGHTS)[refused]
    reasons = pd.DataFrame({"debt": values["debt"], "Credit history": values["arrears"] + values["cards"]})
    return {
        (sex, text): [
            np.average(hits, weights=weight[own.index])
            for hits in (own.idxmax(axis=1) == text, own[text] > 1e-3 * values.abs().sum(axis=1)[own.index])
        ]
        for sex, own in reasons.groupby(frame["sex"])
        for text in reasons
    }


def test_shares_equal_those_of_a_linear_models_closed_form():
    frame = applicants()
    report = reviewed(frame, {"explain": "adverse"}, None, {"weight": "w"})
    table = report.tables[TABLE].set_index(["group", "text"])
    for key, shares in expected_shares(frame, frame["w"]).items():
        assert list(table.loc[key, ["first_share", "share"]]) == pytest.approx(shares)
    assert table["explained"].equals(table["refusals"])
    every = report.tables["shapley.reasons"].query("rank == 1 and text == 'debt'")
    women = frame[(frame["sex"] == "f") & (risk(frame) > 0.5)]
    first = np.average(women.index.isin(every["row"]), weights=women["w"])
    assert table.loc[("f", "debt"), "first_share"] == pytest.approx(first)
    marked = table["differs"].dropna()
    assert sorted(marked) == ["higher", "lower"] and marked.index.get_level_values("text").nunique() == 1


def test_by_default_a_sample_of_each_groups_refusals_is_explained():
    frame = applicants()
    shapley = {"reference_group": {"predicted": "0"}, "background": "all"}
    table = reviewed(frame, shapley, {"scale": "log_odds"}).tables[TABLE]
    assert set(table["explained"]) == {100} and table["refusals"].min() > 100
    expected = expected_shares(frame, pd.Series(1, frame.index))
    for row in table.itertuples():
        assert row.first_share == pytest.approx(expected[row.group, row.text][0], abs=0.12)


def test_groups_that_are_alike_have_no_reason_that_differs_and_clusters_widen_the_intervals():
    frame = applicants(400, shift=0)
    single = reviewed(frame, {"explain": "adverse"}).tables[TABLE]
    copies = pd.concat([frame] * 9).reset_index(names="person")
    copied = reviewed(copies, {"explain": "adverse"}, None, {"cluster": "person"}).tables[TABLE]
    assert single["differs"].isna().all() and copied["differs"].isna().all()
    assert list(copied["first_share_lower"]) == pytest.approx(list(single["first_share_lower"]), abs=0.01)


def test_without_rows_the_shares_stay_and_a_few_people_are_withheld():
    frame = pd.DataFrame({"debt": 0.0, "arrears": 0.0, "cards": 0.0, "sex": ["f"] * 100 + ["m"] * 100})
    frame.loc[:49, "debt"] = frame.loc[100:129, "debt"] = 3
    frame.loc[50:52, "arrears"] = frame.loc[130:149, "arrears"] = 3
    frame.loc[100:102, "sex"] = "x"
    report = reviewed(frame, {"explain": "adverse"}, output={"include_rows": False})
    table = report.tables[TABLE].set_index("group")
    assert "shapley.reasons" not in report.tables and set(table.index) == {"f", "m"}
    assert table.loc["f"].filter(like="share").isna().all(axis=None)
    assert list(table.loc["m", "first_share"]) == pytest.approx([20 / 47, 27 / 47])


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (
            {},
            r"differs most clearly is “\w.*?”: it comes first in \d+% of the refusals.*adds most to the gap",
        ),
        ({"methods": {"fairness": {"groups": ["sex"]}}}, "Shapley values, which were not computed"),
        (settings({"reason_texts": {}}, {"favourable": None}), "by group: the config does not set model.fav"),
    ],
)
def test_the_section_on_fairness_gives_the_result_or_why_there_is_none(tmp_path, change, expected):
    config = settings({"explain": "adverse", "rows": 10}) | change
    config |= {"compute": {"jobs": 1}, "output": {"dir": str(tmp_path), "formats": ["html"]}}
    reportgen.run(config, model=risk, data=applicants())
    page = next(tmp_path.glob("2*/report.html")).read_text()
    assert re.search(expected, " ".join(page.split()))
