"""Calibration by group: a sentence and a figure for each attribute, and one table for all."""

from dataclasses import dataclass

import pandas as pd

from reportgen.methods.fairness.calibration_text import firmest, is_material, judged_outcome, sentence
from reportgen.methods.fairness.tables import Attribute, Calibration, Differential, GroupCalibration
from reportgen.plugin import (
    COUNT,
    PERCENT,
    Axis,
    Cell,
    Chart,
    Column,
    Guide,
    Metric,
    NumberFormat,
    Panel,
    Report,
    Row,
    Series,
    Table,
    Text,
    frame,
    rows,
)
from reportgen.plugin.wording import quoted

MOST_GROUPS = 8
RATIO = NumberFormat(decimals=2)
TITLES = {"all": "Difference overall", "near_cutoff": "Difference near the cut-off"}


@dataclass(frozen=True)
class Verdict:
    """An attribute's test. Without a significant difference, `reach` is the largest that remains possible."""

    label: str
    sentence: str | None
    is_material: bool
    reach: str | None
    untested: list[str]


@dataclass(frozen=True)
class CalibrationView:
    verdicts: list[Verdict]
    # The class whose rates are compared, as the reader calls it. None in a regression.
    outcome: str | None
    has_cutoff: bool
    has_diagonal: bool
    table: Table | None
    lacks_groups: bool
    ranges: Table
    # For each attribute: its label, its chart, and whether that goes on paper.
    charts: list[tuple[str, Chart, bool]]
    # Whether the table goes on paper.
    matters: bool


def calibration_view(report: Report, attributes: list[Attribute]) -> CalibrationView:
    found, groups = rows(report, Differential, optional=True), rows(report, GroupCalibration, optional=True)
    labels = {row["attribute"]: row["label"] for row in attributes}
    found = [row for row in found if row["attribute"] in labels]
    outcome = judged_outcome(report)
    style = NumberFormat(signed=True) if outcome is None else NumberFormat("points", signed=True)
    tested = {name: [row for row in found if row["attribute"] == name] for name in labels}
    verdicts = [_verdict(report, labels[name], own, style) for name, own in tested.items() if own]
    shown = [row for name in labels for row in _chosen(name, groups, tested[name])]
    has_diagonal = report.model["scale"] != "score"
    is_asked_for = report.config["report"]["kind"] == "fair_lending"
    at_fault = [name for one in report.findings if one.code == "unequal_calibration" for name in one.subjects]
    bands = _bands(report, has_diagonal)
    return CalibrationView(
        verdicts=verdicts,
        outcome=outcome and quoted(report.class_name(outcome)),
        has_cutoff=any(row["scores"] == "near_cutoff" for row in found),
        has_diagonal=has_diagonal,
        table=_table(report, labels, shown, found, style) if shown and found else None,
        lacks_groups=len(shown) < sum(row["groups"] for row in attributes),
        ranges=_ranges(labels, [row for row in found if row["difference"].value is not None], outcome, style),
        charts=[
            (
                label,
                _chart(own, _named(tested[name]), outcome, has_diagonal),
                is_asked_for or name in at_fault,
            )
            for name, label in labels.items()
            if len(bands) and len(own := bands[bands["attribute"] == name])
        ],
        matters=is_asked_for or bool(at_fault),
    )


def _verdict(report: Report, label: str, found: list[Differential], style: NumberFormat) -> Verdict:
    overall = [row for row in found if row["scores"] == "all"]
    reaches = {
        (row["group"], row["reference"]): max(-(row["difference"].lower or 0), row["difference"].upper or 0)
        for row in overall
        if row["difference"].value is not None
    }
    reach = None
    if reaches:
        pair = max(reaches, key=reaches.__getitem__)
        reach = NumberFormat(style.kind).text(reaches[pair]) + " percentage points" * style.is_fraction
        reach += f", between {quoted(pair[0])} and {quoted(pair[1])}" * (len(overall) > 1)
    first = next(iter(firmest(found)), None)
    return Verdict(
        label,
        sentence=first and sentence(report, first, found, label),
        is_material=first is not None and is_material(first),
        reach=reach,
        untested=[
            quoted(row["group"])
            for row in overall
            if row["difference"].value is None and row["reference"] == found[0]["reference"]
        ],
    )


def _named(found: list[Differential]) -> list[str]:
    """The reference group, and the two that the attribute's sentence names."""
    return [row["reference"] for row in found[:1]] + [
        name for row in firmest(found)[:1] for name in (row["group"], row["reference"])
    ]


def _chosen(name: str, groups: list[GroupCalibration], found: list[Differential]) -> list[GroupCalibration]:
    own, named = [row for row in groups if row["attribute"] == name], _named(found)
    kept = sorted(own, key=lambda row: (row["group"] not in named, -row["count"]))[:MOST_GROUPS]
    return [row for row in own if row in kept]


def _difference(row: Differential) -> Cell:
    return Cell.of(row["difference"], strong=row["beyond_chance"])


def _table(
    report: Report,
    labels: dict[str, str],
    groups: list[GroupCalibration],
    found: list[Differential],
    style: NumberFormat,
) -> Table:
    references = {row["attribute"]: row["reference"] for row in reversed(found)}
    against = {
        (row["attribute"], row["group"], str(row["scores"])): _difference(row)
        for row in found
        if row["reference"] == references[row["attribute"]]
    }

    def difference(scores: str) -> Column:
        def cell(row: GroupCalibration) -> Cell | Text | Metric:
            if row["group"] == references.get(row["attribute"]):
                return Text("reference", "muted")
            return against.get((row["attribute"], row["group"], scores), Metric(None))

        return Column(TITLES[scores], cell, style)

    has_ratio, has_slope = (
        any(estimate.value is not None for estimate in estimates)
        for estimates in zip(*((row["ratio"], row["slope"]) for row in groups), strict=True)
    )
    return Table.of(
        groups,
        Column("Group", lambda row: f"{labels[row['attribute']]}: {row['group']}", ordered=True),
        Column(report.unit.heading, "count", COUNT),
        Column("A/E ratio", "ratio", RATIO) if has_ratio else None,
        Column("Calibration slope", "slope", RATIO) if has_slope else None,
        *(difference(scores) for scores in TITLES if any(row["scores"] == scores for row in found)),
        evidence=("fairness.differential_prediction", "fairness.group_calibration"),
    )


def _ranges(
    labels: dict[str, str], found: list[Differential], outcome: str | None, style: NumberFormat
) -> Table:
    level = NumberFormat() if outcome is None else PERCENT
    lines = [
        Row.of(
            f"{labels[row['attribute']]}: {row['group']}",
            row["reference"],
            row["band"] or {"all": "all", "near_cutoff": "near the cut-off"}[row["scores"]],
            row["outcome"],
            row["reference_outcome"],
            _difference(row),
        )
        for row in sorted(found, key=lambda row: (list(labels).index(row["attribute"]), row["group"]))
    ]
    names = (Column(title, ordered=True) for title in ("Group", "Against", "Scores"))
    figures = Column("Its outcome", format=level), Column("The other’s", format=level)
    return Table([*names, *figures, Column("Difference", format=style)], lines)


def _bands(report: Report, is_probability: bool) -> pd.DataFrame:
    """The stored bands, turned from the favourable class to the one whose rates are compared."""
    bands, outcome = frame(report, Calibration), judged_outcome(report)
    if bands.empty or outcome in (None, report.results["fairness"].options["favourable"]):
        return bands
    turned = {"observed": "observed", "observed_lower": "observed_upper", "observed_upper": "observed_lower"}
    turned |= {"predicted": "predicted"} if is_probability else {}
    return bands.assign(**{name: 1 - bands[source] for name, source in turned.items()})


def _chart(bands: pd.DataFrame, named: list[str], outcome: str | None, has_diagonal: bool) -> Chart:
    sizes = bands.groupby("group")["count"].sum()
    kept = sorted(sizes.index, key=lambda name: (name not in named, -sizes[name]))[: Series.MOST_DISTINCT]
    series = [
        Series.of(str(group), own, "predicted", "observed", mark="connected", look=look)
        for look, (group, own) in enumerate(bands[bands["group"].isin(kept)].groupby("group", sort=False))
    ]
    if outcome is None:
        keys, values = Axis("Mean prediction"), Axis("Mean outcome")
    else:
        keys = Axis("Predicted probability", PERCENT, (0,), (0, 1)) if has_diagonal else Axis("Score")
        values = Axis("Observed rate", PERCENT, (0,), (0, 1))
    panel = Panel("", keys, values, series, guides=[Guide("diagonal")] if has_diagonal else [])
    return Chart([panel], ("fairness.calibration",), height=1.6, width=5.2)
