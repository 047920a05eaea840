"""What a monitoring report says of earlier runs. The run stores it, since rendering reads nothing else."""

from collections.abc import Collection, Iterator, Mapping
from datetime import date
from itertools import dropwhile

from reportgen.archive import layout
from reportgen.archive.attempts import attempts_of, read_attempts
from reportgen.archive.earlier import model_likeness, runs_before
from reportgen.archive.history import reviewed_page
from reportgen.archive.manifest import Manifest, Stored, Summary
from reportgen.archive.migration.summaries import breaches_of
from reportgen.archive.outstanding import breaches_before
from reportgen.archive.runs import summarise
from reportgen.archive.series import OwnSeries
from reportgen.archive.store import intact_report
from reportgen.contract.registry import built_in
from reportgen.kinds import KINDS
from reportgen.results import SEVERITIES, Finding, Report
from reportgen.results.breach import Breach
from reportgen.results.cohorts import Hindsight, hindsight
from reportgen.review.comparison import Earlier
from reportgen.review.policy.endings import ending_of
from reportgen.wording import quoted, shortened

# The keys in a run's provenance. Every kind of report keeps the second, so that a full one breaks no chain.
RECENT, OPEN_FINDINGS = "recent", "open_findings"
MOST_RUNS = 30
MOST_METRICS = 6
# A trend's stem with this after it names the metric of whichever column went furthest in each run.
FURTHEST = "*"


class Approved(Stored):
    """The last approved run that is no monitoring report."""

    run_id: str
    as_of: date
    # Such as "approved with conditions by A. Reviewer (Validator)".
    decision: str
    date: date
    # Its report's path from output.dir, or empty if it has no document.
    path: str
    has_other_model: bool


class Recent(Stored):
    # The last runs by date, ending with this one. They keep only the `followed` metrics.
    runs: list[Summary]
    followed: list[str]
    approved: Approved | None
    # By side, the scores and estimates of the runs that it was compared with, to stand beside its estimates.
    scores_before: dict[str, dict[str, float | None]]
    # The newest cohorts that were estimated and have since been measured.
    hindsight: list[Hindsight] = []
    # The breaches that were open after the previous run, the codes of the findings that are new since, and
    # the titles of those that have ended.
    breaches_before: list[Breach]
    new_findings: list[str]
    ended_findings: list[str]
    # By rule, why a breach has ended that was not seen to be mended.
    closed: dict[str, str] = {}
    replaced_on: date | None
    # The dates since the last run on which an attempt failed.
    failed_attempts: list[date]
    # The methods that the config names although its kind leaves them out.
    added_methods: list[str]


def open_findings(report: Report, previous: Earlier | None) -> dict[str, dict[str, str]]:
    """By code, the `title` and `since` of each finding above a note. One stays until it is looked for."""
    before = _open_after(previous.report) if previous else {}
    settled = {check.code for check in report.checks if check.status in ("found", "not_found")}
    # A finding on a change is about one night.
    settled |= {check.code for check in report.checks if check.section == "changes"}
    known = {check.code for check in report.checks}
    return {code: entry for code, entry in before.items() if code in known - settled} | {
        code: entry | {"since": before.get(code, entry)["since"]} for code, entry in _found(report).items()
    }


def _open_after(report: Report) -> dict[str, dict[str, str]]:
    return dict(report.provenance.get(OPEN_FINDINGS) or _found(report))


def _found(report: Report) -> dict[str, dict[str, str]]:
    return {
        finding.code: {"title": finding.title, "since": report.provenance["as_of"]}
        for finding in report.findings
        if finding.severity != "note" and finding.about == "model"
    }


def recent(
    series: OwnSeries, report: Report, earlier: Mapping[str, Earlier | None], named: Collection[str]
) -> Recent:
    """`earlier` has the runs that the report was compared with, and `named` the config's own methods."""
    runs = runs_before(series, report)
    previous, baseline = (
        side.report if side else None for side in map(earlier.get, ("previous", "baseline"))
    )
    damaged = {entry.run_id for entry in series.record if entry.problem}
    intact = [run.summary for run in runs if run.run_id not in damaged]
    summaries = [summarise(report, documents_failed=False), *intact]
    shown = [_with_furthest(summary) for summary in reversed(summaries[:MOST_RUNS])]
    followed = _followed(report, shown)
    previous_id = previous and previous.provenance["run_id"]
    sections = {check.code: check.section for check in report.checks}
    since_previous = list(dropwhile(lambda run: run.run_id != previous_id, runs))
    before = breaches_of(series.root, since_previous) if runs else breaches_before(series, report)
    endings = [(one.rule, ending_of(one, report, f"rule {quoted(shortened(one.rule))}")) for one in before]
    return Recent(
        runs=[_trimmed(summary, followed) for summary in shown],
        followed=followed,
        approved=_approved(series, report, [run for run in runs if run.run_id not in damaged], baseline),
        scores_before={side: _scores(run.report) for side, run in earlier.items() if run},
        hindsight=hindsight((str(run.as_of), run.cohorts) for run in reversed(summaries))[-MOST_RUNS:],
        breaches_before=before,
        closed={rule: ending[0] for rule, ending in endings if ending and not ending[1]},
        new_findings=[finding.code for finding in report.findings if _is_new(finding, report, previous)],
        ended_findings=[
            entry["title"]
            for code, entry in (_open_after(previous) if previous else {}).items()
            if code not in report.provenance[OPEN_FINDINGS] and sections.get(code, "changes") != "changes"
        ],
        replaced_on=next((summary.as_of for summary in summaries if summary.model_changed), None),
        failed_attempts=sorted(
            {
                attempt.as_of
                for attempt in attempts_of(series.maker, read_attempts(series.root), series.root)
                if attempt.failed and runs and runs[0].summary.as_of < attempt.as_of < summaries[0].as_of
            }
        ),
        added_methods=[name for name in KINDS[report.config["report"]["kind"]].leaves_out if name in named],
    )


def _scores(report: Report) -> dict[str, float | None]:
    metrics, tracking = report.metrics, built_in().tracking
    return {
        name: metrics[name].value for name in (*tracking.headlines, *tracking.estimates) if name in metrics
    }


def _is_new(finding: Finding, report: Report, previous: Report | None) -> bool:
    """Whether the previous run lacked it, or had it less severely or for fewer features."""
    if previous is None or "the previous run" in finding.against:
        return True
    before = next((other for other in previous.findings if other.code == finding.code), None)
    if before is None:
        return finding.code not in _open_after(previous)
    # A full report has more evidence by which to call a finding minor.
    is_alike = previous.results.keys() <= report.results.keys() or before.severity == "note"
    has_grown = is_alike and SEVERITIES.index(finding.severity) < SEVERITIES.index(before.severity)
    has_spread = bool((finding.subjects.keys() - before.subjects.keys()) & set(report.features))
    return has_grown or (has_spread and finding.severity != "note")


def _approved(
    series: OwnSeries, report: Report, runs: list[Manifest], baseline: Report | None
) -> Approved | None:
    own = {run.run_id: run for run in runs}
    signed = [entry for entry in series.record if entry.approval and entry.run_id in own]
    for entry in sorted(signed, key=lambda entry: -max(map(layout.approval_number, entry.approvals))):
        run = own[entry.run_id]
        name, approval = next(pair for pair in entry.approvals.items() if pair[1] is entry.governing)
        if not _is_full(series, run):
            continue
        if baseline and baseline.provenance["run_id"] == run.run_id:
            changed = report.changes.metrics.get("baseline.model_changed")
            has_other_model = bool(changed and changed.value)
        else:
            has_other_model = model_likeness(series, run, report) is None
        return Approved(
            run_id=run.run_id,
            as_of=run.summary.as_of,
            decision=f"{approval.outcome} by {approval.name} ({approval.role})",
            date=approval.created.date(),
            path=reviewed_page(name, approval) or entry.report,
            has_other_model=has_other_model,
        )
    return None


def _is_full(series: OwnSeries, run: Manifest) -> bool:
    stored = None if run.summary.kind else intact_report(series.root, run)
    kind = stored.config["report"]["kind"] if stored else run.summary.kind
    return any(name == kind and not each.is_digest for name, each in KINDS.items())


def _with_furthest(summary: Summary) -> Summary:
    metrics = dict(summary.metrics)
    for trend in built_in().trends:
        if values := [value for name, value in summary.metrics.items() if name.startswith(trend.stem)]:
            pick = min if trend.lowest_first else max
            metrics[trend.stem + FURTHEST] = pick(values, key=lambda value: value[0])
    return summary.model_copy(update={"metrics": metrics})


def _followed(report: Report, summaries: list[Summary]) -> list[str]:
    """The metrics to draw: the main score and its estimate, the judged ones, each trend, and the volume."""
    known = {name for summary in summaries for name in summary.metrics}
    scores = [name for name in built_in().tracking.headlines if name in known]
    estimates = [name for name in built_in().tracking.estimates if name in known]
    trends = [(trend.stem + FURTHEST, *trend.overall) for trend in built_in().trends]
    leading = [names[0] for names in trends if names[0] in summaries[-1].metrics]
    others = [name for names in trends for name in names[1:]]
    judged = [name for name in _judged(report) if name in known][:2]
    ranked = dict.fromkeys(
        [*scores[:1], *estimates[:1], *leading[:1], *judged, *leading, *others, *scores[1:2]]
    )
    return [*[name for name in ranked if name in known][: MOST_METRICS - 1], "data.rows"]


def _judged(report: Report) -> Iterator[str]:
    """The metrics that rules name outright, those of the failed rules first."""
    named = {rule["id"]: rule["metric"] for rule in report.config["policy"]}
    for verdict in sorted(report.verdicts, key=lambda verdict: not verdict.blocking):
        if (name := named[verdict.id]) and FURTHEST not in name and name != "data.rows":
            yield name


def _trimmed(summary: Summary, followed: list[str]) -> Summary:
    return Summary(
        **summary.model_dump(include={"as_of", "verdict", "model_sha256", "model_changed"}),
        series="",
        failed_rules=[],
        crashed=[],
        changes=[],
        metrics={name: summary.metrics[name] for name in followed if name in summary.metrics},
    )
