"""The rows that a method leaves out for a blank, and the extreme ways in which the blanks could be filled."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from reportgen.assumptions import Omission
from reportgen.audit.context import OUTCOMES, Audit
from reportgen.contract.declaration import Gap, Method, MethodOptions, imported
from reportgen.contract.registry import built_in
from reportgen.data.dataset import Dataset
from reportgen.stats.blanks import lost_rows

# Of many classes, blanks are tried as each of this many of the rarest.
MOST_CLASSES = 4


def gaps_of(method: Method, audit: Audit, options: MethodOptions) -> Iterator[Gap]:
    """All the gaps of a method that has just run on this audit."""
    # A plug-in may read the target for itself, so it is taken to need outcomes unless it says otherwise.
    scored = ("*",) if OUTCOMES in audit.consulted or method.name not in built_in().methods else ()
    yield from common_gaps(audit, scored if method.outcome_metrics is None else method.outcome_metrics)
    yield from own_gaps(method, audit, options)


def own_gaps(method: Method, audit: Audit, options: MethodOptions) -> Iterable[Gap]:
    return imported(method.gaps)(audit, options) if method.gaps else ()


def common_gaps(audit: Audit, outcome_metrics: tuple[str, ...] = ("*",)) -> Iterator[Gap]:
    """Blank outcomes, blank recorded scores and weights of 0, which are the same rows for every method."""
    data, config = audit.data, audit.config
    if outcome_metrics and len(data.labelled) and (blanks := len(lost_rows(data))):
        omission = Omission(
            "outcome", blanks, blanks + len(data.labelled), config.data.target, outcome_metrics
        )
        yield Gap(omission, partial(_with_outcomes, audit))
    if (whole := data.with_unscored) is not None:
        omission = Omission("score", len(whole) - len(data), len(whole), config.model.column)
        yield Gap(omission, partial(_with_scores, whole))
    if (weightless := data.weight == 0).any():
        omission = Omission("weight", int(weightless.sum()), len(data), config.data.weight)
        usual = np.where(weightless, data.weight[~weightless].mean(), data.weight)
        yield Gap(omission, lambda: [replace(data, weight=usual)])


def _with_outcomes(audit: Audit) -> Iterator[Dataset]:
    data = audit.data
    assert data.target is not None
    blank = lost_rows(data)
    fills = _classes(audit, blank) if audit.model.classes else _amounts(audit, blank)
    exposure = None if data.exposure is None else data.exposure.copy()
    if exposure is not None:
        # An outcome with no exposure is lost too, and counts most with the shortest exposure on record.
        exposure[blank] = np.maximum(exposure[blank], exposure[exposure > 0].min())
    for fill in np.unique([np.broadcast_to(fill, len(blank)) for fill in fills], axis=0):
        target = data.target.copy()
        target[blank] = fill
        yield replace(data, target=target, exposure=exposure)


def _classes(audit: Audit, blank: np.ndarray) -> Iterator[np.ndarray]:
    """All of one class; the class that the model chooses; and the classes that count most against it."""
    data, model, predictions = audit.data, audit.model, audit.predictions()
    assert data.target is not None
    known = data.target[data.labelled].astype(int)
    yield from np.argsort(np.bincount(known, minlength=len(model.classes)), kind="stable")[:MOST_CLASSES]
    yield (chosen := model.decide(predictions[blank]))
    if model.task == "multiclass":
        yield predictions[blank].argmin(axis=1)
        return
    yield 1 - chosen
    scores, is_positive = predictions[data.labelled, 0], known == model.positive
    positives, negatives = np.sort(scores[is_positive]), np.sort(scores[~is_positive])
    if len(positives) and len(negatives):
        # Each row takes the class with which it lowers the ROC AUC more.
        area = np.searchsorted(negatives, positives).mean() / len(negatives)
        as_positive = np.searchsorted(negatives, predictions[blank, 0]) / len(negatives) - area
        as_negative = 1 - np.searchsorted(positives, predictions[blank, 0]) / len(positives) - area
        lowers_more = as_positive / len(positives) < as_negative / len(negatives)
        yield np.where(lowers_more, model.positive, 1 - model.positive)


def _amounts(audit: Audit, blank: np.ndarray) -> Iterator[np.ndarray]:
    """The lowest and the highest outcome on record; whichever is further from the prediction; and that."""
    data = audit.data
    known = np.concatenate(
        [rows.target[rows.labelled] for rows in (data, audit.reference) if rows and rows.target is not None]
    )
    lowest, highest = known.min(), known.max()
    expected = audit.predictions()[blank, 0] * (1 if data.exposure is None else data.exposure[blank])
    yield from (lowest, highest, np.clip(expected, lowest, highest))
    yield np.where(expected > (lowest + highest) / 2, lowest, highest)


def _with_scores(whole: Dataset) -> Iterator[Dataset]:
    """The lowest and the highest score on record; and one of them for high outcomes, the other for low."""
    scores = whole.recorded["model"]
    lowest, highest = np.nanmin(scores), np.nanmax(scores)
    fills = [lowest, highest]
    if whole.target is not None and len(whole.labelled):
        is_high = whole.target > whole.target[whole.labelled].mean()
        fills += [np.where(is_high, lowest, highest), np.where(is_high, highest, lowest)]
    for fill in fills:
        filled = np.where(np.isnan(scores), fill, scores)
        yield replace(whole, recorded=whole.recorded | {"model": filled}, with_unscored=None)
