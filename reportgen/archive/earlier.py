"""The stored runs that a new run is compared with."""

from collections.abc import Collection, Iterable, Iterator
from datetime import date

from reportgen.archive import layout
from reportgen.archive.manifest import Approval, Manifest
from reportgen.archive.migration.comparable import lend_probe, make_comparable
from reportgen.archive.migration.summaries import inputs_of
from reportgen.archive.runs import inputs_sha256
from reportgen.archive.series import Series
from reportgen.archive.store import intact_report
from reportgen.results import Report
from reportgen.review.comparison import Earlier
from reportgen.review.comparison.models import likeness


def earlier_runs(
    series: Series, report: Report, lost: Collection[str]
) -> tuple[dict[str, Earlier | None], dict[str, list[str]]]:
    """The previous run and the baseline; and for each, the ids of the damaged runs passed over on the way.

    Both are of the report's series and dated no later, so that a backfill sees no future. A run in which a
    method crashed that did not crash now is not the previous one, or a change across it would never show.
    Any of the `lost` sign-offs may have named the baseline.
    """
    runs = runs_before(series, report)
    own = {run.run_id for run in runs}
    by_id = {entry.run_id: entry for entry in series.record}
    unrelated = {entry.run_id for entry in series.record if entry.manifest} - own
    damaged: dict[str, list[str]] = {"previous": [], "baseline": []}

    def first_intact(side: str, candidates: Iterable[tuple[str, bool]]) -> Earlier | None:
        for run_id, usable in candidates:
            manifest = by_id[run_id].manifest if usable else None
            if manifest and (before := intact_report(series.root, manifest)):
                approval = by_id[run_id].approval
                return Earlier(before, _sign_off(approval) if approval else None)
            damaged[side].append(run_id)
        return None

    computed = {"data", *report.results} - set(report.crashed)
    complete = [run for run in runs if computed.isdisjoint(run.summary.crashed)]
    previous = first_intact(
        "previous", ((run.run_id, True) for run in _past_repeats(series, complete, report))
    )
    # A run with no readable manifest may have been the one to compare with, if it came later.
    since = max(map(layout.run_number, own), default=0)
    damaged["previous"] += [
        e.run_id for e in series.record if e.manifest is None and layout.run_number(e.run_id) > since
    ]
    rejected = {entry.run_id for entry in series.record if entry.approvals and entry.approval is None}

    def is_sound(run_id: str) -> bool:
        return run_id in own and not any(run_id in passed_over for passed_over in damaged.values())

    # A sign-off that cannot be read may be a rejection, so an older one of the same run does not count.
    names = sorted(dict.fromkeys([*layout.approval_names(series.root), *lost]), key=layout.approval_number)
    approved = (
        (run_id, is_sound(run_id) and name in by_id[run_id].approvals)
        for name in reversed(names)
        if (run_id := layout.approved_run(name)) not in unrelated | rejected
    )
    if baseline := first_intact("baseline", approved):
        lend_probe(baseline.report, previous.report if previous else None, report)
    for earlier in filter(None, (previous, baseline)):
        earlier.notes.extend(make_comparable(earlier.report, report))
    return {"previous": previous, "baseline": baseline}, damaged


def runs_before(series: Series, report: Report) -> list[Manifest]:
    """The series' runs that are dated no later than the report, newest first."""
    as_of = date.fromisoformat(report.provenance["as_of"])
    earlier = [run for run in series.runs if run.summary.as_of <= as_of]
    return sorted(earlier, key=lambda run: run.summary.as_of)[::-1]


def _past_repeats(series: Series, runs: list[Manifest], report: Report) -> list[Manifest]:
    """The candidates for the previous run, without the earlier attempts at this one.

    Compared with itself, a run would show no change, so repeating it would clear a failure. It is compared
    with itself only where the series has nothing else, and the comparison did not fail it before.
    """
    repeats = list(_attempts(series, runs, report))
    repeated = {run.run_id for run in repeats}
    failed = [run for run in repeats if run.summary.failed_on_changes]
    others = [
        run for run in (runs[runs.index(failed[-1]) :] if failed else runs) if run.run_id not in repeated
    ]
    return others if others or failed else repeats


def _attempts(series: Series, runs: list[Manifest], report: Report) -> Iterator[Manifest]:
    """The runs of this date with the same inputs and, whatever their data, this model's failed ones."""
    inputs = inputs_sha256(report)
    for run in runs:
        if run.summary.as_of.isoformat() == report.provenance["as_of"] and (
            inputs_of(series.root, run) == inputs
            or (run.summary.failed_on_changes and model_likeness(series, run, report))
        ):
            yield run


def model_likeness(series: Series, run: Manifest, report: Report) -> str | None:
    """What shows that a stored run had the report's model, as `likeness` says. None if it had another."""
    if earlier := intact_report(series.root, run):
        return likeness(earlier, report)
    hashes = run.summary.model_sha256, report.provenance["model_sha256"]
    return "unknown" if None in hashes else "hash" if hashes[0] == hashes[1] else None


def _sign_off(approval: Approval) -> dict[str, str]:
    return {"name": approval.name, "role": approval.role, "date": approval.created.date().isoformat()}
