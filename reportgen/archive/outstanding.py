"""What earlier runs and reviews leave for a new run: open issues, rejections, and doubts about its series."""

from collections import ChainMap, defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from typing import Any

from reportgen.archive import layout
from reportgen.archive.earlier import model_likeness, runs_before
from reportgen.archive.manifest import Damaged, Manifest
from reportgen.archive.migration.summaries import breaches_of, scopes_of
from reportgen.archive.opinion import open_item, open_items, read_review, standing_rejections
from reportgen.archive.ownership import Tie, maker_of_run, may_be_renamed
from reportgen.archive.series import OwnSeries, Series
from reportgen.config.policy import Rule
from reportgen.results import Report
from reportgen.results.breach import Breach
from reportgen.review.policy.waivers import Scope

Row = dict[str, Any]


def open_issues(series: Series, report: Report, lost: Sequence[str] = ()) -> list[Row]:
    """The issues and conditions that reviews of the series leave open, as of the report's date.

    The `lost` sign-offs may have held some, so each is itself listed.
    """
    as_of = date.fromisoformat(report.provenance["as_of"])
    return left_open(series, {run.run_id for run in runs_before(series, report)}, as_of, lost)


def left_open(series: Series, own: Collection[str], as_of: date, lost: Sequence[str] = ()) -> list[Row]:
    """The same, from the reviews of the runs with these ids, and on any date."""
    approvals = ChainMap(*(entry.approvals for entry in series.record if entry.run_id in own))
    reviews = []
    for name in sorted(approvals, key=layout.approval_number):
        with suppress(Damaged):
            review = read_review(series.root / layout.APPROVALS / name, approvals[name])
            reviews.append((approvals[name], review))
    unknown = "This sign-off is missing or damaged, so what it decided and left open is unknown."
    items = open_items(reviews) + [open_item("damaged", unknown) | {"id": name} for name in lost]
    return [
        item | {"overdue": item["due"] is not None and date.fromisoformat(item["due"]) < as_of}
        for item in items
    ]


def rejections(series: Series, report: Report) -> Iterator[Row]:
    """The rows of `changes.rejections`: this model's rejections, unless it was approved since.

    A rejection is of the model, so it holds whatever the runs' dates, and after the series is renamed.
    """
    signed = [
        entry
        for entry in series.record
        if entry.approvals and entry.manifest and series.concerns(entry.manifest)
    ]
    if all(entry.approval for entry in signed):
        return
    approved_elsewhere = False
    for entry in sorted(signed, key=lambda entry: -max(map(layout.approval_number, entry.approvals))):
        assert entry.manifest is not None
        is_own = series.holds(entry.run_id)
        match = model_likeness(series, entry.manifest, report)
        if match is None or (approved_elsewhere and not is_own):
            continue
        if entry.approval and is_own:
            return
        # An approval in another series does not overrule a rejection in this one.
        approved_elsewhere |= entry.approval is not None
        for rejection in standing_rejections(entry.approvals.values()):
            yield {
                "run_id": entry.run_id,
                "rejected_by": rejection.name,
                "rejected_on": rejection.created.date().isoformat(),
                "match": match,
            }


def waiver_scopes(series: Series, rules: Sequence[Rule]) -> list[Scope]:
    """What each waiver has covered so far. The run stored last knows, whichever runs retention removed.

    A new series takes them over from the config's runs under its earlier name.
    """
    stored = (entry.manifest for entry in series.record if entry.manifest)
    return scopes_of(series.root, series.runs or list(filter(series.concerns, stored)), rules)


def breaches_before(series: OwnSeries, report: Report) -> list[Breach]:
    """The breaches that a new run finds open. A new series takes over those of the config's earlier name."""
    if not series.runs:
        # The same model alone is not enough, as other data has other breaches.
        root, maker = series.root, replace(series.maker, model_sha256=None)
        stored = (entry.manifest for entry in series.record if entry.manifest)
        renamed = [run for run in stored if may_be_renamed(maker, maker_of_run(run, root), root)]
        series = replace(series, runs=renamed)
    return breaches_of(series.root, runs_before(series, report))


def doubts(series: OwnSeries, report: Report, compared: Collection[str], issues: list[Row]) -> Iterator[Row]:
    """The rows of `changes.series`: the runs used on a presumption, and those left aside."""
    issues = _raised(issues)
    used = {*compared, *(issue["run_id"] for issue in issues)}
    presumed: dict[Tie, list[Manifest]] = defaultdict(list)
    for run in (run for run in series.runs if run.run_id in used):
        presumed[series.tie(run)].append(run)
    for kind, runs in presumed.items():
        # By stating the series' name, the user has confirmed what is otherwise a presumption.
        if kind is Tie.SHARED or (kind is not Tie.PROVEN and not series.maker.owner.stated):
            raised = [issue for issue in issues if issue["run_id"] in {run.run_id for run in runs}]
            yield _doubt(str(kind), runs[-1], raised, lost_baseline=False)
    for other in series.forerunners():
        left_open = _raised(open_issues(other, report))
        lost_baseline = _has_baseline(other) and not _has_baseline(series)
        is_namesake = other.runs[-1].summary.series == series.maker.series
        if left_open or lost_baseline or (is_namesake and not series.runs):
            yield _doubt(
                "other_config" if is_namesake else "earlier", other.runs[-1], left_open, lost_baseline
            )


def _raised(items: list[Row]) -> list[Row]:
    return [item for item in items if item["kind"] in ("issue", "condition")]


def _has_baseline(series: Series) -> bool:
    return any(entry.approval and series.holds(entry.run_id) for entry in series.record)


def _doubt(relation: str, run: Manifest, issues: list[Row], lost_baseline: bool) -> Row:
    config = run.summary.owner.config if run.summary.owner else ()
    return {
        "relation": relation,
        "series": run.summary.series,
        "run_id": run.run_id,
        "config": config[0] if config else None,
        "open_issues": len(issues),
        "overdue": sum(issue["overdue"] for issue in issues),
        "lost_baseline": lost_baseline,
    }
