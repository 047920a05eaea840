"""The accumulated local effect of one feature.

Each step is the weighted mean change in the prediction, over the rows that lie beside it. The curve is the
steps' running sum, less its mean over the rows.
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array
from scipy.special import stdtrit

from reportgen.methods.effects.compute.ale.axes import AleAxis
from reportgen.plugin import Request
from reportgen.stats import tidy
from reportgen.stats.clusters import Clusters, cluster_sums, group_sums
from reportgen.stats.intervals import Z, mean_and_margin


def curve_request(axis: AleAxis) -> Request:
    """Each row at the points around it, and then with the value missing, if any row has it so."""
    picks = axis.reach()
    if axis.missing is not None:
        picks = np.column_stack([picks, np.full(len(picks), len(axis.points), dtype=picks.dtype)])
    return Request(axis.points_with_missing.to_frame(), picks)


def curve(
    axis: AleAxis, predictions: np.ndarray, weight: np.ndarray, groups: Clusters, outputs: Sequence[str]
) -> tidy.Columns:
    """The points of the curve, from the answer to its `curve_request`."""
    around = predictions[:, : len(axis.moves) + 1]
    step, step_margin, covariance = _steps(axis, np.diff(around, axis=1), weight, groups)
    placed = weight * (axis.cell >= 0)
    counts, mass = (np.bincount(axis.cell + 1, term, axis.cells + 1)[1:] for term in (None, weight))
    share = mass / mass.sum() @ axis.cell_values()
    running_sum = np.tri(len(axis.points), axis.steps, k=-1)
    to_curve = running_sum - share @ running_sum
    effect = np.einsum("ps,so->po", to_curve, step)
    # The mean that is subtracted is itself estimated from the rows.
    on_mean = (axis.cell_values() @ effect)[axis.cell] * (placed / mass.sum())[:, None]
    variance = ((to_curve @ covariance) * to_curve).sum(axis=2).T
    margin = Z * np.sqrt(np.maximum(variance + np.square(cluster_sums(on_mean, groups)).sum(axis=0), 0))

    # A bin's count stands at its upper edge.
    counts = np.pad(counts, (len(axis.points) - axis.cells, 0))
    if axis.missing is not None:
        change, change_margin = mean_and_margin(predictions[:, -1] - around.mean(axis=1), placed, groups)
        effect, margin = np.vstack([effect, change]), np.vstack([margin, change_margin])
        present = mass.sum() / weight.sum()
        counts, share = np.r_[counts, (axis.cell < 0).sum()], np.r_[share * present, 1 - present]
    # No step leads to the first point, or to "missing".
    no_step = ((1, int(axis.missing is not None)), (0, 0))
    step, step_margin = (np.pad(part, no_step, constant_values=np.nan) for part in (step, step_margin))
    values = tidy.reported(axis.feature, axis.points_with_missing)
    return tidy.by_output(
        outputs,
        {"feature": axis.name, "value": values, "count": counts, "share": share},
        tidy.with_bounds("estimate", effect, margin) | tidy.with_bounds("step", step, step_margin),
    )


def _steps(
    axis: AleAxis, changes: np.ndarray, weight: np.ndarray, groups: Clusters
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The steps and their margins, each (steps, outputs), and their covariance (outputs, steps, steps).

    `changes` is (rows, moves, outputs). Steps covary where they share a level's rows, or a cluster.
    """
    measured = axis.cell[:, None] + axis.moves
    row, move = np.nonzero((measured >= 0) & (measured < axis.steps))
    step, change, weight = measured[row, move], changes[row, move], weight[row]
    unit = row if groups is None else groups[row]

    def by_unit(values: np.ndarray) -> csr_array:
        """Summed as (independent rows or groups of clusters, steps)."""
        return csr_array((values, (unit, step)), shape=(len(changes), axis.steps))

    mass = np.bincount(step, weight, axis.steps)
    means = group_sums(change * weight[:, None], step, axis.steps) / mass[:, None]
    units = mass**2 / by_unit(weight).power(2).sum(axis=0)
    unbiased = np.sqrt(units / np.maximum(units - 1, 0.5))
    influence = (change - means[step]) * (weight * (unbiased / mass)[step])[:, None]
    covariance = np.array([(sums.T @ sums).toarray() for sums in map(by_unit, influence.T)])
    quantile = np.where(units > 1.5, stdtrit(np.maximum(units - 1, 1), 0.975), np.nan)
    return means, quantile[:, None] * np.sqrt(np.einsum("oss->so", covariance)), covariance
