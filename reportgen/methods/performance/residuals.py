"""A regression's own evidence: where its errors lie."""

import numpy as np
import pandas as pd

from reportgen.methods.performance import Options
from reportgen.plugin import Audit
from reportgen.stats.bands import quantile_bands
from reportgen.stats.estimates import columns
from reportgen.stats.experience import ActualOverExpected
from reportgen.stats.extremes import STRICT_TAIL
from reportgen.stats.scores import Scored

POINTS = 1_000
HISTOGRAM_BARS = 40


def residual_tables(audit: Audit, scored: Scored, options: Options) -> dict[str, pd.DataFrame]:
    sample = audit.sample(POINTS, labelled=True)
    predicted = scored.predictions[np.searchsorted(audit.data.row[audit.data.labelled], sample.row), 0]
    tables = {
        "residuals": _by_prediction(scored, options.bins),
        "errors": _histogram(scored),
        "points": pd.DataFrame({"row": sample.row, "predicted": predicted, "observed": sample.target}),
    }
    return tables if scored.model.quantile is None else tables | {"coverage": _coverage(scored, options.bins)}


def _coverage(scored: Scored, bins: int) -> pd.DataFrame:
    predicted, table = scored.predictions[:, 0], []
    for rows in quantile_bands(predicted, bins).members().values():
        part = scored.take(rows)
        covered = part.measure("adjusted_coverage")
        lower, upper = covered.limits(STRICT_TAIL)
        table.append(
            {
                "count": len(rows),
                "predicted": part.mean(predicted[rows]).value,
                **columns("coverage", covered.metric()),
                "sure_gap": max(lower - scored.quantile, scored.quantile - upper, 0),
            }
        )
    return pd.DataFrame(table)


def _by_prediction(scored: Scored, bins: int) -> pd.DataFrame:
    predicted = scored.predictions[:, 0]
    table = []
    bands = quantile_bands(predicted, bins)
    totals: dict[str, ActualOverExpected | None] = dict.fromkeys(bands.names)
    if scored.has_expectations:
        totals |= zip(bands.names, scored.experience().by(bands.codes, len(bands.names)), strict=True)
    for name, rows in bands.members().items():
        part = scored.take(rows)
        table.append(
            {
                "count": len(rows),
                "predicted": part.mean(predicted[rows]).value,
                **columns("observed", part.mean(part.target).metric()),
                **columns("mean_error", part.measure("mean_error").metric()),
                "mae": part.measure("mae").value,
                "sure_error": _sure_error(part, totals[name]),
            }
        )
    return pd.DataFrame(table)


def _sure_error(part: Scored, total: ActualOverExpected | None) -> float:
    """The size of mean error that chance cannot explain. Sums keep some doubt where no event happened."""
    if total is None:
        lower, upper = part.measure("mean_error").limits(STRICT_TAIL)
    else:
        lower, upper = ((limit - total.expected) / total.weight for limit in total.actual_limits(STRICT_TAIL))
    return float(np.nan_to_num(max(lower, -upper, 0)))


def _histogram(scored: Scored) -> pd.DataFrame:
    """Bars of a round width about zero. The outermost take in all larger errors."""
    reach = np.quantile(np.abs(scored.errors), 0.99) or np.abs(scored.errors).max() or 1.0
    width = float(f"{2 * reach / HISTOGRAM_BARS:.1e}")
    half = HISTOGRAM_BARS // 2
    bar = np.clip(np.round(scored.errors / width), -half, half).astype(int) + half
    shares = np.bincount(bar, scored.weight, 2 * half + 1) / scored.weight.sum()
    return pd.DataFrame({"error": width * np.arange(-half, half + 1), "share": shares})
