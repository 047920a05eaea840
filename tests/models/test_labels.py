"""A classifier that gives only its choice is not audited as if it gave probabilities."""

import numpy as np
import pytest
import xgboost
from sklearn.ensemble import VotingClassifier
from sklearn.tree import DecisionTreeClassifier

from tests.models.helpers import NUMBERS, audited, findings, in_memory, loans, refusal

TABLE = loans()
X = TABLE[NUMBERS]
HINGE = xgboost.XGBClassifier(objective="binary:hinge", n_estimators=3, max_depth=2, n_jobs=1).fit(
    X, TABLE.repaid
)


def decisions(inputs):
    model = inputs.model
    return np.array(model.classes)[model.decide(model.predict(inputs.data.frame))]


@pytest.mark.parametrize("model", [HINGE, HINGE.get_booster(), lambda frame: HINGE.predict(frame[NUMBERS])])
def test_only_decisions_are_scored(model):
    report = audited(model, TABLE[[*NUMBERS, "repaid"]], "repaid")
    assert report.metrics["performance.accuracy"].value == pytest.approx(HINGE.score(X, TABLE.repaid))
    assert not {f"performance.{name}" for name in ("brier", "log_loss", "roc_auc")} & report.metrics.keys()
    assert "labels_only" in findings(report) and "miscalibrated" not in findings(report)


@pytest.mark.parametrize("positive", ["bad", "good"])
def test_numbered_labels_take_the_configs_names(positive):
    inputs = in_memory(HINGE.get_booster(), TABLE, "risk", classes=["bad", "good"], positive_class=positive)
    assert (decisions(inputs) == np.where(HINGE.predict(X), "good", "bad")).all()


@pytest.mark.parametrize(
    "outcome", [TABLE.risk, TABLE.band, TABLE.repaid + 1, TABLE.band + 1, TABLE.repaid == 1]
)
def test_labels_of_any_kind(outcome):
    vote = VotingClassifier([("tree", DecisionTreeClassifier(max_depth=2))]).fit(X, outcome)
    table = X.assign(y=outcome)
    for inputs in (in_memory(vote, table, "y"), in_memory(vote.predict, table, "y", returns="labels")):
        assert inputs.model.gives_labels and not inputs.model.gives_probabilities
        assert (decisions(inputs) == vote.predict(X).astype(str)).all()


def test_labels_that_are_not_the_targets_are_refused():
    message = refusal(in_memory, lambda frame: frame.region, TABLE, "risk", returns="labels")
    assert "None of the model's labels occurs in the target" in message
