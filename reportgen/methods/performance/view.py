"""How well the model performs."""

from typing import Any

import pandas as pd

from reportgen.methods.performance import DEVIANCES, METRICS, OF_QUANTILES, PERCENTAGES, figures
from reportgen.methods.performance.level_checks import has_ties
from reportgen.methods.performance.purpose import (
    has,
    lacks_threshold,
    main_metric,
    predicts_counts,
    rare_class,
    rare_negative_level,
)
from reportgen.methods.performance.tables import Level, NegativeOutcomes, Reconciliation, RecordedGap
from reportgen.plugin import Report, rows
from reportgen.plugin.wording import distinct_texts, percentile
from reportgen.render.charts import rows_height
from reportgen.render.class_grid import MOST_CLASSES, grid_width
from reportgen.render.picture import picture
from reportgen.render.style import DISTINCT_SERIES

# Users' templates word each of `view.measures` from a fixed list, so these are only in `view.all_measures`.
OF_LEVEL_AND_COUNTS = ("actual_over_expected", *DEVIANCES, "lorenz_gini", *OF_QUANTILES)
SHOWN = (
    *(*OF_LEVEL_AND_COUNTS, "rmse", "mae", "r2", "mape"),
    *("roc_auc", "gini", "ks", "average_precision", "accuracy", "balanced_accuracy"),
    *("precision", "recall", "specificity", "f1", "log_loss", "brier", "calibration_error", "mean_error"),
)
ROLES = ("baseline", "challenger", "over_challenger", "reference", "over_reference")


def build(report: Report) -> dict[str, Any]:
    result, task = report.results["performance"], report.model["task"]
    metrics, tables = result.metrics, result.tables
    recorded = {
        "reconciliation": next(iter(rows(report, Reconciliation, optional=True)), None),
        "recorded_gaps": rows(report, RecordedGap, optional=True),
    }
    if "rows" not in metrics:
        return recorded | {"rows": 0}
    gaps = () if task == "regression" else ("calibration_error", "mean_error")
    measures = {
        name: {
            "label": METRICS[name].label,
            "better": METRICS[name].better,
            "percent": name in (*PERCENTAGES, *gaps),
            "points": name in gaps,
            "model": metrics[name],
            **{role: metrics.get(f"{role}.{name}") for role in ROLES},
        }
        for name in SHOWN
        if name in metrics and metrics[name].value is not None
    }
    if (quantile := report.model.get("quantile")) is not None and not has_ties(report):
        del measures["adjusted_coverage"]
    has_challenger = any(name.startswith("challenger.") for name in metrics)
    main = main_metric(report, "challenger" if has_challenger else "baseline")
    view = recorded | {
        "measures": {name: row for name, row in measures.items() if name not in OF_LEVEL_AND_COUNTS},
        "all_measures": measures,
        "leading": [name for name in _leading(report) if name in measures],
        "main": measures.get("rmse" if task == "regression" else "roc_auc"),
        "judged_by": measures.get(main),
        "rows": metrics["rows"].value,
        "has_challenger": has_challenger,
        "levels": rows(report, Level, optional=True),
        "other_level": rare_negative_level(report),
        "counts": predicts_counts(report),
        "lacks_threshold": lacks_threshold(report),
        "is_rare": rare_class(report) is not None,
        "percentile": quantile and percentile(quantile),
        "negative": next(iter(rows(report, NegativeOutcomes, optional=True)), None),
    }
    if task != "regression":
        return view | _classifier(report)
    target = report.label(report.model["outputs"][0])
    if quantile is not None:
        parts = (tables["coverage"], tables.get("points"), target, quantile)
        return view | {
            "residuals": picture(figures.coverage, *parts, height=1.9),
            "has_points": "points" in tables,
        }
    # Single counts are mostly 0, and would crowd the bands' means into a line.
    points = None if view["counts"] else tables.get("points")
    residuals = (tables["residuals"], tables["errors"], points, target)
    return view | {
        "residuals": picture(figures.residuals, *residuals, height=1.9),
        "has_points": points is not None,
    }


def _leading(report: Report) -> tuple[str, ...]:
    """The measures for the section's own table. An appendix has the others."""
    if report.model.get("quantile") is not None:
        return OF_QUANTILES
    if report.model["task"] == "regression":
        errors = (*DEVIANCES, "lorenz_gini") if predicts_counts(report) else ("r2", "rmse", "mae")
        return (*errors, "actual_over_expected", *([] if predicts_counts(report) else ["mean_error"]))
    # Accuracy rewards never choosing a rare class.
    by_ranking = lacks_threshold(report) or (rare_class(report) and has(report, "roc_auc"))
    second = ("gini",) if by_ranking else ("accuracy", "balanced_accuracy")
    return ("roc_auc", *second, "actual_over_expected", "brier", "calibration_error")


def _classifier(report: Report) -> dict[str, Any]:
    tables, task = report.results["performance"].tables, report.model["task"]
    classes, thresholds = tables["classes"], tables.get("thresholds")
    largest = classes.nlargest(MOST_CLASSES, "count").sort_index()
    curves = tables.get("curves", pd.DataFrame({"output": []}))
    drawn = classes[classes["output"].isin(curves["output"])].nlargest(DISTINCT_SERIES, "count")["output"]
    curves = curves[curves["output"].isin(drawn)]
    curves = curves.assign(output=curves["output"].map(report.class_name))
    in_use = None if thresholds is None or lacks_threshold(report) else thresholds[thresholds["in_use"]]
    height = 1.9 if task == "binary" else 2.25
    view = {
        "classes": largest,
        "all_classes": classes,
        "curves": picture(figures.curves, curves, tables.get("calibration"), in_use, height=height)
        if len(curves)
        else None,
        "curves_drawn": len(drawn),
        "has_calibration": "calibration" in tables,
        "confusion": tables["confusion"]
        if task == "binary"
        else _confusion(report, tables["confusion"], largest["output"]),
    }
    if thresholds is not None:
        cuts = thresholds["threshold"]
        if report.model.get("reversed"):
            cuts = ("calibration" in tables) - cuts
        view["thresholds"] = thresholds.assign(text=distinct_texts(cuts.tolist(), digits=6))
    return view


def _confusion(report: Report, table: pd.DataFrame, classes: pd.Series) -> Any:
    shares = table.pivot(index="actual", columns="predicted", values="share")
    shares = shares.div(shares.sum(axis=1), axis=0).loc[classes, classes]
    shares = shares.rename(index=report.class_name, columns=report.class_name)
    width = grid_width(len(classes))
    return picture(figures.confusion, shares, height=rows_height(len(classes), margins=1.0), width=width)
