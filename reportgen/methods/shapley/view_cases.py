"""The single decisions that are explained: their reasons as tables, and their contributions as bars."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd
from scipy.special import expit

from reportgen.methods.shapley import POOLED, reason_keys
from reportgen.methods.shapley.tables import Contribution, Decision, DecisionValue
from reportgen.plugin import (
    Axis,
    Chart,
    Column,
    NumberFormat,
    Panel,
    Report,
    Row,
    Scale,
    Series,
    Table,
    Text,
    frame,
    rows,
)
from reportgen.plugin.wording import (
    count,
    decimals_for,
    distinct_texts,
    fixed,
    listing,
    number,
    quoted,
    value_text,
)

MOST_PANELS = 4
CASES_IN_BODY = 3
BARS_IN_A_PANEL = 6
MOST_FEATURES_IN_A_REASON = 3
# A probability this near to 0 or 1 deserves no digits of its own.
SURE = 0.001


@dataclass(frozen=True)
class Cases:
    leading: Table
    others: Table
    chart: Chart
    drawn: int
    # Whether exact contributions in log-odds are shown in place of sampled ones.
    exact_in_log_odds: bool


def explained_cases(report: Report, unit: str) -> Cases:
    # One row may be a case of several kinds.
    by_row: dict[int, list[Decision]] = {}
    for decision in rows(report, Decision):
        by_row.setdefault(decision["row"], []).append(decision)
    contributions = _contributions(report)
    exact = "log_odds" in contributions
    # All reasons have the same decimals, and enough that none reads as zero.
    sizes = contributions.dropna(subset="reason")["total"].abs()
    decimals = min(max(decimals_for(sizes.max()), decimals_for(sizes.min(), 1), 0), 12)
    leading: list[Row] = []
    others: list[Row] = []
    bars = {}
    for case, (decision, *repeats) in enumerate(by_row.values(), start=1):
        own = contributions[contributions["row"] == decision["row"]]
        kinds = ", ".join(
            "requested" if kind["case"] == "named" else kind["case"].replace("_", " ")
            for kind in (decision, *repeats)
        )
        name = (
            f"{report.unit.fill('{Row}')} {decision['row']}"
            if decision["id"] is None
            else f"{report.label(report.config['data']['id'])} {decision['id']}"
        )
        row = Row.of(
            [Text(f"{case}. {kinds.capitalize()}", "strong"), Text(name, new_line=True)],
            list(_answer(report, decision)),
            list(_reasons(report, decision, own, decimals))
            or "None: no feature contributes in this direction, relative to the reference group.",
        )
        (leading if decision["case"] == "named" or case <= CASES_IN_BODY else others).append(row)
        if case <= MOST_PANELS:
            end = (
                number(decision["prediction"]) if _is_rescaled(report) else _prediction_text(report, decision)
            )
            course = "" if exact else f": from {number(decision['base_value'])} to {end}"
            bars[f"Case {case}{course}"] = _bars(own, decision["direction"])
    columns = [Column("Case"), Column("Prediction"), Column("Reason codes")]
    chart = _chart(bars, "log-odds" if exact else unit)
    return Cases(Table(columns, leading), Table(columns, others), chart, len(bars), exact)


def _contributions(report: Report) -> pd.DataFrame:
    """The best values known for the cases, with the reasons first and in order.

    Features that share a text have the same `key` and make one reason, which is the `total` of them all.
    """
    table = frame(report, DecisionValue)
    table = table.assign(margin=table["contribution_upper"] - table["contribution"])
    if "log_odds" in table:
        table = table.assign(contribution=table["log_odds"], reason=table["log_odds_reason"], margin=0.0)
    digits = pd.concat([frame(report, Contribution), table]).groupby("feature")["value"].agg(_digits)
    table["label"] = [
        POOLED if name == POOLED else f"{report.label(name)}: {value_text(value, int(digits[name]))}"
        for name, value in zip(table["feature"], table["value"], strict=True)
    ]
    table["key"] = reason_keys(report.results["shapley"].options["reason_texts"], table["feature"])
    by_reason = table.groupby(["row", "key"])
    table["total"] = by_reason["contribution"].transform("sum")
    table["is_reason"] = by_reason["reason"].transform("count") > 0
    return table.sort_values("reason", kind="stable")


def _digits(values: pd.Series) -> int:
    """Significant digits enough to place a value within its feature's range, however narrow that is."""
    numbers = [value for value in values if isinstance(value, int | float) and math.isfinite(value)]
    if len(set(numbers)) < 2:
        return 4
    narrowness = max(map(abs, numbers)) / (max(numbers) - min(numbers))
    return max(4, 3 + math.ceil(math.log10(narrowness)))


def _answer(report: Report, decision: Decision) -> Iterator[Text]:
    predicted, actual = _prediction_text(report, decision), decision["actual"]
    if decision["decision"] is None:
        yield Text("Predicted rate" if report.model.get("exposure") else "Predicted")
        yield Text(predicted, "strong")
    else:
        yield Text("Decision:")
        yield Text(quoted(report.class_name(decision["decision"])), "strong")
        yield Text(f"{Scale.of(report).title(decision['output'])}: {predicted}", new_line=True)
    if actual is not None and decision["decision"] is None:
        yield Text(f"Actual: {number(actual) if actual % 1 else count(actual)}", new_line=True)
    elif actual is not None:
        yield Text(f"Actual: {quoted(report.class_name(actual))}", new_line=True)


def _is_rescaled(report: Report) -> bool:
    """Whether `explain: adverse` had a model's probabilities explained in log-odds."""
    return bool(report.results["shapley"].options["scale"] != report.model["scale"])


def _prediction_text(report: Report, decision: Decision) -> str:
    """On the model's scale, with enough digits that 0.4999 is not read as the threshold, nor 0.9999 as 1."""
    prediction = float(expit(decision["prediction"])) if _is_rescaled(report) else decision["prediction"]
    if report.model["scale"] != "probability":
        return number(prediction)
    threshold = 0.5 if report.model["threshold"] is None else report.model["threshold"]
    if prediction < SURE < threshold:
        return f"under {SURE}"
    if threshold < 1 - SURE < prediction:
        return f"over {1 - SURE}"
    if round(prediction, 3) not in (round(threshold, 3), 0, 1):
        return fixed(prediction, 3)
    return distinct_texts([prediction, threshold, 0, 1])[0]


def _reasons(report: Report, decision: Decision, own: pd.DataFrame, decimals: int) -> Iterator[Text]:
    options = report.results["shapley"].options
    # A regression's favourable outcome is "high" or "low".
    outcome = decision["decision"] or ("high" if decision["direction"] > 0 else "low")
    # A text such as "Debt is too high" would be false of a favourable decision.
    texts = {} if options["favourable"] in (None, outcome) else options["reason_texts"]
    for _, parts in own[own["is_reason"]].groupby("key", sort=False):
        feature, total, margin = parts.iloc[0][["feature", "total", "margin"]]
        held = listing(parts["label"], MOST_FEATURES_IN_A_REASON)
        yield Text(f"{texts[feature]} ({held})" if feature in texts else held, new_line=True)
        error = f" ± {fixed(margin, decimals)}" if round(margin, decimals) else ""
        yield Text(f"({fixed(total, decimals, signed=True)}{error})", "muted")


def _bars(own: pd.DataFrame, direction: int) -> pd.DataFrame:
    """The reasons, the largest of the other contributions, and one bar for all that is left."""
    order = ["reason", "is_reason", "size"]
    ranked = own.assign(size=own["contribution"].abs()).sort_values(order, ascending=[True, False, False])
    room = BARS_IN_A_PANEL if len(own) <= BARS_IN_A_PANEL else BARS_IN_A_PANEL - 1
    bars = ranked[:room].sort_values("contribution", ascending=direction < 0, ignore_index=True)
    bars = bars[["label", "contribution", "is_reason"]]
    if len(own) > room:
        bars.loc[room] = ["All other features", ranked["contribution"][room:].sum(), False]
    return bars


def _chart(cases: dict[str, pd.DataFrame], unit: str) -> Chart:
    """A panel for each title and its bars, all on one scale."""
    values = pd.concat(cases.values())["contribution"]
    axis = Axis(f"Shapley value ({unit})", NumberFormat(signed=True), (values.min(), values.max()))
    panels = []
    for title, bars in cases.items():
        labels, sizes, is_reason = (bars[name] for name in ("label", "contribution", "is_reason"))
        series = [
            Series("Reason code", labels, sizes.where(is_reason), mark="bars", look=1),
            Series("Other contributions", labels, sizes.mask(is_reason), mark="bars", look="grey"),
        ]
        panels.append(Panel(title, Axis("Feature and its value"), axis, series, "rows"))
    return Chart(panels, across=2)
