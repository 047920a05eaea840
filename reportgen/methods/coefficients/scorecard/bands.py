"""The names under which bins may be shown, and standard bands for an input that the model does not bin."""

import numpy as np
import pandas as pd

from reportgen.methods.coefficients.card import Characteristic
from reportgen.plugin import Dataset, Feature
from reportgen.stats.bands import MISSING, OTHER, Bands, cut, has_few_values, levels, numbers, round_edges

BANDS, MOST_LEVELS = 10, 20


def standard_bands(feature: Feature, samples: list[Dataset]) -> Bands:
    """For the samples' rows one after another: levels, or about the tenths of the last sample."""
    columns = [data.frame[feature.name] for data in samples]
    if feature.is_numeric and not all(map(has_few_values, columns)):
        values = [numbers(column) for column in columns]
        return cut(np.concatenate(values), round_edges(values[-1], BANDS))
    return levels(pd.concat([column.astype(object) for column in columns]), MOST_LEVELS)


def shown_names(
    characteristic: Characteristic, samples: list[tuple[Dataset, np.ndarray]], fewest: int
) -> list[str]:
    """The bins' names, without any category that fewer than `fewest` rows have. Each sample comes with the
    bins of its rows."""
    name, names = characteristic.feature, list(characteristic.bands)
    # Bins that were found by probing come with such names already.
    if fewest == 1 or characteristic.ranges or characteristic.development is None:
        return names
    found = levels(pd.concat([data.frame[name].astype(object) for data, _ in samples]))
    bin_of_level = np.full(len(found.names), -1)
    bin_of_level[found.codes] = np.concatenate([codes for _, codes in samples])
    bin_of_level[found.totals() < fewest] = -1
    for position, band in enumerate(names):
        common = ", ".join(found.names[level] for level in np.flatnonzero(bin_of_level == position))
        if band not in (MISSING, OTHER) and sorted(band.split(", ")) != sorted(common.split(", ")):
            names[position] = f"{common} and any rare levels" if common else f"(rare levels {position + 1})"
    return names
