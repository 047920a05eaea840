"""The points of each bin: the model's own, or its log-odds on a stated scale."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy.special import logit

from reportgen.methods.coefficients.card import Card, Characteristic
from reportgen.methods.coefficients.links import predicted
from reportgen.methods.coefficients.scorecard import Points
from reportgen.plugin import Audit

# Points are stored to this many decimals, so that whole ones are not spoilt by the arithmetic.
DECIMALS = 9


@dataclass(frozen=True, eq=False)
class Scale:
    """A score is `base` plus each characteristic's `points`, plus `slope` times the other terms.

    Without a `source` there are no points, and the score is the linear predictor.
    """

    source: Literal["model", "stated", "default"] | None
    base: float
    points: dict[str, np.ndarray]
    offset: float = 0.0
    slope: float = 1.0

    def score(self, codes: dict[str, np.ndarray]) -> np.ndarray:
        return np.asarray(self.base + sum(points[codes[name]] for name, points in self.points.items()))

    def implied(self, characteristic: Characteristic) -> np.ndarray:
        """For a bin whose points disagree with its effect, the points that would agree. Otherwise NaN."""
        points = self.points[characteristic.feature]
        excess = points - self.slope * characteristic.effects
        excess -= np.median(excess)
        # Rounding moves each of two bins by less than a point.
        allowed = 2.0 if (points % 1 == 0).all() else 1e-6 * max(abs(self.slope), 1)
        return np.where(np.abs(excess) > allowed, points - excess, np.nan)


def own_scale(audit: Audit, card: Card, codes: dict[str, np.ndarray]) -> Scale | None:
    """The model's own points, if they add up to the score that its library gives every audited row."""
    if (scaling := card.scaling) is None:
        return None
    points = {each.feature: each.points for each in card.characteristics if each.points is not None}
    scale = Scale("model", scaling.base, points, scaling.offset, scaling.slope)
    scores = audit.shared("own scores", lambda: scaling.score(audit.data.frame), inputs_only=True)
    return scale if np.allclose(scale.score(codes), scores, rtol=1e-9, atol=1e-9) else None


def chosen_scale(audit: Audit, card: Card, stated: Points | None, complete: bool) -> Scale:
    """Each characteristic's worst bin gets 0, so effects that differ by whole points give whole points."""
    effects = {each.feature: each.effects for each in card.characteristics}
    if audit.model.task != "binary" or card.link != "logit" or not (effects and (stated or complete)):
        return Scale(None, card.intercept, effects)
    chosen = stated or Points()
    factor = chosen.pdo / math.log(2)
    offset = chosen.score - factor * math.log(chosen.odds)
    slope = -factor if audit.adverse_class() == audit.model.positive else factor
    lowest = {name: (slope * values).min() for name, values in effects.items()}
    return Scale(
        "stated" if stated else "default",
        round(offset + slope * card.intercept + sum(lowest.values()), DECIMALS),
        {name: np.round(slope * values - lowest[name], DECIMALS) for name, values in effects.items()},
        offset,
        slope,
    )


def conversion(audit: Audit, link: str, scale: Scale, scores: np.ndarray | None) -> dict[str, Any]:
    """The cut-off as a score, and how closely the audited rows' `scores` give the model's own results."""
    model, cells = audit.model, dict[str, Any]()
    threshold = 0.5 if model.threshold is None else model.threshold
    if model.task == "binary" and link == "logit" and 0 < threshold < 1:
        cut_off = round(scale.offset + scale.slope * float(logit(threshold)), DECIMALS)
        cells |= {"threshold": threshold, "cut_off": cut_off}
    if scores is not None and (recorded := audit.data.recorded.get("model")) is not None:
        gaps = np.abs(recorded - scores)[~np.isnan(recorded)]
        cells["equals_recorded"] = bool(len(gaps) and gaps.max() <= 0.5)
    if scores is not None and link in ("logit", "log", "identity"):
        predictions = audit.predictions()
        implied = predicted(link, (scores - scale.offset) / scale.slope)
        cells["largest_gap"] = float(np.abs(implied - predictions[:, 0]).max())
        if scale.source == "model":
            # Rounding moves the base, and each characteristic's points, by less than one.
            margin = len(scale.points) + 1 if (scores % 1 == 0).all() else 1e-4 * abs(scale.slope)
            ends = (predicted(link, (scores + by - scale.offset) / scale.slope) for by in (-margin, margin))
            low, high = np.sort(list(ends), axis=0)
            cells["off_scale"] = int(((predictions[:, 0] < low) | (predictions[:, 0] > high)).sum())
        if "cut_off" in cells:
            is_positive = (scores - cells["cut_off"]) * scale.slope >= 0
            cells["other_side"] = int((is_positive != (model.decide(predictions) == model.positive)).sum())
    return cells
