"""The search for the day on which the model's performance changed."""

from collections.abc import Callable, Iterator
from functools import cache

import numpy as np

from reportgen.methods.backtest.sample import Sample
from reportgen.stats.scores import Scored

# The search tries this many first days, and as many again round the best of them.
STARTS = 12
TRIES = 2 * STARTS
SHORTEST_STRETCH = 50


def break_days(
    sample: Sample, scored: Scored, days: np.ndarray, ranked: Callable[[Scored], float | None]
) -> Iterator[tuple[bool, np.datetime64]]:
    """The likeliest day of a fall in the ranking, marked True, and that of a change in the level."""

    def levels(rows: np.ndarray) -> np.ndarray:
        ratios = [experience.take(rows).overall().value for _, experience in sample.judged.values()]
        if not ratios and sample.model.task == "regression":
            ratios = [scored.take(np.flatnonzero(rows)).measure("mean_error").value]
        return np.array(ratios, dtype=float)

    def shift(rows: np.ndarray) -> float:
        return float(np.nanmax(np.abs(levels(rows) - usual), initial=0))

    def fall(rows: np.ndarray) -> float:
        value = ranked(scored.take(np.flatnonzero(rows)))
        return 0 if value is None or whole is None else whole - value

    usual, whole = levels(np.ones(len(scored), dtype=bool)), ranked(scored)
    for departure in (fall, shift):
        if (start := _sharpest(days, departure)) is not None:
            yield departure is fall, start


def _sharpest(days: np.ndarray, departure: Callable[[np.ndarray], float]) -> np.datetime64 | None:
    """The day, in the later half of the rows, from which they depart most from the whole for their number."""
    if len(known := np.sort(days[~np.isnat(days)])) < 2 * SHORTEST_STRETCH:
        return None

    @cache
    def strength(start: np.datetime64) -> float:
        size = (latest := days >= start).sum()
        return float(departure(latest) * np.sqrt(size / (len(known) - size))) if size < len(known) else 0

    sizes = np.geomspace(SHORTEST_STRETCH, len(known) // 2, STARTS).astype(int)
    best = int(np.argmax([strength(start) for start in known[-sizes]]))
    near = np.linspace(sizes[max(best - 1, 0)], sizes[min(best + 1, STARTS - 1)], STARTS).astype(int)
    start: np.datetime64 = max(known[-np.r_[sizes[best], near]], key=strength)
    return start if strength(start) > 0 else None
