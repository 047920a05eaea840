"""The generic way, and the promises that hold for every way."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVR
from threadpoolctl import threadpool_info

from reportgen.engine import Request, shortcuts, stacking
from reportgen.engine.trees import walk
from reportgen.errors import ModelError
from reportgen.progress import Progress
from tests.engine.cases import (
    NUMBERS,
    answers,
    assert_answers_as_the_model,
    engine_for,
    gate,
    opaque,
    random_requests,
    random_table,
)


def test_every_dtype_reaches_the_model_as_it_is():
    frame = pd.DataFrame(
        {
            "small": np.arange(6, dtype="int8"),
            "nullable": pd.array([1, None, 3, 4, 5, 6], dtype="Int64"),
            "flag": [True, False] * 3,
            "text": ["a", "b", None] * 2,
            "mixed": pd.Series(["a", None, np.nan] * 2, dtype=object),
            "grade": pd.Categorical(list("xyzxyz"), list("zyxw"), ordered=True),
            "day": pd.date_range("2024-01-01", periods=6, tz="UTC"),
        }
    ).set_axis([10, 3, 7, 42, 0, 1])

    def function(given):
        assert given.dtypes.equals(frame.dtypes)
        return [sum(map(ord, repr(row))) for row in given.itertuples(index=False)]

    assert_answers_as_the_model(opaque(function), frame, "generic")


def test_a_function_that_spoils_its_input_and_reuses_its_output(monkeypatch):
    monkeypatch.setattr(stacking, "STACK_ROWS", 10)
    buffer = np.empty(10)

    def function(given):
        given["x"] *= 2
        return np.add(given.pop("x").to_numpy(), given.pop("z").to_numpy(), out=buffer[: len(given)])

    frame = pd.DataFrame({"x": np.arange(30.0), "z": 1.0})
    with engine_for(opaque(function), frame) as engine:
        (found,) = answers(engine, frame, [Request(pd.DataFrame({"z": [5.0, 7.0]}))])
    np.testing.assert_array_equal(found[..., 0], 2 * np.arange(30)[:, None] + [5, 7])
    np.testing.assert_array_equal(frame.x, np.arange(30))


def test_calls_are_few_and_bounded_and_repeats_are_not_predicted():
    calls = []

    def function(given):
        calls.append(len(given))
        return given.iloc[:, 0]

    frame = pd.DataFrame(np.random.default_rng(0).integers(2, size=(500, 170))).add_prefix("x")
    shuffles = [Request(frame[[name]], np.zeros((500, 10), dtype=int)) for name in frame.columns[:20]]
    with engine_for(opaque(function), frame) as engine:
        answers(engine, frame, shuffles)
        # Each row as it is, and with each of twenty bits flipped.
        assert (len(calls), sum(calls)) == (4, 500 * 21)
        answers(engine, frame, [Request(pd.DataFrame({"x0": range(101)}))])
    assert max(calls) * 170 <= stacking.STACK_CELLS


def test_blocks_are_bounded_where_few_values_are_asked_for_many_times(monkeypatch):
    monkeypatch.setattr("reportgen.engine.engine.BLOCK_NUMBERS", 1000)
    frame = pd.DataFrame({"x": np.arange(200) % 2})
    with engine_for(opaque(lambda given: given.x), frame) as engine:
        assert {block.predictions.shape for block in engine.ask(frame, [Request(frame)])} == {(5, 200, 1)}


def test_progress_counts_up_to_its_total():
    seen = []
    progress = Progress()
    progress.advanced = lambda done, total: seen.append((done, total))
    frame = pd.DataFrame({"x": np.arange(10)})
    with engine_for(opaque(lambda given: given.x), frame, progress) as engine:
        assert list(engine.ask(frame, [])) == []
        answers(engine, frame, [Request(frame[:3]), Request(frame[:2])])
    assert seen == [(30, 50), (50, 50)]


@pytest.mark.parametrize("function", [lambda given: given.x[:-1], lambda given: given.x.where(given.x > 0)])
def test_a_function_that_drops_a_row_or_gives_a_blank(function):
    frame = pd.DataFrame({"x": np.arange(10)})
    with engine_for(opaque(function), frame) as engine, pytest.raises(ModelError, match="did not give"):
        answers(engine, frame, [Request(frame[:3])])


def test_a_shortcut_refuses_a_prediction_that_is_not_finite():
    frame = pd.DataFrame({"x": np.arange(1.0, 9)})
    model, frame = gate(make_pipeline(FunctionTransformer(np.reciprocal), Ridge()).fit(frame, frame.x), frame)
    with engine_for(model, frame) as engine, np.errstate(all="ignore"), pytest.raises(ModelError):
        answers(engine, frame, [Request(pd.DataFrame({"x": [0.0]}))])


@pytest.mark.parametrize("way", ["auto", "generic"])
@pytest.mark.parametrize("final", [RandomForestRegressor(20, n_jobs=2), Ridge(), SVR()], ids=type)
def test_the_number_of_jobs_changes_no_digit(final, way, monkeypatch):
    monkeypatch.setattr(stacking, "STACK_ROWS", 2000)
    monkeypatch.setattr(walk, "FORKED_ROWS", 9)
    frame, signal = random_table(0, missing=False)
    model, frame = gate(make_pipeline(StandardScaler(), final).fit(frame[NUMBERS], signal), frame[NUMBERS])
    requests, results = random_requests(frame, 40, 0), []
    for jobs in (1, 3):
        with engine_for(model, frame, jobs=jobs, engine=way) as engine:
            results.append([engine.predict(frame), *answers(engine, frame[:40], requests)])
    for alone, together in zip(*results, strict=True):
        np.testing.assert_array_equal(alone, together)


def test_only_scikit_learn_s_own_code_runs_in_threads():
    assert shortcuts.runs_in_threads([make_pipeline(FunctionTransformer(np.log), SVR())])
    assert not shortcuts.runs_in_threads([make_pipeline(FunctionTransformer(lambda table: table), SVR())])
    assert not shortcuts.runs_in_threads([None])


def test_library_threads_are_limited_within_and_restored_after():
    before = threadpool_info()
    with engine_for(opaque(len), pd.DataFrame({"x": [1]}), jobs=1):
        assert {library["num_threads"] for library in threadpool_info()} == {1}
    assert threadpool_info() == before
