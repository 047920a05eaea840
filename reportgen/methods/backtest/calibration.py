"""The calibration slope and intercept, and the score's split into miscalibration and discrimination."""

import numpy as np
from scipy.optimize import isotonic_regression

from reportgen.methods.backtest.sample import Sample
from reportgen.methods.backtest.tables import Calibration
from reportgen.plugin import Metric, frames
from reportgen.stats.calibration_line import calibration_line
from reportgen.stats.deviance import POISSON, unit_deviance
from reportgen.stats.result_builder import ResultBuilder
from reportgen.stats.scores import Scored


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
