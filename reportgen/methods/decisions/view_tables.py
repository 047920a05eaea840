"""The tables of cut-offs and of swap sets."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from reportgen.methods.decisions.tables import Cutoff, SwapGroup
from reportgen.plugin import COUNT, PERCENT, Cell, Column, NumberFormat, Report, Table, Text
from reportgen.plugin.wording import distinct_texts, quoted

ACCEPTED_BY = {
    "both": "Both",
    "model": "The model only",
    "challenger": "The challenger only",
    "neither": "Neither",
}
# The cut-offs tabulated on each side of the one in use; without one, the acceptance rates tabulated.
NEIGHBOURS, RATES = 2, (0.1, 0.3, 0.5, 0.7, 0.9)
Texts = Mapping[float | None, str]


def threshold_texts(cutoffs: list[Cutoff]) -> Texts:
    thresholds = [row["threshold"] for row in cutoffs]
    return dict(zip(thresholds, distinct_texts(thresholds, digits=6), strict=True))


def most_telling(cutoffs: list[Cutoff]) -> list[Cutoff]:
    """The cut-offs in use, of lowest cost and that the config names; and, if it names none, a few others."""
    kept = {at for at, row in enumerate(cutoffs) if row["in_use"] or row["best"] or row["named"]}
    if not any(row["named"] for row in cutoffs):
        if (own := next((at for at, row in enumerate(cutoffs) if row["in_use"]), None)) is not None:
            kept |= {*range(own - NEIGHBOURS, own + NEIGHBOURS + 1)}
        else:
            rates = np.array([row["accepted_share"].value for row in cutoffs])
            kept |= {int(np.abs(rates - rate).argmin()) for rate in RATES}
    return [row for at, row in enumerate(cutoffs) if at in kept]


def _threshold(texts: Texts) -> Column:
    def cell(row: Cutoff) -> Cell:
        marks = ", ".join(["in use"] * row["in_use"] + ["cheapest"] * row["best"])
        mark = Text(f"({marks})", "strong") if marks else ""
        return Cell.of(row["threshold"], mark, shown_as=texts[row["threshold"]])

    return Column("Cut-off", cell) if None not in texts else Column("Decisions", lambda row: "The model’s")


def _as_points(report: Report) -> Column | None:
    """Each cut-off as a score, where the report shows a scorecard whose points follow its log-odds."""
    card = report.tables.get("coefficients.scorecard")
    if card is None or card.empty or card["cut_off"].isna().any():
        return None
    offset, slope = card["offset"][0], card["slope"][0]

    def points(row: Cutoff) -> float | None:
        threshold = row["threshold"] or 0
        return offset + slope * np.log(threshold / (1 - threshold)) if 0 < threshold < 1 else None

    return Column("In points", points, NumberFormat(decimals=1 if abs(slope) > 5 else 3))


def _if_known(cutoffs: list[Any], title: str, field: str, format: NumberFormat) -> Column | None:
    return Column(title, field, format) if any(row[field].value is not None for row in cutoffs) else None


def cutoffs(report: Report, shown: list[Cutoff], texts: Texts) -> Table:
    benefit = _if_known(shown, "Net benefit", "net_benefit", NumberFormat(decimals=_decimals(report)))
    return Table.of(
        shown,
        _threshold(texts),
        _as_points(report),
        Column("Accepted", "accepted_share", PERCENT),
        _if_known(shown, "Bad rate of accepted", "accepted_event_rate", PERCENT),
        benefit,
        benefit and Column("If all positive", lambda row: row["net_benefit_all"].value, benefit.format),
        _if_known(shown, f"Cost per {report.unit.one}", "expected_cost", NumberFormat()),
        evidence=["decisions.thresholds"],
    )


def _decimals(report: Report) -> int:
    """A net benefit is at most the share of the positive class."""
    rate = report.results["decisions"].options["event_rate"] or 0.5
    return 3 + sum(min(rate, 1 - rate) < limit for limit in (0.1, 0.01, 0.001))


def errors(report: Report, shown: list[Cutoff], texts: Texts) -> Table:
    return Table.of(
        shown,
        _threshold(texts),
        Column("False positives", "false_positives", COUNT),
        Column("False positive rate", "false_positive_rate", PERCENT),
        Column("False negatives", "false_negatives", COUNT),
        Column("False negative rate", "false_negative_rate", PERCENT),
        Column("Precision", "precision", PERCENT),
        Column("Accuracy", "accuracy", PERCENT),
        evidence=["performance.thresholds"],
    )


def swap_sets(report: Report, source: str) -> Table:
    sets, bad_class = report.tables[f"{source}.swaps"], report.results[source].options["bad_class"]
    has_outcomes = sets["count"].any()
    return Table.of(
        sets,
        Column("Accepted by", lambda row: ACCEPTED_BY[row["accepted_by"]], ordered=True),
        Column(report.unit.heading, "rows", COUNT),
        Column("Share", "share", PERCENT),
        Column("With an outcome", "count", COUNT) if (sets["count"] < sets["rows"]).any() else None,
        Column(quoted(report.class_name(bad_class)), "bad", COUNT) if has_outcomes else None,
        Column("Bad rate", "bad_rate", PERCENT) if has_outcomes else None,
        evidence=["decisions.swaps", "backtest.swaps"],
    )


def swap_groups(report: Report, groups: list[SwapGroup]) -> Table:
    return Table.of(
        groups,
        Column("Attribute", lambda row: report.label(row["attribute"])),
        Column("Group", "group"),
        Column(report.unit.heading, "rows", COUNT),
        Column("Challenger only", "swapped_in", COUNT),
        Column("Model only", "swapped_out", COUNT),
        Column("Change in acceptance", "change", NumberFormat("points", signed=True)),
        evidence=["decisions.swap_groups"],
    )
