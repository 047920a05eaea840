"""Findings about metrics that have become worse since earlier runs."""

from dataclasses import replace

from reportgen.methods.changes.guard import changes_check, record_count
from reportgen.methods.changes.sides import (
    by_side,
    require_compared,
    since,
)
from reportgen.methods.changes.tables import (
    MetricChange,
)
from reportgen.plugin import (
    Inconclusive,
    Observation,
    Report,
    metric_label,
    record_statistic,
    tracking_of,
)
from reportgen.plugin.wording import distinct_texts, listing, percent

MATERIAL_RISE = 0.05
NOT_PAIRED = (
    "Both runs scored the same data, so a small difference in a metric may be real, and only a paired test "
    "can tell. For that test, audit one model with the other as its challenger."
)


@changes_check(
    "metrics_worsened",
    "Metrics have deteriorated since an earlier run",
    advice="Check whether the data or the model changed, and whether the deterioration persists.",
    evidence="changes.metrics",
)
def metrics_worsened(report: Report) -> Observation | None:
    """A performance or fairness metric is worse than in the earlier run, by a statistically significant
    amount.

    It is only a note where errors grew in the target's unit while R² held, as in a busier season.
    """
    tracking = tracking_of(report)
    methods = (name.partition(".")[0] for name in tracking.scores)
    require_compared(report, "worse_metrics", "performance or fairness", *methods)
    scores = by_side(report, MetricChange, lambda row: tracking.is_score(row["metric"]))
    if all(row["change"] == "untested" for rows in scores.values() for row in rows):
        raise Inconclusive("The metrics have no confidence intervals, so a change cannot be tested.")
    # A cut-off that nobody chose says little of the model.
    ignored = (
        tracking.decisions if callable(tracking.lacks_threshold) and tracking.lacks_threshold(report) else ()
    )

    def counts(row: MetricChange) -> bool:
        return tracking.is_score(row["metric"]) and not row["metric"].startswith(ignored)

    sides = by_side(report, MetricChange, lambda row: row["change"] == "worse" and counts(row))
    record_count("Significantly worse metrics", sides, "metric")
    if not sides:
        if by_side(report, MetricChange, lambda row: row["change"] == "maybe_worse" and counts(row)):
            raise Inconclusive(NOT_PAIRED)
        return None

    def of_scale(row: MetricChange) -> bool:
        r2 = report.changes.metrics.get(f"{row['against']}.difference.performance.r2")
        held = r2 is not None and r2.value is not None and r2.value >= 0
        return held and row["metric"] in ("performance.rmse", "performance.mae")

    def move(row: MetricChange) -> str:
        before, now = distinct_texts([row["before"], row["now"]])
        return f"{metric_label(report, row['metric'])} went from {before} to {now}"

    def say(rows: list[MetricChange]) -> str:
        return listing(map(move, rows[:2])) + (
            f", among {len(rows)} metrics that worsened" if len(rows) > 2 else ""
        )

    seen = since(report, "caution", sides, say, "metric")
    if all(of_scale(row) for rows in sides.values() for row in rows):
        message = f"{seen.message} R² did not fall, so the target itself now varies more."
        return replace(seen, severity="note", message=message)
    return seen


@changes_check(
    "inputs_degraded",
    "Missing values or unseen categories have increased",
    advice="Check the data feed of these features.",
    evidence="changes.metrics",
)
def inputs_degraded(report: Report) -> Observation | None:
    """A feature's share of missing values, or of unseen categories, rose by 5 percentage points or more, and
    the rise is statistically significant."""
    shares = tracking_of(report).unusable_shares

    def rose(row: MetricChange) -> bool:
        material = row["change"] == "worse" and row["now"] - row["before"] >= MATERIAL_RISE
        return material and row["metric"].startswith(shares)

    def say(rows: list[MetricChange]) -> str:
        moves = []
        for row in sorted(rows, key=lambda row: row["before"] - row["now"]):
            _, kind, feature = row["metric"].split(".", 2)
            what = "missing values" if kind == "missing" else "unseen categories"
            moves.append(
                f"{what} in {report.label(feature)} rose from {percent(row['before'])} to "
                f"{percent(row['now'])}"
            )
        return listing(moves, most=3)

    if not (compared := by_side(report, MetricChange, lambda row: row["metric"].startswith(shares))):
        raise Inconclusive("The runs have no feature in common whose missing values were counted.")
    for row in (row for rows in compared.values() for row in rows):
        rise = row["now"] - row["before"]
        subject = report.label(row["metric"].split(".", 2)[2]) if rise else ""
        record_statistic(
            "Rise in share missing or unseen", rise, above=MATERIAL_RISE, kind="points", subject=subject
        )
    sides = by_side(report, MetricChange, rose)
    return since(report, "caution", sides, say, "metric") if sides else None
