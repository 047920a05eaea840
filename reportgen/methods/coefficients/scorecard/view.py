"""The scorecard on the page: what moved the mean score, the points, and how to add them up."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from reportgen.methods.coefficients.links import predicted
from reportgen.methods.coefficients.scorecard.tables import Bin, Contribution, Example, Reversal, Summary
from reportgen.methods.coefficients.scorecard.view_tables import (
    analysis_table,
    bins_table,
    change_format,
    example_table,
    part_label,
    points_format,
    written_score,
)
from reportgen.methods.coefficients.tables import FeatureTerms
from reportgen.plugin import Metric, NumberFormat, Report, Table, rows
from reportgen.plugin.wording import decimals_for, fixed, listing, quoted

# A table of more bins than this is left off the paper, unless a finding rests on it.
MOST_BINS_ON_PAPER = 200
# The lead names the inputs whose parts in the change are at least this share of the largest.
NOTABLE_PART = 0.25
# Scores that give the model's predictions to within this are exact.
EXACT = 1e-6


@dataclass(frozen=True)
class Conversion:
    """From a score to a prediction, with each number as it is written."""

    # The linear predictor, such as "(487.123 − score) / 28.8539", and its negative.
    linear: str
    negative: str
    cut_off: str | None
    is_exact: bool
    # The worked example's score, its side of the cut-off, and the prediction that the formula gives for it.
    score: str
    side: str
    implied: float


@dataclass(frozen=True)
class ScorecardView:
    summary: Summary
    on_paper: bool
    bins_on_paper: bool
    bins: Table
    example: Table
    analysis: Table
    conversion: Conversion | None
    # Without points: the intercept or, under a log link, the prediction that the relativities multiply.
    base: float
    # The rows that have no outcome, where others do.
    unlabelled: int
    # Whether the points are written with fewer decimals than they have.
    is_abridged: bool
    has_reversals: bool
    # The labels of the characteristics with a bin whose effect has no finite estimate.
    separated: list[str]
    has_withheld: bool
    has_empty: bool
    has_information_values: bool
    has_standard_bands: bool
    # The bins that have no weight of evidence, by what is said of them.
    without_woe: dict[str, str]
    # Those whose points disagree with their effects: each name, its points, and the points that would agree.
    off_scale: list[tuple[str, str, str]]
    # For the lead: the decimals of a change, whether the mean score moved, and the parts that moved most.
    decimals: int | None
    has_moved: bool
    movers: list[tuple[str, float]]
    # The characteristics that separate the classes clearly less well: each name, and its IV then and now.
    weakened: list[tuple[str, float, float]]


def build(report: Report) -> ScorecardView | None:
    parts = rows(report, Contribution, optional=True)
    if not parts:
        return None
    (summary,), bins, example = rows(report, Summary), rows(report, Bin), rows(report, Example)
    marked = {
        (row["feature"], band) for row in rows(report, Reversal) for band in (row["higher"], row["lower"])
    }
    style = points_format(summary, bins)
    is_scorecard = bool(bins) and (summary["complete"] or summary["points"] is not None)
    is_judged = any("information_value" in str(rule.get("metric")) for rule in report.config["policy"])
    counts = ("labelled", "reference_labelled")[: 1 + bool(summary["development"])]
    moved = [row for row in parts if _is_significant(row["change"])]
    largest = max((abs(row["change"].value or 0) for row in moved), default=0)
    changes = [(part_label(report, row["feature"]), row["change"].value or 0) for row in moved]
    return ScorecardView(
        summary=summary,
        on_paper=is_scorecard or is_judged or report.config["report"]["kind"] == "scorecard",
        bins_on_paper=bool(marked) or (is_scorecard and len(bins) <= MOST_BINS_ON_PAPER),
        bins=bins_table(report, summary, bins, marked) if bins else Table([], []),
        example=example_table(report, example, summary["base"], style),
        analysis=analysis_table(report, summary, parts),
        conversion=_conversion(summary, example, style) if summary["points"] else None,
        base=math.exp(summary["base"])
        if summary["link"] == "log" and not summary["points"]
        else summary["base"],
        unlabelled=summary["labelled"] and summary["count"] - summary["labelled"],
        is_abridged=any(abs(round(x := row["points"] or 0, style.decimals) - x) > EXACT for row in bins),
        has_reversals=bool(marked),
        separated=[
            report.label(row["feature"])
            for row in rows(report, FeatureTerms)
            if row["separated"] and any(each["feature"] == row["feature"] for each in bins)
        ],
        has_withheld=any(row.get(count) is None for row in bins for count in counts),
        has_empty=any(row["labelled"] == 0 for row in bins) and summary["labelled"] > 0,
        has_information_values=any(
            (row["information_value"].value, row["reference_information_value"].value) != (None, None)
            for row in parts
        ),
        has_standard_bands=any(
            not row["own_bins"] and row["information_value"].value is not None for row in parts
        ),
        without_woe=_without_woe(report, bins, parts),
        off_scale=[
            (_named(report, row), style.text(row["points"]), style.text(implied))
            for row in bins
            if (implied := row.get("implied_points")) is not None
        ],
        decimals=change_format(summary, parts).decimals,
        has_moved=_is_significant(summary["change"]),
        movers=sorted(
            (pair for pair in changes if abs(pair[1]) >= NOTABLE_PART * largest),
            key=lambda pair: -abs(pair[1]),
        )[:3],
        weakened=_weakened(report, parts),
    )


def _weakened(report: Report, parts: Sequence[Contribution]) -> list[tuple[str, float, float]]:
    """The largest falls in information value, where the two intervals are apart and leave no bin out."""
    found = [
        (part_label(report, row["feature"]), then.value or 0, now.value or 0)
        for row in parts
        for then, now in [(row["reference_information_value"], row["information_value"])]
        if now.upper is not None and now.upper < (then.lower or 0) and not row["left_out"]
    ]
    return sorted(found, key=lambda each: each[2] - each[1])[:3]


def _is_significant(change: Metric) -> bool:
    """Whether its interval leaves out 0, by more than the arithmetic explains."""
    return (change.lower or 0) > 1e-9 or (change.upper or 0) < -1e-9


def _conversion(summary: Summary, example: Sequence[Example], style: NumberFormat) -> Conversion:
    offset, slope, cut_off = summary["offset"], summary["slope"], summary["cut_off"]
    places = max(decimals_for(slope, 6), 0)
    start, divisor = fixed(offset, places), fixed(abs(slope), places)
    rising = f"(score + {fixed(-offset, places)})" if offset < 0 else f"(score − {start})"
    forms = [f"{text} / {divisor}" for text in (rising, f"({start} − score)")]
    score = written_score(example, summary["base"], style)
    linear = (score - offset) / slope
    return Conversion(
        linear=forms[slope < 0],
        negative=forms[slope > 0],
        cut_off=None if cut_off is None else fixed(cut_off, max(style.decimals or 0, 2)),
        is_exact=(summary["largest_gap"] or 0) <= EXACT,
        score=style.text(score),
        side="at" if score == cut_off else "above" if score > (cut_off or 0) else "below",
        implied=float(predicted(summary["link"], np.asarray(linear))) if example else 0.0,
    )


def _named(report: Report, row: Bin) -> str:
    return f"{report.label(row['feature'])} {quoted(row['band'])}"


def _without_woe(report: Report, bins: Sequence[Bin], parts: Sequence[Contribution]) -> dict[str, str]:
    found: dict[str, list[str]] = {}
    records: tuple[Any, Any] = bins, parts
    for prefix, opening in (("", "There are"), ("reference_", "In development, there are")):
        named = set()
        for row in records[0]:
            if (labelled := row[f"{prefix}labelled"]) and (events := row[f"{prefix}events"]) in (0, labelled):
                statement = f"{opening} {'only' if events else 'no'} events"
                found.setdefault(statement, []).append(_named(report, row))
                named.add(row["feature"])
        for part in records[1]:
            if part[f"{prefix}left_out"] and part["feature"] not in named:
                bands = f"some bands of {report.label(part['feature'])}"
                found.setdefault(f"{opening} no events, or only events,", []).append(bands)
    return {statement: listing(names) for statement, names in found.items()}
