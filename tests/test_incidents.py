"""Incidents with a known cause, from the files to the findings: the report must lead with that cause."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import GammaRegressor, LinearRegression, LogisticRegression
from sklearn.metrics import log_loss, mean_gamma_deviance, mean_squared_error
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from reportgen.contract.registry import built_in
from reportgen.results.problems import problems_of
from tests.support import audit, finding

# These raise nothing above a note.
EXPLAINERS = ("pdp", "ice", "ale", "regions", "interaction", "surrogate", "shapley")
ROWS = 5000


@pytest.fixture
def audited(tmp_path):
    def run(predictor, rows, reference, *, methods=None, **model):
        reference.to_csv(tmp_path / "reference.csv", index=False)
        chosen = {name: {} for name in built_in().methods if name not in EXPLAINERS} | (methods or {})
        data = {"target": "y", "reference": str(tmp_path / "reference.csv")}
        report = audit(predictor, rows, chosen, data=data, model=model)
        assert [check.code for check in report.checks if check.status == "error"] == []
        return report

    return run


def inputs(rows):
    return rows.drop(columns="y")


def fitted(learner, rows):
    encode = make_column_transformer(
        (StandardScaler(), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    return make_pipeline(encode, learner).fit(inputs(rows), rows["y"])


def risk(model, rows):
    return model.predict_proba(rows[model.feature_names_in_])[:, 1]


def recalibrated(probabilities, rows):
    log_odds = logit(probabilities)[:, None]
    return LogisticRegression(C=1e9).fit(log_odds, rows["y"]).predict_proba(log_odds)[:, 1]


def share_removed(loss, rows, before, after):
    return 1 - loss(rows["y"], after) / loss(rows["y"], before)


def problems(report):
    return [problem for problem in problems_of(report.findings) if problem.severity != "note"]


def only_problem(report, codes, *columns):
    """The one problem above a note, whose cause must be the first finding and name just these columns."""
    found = problems(report)
    assert [problem.cause.code for problem in found] in [[code] for code in codes.split(" or ")]
    (problem,) = found
    assert problem.cause == report.findings[0]
    assert problem.cause.severity != "note"
    if columns:
        assert set(problem.cause.subjects) == set(columns)
    assert [symptom.advice for symptom in problem.symptoms if symptom.advice] == []
    return problem


def symptoms(problem):
    return {symptom.code for symptom in problem.symptoms}


def patients(seed, *, mean_age=62):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(
        {
            "age": rng.normal(mean_age, 13, ROWS).round(),
            "pressure": rng.normal(130, 18, ROWS).round(),
            "creatinine": rng.lognormal(0, 0.3, ROWS).round(2),
            "diabetic": rng.binomial(1, 0.3, ROWS),
        }
    )
    log_odds = -3.6 + 0.1 * (rows["age"] - 62) + 0.03 * (rows["pressure"] - 130)
    log_odds += 1.2 * rows["creatinine"] + 1.3 * rows["diabetic"]
    return rows.assign(y=rng.binomial(1, expit(log_odds)))


def test_a_constant_served_in_place_of_age_is_an_ignored_input(audited):
    reference, rows = patients(1), patients(2)
    model = fitted(LogisticRegression(), reference)

    def served(frame):
        return risk(model, frame.assign(age=60))

    report = audited(served, rows, reference)

    problem = only_problem(report, "input_ignored", "age")
    assert problem.severity == "serious"
    assert symptoms(problem) >= {"biased_predictions", "miscalibrated", "biased_segment"}
    restoring = share_removed(log_loss, rows, served(rows), risk(model, rows))
    recalibrating = share_removed(log_loss, rows, served(rows), recalibrated(served(rows), rows))
    assert restoring > 3 * recalibrating > 0.06
    assert problem.cause.gain.value == pytest.approx(restoring, abs=0.01)
    gains = report.tables["diagnosis.remedies"].set_index("remedy")["gain"]
    assert gains["recalibration"] == pytest.approx(recalibrating, abs=0.005)


def test_swapped_codes_of_a_yes_or_no_input_are_a_wrong_sign(audited):
    reference, rows = patients(3), patients(4)
    model = fitted(LogisticRegression(), reference)

    def served(frame):
        return risk(model, frame.assign(diabetic=1 - frame["diabetic"]))

    problem = only_problem(audited(served, rows, reference), "wrong_sign", "diabetic")

    assert symptoms(problem) >= {"biased_predictions", "miscalibrated", "biased_segment"}
    restoring = share_removed(log_loss, rows, served(rows), risk(model, rows))
    assert problem.cause.gain.value == pytest.approx(restoring, abs=0.01)


def accounts(seed, *, effect_of_arrears, tie_to_utilisation):
    rng = np.random.default_rng(seed)
    use, months = rng.normal(size=(2, ROWS))
    arrears = rng.binomial(1, expit(-2.5 + tie_to_utilisation * use))
    rows = pd.DataFrame(
        {
            "utilisation": (50 + 12 * use).round(1),
            "months_on_book": (60 + 14 * months).round(),
            "arrears": np.where(arrears, "in arrears", "clean"),
        }
    )
    return rows.assign(y=rng.binomial(1, expit(-2 + 1.3 * use - 0.6 * months + effect_of_arrears * arrears)))


def audited_with_reasons(audited, model, rows, reference):
    return audited(
        model, rows, reference, methods={"shapley": {"explain": "adverse"}}, favourable="0", threshold=0.3
    )


def assert_spoiled_reasons_are_counted(report, model, rows):
    """With three inputs, every refused account that is clean is told that arrears count against it."""
    wrongly_told = ((risk(model, rows) >= 0.3) & (rows["arrears"] == "clean")).sum()
    reasons = report.tables["shapley.reasons"].query("feature == 'arrears'")
    assert (reasons["value"] == "clean").sum() == wrongly_told > 100
    message = report.findings[0].message
    assert "reason" in message
    assert f"{wrongly_told:,}" in message


def test_a_scorecard_that_rewards_arrears_has_a_wrong_sign(audited):
    reference, rows = (accounts(seed, effect_of_arrears=2, tie_to_utilisation=0) for seed in (5, 6))
    sound, model = (fitted(LogisticRegression(), reference) for _ in range(2))
    # The points for "clean" and "in arrears" were entered wrongly, and the base points are about right.
    model[-1].coef_[0, -2:] = [0.2, -0.2]
    model[-1].intercept_[:] = -1.9

    report = audited_with_reasons(audited, model, rows, reference)

    cause = only_problem(report, "wrong_sign", "arrears").cause
    assert "unadjusted" not in cause.message
    restoring = share_removed(log_loss, rows, risk(model, rows), risk(sound, rows))
    assert cause.gain.value == pytest.approx(restoring, abs=0.01)
    assert_spoiled_reasons_are_counted(report, model, rows)


def test_a_sign_flipped_by_a_correlated_input_opposes_only_the_raw_rates(audited):
    reference, rows = (accounts(seed, effect_of_arrears=-0.5, tie_to_utilisation=3) for seed in (7, 8))
    model = fitted(LogisticRegression(), reference)
    bad_rates = rows.groupby("arrears")["y"].mean()
    assert bad_rates["in arrears"] > 2 * bad_rates["clean"]
    assert (risk(model, rows.assign(arrears="in arrears")) < risk(model, rows.assign(arrears="clean"))).all()

    report = audited_with_reasons(audited, model, rows, reference)

    problem = only_problem(report, "wrong_sign", "arrears")
    assert problem.severity == "caution"
    assert "unadjusted" in problem.cause.message
    assert_spoiled_reasons_are_counted(report, model, rows)


def workers(seed):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(
        {
            "experience": rng.integers(0, 46, ROWS),
            "schooling": rng.integers(8, 19, ROWS),
            "union": rng.binomial(1, 0.2, ROWS),
        }
    )
    wage = 1.2 * rows["schooling"] + 0.62 * rows["experience"] - 0.011 * rows["experience"] ** 2
    return rows.assign(y=5 + wage + 2 * rows["union"] + rng.normal(0, 5, ROWS))


def test_a_straight_line_through_a_curved_effect_is_misspecified(audited):
    reference, rows = workers(9), workers(10)
    model = fitted(LinearRegression(), reference)
    curved_reference, curved_rows = (
        part.assign(square=part["experience"] ** 2) for part in (reference, rows)
    )
    better = fitted(LinearRegression(), curved_reference).predict(inputs(curved_rows))

    problem = only_problem(audited(model, rows, reference), "misspecified_effect", "experience")

    assert problem.severity == "caution"
    curving = share_removed(mean_squared_error, rows, model.predict(inputs(rows)), better)
    assert problem.cause.gain.value == pytest.approx(curving, abs=0.015)


def machines(seed):
    """Friedman's first test function, in which five inputs matter and two interact."""
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(rng.random((ROWS, 5)).round(3), columns=["load", "speed", "heat", "wear", "damp"])
    output = 10 * np.sin(np.pi * rows["load"] * rows["speed"]) + 20 * (rows["heat"] - 0.5) ** 2
    return rows.assign(y=output + 10 * rows["wear"] + 5 * rows["damp"] + rng.normal(0, 1, ROWS))


def test_an_undertrained_booster_loses_to_the_benchmark(audited):
    reference, rows = machines(11), machines(12)
    model = fitted(HistGradientBoostingRegressor(max_iter=12, max_depth=3, random_state=0), reference)
    trained = fitted(HistGradientBoostingRegressor(random_state=0), reference).predict(inputs(rows))

    report = audited(model, rows, reference)

    problem = only_problem(report, "benchmark_better")
    assert "miscalibrated" in symptoms(problem)
    stopped = model.predict(inputs(rows))
    training = share_removed(mean_squared_error, rows, stopped, trained)
    line = np.polyval(np.polyfit(stopped, rows["y"], 1), stopped)
    assert training > 2 * share_removed(mean_squared_error, rows, stopped, line)
    assert problem.cause.gain.value == pytest.approx(training, abs=0.05)
    assert report.metrics["benchmark.gain"].value == pytest.approx(training, abs=0.05)


def test_outcomes_joined_to_the_wrong_rows_are_suspect(audited):
    rng = np.random.default_rng(13)
    sources = ["north", "south", "east", "west"]
    reference, rows = (machines(seed).assign(source=rng.choice(sources, ROWS)) for seed in (14, 15))
    model = fitted(HistGradientBoostingRegressor(max_iter=60, random_state=0), reference)
    is_west = rows["source"] == "west"
    rows.loc[is_west, "y"] = rng.permutation(rows.loc[is_west, "y"])

    problem = only_problem(audited(model, rows, reference), "suspect_outcomes", "source")

    assert "west" in problem.cause.message
    assert problem.cause.remedy == "defect"
    errors = (rows["y"] - model.predict(inputs(rows))) ** 2
    assert problem.cause.gain.value == pytest.approx(1 - errors[~is_west].mean() / errors.mean(), abs=0.01)


def borrowers(seed):
    """About 3% default."""
    rng = np.random.default_rng(seed)
    earning, debt, years = rng.normal(size=(3, ROWS))
    rows = pd.DataFrame(
        {
            "income": (52_000 + 11_000 * earning).round(),
            "debt_ratio": (0.4 + 0.09 * debt).round(3),
            "years_employed": (12 + 2.5 * years).round(),
        }
    )
    return rows.assign(y=rng.binomial(1, expit(-4.1 - 0.7 * earning + 0.8 * debt - 0.4 * years)))


def test_class_weights_left_in_are_one_problem_that_recalibration_removes(audited):
    reference, rows = borrowers(16), borrowers(17)
    model = fitted(LogisticRegression(class_weight="balanced"), reference)

    report = audited(model, rows, reference)

    problem = only_problem(report, "biased_predictions or miscalibrated")
    assert problem.severity == "serious"
    assert problem.cause.remedy in ("level", "recalibration")
    assert {member.code for member in problem.findings} >= {"biased_predictions", "miscalibrated"}
    assert finding(report, "cliff") is None
    weighted = risk(model, rows)
    recalibrating = share_removed(log_loss, rows, weighted, recalibrated(weighted, rows))
    assert problem.cause.gain.value == pytest.approx(recalibrating, abs=0.01)


def houses(seed):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(
        {
            "size": rng.normal(size=ROWS).round(2),
            "district": rng.choice(["centre", "harbour", "hills", "suburb"], ROWS),
            "kind": rng.choice(["flat", "loft", "terrace", "semi", "detached"], ROWS),
        }
    )
    log_mean = (
        12 + 0.7 * rows["size"] + 0.3 * (rows["district"] == "centre") + 0.4 * (rows["kind"] == "detached")
    )
    return rows.assign(y=rng.gamma(16, np.exp(log_mean) / 16).round(2))


def test_a_mispriced_pair_of_levels_is_judged_by_its_ratio(audited):
    reference, rows = houses(18), houses(19)
    model = fitted(GammaRegressor(alpha=0), reference)

    def is_in_pair(frame):
        return (frame["district"] == "harbour") & (frame["kind"] == "loft")

    def served(frame):
        return model.predict(frame) * np.where(is_in_pair(frame), 0.71, 1)

    prices = served(inputs(rows))
    assert (rows["y"] - prices)[is_in_pair(rows)].mean() < 0.3 * rows["y"].std()

    problem = only_problem(audited(served, rows, reference), "biased_segment", "district", "kind")

    assert problem.severity == "caution"
    assert problem.cause.remedy == "segment"
    # The deviance suits these prices, and the squared error is the default for a model that states no link.
    naive = [
        share_removed(loss, rows, prices, model.predict(inputs(rows)))
        for loss in (mean_gamma_deviance, mean_squared_error)
    ]
    assert any(problem.cause.gain.lower < gain < problem.cause.gain.upper for gain in naive)


def test_a_blank_that_all_but_rules_out_a_rare_default_is_risky(audited):
    reference, rows = borrowers(20), borrowers(21)
    model = fitted(LogisticRegression(), reference)

    def served(frame):
        return risk(model, frame.fillna({"income": 170_000}))

    assert rows["y"].mean() == pytest.approx(0.03, abs=0.006)
    assert served(rows.assign(income=np.nan)).mean() < served(rows).mean() / 500

    problem = only_problem(audited(served, rows, reference), "risky_missing", "income")

    assert problem.severity == "caution"


def test_another_case_mix_on_which_the_model_holds_is_not_serious(audited):
    reference, cohort = patients(22), patients(23, mean_age=73)
    model = fitted(LogisticRegression(), reference)
    own_fit = fitted(LogisticRegression(), cohort)
    assert share_removed(log_loss, cohort, risk(model, cohort), risk(own_fit, cohort)) < 0.005

    report = audited(model, cohort, reference)

    problem = only_problem(report, "feature_drift", "age")
    assert report.metrics["drift.psi.age"].lower > 0.25
    assert problem.severity == "caution"
    assert "performance holds" in problem.cause.message
    assert "feed" not in problem.cause.advice
