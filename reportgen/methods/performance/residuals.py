"""A regression's own evidence: where its errors lie."""

import numpy as np
import pandas as pd

from reportgen.catalogue.performance import Options
from reportgen.methods.audit import Audit
from reportgen.methods.shared.bands import cut, round_edges
from reportgen.methods.shared.estimates import columns, mean
from reportgen.methods.shared.scores import Scored

POINTS = 1_000
HISTOGRAM_BARS = 40


def residual_tables(audit: Audit, scored: Scored, options: Options) -> dict[str, pd.DataFrame]:
    sample = audit.sample(POINTS, labelled=True)
    predicted = audit.predictions()[np.searchsorted(audit.data.row, sample.row), 0]
    return {
        "residuals": _by_prediction(scored, options.bins),
        "errors": _histogram(scored),
        "points": pd.DataFrame({"row": sample.row, "predicted": predicted, "observed": sample.target}),
    }


def _by_prediction(scored: Scored, bins: int) -> pd.DataFrame:
    predicted = scored.predictions[:, 0]
    table = []
    for rows in cut(predicted, round_edges(predicted, bins)).members().values():
        part = scored.take(rows)
        table.append(
            {
                "count": len(rows),
                "predicted": mean(predicted[rows], part.weight).value,
                **columns("observed", mean(part.target, part.weight).metric()),
                **columns("mean_error", part.measure("mean_error").metric()),
                "mae": part.measure("mae").value,
            }
        )
    return pd.DataFrame(table)


def _histogram(scored: Scored) -> pd.DataFrame:
    """Bars of a round width about zero. The outermost take in all larger errors."""
    reach = np.quantile(np.abs(scored.errors), 0.99) or np.abs(scored.errors).max() or 1.0
    width = float(f"{2 * reach / HISTOGRAM_BARS:.1e}")
    half = HISTOGRAM_BARS // 2
    bar = np.clip(np.round(scored.errors / width), -half, half).astype(int) + half
    shares = np.bincount(bar, scored.weight, 2 * half + 1) / scored.weight.sum()
    return pd.DataFrame({"error": width * np.arange(-half, half + 1), "share": shares})
