"""The tables and charts of one attribute's groups."""

from dataclasses import dataclass

import pandas as pd

from reportgen.methods.fairness import FOUR_FIFTHS
from reportgen.methods.fairness.tables import Attribute, Calibration, Comparison, Group, MetricCounts
from reportgen.plugin import (
    ANONYMOUS_ROWS,
    COUNT,
    PERCENT,
    Axis,
    Chart,
    Column,
    Guide,
    NumberFormat,
    Panel,
    Report,
    Series,
    Table,
    Text,
    frame,
)

MOST_GROUPS = 12
MOST_IN_APPENDIX = 60
# An attribute gets its figure in the body where one of these findings concerns it.
DRAWN_FOR = ("unequal_errors", "unequal_calibration")
# The comparison that is put into words is the first of these that exists.
LEADING = ("impact_ratio", "mae_ratio", "accuracy_gap")
RATIO = NumberFormat(decimals=2)
MEASURES = {
    "selection_rate": ("Selection rate", PERCENT),
    "base_rate": ("Truly favourable", PERCENT),
    "true_positive_rate": ("True positive rate", PERCENT),
    "false_positive_rate": ("False positive rate", PERCENT),
    "precision": ("Precision", PERCENT),
    "accuracy": ("Accuracy", PERCENT),
    "calibration": ("Overstatement", NumberFormat("points", signed=True)),
    "mean_target": ("Mean outcome", NumberFormat()),
    "mean_prediction": ("Mean prediction", NumberFormat()),
    "mae": ("Mean absolute error", NumberFormat()),
    "mean_error": ("Mean error", NumberFormat()),
    "coverage": ("Coverage", PERCENT),
}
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
    calibration: Chart | None


def attribute_view(report: Report, attribute: Attribute, comparisons: list[Comparison]) -> AttributeView:
    name, every = attribute["attribute"], frame(report, Group)
    every = every[every["attribute"] == name]
    groups = every[(every["count"] >= ANONYMOUS_ROWS) | (every["count"] == every["count"].max())]
    own = {row["metric"]: row for row in comparisons if row["attribute"] == name}
    leading = next((own[metric] for metric in LEADING if metric in own), None)
    counts = frame(report, MetricCounts).set_index("metric")["counts"]
    measures = [measure for measure in MEASURES if measure in groups and groups[measure].notna().any()]
    shown, listed = (_chosen(groups, leading, most) for most in (MOST_GROUPS, MOST_IN_APPENDIX))
    is_found = any(finding.code in DRAWN_FOR and name in finding.subjects for finding in report.findings)
    drawn = [measure for measure in DRAWN if measure in measures and is_found][:4]
    errors = [_column(measure) for measure in measures if measure not in ("selection_rate", "base_rate")]
    has_more = attribute["intersection"] or len(shown) < len(groups)
    return AttributeView(
        attribute=attribute,
        groups=len(groups),
        leading=leading,
        obstacle=next(filter(None, (counts.get(f"{metric}.{name}") for metric in LEADING)), None),
        measures=measures,
        drawn=drawn,
        has_small_groups=bool(shown["small"].any()),
        table=_main_table(name, shown, measures),
        longer_table=_main_table(name, listed, measures) if has_more else None,
        errors=_group_table(listed, errors) if errors and "selection_rate" in measures else None,
        chart=Chart([_panel(shown, measure) for measure in drawn], (f"fairness.comparisons.{name}",))
        if drawn
        else None,
        calibration=_calibration_chart(report, name, groups),
    )


def _chosen(groups: pd.DataFrame, leading: Comparison | None, most: int) -> pd.DataFrame:
    """The two groups that differ most surely and then the largest, in their own order."""
    named = groups["group"].isin([leading["low_group"], leading["high_group"]] if leading else [])
    return groups.assign(named=named).sort_values(["named", "count"], ascending=False).head(most).sort_index()


def _column(measure: str) -> Column:
    """A measure without its interval, for which a table of several has no room."""
    title, style = MEASURES[measure]
    return Column(title, lambda row: row[measure], style)


def _main_table(name: str, groups: pd.DataFrame, measures: list[str]) -> Table | None:
    """The groups' favourable decisions or, where no outcome is favourable, their errors."""
    columns = list(map(_column, measures))
    if "selection_rate" in measures:
        columns = [
            *([_column("base_rate")] if "base_rate" in measures else []),
            Column("Selected", "selected", COUNT),
            Column("Selection rate", "selection_rate", PERCENT),
            Column("Impact ratio", "impact_ratio", RATIO),
        ]
    places = [
        f"fairness.{place}{suffix}" for place in ("groups", "impact_ratio") for suffix in ("", f".{name}")
    ]
    return _group_table(groups, columns, *places) if columns else None


def _group_table(groups: pd.DataFrame, columns: list[Column], *evidence: str) -> Table:
    def marked(row: Group) -> list[str | Text]:
        marks = {"Small": row["small"], "Not compared": row["unknown"]}
        return [row["group"], *(Text(mark, "note") for mark, applies in marks.items() if applies)]

    first = Column("Group", marked, ordered=True), Column("Rows", "count", COUNT)
    return Table.of(groups, *first, *columns, evidence=evidence)


def _panel(groups: pd.DataFrame, measure: str) -> Panel:
    (title, style), guides = MEASURES[measure], [Guide(0)]
    if measure == "selection_rate" and groups["impact_ratio"].any():
        base_rate = (groups[measure] / groups["impact_ratio"].astype(float)).max()
        guides.append(Guide(FOUR_FIFTHS * base_rate, limit=True, look=1))
    points = Series.of("", groups, "group", measure, mark="points", hollow=groups["small"])
    # Only a titled axis names its unit, and points have no sign of their own.
    values = Axis(title if style.kind == "points" else "", style)
    return Panel(title, Axis("Group"), values, [points], "rows", guides)


def _calibration_chart(report: Report, name: str, groups: pd.DataFrame) -> Chart | None:
    bands, largest = frame(report, Calibration), groups.nlargest(Series.MOST_DISTINCT, "count")["group"]
    bands = bands[(bands["attribute"] == name) & bands["group"].isin(largest)]
    series = [
        Series.of(str(group), own, "predicted", "observed", mark="connected", look=look)
        for look, (group, own) in enumerate(bands.groupby("group", sort=False))
    ]
    stated, observed = (
        Axis(title, PERCENT, (0, 1), (0, 1)) for title in ("Stated probability", "Observed rate")
    )
    panel = Panel("", stated, observed, series, guides=[Guide("diagonal")])
    return Chart([panel], height=2.0, width=4.2) if series else None
