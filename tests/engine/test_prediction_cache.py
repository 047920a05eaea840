"""No row is predicted twice, and every answer is still the model's own."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from reportgen.engine import Request, prediction_cache, stacking
from reportgen.models import calls
from tests.engine.cases import answers, engine_for, gate, naive, opaque, random_requests, random_table


def fingerprints(given):
    return pd.util.hash_pandas_object(given, index=False).to_numpy() >> 12


@pytest.mark.parametrize("seed", range(3))
def test_each_distinct_row_is_predicted_once(seed, monkeypatch):
    monkeypatch.setattr(stacking, "STACK_ROWS", 900)
    monkeypatch.setattr(prediction_cache, "CHUNK_NUMBERS", 2500)
    frame, _ = random_table(seed, 80)
    frame["smooth"] = frame.smooth.round()
    seen, wanted = [], set()
    with engine_for(
        opaque(lambda given: seen.extend(found := fingerprints(given)) or found), frame
    ) as engine:
        for rows in (frame[:30], frame[20:]):
            requests = random_requests(frame, len(rows), seed)
            for request, found in zip(requests, answers(engine, rows, requests), strict=True):
                np.testing.assert_array_equal(found, naive(opaque(fingerprints), rows, request))
                wanted.update(found.ravel())
    assert sorted(seen) == sorted(wanted)


def test_cells_that_only_look_alike_are_told_apart():
    cells = [1, 1.0, True, "1", None, np.nan, "None", "nan"]
    frame = pd.DataFrame({"x": pd.Series(cells, dtype=object)})
    texts = list(map(repr, cells))
    with engine_for(opaque(lambda given: [texts.index(repr(cell)) for cell in given.x]), frame) as engine:
        assert engine.predict(frame).ravel().tolist() == list(range(8))


def test_values_exchanged_between_columns_make_another_row():
    frame = pd.DataFrame({"x": [1, 2], "z": [2, 1]})
    with engine_for(opaque(lambda given: given.x), frame) as engine:
        assert engine.predict(frame).ravel().tolist() == [1, 2]


def test_a_full_cache_still_answers(monkeypatch):
    monkeypatch.setattr(prediction_cache, "MOST_NUMBERS", 1)
    frame = pd.DataFrame({"x": np.arange(20.0)})
    with engine_for(opaque(lambda given: given.x), frame) as engine:
        for rows in (frame[:5], frame, frame[3:]):
            np.testing.assert_array_equal(engine.predict(rows).ravel(), rows.x)


def test_a_model_that_does_not_repeat_is_asked_every_time():
    frame, rng = pd.DataFrame({"x": np.zeros(10)}), np.random.default_rng(0)
    with engine_for(opaque(lambda given: rng.random(len(given)), repeatable=False), frame) as engine:
        assert len(np.unique([engine.predict(frame), engine.predict(frame)])) == 20


@pytest.mark.parametrize("final", [KNeighborsRegressor(), KernelRidge(kernel="rbf")], ids=type)
def test_distances_to_the_training_rows_are_held_a_few_at_a_time(final, monkeypatch):
    for module in (stacking, calls):
        monkeypatch.setattr(module, "DISTANCE_CELLS", 100_000)
    frame = pd.DataFrame(
        np.random.default_rng(0).integers(30, size=(1000, 3)).astype(str), columns=list("abc")
    )
    model, frame = gate(make_pipeline(OneHotEncoder(), final).fit(frame, np.arange(1000.0)), frame)
    with engine_for(model, frame, engine="generic") as engine:
        tracemalloc.start()
        answers(engine, frame, [Request(frame[["a"]][:4])])
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    # The distances of one of the two calls alone would take over 10 MB.
    assert peak < 6_000_000
