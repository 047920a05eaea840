"""The points table, the worked example and the characteristic analysis."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from reportgen.methods.coefficients.scorecard.tables import Bin, Contribution, Example, Summary
from reportgen.plugin import COUNT, PERCENT, Cell, Column, NumberFormat, Report, Row, Table, Text
from reportgen.plugin.wording import decimals_for, value_text

EVIDENCE = NumberFormat(decimals=2)
INFORMATION = NumberFormat(decimals=3)


def points_format(summary: Summary, bins: Sequence[Bin]) -> NumberFormat:
    """The fewest decimals that write every figure exactly, or else enough for 0.001 on the link scale."""
    values = [summary["base"], *(row["points"] or 0.0 for row in bins)]
    most = max(decimals_for(summary["slope"], 4), 2)
    exact = (places for places in range(most) if all(abs(round(x, places) - x) < 1e-6 for x in values))
    return NumberFormat(decimals=next(exact, most))


def bins_table(report: Report, summary: Summary, bins: Sequence[Bin], marked: set[tuple[str, str]]) -> Table:
    is_binary, first_bins = summary["event"] is not None, {row["feature"]: row for row in reversed(bins)}
    rate, title = ("event_rate", "Event rate") if is_binary else ("mean_outcome", "Mean outcome")
    records: Sequence[Any] = bins
    means = [row[rate].value for row in records if rate in row and row[rate].value is not None]
    style = NumberFormat("percent", 1) if is_binary else NumberFormat().fitted_to(means)
    style = style if is_binary else replace(style, decimals=max((style.decimals or 0) - 1, 0))

    def feature(row: Bin) -> Cell:
        if row["band"] == first_bins[row["feature"]]["band"]:
            return Cell.of(Text.feature(report, row["feature"]))
        return Cell.of(Text(report.label(row["feature"]), "muted"))

    def band(row: Bin) -> Cell:
        is_marked = (row["feature"], row["band"]) in marked
        return Cell.of(row["band"], Text("Reversed", "caution") if is_marked else "")

    def column(title: str, name: str, style: NumberFormat, *, interval: bool = False) -> Column | None:
        """Nothing where no bin has this figure."""
        values = [getattr(row.get(name), "value", row.get(name)) for row in records]
        if all(value is None for value in values):
            return None
        return Column(
            title, lambda row: row[name] if interval else getattr(row[name], "value", row[name]), style
        )

    if summary["points"]:
        effect = Column(
            "Points", lambda row: Cell.of(row["points"], strong=True), points_format(summary, bins)
        )
    elif summary["link"] == "log":
        effect = Column("Relativity", "relativity", NumberFormat(decimals=3))
    else:
        effect = Column("Effect", "effect", NumberFormat().fitted_to([row["effect"] for row in bins]))
    table = Table.of(
        _with_empty_bins_joined(bins),
        Column("Characteristic", feature, ordered=True),
        Column("Bin", band, ordered=True),
        effect,
        column(report.unit.heading, "count", COUNT),
        column("Share", "share", PERCENT),
        column(title, rate, style, interval=True),
        column("WoE", "woe", EVIDENCE),
        column("Dev. share", "reference_share", PERCENT),
        column("Dev. rate" if is_binary else "Dev. mean", f"reference_{rate}", style),
        column("Dev. WoE", "reference_woe", EVIDENCE),
        evidence=["coefficients.bins", "coefficients.reversals", "coefficients.scorecard"],
    )
    if not summary["points"]:
        return table
    base = Row.of("Base points", "", summary["base"], *[""] * (len(table.columns) - 3), total=True)
    return replace(table, rows=[*table.rows, base])


def _with_empty_bins_joined(bins: Sequence[Bin]) -> list[Bin]:
    """The bin of blanks shares the line before it, where nobody is in either bin and they score alike."""
    joined: list[Bin] = []
    for row in bins:
        pair = [*joined[-1:], row]
        is_empty = all(each["count"] == 0 and not each["reference_count"] for each in pair)
        figures = [(each["feature"], each["points"], round(each["effect"], 9)) for each in pair]
        if is_empty and row["band"] == value_text(None) and figures[:-1] == figures[-1:]:
            joined[-1] = joined[-1] | {"band": f"{joined[-1]['band']} or {row['band']}"}
        else:
            joined.append(row)
    return joined


def example_table(report: Report, example: Sequence[Example], base: float, style: NumberFormat) -> Table:
    table = Table.of(
        example,
        Column("Characteristic", lambda row: report.label(row["feature"])),
        Column("Value", "value"),
        Column("Bin", "band"),
        Column("Points", "points", style),
        evidence=["coefficients.example"],
    )
    total = Row.of("Score", "", "", written_score(example, base, style), total=True)
    return replace(table, rows=[*table.rows, Row.of("Base points", "", "", base), total] if example else [])


def written_score(example: Sequence[Example], base: float, style: NumberFormat) -> float:
    """The sum of the points as they are written, which is what a reader gets."""
    return sum(round(points, style.decimals) for points in (base, *(row["points"] for row in example)))


def analysis_table(report: Report, summary: Summary, parts: Sequence[Contribution]) -> Table:
    change = change_format(summary, parts)
    unit = "points" if summary["points"] else "effect"

    def has(name: str) -> bool:
        values: list[Any] = [row.get(name) for row in parts]
        return any(getattr(value, "value", value) is not None for value in values)

    def name(row: Contribution) -> Cell:
        banded = not row["own_bins"] and row["information_value"].value is not None
        return Cell.of(part_label(report, row["feature"]), Text("(standard bands)" * banded, "muted"))

    plain, total = replace(change, signed=False), dict[str, Any](summary)
    columns = {
        "reference_mean": Column(f"Dev. mean {unit}", "reference_mean", plain),
        "mean": Column(f"Mean {unit}", "mean", plain),
        "change": Column("Change", "change", change),
        "reference_information_value": Column(
            "Dev. IV", lambda row: row["reference_information_value"].value, INFORMATION
        ),
        "information_value": Column("IV", "information_value", INFORMATION),
    }
    shown = [field for field in columns if has(field)]
    table = Table.of(
        sorted(
            parts, key=lambda row: (-abs(row["change"].value or 0), -(row["information_value"].value or 0))
        ),
        Column("Characteristic", name),
        *(columns[field] for field in shown),
        evidence=["coefficients.characteristics"],
        row_evidence=lambda row: [
            f"coefficients.{stem}information_value.{row['feature']}" for stem in ("", "reference.")
        ],
    )
    title = "Score, with the base points" if summary["points"] else "Total, with the intercept"
    return replace(table, rows=[*table.rows, Row.of(title, *(total.get(f, "") for f in shown), total=True)])


def change_format(summary: Summary, parts: Sequence[Contribution]) -> NumberFormat:
    """Enough decimals for about 0.01 in the log-odds, or for three digits of the largest part."""
    size = summary["slope"] if summary["link"] != "identity" else max(abs(row["mean"] or 0) for row in parts)
    return NumberFormat(decimals=max(decimals_for(size, 3) + (not summary["points"]), 1), signed=True)


def part_label(report: Report, name: str) -> str:
    return report.label(name) if name in report.features else " × ".join(map(report.label, name.split(" × ")))
