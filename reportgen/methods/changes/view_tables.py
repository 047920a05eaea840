"""The tables of a comparison: an overview, the metrics that moved, and the facts that differ."""

from dataclasses import dataclass
from typing import Any

from reportgen.methods.changes import SIDES
from reportgen.methods.changes.sides import against, metric_names, once_each
from reportgen.methods.changes.tables import (
    ClassChange,
    Feature,
    Feed,
    Input,
    MetricChange,
    Outcome,
    Run,
    Setting,
)
from reportgen.plugin import (
    Cell,
    Column,
    NumberFormat,
    Report,
    Row,
    Table,
    Text,
    metric_label,
    tracking_of,
)
from reportgen.plugin.wording import count, decimals_for, quoted, shortened

MOST_ROWS = 10
MOST_ROWS_IN_FULL = 40
LONGEST_SETTING = 60
COUNTED = {
    "changed_verdicts": "Rules whose result changed",
    "worse_metrics": "Performance or fairness metrics that worsened",
    "changed_effects": "Feature effects that changed",
    "moved_importances": "Features whose importance moved",
}
_INPUTS = {
    "model": "Model",
    "challenger": "Challenger",
    "data": "Data",
    "outcomes": "Outcomes",
    "reference": "Reference data",
    "config": "Settings",
}
_READINGS = {"noise": "Not significant", "same": "Unchanged", "untested": "No interval"}
_READINGS |= dict.fromkeys(("maybe_worse", "unpaired"), "Needs a paired test")


@dataclass(frozen=True)
class Excerpt:
    """The first rows of a table, and how many more are stored."""

    table: Table
    left_out: int


def overview(report: Report, runs: dict[str, Run], in_full: bool) -> Table:
    """A column for each earlier run."""
    lines: dict[str, list[Any]] = {}
    if not in_full:
        lines["Run"] = [run["run_id"] for run in runs.values()]
        lines["As of"] = [run["as_of"] for run in runs.values()]
        lines["Verdict"] = [Text.badge(run["verdict"]) for run in runs.values()]
    if any(run["approved_by"] for run in runs.values()):
        lines["Approved by"] = [
            f"{run['approved_by']} ({run['approved_as']}), {run['approved_on']}"
            if run["approved_by"]
            else "Nobody"
            for run in runs.values()
        ]
    inputs = {(row["against"], row["input"]): row for row in against(report, Input, runs)}
    for name, title in _INPUTS.items():
        found = [inputs.get((side, name)) for side in runs]
        if any(found) or name not in ("challenger", "outcomes", "reference"):
            lines[title] = list(map(_input, found))
    if feeds := {row["against"]: row for row in against(report, Feed, runs)}:
        lines[report.unit.heading] = [_row_counts(report, feeds[side]) for side in runs]
    has_rule = any(verdict.section == "changes" for verdict in report.verdicts)
    for name, title in COUNTED.items():
        besides = ", excluding rules on changes" if has_rule and name == "changed_verdicts" else ""
        lines[title + besides] = [_counted(report, side, name) for side in runs]
    titles = ["Since run A"] if in_full else [SIDES[side].capitalize() for side in runs]
    rows = [Row.of(title, *cells) for title, cells in lines.items()]
    return Table(
        list(map(Column, ["", *titles])), rows, ("changes.inputs", "changes.previous", "changes.baseline")
    )


def _input(row: Input | None) -> Cell:
    if row is None or not row["changed"]:
        return Cell.of("The same" if row else "–")
    if row["before"] == row["now"]:
        return Cell.of(Text("Different predictions" if row["now"] else "Different", "strong"))
    before, now = ((digest or "none")[:8] for digest in (row["before"], row["now"]))
    return Cell.of(Text("Different", "strong"), Text(f"({before}, now {now})", "muted"))


def _row_counts(report: Report, feed: Feed) -> str:
    now = f"the same {report.unit.many}" if feed["same_rows"] else f"now {count(feed['rows_now'])}"
    return f"{count(feed['rows_before'])}, {now}"


def _counted(report: Report, side: str, name: str) -> Cell:
    metrics = report.changes.metrics
    if (found := metrics.get(f"{side}.{name}")) is None:
        return Cell.of("–")
    if not found.value:
        # The upper bound also counts the scores that only a paired test could settle.
        return Cell.of(f"None clearly, but {count(found.upper)} may have" if found.upper else "None")
    if name == "changed_effects" and (turned := metrics[f"{side}.reversed_effects"].value):
        return Cell.of(
            Text(count(found.value), "strong"), ",", "of which", Text(f"{count(turned)} reversed", "strong")
        )
    return Cell.of(Text(count(found.value), "strong"))


def metrics(report: Report, sides: list[str], in_full: bool) -> Excerpt:
    """The real changes, and before them the headline scores whether or not they moved."""
    tracking = tracking_of(report)
    headlines = [name for name in tracking.headlines if name in report.metrics][: None if in_full else 2]
    rows = [
        row for row in against(report, MetricChange, sides) if not row["metric"].startswith(tracking.rivals)
    ]
    moved = [
        row
        for row in rows
        if row["change"] in ("worse", "better", "changed") and row["metric"] not in headlines
    ]
    moved = once_each(moved, "metric")
    moved.sort(key=lambda row: (not tracking.is_score(row["metric"]), row["change"] != "worse"))
    rows = [row for name in headlines for row in rows if row["metric"] == name] + moved

    def reading(row: MetricChange) -> Text | str:
        """Only the scores that the overview counts are called worse or better."""
        if row["change"] in ("worse", "better") and not tracking.is_score(row["metric"]):
            return "Rose" if row["now"] > row["before"] else "Fell"
        words = _READINGS.get(row["change"], row["change"].capitalize())
        return Text(words, "caution") if row["change"] == "worse" else words

    def level(row: MetricChange, value: float) -> Cell:
        decimals = min(max(decimals_for(max(abs(row["before"]), abs(row["now"]))), 0), 12)
        return Cell.of(value, format=NumberFormat(decimals=decimals))

    shown = rows[: MOST_ROWS_IN_FULL if in_full else MOST_ROWS]
    has_intervals = any(row["difference"].lower is not None for row in shown)
    table = Table.of(
        shown,
        Column("Metric", lambda row: metric_label(report, row["metric"])),
        _side_column(sides),
        Column("Then", lambda row: level(row, row["before"])),
        Column("Now", lambda row: level(row, row["now"])),
        Column(
            "Change (95% interval)" if has_intervals else "Change", "difference", NumberFormat(signed=True)
        ),
        Column("Result", reading),
        evidence=["changes.metrics", *metric_names("worse_metrics", "difference")],
        row_evidence=lambda row: [f"changes.{row['against']}.difference.{row['metric']}"],
    )
    return Excerpt(table, len(rows) - len(shown))


def facts(report: Report, sides: list[str], in_full: bool) -> Excerpt:
    """The rules, features, classes and settings that differ."""
    kinds: list[tuple[Any, str, str, Any]] = [
        (Outcome, "rule", "Rule", str),
        (Feature, "feature", "Feature", report.label),
        (ClassChange, "class", "Class", report.class_name),
        (Setting, "key", "Setting", str),
    ]
    rows = [
        row
        | {
            "what": f"{noun} {quoted(shortened(name(row[column]), LONGEST_SETTING))}",
            "is_rule": table is Outcome,
        }
        for table, column, noun, name in kinds
        for row in once_each(against(report, table, sides), column, "before")
    ]

    def state(row: dict[str, Any], column: str) -> Text | str:
        return Text.badge(row[column]) if row["is_rule"] else shortened(row[column] or "–", LONGEST_SETTING)

    table = Table.of(
        rows[: MOST_ROWS_IN_FULL if in_full else MOST_ROWS],
        Column("Item", "what"),
        _side_column(sides),
        Column("Then", lambda row: state(row, "before")),
        Column("Now", lambda row: state(row, "now")),
        evidence=["changes.verdicts", "changes.features", "changes.settings"],
    )
    return Excerpt(table, len(rows) - len(table))


def _side_column(sides: list[str]) -> Column | None:
    return Column("Against", lambda row: row["against"].capitalize()) if len(sides) > 1 else None
