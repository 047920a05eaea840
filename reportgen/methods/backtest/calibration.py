"""The calibration slope and intercept, and the score's split into miscalibration and discrimination."""

from dataclasses import astuple, replace

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import expit, logit

from reportgen.methods.backtest.sample import Sample
from reportgen.methods.backtest.tables import Calibration
from reportgen.plugin import Metric, frames
from reportgen.stats.deviance import POISSON, unit_deviance
from reportgen.stats.result_builder import ResultBuilder
from reportgen.stats.scores import Scored

# A probability of exactly 0 or 1 has no log-odds, so it is moved in by this much.
PROBABILITY_FLOOR = 1e-6
NEWTON_STEPS = 50


def calibration(sample: Sample, result: ResultBuilder) -> None:
    if sample.model.quantile is not None:
        return
    table = []
    for role, scored in (("model", sample.scored), ("challenger", sample.challenger)):
        if scored is None or not (scored.has_expectations or scored.model.task == "regression"):
            continue
        link = _link(sample, scored)
        for output, column in sample.outputs.items():
            slope, intercept = calibration_line(scored, column, link)
            parts = decomposition(scored, column, poisson=link == "log")
            row = {"model": role, "output": output, "link": link}
            table.append(row | {"slope": slope, "intercept": intercept} | parts)
            if scored.model.task != "multiclass":
                own = role == "model"
                metrics = {"calibration_slope": slope, "calibration_intercept": intercept}
                names = ("miscalibration", "discrimination", *["uncertainty"] * own)
                for name, metric in (metrics | {name: Metric(parts[name]) for name in names}).items():
                    result.add(name if own else f"{role}.{name}", metric, sample.unit.count(len(scored)))
    if table:
        result.tables |= frames({Calibration: table})


def _link(sample: Sample, scored: Scored) -> str:
    """The same for the challenger as for the model, so that their figures compare."""
    if scored.model.task != "regression":
        return "logit"
    return "log" if sample.scored is not None and sample.scored.predicts_counts else "identity"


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


def decomposition(scored: Scored, column: int, *, poisson: bool) -> dict[str, float]:
    """score = miscalibration − discrimination + uncertainty, by isotonic regression (Dimitriadis 2021)."""
    observed, weight = scored.observed[:, column].astype(float), scored.weight
    exposure = np.ones(len(scored)) if scored.exposure is None else scored.exposure
    _, rank = np.unique(scored.rates if column == 0 else scored.predictions[:, column], return_inverse=True)
    volume = np.bincount(rank, scored.volume)
    best = isotonic_regression(np.bincount(rank, weight * observed) / volume, weights=volume).x
    if poisson and best[0] == 0 < best[-1]:
        # A rate of 0 is outside the deviance's range, so the first block joins the second.
        joined = best <= best[best > 0][0]
        best[joined] = np.average(best[joined], weights=volume[joined])

    def score(expected: np.ndarray) -> float:
        losses = unit_deviance(observed, expected, POISSON) if poisson else (observed - expected) ** 2
        return float(np.average(losses, weights=weight))

    own, recalibrated = score(scored.predictions[:, column]), score(best[rank] * exposure)
    constant = score(weight @ observed / volume.sum() * exposure)
    return {
        "score": own,
        "miscalibration": own - recalibrated,
        "discrimination": constant - recalibrated,
        "uncertainty": constant,
    }
