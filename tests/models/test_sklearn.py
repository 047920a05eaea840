import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.cluster import KMeans
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    StackingRegressor,
    VotingClassifier,
)
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, TargetEncoder
from sklearn.svm import SVC, LinearSVC

from reportgen.audit.inputs import open_inputs
from reportgen.config.loading import load_config
from tests.models.helpers import (
    FEATURES,
    NUMBERS,
    dumped,
    encoded,
    in_memory,
    loans,
    opened,
    predictions,
    refusal,
)

TABLE = loans()
X = TABLE[FEATURES]


def chosen(inputs):
    model = inputs.model
    return np.array(model.classes)[model.decide(model.predict(inputs.data.frame))]


def levels_of(inputs):
    return {column.name: column.levels for column in inputs.model.expectations.columns}


CLASSIFIERS = {
    "pipeline": lambda: encoded(LogisticRegression()),
    "search": lambda: GridSearchCV(encoded(LogisticRegression()), {"logisticregression__C": [0.1, 1]}, cv=2),
    "search as last step": lambda: encoded(GridSearchCV(LogisticRegression(), {"C": [0.1, 1]}, cv=2)),
    "calibrated": lambda: CalibratedClassifierCV(encoded(LinearSVC()), cv=2),
    "frozen": lambda: CalibratedClassifierCV(FrozenEstimator(encoded(LinearSVC()).fit(X, TABLE.risk))),
    "vote": lambda: VotingClassifier([("a", encoded(LogisticRegression()))], voting="soft"),
    "target encoder": lambda: make_pipeline(
        make_column_transformer((TargetEncoder(), ["region"]), remainder="passthrough"), LogisticRegression()
    ),
    "native categories": lambda: HistGradientBoostingClassifier(max_iter=5, categorical_features=["region"]),
}


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_a_classifier_gives_its_own_probabilities_and_tells_its_levels(name, tmp_path):
    model = CLASSIFIERS[name]().fit(X, TABLE.risk)
    inputs = opened(dumped(model, tmp_path), TABLE, "risk")
    assert (inputs.model.task, inputs.model.classes, inputs.model.outputs) == (
        "binary",
        ("bad", "good"),
        ("good",),
    )
    assert levels_of(inputs) == {"yearly income": None, "age": None, "region": ("007", "NA", "west")}
    np.testing.assert_allclose(predictions(inputs), model.predict_proba(X)[:, 1], rtol=1e-12)


@pytest.mark.parametrize(
    "model",
    [
        TransformedTargetRegressor(encoded(Ridge()), func=np.arcsinh, inverse_func=np.sinh),
        StackingRegressor([("a", encoded(Ridge())), ("b", encoded(Ridge(9)))], cv=2),
    ],
)
def test_a_wrapped_regressor_gives_its_own_predictions(model, tmp_path):
    inputs = opened(dumped(model.fit(X, TABLE.amount), tmp_path), TABLE, "amount")
    assert inputs.model.outputs == ("amount",)
    np.testing.assert_allclose(predictions(inputs), model.predict(X), rtol=1e-12)


def test_the_engine_sees_through_a_search_and_the_users_object_is_untouched():
    model = encoded(GridSearchCV(LogisticRegression(), {"C": [0.1]}, cv=2)).fit(X, TABLE.risk)
    gate = in_memory(model, TABLE).model
    assert type(gate.estimator[-1]) is LogisticRegression
    assert type(model[-1]) is GridSearchCV
    assert gate.description["kind"] == "Pipeline ending in GridSearchCV around LogisticRegression"
    assert gate.description["parameters"] == {"C": "0.1"}


@pytest.mark.parametrize("positive", ["good", "bad"])
@pytest.mark.parametrize("label", [None, "good", "bad"])
@pytest.mark.parametrize(("method", "threshold"), [("predict_proba", 0.3), ("decision_function", 0.7)])
def test_a_fixed_threshold_decides_as_its_wrapper_does(positive, label, method, threshold):
    # Ten trees give probabilities that lie exactly on the threshold.
    inner = RandomForestClassifier(10, random_state=0) if method == "predict_proba" else LogisticRegression()
    wrapper = FixedThresholdClassifier(
        encoded(inner), threshold=threshold, pos_label=label, response_method=method
    )
    wrapper.fit(X[:100], TABLE.risk[:100])
    assert list(chosen(in_memory(wrapper, TABLE, positive_class=positive))) == list(wrapper.predict(X))


def test_a_tuned_threshold_is_the_default_and_the_config_replaces_it():
    model = encoded(TunedThresholdClassifierCV(LogisticRegression(), scoring="f1", cv=2)).fit(X, TABLE.repaid)
    inputs = in_memory(model, TABLE)
    assert inputs.model.threshold == model[-1].best_threshold_ != 0.5
    assert list(chosen(inputs)) == [str(label) for label in model.predict(X)]
    assert in_memory(model, TABLE, threshold=0.9).model.threshold == 0.9


@pytest.mark.parametrize("target", ["risk", "band"])
def test_a_decision_function_gives_scores(target):
    model = encoded(RidgeClassifier()).fit(X, TABLE[target])
    inputs = in_memory(model, TABLE, target)
    assert not inputs.model.gives_probabilities
    np.testing.assert_allclose(predictions(inputs), model.decision_function(X))
    assert list(chosen(inputs)) == [str(label) for label in model.predict(X)]


def test_three_pairwise_scores_are_not_taken_for_three_classes():
    pairwise = encoded(SVC(decision_function_shape="ovo")).fit(X, TABLE.band)
    by_class = encoded(SVC()).fit(X, TABLE.band)
    np.testing.assert_allclose(predictions(in_memory(pairwise, TABLE)), by_class.decision_function(X))
    assert pairwise[-1].decision_function_shape == "ovo"


def test_a_model_fitted_on_an_array_takes_the_listed_features_in_order(tmp_path, recwarn):
    model = LinearRegression().fit(X[NUMBERS].to_numpy(), TABLE.amount)
    inputs = opened(dumped(model, tmp_path), TABLE, "amount", data={"features": NUMBERS})
    np.testing.assert_allclose(predictions(inputs), model.predict(X[NUMBERS].to_numpy()))
    assert not recwarn.list


def test_levels_are_followed_through_imputers_and_nested_steps(tmp_path):
    table = TABLE.assign(region=TABLE.region.mask(TABLE.age < 25), code=TABLE.band * 10)
    first = ColumnTransformer(
        [("a", SimpleImputer(strategy="most_frequent"), ["code"]), ("b", "passthrough", ["region"])],
        remainder="passthrough",
    )
    second = ColumnTransformer(
        [
            ("a", make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder()), [1]),
            ("b", OrdinalEncoder(categories=[[0, 10, 20]]), [0]),
        ],
        remainder="passthrough",
    )
    columns = table[["age", "region", "code"]]
    first.set_output(transform="pandas")
    model = Pipeline([("skip", "passthrough"), ("a", first), ("b", second), ("c", Ridge())])
    inputs = opened(dumped(model.fit(columns, table.amount), tmp_path), table, "amount")
    age, region, code = inputs.model.expectations.columns
    assert (age.kind, region.levels, region.saw_missing) == ("number", ("007", "NA", "west"), True)
    assert (code.levels, code.ordered) == ((0, 10, 20), True)
    np.testing.assert_allclose(predictions(inputs), model.predict(columns))


def test_nothing_is_assumed_about_a_column_that_a_step_of_the_users_own_changes():
    upper = FunctionTransformer(lambda frame: frame.assign(region=frame.region.str.upper()))
    model = make_pipeline(upper, encoded(Ridge())).fit(X, TABLE.amount)
    inputs = in_memory(model, TABLE)
    assert [c.kind for c in inputs.model.expectations.columns] == ["number", "number", None]
    np.testing.assert_allclose(predictions(inputs), model.predict(X))


def with_ratio(frame):
    return frame.assign(ratio=frame["yearly income"] / frame.age)


class WithRatio(TransformerMixin, BaseEstimator):
    def fit(self, rows, target=None):
        return self

    def transform(self, rows):
        return with_ratio(rows)


@pytest.mark.parametrize("step", [FunctionTransformer(with_ratio), WithRatio()])
@pytest.mark.parametrize("fitted_on", [{"NA": np.nan, "007": "7"}, {"NA": "001", "west": "002"}])
def test_a_column_that_passes_a_step_of_the_users_own_is_read_as_at_fit(step, fitted_on, tmp_path):
    rows = X.replace({"region": fitted_on})
    model = make_pipeline(step, encoded(Ridge(), handle_unknown="ignore")).fit(rows, TABLE.amount)
    saved = rows.fillna("NA").assign(amount=TABLE.amount)
    saved.to_csv(tmp_path / "data.csv", index=False)
    config = load_config({"data": {"path": tmp_path / "data.csv", "target": "amount"}})
    np.testing.assert_allclose(predictions(open_inputs(config, model=model)), model.predict(rows))


def test_an_encoder_fitted_on_none_is_given_none_for_a_blank(tmp_path):
    table = TABLE.assign(region=pd.Series(np.where(TABLE.age < 30, None, TABLE.region), dtype=object))
    model = encoded(Ridge(), handle_unknown="ignore").fit(table[FEATURES], table.amount)
    inputs = opened(dumped(model, tmp_path), table, "amount")
    np.testing.assert_allclose(predictions(inputs), model.predict(table[FEATURES]))


def test_the_data_need_not_hold_a_column_that_the_pipeline_drops(tmp_path):
    model = encoded(Ridge()).fit(TABLE, TABLE.amount)
    inputs = opened(dumped(model, tmp_path), TABLE[[*FEATURES, "band", "amount"]], "amount")
    assert list(inputs.data.frame) == FEATURES
    np.testing.assert_allclose(predictions(inputs), model.predict(TABLE))


def test_a_verbose_model_predicts_in_silence(capfd):
    model = RandomForestClassifier(3, verbose=2).fit(X[NUMBERS], TABLE.risk)
    capfd.readouterr()
    in_memory(model, TABLE)
    assert capfd.readouterr() == ("", "")
    assert model.verbose == 2


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (Ridge(), "is not fitted"),
        (encoded(Ridge()), "is not fitted"),
        (GridSearchCV(Ridge(), {}), "is not fitted"),
        (Ridge, "the class Ridge"),
        ({"model": 1, "columns": 2}, "type dict with the keys model, columns"),
        (KMeans(2, n_init=1).fit(X[NUMBERS]), "neither a classifier nor a regressor"),
        (Ridge().fit(X[NUMBERS], TABLE[["amount", "claims"]]), "predicts 2 numbers for each row"),
        (RandomForestClassifier(2).fit(X[NUMBERS], TABLE[["band", "repaid"]]), "several targets"),
        (RandomForestClassifier(2).fit(X[NUMBERS], [1] * len(X)), "a single class"),
    ],
)
def test_what_cannot_be_audited_is_refused_with_the_reason(model, words):
    assert words in refusal(in_memory, model, TABLE)
