"""The tables and charts of one attribute's groups."""

import math
from dataclasses import astuple, dataclass

import pandas as pd

from reportgen.methods.fairness import FOUR_FIFTHS
from reportgen.methods.fairness.policy import ratio_groups
from reportgen.methods.fairness.tables import Attribute, Comparison, Group, MetricCounts
from reportgen.methods.fairness.terms import measure_titles
from reportgen.plugin import (
    ANONYMOUS_ROWS,
    COUNT,
    PERCENT,
    Axis,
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
)

MOST_GROUPS = 12
MOST_IN_APPENDIX = 60
# An attribute gets its figure in the body where this finding concerns it.
DRAWN_FOR = "unequal_errors"
# The comparison that is put into words is the first of these that exists.
LEADING = ("impact_ratio", "mae_ratio", "accuracy_gap")
# As many decimals as a rule's message has, so that 0.796 does not read as four fifths.
RATIO = NumberFormat(decimals=3)
AMOUNTS = ("mean_target", "mean_prediction", "mae", "mean_error")
# The first four of these that exist are drawn.
DRAWN = (
    *("selection_rate", "true_positive_rate", "false_positive_rate", "calibration", "accuracy"),
    *("mean_prediction", "coverage", "mae", "mean_error"),
)


@dataclass(frozen=True)
class AttributeView:
    attribute: Attribute
    groups: int
    leading: Comparison | None
    # The groups whose rates make up the impact ratio.
    pair: tuple[Group, Group] | None
    # Why there is no leading comparison.
    obstacle: str | None
    # The measures that its groups have, and those of them that `chart` draws.
    measures: list[str]
    drawn: list[str]
    has_small_groups: bool
    # The section's table of groups, the appendix's where that has more, and the appendix's table of errors.
    table: Table | None
    longer_table: Table | None
    errors: Table | None
    chart: Chart | None


def attribute_view(report: Report, attribute: Attribute, comparisons: list[Comparison]) -> AttributeView:
    name, every = attribute["attribute"], frame(report, Group)
    every = every[every["attribute"] == name]
    groups = every[(every["count"] >= ANONYMOUS_ROWS) | (every["count"] == every["count"].max())]
    own = {row["metric"]: row for row in comparisons if row["attribute"] == name}
    leading = next((own[metric] for metric in LEADING if metric in own), None)
    counts = frame(report, MetricCounts).set_index("metric")["counts"]
    titles, pair = measure_titles(report), ratio_groups(report, name)
    named = [row["group"] for row in pair or ()] + (
        [leading["low_group"], leading["high_group"]] if leading else []
    )
    measures = [measure for measure in titles if measure in groups and groups[measure].notna().any()]
    shown, listed = (_chosen(groups, named, most) for most in (MOST_GROUPS, MOST_IN_APPENDIX))
    # A quantile's calibration is its coverage, which has no figure of its own.
    codes = (DRAWN_FOR, "unequal_calibration") if report.model["quantile"] else (DRAWN_FOR,)
    is_found = any(finding.code in codes and name in finding.subjects for finding in report.findings)
    drawn = [measure for measure in DRAWN if measure in measures and is_found][:4]
    errors = [
        _column(report, measure) for measure in measures if measure not in ("selection_rate", "base_rate")
    ]
    has_more = attribute["intersection"] or len(shown) < len(groups)
    return AttributeView(
        attribute=attribute,
        groups=len(groups),
        leading=leading,
        pair=pair,
        obstacle=next(filter(None, (counts.get(f"{metric}.{name}") for metric in LEADING)), None),
        measures=measures,
        drawn=drawn,
        has_small_groups=bool(shown["small"].any()),
        table=_main_table(report, name, shown, measures, pair),
        longer_table=_main_table(report, name, listed, measures, pair) if has_more else None,
        errors=_group_table(report, listed, errors) if errors and "selection_rate" in measures else None,
        chart=Chart(
            [_panel(shown, measure, titles[measure]) for measure in drawn], (f"fairness.comparisons.{name}",)
        )
        if drawn
        else None,
    )


def _chosen(groups: pd.DataFrame, named: list[str], most: int) -> pd.DataFrame:
    """The groups that the text names and then the largest, in their own order."""
    ranked = groups.assign(named=groups["group"].isin(named)).sort_values(["named", "count"], ascending=False)
    return ranked.head(most).sort_index()


def metric_format(metric: str) -> NumberFormat:
    if metric.endswith("_ratio"):
        return RATIO
    return NumberFormat() if metric == "mean_error_gap" else NumberFormat("points")


def _format(measure: str) -> NumberFormat:
    if measure == "calibration":
        return NumberFormat("points", signed=True)
    return NumberFormat() if measure in AMOUNTS else PERCENT


def _column(report: Report, measure: str) -> Column:
    """A measure without its interval, for which a table of several has no room."""
    return Column(measure_titles(report)[measure], lambda row: row[measure], _format(measure))


def _main_table(
    report: Report, name: str, groups: pd.DataFrame, measures: list[str], pair: tuple[Group, Group] | None
) -> Table | None:
    """The groups' favourable decisions or, where no outcome is favourable, their errors."""
    columns = [_column(report, measure) for measure in measures]
    if "selection_rate" in measures:
        columns = [
            *([_column(report, "base_rate")] if "base_rate" in measures else []),
            Column("Selected", "selected", COUNT),
            Column("Selection rate", "selection_rate", PERCENT),
            Column("Impact ratio", "impact_ratio", RATIO),
        ]
    beside = []
    if "challenger_selection_rate" in groups and name in report.results["fairness"].options["groups"]:
        beside = [
            Column("Challenger’s rate", lambda row: row["challenger_selection_rate"], PERCENT),
            Column("Challenger’s ratio", lambda row: row["challenger_impact_ratio"], RATIO),
        ]
    if not columns:
        return None
    metric, places = f"fairness.impact_ratio.{name}", ("fairness.groups", f"fairness.groups.{name}")
    table = _group_table(report, groups, columns + beside)
    lines, names = list(table.rows), list(groups["group"])
    if pair is None:
        return Table(table.columns, lines, (*places, metric))
    # The ratio that rules judge has a row of its own, unless a group's row has the very same interval.
    (low, base), judged = pair, report.metrics[metric]
    if low["group"] in names and _are_equal(low["impact_ratio"], judged):
        at = names.index(low["group"])
        lines[at] = Row(lines[at].cells, (metric,))
    else:
        title, gaps = f"Lowest: {low['group']} against {base['group']}", [""] * len(columns)
        lines.append(Row.of(title, *gaps, judged, *[""] * len(beside), evidence=[metric], total=True))
    return Table(table.columns, lines, (*places, "fairness.impact_ratio"))


def _are_equal(first: Metric, second: Metric) -> bool:
    parts = zip(astuple(first), astuple(second), strict=True)
    return all(
        one == other or (None not in (one, other) and math.isclose(one, other)) for one, other in parts
    )


def _group_table(report: Report, groups: pd.DataFrame, columns: list[Column]) -> Table:
    def marked(row: Group) -> list[str | Text]:
        marks = {"Small": row["small"], "Not compared": row["unknown"]}
        return [row["group"], *(Text(mark, "note") for mark, applies in marks.items() if applies)]

    first = Column("Group", marked, ordered=True), Column(report.unit.heading, "count", COUNT)
    return Table.of(groups, *first, *columns)


def _panel(groups: pd.DataFrame, measure: str, title: str) -> Panel:
    style, guides = _format(measure), [Guide(0)]
    if measure == "selection_rate" and groups["impact_ratio"].any():
        base_rate = (groups[measure] / groups["impact_ratio"].astype(float)).max()
        guides.append(Guide(FOUR_FIFTHS * base_rate, limit=True, look=1))
    points = Series.of("", groups, "group", measure, mark="points", hollow=groups["small"])
    # Only a titled axis names its unit, and points have no sign of their own.
    values = Axis(title if style.kind == "points" else "", style)
    return Panel(title, Axis("Group"), values, [points], "rows", guides)
