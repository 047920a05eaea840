"""The estimates, beside what was measured on the reference data."""

from collections.abc import Iterator
from dataclasses import dataclass

from reportgen.methods.estimated import LEADING, METRICS, NAMES, SHARES
from reportgen.methods.estimated.checks import basis_name, caveat, extrapolation
from reportgen.methods.estimated.tables import Score, Trial
from reportgen.plugin import PERCENT, Cell, Column, Headline, NumberFormat, Report, Table, rows

# A smaller share of extrapolated rows is not mentioned.
NOTABLE_SHARE = 0.01


@dataclass(frozen=True)
class EstimatedView:
    leading: Score
    name: str
    is_share: bool
    basis: str
    caveat: str | None
    extrapolation: str | None
    # The leading metric on the audited rows with outcomes, if they agree with the estimate.
    agreeing: Trial | None
    scores: Table


def build(report: Report) -> EstimatedView:
    scores, trials, basis = rows(report, Score), rows(report, Trial), basis_name(report)
    name, doubt = scores[0]["metric"], caveat(report)
    is_notable = report.results["estimated"].options["extrapolated_share"] >= NOTABLE_SHARE
    is_agreed = trials and trials[0]["metric"] == name and not any(row["contradicts"] for row in trials)

    def column(title: str, field: str) -> Column:
        return Column(
            title,
            lambda row: Cell(row[field], format=PERCENT if row["metric"] in SHARES else NumberFormat()),
        )

    table = Table.of(
        scores,
        Column("Metric", lambda row: NAMES[row["metric"]][0].upper() + NAMES[row["metric"]][1:]),
        column("Estimated, without outcomes", "estimated"),
        column(f"Measured on {basis}", "reference"),
        evidence=["estimated.scores"],
        row_evidence=lambda row: [f"estimated.{row['metric']}"],
    )
    return EstimatedView(
        leading=scores[0],
        name=NAMES[name],
        is_share=name in SHARES,
        basis=basis,
        caveat=doubt,
        extrapolation=extrapolation(report) if is_notable and extrapolation(report) != doubt else None,
        agreeing=trials[0] if is_agreed else None,
        scores=table,
    )


def headlines(report: Report) -> Iterator[Headline]:
    """The leading estimate, and any other that a rule judges, each with its assumption."""
    result = report.results["estimated"]
    leading = next(name for name in LEADING if name in result.metrics)
    remark = "Not measured. " + (
        "Unreliable on this data" if caveat(report) else "Assumes only inputs changed"
    )
    for name, metric in result.metrics.items():
        if metric.value is not None and (name == leading or f"estimated.{name}" in report.judged_metrics):
            yield Headline.of(
                report,
                f"estimated.{name}",
                METRICS[name].label,
                percent=name in SHARES,
                remark=remark,
                prominence="key",
            )
