"""Individual conditional expectation (Goldstein et al. 2015): one row's prediction along a feature's grid."""

import numpy as np

from reportgen.methods.effects import IceOptions
from reportgen.methods.effects.compute.sweeps import Sweep, sweeps
from reportgen.methods.effects.tables import IceFeature, IcePoint, IceSpread
from reportgen.plugin import Audit, Dataset, Metric, Result
from reportgen.plugin.wording import plural
from reportgen.stats import tidy
from reportgen.stats.grids import coverage_notes

# Unless the config names the features, results.json holds no more points of single curves than this.
MOST_POINTS = 500_000


def compute(audit: Audit, options: IceOptions) -> Result:
    names = [feature.name for feature in audit.features(options.features)]
    shown = audit.sample(options.curves)
    rows = max(len(shown), len(audit.sample(options.rows)))
    swept = sweeps(audit, names, options.grid, rows)
    notes = coverage_notes(audit, names, {name: sweep.points for name, sweep in swept.items()})
    keeps_all = options.features or options.curves == "all"
    stored = list(swept) if keeps_all else _within_budget(swept, len(shown))
    if len(stored) < len(swept):
        notes.append(
            f"ICE curves are kept for the {plural(len(stored), 'feature')} with the largest effects; "
            "methods.ice.features can name others."
        )
    summaries = (_summary(audit, name, sweep, shown) for name, sweep in swept.items())
    curves = (_curves(audit, name, swept[name], shown.row) for name in stored)
    spreads = (_spread(audit, name, sweep) for name, sweep in swept.items())
    return Result(
        metrics={
            f"disagreement.{name}": Metric(_pooled_disagreement(sweep)) for name, sweep in swept.items()
        },
        tables=tidy.tables({IcePoint: curves, IceSpread: spreads, IceFeature: summaries}),
        notes=notes,
        options={"rows_used": rows, "curves_kept": len(shown)},
    )


def _movement(sweep: Sweep) -> tuple[np.ndarray, np.ndarray]:
    """The curves' mean square about their own means: the part that the average shows, and the rest."""
    moves = sweep.largest_change > 0
    return moves * (sweep.shares @ sweep.shape.mean**2), moves * (sweep.shares @ sweep.shape.variance)


def _pooled_disagreement(sweep: Sweep) -> float:
    shown, hidden = (part.sum() for part in _movement(sweep))
    return float(hidden / (shown + hidden or 1))


def _summary(audit: Audit, name: str, sweep: Sweep, data: Dataset) -> tidy.Columns:
    shown, hidden = _movement(sweep)
    total = shown + hidden
    # A curve opposes the average if, regressed on it, it has a clearly negative slope.
    alignment = np.einsum("rpo,po,p->ro", sweep.curves_of(data.row), sweep.shape.mean, sweep.shares)
    opposed = np.average((alignment < -0.05 * shown) & (shown > 0), axis=0, weights=data.weight)
    disagreement = hidden / np.where(total > 0, total, 1)
    measures = {"disagreement": disagreement, "movement": np.sqrt(total), "opposed": opposed}
    return tidy.by_output(audit.model.outputs, {"feature": name}, measures)


def _within_budget(swept: dict[str, Sweep], curves: int) -> list[str]:
    ranked = sorted(swept, key=lambda name: -np.sum(_movement(swept[name])))
    points = np.cumsum([curves * swept[name].curve.mean.size for name in ranked])
    affordable = set(ranked[: max(int((points <= MOST_POINTS).sum()), 1)])
    return [name for name in swept if name in affordable]


def _curves(audit: Audit, name: str, sweep: Sweep, rows: np.ndarray) -> tidy.Columns:
    kept = sweep.curves_of(rows)
    values = tidy.reported(audit.data.features[name], sweep.points)
    return tidy.by_output(
        audit.model.outputs,
        {"feature": name, "row": rows.repeat(len(values)), "value": np.tile(values, len(rows))},
        {"estimate": np.concatenate(kept), "centred": np.concatenate(kept - kept[:, :1])},
    )


def _spread(audit: Audit, name: str, sweep: Sweep) -> tidy.Columns:
    """The curves' mean and standard deviation at each point, which say nothing of any one row."""
    values = tidy.reported(audit.data.features[name], sweep.points)
    return tidy.by_output(
        audit.model.outputs,
        {"feature": name, "value": values, "share": sweep.shares},
        {
            "mean": sweep.curve.mean,
            "deviation": np.sqrt(sweep.curve.variance),
            "centred_deviation": np.sqrt(sweep.shape.variance),
        },
    )
