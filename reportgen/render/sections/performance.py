"""How well the model performs."""

from typing import Any

import pandas as pd

from reportgen.catalogue.performance import METRICS, main_metric
from reportgen.render.charts import rows_height
from reportgen.render.figures import performance as figures
from reportgen.render.figures.class_grid import MOST_CLASSES, grid_width
from reportgen.render.picture import picture
from reportgen.render.style import DISTINCT_SERIES
from reportgen.results import Report, Result
from reportgen.wording import distinct_texts

SHOWN = (
    *("rmse", "mae", "r2", "mape"),
    *("roc_auc", "gini", "ks", "average_precision", "accuracy", "balanced_accuracy"),
    *("precision", "recall", "specificity", "f1", "log_loss", "brier", "calibration_error", "mean_error"),
)
PERCENTAGES = (
    "mape",
    "accuracy",
    "balanced_accuracy",
    "precision",
    "recall",
    "specificity",
    "calibration_error",
)


def build(report: Report) -> dict[str, Any]:
    result, task = report.results["performance"], report.model["task"]
    metrics = result.metrics
    measures = {
        name: {
            "label": METRICS[name].label,
            "better": METRICS[name].better,
            "percent": name in PERCENTAGES or (name == "mean_error" and task != "regression"),
            "model": metrics[name],
            **{role: metrics.get(f"{role}.{name}") for role in ("baseline", "challenger", "over_challenger")},
        }
        for name in SHOWN
        if name in metrics and metrics[name].value is not None
    }
    view = {
        "measures": measures,
        "main": measures.get(main_metric(task)),
        "rows": metrics["rows"].value,
        "has_challenger": any(name.startswith("challenger.") for name in metrics),
    }
    if task != "regression":
        return view | _classifier(result, task)
    tables = result.tables
    target = report.label(report.model["outputs"][0])
    residuals = (tables["residuals"], tables["errors"], tables.get("points"), target)
    return view | {
        "residuals": picture(figures.residuals, *residuals, height=2.3),
        "has_points": "points" in tables,
    }


def _classifier(result: Result, task: str) -> dict[str, Any]:
    tables = result.tables
    classes, thresholds = tables["classes"], tables.get("thresholds")
    largest = classes.nlargest(MOST_CLASSES, "count").sort_index()
    curves = tables["curves"]
    drawn = classes[classes["output"].isin(curves["output"])].nlargest(DISTINCT_SERIES, "count")["output"]
    curves = curves[curves["output"].isin(drawn)]
    in_use = None if thresholds is None else thresholds[thresholds["in_use"]]
    height = 2.25 if task == "binary" else 2.55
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
        else _confusion(tables["confusion"], largest["output"]),
    }
    if thresholds is not None:
        view["thresholds"] = thresholds.assign(
            text=distinct_texts(thresholds["threshold"].tolist(), digits=6)
        )
    return view


def _confusion(table: pd.DataFrame, classes: pd.Series) -> Any:
    shares = table.pivot(index="actual", columns="predicted", values="share")
    shares = shares.div(shares.sum(axis=1), axis=0).loc[classes, classes]
    width = grid_width(len(classes))
    return picture(figures.confusion, shares, height=rows_height(len(classes), margins=1.0), width=width)
