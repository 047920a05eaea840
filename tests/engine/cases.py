"""Random data, requests, and the naive loop that every way is held against."""

import numpy as np
import pandas as pd

from reportgen.audit.inputs import open_inputs
from reportgen.config.compute import ComputeConfig
from reportgen.config.loading import load_config
from reportgen.engine import Engine, Request
from reportgen.models.model import Model
from reportgen.progress import Progress

NUMBERS = ["smooth", "whole", "gappy"]
LEVELS = ["colour", "town"]


def random_table(seed, rows=300, *, missing=True):
    """Three numbers and two categories, one with more levels than a word of a bit set has bits."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "smooth": rng.normal(size=rows),
            "colour": rng.choice(["red", "green", "blue", "grey"], rows),
            "whole": rng.integers(-3, 9, rows),
            "town": rng.choice([f"town {number}" for number in range(40)], rows),
            "gappy": rng.integers(-4, 20, rows) / 4,
        }
    )
    effects = {
        name: frame[name].map(dict(zip(sorted(set(frame[name])), rng.normal(size=40), strict=False)))
        for name in LEVELS
    }
    signal = frame.smooth * effects["colour"] + np.sin(frame.whole) + effects["town"] + (frame.gappy == 0) * 2
    if missing:
        blank = rng.random(rows) < 0.15
        frame.loc[blank, "gappy"] = np.nan
        frame.loc[rng.random(rows) < 0.1, "colour"] = np.nan
        signal += blank
    return frame, (signal + rng.normal(scale=0.2, size=rows)).to_numpy()


def target_for(task, signal):
    if task == "regression":
        return np.exp(signal / 3)
    return np.digitize(signal, np.quantile(signal, [0.5] if task == "binary" else [0.3, 0.7]))


def gate(estimator, frame, **model):
    """The model and its typed frame, as a run opens them."""
    inputs = open_inputs(load_config({"model": model}), model=estimator, data=frame)
    return inputs.model, inputs.data.frame


def opaque(function, **description):
    return Model(function, None, "regression", (), ("y",), False, description=description)


def engine_for(model, frame, progress=None, **compute):
    return Engine(model, frame, ComputeConfig(**{"jobs": 1} | compute), progress or Progress())


def random_requests(frame, rows, seed):
    """Every shape of request that a method makes, for the first `rows` rows."""
    rng = np.random.default_rng(seed)
    requests = [Request(pd.DataFrame(index=[0]))]
    for name in frame:
        requests.append(Request(frame[[name]].drop_duplicates().iloc[:150]))
        requests.append(Request(frame[[name]], rng.integers(len(frame), size=(rows, 3))))
    for size in (2, frame.shape[1] - 1, frame.shape[1]):
        names = list(rng.choice(frame.columns, size, replace=False))
        requests.append(Request(frame[names].iloc[rng.integers(len(frame), size=7)]))
        requests.append(Request(frame[names], rng.integers(len(frame), size=(rows, 2))))
    donors = frame.iloc[rng.integers(len(frame), size=4)]
    requests += [Request(donors, columns=list(frame)[start::2]) for start in (0, 1, frame.shape[1])]
    return requests


def answers(engine, frame, requests):
    """One array (rows, variants, outputs) for each request, whose blocks must come in order."""
    pieces = [[] for _ in requests]
    for block in engine.ask(frame, requests):
        assert block.rows.start == sum(map(len, pieces[block.request]))
        assert block.predictions.shape[0] == block.rows.stop - block.rows.start
        pieces[block.request].append(block.predictions)
    return [np.concatenate(own) for own in pieces]


def naive(model, frame, request):
    picks = request.picks
    if picks is None:
        picks = np.tile(np.arange(len(request.values)), (len(frame), 1))
    altered = frame.iloc[np.arange(len(frame)).repeat(picks.shape[1])].reset_index(drop=True)
    for name in request.values if request.columns is None else request.columns:
        altered[name] = request.values[name].iloc[picks.ravel()].reset_index(drop=True)
    return model.predict(altered).reshape(*picks.shape, -1)


def assert_answers_as_the_model(model, frame, way, *, tolerance=1e-11, requests=None, rows=25, **compute):
    some = frame.iloc[:rows]
    requests = requests or random_requests(frame, len(some), seed=len(frame))
    with engine_for(model, frame, **compute) as engine:
        described = engine.describe()
        assert described["way"] == way, described["reason"]
        for request, found in zip(requests, answers(engine, some, requests), strict=True):
            np.testing.assert_allclose(found, naive(model, some, request), rtol=tolerance, atol=tolerance)
    return described
