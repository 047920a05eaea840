"""Lift, double lift and the Lorenz curve of a regression whose target is never negative."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from reportgen.methods.backtest.sample import Sample
from reportgen.methods.backtest.tables import DoubleLiftBand, LiftBand, LorenzPoint
from reportgen.plugin import frames
from reportgen.stats.coding import equal_ranges
from reportgen.stats.result_builder import ResultBuilder
from reportgen.stats.scores import Scored

LORENZ_POINTS = 40


def lift(sample: Sample, result: ResultBuilder) -> None:
    scored, rival = sample.scored, sample.challenger
    if scored is None or scored.model.task != "regression" or not scored.has_expectations:
        return
    result.tables |= frames({LiftBand: _bands(sample, scored, scored.rates)})
    models = {"model": scored}
    if rival is not None and sample.challenger_experiences:
        models["challenger"] = rival
        # The angle orders rows as the ratio does, and also where a prediction is 0 or less.
        relative = np.arctan2(rival.rates, scored.rates).round(6)
        result.tables |= frames({DoubleLiftBand: _bands(sample, scored, relative)})
    if scored.target.any():
        points = min(LORENZ_POINTS, max(len(scored) // (2 * sample.fewest), 1))
        result.tables |= frames({LorenzPoint: _lorenz(models, points)})


def equal_exposure(order: np.ndarray, volume: np.ndarray, bands: int) -> np.ndarray:
    """Each row's band from 0, by ascending `order`. Ties stay together, which can leave fewer bands."""
    _, rank = np.unique(order, return_inverse=True)
    return np.asarray(equal_ranges(np.bincount(rank, volume), bands)[rank])


def _bands(sample: Sample, scored: Scored, order: np.ndarray) -> Iterator[dict[str, Any]]:
    codes, output = equal_exposure(order, scored.volume, sample.options.bands), scored.model.outputs[0]
    volumes = np.bincount(codes, scored.volume)
    rivals = sample.challenger_cells(output, codes, len(volumes))
    for at, total in enumerate(sample.experiences[output].by(codes, len(volumes))):
        if total.count >= sample.fewest:
            yield {"band": at + 1, "exposure": volumes[at], **total.cells(), **rivals[at]}


def _lorenz(models: dict[str, Scored], points: int) -> Iterator[dict[str, Any]]:
    for role, scored in models.items():
        codes = equal_exposure(scored.rates, scored.volume, points)
        amounts = scored.volume, scored.weight * scored.target
        shares = (np.r_[0, np.bincount(codes, amount).cumsum()] / amount.sum() for amount in amounts)
        for exposure, outcome in zip(*shares, strict=True):
            yield {"exposure_share": exposure, "outcome_share": outcome, "model": role}
