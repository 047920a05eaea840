"""Each term is in the user's names and units, and the stored tables give the model's predictions."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy.special import expit, softmax
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    KBinsDiscretizer,
    OneHotEncoder,
    PolynomialFeatures,
    SplineTransformer,
    StandardScaler,
    TargetEncoder,
)
from sklearn.tree import DecisionTreeClassifier

from reportgen.methods.coefficients import compute
from reportgen.render.sections import summary
from tests.methods.coefficients.loans import audited, facts, loans, pipeline, terms, unpenalised

LOANS = loans()
NUMBERS = ["age", "income"]


@pytest.fixture
def cards(monkeypatch):
    seen = []
    monkeypatch.setattr(compute, "with_scorecard", lambda result, _, __, card: seen.append(card) or result)
    return seen


def card_sum(card, rows):
    binned = sum(each.effects[each.assign(rows)] for each in card.characteristics)
    return card.intercept + binned + card.other_effects(rows).sum(axis=1).to_numpy()


def test_scaled_columns_are_restated_in_the_users_units(tmp_path):
    scaled = make_pipeline(OneHotEncoder(drop="first", sparse_output=False), StandardScaler())
    model = pipeline(LOANS, (StandardScaler(), NUMBERS), (scaled, ["region"]))
    table = terms(audited(model, loans(seed=1), tmp_path, LOANS))
    expected = smf.logit("y ~ age + income + region", LOANS).fit(disp=0)
    order = ["Intercept", "age", "income", "region[T.north]", "region[T.south]"]
    assert list(table.index) == ["(intercept)", "age", "income", "region: north", "region: south"]
    np.testing.assert_allclose(table["estimate"], expected.params[order], rtol=1e-6)
    np.testing.assert_allclose(table[["lower", "upper"]], expected.conf_int().loc[order], rtol=1e-5)
    np.testing.assert_allclose(table["ratio"][1:], np.exp(expected.params[order[1:]]), rtol=1e-6)
    assert table.loc["region: south", ["feature", "band", "base"]].tolist() == ["region", "south", "east"]


@pytest.mark.parametrize(("right", "bands"), [(False, "under 25000.5"), (True, "25000.5 or less")])
def test_the_edges_of_bins_are_exact_and_closed_on_their_own_side(right, bands, cards):
    # The audited rows reach neither the first bin of age nor the last.
    def binned(edges):
        step = FunctionTransformer(np.digitize, kw_args={"bins": edges, "right": right})
        return make_pipeline(step, OneHotEncoder(drop="first"))

    model = pipeline(LOANS, (binned([25, 40, 70]), ["age"]), (binned([25000.5, 40000]), ["income"]))
    rows = LOANS[LOANS["age"].between(30, 60)].reset_index(drop=True)
    report = audited(model, rows)
    coding = report.tables["coefficients.coding"].query("covers == 'range'")
    assert coding["high"].dropna().tolist() == [25, 40, 70, 25000.5, 40000]
    assert set(coding.dropna(subset="high")["up_to_high"]) == {right}
    age, income = cards[0].characteristics
    assert (age.ranges, age.bands[1]) == (4, "26 to 40" if right else "25 to 39")
    assert income.bands[0].replace(",", "") == bands
    np.testing.assert_allclose(card_sum(cards[0], LOANS), model.decision_function(LOANS[NUMBERS]))


def test_learnt_edges_blanks_and_rare_or_unseen_levels(cards):
    frame = LOANS.assign(income=LOANS["income"].mask(LOANS.index % 9 == 0), visits=LOANS.index % 3)
    frame.loc[:5, "region"] = ["isle", "moor"] * 3
    model = pipeline(
        frame,
        (KBinsDiscretizer(4, strategy="uniform"), ["age"]),
        (make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()), ["income"]),
        (OneHotEncoder(min_frequency=10, handle_unknown="ignore"), ["region"]),
        ("passthrough", ["visits"]),
        final=LogisticRegression(),
    )
    rows = frame.assign(region=frame["region"].mask(frame.index % 100 == 7, "abroad"))
    report = audited(model, rows)
    table, coding = terms(report), report.tables["coefficients.coding"]
    edges = model[0].transformers_[0][1].bin_edges_[0][1:-1]
    assert coding.query("feature == 'age'")["high"].dropna().tolist() == edges.tolist()
    assert table.loc[["visits", "income", "income: (missing)"], "kind"].tolist() == [
        "linear",
        "linear",
        "indicator",
    ]
    assert coding.query("term == 'income'")["value"].item() == pytest.approx(frame["income"].mean())
    assert "region: isle, moor" in table.index and facts(report)["terms_from_model"] == 0
    assert [each.feature for each in cards[0].characteristics] == ["age", "region"]
    region = cards[0].characteristics[1]
    assert region.bands[region.assign(rows)[7]] == "(other levels)"
    np.testing.assert_allclose(
        card_sum(cards[0], rows), model.decision_function(rows[model.feature_names_in_])
    )


def test_logs_powers_encodings_and_splines(cards):
    frame = LOANS.assign(
        **dict(zip("abc", np.random.default_rng(0).normal(size=(3, len(LOANS))), strict=True))
    )
    model = pipeline(
        frame,
        (make_pipeline(FunctionTransformer(np.log), StandardScaler()), ["income"]),
        (SplineTransformer(n_knots=2, degree=2, include_bias=False), ["age"]),
        (PolynomialFeatures(2), ["a", "b"]),
        (TargetEncoder(), ["region"]),
        final=LogisticRegression(),
    )
    report = audited(model, frame)
    table = terms(report)
    assert table["kind"].to_dict() == {
        "(intercept)": "intercept",
        "log(income)": "log",
        "age, transformed 1": "other",
        "age, transformed 2": "other",
        "a": "linear",
        "a²": "square",
        "b": "linear",
        "b²": "square",
        "a × b": "product",
        "region, encoded": "encoded",
    }
    assert table.loc["log(income)", "estimate"] == pytest.approx(
        model[-1].coef_[0, 0] / np.log(frame["income"]).std(ddof=0)
    )
    assert facts(report)["terms_from_model"] == 2
    np.testing.assert_allclose(
        card_sum(cards[0], frame), model.decision_function(frame[model.feature_names_in_])
    )


def test_signs_are_those_of_the_positive_class():
    model = smf.glm("y ~ age", LOANS, family=sm.families.Binomial(sm.families.links.CLogLog())).fit()
    report = audited(model, LOANS, model={"positive_class": "0"})
    np.testing.assert_allclose(terms(report)["estimate"], -model.params)
    assert facts(report)["link"] == "loglog" and terms(report)["ratio"].isna().all()
    # A formula models the first level of an outcome in words.
    words = LOANS.assign(y=LOANS["y"].map({0: "no", 1: "yes"}))
    model = smf.glm("y ~ age", words, family=sm.families.Binomial()).fit()
    assert terms(audited(model, words)).loc["age", "estimate"] == pytest.approx(-model.params["age"])


def test_wrappers_dummies_and_scores():
    dummies = pd.get_dummies(LOANS[["age", "region"]], drop_first=True)
    search = GridSearchCV(LogisticRegression(), {"C": [1]}, cv=2)
    model = FixedThresholdClassifier(search, threshold=0.3).fit(dummies, LOANS["y"])
    table = terms(audited(model, LOANS))
    np.testing.assert_allclose(table["estimate"][1:], model.estimator_.best_estimator_.coef_[0])
    assert table.loc["region: south", "base"] == "east"
    report = audited(RidgeClassifier().fit(LOANS[NUMBERS], LOANS["y"]), LOANS)
    assert facts(report)["link"] == "identity"


def test_each_class_has_its_terms():
    frame = LOANS.assign(y=LOANS["y"] + (LOANS.index % 3 == 0))
    model = pipeline(frame, (StandardScaler(), NUMBERS), final=LogisticRegression())
    table = terms(audited(model, frame))["estimate"].to_numpy().reshape(3, 3)
    rebuilt = softmax(np.c_[np.ones(len(frame)), frame[NUMBERS]] @ table.T, axis=1)
    np.testing.assert_allclose(rebuilt, model.predict_proba(frame[NUMBERS]))


class Floored(LogisticRegression):
    def predict_proba(self, rows):
        floored = np.maximum(expit(self.decision_function(rows)), 0.15)
        return np.c_[1 - floored, floored]


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (Floored(), "rebuilt from them differ"),
        (CalibratedClassifierCV(LogisticRegression(), cv=2), "A calibrator"),
        (TransformedTargetRegressor(LinearRegression(), transformer=StandardScaler()), "transformed target"),
    ],
)
def test_a_model_that_does_more_than_add_up_is_not_tabulated(model, reason):
    frame = LOANS.assign(income=LOANS["income"] / 1e4)
    result = audited(model.fit(frame[NUMBERS], frame["y"]), frame).results["coefficients"]
    assert result.status == "not_applicable" and reason in result.notes[0]


def test_page_one_misses_the_method_only_for_a_linear_model():
    tree = audited(DecisionTreeClassifier(max_depth=2).fit(LOANS[NUMBERS], LOANS["y"]), LOANS)
    assert tree.results["coefficients"].status == "not_applicable"
    assert summary._unmeasured(tree) == []
    floored = audited(Floored().fit(LOANS[["age"]], LOANS["age"] < 30), LOANS)
    assert summary._unmeasured(floored) == ["Coefficients"]


def test_components_of_several_inputs_are_kept_apart():
    model = make_pipeline(StandardScaler(), PCA(2), unpenalised()).fit(LOANS[NUMBERS], LOANS["y"])
    table = terms(audited(model, LOANS))
    assert table["feature"][1:].tolist() == ["age × income"] * 2
    np.testing.assert_allclose(table["estimate"][1:], model[-1].coef_[0])


def test_words_and_very_many_levels_are_counted_and_not_listed():
    rng = np.random.default_rng(0)
    frame = LOANS.assign(
        remark=[" ".join(f"word{at}" for at in row) for row in rng.integers(0, 3000, (len(LOANS), 4))],
        street=[f"lane{at}" for at in rng.integers(0, 600, len(LOANS))],
    )
    branches = (
        (CountVectorizer(), "remark"),
        (OneHotEncoder(handle_unknown="ignore"), ["street"]),
        (StandardScaler(), ["age"]),
    )
    model = pipeline(frame, *branches, final=LogisticRegression(max_iter=5, tol=1))
    report = audited(model, frame)
    assert terms(report)["columns"].sum() == model[-1].coef_.size + 1 and len(terms(report)) == 4
    stored = json.dumps(report.results["coefficients"].to_dict())
    assert "word" not in stored and "lane" not in stored


@pytest.mark.filterwarnings("ignore:The design matrix is rank-deficient")
def test_a_rare_level_is_not_named_where_rows_are_withheld():
    frame = LOANS.assign(region=LOANS["region"].mask(LOANS.index < 3, "atoll").mask(LOANS.index == 9, "zoo"))
    model = smf.ols("y ~ region * age", frame).fit()
    report = audited(model, frame, output={"include_rows": False})
    stored = json.dumps(report.results["coefficients"].to_dict())
    assert "atoll" not in stored and "zoo" not in stored and "region[T.south]" in terms(report).index


def test_an_identifier_is_never_listed_by_value():
    model = pipeline(LOANS, (OneHotEncoder(drop="first"), ["region"]), (StandardScaler(), ["age"]))
    report = audited(model, LOANS, data={"identifiers": {"region": True}}, compute={"budget": "10min"})
    assert list(terms(report).index) == ["(intercept)", "region, not listed", "age"]
    assert "south" not in json.dumps(report.results["coefficients"].to_dict())
