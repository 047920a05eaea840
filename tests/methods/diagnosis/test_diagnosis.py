"""The findings, and the gains against closed forms; weights, clusters, samples and privacy."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from reportgen.methods.diagnosis.tables import Coefficient, Effect, Gain, Suspect
from reportgen.plugin import ANONYMOUS_ROWS, rows
from tests.methods.diagnosis.planted import CULPRITS, planted, with_fault
from tests.methods.diagnosis.simulated import (
    FEATURES,
    KINDS,
    cases,
    diagnosed,
    predictions,
    raised,
    true_score,
)
from tests.support import finding


def gains(report, field="gain"):
    """Each correction's gain, by its input or else its own name."""
    return {
        row["feature"] if row["remedy"] == "feature" else row["remedy"]: row[field]
        for row in rows(report, Gain)
    }


def width(estimate):
    return estimate.upper - estimate.lower


def is_near(estimate, truth):
    """Within three standard errors."""
    return abs(estimate.value - truth) < 0.77 * width(estimate)


@pytest.mark.parametrize("code", CULPRITS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_planted_fault_gets_its_own_finding_and_no_other(kind, code):
    report = planted(kind, code)
    assert raised(report) == {code: [CULPRITS[code]]}
    found = finding(report, code)
    assert found.severity != "note"
    stored = rows(report, Suspect)[0]["gain"] if code == "suspect_outcomes" else gains(report)[CULPRITS[code]]
    assert found.gain == stored
    assert f"{found.gain.value:.1%}" in found.advice


@pytest.mark.parametrize("kind", KINDS)
def test_nothing_corrects_a_true_model(kind):
    report = diagnosed(kind, cases(kind, 1), data={"timestamp": "day"})
    assert raised(report) == {}
    assert set(gains(report)) == {"level", "recalibration", "segment", "day", *FEATURES}
    assert max(gain.lower for gain in gains(report).values()) < 0
    assert rows(report, Coefficient) == []


def test_a_shift_gains_its_square_over_the_squared_error():
    report = diagnosed("regression", cases("regression", 0, 8000), lambda data: true_score(data) + 0.5)
    assert is_near(gains(report)["level"], 0.25 / 1.25)
    (term,) = (row for row in rows(report, Coefficient) if row["remedy"] == "level")
    assert (term["shift"], term["slope"]) == pytest.approx((-0.5, 1), abs=0.04)
    assert raised(report) == {}


def test_a_slope_and_an_omitted_term_gain_their_shares_of_the_squared_error():
    # The model is 2a, and the truth a − 0.7b. The squared error is 1 + 0.49, and 1 of noise.
    data = cases("regression", 0, 8000, lambda data: data["a"] - 0.7 * data["b"])
    report = diagnosed("regression", data, lambda data: 2 * data["a"])
    assert is_near(gains(report)["recalibration"], 1 / 2.49)
    assert is_near(gains(report)["b"], 1.49 / 2.49)
    assert is_near(gains(report, "further")["b"], 0.49 / 1.49)


@pytest.mark.parametrize("kind", KINDS)
def test_the_effects_are_those_of_the_model_and_of_the_truth(kind):
    data = cases(kind, 0, 4000)
    report = diagnosed(kind, data, lambda data: true_score(data) - 1.6 * (data["kind"] == "u"))
    # What a point of the score adds on the link scale, for each output.
    scales = {"counts": [0.5], "multiclass": [-1, 1, 0]}.get(kind, [1])
    effects = rows(report, Effect)
    assert len(effects) == 3 * len(scales)
    for row in effects:
        scale = scales[report.model["outputs"].index(row["output"])]
        share = np.average(data["kind"] == "u", weights=data["years"] if kind == "counts" else None)
        truth = 0.8 * scale * ((row["band"] == "u") - share)
        assert row["model"] == pytest.approx(-truth, abs=1e-4)
        assert is_near(row["outcomes"], truth)


@pytest.mark.parametrize("code", ["input_ignored", "wrong_sign"])
@pytest.mark.parametrize("form", ["probabilities", "points"])
def test_recorded_predictions_are_diagnosed_without_a_model(form, code):
    data, score = with_fault("binary", code)
    data["recorded"] = expit(score(data)) if form == "probabilities" else (600 - 40 * score(data)).round()
    model = {"column": "recorded"} | ({"positive_when": "low", "threshold": 600} if form == "points" else {})
    report = diagnosed("binary", data, None, model=model)
    assert raised(report) == {code: [CULPRITS[code]]}
    assert ("level" in gains(report)) == (form == "probabilities")


def test_scaling_the_weights_changes_nothing():
    data, score = with_fault("binary", "wrong_sign")
    small, large = (
        diagnosed("binary", data.assign(w=scale * data["years"]), score, data={"weight": "w"})
        for scale in (1e-6, 1e6)
    )
    for name, gain in gains(small).items():
        other = gains(large)[name]
        assert (gain.value, gain.lower, gain.upper) == pytest.approx((other.value, other.lower, other.upper))
    assert finding(small, "wrong_sign").message == finding(large, "wrong_sign").message


def test_a_weight_of_two_is_like_a_copy():
    data = cases("regression", 0).assign(case=np.arange(2000))
    # The doubled rows have a bias of their own, so that their weight matters.
    is_doubled = data["source"] == "web"
    data["y"] += 2 * is_doubled
    weighted = diagnosed("regression", data.assign(w=1 + is_doubled), data={"weight": "w"})
    copied = diagnosed("regression", pd.concat([data, data[is_doubled]]), data={"cluster": "case"})
    # Half of the weight is 2 too low: the mean error is 1, and the squared error 3.
    assert is_near(gains(weighted)["level"], 1 / 3)
    assert gains(weighted)["level"].value == pytest.approx(gains(copied)["level"].value, abs=0.003)
    assert width(gains(weighted)["level"]) == pytest.approx(width(gains(copied)["level"]), rel=0.05)


def in_twelve_copies(data):
    return pd.concat([data.assign(case=np.arange(len(data)))] * 12)


@pytest.mark.parametrize("kind", ["regression", "binary"])
def test_copies_within_a_cluster_leave_the_intervals_as_wide(kind):
    data = cases(kind, 0, 800)
    single, copied = (
        diagnosed(kind, each, lambda data: true_score(data) + 1.4 * data["b"], data=columns)
        for each, columns in ((data, {}), (in_twelve_copies(data), {"cluster": "case"}))
    )
    assert width(gains(copied)["b"]) == pytest.approx(width(gains(single)["b"]), rel=0.2)
    single, copied = (
        np.median([width(row["outcomes"]) for row in rows(each, Effect)]) for each in (single, copied)
    )
    assert copied == pytest.approx(single, rel=0.25)


@pytest.mark.parametrize("kind", KINDS)
def test_copies_within_a_cluster_raise_nothing_on_a_true_model(kind):
    report = diagnosed(kind, in_twelve_copies(cases(kind, 0, 250)), data={"cluster": "case"})
    assert report.results["diagnosis"].status == "ok"
    assert raised(report) == {}


def test_a_sample_keeps_the_rare_events_and_is_weighted_back_to_the_whole():
    data = cases("binary", 0, 40_000, lambda data: true_score(data) - 5.5)
    report = diagnosed(
        "binary", data, lambda data: true_score(data) - 4.5, methods={"diagnosis": {"rows": 2000}}
    )
    facts = report.results["diagnosis"].options
    assert (facts["rows_used"], facts["informative_rows"]) == (2000, data["y"].sum())
    before, after = (
        -np.log(np.abs(1 - data["y"] - predictions("binary", true_score(data) - level))).mean()
        for level in (4.5, 5.5)
    )
    assert is_near(gains(report)["level"], 1 - after / before)
    (term,) = (row for row in rows(report, Coefficient) if row["remedy"] == "level")
    assert term["shift"] == pytest.approx(-1, abs=0.2)
    assert raised(report) == {}


@pytest.mark.parametrize("values", ["many", "few"])
def test_no_table_or_sentence_shows_a_rare_level_or_an_individuals_value(values):
    data = cases("regression", 0, 1000)
    rng, rare = np.random.default_rng(1), np.arange(ANONYMOUS_ROWS - 1)
    data["income"] = rng.uniform(10_000, 90_000, 1000) if values == "many" else rng.choice([1e4, 9e4], 1000)
    data["y"] += data["income"] / 20_000 + 3 * (data["kind"] == "v")
    data.loc[rare, ["kind", "y"]] = "Rarelevel", 20.0
    data.loc[0, "income"] = 987_654.0
    features = {"features": [*FEATURES, "income"]}
    report = diagnosed("regression", data, data=features, output={"include_rows": False})
    assert {"income", "kind"} <= {row["feature"] for row in rows(report, Effect)}
    stored = json.loads(report.to_json())
    text = json.dumps(
        [
            stored["results"]["diagnosis"],
            [each for each in stored["findings"] if each["section"] == "diagnosis"],
        ]
    )
    assert [secret for secret in ("Rarelevel", "987654", "987,654") if secret in text] == []
    assert min(row["count"] for row in rows(report, Effect)) >= ANONYMOUS_ROWS
    # Nor does a knot give the highest income away to within a few per cent.
    assert [
        row["knot"] for row in rows(report, Coefficient) if 950_000 < (row["knot"] or 0) < 1_030_000
    ] == []
