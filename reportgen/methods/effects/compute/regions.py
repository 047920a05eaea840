"""Regional effects (Herbinger, Bischl and Casalicchio 2022): groups of rows whose ICE curves agree.

A small tree on the other features parts the rows so that their centred curves differ least within each
part. It reads the curves that ICE has computed, on the link's scale. Splits are chosen on one half of the
rows, and kept only if they hold on the other.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from reportgen.methods.effects import RegionOptions
from reportgen.methods.effects.compute.splits import best_split
from reportgen.methods.effects.compute.sweeps import Sweep, region_plan, sweeps
from reportgen.methods.effects.tables import Region, RegionPoint
from reportgen.plugin import Audit, Dataset, Metric, NotApplicable, Result, frames
from reportgen.stats import tidy
from reportgen.stats.clusters import clusters_at, held_out
from reportgen.stats.coding import Coded, coded
from reportgen.stats.grids import point_shares
from reportgen.stats.intervals import mean_and_margin
from reportgen.stats.link_scale import LinkScale, most_additive, possible_links
from reportgen.stats.rules import Conditions, narrowed, rule_text

MOST_FEATURES = 10
# Of the rows in the half on which splits are chosen.
FEWEST_ROWS = 10
SMALLEST_SHARE = 0.03
# The share of the curves' disagreement that a split must remove.
LEAST_GAIN = 0.1
# Unless the config names the feature: the least share of the curves' whole movement that a split removes.
LEAST_MOVEMENT = 0.03
# The least that a split removes, as a share of the predictions' standard deviation: unasked, and asked.
LEAST_SIZE = (0.05, 0.005)
# A gain must be this many times its 95% margin, since up to 30 are tested.
MARGINS = 1.5


@dataclass(frozen=True, eq=False)
class Shapes:
    """Centred curves on a link's scale, as (rows, points × outputs). A squared length is a mean square."""

    link: LinkScale
    values: np.ndarray
    weight: np.ndarray
    # The variance between the curves, their whole mean square, and the variance of the predictions.
    disagreement: float
    movement: float
    prediction_variance: float


def compute(audit: Audit, options: RegionOptions) -> Result:
    plan = region_plan(audit)
    assert plan is not None
    data = plan.held
    if len(audit.data.explained) < 2:
        raise NotApplicable(
            "The model has a single feature, so there is no other feature to define regions by."
        )
    if len(data) < 4 * FEWEST_ROWS:
        raise NotApplicable(f"Regional effects need at least {audit.config.unit.count(4 * FEWEST_ROWS)}.")
    swept = sweeps(audit, plan.features, plan.grid, plan.rows)
    links = possible_links(audit)
    predictions = audit.on_scale(audit.predictions())[np.isin(audit.data.row, data.row)]
    variances = {link: float(link.apply(predictions).var(axis=0).mean()) for link in links}

    def shapes_of(name: str) -> Shapes:
        tried = {link: _shapes(swept[name], link, data, variances[link]) for link in links}
        shares = {link: shapes.disagreement / (shapes.movement or 1) for link, shapes in tried.items()}
        return tried[most_additive(shares)]

    named = options.features is not None
    # Shapes are as large as the curves, so only their sizes are kept while the features are ranked.
    sizes = {
        name: shapes.disagreement / shapes.prediction_variance
        for name, shapes in zip(swept, map(shapes_of, swept), strict=True)
        if shapes.disagreement > _least_gain(shapes, named) and shapes.prediction_variance
    }
    ranked = sorted(sizes, key=lambda name: -sizes[name])
    measuring = held_out(len(data), data.cluster, 0.5, audit.rng("regions"))
    columns = [coded(audit, data, name) for name in sorted(audit.data.explained)]

    metrics = {f"explained.{name}": Metric(0.0) for name in swept}
    splits: list[dict] = []
    curves: list[tidy.Columns] = []
    for name in ranked if named else ranked[:MOST_FEATURES]:
        shapes = shapes_of(name)
        others = [column for column in columns if column.feature.name != name]
        tree = _Tree(data, shapes, others, measuring, _least_gain(shapes, named))
        regions = list(tree.leaves({}, np.ones(len(data), dtype=bool), options.max_depth))
        if len(regions) == 1:
            continue
        metrics[f"explained.{name}"] = tree.explained([rows for _, rows in regions])
        for number, (conditions, rows) in enumerate(regions, start=1):
            share, first = data.weight[rows].sum() / data.weight.sum(), next(iter(conditions)).feature.name
            region = {"feature": name, "region": number, "rule": rule_text(audit, conditions), "share": share}
            splits.append(region | {"first_split": first, "link": shapes.link.name})
            curves.append(_curve(audit, data, name, swept[name], number, rows))
    notes = []
    for name in () if named else ranked[MOST_FEATURES:]:
        del metrics[f"explained.{name}"]
        notes = [
            f"Regions were sought for the {MOST_FEATURES} features whose curves disagree most; "
            "methods.regions.features can name others."
        ]
    return Result(
        metrics=metrics,
        tables=frames({Region: splits}) | tidy.tables({RegionPoint: curves}),
        notes=notes,
        options={"rows_used": len(data)},
    )


def _shapes(sweep: Sweep, link: LinkScale, data: Dataset, prediction_variance: float) -> Shapes:
    curves, shares, weight = sweep.curves_of(data.row), sweep.shares, data.weight
    # A saturated prediction bends a curve that is straight on the link's scale, so it is left out:
    # the whole point if many rows saturate there, and otherwise the row.
    lost = link.saturated(curves)
    points = lost.mean(axis=0) < 0.2
    rows = ~lost[:, points].any(axis=1)
    if rows.any() and shares[points].any():
        weight, shares = weight * rows, shares * points / (shares @ points)
    values = link.apply(curves)
    centred = values - np.einsum("rpo,p->ro", values, shares)[:, None]
    flat = (centred * np.sqrt(shares / values.shape[2])[:, None]).reshape(len(values), -1)
    weight = weight / weight.sum()
    average = np.einsum("r,rv->v", weight, flat)
    movement = float(np.einsum("r,rv,rv->", weight, flat, flat))
    return Shapes(link, flat, weight, movement - float(average @ average), movement, prediction_variance)


def _least_gain(shapes: Shapes, named: bool) -> float:
    return max(
        LEAST_GAIN * shapes.disagreement,
        (1e-9 if named else LEAST_MOVEMENT) * shapes.movement,
        LEAST_SIZE[named] ** 2 * shapes.prediction_variance,
    )


@dataclass(frozen=True, eq=False)
class _Tree:
    data: Dataset
    shapes: Shapes
    columns: list[Coded]
    # The rows on which splits are measured, and not chosen.
    measuring: np.ndarray
    least_gain: float

    def leaves(
        self, conditions: Conditions, rows: np.ndarray, depth: int
    ) -> Iterator[tuple[Conditions, np.ndarray]]:
        """The regions within the mask `rows`, each with its rule and its own mask."""
        choosing = np.flatnonzero(rows & ~self.measuring & (self.shapes.weight > 0))
        fewest = max(FEWEST_ROWS, SMALLEST_SHARE * (~self.measuring).sum())
        split = None
        if depth and len(choosing) >= 2 * fewest:
            split = best_split(self.shapes.values, self.shapes.weight, choosing, self.columns, fewest)
        if split is not None:
            column, left = split
            parts = [rows & side[column.codes] for side in (left, ~left)]
            gain, margin = self._held_out_mean(self._errors([rows]) - self._errors(parts))
            if gain > max(self.least_gain, MARGINS * margin):
                for side, part in zip((left, ~left), parts, strict=True):
                    yield from self.leaves(narrowed(conditions, column, side), part, depth - 1)
                return
        yield conditions, rows

    def explained(self, regions: list[np.ndarray]) -> Metric:
        """The share of the held-out curves' disagreement that the regions remove."""
        before, after = self._errors([np.ones(len(self.data), dtype=bool)]), self._errors(regions)
        whole = self._held_out_mean(before)[0]
        left = self._held_out_mean(after)[0] / whole
        margin = self._held_out_mean(after - left * before)[1] / whole
        return Metric(1 - left, max(1 - left - margin, 0), min(1 - left + margin, 1))

    def _errors(self, regions: list[np.ndarray]) -> np.ndarray:
        """Each row's squared distance from the mean curve of its region's choosing half; 0 outside them."""
        errors = np.zeros(len(self.data))
        for rows in regions:
            weight = self.shapes.weight * (rows & ~self.measuring)
            centre = np.einsum("r,rv->v", weight / weight.sum(), self.shapes.values)
            errors[rows] = np.square(self.shapes.values[rows] - centre).sum(axis=1)
        return errors

    def _held_out_mean(self, values: np.ndarray) -> tuple[float, float]:
        rows = self.measuring & (self.shapes.weight > 0)
        if not rows.any():
            return 0.0, np.inf
        cluster = clusters_at(self.data.cluster, rows)
        mean, margin = mean_and_margin(values[rows], self.shapes.weight[rows], cluster)
        return float(mean), float(np.nan_to_num(margin, nan=np.inf))


def _curve(
    audit: Audit, data: Dataset, name: str, sweep: Sweep, region: int, rows: np.ndarray
) -> tidy.Columns:
    """A region's partial dependence, over all its rows and on the scale of the other curves."""
    curves = sweep.curves_of(data.row[rows])
    mean, margin = mean_and_margin(curves, data.weight[rows], clusters_at(data.cluster, rows))
    labels = {
        "feature": name,
        "region": np.full(len(mean), region),
        "value": tidy.reported(data.features[name], sweep.points),
        "share": point_shares(coded(audit, data, name), sweep.points, data.weight * rows),
    }
    return tidy.by_output(audit.model.outputs, labels, tidy.with_bounds("estimate", mean, margin))
