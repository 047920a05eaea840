"""A fine sweep of each feature, and the narrow ranges in it that are unlike both their neighbours."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import ndimage, stats
from scipy.special import betainc, betaincc

from reportgen.methods.robustness.probing import answers, prediction_spread, typed
from reportgen.methods.robustness.recalibration import Recalibration, recalibration
from reportgen.methods.robustness.tables import Bump, Probe, SweepPoint
from reportgen.plugin import Audit, Dataset, Request
from reportgen.stats.bands import fewest_rows_shown
from reportgen.stats.coding import coded
from reportgen.stats.quantiles import tie_tolerance, weighted_quantile
from reportgen.stats.scores import scored_rows

SWEPT_ROWS = 30
MOST_LEVELS = 50
# A value needs a neighbour on each side to be unlike them.
FEWEST_POINTS = 3
# With fewer values than this, a number is a scale, and what lies between them is never asked for.
FEWEST_TO_FILL = 8
# A bump is at most this share of the sweep wide, and at least this many of the predictions' spreads high.
NARROW = 0.15
NOTABLE = 0.6
MOST_BUMPS = 3
# Rows that could not give a smaller p-value than this, whatever their outcomes, are too few to test.
WEAKEST_TEST = 0.005


@dataclass(frozen=True, eq=False)
class Sweep:
    points: pd.Series
    # (rows, points, outputs), and its mean over the rows.
    predictions: np.ndarray
    curve: np.ndarray
    # The number of audited rows that have each point's value, or one nearer to it than to any other.
    counts: np.ndarray


def fine_sweeps(audit: Audit, names: list[str], size: int) -> tuple[dict[str, Sweep], list[Probe]]:
    """Each varying feature's sweep over its real values, unless the model refuses them."""
    data = audit.sample(SWEPT_ROWS)
    grids = {name: points for name in names if len(points := _points(audit, name, size)) > 1}
    found = answers(audit, data, {name: Request(points.to_frame()) for name, points in grids.items()})
    sweeps = {
        name: Sweep(
            grids[name], after, np.average(after, axis=0, weights=data.weight), _counts(audit, grids[name])
        )
        for name, after in found.items()
    }
    return sweeps, [
        Probe(probe="sweep", feature=name, refused=name not in found)
        for name, points in grids.items()
        if data.features[name].is_numeric and (name not in found or len(points) >= FEWEST_POINTS)
    ]


def _points(audit: Audit, name: str, size: int) -> pd.Series:
    """The commonest levels; or a number's values by quantile, and evenly spaced ones for its gaps."""
    column = coded(audit, audit.sample("all"), name)
    values, counts = column.values.iloc[: column.present], column.counts[: column.present]
    if not column.feature.is_numeric:
        return values.take(_commonest(counts)).reset_index(drop=True)
    values, counts = values[column.finite].reset_index(drop=True), counts[column.finite]
    if len(values) < FEWEST_TO_FILL:
        return values
    lowest, highest = column.numbers[column.finite][[0, -1]]
    even = typed(np.linspace(lowest, highest, size // 5), values)
    if len(values) > (most := size - len(even)):
        # No value counts for more than one step, or a dominant one would use up the grid.
        reached = np.minimum(counts, max(counts.sum() // most, 1)).cumsum()
        values = values.take(np.searchsorted(reached, np.linspace(1, reached[-1], most)))
    return pd.concat([values, even]).drop_duplicates().sort_values().reset_index(drop=True)


def _commonest(counts: np.ndarray) -> np.ndarray:
    return np.sort(np.argsort(-counts, kind="stable")[:MOST_LEVELS])


def _counts(audit: Audit, points: pd.Series) -> np.ndarray:
    column = coded(audit, audit.sample("all"), str(points.name))
    counts = column.counts[: column.present]
    if not column.feature.is_numeric:
        return np.asarray(counts[_commonest(counts)])
    numbers = points.to_numpy(dtype=float)
    nearest = np.searchsorted(numbers[:-1] / 2 + numbers[1:] / 2, column.numbers[column.finite])
    return np.bincount(nearest, counts[column.finite], len(numbers))


def find_bumps(audit: Audit, name: str, sweep: Sweep) -> tuple[list[Bump], list[SweepPoint]]:
    """The feature's highest bumps, each tested against the outcomes; and the curves that have one."""
    spread, numbers = prediction_spread(audit), sweep.points.to_numpy(dtype=float)
    found = [
        (height, output, first, last)
        for output in range(sweep.curve.shape[1])
        for height, first, last in narrow_ranges(sweep.curve[:, output], NOTABLE * spread)
    ]
    found = sorted(found, key=lambda bump: -abs(bump[0]))[:MOST_BUMPS] if spread > 0 else []
    shown = _anonymous(numbers) if not audit.config.output.include_rows else numbers
    bumps = [
        Bump(
            feature=name,
            output=audit.model.outputs[output],
            start=shown[first],
            end=shown[last],
            height=height,
            size=abs(height) / spread,
            **_outcomes(audit, sweep, output, slice(first, last + 1), height),  # type: ignore[typeddict-item]
        )
        for height, output, first, last in found
    ]
    return bumps, [
        SweepPoint(feature=name, output=audit.model.outputs[output], value=value, estimate=estimate)
        for output in dict.fromkeys(bump[1] for bump in found)
        for value, estimate in zip(shown, sweep.curve[:, output], strict=True)
    ]


def narrow_ranges(curve: np.ndarray, least: float) -> list[tuple[float, int, int]]:
    """The height and the first and last point of each peak or dip of at least this height.

    This is the top-hat transform of mathematical morphology, which a step or a slope does not show in.
    """
    found = []
    for sign in (1, -1):
        raised = _above_neighbours(sign * curve)
        for (part,) in ndimage.find_objects(ndimage.label(raised > least / 2)[0]):
            if (height := raised[part].max()) >= least:
                inside = part.start + np.flatnonzero(raised[part] >= height / 2)
                found.append((sign * float(height), int(inside[0]), int(inside[-1])))
    return found


def _above_neighbours(curve: np.ndarray) -> np.ndarray:
    width = 2 * int(NARROW * len(curve) / 2) + 3
    # Padded, or a step near either end would pass for a peak.
    return np.asarray(ndimage.white_tophat(np.pad(curve, width, "edge"), size=width)[width:-width])


def _outcomes(audit: Audit, sweep: Sweep, output: int, part: slice, height: float) -> dict[str, float | None]:
    """The rows in a range, and the one-sided test that its predictions lie off the way that the bump does.

    Predictions are first recalibrated on each sample's other rows, since an error that is the same everywhere
    says nothing about this range. The reference's rows add power. Where the model was fitted on them, they
    can only speak for the bump.
    """
    ends, count = sweep.points.to_numpy(dtype=float)[part][[0, -1]], 0
    samples, recalibrations = [], []
    for data in filter(None, (audit.data, audit.reference)):
        numbers = data.numbers(str(sweep.points.name))
        within = (numbers >= ends[0]) & (numbers <= ends[1])
        count += int(within.sum())
        if len(rows := data.labelled[within[data.labelled]]):
            recalibrations.append(recalibration(audit, data, data.labelled[~within[data.labelled]]))
            samples.append(_scored(audit, data, rows, output, recalibrations[-1]))
        else:
            samples.append(np.empty((4, 0)))
    pooled = np.concatenate(samples, axis=1)
    tested = [(_p_value(audit, scored[1:], height), scored) for scored in (samples[0], pooled) if scored.size]
    tested = [test for test in tested if not np.isnan(test[0])]
    if not tested or not (audit.model.gives_probabilities or audit.model.task == "regression"):
        return {"count": count, "predicted": None, "observed": None, "p_value": None}
    p_value, scored = min(tested, key=lambda test: test[0])
    found = {"count": count, "predicted": None, "observed": None, "p_value": min(2 * p_value, 1)}
    if scored.shape[1] < fewest_rows_shown(audit):
        return found
    predicted, expected, observed = (scored[:3] @ scored[3] / scored[3].sum()).tolist()
    if (quantile := audit.model.quantile) is not None:
        observed = expected + weighted_quantile(scored[2] - scored[1], scored[3], quantile)
    if not np.array_equal(scored[0], scored[1]):
        weight, sign = audit.sample(SWEPT_ROWS).weight, np.sign(height)
        curve = np.average(recalibrations[0](sweep.predictions)[..., output], axis=0, weights=weight)
        found["recalibrated"] = expected
        found["recalibrated_height"] = sign * _above_neighbours(sign * curve)[part].max()
    return found | {"predicted": predicted, "observed": observed}


def _scored(
    audit: Audit, data: Dataset, rows: np.ndarray, output: int, recalibrate: Recalibration
) -> np.ndarray:
    """For each of these labelled rows: its prediction, that recalibrated, its outcome and its weight."""
    assert data.target is not None
    if data.cluster is not None:
        # One row stands for each cluster, whose others are no new evidence.
        rows = rows[np.unique(data.cluster[rows], return_index=True)[1]]
    model, observed, weight = audit.model, data.target[rows], data.weight[rows]
    if model.task != "regression":
        observed = observed == model.classes.index(model.outputs[output])
    elif data.exposure is not None:
        observed, weight = observed / data.exposure[rows], weight * data.exposure[rows]
    predictions = audit.predictions(data)[rows]
    return np.stack([predictions[:, output], recalibrate(predictions)[:, output], observed, weight])


def _p_value(audit: Audit, scored: np.ndarray, height: float) -> float:
    predicted, observed, weight = scored
    share, errors = weight / weight.sum(), predicted - observed
    if (quantile := audit.model.quantile) is not None:
        # A sign test. A tie is no evidence against the prediction.
        chance, rows = quantile if height > 0 else 1 - quantile, 1 / (share @ share)
        hits = rows * (share @ (np.sign(height) * errors > tie_tolerance(observed)))
        if chance**rows > WEAKEST_TEST:
            return np.nan
        return float(betainc(hits, max(rows - hits, 0) + 1, chance)) if hits else 1.0
    if audit.model.task == "regression":
        if len(errors) < 3:
            return 1.0
        seen = share**2 @ (errors - share @ errors) ** 2 * len(errors) / (len(errors) - 1)
        # A few rows of a long-tailed target mostly lack the tail, and so look both low and steady.
        variance = max(seen, share @ share * _usual_variance(audit, share @ predicted))
        return float(
            stats.t.sf(np.sign(height) * (share @ errors) / max(np.sqrt(variance), 1e-300), len(errors) - 1)
        )
    # No model is taken to be surer than 99%, so that one contrary row refutes nothing.
    chances = np.clip(predicted if height > 0 else 1 - predicted, 0.01, 0.99)
    # The binomial with the same mean and variance, as rows of unlike chances vary less than their mean would.
    chance = share @ chances
    rows = chance * (1 - chance) / (share**2 @ (chances * (1 - chances)))
    hits = rows * (share @ (observed if height > 0 else 1 - observed))
    return float(betaincc(hits + 1, rows - hits, chance)) if hits < rows else 1.0


def _usual_variance(audit: Audit, predicted: float) -> float:
    """The variance of a row's error; for a target never negative, more where more than usual is predicted."""
    if not len(audit.data.labelled):
        return 0.0
    scored = scored_rows(audit)
    exposure = 1 if scored.exposure is None else scored.exposure
    variance = np.average((scored.errors / exposure) ** 2, weights=scored.volume)
    times = predicted / np.average(scored.rates, weights=scored.volume) if scored.has_expectations else 1
    return float(variance * max(times, 1))


def _anonymous(numbers: np.ndarray) -> np.ndarray:
    """The sweep's values, rounded until none is one row's own, and without the extremes."""
    low, high = np.quantile(numbers, [0.02, 0.98], method="nearest")
    return np.clip(numbers, low, high).round(2 - int(np.ceil(np.log10(high - low))))
