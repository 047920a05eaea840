"""Accumulated local effects, by the conventions of ALEPlot (Apley and Zhu 2020)."""

from collections.abc import Iterator

import numpy as np

from reportgen.methods.effects import AleOptions
from reportgen.methods.effects.compute.ale.axes import axis_for, pair_axis
from reportgen.methods.effects.compute.ale.first_order import curve, curve_request
from reportgen.methods.effects.compute.ale.second_order import SecondOrderAle
from reportgen.methods.effects.compute.sweeps import cluster_groups
from reportgen.methods.effects.tables import AleCell, AleFeature, AlePoint
from reportgen.plugin import Audit, Dataset, Metric, Result
from reportgen.plugin.wording import listing
from reportgen.stats import tidy
from reportgen.stats.grids import MOST_LEVELS, coverage_notes
from reportgen.stats.interaction_screen import chosen_pairs, interaction_link
from reportgen.stats.link_scale import LinkScale


def compute(audit: Audit, options: AleOptions) -> Result:
    data, outputs = audit.sample(options.rows), audit.model.outputs
    names = [feature.name for feature in audit.features(options.features)]
    axes = [axis_for(audit, data, name, options.bins, MOST_LEVELS) for name in names]
    curved, groups = [axis for axis in axes if axis.has_curve], cluster_groups(audit, data)
    answers = audit.engine.answers(data.frame, map(curve_request, curved))
    curves = {
        axis.name: curve(axis, audit.on_scale(predictions), data.weight, groups, outputs)
        for axis, predictions in zip(curved, answers, strict=True)
    }
    notes = coverage_notes(audit, names, {axis.name: axis.points_with_missing for axis in axes})
    if respread := [audit.label(axis.name) for axis in axes if axis.respread]:
        notes.append(
            f"Many {audit.config.unit.many} share one value of {listing(respread)}, so the ALE’s bins are "
            "spread over the other values."
        )
    average = np.average(audit.on_scale(audit.predictions()), axis=0, weights=audit.data.weight)
    pairs = chosen_pairs(audit, options.pairs, list(curves))
    link = interaction_link(audit) if pairs else LinkScale()
    summaries = {name: _summary(name, columns, outputs, average) for name, columns in curves.items()}
    surfaces = _surfaces(audit, data, options.pair_bins, pairs, link)
    return Result(
        metrics={f"range.{name}": Metric(summary["range"].max()) for name, summary in summaries.items()},
        tables=tidy.tables({AlePoint: curves.values(), AleFeature: summaries.values(), AleCell: surfaces}),
        notes=notes,
        options={"rows_used": len(data), "link": link.name},
    )


def _summary(name: str, points: tidy.Columns, outputs: tuple[str, ...], average: np.ndarray) -> tidy.Columns:
    estimate, share = (points[column].reshape(len(outputs), -1) for column in ("estimate", "share"))
    measures = {"range": np.ptp(estimate, axis=1), "strength": np.sqrt((share * estimate**2).sum(axis=1))}
    return tidy.by_output(outputs, {"feature": name}, measures | {"baseline": average})


def _surfaces(
    audit: Audit, data: Dataset, bins: int, pairs: list[tuple[str, str]], link: LinkScale
) -> Iterator[tidy.Columns]:
    axes = ([pair_axis(audit, data, name, bins) for name in pair] for pair in pairs)
    surfaces = [
        SecondOrderAle(first, second, data.weight, 2 * len(audit.model.outputs))
        for first, second in axes
        if first.steps and second.steps and ((first.cell >= 0) & (second.cell >= 0)).any()
    ]
    for block in audit.ask(data, [surface.request() for surface in surfaces]):
        # Both scales go through together, as if they were outputs.
        both = np.concatenate([block.predictions, link.apply(block.predictions)], axis=2)
        surfaces[block.request].add(block.rows, both)
    for surface in surfaces:
        labels = tidy.pair_labels(data, surface.mesh) | {"count": surface.counts()}
        plain, on_link = np.split(surface.effect(), 2, axis=1)
        yield tidy.by_output(audit.model.outputs, labels, {"estimate": plain, "link_estimate": on_link})
