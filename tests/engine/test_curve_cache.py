"""Looking answers up in curves that an earlier query made."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier

from reportgen.engine import Request, curve_cache
from reportgen.engine.trees import walk
from tests.engine.cases import NUMBERS, answers, engine_for, gate, naive, random_table, target_for


@pytest.fixture(scope="module")
def forest():
    frame, signal = random_table(0)
    fitted = RandomForestClassifier(5, random_state=0).fit(frame[NUMBERS], target_for("multiclass", signal))
    return gate(fitted, frame[NUMBERS])


@pytest.fixture
def walks(monkeypatch):
    """A list that grows with each walk."""
    made, solve = [], walk.TreeSolver.__call__
    monkeypatch.setattr(walk.TreeSolver, "__call__", lambda *given: made.append(1) or solve(*given))
    return made


def shuffle(frame, name):
    return Request(frame[[name]], np.random.default_rng(0).integers(len(frame), size=(len(frame), 4)))


def test_later_questions_about_the_same_rows_walk_no_tree(forest, walks, monkeypatch):
    monkeypatch.setattr(curve_cache, "BLOCK_NUMBERS", 500)
    model, frame = forest
    with engine_for(model, frame) as engine:
        answers(engine, frame, [Request(frame[["gappy"]][:2])])
        walks.clear()
        requests = [shuffle(frame, "gappy"), Request(frame[["gappy"]][:40])]
        for request, found in zip(requests, answers(engine, frame, requests), strict=True):
            np.testing.assert_allclose(found, naive(model, frame, request), atol=1e-12)
    assert not walks


def test_other_rows_and_values_that_no_row_holds_are_not_looked_up(forest):
    model, frame = forest
    with engine_for(model, frame) as engine:
        for start in range(0, 120, 20):
            rows = frame[start : start + 20]
            requests = [Request(pd.DataFrame({"gappy": [0.25, 0.3]})), shuffle(rows, "gappy")]
            for request, found in zip(requests, answers(engine, rows, requests), strict=True):
                np.testing.assert_allclose(found, naive(model, rows, request), atol=1e-12)


def test_too_much_to_remember_is_walked_each_time_to_the_same_digits(forest, walks, monkeypatch):
    model, frame = forest
    requests = [shuffle(frame, "whole")]
    with engine_for(model, frame) as engine:
        remembered = answers(engine, frame, requests)
        monkeypatch.setattr(curve_cache, "MOST_NUMBERS", 100)
        walks.clear()
        np.testing.assert_array_equal(answers(engine, frame, requests), remembered)
    assert walks
