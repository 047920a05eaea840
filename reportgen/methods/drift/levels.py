"""Whether the level of the predictions has followed the outcomes from the reference to the audited rows."""

from dataclasses import replace

import numpy as np

from reportgen.methods.drift.tables import Level
from reportgen.plugin import ANONYMOUS_ROWS, Audit, Dataset, Metric
from reportgen.stats.blanks import lost_rows
from reportgen.stats.estimates import Estimate, mean
from reportgen.stats.losses import per_exposure
from reportgen.stats.quantiles import weighted_quantile
from reportgen.stats.scores import Scored, scored_rows


def lost_share(data: Dataset) -> float:
    """The share of the weight in rows that should count in a score, but lack an outcome or a prediction."""
    lost = data.weight[lost_rows(data)].sum()
    if data.with_unscored is not None:
        lost += data.with_unscored.weight.sum() - data.weight.sum()
    return float(lost / (lost + data.weight[data.labelled].sum()))


def levels(audit: Audit, reference: Dataset) -> list[Level]:
    """A row for each output that has a level, where both samples have outcomes."""
    model = audit.model
    if min(len(reference.labelled), len(audit.data.labelled)) < ANONYMOUS_ROWS:
        return []
    if model.classes and not model.gives_probabilities:
        return []
    now, lost = scored_rows(audit), lost_share(audit.data)
    # Only the reference's outcomes are read, so it needs no predictions.
    before = Scored.of(model, reference, np.zeros((len(reference), 1))).take(reference.labelled)
    earlier, observed = (per_exposure(side, side.observed.astype(float)) for side in (before, now))
    if model.quantile is not None:
        moved = weighted_quantile(observed[:, 0], now.volume, now.quantile)
        moved -= weighted_quantile(earlier[:, 0], before.volume, now.quantile)
        per_row = moved if now.exposure is None else moved * now.exposure[:, None]
        unmoved = replace(now, predictions=now.predictions - per_row)
        coverage, stale = (side.measure("adjusted_coverage") for side in (now, unmoved))
        expected = min(now.quantile, 1 - now.quantile)
        shift = coverage.value - stale.value
        return [_level(model.outputs[0], shift, expected, coverage, lost, less=now.quantile)]
    found, predicted = [], per_exposure(now)
    for at, output in enumerate(model.outputs):
        outcome = observed[:, at]
        shift = np.average(outcome, weights=now.volume) - np.average(earlier[:, at], weights=before.volume)
        gap = mean(outcome - predicted[:, at], now.volume, cluster=now.cluster)
        expected = float(np.average(predicted[:, at], weights=now.volume))
        found.append(_level(output, shift, expected, gap, lost * np.ptp(outcome)))
    return found


def _level(
    output: str, shift: float, expected: float, gap: Estimate, hidden: float, less: float = 0
) -> Level:
    """`hidden` is how far the blanks could move the gap."""
    lower, upper = (limit - less for limit in gap.limits())
    size = abs(gap.value - less)
    is_small = size <= abs(shift) / 3 and (lower <= 0 <= upper or size <= abs(expected) / 10)
    follows = bool(is_small and max(-lower, upper) + hidden < abs(shift))
    return Level(output=output, shift=shift, gap=Metric(gap.value - less, lower, upper), follows=follows)
