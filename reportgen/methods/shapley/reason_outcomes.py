"""Whether the people who are given a reason have a value that the outcomes show to be a good one."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from reportgen.methods.shapley.tables import ReasonOutcomes
from reportgen.plugin import Audit
from reportgen.stats.bands import Bands, banded, fewest_rows_shown
from reportgen.stats.estimates import TAIL

BANDS, MOST_LEVELS = 10, 50


def reason_outcomes(audit: Audit, reasons: pd.DataFrame, favourable: str) -> list[ReasonOutcomes]:
    """A row for each feature that is a reason for enough decisions to count without identifying anyone."""
    data, table = audit.data, []
    if data.target is None or len(data.labelled) == 0:
        return []
    is_favourable = data.target[data.labelled] == audit.model.classes.index(favourable)
    for name, given in reasons.groupby("feature")["row"]:
        if (feature := data.features.get(str(name))) is None or len(given) < fewest_rows_shown(audit):
            continue
        bands = banded(data.frame[feature.name], feature, bands=BANDS, most_levels=MOST_LEVELS)
        labelled = Bands(bands.codes[data.labelled], bands.names)
        is_better = _better_bands(labelled, is_favourable, data.weight[data.labelled])
        better = is_better[bands.codes[np.searchsorted(data.row, given)]]
        table.append(ReasonOutcomes(feature=feature.name, count=len(given), better=int(better.sum())))
    return table


def _better_bands(bands: Bands, is_favourable: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """For each band, whether its rows have the favourable outcome more often than average, beyond chance."""
    rate = np.average(is_favourable, weights=weight)
    excess = bands.totals(weight * (is_favourable - rate))
    share, squares = bands.totals(weight) / weight.sum(), bands.totals(weight**2)
    # The band's own rows are part of the average.
    variance = rate * (1 - rate) * ((1 - share) ** 2 * squares + share**2 * (squares.sum() - squares))
    return np.asarray((variance > 0) & (excess > -ndtri(TAIL) * np.sqrt(variance)))
