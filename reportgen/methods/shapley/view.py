"""What the features contribute to predictions, and the reasons for single decisions."""

import math
from typing import Any

import pandas as pd
from scipy.special import expit

from reportgen.methods.shapley import POOLED, figures, reason_keys
from reportgen.methods.shapley.tables import GapPart, ReasonCount
from reportgen.plugin import Report, Result, Scale, rows
from reportgen.plugin.wording import decimals_for, distinct_texts, fixed, listing, number, value_text
from reportgen.render.charts import rows_height
from reportgen.render.class_grid import MOST_CLASSES, grid_width
from reportgen.render.picture import Picture, picture
from reportgen.results import records

MOST_FEATURES = 12
MOST_GAP_PARTS = 3
MOST_REASONS = 30
MOST_PANELS = 4
CASES_IN_BODY = 3
BARS_IN_A_PANEL = 6
# A probability this near to 0 or 1 deserves no digits of its own.
SURE = 0.001
# A gap under this share of the predictions' standard deviation is told only if some feature accounts for it.
SLIGHT_GAP = 0.05
# A feature's part under this share of a gap is not named.
NEGLIGIBLE_PART = 0.01
MOST_HELD = 3


def build(report: Report) -> dict[str, Any]:
    result = report.results["shapley"]
    sizes = result.tables["features"].groupby("feature", sort=False)["mean_abs"].mean()
    ranked = sizes.sort_values(ascending=False, kind="stable").index.tolist()
    cases = _cases(report, result) if "decisions" in result.tables else []
    return {
        "leading": [report.label(name) for name in ranked if sizes[name] > 0 and name != POOLED][:3],
        "features": len(ranked),
        "drawn": min(len(ranked), MOST_FEATURES),
        "classes_drawn": min(len(report.model["outputs"]), MOST_CLASSES),
        "summary": _summary(report, result, ranked[:MOST_FEATURES]),
        "cases": cases,
        "scale": _scale(report),
        "reasons_in_log_odds": _has_exact_beside(result),
        "reason_counts": rows(report, ReasonCount, optional=True)[:MOST_REASONS],
        "gaps": _gaps(report),
        "case_charts": [_case_chart(report, cases[:MOST_PANELS])] if cases else [],
    }


def _scale(report: Report) -> str:
    """That of the contributions, which `explain: adverse` may have changed."""
    return str(report.results["shapley"].options.get("scale", report.model["scale"]))


def _has_exact_beside(result: Result) -> bool:
    return "log_odds" in result.tables.get("decision_values", ())


def _gaps(report: Report) -> list[dict[str, Any]]:
    """For each attribute, the gap, its largest parts with their intervals, and the sum of the other parts."""
    scale, by_attribute = Scale.of(report), dict[str, list[GapPart]]()
    for row in sorted(rows(report, GapPart, optional=True), key=lambda row: -abs(row["contribution"])):
        if abs(row["contribution"]) > NEGLIGIBLE_PART * abs(row["gap"]):
            by_attribute.setdefault(row["attribute"], []).append(row)
    least = SLIGHT_GAP * (report.data.metrics["prediction_sd"].value or 0)
    gaps = []
    for gap in {row["attribute"]: row for row in rows(report, GapPart, optional=True)}.values():
        parts = by_attribute.get(gap["attribute"], [])
        if abs(gap["gap"]) <= (0 if any(part["lower"] * part["upper"] > 0 for part in parts) else least):
            continue
        # In the unit in which the gap is told, and positive where a part widens it.
        factor = math.copysign(100 if scale.is_probability else 1, gap["gap"])
        largest = parts[:MOST_GAP_PARTS]
        rest = (gap["gap"] - sum(part["contribution"] for part in largest)) * factor
        decimals = max(decimals_for(factor * (largest[0]["contribution"] if largest else gap["gap"]), 2), 0)
        described = {
            "subject": scale.subject(gap["output"]),
            "size": scale.change(gap["gap"]),
            "parts": [_gap_part(part, factor, decimals) for part in largest],
            "rest": {"size": fixed(abs(rest), decimals), "widens": rest > 0}
            if round(rest, decimals)
            else None,
        }
        gaps.append({**gap, **described})
    return gaps


def _gap_part(part: GapPart, factor: float, decimals: int) -> dict[str, Any]:
    """A part's size and interval, both in the direction in which the part acts."""
    toward = math.copysign(factor, part["contribution"])
    lower, upper = sorted([part["lower"] * toward, part["upper"] * toward])
    return {
        "feature": part["feature"],
        "size": fixed(part["contribution"] * toward, decimals),
        "interval": f"{fixed(lower, decimals)} to {fixed(upper, decimals)}",
        "widens": part["contribution"] * factor > 0,
    }


def _unit(report: Report) -> str:
    if report.model["task"] == "regression":
        return report.label(report.model["outputs"][0])
    return {"probability": "probability", "log_odds": "log-odds", "score": "score"}[_scale(report)]


def _summary(report: Report, result: Result, names: list[str]) -> Picture:
    labels = [report.label(name) for name in names]
    table = result.tables["features"].set_index("feature")
    height = rows_height(len(names), 0.85)
    if report.model["task"] == "multiclass":
        by_class = table.pivot(columns="output", values="mean_abs").loc[names]
        shown = by_class[report.model["outputs"][:MOST_CLASSES]].set_axis(labels)
        shown = shown.rename(columns=report.class_name)
        width = grid_width(shown.shape[1])
        return picture(figures.sizes_by_class, shown, _unit(report), height=height, width=width)
    values = result.tables.get("values")
    by_feature = None if values is None else [values[values["feature"] == name] for name in names]
    return picture(figures.summary, labels, table.loc[names], by_feature, _unit(report), height=height)


def _cases(report: Report, result: Result) -> list[dict[str, Any]]:
    """One entry for each explained row, which may be a case of several kinds."""
    values = result.tables["decision_values"]
    digits = pd.concat([result.tables["values"], values]).groupby("feature")["value"].agg(_digits)
    # Features that share a text make one reason.
    keys = reason_keys(result.options.get("reason_texts", {}), values["feature"])
    values = values.assign(digits=values["feature"].map(digits).astype(int), key=keys)
    exact = values
    if _has_exact_beside(result):
        bounds = dict.fromkeys(
            ["contribution", "contribution_lower", "contribution_upper"], values["log_odds"]
        )
        exact = values.assign(**bounds, reason=values["log_odds_reason"])
    cases: dict[int, dict[str, Any]] = {}
    for decision in records(result.tables["decisions"]):
        if (row := decision["row"]) not in cases:
            as_probability = _scale(report) != report.model["scale"]
            prediction = float(expit(decision["prediction"])) if as_probability else decision["prediction"]
            cases[row] = decision | {
                "number": len(cases) + 1,
                "kinds": [],
                "leading": decision["case"] == "named" or len(cases) < CASES_IN_BODY,
                "predicted": _prediction_text(report, prediction),
                "reasons": _reasons(report, values, decision),
                "best_reasons": _reasons(report, exact, decision),
                "bars": _bars(report, exact[exact["row"] == row], decision["direction"]),
            }
        cases[row]["kinds"].append(decision["case"])
    return list(cases.values())


def _reasons(report: Report, values: pd.DataFrame, decision: dict[str, Any]) -> list[dict[str, str | None]]:
    """One row's reasons. All rows have the same decimals, and enough that no reason reads as zero."""
    # A text such as "Debt is too high" would be false of a favourable decision.
    options = report.results["shapley"].options
    texts = options.get("reason_texts", {}) if _is_unfavourable(report, decision) else {}
    totals = values.groupby(["row", "key"])["contribution"].transform("sum")
    given = values.assign(total=totals).dropna(subset="reason")
    sizes = given["total"].abs()
    decimals = min(max(decimals_for(sizes.max()), decimals_for(sizes.min(), 1), 0), 12)
    own = records(values[values["row"] == decision["row"]].sort_values("reason"))
    return [
        _reason(report, of, [part for part in own if part["key"] == of["key"]], decimals, texts)
        for of in records(given[given["row"] == decision["row"]].sort_values("reason"))
    ]


def _is_unfavourable(report: Report, decision: dict[str, Any]) -> bool:
    """False too where the config does not state the favourable outcome."""
    # A run of an earlier release has it only among the options of fairness.
    of_fairness = (report.config["methods"].get("fairness") or {}).get("favourable")
    favourable = report.results["shapley"].options.get("favourable") or of_fairness
    if favourable is None:
        return False
    if decision["decision"] is None:
        return bool((decision["direction"] > 0) != (favourable == "high"))
    return bool(decision["decision"] != favourable)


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


def _reason(
    report: Report, row: dict[str, Any], parts: list[dict[str, Any]], decimals: int, texts: dict[str, str]
) -> dict[str, str | None]:
    """`parts` are the features whose contributions it adds up."""
    held = listing((": ".join(filter(None, _held(report, part))) for part in parts), MOST_HELD)
    text = texts.get(row["feature"])
    margin = row["contribution_upper"] - row["contribution"]
    return {
        "held": f"{text} ({held})" if text else held,
        "contribution": fixed(row["total"], decimals, signed=True),
        "margin": fixed(margin, decimals) if round(margin, decimals) else None,
    }


def _bars(report: Report, own: pd.DataFrame, direction: int) -> pd.DataFrame:
    """The reasons, the largest of the other contributions, and one bar for all that is left."""
    given = own["key"].isin(own.dropna(subset="reason")["key"])
    ranked = own.assign(size=own["contribution"].abs(), given=given).sort_values(
        ["reason", "given", "size"], ascending=[True, False, False]
    )
    room = BARS_IN_A_PANEL if len(own) <= BARS_IN_A_PANEL else BARS_IN_A_PANEL - 1
    shown = ranked[:room].sort_values("contribution", ascending=direction < 0)
    bars = [(*_held(report, row), row["contribution"], row["given"]) for row in records(shown)]
    if len(own) > room:
        bars.append(("All the rest together", "", ranked["contribution"][room:].sum(), False))
    return pd.DataFrame(bars, columns=["label", "value", "contribution", "is_reason"])


def _case_chart(report: Report, cases: list[dict[str, Any]]) -> dict[str, Any]:
    beside = _has_exact_beside(report.results["shapley"])

    def title(case: dict[str, Any]) -> str:
        end = case["predicted"] if _scale(report) == report.model["scale"] else number(case["prediction"])
        return f"Case {case['number']}" + ("" if beside else f": from {number(case['base_value'])} to {end}")

    panels = [(title(case), case["bars"]) for case in cases]
    height = 0.7 + math.ceil(len(cases) / 2) * (0.36 + 0.15 * max(len(case["bars"]) for case in cases))
    return {
        "image": picture(figures.decisions, panels, "log-odds" if beside else _unit(report), height=height),
        "first": cases[0]["number"],
        "last": cases[-1]["number"],
    }
