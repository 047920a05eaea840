"""What changed since the previous run and the approved baseline, or since run A of `reportgen compare`."""

from dataclasses import dataclass

from reportgen.methods.changes import SIDES, view_charts, view_tables
from reportgen.methods.changes.sides import against, rolled_back
from reportgen.methods.changes.tables import ClassChange, Feature, Gap, Input, MetricChange, Run, Setting
from reportgen.methods.changes.view_charts import Curves, Shares
from reportgen.methods.changes.view_tables import COUNTED, Excerpt
from reportgen.plugin import Metric, Report, Table, rows, tracking_of


@dataclass(frozen=True)
class Side:
    """An earlier run, with the inputs that are the same as in this run and those that are not."""

    name: str
    run: Run
    same: list[str]
    different: list[str]


@dataclass(frozen=True)
class Details:
    overview: Table
    rolled_back: bool
    curves: Curves | None
    shares: Shares | None
    metrics: Excerpt
    facts: Excerpt


@dataclass(frozen=True)
class Changes:
    sides: list[Side]
    names: list[str]
    # The names of the earlier runs from which this one differs in more than its sample of rows.
    differing: list[str]
    lacks_baseline: bool
    one_run_is_both: bool
    gaps: list[str]
    # Whether some difference could be settled only by a paired test.
    unpaired: bool
    details: Details | None


def build(report: Report) -> Changes | None:
    """None for a series' first run, unless a finding or a rule leads here."""
    runs = rows(report, Run, optional=True)
    named = [finding.section for finding in report.findings] + [
        verdict.section for verdict in report.verdicts
    ]
    if not runs and "changes" not in named:
        return None
    # The baseline is often the previous run too, and is then described once.
    described = {run["against"]: run for run in {run["run_id"]: run for run in runs}.values()}
    differing = [SIDES[side] for side in described if _differs(report, side)]
    # `reportgen compare` also shows what did not change.
    in_full = "other" in described
    return Changes(
        sides=[_side(report, run) for run in described.values()],
        names=[SIDES[side] for side in described],
        differing=differing,
        lacks_baseline=all(run["against"] != "baseline" for run in runs),
        one_run_is_both=len(described) < len(runs),
        gaps=list(dict.fromkeys(row["reason"] for row in rows(report, Gap, optional=True))),
        unpaired=any(
            row["change"] in ("maybe_worse", "unpaired") for row in rows(report, MetricChange, optional=True)
        ),
        details=_details(report, described, in_full) if in_full or differing else None,
    )


def _details(report: Report, runs: dict[str, Run], in_full: bool) -> Details:
    return Details(
        view_tables.overview(report, runs, in_full),
        rolled_back(report),
        view_charts.curves(report, list(runs), in_full),
        view_charts.shares(report, list(runs), in_full),
        view_tables.metrics(report, list(runs), in_full),
        view_tables.facts(report, list(runs), in_full),
    )


def _side(report: Report, run: Run) -> Side:
    inputs = against(report, Input, [run["against"]])
    same, different = (
        [row["input"] for row in inputs if row["changed"] == changed] for changed in (False, True)
    )
    return Side(SIDES[run["against"]], run, same, different)


def _differs(report: Report, side: str) -> bool:
    tracking = tracking_of(report)
    return (
        any(
            report.changes.metrics.get(f"{side}.{name}", Metric(0)).value
            for name in (*COUNTED, "model_changed")
        )
        or (side == "previous" and any(finding.code == "rows_fell" for finding in report.findings))
        or any(against(report, table, [side]) for table in (Feature, ClassChange, Setting))
        or any(
            row["change"] in ("worse", "better")
            and (tracking.is_score(row["metric"]) or row["metric"].startswith(tracking.unusable_shares))
            for row in against(report, MetricChange, [side])
        )
    )
