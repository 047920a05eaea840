"""Pairs of features, as heat maps."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.methods.effects.curves import numeric_features, populated
from reportgen.plugin import PERCENT, Axis, Chart, Grid, NumberFormat, Report, Scale
from reportgen.plugin.wording import about, distinct_texts, quoted, split_unit, value_text, with_unit

MOST_PAIRS = 12
# An interaction under this share of the predictions' standard deviation gets no amount.
NEGLIGIBLE = 0.001
# Of the pairs that nobody named, the strongest is drawn, and any other whose H² reaches this.
NOTABLE_H2 = 0.05
PAIR = ["feature_1", "feature_2"]


@dataclass(frozen=True)
class PairPanel:
    features: list[str]
    subject: str
    chart: Chart
    has_empty_cells: bool
    has_ale: bool
    # Whether the config asks for this pair by name.
    is_named: bool
    # With a PDP, its lowest and highest common cell: the prediction, and each feature's name and value.
    lowest: tuple[str, list[tuple[str, str]]] | None = None
    highest: tuple[str, list[tuple[str, str]]] | None = None
    # The ALE's largest size in common cells and in all, unless negligible; and its subject after a link.
    largest_common: str | None = None
    largest: str | None = None
    link_subject: str | None = None


@dataclass(frozen=True)
class SurfacesView:
    # The pairs in the body and in the appendix, and the number that are not drawn.
    major: list[PairPanel]
    minor: list[PairPanel]
    more: int


@dataclass(frozen=True, eq=False)
class Surface:
    """Heights as (first feature, second feature). A feature's values are its cells, or the edges between."""

    values: list[list[Any]]
    is_numeric: list[bool]
    heights: np.ndarray
    # The share of the rows in each cell.
    share: np.ndarray


def build(report: Report) -> SurfacesView | None:
    pairs: dict[Any, dict[str, pd.DataFrame]] = {}
    named = set()
    for method in filter(report.ok, ("pdp", "ale")):
        result = report.results[method]
        for pair, rows in result.tables["surfaces"].groupby(PAIR, sort=False):
            pairs.setdefault(pair, {})[method] = rows
            if result.options["pairs"] != "auto":
                named.add(pair)
    if not pairs:
        return None
    strength, notable = {}, set(named)
    if (measured := report.tables.get("interaction.pairs")) is not None:
        strength = measured.groupby(PAIR)["link_strength"].first().fillna(0).to_dict()
        notable |= set(measured[measured["link_h2"] >= NOTABLE_H2].set_index(PAIR).index)
    first, *others = sorted(pairs, key=lambda pair: -strength.get(pair, 0))
    shown = [first, *(pair for pair in others if pair in notable or pair not in strength)][:MOST_PAIRS]
    panels = {pair: _panel(report, list(pair), pairs[pair], is_named=pair in named) for pair in shown}
    return SurfacesView(
        major=[panel for pair, panel in panels.items() if pair == first or pair in named],
        minor=[panel for pair, panel in panels.items() if pair != first and pair not in named],
        more=len(pairs) - len(shown),
    )


def _panel(
    report: Report, features: list[str], tables: dict[str, pd.DataFrame], *, is_named: bool
) -> PairPanel:
    scale, labels = Scale.of(report), list(map(report.label, features))
    is_numeric = [name in numeric_features(report) for name in features]
    link = report.results["ale"].options["link"] if "ale" in tables else "identity"
    if link != "identity":
        tables = tables | {"ale": tables["ale"].assign(estimate=tables["ale"]["link_estimate"])}
    by_output = tables["ale" if "ale" in tables else "pdp"].groupby("output", sort=False)["estimate"]
    output = str(by_output.std().idxmax())
    own = {method: rows[rows["output"] == output] for method, rows in tables.items()}
    ale = _surface(own["ale"], is_numeric) if "ale" in own else None
    pdp = _surface(own["pdp"], is_numeric, ale) if "pdp" in own else None
    grids = []
    facts: dict[str, Any] = {}
    if pdp:
        values = Axis(scale.axis_title(output, 22), PERCENT if scale.is_probability else NumberFormat())
        grids.append(_grid("Partial dependence (PDP)", pdp, labels, values))
        common = _common_heights(pdp)
        for end, position in (("lowest", np.nanargmin(common)), ("highest", np.nanargmax(common))):
            facts[end] = scale.level(common.flat[position]), _place(pdp, labels, int(position))
    if ale:
        linked = scale.on_link(link)
        least = NEGLIGIBLE * ((report.data.metrics["prediction_sd"].value or 0) if link == "identity" else 1)
        for name, heights in (("largest_common", _common_heights(ale)), ("largest", ale.heights)):
            if (largest := np.nanmax(np.abs(heights))) > least:
                size = f"about {linked.change(largest)}" + " in log-odds" * (link == "logit")
                facts[name] = f"a factor of about {about(np.exp(largest), 3)}" if link == "log" else size
        if not facts.get("largest"):
            # The colours are stretched to the largest height, and would paint rounding errors as a pattern.
            ale = replace(ale, heights=np.abs(ale.heights) * 0)
        title = {"log_odds": "Change (log-odds)", "log": "Change (logarithm)"}.get(linked.name, "Change")
        values = Axis(title, NumberFormat("points" if linked.is_probability else "number", signed=True))
        grids.append(_grid("Interaction alone (ALE)", ale, labels, values))
        facts["link_subject"] = None if link == "identity" else linked.subject(output)
    has_empty_cells = any((surface.share == 0).any() for surface in (pdp, ale) if surface)
    return PairPanel(
        features, scale.subject(output), Chart(grids), has_empty_cells, bool(ale), is_named, **facts
    )


def _surface(rows: pd.DataFrame, is_numeric: list[bool], beside: Surface | None = None) -> Surface:
    """An ALE's heights are those of its cells. A cell without rows has NaN."""
    values = [list(dict.fromkeys(rows[column])) for column in ("value_1", "value_2")]
    columns = rows[["estimate", "count" if "count" in rows else "share"]].to_numpy(dtype=float).T
    cells = columns.reshape(2, len(values[0]), -1)
    for axis, leading in enumerate(beside.values if beside else ()):
        # Levels take the order that they have in the neighbouring surface, so the two can be read together.
        rank = {} if is_numeric[axis] else {value: at for at, value in enumerate(leading)}
        order = np.argsort([rank.get(value, len(rank)) for value in values[axis]], kind="stable")
        values[axis], cells = [values[axis][at] for at in order], cells.take(order, axis + 1)
    heights, share = cells
    for axis in (0, 1) if "count" in rows else ():
        # A bin's rows are counted at its upper edge, so the lowest edge has no count.
        if np.isnan(share.take(0, axis)).all():
            share = np.delete(share, 0, axis)
            if len(values[axis]) == 2:
                # The mean over a single bin is always 0, so its two ends are shown.
                share = share.repeat(2, axis)
            else:
                heights = (np.delete(heights, 0, axis) + np.delete(heights, -1, axis)) / 2
    heights = np.where((share == 0) & share.any(), np.nan, heights)
    return Surface(values, is_numeric, heights, share / share.sum() if "count" in rows else share)


def _grid(title: str, surface: Surface, labels: list[str], values: Axis) -> Grid:
    """Levels need most room for their labels, so they go down the side; of two categories, the longer."""
    room = [0 if surface.is_numeric[side] else len(surface.values[side]) for side in (0, 1)]
    down, across = (1, 0) if room[1] > room[0] else (0, 1)
    rows, columns = ((Axis(labels[side]), surface.values[side]) for side in (down, across))
    return Grid(title, *rows, *columns, values, surface.heights.transpose(down, across))


def _common_heights(surface: Surface) -> np.ndarray:
    """The heights, with NaN in the cells of few rows and along rare levels."""
    common = populated(surface.share.ravel()).reshape(surface.share.shape) & (surface.share > 0)
    along_common = common.copy()
    for axis, is_numeric in enumerate(reversed(surface.is_numeric)):
        if not is_numeric:
            along_common &= np.expand_dims(populated(surface.share.sum(axis=axis)), axis)
    spoken = along_common if along_common.any() else common
    return np.where(spoken | ~spoken.any(), surface.heights, np.nan)


def _place(surface: Surface, labels: list[str], position: int) -> list[tuple[str, str]]:
    """Each feature's name and value in the cell at this flat position."""
    place = []
    for side, at in enumerate(divmod(position, surface.heights.shape[1])):
        name, values = labels[side], surface.values[side]
        text = quoted(value_text(values[at]))
        if surface.is_numeric[side]:
            name, unit = split_unit(name)
            text = with_unit(distinct_texts(values)[at], unit)
        place.append((name, "missing" if values[at] is None else text))
    return place
