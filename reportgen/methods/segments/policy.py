"""What this method tells the rules: which segment gives a metric its value."""

from reportgen.methods.segments.tables import Named, Weakest
from reportgen.plugin import Metric, Report, frame, rows
from reportgen.plugin.wording import listing


def subject(report: Report, metric: str) -> str | None:
    if (value := report.results["segments"].metrics.get(metric, Metric(None)).value) is None:
        return None
    name, _, column = metric.partition(".")
    if name == "weakest_ratio":
        return listing(row["segment"] for row in rows(report, Weakest) if row["ratio"].value == value)
    named = frame(report, Named)
    is_worst = (named["column"] == column) & (named[name.removeprefix("worst_")] == value)
    return listing(named.loc[is_worst, "segment"])
