"""Selecting the backend: the first shortcut that applies and agrees with the model's own predictions."""

import logging
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.engine.backend import Backend, Unsupported
from reportgen.engine.encoder import Encoder
from reportgen.engine.queries import Batch, deduplicate, factorize
from reportgen.engine.requests import UNALTERED, Request
from reportgen.engine.shortcuts import Selection, encode_once, runs_in_threads, tree_walk
from reportgen.engine.stacking import stacking
from reportgen.models.model import Model

logger = logging.getLogger(__name__)

SHORTCUTS = {"Direct tree evaluation": tree_walk, "Cached preprocessing": encode_once}
CHECK_POOL = 5_000
CHECK_VARIANTS = 3

Predict = Callable[[pd.DataFrame], np.ndarray]


def generic(model: Model, columns: int, why: str = "") -> Selection:
    backend = stacking(model, Encoder([], np.arange(columns)))
    reason = f"Every prediction came from the model's own predict method. {why}".strip()
    return Selection("generic", backend, runs_in_threads([model.estimator]), reason)


def select_backend(model: Model, frame: pd.DataFrame, predict: Predict) -> Selection:
    """`predict` gives the model's own predictions for unaltered rows."""
    if model.estimator is None:
        return generic(model, frame.shape[1], "No shortcut applies to a black-box model.")
    refusals: list[str] = []
    for name, make_shortcut in SHORTCUTS.items():
        try:
            shortcut = make_shortcut(model, frame)
            check = self_check(shortcut, model, frame, predict)
        except Unsupported as cause:
            refusals.append(f"{name} does not apply, because {cause}.")
        except Exception as error:
            # Shortcuts read other libraries' insides, which any release may change.
            logger.debug("%s failed.", name, exc_info=True)
            refusals.append(f"{name} was abandoned after a {type(error).__name__}.")
        else:
            return replace(shortcut, reason=" ".join([shortcut.reason, *refusals]), check=check)
    return generic(model, frame.shape[1], " ".join(refusals))


def self_check(shortcut: Selection, model: Model, frame: pd.DataFrame, predict: Predict) -> dict[str, Any]:
    """Compare the shortcut with the model on every unaltered row, and on some altered ones."""
    rows, requests = _trial(frame)
    own = generic(model, frame.shape[1]).backend
    # Values that the data lacks are tried only as far as the model takes them.
    for zero, blank in ((True, True), (True, False), (False, False)):
        edges = (_edges(column, len(rows), zero=zero, blank=blank) for _, column in frame.items())
        batch = deduplicate(rows, [*requests, *filter(None, edges)])
        with suppress(*[Exception] * zero), warnings.catch_warnings(action="ignore"):
            if np.isfinite(altered := _answers(own, rows, batch)).all():
                break
    found = _answers(shortcut.backend, rows, batch)
    found = np.concatenate([found, _answers(shortcut.backend, frame, deduplicate(frame, [UNALTERED]))])
    expected = np.concatenate([altered, predict(frame)])
    difference = float(np.abs(found - expected).max())
    allowed = allowed_difference(model, shortcut.tolerance, expected)
    if not difference <= allowed:
        raise Unsupported(f"its results differed from the model's own predictions by {difference:.2g}")
    return {"predictions": len(expected), "difference": difference, "allowed": allowed}


def allowed_difference(model: Model, tolerance: float, expected: np.ndarray) -> float:
    """Rounding goes by the size of the largest prediction, and for probabilities by 1."""
    return tolerance * max(float(np.abs(expected).max()), float(model.gives_probabilities))


def _trial(frame: pd.DataFrame) -> tuple[pd.DataFrame, list[Request]]:
    """Random rows, with each feature altered alone through its distinct values, then many together.

    The seed is fixed, because the check is no part of any result.
    """
    rng = np.random.default_rng(0)
    pool = frame.take(rng.choice(len(frame), min(len(frame), CHECK_POOL), replace=False))
    rows = pool.iloc[: np.clip(8192 // frame.shape[1], 8, 64)]
    slots = np.arange(len(rows) * CHECK_VARIANTS).reshape(len(rows), -1)
    requests = []
    for _, column in pool.items():
        values = column.take(factorize(column)[1][: slots.size])
        requests.append(Request(values.to_frame(), slots % len(values)))
    others = pool.iloc[-len(rows) :]
    requests += [Request(others.iloc[:4, ::2]), Request(others.iloc[:, 1::2], slots[:, :1] % len(others))]
    return rows, requests


def _edges(column: pd.Series, rows: int, *, zero: bool, blank: bool) -> Request | None:
    """A number's extremes; and a column's zero and blank, if it holds them or if they are asked for."""
    is_blank = column.isna().to_numpy()
    edges = (
        [column.iloc[is_blank.argmax()]]
        if is_blank.any()
        else [np.nan] * (blank and column.dtype.kind == "f")
    )
    if column.dtype.kind in "iuf" and not is_blank.all():
        numbers = column.array[~is_blank].to_numpy()
        edges += [numbers.min(), numbers.max()] + [0] * bool(zero or (numbers == 0).any())
    if not edges:
        return None
    values = pd.Series(edges, dtype=column.dtype, name=column.name).to_frame()
    return Request(values, np.arange(2 * rows).reshape(rows, 2) % len(edges))


def _answers(backend: Backend, rows: pd.DataFrame, batch: Batch) -> np.ndarray:
    """(predictions, outputs), in an order that does not depend on the backend."""
    answers: list[list[np.ndarray]] = [[] for _ in batch.queries]
    for task in backend.plan(rows, batch):
        for query, answer in zip(task.queries, backend.solver(*task.job), strict=True):
            answers[query.request].append(answer.reshape(-1, answer.shape[-1]))
    return np.concatenate([piece for pieces in answers for piece in pieces])
