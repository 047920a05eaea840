"""Accumulated local effects, by the conventions of ALEPlot (Apley and Zhu 2020)."""

import numpy as np
import pandas as pd

from reportgen.catalogue.ale import Options
from reportgen.data.dataset import Dataset
from reportgen.methods.ale.axes import Axis, axis_for
from reportgen.methods.ale.first_order import Curve
from reportgen.methods.ale.second_order import Surface
from reportgen.methods.audit import Audit
from reportgen.methods.shared import tidy
from reportgen.methods.shared.chosen_pairs import chosen_pairs
from reportgen.methods.shared.grids import MOST_LEVELS, MOST_PAIR_LEVELS, coverage_notes
from reportgen.results import Metric, Result
from reportgen.wording import listing

# Every feature's bins are held for every row while they are computed, so wide data goes in several batches.
BATCH_CELLS = 20_000_000


def compute(audit: Audit, options: Options) -> Result:
    data, outputs = audit.sample(options.rows), audit.model.outputs
    names = [feature.name for feature in audit.features(options.features)]
    points, respread = [], []
    curves: dict[str, tidy.Columns] = {}
    batch = max(BATCH_CELLS // len(data), 1)
    for start in range(0, len(names), batch):
        axes = [
            axis_for(audit, data, name, options.bins, MOST_LEVELS) for name in names[start : start + batch]
        ]
        growing = [Curve(axis, data.weight, len(outputs)) for axis in axes if axis.has_curve]
        _accumulate(audit, data, growing)
        curves |= {curve.axis.name: curve.columns(outputs) for curve in growing}
        points += [axis.points_with_missing for axis in axes]
        respread += [audit.label(axis.name) for axis in axes if axis.respread]
    notes = coverage_notes(audit, names, points)
    if respread:
        notes.append(
            f"Ties left {listing(respread)} under half of the bins asked for, "
            "so the lost edges were spread over the other values."
        )
    summaries = {name: _summary(name, columns, outputs) for name, columns in curves.items()}
    return Result(
        metrics={f"range.{name}": Metric(summary["range"].max()) for name, summary in summaries.items()},
        tables={
            "curves": tidy.stacked(
                curves.values(),
                "feature output value estimate lower upper count step step_lower step_upper share",
            ),
            "features": tidy.stacked(summaries.values(), "feature output range strength"),
            "surfaces": _surfaces(audit, data, options, chosen_pairs(audit, options.pairs, list(curves))),
        },
        notes=notes,
        options={"rows_used": len(data)},
    )


def _accumulate(audit: Audit, data: Dataset, effects: list[Curve] | list[Surface]) -> None:
    for block in audit.ask(data, [effect.request() for effect in effects]):
        effects[block.request].add(block.rows, block.predictions)


def _summary(name: str, curve: tidy.Columns, outputs: tuple[str, ...]) -> tidy.Columns:
    estimate, share = (curve[column].reshape(len(outputs), -1) for column in ("estimate", "share"))
    measures = {"range": np.ptp(estimate, axis=1), "strength": np.sqrt((share * estimate**2).sum(axis=1))}
    return tidy.by_output(outputs, {"feature": name}, {key: value[None] for key, value in measures.items()})


def _surfaces(audit: Audit, data: Dataset, options: Options, pairs: list[tuple[str, str]]) -> pd.DataFrame:
    def axes(pair: tuple[str, str]) -> list[Axis]:
        return [axis_for(audit, data, name, options.pair_bins, MOST_PAIR_LEVELS) for name in pair]

    surfaces = [
        Surface(first, second, data.weight, len(audit.model.outputs))
        for first, second in map(axes, pairs)
        if first.steps and second.steps and ((first.cell >= 0) & (second.cell >= 0)).any()
    ]
    _accumulate(audit, data, surfaces)
    parts = (
        tidy.by_output(
            audit.model.outputs,
            tidy.pair_labels(data, surface.mesh) | {"count": surface.counts()},
            {"estimate": surface.effect()},
        )
        for surface in surfaces
    )
    return tidy.stacked(parts, "feature_1 feature_2 output value_1 value_2 estimate count")
