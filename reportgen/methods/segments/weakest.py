"""A beam search for the segments, of one or two conditions, in which the loss is highest."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from reportgen.stats.search import SMALLEST_SHARE, Match, Objective, Search, Segment

BEAM = 4
LARGEST_SHARE = 0.35
# A second condition must earn its place in the sentence.
SECOND_CONDITION_GAIN = 1.1


def weakest_segments(
    search: Search, loss: np.ndarray, weight: np.ndarray, rows: np.ndarray, min_rows: int
) -> Iterator[Segment]:
    """Segments in turn, each found among the `rows` that the earlier ones left, so that they differ."""
    fewest = max(min_rows, SMALLEST_SHARE * len(rows))
    terms = weight / weight[rows].sum(), weight * (loss - np.average(loss[rows], weights=weight[rows]))

    def ranked(among: np.ndarray, largest: float) -> list[Match]:
        found = search.best_conditions(among, Objective(terms, partial(_score, largest), fewest))
        allowed = [match for match in found if match.score > -np.inf]
        return sorted(allowed, key=lambda match: (-match.score, match.segment[0].column))

    while True:
        found = [(match.score, match.segment) for match in ranked(rows, LARGEST_SHARE)[:1]]
        for first in ranked(rows, 1.0)[:BEAM]:
            found += [
                (second.score / SECOND_CONDITION_GAIN, first.segment + second.segment)
                for second in ranked(rows[search.holds(first.segment, rows)], LARGEST_SHARE)
                if second.segment[0].column != first.segment[0].column
            ]
        score, segment = max(found, key=lambda candidate: candidate[0], default=(0.0, ()))
        if score <= 0:
            return
        yield segment
        rows = rows[~search.holds(segment, rows)]


def _score(largest: float, count: np.ndarray, share: np.ndarray, excess: np.ndarray) -> np.ndarray:
    """The excess loss over √(share·(1 − share)), for the segments whose share is under the `largest`."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(share < largest - 1e-9, excess / np.sqrt(share * (1 - share)), -np.inf)
