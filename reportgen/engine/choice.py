"""Choosing the way: the first shortcut that applies and agrees with the model's own predictions."""

import logging
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from reportgen.engine import shortcuts
from reportgen.engine.encoder import Encoder
from reportgen.engine.questions import Batch, number_distinct, prepare
from reportgen.engine.requests import Request
from reportgen.engine.stacking import stacking
from reportgen.engine.way import Unsuited, Way
from reportgen.models.model import Model

logger = logging.getLogger(__name__)

SHORTCUTS = {"tree_walk": "walking the trees", "encode_once": "encoding once"}
CHECK_POOL = 5_000
CHECK_VARIANTS = 3


@dataclass(frozen=True)
class Choice:
    name: str
    way: Way
    in_threads: bool
    reason: str
    # The predictions compared, the largest difference, and the most that was allowed.
    check: dict[str, Any] | None = None
    tolerance: float = 0.0


def generic(model: Model, columns: int, why: str = "") -> Choice:
    way = stacking(model, Encoder([], np.arange(columns)))
    reason = f"The model's own predict was called for every altered row. {why}".strip()
    return Choice("generic", way, shortcuts.runs_in_threads([model.estimator]), reason)


def choose(model: Model, frame: pd.DataFrame) -> Choice:
    if model.estimator is None:
        return generic(model, frame.shape[1], "No shortcut applies to an opaque model.")
    refusals: list[str] = []
    for name, doing in SHORTCUTS.items():
        try:
            shortcut = getattr(shortcuts, name)(model, frame)
            check = self_check(shortcut, model, frame)
        except Unsuited as cause:
            refusals.append(f"{doing.capitalize()} does not apply, because {cause}.")
        except Exception as error:
            # Shortcuts read other libraries' insides, which any release may change.
            logger.debug("The shortcut %s failed.", name, exc_info=True)
            refusals.append(f"{doing.capitalize()} was given up after a {type(error).__name__}.")
        else:
            reason = " ".join([shortcut.reason, *refusals])
            return Choice(name, shortcut.way, shortcut.in_threads, reason, check, shortcut.tolerance)
    return generic(model, frame.shape[1], " ".join(refusals))


def self_check(shortcut: shortcuts.Shortcut, model: Model, frame: pd.DataFrame) -> dict[str, Any]:
    rows, batch = _trial(frame)
    found = _answers(shortcut.way, rows, batch)
    expected = _answers(generic(model, frame.shape[1]).way, rows, batch)
    difference = float(np.abs(found - expected).max())
    allowed = allowance(model, shortcut.tolerance, expected)
    if not difference <= allowed:
        raise Unsuited(f"its check differed from the model's own predictions by {difference:.2g}")
    return {"predictions": len(expected), "difference": difference, "allowed": allowed}


def allowance(model: Model, tolerance: float, expected: np.ndarray) -> float:
    """Rounding goes by the size of the largest prediction, and for probabilities by 1."""
    return tolerance * max(float(np.abs(expected).max()), float(model.gives_probabilities))


def _trial(frame: pd.DataFrame) -> tuple[pd.DataFrame, Batch]:
    """Random rows, with each feature altered alone through its distinct values, then many together.

    The seed is fixed, because the check is no part of any result.
    """
    rng = np.random.default_rng(0)
    pool = frame.take(rng.choice(len(frame), min(len(frame), CHECK_POOL), replace=False))
    rows = pool.iloc[: np.clip(8192 // frame.shape[1], 8, 64)]
    slots = np.arange(len(rows) * CHECK_VARIANTS).reshape(len(rows), -1)
    requests = []
    for _, column in pool.items():
        values = column.take(number_distinct(column)[1][: slots.size])
        requests.append(Request(values.to_frame(), slots % len(values)))
    others = pool.iloc[-len(rows) :]
    requests += [Request(others.iloc[:4, ::2]), Request(others.iloc[:, 1::2], slots[:, :1] % len(others))]
    return rows, prepare(rows, requests)


def _answers(way: Way, rows: pd.DataFrame, batch: Batch) -> np.ndarray:
    """(predictions, outputs), in an order that does not depend on the way."""
    answers: list[list[np.ndarray]] = [[] for _ in batch.questions]
    for task in way.plan(rows, batch):
        for question, answer in zip(task.questions, way.solver(*task.job), strict=True):
            answers[question.request].append(answer.reshape(-1, answer.shape[-1]))
    return np.concatenate([piece for pieces in answers for piece in pieces])
