"""What a refusal's reasons are measured against, and which parts of a gap between groups are named."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit

import reportgen
from reportgen.errors import ConfigError
from reportgen.methods.shapley import view
from tests.methods.shapley.test_shapley import normal_frame

BINARY = {"task": "binary", "classes": [0, 1], "favourable": 1}


def points(rows):
    """A scorecard's points for each factor."""
    return pd.DataFrame(
        {"a": 2 * rows["a"], "b": -np.abs(rows["b"]), "c": 0.5 * (rows["c"] > 0), "d": rows["d"] / 4}
    )


def scorecard(rows):
    return expit(points(rows).sum(axis=1))


def run(folder, model, frame, methods, **config):
    settings = {"model": BINARY, "methods": methods, "output": {"dir": str(folder), "formats": []}}
    return reportgen.run(settings | {"compute": {"jobs": 1}} | config, model=model, data=frame)


def assert_reasons_are_shortfalls(report, factors, members):
    """Regulation B, comment 9(b)(2)-5: the factors that fall furthest below the group's average."""
    shortfalls = (factors - factors[members].mean())[factors.sum(axis=1) <= 0]
    given = report.tables["shapley.reasons"].pivot(index="row", columns="feature", values="contribution")
    given = given.reindex_like(shortfalls)
    np.testing.assert_allclose(given, shortfalls.where(given.notna()), atol=1e-6)
    assert not (given >= 0).any(axis=None)
    assert not (given.isna() & (shortfalls < -0.02)).any(axis=None)


@pytest.mark.parametrize("among", [None, "all", "near_threshold"])
def test_a_scorecards_reasons_are_against_the_whole_group(tmp_path, among):
    frame = normal_frame(3000, "abcd")
    total = points(frame).sum(axis=1)
    passing = total[total > 0].sort_values()
    members = {
        None: total > 0,
        "all": total.notna(),
        "near_threshold": total.index.isin(passing.index[: int(np.ceil(len(passing) / 10))]),
    }[among]
    options = {"explain": "adverse", "rows": 10, "reference_group": {"among": among}}
    report = run(tmp_path, scorecard, frame, {"shapley": options})
    assert report.results["shapley"].options["background_used"] == members.sum() > 100
    assert_reasons_are_shortfalls(report, points(frame), members)


def test_a_model_that_gives_points_is_explained_in_points_against_the_whole_group(tmp_path):
    frame = normal_frame(1000, "abcd")
    model, methods = BINARY | {"returns": "scores", "threshold": 0}, {"shapley": {"explain": "adverse"}}
    config = {"model": model, "methods": methods, "output": {"dir": str(tmp_path), "formats": []}}
    report = reportgen.run(config, model=lambda rows: points(rows).sum(axis=1), data=frame)
    assert_reasons_are_shortfalls(report, points(frame), points(frame).sum(axis=1) > 0)


def test_an_interaction_in_a_few_refused_rows_is_not_overlooked(tmp_path):
    frame = normal_frame(1000, "abcd")

    def model(rows):
        return expit(points(rows).sum(axis=1) - 2 * ((rows["a"] < -1) & (rows["d"] < -1.5)))

    report = run(tmp_path, model, frame, {"shapley": {"explain": "adverse", "rows": 5, "background": 10}})
    options = report.results["shapley"].options
    assert (options["way"], options["background_used"]) == ("enumeration", 10)


@pytest.mark.parametrize(
    ("group", "message"),
    [({"among": "near_threshold"}, r"set model\.favourable"), ({"nearest": 0.2}, "only with `among")],
)
def test_a_group_near_the_threshold_needs_its_side(tmp_path, group, message):
    config = {"model": BINARY | {"favourable": None}, "methods": {"shapley": {"reference_group": group}}}
    with pytest.raises(ConfigError, match=message):
        reportgen.run(
            config | {"output": {"dir": str(tmp_path)}}, model=scorecard, data=normal_frame(50, "abcd")
        )


def test_the_largest_parts_of_a_gap_are_named_however_wide_their_intervals(tmp_path):
    # The women are the men with a shift. The features that vary widely make most of the gap.
    men = normal_frame(1000, "abcdef") * [1, 1, 1, 0.01, 0.01, 0.01]
    shift = pd.Series([0.04, 0.03, 0.02, 0.006, 0.005, 0.004], index=men.columns)
    frame = pd.concat([men.assign(sex="m"), (men - shift).assign(sex="f")], ignore_index=True)
    config = {
        "methods": {"shapley": {"rows": 5}, "fairness": {"groups": ["sex"], "compare_with": {"sex": "m"}}},
        "data": {"features": list(men)},
        "output": {"dir": str(tmp_path), "formats": []},
    }
    report = reportgen.run(config, model=lambda rows: rows[men.columns].sum(axis=1), data=frame)
    (gap,) = view.build(report).gaps
    assert [(part.feature, float(part.size)) for part in gap.parts] == list(shift[:3].items())
    for part in gap.parts:
        lower, upper = map(float, part.interval.replace("−", "-").split(" to "))
        assert lower < shift[part.feature] < upper
    assert float(gap.rest.size) == pytest.approx(shift[3:].sum())


def test_an_offset_is_no_reason_but_makes_its_part_of_a_gap(tmp_path):
    frame = normal_frame(600, "abc").assign(sex=["f", "m"] * 300)
    frame["base"] = frame.pop("c") - (frame["sex"] == "f")
    repaid = 1 * (np.random.default_rng(1).random(600) < expit(frame["a"] - frame["b"] + frame["base"]))
    fitted = sm.GLM(repaid, frame[["a", "b"]], family=sm.families.Binomial(), offset=frame["base"]).fit()
    config = {
        "model": BINARY | {"offset": "base", "scale": "log_odds"},
        "methods": {"shapley": {"explain": "adverse", "rows": 10}, "fairness": {"groups": ["sex"]}},
        "output": {"dir": str(tmp_path), "formats": []},
    }
    tables = reportgen.run(config, model=fitted, data=frame).tables
    terms = frame[["a", "b"]] * fitted.params
    shortfalls = (terms - terms[terms.sum(axis=1) + frame["base"] > 0].mean()).stack()
    given = tables["shapley.reasons"].set_index(["row", "feature"])["contribution"]
    np.testing.assert_allclose(given, shortfalls[given.index], atol=1e-6)
    means = frame.groupby("sex")["base"].mean()
    parts = tables["shapley.gaps"].set_index("feature")["contribution"]
    assert abs(parts["base"]) == pytest.approx(means["m"] - means["f"], abs=0.02)
