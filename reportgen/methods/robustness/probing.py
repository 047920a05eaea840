"""Asking the model about values that it may refuse."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from reportgen.plugin import Audit, Dataset, Request


def answers(audit: Audit, data: Dataset, requests: Mapping[str, Request]) -> dict[str, np.ndarray]:
    """The predictions (rows, variants, outputs) for each request that the model accepts."""
    try:
        return dict(zip(requests, audit.engine.answers(data.frame, list(requests.values())), strict=True))
    except Exception:
        if len(requests) == 1:
            return {}
    alone = (answers(audit, data, {name: request}) for name, request in requests.items())
    return {name: predictions for accepted in alone for name, predictions in accepted.items()}


def predicted(audit: Audit, frame: pd.DataFrame, *, cached: bool = True) -> np.ndarray | None:
    """The model's own predictions for rows whose types may have changed, or None if it refuses them."""
    try:
        return audit.engine.predict(frame, cached=cached)
    except Exception:
        return None


def prediction_spread(audit: Audit) -> float:
    """The standard deviation of the audited rows' predictions; over classes, its root mean square."""
    predictions, weight = audit.predictions(), audit.data.weight
    centred = predictions - np.average(predictions, axis=0, weights=weight)
    return float(np.sqrt(np.average(centred**2, axis=0, weights=weight).mean()))


def typed(values: np.ndarray, like: pd.Series) -> pd.Series:
    """Numbers in a column's own type, rounded if that holds whole numbers."""
    if like.dtype.kind in "iu":
        limits = np.iinfo(getattr(like.dtype, "numpy_dtype", like.dtype))
        values = np.clip(np.rint(values), limits.min, np.nextafter(limits.max + 1.0, 0) // 1)
    return pd.Series(values, name=like.name).astype(like.dtype)
