"""Robustness: the tests that were run, the evidence for what was found, and the scenarios."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from reportgen.methods.robustness.checks import FRAGILE, cliffs, is_probability, risky_blanks, wild_steps
from reportgen.methods.robustness.tables import Beyond, Blank, Bump, Noise, Probe, Scenario, SweepPoint
from reportgen.plugin import (
    COUNT,
    PERCENT,
    Axis,
    Chart,
    Column,
    Metric,
    NumberFormat,
    Panel,
    Report,
    Series,
    Table,
    frame,
    rows,
)
from reportgen.plugin.wording import quoted

MOST_ROWS = 8
MOST_PANELS = 3
SCENARIO_METRICS = ("mean_prediction", "mean_change", "changed_decisions")


@dataclass(frozen=True)
class RobustnessView:
    # For each probe, in the order in which they are run: the number of features that it was tried on.
    tried: dict[str, int]
    has_findings: bool
    # Why each inconclusive check could not be settled.
    undecided: list[str]
    # Whether small noise moves predictions much, by detail that the outcomes support.
    detail_is_real: bool
    cliffs: Chart | None
    cliff_features: list[str]
    # Only where the model was found to be fragile.
    noise: Table | None
    blanks: Table
    beyond: Table
    scenarios: Table


def build(report: Report) -> RobustnessView:
    found = [finding.code for finding in report.findings if finding.section == "robustness"]
    movement, supported = (
        report.metrics.get(f"robustness.noise_{name}", Metric(None)) for name in ("movement", "supported")
    )
    drawn = cliffs(report)[:MOST_PANELS]
    noise = Column.feature(report), Column("Sensitivity to noise", "movement", NumberFormat("percent", 0))
    return RobustnessView(
        tried=dict(Counter(row["probe"] for row in rows(report, Probe) if not row["refused"])),
        has_findings=bool(found),
        undecided=[
            check.reason
            for check in report.checks
            if (check.section, check.status) == ("robustness", "inconclusive")
        ],
        detail_is_real=(movement.value or 0) > FRAGILE / 2 and (supported.lower or 0) > 0,
        cliffs=Chart([_sweep(report, bump) for bump in drawn], ("robustness.bumps",)) if drawn else None,
        cliff_features=[report.label(bump["feature"]) for bump in drawn],
        noise=Table.of(rows(report, Noise)[:MOST_ROWS], *noise, evidence=["robustness.noise"])
        if "fragile" in found
        else None,
        blanks=_outside(report, risky_blanks(report), "When missing", "robustness.blanks"),
        beyond=_outside(report, wild_steps(report), "Beyond the range", "robustness.beyond"),
        scenarios=_scenarios(report),
    )


def _prediction_format(report: Report) -> NumberFormat:
    return PERCENT if is_probability(report) else NumberFormat()


def _class_column(report: Report) -> Column | None:
    return (
        Column("Class", lambda row: report.class_name(row["output"])) if report.model["outputs"][1:] else None
    )


def _sweep(report: Report, bump: Bump) -> Panel:
    points = frame(report, SweepPoint)
    points = points[(points["feature"] == bump["feature"]) & (points["output"] == bump["output"])]
    curve = Series.of(
        "", points, "value", "estimate", highlighted=points["value"].between(bump["start"], bump["end"])
    )
    title = "Mean prediction" + (f": {report.class_name(bump['output'])}" if report.model["classes"] else "")
    return Panel("", Axis(report.label(bump["feature"])), Axis(title, _prediction_format(report)), [curve])


def _outside(report: Report, found: Sequence[Blank | Beyond], title: str, evidence: str) -> Table:
    style = _prediction_format(report)
    return Table.of(
        found[:MOST_ROWS],
        Column.feature(report),
        _class_column(report),
        Column(title, "estimate", style),
        Column("At a typical value", "typical", style) if found and "typical" in found[0] else None,
        Column("Usual lowest", "lowest", style),
        Column("Usual highest", "highest", style),
        evidence=[evidence],
    )


def _scenarios(report: Report) -> Table:
    def name(row: Scenario) -> str:
        where = f", where {report.label(row['attribute'])} is {row['group']}" if row["attribute"] else ""
        return row["scenario"] + where

    style, (output, *others) = _prediction_format(report), report.model["outputs"]
    chosen = "Put in this class" if others else f"Decided {quoted(report.class_name(output))}"
    metrics, table = report.metrics, rows(report, Scenario)

    def metric(kind: str, row: Scenario) -> str:
        by_class = f".{row['output']}" if others and kind != "changed_decisions" else ""
        return f"robustness.{kind}.{row['scenario']}{by_class}"

    def overall(kind: str, row: Scenario, plain: float | None) -> Metric | float | None:
        """The metric that a rule judges, with its interval. A group has only a `plain` value."""
        return plain if row["attribute"] else metrics.get(metric(kind, row), plain)

    # The change follows from the two means, so it takes a column only for a rule's sake.
    change = Column(
        "Change",
        lambda row: overall("mean_change", row, (row["estimate"].value or 0) - row["before"]),
        NumberFormat("points", signed=True) if is_probability(report) else NumberFormat(signed=True),
    )
    decisions = [
        Column(chosen, "chosen_before", PERCENT),
        Column(f"{chosen} under stress", "chosen", PERCENT),
        Column("Decisions changed", lambda row: overall("changed_decisions", row, row["changed"]), PERCENT),
    ]
    return Table.of(
        table,
        Column("Scenario", name, ordered=True),
        _class_column(report),
        Column(report.unit.heading, "count", COUNT),
        Column("Mean prediction", "before", style),
        Column("Under stress", "estimate", style),
        change if any(name.startswith("robustness.mean_change.") for name in report.judged_metrics) else None,
        *(decisions if report.model["classes"] else ()),
        evidence=[f"robustness.{kind}" for kind in SCENARIO_METRICS],
        row_evidence=lambda row: [metric(kind, row) for kind in SCENARIO_METRICS if not row["attribute"]],
    )
