"""Separation, collinearity and signs against the outcomes: what is found, and how the page says it."""

import re
from html import unescape

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from reportgen.render.html import report_draft
from tests.methods.coefficients.loans import audited, facts, loans, pipeline, terms, unpenalised
from tests.support import finding

pytestmark = pytest.mark.filterwarnings("ignore")

LOANS = loans()
NO_EVENTS = LOANS.assign(region=LOANS["region"].mask((LOANS["y"] == 0) & (LOANS.index % 20 == 0), "west"))
WITHHELD = ["lower", "upper", "p_value", "std_error", "ratio"]


@pytest.mark.parametrize("is_removed", [False, True])
def test_a_level_with_no_events_loses_only_its_own_figures(is_removed):
    model = smf.glm("y ~ age + region", NO_EVENTS, family=sm.families.Binomial()).fit()
    error = model.bse["age"]
    if is_removed:
        model.remove_data()
    report = audited(
        model, NO_EVENTS if not is_removed else NO_EVENTS.assign(y=NO_EVENTS["y"][::-1].to_numpy())
    )
    table = terms(report)
    assert table.index[table["separated"]].tolist() == ["region[T.west]"]
    assert table.loc["region[T.west]", WITHHELD].isna().all()
    assert table.loc["age", "std_error"] == pytest.approx(error)
    found = finding(report, "separation")
    assert (found.severity, list(found.subjects)) == (
        "caution",
        ["region"],
    ) and "quasi-perfect" in found.message


@pytest.mark.parametrize(
    ("final", "has_reference"), [(LogisticRegression(C=np.inf), True), (LogisticRegression(), False)]
)
def test_perfect_separation_gives_no_ratio(final, has_reference, tmp_path):
    frame = LOANS.assign(y=(LOANS["age"] + LOANS["income"] / 2000 > 60).astype(int))
    model = pipeline(frame, (StandardScaler(), ["age", "income"]), final=final)
    report = audited(model, frame, tmp_path, frame if has_reference else None)
    assert terms(report)[WITHHELD].isna().all(axis=None)
    assert "(perfect separation)" in finding(report, "separation").message


def test_a_level_with_no_events_only_in_other_rows_than_the_fitted_ones_is_no_separation(tmp_path):
    fitted_on = NO_EVENTS.assign(y=NO_EVENTS["y"].mask(NO_EVENTS.index % 100 == 0, 1))
    model = pipeline(fitted_on, (OneHotEncoder(drop="first"), ["region"]))
    assert finding(audited(model, NO_EVENTS), "separation") is None
    assert finding(audited(model, NO_EVENTS, tmp_path, NO_EVENTS), "separation") is None
    for final, severity in ((LogisticRegression(C=np.inf), "caution"), (LogisticRegression(), "note")):
        model = pipeline(NO_EVENTS, (OneHotEncoder(drop="first"), ["region"]), final=final)
        assert finding(audited(model, LOANS, tmp_path, NO_EVENTS), "separation").severity == severity


def test_a_near_copy_is_named_with_its_vif():
    frame = LOANS.assign(tenure=LOANS["age"] + np.random.default_rng(0).normal(size=len(LOANS)))
    report = audited(smf.logit("y ~ age + tenure + income", frame).fit(disp=0), frame)
    assert set(finding(report, "collinear_terms").subjects) == {"age", "tenure"}
    frame["tenure"] = frame["age"] - 18
    report = audited(smf.ols("y ~ age + tenure + income", frame).fit(), frame)
    assert terms(report)["collinear"].tolist() == [False, True, True, False]
    assert "exact combinations" in facts(report)["no_errors"]
    assert "exactly" in finding(report, "collinear_terms").message


def confounded(seed=0):
    """`a` lowers the risk, but goes with `b`, which raises it by more."""
    a, noise, c, chance = (
        *np.random.default_rng(seed).normal(size=(3, 2000)),
        np.random.default_rng(seed + 1).random(2000),
    )
    frame = pd.DataFrame({"a": a, "b": a + 0.7 * noise, "c": c})
    return frame.assign(y=(chance < expit(frame @ [-0.7, 1.5, 0.8])).astype(int))


@pytest.mark.parametrize("methods", [{}, {"diagnosis": {}}])
def test_a_reversed_sign_is_told_from_a_confounded_one(methods):
    frame = confounded()
    model = unpenalised().fit(frame[["a", "b", "c"]], frame["y"])
    model.coef_[0, 2] *= -1
    report = audited(model, confounded(2), methods=methods)
    assert terms(report)["opposes"].dropna().to_dict() == {"a": "raw_rates", "c": "outcomes"}
    assert {found.section for found in report.findings} <= {"diagnosis"}


def test_terms_of_no_effect_are_not_marked():
    rng = np.random.default_rng(0)
    frames = [pd.DataFrame(rng.normal(size=(500, 30))).add_prefix("x") for _ in range(2)]
    model = unpenalised().fit(frames[0], rng.integers(0, 2, 500))
    assert terms(audited(model, frames[1].assign(y=rng.integers(0, 2, 500))))["opposes"].isna().all()


def section(report):
    html = report_draft(report).filled.html
    text = re.search(r'<section id="coefficients".*?</section>', html, re.S)[0]
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", text)).split())


def test_the_page_gives_a_usable_ratio_the_base_and_the_way_to_the_diagnosis():
    model = smf.logit("y ~ income + region + age", LOANS.assign(age=93 - LOANS["age"])).fit(disp=0)
    text = section(audited(model, LOANS, data={"labels": {"income": "Income (€)"}}))
    assert "Income (€) (ratio per 10,000)" in text and f"{np.exp(1e4 * model.params['income']):.2f}" in text
    assert "region: south (against east)" in text
    assert "contradict the sign given to age. The diagnosis, which" in text


def test_separation_is_seen_although_the_reference_is_not_the_training_data(tmp_path):
    model = pipeline(NO_EVENTS, (OneHotEncoder(drop="first"), ["region"]))
    report = audited(model, loans(seed=1), tmp_path, loans(seed=2))
    assert list(finding(report, "separation").subjects) == ["region"]
    assert terms(report).loc["region: west", WITHHELD].isna().all()
