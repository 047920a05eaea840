"""The calibration slope and intercept."""

from dataclasses import astuple, replace

import numpy as np
from scipy.special import expit, logit

from reportgen.results import Metric
from reportgen.stats.scores import Scored

# A probability of exactly 0 or 1 has no log-odds, so it is moved in by this much.
PROBABILITY_FLOOR = 1e-6
NEWTON_STEPS = 50


def calibration_line(scored: Scored, column: int, link: str) -> tuple[Metric, Metric]:
    """The slope of a GLM of the outcome on the linked prediction, and its intercept with the slope held at 1.

    The intervals are from the sandwich estimate of variance (Cox 1958; Van Calster and others 2016).
    """
    predicted = scored.predictions[:, column]
    if link == "logit":
        offset = term = logit(np.clip(predicted, PROBABILITY_FLOOR, 1 - PROBABILITY_FLOOR))
    elif link == "identity":
        offset = term = predicted
    elif predicted.min() > 0:
        offset, term = np.log(predicted), np.log(scored.rates)
    else:
        return Metric(None), Metric(None)
    observed, ones = scored.observed[:, column].astype(float), np.ones((1, len(scored)))
    intercept = _last_coefficient(scored, observed, ones, offset, link)
    if np.ptp(term) == 0:
        return Metric(None), intercept
    extra = _last_coefficient(scored, observed, np.vstack([ones, term - term.mean()]), offset, link)
    return Metric(*(part if part is None else part + 1 for part in astuple(extra))), intercept


def _last_coefficient(
    scored: Scored, observed: np.ndarray, design: np.ndarray, offset: np.ndarray, link: str
) -> Metric:
    """Newton's method for a GLM with a canonical link. `design` is (terms, rows)."""
    coefficients = np.zeros(len(design))
    for _ in range(NEWTON_STEPS):
        linear = offset + coefficients @ design
        if link == "identity":
            fitted, variance = linear, np.ones(len(linear))
        else:
            fitted = expit(linear) if link == "logit" else np.exp(linear)
            variance = fitted * (1 - fitted) if link == "logit" else fitted
        scores = scored.weight * (observed - fitted)
        try:
            inverse = np.linalg.inv((design * (scored.weight * variance)) @ design.T)
        except np.linalg.LinAlgError:
            break
        step = inverse @ (design @ scores)
        reach = np.abs(step @ design).max()
        if reach <= 1e-7 * (1 if link != "identity" else np.abs(observed).max() + np.abs(linear).max()):
            value, influence = (coefficients + step)[-1], (inverse[-1] @ design) * scores
            return replace(scored.mean(observed), value=value, influence=influence).metric()
        # Far from the answer a whole step can overshoot without end.
        coefficients += step if link == "identity" else step * min(1, 3 / reach)
    # Outcomes that the prediction separates wholly have no finite fit.
    return Metric(None)
