"""Pairs of features, as surfaces."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.methods.effects.view import surface_figures as figures
from reportgen.methods.effects.view.curves import populated
from reportgen.methods.effects.view.surface_figures import Side, Surface
from reportgen.plugin import Report, Scale
from reportgen.plugin.wording import distinct_texts, quoted, split_unit, value_text, with_unit
from reportgen.render.picture import picture
from reportgen.results import records

MOST_PAIRS = 12
# An interaction under this share of the predictions' standard deviation gets no amount.
NEGLIGIBLE = 0.001
# Of the pairs that nobody named, the strongest is drawn, and any other whose H² reaches this.
NOTABLE_H2 = 0.05


def build(report: Report) -> dict[str, Any] | None:
    tables = {name: result.tables["surfaces"] for name in ("pdp", "ale") if (result := report.ok(name))}
    pairs: dict[tuple[str, str], dict[str, pd.DataFrame]] = {}
    for method, table in tables.items():
        for pair, rows in table.groupby(["feature_1", "feature_2"], sort=False):
            pairs.setdefault(pair, {})[method] = rows
    if not pairs:
        return None
    measured = records(report.tables.get("interaction.pairs", pd.DataFrame()))[::-1]
    strength = {(of["feature_1"], of["feature_2"]): of.get("link_strength") or 0 for of in measured}
    notable = {
        (of["feature_1"], of["feature_2"])
        for of in measured
        if (of.get("link_h2", of["h2"]) or 0) >= NOTABLE_H2
    }
    named = {
        tuple(pair)
        for name in tables
        if (of := report.results[name].options["pairs"]) != "auto"
        for pair in of
    }
    ranked = sorted(pairs.items(), key=lambda item: -strength.get(item[0], 0))
    slight = strength.keys() - notable - named
    shown = [ranked[0], *(item for item in ranked[1:] if item[0] not in slight)][:MOST_PAIRS]
    views = [
        _pair(report, names, of) | {"minor": at > 0 and names not in named}
        for at, (names, of) in enumerate(shown)
    ]
    return {"pairs": views, "more": len(pairs) - len(shown)}


def _pair(report: Report, names: tuple[str, str], tables: dict[str, pd.DataFrame]) -> dict[str, Any]:
    scale = Scale.of(report)
    link = report.results["ale"].options.get("link", "identity") if "ale" in tables else "identity"
    if link != "identity":
        tables = tables | {"ale": tables["ale"].assign(estimate=tables["ale"]["link_estimate"])}
    scales = {"pdp": scale, "ale": scale.on_link(link)}
    by_output = tables.get("ale", tables.get("pdp", pd.DataFrame())).groupby("output", sort=False)["estimate"]
    output = str(by_output.std().idxmax())
    surfaces = {
        method: _surface(report, names, rows[rows["output"] == output]) for method, rows in tables.items()
    }
    if len(surfaces) == 2:
        surfaces["pdp"] = _in_order_of(surfaces["pdp"], surfaces["ale"])
    negligible = NEGLIGIBLE * ((report.data.metrics["prediction_sd"].value or 0) if link == "identity" else 1)
    if "ale" in surfaces and np.nanmax(np.abs(surfaces["ale"].heights)) <= negligible:
        # The colours are stretched to the largest height, and would paint rounding errors as a pattern.
        surfaces["ale"] = replace(surfaces["ale"], heights=np.abs(surfaces["ale"].heights) * 0)
    view: dict[str, Any] = {
        "features": list(names),
        "subject": scale.subject(output),
        "methods": list(surfaces),
        "joint_subject": None if link == "identity" else scales["ale"].subject(output),
        "figure": picture(figures.pair, surfaces, scales, output, height=figures.height(surfaces)),
    }
    if pdp := surfaces.get("pdp"):
        spoken = _where_rows_are(pdp)
        view["highest"], view["lowest"] = (
            {"level": scale.level(spoken.flat[at]), "where": _place(pdp, int(at))}
            for at in (np.nanargmax(spoken), np.nanargmin(spoken))
        )
    if ale := surfaces.get("ale"):
        unit = {"logit": " in log-odds", "log": " in its logarithm"}.get(link, "")
        for key, heights in (("largest_joint", _where_rows_are(ale)), ("largest_rare", ale.heights)):
            largest = np.nanmax(np.abs(heights))
            view[key] = largest > negligible and scales["ale"].change(largest) + unit
    view["has_empty_cells"] = any((of.share == 0).any() for of in surfaces.values())
    return view


def _where_rows_are(surface: Surface) -> np.ndarray:
    """The heights, with NaN in the cells of few rows and along rare levels."""
    common = populated(surface.share.ravel()).reshape(surface.share.shape) & (surface.share > 0)
    along_common = common.copy()
    for axis, side in enumerate((surface.second, surface.first)):
        if not side.numeric:
            along_common &= np.expand_dims(populated(surface.share.sum(axis=axis)), axis)
    spoken = along_common if along_common.any() else common
    return np.where(spoken | ~spoken.any(), surface.heights, np.nan)


def _surface(report: Report, names: tuple[str, str], rows: pd.DataFrame) -> Surface:
    """The heights as (first feature, second feature). An ALE's are those of its cells, NaN where empty."""
    kinds = report.data.tables["features"].set_index("feature")["kind"]
    values = [list(dict.fromkeys(rows[column])) for column in ("value_1", "value_2")]
    heights = rows["estimate"].to_numpy(dtype=float).reshape(len(values[0]), -1)
    sides = [
        Side(report.label(name), of, kinds[name] == "numeric", edges=False)
        for name, of in zip(names, values, strict=True)
    ]
    if "count" in rows:
        counts = rows["count"].to_numpy(dtype=float).reshape(heights.shape)
        for axis, side in enumerate(sides):
            # A bin's rows are counted at its upper edge, so the lowest edge has no count.
            if not np.isnan(counts.take(0, axis)).all():
                continue
            counts = np.delete(counts, 0, axis)
            if len(side.values) == 2:
                # The mean over a single bin is always 0, so its two ends are shown.
                counts = counts.repeat(2, axis)
            else:
                heights = (np.delete(heights, 0, axis) + np.delete(heights, -1, axis)) / 2
                sides[axis] = replace(side, edges=True)
        return Surface(sides[0], sides[1], np.where(counts > 0, heights, np.nan), counts / counts.sum())
    # A run of the first release does not say where the rows lie.
    share = rows["share"].to_numpy(dtype=float) if "share" in rows else np.full(len(rows), 1 / len(rows))
    return Surface(sides[0], sides[1], heights, share.reshape(heights.shape))


def _in_order_of(surface: Surface, other: Surface) -> Surface:
    """With its levels in the other's order, so that the two can be read side by side."""
    sides, heights, share = [], surface.heights, surface.share
    for axis, (side, leading) in enumerate(((surface.first, other.first), (surface.second, other.second))):
        rank = {} if side.numeric else {value: at for at, value in enumerate(leading.values)}
        order = np.argsort([rank.get(value, len(rank)) for value in side.values], kind="stable")
        sides.append(replace(side, values=[side.values[at] for at in order]))
        heights, share = heights.take(order, axis), share.take(order, axis)
    return Surface(sides[0], sides[1], heights, share)


def _place(surface: Surface, position: int) -> list[dict[str, str]]:
    places = []
    for side, at in zip(
        (surface.first, surface.second), divmod(position, surface.heights.shape[1]), strict=True
    ):
        (name, unit), value = split_unit(side.label), side.values[at]
        if value is None:
            text = "missing"
        else:
            text = (
                with_unit(distinct_texts(side.values)[at], unit)
                if side.numeric
                else quoted(value_text(value))
            )
        places.append({"name": name if side.numeric else side.label, "value": text})
    return places
