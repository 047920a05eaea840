"""Partial dependence (Friedman 2001): the mean prediction when every row is given the same value."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from reportgen.methods.effects import PdpOptions
from reportgen.methods.effects.compute.sweeps import RunningMean, Sweep, cluster_groups, sweeps
from reportgen.methods.effects.tables import PdpCell, PdpFeature, PdpPoint
from reportgen.plugin import Audit, Metric, Request, Result
from reportgen.stats import tidy
from reportgen.stats.clusters import clusters_at
from reportgen.stats.coding import coded
from reportgen.stats.dependence import unrealistic_at, unrealistic_share
from reportgen.stats.grids import MOST_PAIR_LEVELS, coverage_notes, grid, nearest_points, product
from reportgen.stats.interaction_screen import chosen_pairs

# A surface costs as much as several curves, and one that nobody asked for by name only has to be looked at.
AUTO_PAIR_ROWS = 1000


def compute(audit: Audit, options: PdpOptions) -> Result:
    names = [feature.name for feature in audit.features(options.features)]
    swept = sweeps(audit, names, options.grid, options.rows)
    unrealistic = {name: unrealistic_share(audit, name, evenly=True) for name in swept}
    curves = (_curve(audit, name, sweep) for name, sweep in swept.items())
    summaries = (_summary(audit, name, sweep, unrealistic[name]) for name, sweep in swept.items())
    surfaces = _surfaces(audit, options, chosen_pairs(audit, options.pairs, list(swept)))
    ranges = {name: np.ptp(sweep.curve.mean, axis=0).max() for name, sweep in swept.items()}
    return Result(
        metrics={f"range.{name}": Metric(span) for name, span in ranges.items()}
        | {f"unrealistic.{name}": Metric(share) for name, share in unrealistic.items()},
        tables=tidy.tables({PdpPoint: curves, PdpFeature: summaries, PdpCell: surfaces}),
        notes=coverage_notes(audit, names, {name: sweep.points for name, sweep in swept.items()}),
        options={"rows_used": len(audit.sample(options.rows))},
    )


def _curve(audit: Audit, name: str, sweep: Sweep) -> tidy.Columns:
    # No step leads to the first point, or to "missing".
    no_step = np.full((1, len(audit.model.outputs)), np.nan)
    step = np.where(sweep.points.isna().to_numpy()[:, None], np.nan, np.r_[no_step, sweep.steps.mean])
    return tidy.by_output(
        audit.model.outputs,
        {
            "feature": name,
            "value": tidy.reported(audit.data.features[name], sweep.points),
            "share": sweep.shares,
            "unrealistic": unrealistic_at(audit, name, sweep.points),
        },
        tidy.with_bounds("estimate", sweep.curve.mean, sweep.curve.margin)
        | tidy.with_bounds("step", step, np.r_[no_step, sweep.steps.margin])
        # The margin of the curve once it is centred, without the uncertainty of its overall level.
        | {"shape_margin": sweep.shape.margin}
        | ({"relativity": _relativity(audit, name, sweep)} if audit.model.link == "log" else {}),
    )


def _relativity(audit: Audit, name: str, sweep: Sweep) -> np.ndarray:
    """The curve over its height at the base: the commonest level, or the point nearest the median."""
    present = sweep.shares * sweep.points.notna().to_numpy()
    median = np.searchsorted(present.cumsum(), present.sum() / 2)
    base = sweep.curve.mean[median if audit.data.features[name].is_numeric else sweep.shares.argmax()]
    return np.asarray(sweep.curve.mean / np.where(base > 0, base, np.nan))


def _summary(audit: Audit, name: str, sweep: Sweep, unrealistic: float) -> tidy.Columns:
    measures = {
        "range": np.ptp(sweep.curve.mean, axis=0),
        # The curve's standard deviation over the data.
        "strength": np.sqrt(sweep.shares @ sweep.shape.mean**2),
        "largest_change": sweep.largest_change,
        "unrealistic": np.full(len(audit.model.outputs), unrealistic),
    }
    return tidy.by_output(audit.model.outputs, {"feature": name}, measures)


def _surfaces(audit: Audit, options: PdpOptions, pairs: list[tuple[str, str]]) -> Iterator[tidy.Columns]:
    rows = len(audit.sample(options.rows))
    data = audit.sample(min(rows, audit.scaled(AUTO_PAIR_ROWS)) if options.pairs == "auto" else rows)
    size = min(options.grid, options.pair_grid)
    axes = ([grid(audit, name, size, MOST_PAIR_LEVELS) for name in pair] for pair in pairs)
    meshes = [product(first, second) for first, second in axes if min(len(first), len(second)) > 1]
    means = [RunningMean() for _ in meshes]
    groups = cluster_groups(audit, data)
    for block in audit.ask(data, [Request(mesh) for mesh in meshes]):
        means[block.request].add(block.predictions, data.weight[block.rows], clusters_at(groups, block.rows))
    for mesh, mean in zip(meshes, means, strict=True):
        labels = tidy.pair_labels(data, mesh) | {"share": _cell_shares(audit, mesh)}
        yield tidy.by_output(
            audit.model.outputs, labels, tidy.with_bounds("estimate", mean.mean, mean.margin)
        )


def _cell_shares(audit: Audit, mesh: pd.DataFrame) -> np.ndarray:
    """The share of all the rows' weight that lies nearest to each point of a pair's grid."""
    data = audit.sample("all")
    axes = [mesh[name].drop_duplicates() for name in mesh]
    first, second = (
        nearest_points(column := coded(audit, data, str(points.name)), points)[column.codes]
        for points in axes
    )
    placed = (first >= 0) & (second >= 0)
    cells = first[placed] * len(axes[1]) + second[placed]
    return np.asarray(np.bincount(cells, data.weight[placed], len(mesh)) / data.weight.sum())
