"""Rules on the explanations, judged on models whose behaviour is known."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from reportgen.errors import ConfigError
from tests.support import audit

RISING = {"monotonic": "a", "direction": "increasing"}
CURVES = {"ale": {"pairs": []}, "pdp": {"pairs": []}}


def uniform_frame(rows=600, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.uniform(size=(rows, 3)), columns=list("abc"))
    return frame.assign(grade=rng.choice(["low", "mid", "high"], rows))


def verdict(rule, model, methods=CURVES, frame=None, **config):
    frame = uniform_frame() if frame is None else frame
    return audit(model, frame, methods, policy=[{"id": "rule", **rule}], **config).verdicts[0]


def through(*heights):
    return lambda x: np.interp(x.a, np.linspace(0, 1, len(heights)), heights) + x.b


@pytest.mark.parametrize("using", ["ale", "pdp"])
@pytest.mark.parametrize(
    ("model", "outcome"),
    [
        pytest.param(through(0, 1), "pass", id="rising"),
        pytest.param(through(0, 1, 1, 1), "pass", id="levelling off"),
        pytest.param(through(0, 0), "pass", id="ignored"),
        pytest.param(through(0, 1, 0.98, 2), "pass", id="negligible wiggle"),
        pytest.param(through(0, -0.0005), "pass", id="negligible feature"),
        pytest.param(through(1, 0), "fail", id="reversed"),
        pytest.param(lambda x: x.a - 0.3 * (x.a > 0.5), "fail", id="one step"),
        pytest.param(through(0, 1, 0.8), "fail", id="a slide in steps that are each under the tolerance"),
    ],
)
def test_monotonic(model, outcome, using):
    assert verdict(RISING | {"using": using}, model).outcome == outcome


def test_a_reversal_is_measured_located_and_held_against_the_tolerance():
    frame = uniform_frame().assign(a=np.arange(600) % 5 / 4)
    model = through(0, 3, 2.5, 2, 4)
    found = verdict(RISING, model, frame=frame)
    assert [found.checks[0][key] for key in ("value", "from", "to")] == pytest.approx([1, 0.25, 0.75])
    assert (
        found.message
        == "The largest fall in the effect curve (ALE) of a is 1.00 in the units of prediction, "
        "as a goes from 0.25 to 0.75; the tolerance is 0.2."
    )
    assert verdict(RISING | {"tolerance": 1.01}, model, frame=frame).outcome == "pass"
    assert verdict(RISING | {"direction": "decreasing"}, model, frame=frame).checks[0][
        "value"
    ] == pytest.approx(4)


@pytest.mark.parametrize("using", ["ale", "pdp"])
def test_noise_does_not_fail_a_flat_effect_and_does_not_hide_a_reversed_one(using):
    def outcomes(slope, seeds):
        rule, methods = RISING | {"tolerance": 0}, {using: {"features": ["a"], "pairs": []}}
        return [
            verdict(rule, lambda x: x.a * (slope + x.b - 0.5), methods, uniform_frame(300, seed)).outcome
            for seed in range(seeds)
        ]

    assert outcomes(0, 40).count("fail") <= 1
    assert set(outcomes(-0.2, 5)) == {"fail"}


def test_missing_values_are_no_part_of_the_order():
    frame = uniform_frame()
    frame.loc[:50, "a"] = np.nan
    assert verdict(RISING, lambda x: x.a.fillna(-5), frame=frame).outcome == "pass"


@pytest.mark.parametrize("using", ["ale", "pdp"])
def test_levels_are_judged_in_the_stated_order(using):
    def outcome(*order):
        rule = {"monotonic": "grade", "direction": "increasing", "order": order, "using": using}
        return verdict(
            rule, lambda x: x.grade.map({"low": 0, "mid": 1, "high": 2}).astype(float) + x.a
        ).outcome

    assert outcome("low", "mid", "high") == "pass"
    assert outcome("low", "high", "mid") == "fail"
    assert outcome("low", "medium") == "not_run"


def test_a_class_s_own_curve_is_judged():
    frame = uniform_frame()[["a", "b"]]
    model = LogisticRegression().fit(frame, np.digitize(frame.a, [0.3, 0.6]))
    assert [verdict(RISING | {"output": name}, model, frame=frame).outcome for name in "02"] == [
        "fail",
        "pass",
    ]
    with pytest.raises(ConfigError, match="Each class has its own curve"):
        verdict(RISING, model, frame=frame)


def test_monotonic_is_not_run_without_a_curve():
    assert verdict(RISING, through(0, 1), {}).outcome == "not_run"
    assert verdict(RISING, through(0, 1), {"ale": {"features": ["b"], "pairs": []}}).outcome == "not_run"


@pytest.mark.parametrize("methods", [{"pdp": {"pairs": []}}, {"ale": {"pairs": []}}, {"importance": {}}])
def test_unused_sees_an_effect_that_averages_out(methods):
    frame = uniform_frame().assign(y=np.arange(600) / 300, b=np.arange(600) % 2 * 2.0 - 1)

    def outcome(name):
        return verdict({"unused": name}, lambda x: x.a * x.b, methods, frame, data={"target": "y"}).outcome

    assert (outcome("a"), outcome("c")) == ("fail", "pass")


def test_unused_passes_for_a_column_that_is_no_input_but_not_without_evidence():
    found = verdict({"unused": "c"}, through(0, 1), {}, data={"features": ["a", "b"]})
    assert (found.outcome, found.message) == ("pass", "c is not a model input.")
    assert verdict({"unused": "c"}, through(0, 1), {}).outcome == "not_run"
    assert verdict({"unused": "a"}, through(0, 1), frame=uniform_frame().assign(a=0.5)).outcome == "not_run"


def test_no_feature_may_dominate():
    def outcome(most, **options):
        def model(x):
            return 3 * x.a + x.b

        frame = uniform_frame().assign(y=model)
        return verdict(
            {"max_importance_share": most}, model, {"importance": options}, frame, data={"target": "y"}
        ).outcome

    # The added squared error goes with the square of the slope, so a holds 9/10.
    assert (outcome(0.8), outcome(0.95)) == ("fail", "pass")
    assert outcome(0.95, groups={"both": ["a", "b"]}) == "pass"
    assert outcome(0.95, features=["b"]) == "not_run"


def test_a_finding_must_be_absent():
    rule, methods = {"no_finding": "strong_interactions"}, {"interaction": {"rows": 100, "pairs": []}}
    assert verdict(rule, lambda x: (x.a - 0.5) * (x.b - 0.5), methods).outcome == "fail"
    assert verdict(rule, through(0, 1), methods).outcome == "pass"
    assert verdict(rule, through(0, 1), {}).outcome == "not_run"


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"unused": "grde"}, '"grde" is not a column of the data. Did you mean "grade"'),
        ({"monotonic": "grde", "direction": "increasing"}, "not one of the model's features"),
        ({"monotonic": "grade", "direction": "increasing"}, "have no order"),
        (RISING | {"order": ["1", "2"]}, "is already ordered"),
        (RISING | {"output": "yes"}, '"yes" is not an output'),
        ({"no_finding": "strong_interaction"}, 'Did you mean "strong_interactions"'),
        ({"metric": "drift.psi.grde", "max": 1}, 'Did you mean "grade"'),
        ({"metric": "drift.psi.z*", "max": 1}, "not one of the model's features"),
        ({"metric": "fairness.impact_ratio.grade+sx", "min": 1}, '"sx" is not a column'),
        ({"metric": "performance.recall.yes", "min": 1}, "not one of the model's classes"),
    ],
)
def test_an_unknown_name_is_a_config_error(rule, message):
    with pytest.raises(ConfigError, match=message):
        verdict(rule, through(0, 1))


def test_a_probability_s_reversal_is_given_in_percentage_points():
    frame = uniform_frame().assign(a=np.arange(600) % 2, y=np.arange(600) // 2 % 2)
    rule = RISING | {"tolerance": 0.007}
    found = verdict(rule, lambda x: 0.6 - 0.25 * x.a, frame=frame, data={"target": "y"})
    assert "is 25.0" in found.message
    assert found.message.endswith("points, as a goes from 0 to 1; the tolerance is 0.7 percentage points.")
    assert found.checks[0]["value"] == pytest.approx(0.25)
