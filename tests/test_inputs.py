"""The challenger, which must answer the same question as the model."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge

from reportgen.config.loading import load_config
from reportgen.inputs import open_inputs
from tests.models.helpers import FEATURES, NUMBERS, dumped, encoded, loans, refusal

TABLE = loans().assign(grade=lambda table: table.band.map({0: "a", 1: "b", 2: "c"}))
X = TABLE[NUMBERS]


def challenged(target, rival, folder, model=None, **challenger):
    config = {
        "model": model or {},
        "challenger": {"path": dumped(rival, folder), **challenger},
        "data": {"target": target},
    }
    champion = LogisticRegression().fit(X, TABLE[target])
    return open_inputs(load_config(config), model=champion, data=TABLE).challenger


def test_it_takes_its_own_columns_and_the_models_positive_class(tmp_path):
    rival = encoded(LogisticRegression()).fit(TABLE[FEATURES], TABLE.risk)
    _, answers = challenged("risk", rival, tmp_path, {"positive_class": "bad"})
    np.testing.assert_allclose(answers, rival.predict_proba(TABLE[FEATURES])[:, [0]])


def test_classes_in_another_order_are_put_in_the_models(tmp_path):
    rival = LogisticRegression().fit(X, 2 - TABLE.band)
    model, answers = challenged("grade", rival, tmp_path, classes=["c", "b", "a"])
    assert model.classes == ("a", "b", "c")
    np.testing.assert_allclose(answers, rival.predict_proba(X)[:, ::-1])
    rival = LogisticRegression().fit(X, 1 - TABLE.repaid)
    model, answers = challenged("risk", rival, tmp_path, classes=["good", "bad"])
    np.testing.assert_allclose(answers, rival.predict_proba(X)[:, [0]])
    np.testing.assert_array_equal(model.decide(answers), 1 - rival.predict(X))


@pytest.mark.parametrize(
    ("rival", "words"),
    [
        (Ridge().fit(X, TABLE.amount), "predicts bad and good, but the challenger an amount"),
        (LogisticRegression().fit(X, TABLE.grade), "but the challenger a, b and c"),
        (LogisticRegression().fit(X, TABLE.repaid), "List them in challenger.classes"),
    ],
)
def test_one_that_predicts_something_else_is_refused(rival, words, tmp_path):
    assert words in refusal(challenged, "risk", rival, tmp_path)
