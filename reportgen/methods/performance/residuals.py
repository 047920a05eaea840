"""A regression's own evidence: where its errors lie."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from reportgen.methods.performance import Options
from reportgen.methods.performance.tables import CoverageBand, Residuals
from reportgen.plugin import Audit, frames
from reportgen.stats.bands import quantile_bands
from reportgen.stats.experience import ActualOverExpected
from reportgen.stats.extremes import STRICT_TAIL
from reportgen.stats.scores import Scored

POINTS = 1_000
HISTOGRAM_BARS = 40


def residual_tables(audit: Audit, scored: Scored, options: Options) -> dict[str, pd.DataFrame]:
    sample = audit.sample(POINTS, labelled=True)
    predicted = scored.predictions[np.searchsorted(audit.data.row[audit.data.labelled], sample.row), 0]
    bands = list(_bands(scored, options.bins))
    tables = frames({Residuals: bands}) | {
        "errors": _histogram(scored),
        "points": pd.DataFrame({"row": sample.row, "predicted": predicted, "observed": sample.target}),
    }
    return tables if scored.model.quantile is None else tables | frames({CoverageBand: bands})


def _bands(scored: Scored, bins: int) -> Iterator[dict[str, Any]]:
    """For each band of predictions, the cells of `residuals` and, for a quantile, those of `coverage`."""
    bands = quantile_bands(scored.predictions[:, 0], bins)
    totals = scored.experience().by(bands.codes, len(bands.names)) if scored.has_expectations else None
    for name, rows in bands.members().items():
        part = scored.take(rows)
        cells = {
            "count": len(rows),
            "predicted": part.mean(part.predictions[:, 0]).value,
            "observed": part.mean(part.target).metric(),
            "mean_error": part.measure("mean_error").metric(),
            "mae": part.measure("mae").value,
            "sure_error": _sure_error(part, totals[bands.names.index(name)] if totals else None),
        }
        if (quantile := scored.model.quantile) is not None:
            covered = part.measure("adjusted_coverage")
            lower, upper = covered.limits(STRICT_TAIL)
            cells |= {"coverage": covered.metric(), "sure_gap": max(lower - quantile, quantile - upper, 0)}
        yield cells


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
