"""The population stability index of grades, or of bands of predictions."""

import numpy as np

from reportgen.plugin import Metric
from reportgen.stats.clusters import Clusters
from reportgen.stats.histogram import Histogram, psi

# Each row's band, weight and cluster.
Banded = tuple[np.ndarray, np.ndarray, Clusters]


def stability(before: Banded, after: Banded, bands: int) -> Metric:
    first, second = (
        Histogram.of(codes, weight, bands, cluster) for codes, weight, cluster in (before, after)
    )
    occupied = np.flatnonzero(first.shares + second.shares > 0)
    return psi(first.take(occupied), second.take(occupied))
