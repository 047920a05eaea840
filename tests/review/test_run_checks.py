import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from reportgen.results import Result
from reportgen.review.findings import find
from tests.models.helpers import NUMBERS, loans
from tests.support import audit, finding

TABLE = loans()
X = TABLE[NUMBERS]


def test_a_crashed_method_is_serious():
    report = audit(lambda frame: frame.age, X, {})
    assert finding(report, "method_crashed") is None
    report.results["pdp"] = Result(status="error")
    report.findings = find(report)
    crashed = finding(report, "method_crashed")
    assert (crashed.severity, crashed.section) == ("serious", "limits")
    assert crashed.message == "Partial dependence (PDP) stopped with an error, so this audit is incomplete."


def test_a_model_that_is_random_or_looks_at_other_rows_is_serious():
    noise = np.random.default_rng(0)
    for model in (lambda frame: frame.age - frame.age.mean(), lambda frame: noise.random(len(frame))):
        assert finding(audit(model, X, {}), "predictions_not_repeatable").severity == "serious"
    assert finding(audit(lambda frame: frame.age, X, {}), "predictions_not_repeatable") is None


class _Strict(LogisticRegression):
    def predict(self, X):
        return self.classes_[(self.predict_proba(X)[:, 1] >= 0.9).astype(int)]


def test_a_hidden_threshold_is_a_caution_until_the_config_states_it():
    model = _Strict().fit(X, TABLE.risk)
    assert finding(audit(model, X, {}), "own_decisions_differ").severity == "caution"
    assert finding(audit(model, X, {}, model={"threshold": 0.9}), "own_decisions_differ") is None
    assert finding(audit(LogisticRegression().fit(X, TABLE.risk), X, {}), "own_decisions_differ") is None


def test_an_assumed_order_of_columns_is_a_caution():
    model = LogisticRegression().fit(X.to_numpy(), TABLE.risk)
    assert finding(audit(model, X, {}), "column_order_assumed").severity == "caution"
    assert finding(audit(model, X, {}, data={"features": NUMBERS}), "column_order_assumed") is None
    assert finding(audit(LogisticRegression().fit(X, TABLE.risk), X, {}), "column_order_assumed") is None


def test_the_disagreement_rate_is_recorded_and_rows_are_called_by_the_unit():
    model = _Strict().fit(X, TABLE.risk)
    report = audit(model, X, {}, report={"unit": "loan"})
    (statistic,) = next(check for check in report.checks if check.code == "own_decisions_differ").statistics
    differs = model.predict(X) != model.classes_[model.predict_proba(X).argmax(axis=1)]
    # The run tries a sample of the rows.
    assert statistic.value.value == pytest.approx(differs.mean(), abs=0.1) and statistic.above == 0.005
    assert "of the loans tested" in finding(report, "own_decisions_differ").message
