"""What the back-test tells the rules: which band, period or grades give a metric its value."""

from reportgen.methods.backtest.tables import Band, Grade, PeriodScores
from reportgen.plugin import Metric, Report, rows
from reportgen.plugin.wording import listing

MOST_GRADES_NAMED = 6


def subject(report: Report, metric: str) -> str | None:
    if (value := report.results["backtest"].metrics.get(metric, Metric(None)).value) is None:
        return None
    name, _, column = metric.partition(".")
    if name in ("highest_ratio", "lowest_ratio"):
        own = [row for row in rows(report, Band, optional=True) if row["feature"] == column]
        return listing(row["band"] for row in own if row["ratio"].value == value and not row["too_small"])
    if name.endswith("_period_ratio"):
        found = [
            row["period"] for row in rows(report, PeriodScores, optional=True) if row["ratio"].value == value
        ]
        return listing(found[-1:] if name == "latest_period_ratio" else found)
    concerned = (
        row["grade"]
        for row in rows(report, Grade, optional=True)
        if name == f"{row['light']}_grades"
        or (name == "grade_reversals" and row["above"])
        or (name == "grade_p_value" and row["adjusted_p_value"] == value)
    )
    return listing(concerned, MOST_GRADES_NAMED)
