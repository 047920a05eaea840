"""What a callable's outputs are taken to mean, and what the trial prediction refuses."""

import pickle
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.tree import DecisionTreeClassifier

from reportgen.errors import ModelError
from reportgen.models.quiet import each_warning_once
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


def amount(frame):
    return frame["yearly income"] * 2


def chance(frame):
    return expit(amount(frame))


def both(frame):
    return np.column_stack([1 - chance(frame), chance(frame)])


def three(frame):
    return softmax(np.outer(amount(frame), [-1, 0, 1]), axis=1)


def named(frame):
    return pd.DataFrame(both(frame)[:, ::-1], columns=["good", "bad"])


@pytest.mark.parametrize(
    ("function", "target", "config", "task", "classes", "outputs"),
    [
        (amount, "amount", {}, "regression", (), ("amount",)),
        (amount, None, {}, "regression", (), ("prediction",)),
        (chance, "amount", {}, "regression", (), ("amount",)),
        (chance, "repaid", {}, "binary", ("0", "1"), ("1",)),
        (chance, "repaid", {"task": "regression"}, "regression", (), ("repaid",)),
        (chance, "paid", {}, "binary", ("False", "True"), ("True",)),
        (chance, None, {"task": "binary"}, "binary", ("0", "1"), ("1",)),
        (chance, "risk", {"classes": ["bad", "good"]}, "binary", ("bad", "good"), ("good",)),
        (chance, "risk", {"positive_class": "bad"}, "binary", ("good", "bad"), ("bad",)),
        (both, None, {}, "binary", ("0", "1"), ("1",)),
        (named, "risk", {}, "binary", ("good", "bad"), ("bad",)),
        (three, "band", {}, "multiclass", ("0", "1", "2"), ("0", "1", "2")),
        (amount, "repaid", {"returns": "scores"}, "binary", ("0", "1"), ("1",)),
    ],
)
def test_a_callables_task_and_classes(function, target, config, task, classes, outputs):
    model = in_memory(function, TABLE.assign(paid=TABLE.repaid == 1), target, **config).model
    assert (model.task, model.classes, model.outputs) == (task, classes, outputs)


@pytest.mark.parametrize("function", [chance, both, named])
def test_the_first_class_as_the_positive_one_is_the_complement(function):
    config = {} if function is named else {"classes": ["bad", "good"]}
    inputs = in_memory(function, TABLE, "risk", positive_class="bad", **config)
    np.testing.assert_allclose(predictions(inputs), 1 - chance(TABLE))


@pytest.mark.parametrize(
    ("function", "target", "config", "words"),
    [
        (chance, "risk", {}, "classes (bad and good). List them in model.classes"),
        (both, "risk", {"positive_class": "bad"}, "List them in model.classes"),
        (amount, "repaid", {}, "Set model.task to regression"),
        (amount, "region", {}, "3 different texts"),
        (lambda frame: three(frame).argmax(axis=1), "band", {}, "classes or amounts"),
        (amount, "repaid", {"task": "binary"}, "and not from 0 to 1"),
        (lambda frame: three(frame) * 0.9, "band", {}, "sum to 0.9000 in one row"),
        (three, None, {"classes": ["a", "b"]}, "returns 3 columns"),
        (chance, None, {"classes": ["a", "b", "c"]}, "returns 1 column,"),
        (lambda frame: frame.age * 10, "repaid", {"returns": "scores"}, "Set model.threshold"),
        (three, None, {"task": "binary"}, "does not fit a binary task"),
        (three, None, {"threshold": 0.5}, "model.threshold does not apply to a multiclass model"),
        (chance, "repaid", {"threshold": 50}, "model.threshold is 50"),
        (named, "risk", {"positive_class": "Good"}, 'Did you mean "good"?'),
        (lambda frame: frame.region, None, {}, "not numbers"),
        (lambda frame: frame.age.astype(str), None, {}, "not numbers"),
        (lambda frame: None, None, {}, "shape ()"),
        (lambda frame: amount(frame)[1:], None, {}, "an array of shape ("),
        (lambda frame: np.ones((len(frame), 2, 2)), None, {}, ", 2, 2) for"),
        (lambda frame: np.full((len(frame), 201), 1 / 201), None, {}, "201 classes"),
        (
            lambda frame: frame["salary"],
            None,
            {},
            "KeyError: 'salary'). It was given the columns yearly income",
        ),
        (lambda frame: np.where(frame.age == 33, np.inf, 1), None, {}, 'the value "33" in the column "age"'),
    ],
)
def test_outputs_that_are_ambiguous_or_unfit_name_what_settles_them(function, target, config, words):
    assert words in refusal(in_memory, function, TABLE, target, **config)


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"classes": ["good", "bad"]}, "the model's own classes are ['bad', 'good']"),
        ({"task": "regression"}, "the model's own task is binary"),
    ],
)
def test_the_config_cannot_contradict_the_model(config, words):
    assert words in refusal(in_memory, encoded(LogisticRegression()).fit(X, TABLE.risk), TABLE, **config)


@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_too_many_classes_are_refused():
    model = DecisionTreeClassifier(max_depth=1).fit(X[NUMBERS], np.arange(len(X)))
    assert "240 classes, and reportgen audits at most 200" in refusal(in_memory, model, TABLE)


@pytest.mark.parametrize("seed", range(6))
def test_one_refused_value_is_found_wherever_it_hides(seed):
    model = encoded(Ridge()).fit(X, TABLE.amount)
    table = loans(5000, seed)
    name, value, words = [("region", "moon", 'the value "moon"'), ("age", None, "a missing value")][seed % 2]
    table[name] = table[name].mask(table.index == np.random.default_rng(seed).integers(5000), value)
    assert f'{words} in the column "{name}" (1 row of 5,000)' in refusal(in_memory, model, table)


def test_a_fault_in_every_row_is_still_traced_to_its_column():
    model = encoded(Ridge()).fit(X, TABLE.amount)
    assert 'a missing value in the column "age" (240 rows' in refusal(in_memory, model, X.assign(age=np.nan))
    assert '"moon" in the column "region" (240 rows' in refusal(in_memory, model, X.assign(region="moon"))


def test_the_reference_is_tried_too(tmp_path):
    TABLE.assign(region=TABLE.region.mask(TABLE.index < 2, "moon")).to_csv(tmp_path / "old.csv", index=False)
    path = dumped(encoded(Ridge()).fit(X, TABLE.amount), tmp_path)
    message = refusal(opened, path, TABLE, "amount", data={"reference": tmp_path / "old.csv"})
    assert (
        'rejects the reference data because of the value "moon" in the column "region" (2 rows of 240)'
        in message
    )


def test_a_model_that_writes_on_its_input_changes_nothing():
    def careless(frame):
        frame["age"] += 1
        return frame.pop("age")

    inputs = in_memory(careless, X)
    assert list(predictions(inputs)) == list(predictions(inputs)) == list(X.age + 1)


def test_a_prediction_that_is_not_finite_never_gets_through():
    model = in_memory(lambda frame: 1 / frame.age, X).model
    with pytest.raises(ModelError, match="finite"):
        model.predict(X.assign(age=0))


def test_a_function_that_cannot_share_is_called_by_one_thread_at_a_time():
    busy = threading.Lock()

    def exclusive(frame):
        if not busy.acquire(blocking=False):
            raise RuntimeError("in use")
        time.sleep(0.05)
        busy.release()
        return amount(frame)

    model = in_memory(exclusive, X).model
    with ThreadPoolExecutor(2) as pool:
        for answer in pool.map(model.predict, [X, X]):
            np.testing.assert_array_equal(answer[:, 0], amount(X))
    assert model.description["repeatable"]


def test_a_warning_on_every_prediction_is_logged_once(caplog):
    model = encoded(Ridge(), handle_unknown="ignore", drop="first").fit(X, TABLE.amount)
    with each_warning_once(), ThreadPoolExecutor(1) as pool:
        warnings.simplefilter("always")
        list(pool.map(model.predict, [X.assign(region="moon")] * 5))
    assert caplog.text.count("Found unknown categories") == 1


def test_the_error_for_unnamed_classes_can_be_sent_from_a_child_process():
    with pytest.raises(ModelError, match="does not say which of its outputs") as raised:
        in_memory(chance, TABLE, "risk")
    received = pickle.loads(pickle.dumps(raised.value))
    assert (str(received), received.labels) == (str(raised.value), ("bad", "good"))
    assert "2 classes" in received.without_values
