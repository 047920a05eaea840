"""Pairs of features, as surfaces."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.render.figures import surfaces as figures
from reportgen.render.figures.surfaces import Side, Surface
from reportgen.render.picture import picture
from reportgen.render.scale import Scale, split_unit, with_unit
from reportgen.results import Report
from reportgen.wording import distinct_texts, quoted, value_text

MOST_PAIRS = 12
# An interaction under this share of the predictions' standard deviation gets no amount.
NEGLIGIBLE = 0.001


def build(report: Report) -> dict[str, Any] | None:
    tables = {name: result.tables["surfaces"] for name in ("pdp", "ale") if (result := report.ok(name))}
    pairs: dict[tuple[str, str], dict[str, pd.DataFrame]] = {}
    for method, table in tables.items():
        for pair, rows in table.groupby(["feature_1", "feature_2"], sort=False):
            pairs.setdefault(pair, {})[method] = rows
    if not pairs:
        return None
    shown = list(pairs.items())[:MOST_PAIRS]
    return {"pairs": [_pair(report, *item) for item in shown], "more": len(pairs) - len(shown)}


def _pair(report: Report, names: tuple[str, str], tables: dict[str, pd.DataFrame]) -> dict[str, Any]:
    scale = Scale.of(report)
    by_output = tables.get("ale", tables.get("pdp", pd.DataFrame())).groupby("output", sort=False)["estimate"]
    output = str(by_output.std().idxmax())
    surfaces = {
        method: _surface(report, names, rows[rows["output"] == output]) for method, rows in tables.items()
    }
    if len(surfaces) == 2:
        surfaces["pdp"] = _in_order_of(surfaces["pdp"], surfaces["ale"])
    view: dict[str, Any] = {
        "features": list(names),
        "subject": scale.subject(output),
        "methods": list(surfaces),
        "figure": picture(figures.pair, surfaces, scale, output, height=figures.height(surfaces)),
    }
    if pdp := surfaces.get("pdp"):
        view["highest"], view["lowest"] = (
            {"level": scale.level(pdp.heights.flat[at]), "where": _place(pdp, int(at))}
            for at in (pdp.heights.argmax(), pdp.heights.argmin())
        )
    if ale := surfaces.get("ale"):
        largest = np.nanmax(np.abs(ale.heights))
        view["largest_joint"] = largest > NEGLIGIBLE * (
            report.data.metrics["prediction_sd"].value or 0
        ) and scale.change(largest)
        view["has_empty_cells"] = bool(np.isnan(ale.heights).any())
    return view


def _surface(report: Report, names: tuple[str, str], rows: pd.DataFrame) -> Surface:
    """The heights as (first feature, second feature). An ALE's are those of its cells, NaN where empty."""
    kinds = report.data.tables["features"].set_index("feature")["kind"]
    values = [list(dict.fromkeys(rows[column])) for column in ("value_1", "value_2")]
    heights = rows["estimate"].to_numpy(dtype=float).reshape(len(values[0]), -1)
    sides = [
        Side(report.label(name), of, numeric := kinds[name] == "numeric", edges=numeric and "count" in rows)
        for name, of in zip(names, values, strict=True)
    ]
    if "count" in rows:
        for axis in (axis for axis, side in enumerate(sides) if side.edges):
            heights = (np.delete(heights, 0, axis) + np.delete(heights, -1, axis)) / 2
        counts = rows["count"].dropna().to_numpy().reshape(heights.shape)
        heights = np.where(counts > 0, heights, np.nan)
    return Surface(sides[0], sides[1], heights)


def _in_order_of(surface: Surface, other: Surface) -> Surface:
    """With its levels in the other's order, so that the two can be read side by side."""
    sides, heights = [], surface.heights
    for axis, (side, leading) in enumerate(((surface.first, other.first), (surface.second, other.second))):
        rank = {} if side.numeric else {value: at for at, value in enumerate(leading.values)}
        order = np.argsort([rank.get(value, len(rank)) for value in side.values], kind="stable")
        sides.append(replace(side, values=[side.values[at] for at in order]))
        heights = heights.take(order, axis)
    return Surface(sides[0], sides[1], heights)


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
