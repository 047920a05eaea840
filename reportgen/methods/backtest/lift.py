"""Lift, double lift and the Lorenz curve of a regression whose target is never negative."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from reportgen.methods.backtest.sample import Sample, challenger_cells
from reportgen.plugin import Result
from reportgen.stats.counted import CountedMetrics
from reportgen.stats.scores import Scored

LORENZ_POINTS = 40


def lift(sample: Sample, found: CountedMetrics, result: Result) -> None:
    scored, rival = sample.scored, sample.challenger
    if scored is None or scored.model.task != "regression" or not scored.has_expectations:
        return
    result.tables["lift"] = pd.DataFrame(_bands(sample, scored, scored.rates, sample.options.bands))
    models = {"model": scored}
    if rival is not None and sample.challenger_experiences:
        models["challenger"] = rival
        # The angle orders rows as the ratio does, and also where a prediction is 0 or less.
        relative = np.arctan2(rival.rates, scored.rates).round(6)
        result.tables["double_lift"] = pd.DataFrame(
            _bands(sample, scored, relative, sample.options.bands, both=True)
        )
    if scored.target.any():
        points = min(LORENZ_POINTS, max(len(scored) // (2 * sample.fewest), 1))
        curves = [_lorenz(of, points).assign(model=role) for role, of in models.items()]
        result.tables["lorenz"] = pd.concat(curves, ignore_index=True)


def equal_exposure(order: np.ndarray, volume: np.ndarray, bands: int) -> np.ndarray:
    """Each row's band from 0, by ascending `order`. Ties stay together, which can leave fewer bands."""
    _, rank = np.unique(order, return_inverse=True)
    sizes = np.bincount(rank, volume)
    middles = (sizes.cumsum() - sizes / 2) / sizes.sum()
    return np.asarray(
        np.unique(np.minimum(middles * bands, bands - 1).astype(int), return_inverse=True)[1][rank]
    )


def _bands(
    sample: Sample, scored: Scored, order: np.ndarray, bands: int, *, both: bool = False
) -> Iterator[dict[str, float]]:
    codes, output = equal_exposure(order, scored.volume, bands), scored.model.outputs[0]
    volumes = np.bincount(codes, scored.volume)
    rivals = sample.challenger_experiences[output].by(codes, len(volumes)) if both else None
    for at, total in enumerate(sample.experiences[output].by(codes, len(volumes))):
        if total.count >= sample.fewest:
            row = {"band": at + 1, "exposure": volumes[at], **total.cells()}
            yield row if rivals is None else row | challenger_cells(rivals[at])


def _lorenz(scored: Scored, points: int) -> pd.DataFrame:
    codes = equal_exposure(scored.rates, scored.volume, points)
    sums = {"exposure_share": scored.volume, "outcome_share": scored.weight * scored.target}
    return pd.DataFrame(
        {name: np.r_[0, np.bincount(codes, of).cumsum()] / of.sum() for name, of in sums.items()}
    )
