"""Partial dependence (Friedman 2001): the mean prediction when every row is given the same value."""

import numpy as np
import pandas as pd

from reportgen.catalogue.pdp import Options
from reportgen.engine import Request
from reportgen.methods.audit import Audit
from reportgen.methods.shared import tidy
from reportgen.methods.shared.chosen_pairs import chosen_pairs
from reportgen.methods.shared.dependence import unrealistic_share
from reportgen.methods.shared.grids import MOST_PAIR_LEVELS, coverage_notes, grid, product
from reportgen.methods.shared.sweeps import RunningMean, Sweep, sweeps
from reportgen.results import Metric, Result

# A surface costs as much as several curves, and one that nobody asked for by name only has to be looked at.
AUTO_PAIR_ROWS = 1000


def compute(audit: Audit, options: Options) -> Result:
    names = [feature.name for feature in audit.features(options.features)]
    swept = sweeps(audit, names, options.grid, options.rows)
    unrealistic = {name: unrealistic_share(audit, name, evenly=True) for name in swept}
    curves = (_curve(audit, name, sweep) for name, sweep in swept.items())
    summaries = (_summary(audit, name, sweep, unrealistic[name]) for name, sweep in swept.items())
    points = [swept[name].points if name in swept else pd.Series() for name in names]
    return Result(
        metrics={f"range.{name}": Metric(np.ptp(s.curve.mean, axis=0).max()) for name, s in swept.items()}
        | {f"unrealistic.{name}": Metric(share) for name, share in unrealistic.items()},
        tables={
            "curves": tidy.stacked(
                curves,
                "feature output value estimate lower upper step step_lower step_upper share shape_margin",
            ),
            "features": tidy.stacked(summaries, "feature output range strength largest_change unrealistic"),
            "surfaces": _surfaces(audit, options, chosen_pairs(audit, options.pairs, list(swept))),
        },
        notes=coverage_notes(audit, names, points),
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
        },
        tidy.with_bounds("estimate", sweep.curve.mean, sweep.curve.margin)
        | tidy.with_bounds("step", step, np.r_[no_step, sweep.steps.margin])
        # The margin of the curve once it is centred, without the uncertainty of its overall level.
        | {"shape_margin": sweep.shape.margin},
    )


def _summary(audit: Audit, name: str, sweep: Sweep, unrealistic: float) -> tidy.Columns:
    measures = {
        "range": np.ptp(sweep.curve.mean, axis=0),
        # The curve's standard deviation over the data.
        "strength": np.sqrt(sweep.shares @ sweep.shape.mean**2),
        "largest_change": sweep.largest_change,
        "unrealistic": np.full(len(audit.model.outputs), unrealistic),
    }
    return tidy.by_output(audit.model.outputs, {"feature": name}, {k: v[None] for k, v in measures.items()})


def _surfaces(audit: Audit, options: Options, pairs: list[tuple[str, str]]) -> pd.DataFrame:
    rows = len(audit.sample(options.rows))
    data = audit.sample(min(rows, AUTO_PAIR_ROWS) if options.pairs == "auto" else rows)
    size = min(options.grid, options.pair_grid)
    axes = ([grid(audit, name, size, MOST_PAIR_LEVELS) for name in pair] for pair in pairs)
    meshes = [product(first, second) for first, second in axes if min(len(first), len(second)) > 1]
    means = [RunningMean() for _ in meshes]
    for block in audit.ask(data, [Request(mesh) for mesh in meshes]):
        means[block.request].add(block.predictions, data.weight[block.rows])
    parts = (
        tidy.by_output(
            audit.model.outputs,
            tidy.pair_labels(data, mesh),
            tidy.with_bounds("estimate", mean.mean, mean.margin),
        )
        for mesh, mean in zip(meshes, means, strict=True)
    )
    return tidy.stacked(parts, "feature_1 feature_2 output value_1 value_2 estimate lower upper")
