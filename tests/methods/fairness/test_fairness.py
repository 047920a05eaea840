from functools import partial

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fair
from scipy.special import expit, logit, softmax
from scipy.stats.contingency import association
from sklearn import metrics as sk
from sklearn.linear_model import LinearRegression, LogisticRegression

from reportgen.contract.registry import built_in
from reportgen.errors import ConfigError
from tests.methods.direct import alarms, column_model, compute, people
from tests.support import audit

BINARY = column_model("p")
REGRESSION = column_model("p", task="regression")


def population(rows=1500, tilt=0.7):
    rng = np.random.default_rng(0)
    frame = people(rng, rows, base=0).assign(
        sex=rng.choice(["f", "m"], rows), race=rng.choice(list("abc"), rows, p=[0.7, 0.2, 0.1])
    )
    return frame.assign(p=expit(logit(frame["p"]) - tilt * (frame["sex"] == "f")))


def fairness(frame, groups, model=BINARY, **options):
    return compute("fairness", model, frame, groups=groups, others=groups, **{"favourable": "1"} | options)


def groups_of(result, attribute):
    table = result.tables["groups"]
    return table[table["attribute"] == attribute].set_index("group")


@pytest.mark.parametrize("favourable", [0, 1])
@pytest.mark.parametrize("attributes", [["race"], ["sex", "race"]])
def test_figures_equal_fairlearns(attributes, favourable):
    frame = population().assign(w=np.random.default_rng(1).uniform(0.2, 3, 1500))
    result = fairness(frame, attributes, favourable=str(favourable))
    name = "+".join(attributes)
    y, chosen = (frame["y"] == favourable).astype(int), ((frame["p"] > 0.5) == favourable).astype(int)
    measures = {
        "selection_rate": fair.selection_rate,
        "true_positive_rate": fair.true_positive_rate,
        "false_positive_rate": fair.false_positive_rate,
        "precision": sk.precision_score,
        "accuracy": sk.accuracy_score,
    }
    theirs = fair.MetricFrame(
        metrics=measures,
        y_true=y,
        y_pred=chosen,
        sensitive_features=frame[attributes],
        sample_params={measure: {"sample_weight": frame["w"]} for measure in measures},
    )
    assert groups_of(result, name)[list(measures)].to_numpy() == pytest.approx(theirs.by_group.to_numpy())
    arguments = {"sensitive_features": frame[attributes], "sample_weight": frame["w"]}
    expected = {
        "impact_ratio": fair.demographic_parity_ratio(y, chosen, **arguments),
        "selection_gap": fair.demographic_parity_difference(y, chosen, **arguments),
        "equalized_odds_gap": fair.equalized_odds_difference(y, chosen, **arguments),
        "true_positive_gap": theirs.difference()["true_positive_rate"],
        "precision_gap": theirs.difference()["precision"],
        "accuracy_gap": theirs.difference()["accuracy"],
    }
    assert {metric: result.metrics[f"{metric}.{name}"].value for metric in expected} == pytest.approx(
        expected
    )
    assert all(built_in().find_metric(f"fairness.{metric}") for metric in result.metrics)


def test_calibration_by_group_is_of_the_favourable_class():
    frame = population()
    expected = (frame["y"] - frame["p"]).groupby(frame["sex"]).mean()
    result = fairness(frame, ["sex"], favourable="0")
    assert groups_of(result, "sex")["calibration"].tolist() == pytest.approx(expected.tolist())
    assert "unequal_calibration" in alarms("fairness", BINARY, result)


def test_the_gap_has_newcombes_published_interval():
    # Newcombe (1998), Statistics in Medicine 17, table II (a): 56/70 against 48/80.
    frame = pd.DataFrame(
        {"g": ["a"] * 70 + ["b"] * 80, "p": [1.0] * 56 + [0.0] * 14 + [1.0] * 48 + [0.0] * 32}
    )
    result = fairness(frame, ["g"])
    gap = result.metrics["selection_gap.g"]
    assert (gap.lower, gap.upper) == pytest.approx((0.0524, 0.3339), abs=5e-5)
    assert dict(result.tables["counts"].to_numpy())["impact_ratio.g"] == "a (56 of 70); b (48 of 80)"


def test_a_regression_compares_errors_and_needs_a_favourable_side_for_rates():
    frame = population()
    frame["y"] = frame["p"] + np.random.default_rng(2).normal(size=1500) * np.where(frame["sex"] == "f", 2, 1)
    theirs = fair.MetricFrame(
        metrics=sk.mean_absolute_error, y_true=frame["y"], y_pred=frame["p"], sensitive_features=frame["sex"]
    )
    measure = partial(fairness, frame, ["sex"], REGRESSION)
    result = measure(favourable=None)
    assert result.metrics["mae_ratio.sex"].value == pytest.approx(theirs.ratio())
    assert "impact_ratio.sex" not in result.metrics
    assert alarms("fairness", REGRESSION, result) == {"unequal_errors", "proxy_features"}
    for options, chosen in (
        ({"favourable": "high"}, frame["p"] > frame["p"].median()),
        ({"favourable": "low", "cutoff": 0.2}, frame["p"] < 0.2),
    ):
        rates = groups_of(measure(**options), "sex")["selection_rate"]
        assert rates.tolist() == pytest.approx(chosen.groupby(frame["sex"]).mean().tolist())


def test_one_of_several_classes_can_be_favourable():
    p = softmax(np.random.default_rng(3).normal(size=(1500, 3)), axis=1)
    frame = population().assign(a=p[:, 0], b=p[:, 1], c=p[:, 2])
    result = fairness(frame, ["sex"], column_model(*"abc", task="multiclass"), favourable="2")
    expected = pd.Series(p.argmax(axis=1) == 2).groupby(frame["sex"]).mean()
    assert groups_of(result, "sex")["selection_rate"].tolist() == pytest.approx(expected.tolist())


def test_selection_uses_every_row_and_errors_only_those_with_a_target():
    frame = population()
    result = fairness(frame.assign(y=frame["y"].mask(frame.index < 500)), ["sex"])
    assert result.metrics["impact_ratio.sex"] == fairness(frame, ["sex"]).metrics["impact_ratio.sex"]
    assert result.metrics["accuracy_gap.sex"] == fairness(frame[500:], ["sex"]).metrics["accuracy_gap.sex"]


def test_a_number_is_cut_into_bands_and_blanks_are_a_group():
    age = np.r_[np.arange(1490) % 60 + 18, [np.nan] * 10]
    table = groups_of(fairness(population().assign(age=age), ["age"], bands={"age": [60, 25]}), "age")
    assert table["count"].to_dict() == {
        "under 25": (age < 25).sum(),
        "25 to 59": ((age >= 25) & (age < 60)).sum(),
        "60 or more": (age >= 60).sum(),
        "(missing)": 10,
    }
    assert table["small"].tolist() == [False, False, False, True]


def test_a_tiny_group_is_kept_but_cannot_fail_a_rule_by_chance():
    frame = population(tilt=0)
    frame.loc[:2, ["sex", "p"]] = "x", 0.1
    result = fairness(frame, ["sex"])
    ratio = result.metrics["impact_ratio.sex"]
    assert groups_of(result, "sex").loc["x", "impact_ratio"] == 0
    assert ratio.upper > 0.8
    assert "unequal_selection" not in alarms("fairness", BINARY, result)
    without = fairness(frame, ["sex"], exclude_small=True).metrics["impact_ratio.sex"]
    assert ratio == without == fairness(frame[3:], ["sex"]).metrics["impact_ratio.sex"]


def test_a_small_group_that_is_always_refused_is_still_caught():
    frame = population(tilt=0)
    frame.loc[:24, ["sex", "p"]] = "x", 0.1
    result = fairness(frame, ["sex"])
    assert "unequal_selection" in alarms("fairness", BINARY, result)
    # It does not set the ratio, but no rule on that can pass.
    ratio, rates = result.metrics["impact_ratio.sex"], (frame["p"] > 0.5).groupby(frame["sex"]).mean()
    assert (ratio.value, ratio.lower) == pytest.approx((rates[["f", "m"]].min() / rates.max(), 0))


def test_a_bias_that_shows_only_in_an_intersection_is_caught():
    frame = population(4000, tilt=0).assign(old=np.arange(4000) % 2 == 0)
    frame["p"] = expit(logit(frame["p"]) + np.where((frame["sex"] == "f") == frame["old"], 0.7, -0.7))
    metrics = fairness(frame, ["sex", "old"]).metrics
    assert min(metrics["impact_ratio.sex"].lower, metrics["impact_ratio.old"].lower) > 0.8
    assert metrics["impact_ratio.sex+old"].upper < 0.8


def test_proxy_strength_equals_scipys_cramers_v():
    frame = population()
    noise = np.random.default_rng(4).choice(list("abcde"), 1500)
    frame["area"] = np.where(frame.index % 2, frame["race"], noise)
    result = fairness(frame, ["race"])
    assert result.tables["proxies"]["feature"][0] == "area"
    expected = association(pd.crosstab(frame["race"], frame["area"]))
    assert result.metrics["proxy_strength.race"].value == pytest.approx(expected)


def test_an_input_with_a_level_for_nearly_every_row_is_no_proxy():
    frame = population(tilt=0).assign(street=[f"s{row // 2}" for row in range(1500)])
    assert alarms("fairness", BINARY, fairness(frame, ["sex", "race"])) == set()


def reviewed(options, **config):
    frame = population()
    model = LogisticRegression().fit(frame[["x"]], frame["y"].map({0: "declined", 1: "approved"}))
    frame = frame.assign(y=frame["y"].map({0: "declined", 1: "approved"}))
    frame.loc[:1, "race"] = "only two of us"
    return audit(model, frame, {"fairness": options}, data={"target": "y"}, **config)


def test_without_groups_it_does_not_apply():
    assert reviewed({}).results["fairness"].status == "not_applicable"


def test_groups_of_a_few_people_are_withheld_on_request():
    options = {"groups": ["sex", "race"], "favourable": "approved"}
    assert "only two of us" in reviewed(options).to_json()
    assert "only two of us" not in reviewed(options, output={"include_rows": False}).to_json()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"favourable": "aproved"},
            '"aproved" is not an outcome of this model. Write "approved" or "declined"',
        ),
        ({"bands": {"sex": [1]}}, '"sex" does not hold numbers'),
        ({"bands": {"x": [1]}}, '"x" is not a column that fairness is given'),
        ({"cutoff": 0.4}, "Classifiers use model.threshold"),
    ],
)
def test_unusable_options_are_refused_before_any_work(options, message):
    with pytest.raises(ConfigError, match=message):
        reviewed({"groups": ["sex"], **options})


def test_a_regressions_favourable_outcome_is_a_side():
    frame = population()
    model = LinearRegression().fit(frame[["x"]], frame["p"])
    with pytest.raises(ConfigError, match='Write "high" or "low"'):
        audit(model, frame, {"fairness": {"groups": ["sex"], "favourable": "1"}})


def test_an_attribute_that_has_lost_its_groups_cannot_slip_past_a_wildcard():
    frame = population(tilt=0).assign(race="a")
    model = LogisticRegression().fit(frame[["x"]], frame["y"])
    policy = [{"id": "parity", "metric": "fairness.impact_ratio.*", "min": 0.5}]
    methods = {"fairness": {"groups": ["sex", "race"], "favourable": 1}}
    (verdict,) = audit(model, frame, methods, data={"target": "y"}, policy=policy).verdicts
    assert (verdict.outcome, verdict.blocking) == ("not_run", True)
    assert (
        verdict.message
        == "Impact ratio by race could not be computed on this data: there is only one group, “a”."
    )
