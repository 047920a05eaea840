"""What the features contribute to predictions, and the reasons for single decisions."""

import math
from typing import Any

import pandas as pd

from reportgen.catalogue.shapley import POOLED
from reportgen.render.charts import rows_height
from reportgen.render.figures import shapley as figures
from reportgen.render.figures.class_grid import MOST_CLASSES, grid_width
from reportgen.render.picture import Picture, picture
from reportgen.results import Report, Result, records
from reportgen.wording import decimals_for, distinct_texts, fixed, number, value_text

MOST_FEATURES = 12
PANELS_IN_A_FIGURE = 4
MOST_PANELS = 8
BARS_IN_A_PANEL = 6
# A probability this near to 0 or 1 deserves no digits of its own.
SURE = 0.001


def build(report: Report) -> dict[str, Any]:
    result = report.results["shapley"]
    sizes = result.tables["features"].groupby("feature", sort=False)["mean_abs"].mean()
    ranked = sizes.sort_values(ascending=False, kind="stable").index.tolist()
    cases = _cases(report, result) if "decisions" in result.tables else []
    drawn = cases[:MOST_PANELS]
    # One more row of panels is better than an appendix for them alone.
    panels = PANELS_IN_A_FIGURE if len(drawn) > PANELS_IN_A_FIGURE + 2 else PANELS_IN_A_FIGURE + 2
    return {
        "leading": [report.label(name) for name in ranked if sizes[name] > 0 and name != POOLED][:3],
        "features": len(ranked),
        "drawn": min(len(ranked), MOST_FEATURES),
        "classes_drawn": min(len(report.model["outputs"]), MOST_CLASSES),
        "summary": _summary(report, result, ranked[:MOST_FEATURES]),
        "cases": cases,
        "case_charts": [
            _case_chart(report, drawn[start : start + panels]) for start in range(0, len(drawn), panels)
        ],
    }


def _unit(report: Report) -> str:
    if report.model["task"] == "regression":
        return report.label(report.model["outputs"][0])
    return {"probability": "probability", "log_odds": "log-odds", "score": "score"}[report.model["scale"]]


def _summary(report: Report, result: Result, names: list[str]) -> Picture:
    labels = [report.label(name) for name in names]
    table = result.tables["features"].set_index("feature")
    height = rows_height(len(names), 0.85)
    if report.model["task"] == "multiclass":
        by_class = table.pivot(columns="output", values="mean_abs").loc[names]
        shown = by_class[report.model["outputs"][:MOST_CLASSES]].set_axis(labels)
        width = grid_width(shown.shape[1])
        return picture(figures.sizes_by_class, shown, _unit(report), height=height, width=width)
    values = result.tables.get("values")
    by_feature = None if values is None else [values[values["feature"] == name] for name in names]
    return picture(figures.summary, labels, table.loc[names], by_feature, _unit(report), height=height)


def _cases(report: Report, result: Result) -> list[dict[str, Any]]:
    """One entry for each explained row, which may be a case of several kinds."""
    values = result.tables["decision_values"]
    digits = pd.concat([result.tables["values"], values]).groupby("feature")["value"].agg(_digits)
    values = values.assign(digits=values["feature"].map(digits).astype(int))
    decimals = min(max(decimals_for(values["contribution"].abs().max()), 0), 12)
    cases: dict[int, dict[str, Any]] = {}
    for decision in records(result.tables["decisions"]):
        if decision["row"] not in cases:
            own = values[values["row"] == decision["row"]]
            cases[decision["row"]] = decision | {
                "number": len(cases) + 1,
                "kinds": [],
                "predicted": _prediction_text(report, decision["prediction"]),
                "reasons": [
                    _reason(report, row, decimals)
                    for row in records(own.dropna(subset="reason").sort_values("reason"))
                ],
                "bars": _bars(report, own, decision["direction"]),
            }
        cases[decision["row"]]["kinds"].append(decision["case"])
    return list(cases.values())


def _digits(values: pd.Series) -> int:
    """Significant digits enough to place a value within its feature's range, however narrow that is."""
    numbers = [value for value in values if isinstance(value, int | float) and math.isfinite(value)]
    if len(set(numbers)) < 2:
        return 4
    narrowness = max(map(abs, numbers)) / (max(numbers) - min(numbers))
    return max(4, 3 + math.ceil(math.log10(narrowness)))


def _prediction_text(report: Report, prediction: float) -> str:
    """Digits enough that 0.4999 does not read as the threshold, nor 0.9999 as certainty."""
    if report.model["scale"] != "probability":
        return number(prediction)
    threshold = report.model["threshold"]
    threshold = 0.5 if threshold is None else threshold
    if prediction < SURE < threshold:
        return f"under {SURE}"
    if threshold < 1 - SURE < prediction:
        return f"over {1 - SURE}"
    if round(prediction, 3) not in (round(threshold, 3), 0, 1):
        return fixed(prediction, 3)
    return distinct_texts([prediction, threshold, 0, 1])[0]


def _held(report: Report, row: dict[str, Any]) -> tuple[str, str]:
    """The feature, and its value in this row."""
    if row["feature"] == POOLED:
        return POOLED, ""
    return report.label(row["feature"]), value_text(row["value"], row["digits"])


def _reason(report: Report, row: dict[str, Any], decimals: int) -> dict[str, str | None]:
    margin = row["contribution_upper"] - row["contribution"]
    return {
        "held": ": ".join(filter(None, _held(report, row))),
        "contribution": fixed(row["contribution"], decimals, signed=True),
        "margin": fixed(margin, decimals) if round(margin, decimals) else None,
    }


def _bars(report: Report, own: pd.DataFrame, direction: int) -> pd.DataFrame:
    """The reasons, the largest of the other contributions, and one bar for all that is left."""
    ranked = own.assign(size=own["contribution"].abs()).sort_values(
        ["reason", "size"], ascending=[True, False]
    )
    room = BARS_IN_A_PANEL if len(own) <= BARS_IN_A_PANEL else BARS_IN_A_PANEL - 1
    shown = ranked[:room].sort_values("contribution", ascending=direction < 0)
    rows = [(*_held(report, row), row["contribution"], row["reason"] is not None) for row in records(shown)]
    if len(own) > room:
        rows.append(("All the rest together", "", ranked["contribution"][room:].sum(), False))
    return pd.DataFrame(rows, columns=["label", "value", "contribution", "is_reason"])


def _case_chart(report: Report, cases: list[dict[str, Any]]) -> dict[str, Any]:
    panels = [
        (f"Case {case['number']}: from {number(case['base_value'])} to {case['predicted']}", case["bars"])
        for case in cases
    ]
    height = 0.7 + math.ceil(len(cases) / 2) * (0.36 + 0.15 * max(len(case["bars"]) for case in cases))
    return {
        "image": picture(figures.decisions, panels, _unit(report), height=height),
        "first": cases[0]["number"],
        "last": cases[-1]["number"],
    }
