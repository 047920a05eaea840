"""An honest change of mix and a fault in the feed are told apart, and each is one problem."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from reportgen.results.problems import problems_of
from tests.methods.drift.test_levels import cohort
from tests.methods.tasks import TASKS, cases, reviewed
from tests.support import audit, finding

METHODS = {"drift": {}, "performance": {}}
INPUTS = ["age", "urea", "pulse", "ward"]


def risk(rows):
    numbers = rows[["age", "urea", "pulse"]].fillna(0)
    score = 0.06 * (numbers["age"] - 65) + 0.25 * (numbers["urea"] - 7) + 0.02 * (numbers["pulse"] - 80)
    return expit(score - 2 + 1.5 * (rows["ward"] == "intensive"))


def patients(seed, rows=3000, sicker=0.0, odds=1.0):
    rng = np.random.default_rng(seed)
    frailty = rng.normal(sicker, size=rows)
    frame = pd.DataFrame(
        {
            "age": np.round(65 + 14 * frailty),
            "urea": np.exp(1.9 + 0.15 * frailty + 0.3 * rng.normal(size=rows)),
            "pulse": rng.normal(80, 12, rows),
            "ward": rng.choice(["general", "surgical", "intensive"], rows),
        }
    )
    chance = odds * risk(frame) / (1 + (odds - 1) * risk(frame))
    return frame.assign(died=1 * (rng.random(rows) < chance))


@pytest.fixture
def review(tmp_path):
    patients(0).to_csv(tmp_path / "reference.csv", index=False)

    def run(rows, model=risk, methods=METHODS, **data):
        data = {"target": "died", "reference": tmp_path / "reference.csv"} | data
        described = {"task": "binary", "classes": [0, 1], "threshold": 0.2}
        return audit(model, rows, methods, model=described, data=data)

    return run


def problems(report):
    """Each problem above a note, as its cause's code and its remedy."""
    return [
        (each.cause.code, each.cause.remedy)
        for each in problems_of(report.findings)
        if each.severity != "note"
    ]


@pytest.mark.parametrize("stated", [{}, {"backtest": {"development": "held_out"}}], ids=["open", "held out"])
def test_a_sicker_cohort_on_which_the_model_holds_is_one_caution(review, stated):
    report = review(patients(1, sicker=0.9), methods=METHODS | stated)
    first = report.findings[0]
    assert problems(report) == [("feature_drift", "mix")]
    assert first.severity == "caution" and "performance holds" in first.message and "feed" not in first.advice
    assert {finding(report, code).cause for code in ("prediction_drift", "target_drift")} == {"feature_drift"}


def test_a_booster_holds_against_its_own_training_rows(review):
    train = patients(0)
    encode = make_column_transformer((OneHotEncoder(), ["ward"]), remainder="passthrough")
    booster = HistGradientBoostingClassifier(max_iter=50, max_depth=4, random_state=0)
    report = review(patients(1, sicker=0.9), make_pipeline(encode, booster).fit(train[INPUTS], train["died"]))
    assert report.tables["drift.performance"]["fitted"][0]
    assert (report.findings[0].code, report.findings[0].severity) == ("feature_drift", "caution")


@pytest.mark.parametrize("task", TASKS)
def test_a_true_model_of_any_task_holds_on_another_mix(task):
    report = reviewed(task, cohort(task), METHODS, cases(task, 1, 1500))
    assert problems(report) == [("feature_drift", "mix")]
    assert report.findings[0].severity == "caution"


def test_a_regression_whose_errors_have_grown_does_not_hold():
    after = cohort("regression")
    after["y"] += np.random.default_rng(5).normal(0, 0.7, len(after))
    report = reviewed("regression", after, METHODS, cases("regression", 1, 1500))
    assert finding(report, "feature_drift").severity == "serious"


@pytest.mark.parametrize(
    "spoil",
    [
        lambda rows: rows.assign(died=np.nan),
        lambda rows: rows.assign(died=rows["died"].mask(rows.index % 10 == 0)),
        lambda rows: rows.head(80),
        lambda rows: patients(1, sicker=1.2, odds=2.5),
        lambda rows: rows.assign(pulse=80.0),
    ],
    ids=["no outcomes", "blank outcomes", "few outcomes", "harm", "stuck column"],
)
def test_drift_stays_serious_without_proof_that_it_is_harmless(review, spoil):
    drift = finding(review(spoil(patients(1, sicker=1.2))), "feature_drift")
    assert drift.severity == "serious" and "holds" not in drift.message


def test_old_outcomes_say_nothing_of_a_shift_in_the_rows_that_await_theirs(review):
    today = pd.Timestamp.today().normalize()
    old = patients(1).assign(seen=today - pd.Timedelta(days=400))
    new = patients(2, sicker=1.8).assign(seen=today - pd.Timedelta(days=5), died=np.nan)
    report = review(pd.concat([old, new]), timestamp="seen", outcome_window="6 months")
    assert finding(report, "feature_drift").severity == "serious"


def some(rows, name, value, every=4):
    return rows.assign(**{name: rows[name].mask(rows.index % every == 0, value)})


FAULTS = {
    "stuck": (lambda rows: rows.assign(age=40.0), "feature_drift", {"age"}),
    "stuck in part": (lambda rows: some(rows, "age", 35.0, 2), "feature_drift", {"age"}),
    "all blank": (lambda rows: rows.assign(urea=np.nan), "missing_drift", {"urea"}),
    "another unit": (lambda rows: rows.assign(urea=rows["urea"] * 2.8), "feature_drift", {"urea"}),
    "swapped": (
        lambda rows: rows.assign(age=rows["pulse"], pulse=rows["age"]),
        "feature_drift",
        {"age", "pulse"},
    ),
    "code": (lambda rows: some(rows, "age", -999), "suspect_values", {"age"}),
    "blanks": (lambda rows: some(rows, "age", np.nan), "missing_drift", {"age"}),
    "spelling": (lambda rows: rows.replace({"ward": {"intensive": "ICU"}}), "new_levels", {"ward"}),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_in_the_feed_leads_and_the_miscalibration_is_folded_beneath_it(review, fault):
    spoil, code, columns = FAULTS[fault]
    report = review(spoil(patients(1)))
    assert problems(report) == [(code, "data")]
    assert set(report.findings[0].subjects) == columns
    assert finding(report, "biased_predictions").cause == code


@pytest.mark.parametrize("fault", ["another unit", "swapped", "stuck"])
def test_with_recorded_scores_the_fault_leads_and_no_gain_is_claimed(fault, tmp_path):
    before, after = (rows.assign(score=risk(rows)) for rows in (patients(0), FAULTS[fault][0](patients(1))))
    before.to_csv(tmp_path / "reference.csv", index=False)
    data = {"target": "died", "reference": tmp_path / "reference.csv"}
    report = audit(None, after, METHODS, model={"column": "score", "threshold": 0.2}, data=data)
    assert problems(report) == [("feature_drift", "data")]
    assert report.findings[0].gain is None


def test_swapped_columns_are_found_by_their_gain_where_one_has_also_moved_honestly(review):
    first = review(FAULTS["swapped"][0](patients(1, sicker=-1.5))).findings[0]
    assert (first.code, first.remedy) == ("feature_drift", "data") and "Swapping" in first.advice


@pytest.mark.parametrize("recorded", [False, True])
def test_a_leak_leads_and_explains_a_perfect_score(recorded):
    rows = patients(1)[["died", "pulse", "urea"]]
    rows["billed"] = rows["died"] + np.random.default_rng(0).normal(0, 0.05, len(rows))
    model, described, data = (lambda rows: expit(20 * rows["billed"] - 10)), {"task": "binary"}, {}
    if recorded:
        model, rows, described = None, rows.assign(score=model(rows)), {"column": "score"}
        data = {"features": ["pulse", "urea", "billed"]}
    report = audit(model, rows, {"performance": {}}, model=described, data={"target": "died", **data})
    assert problems(report)[0] == ("target_leak", "data")
    assert finding(report, "near_perfect").cause == "target_leak"


def mean_loss(rows):
    return -np.log(np.where(rows["died"], risk(rows), 1 - risk(rows))).mean()


def test_the_gains_are_what_mending_the_feed_brings(review):
    true, fresh = patients(1), patients(2, 50_000)
    rescale = FAULTS["another unit"][0]
    gain = review(rescale(true)).findings[0].gain
    assert gain.lower < 1 - mean_loss(fresh) / mean_loss(rescale(fresh)) < gain.upper
    blanked = FAULTS["blanks"][0](true)
    assert review(blanked).findings[0].gain.value == pytest.approx(
        1 - mean_loss(blanked.dropna()) / mean_loss(blanked)
    )
    assert review(true.assign(age=40.0)).findings[0].gain is None


def test_a_stuck_column_does_not_explain_a_level_that_has_moved_for_another_reason(review):
    report = review(patients(1, odds=2.5).assign(pulse=80.0))
    assert finding(report, "biased_predictions").cause is None


def test_a_stuck_column_leads_without_a_reference(review):
    report = review(patients(1).assign(age=40.0), reference=None)
    assert problems(report)[0] == ("constant_features", "data")
    assert finding(report, "biased_predictions").cause == "constant_features"


def test_a_level_that_the_model_never_saw_is_one_problem(review):
    train = patients(0)
    encode = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["ward"]), remainder="passthrough"
    )
    model = make_pipeline(encode, LogisticRegression(max_iter=1000)).fit(train[INPUTS], train["died"])
    assert problems(review(FAULTS["spelling"][0](patients(1)), model)) == [("unseen_levels", "data")]


def test_an_honest_shift_with_a_new_level_of_risk_is_no_fault_of_the_feed(review):
    assert finding(review(patients(1, sicker=0.9, odds=2.5)), "feature_drift").remedy != "data"


def weighted(rows):
    """The true model, with a class weight of 4 left in its probabilities."""
    return 4 * risk(rows) / (1 + 3 * risk(rows))


DIAGNOSED = METHODS | {"diagnosis": {}}


def test_an_older_cohort_is_not_in_another_unit_because_the_model_overpredicts(review):
    report = review(patients(1, sicker=0.9), weighted, DIAGNOSED)
    assert (report.findings[0].code, report.findings[0].remedy) == ("biased_predictions", "level")
    assert finding(report, "feature_drift").remedy == "mix"
    assert finding(report, "prediction_drift").cause == "feature_drift"


def test_performance_does_not_hold_where_an_unshifted_input_has_another_effect(review):
    rows = patients(1, sicker=0.9)
    exchanged = rows.assign(ward=rows["ward"].replace({"intensive": "general", "general": "intensive"}))
    drift = finding(review(exchanged), "feature_drift")
    assert drift.severity == "serious" and "performance holds" not in drift.message


def test_a_constant_that_hardly_matters_does_not_explain_class_weights(review):
    def model(rows):
        return weighted(rows.assign(pulse=80 + rows["pulse"] / 100))

    report = review(patients(1).assign(pulse=80.0), model, DIAGNOSED, reference=None)
    bias = finding(report, "biased_predictions")
    assert (bias.cause, bias.remedy) == (None, "level")
