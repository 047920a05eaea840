"""The history of an output.dir, as a page and as lines of text. Both are made from the manifests alone."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date

from reportgen import wording
from reportgen.archive import attempts, layout
from reportgen.archive.history import Entry, reviewed_page
from reportgen.archive.manifest import Summary
from reportgen.archive.opinion import standing_decisions
from reportgen.archive.timeline import Timeline
from reportgen.contract.chart import Chart
from reportgen.contract.registry import built_in
from reportgen.contract.table import Column, Row, Table, Text
from reportgen.render import history_charts
from reportgen.render.history_absences import DID_NOT_RUN, Absence, absences, standing
from reportgen.render.history_charts import NEWEST_LISTED, headlines, leading, value_of
from reportgen.render.history_estimates import EstimatesView, estimates_view
from reportgen.render.html import render_page


@dataclass(frozen=True)
class Listing:
    """A run, with what shows only beside the others of its series."""

    entry: Entry
    summary: Summary
    remarks: str
    is_baseline: bool
    is_future: bool

    @property
    def place(self) -> tuple[date, int, int]:
        """As for an `Absence`."""
        return self.summary.as_of, layout.run_number(self.entry.run_id), 0


@dataclass(frozen=True)
class SeriesView:
    name: str
    # Why the newest run is not the present result, if it is not.
    standing: str
    # The newest run's verdict, and all that is said of it.
    verdict: list[Text]
    remarks: str
    first: date | None
    last: date | None
    runs: int
    failures: int
    rejections: int
    failed_attempts: int
    newest: Table
    older: Table
    charts: dict[str, Chart]
    is_thinned: bool
    estimates: EstimatesView | None


def history_page(entries: list[Entry], timelines: Mapping[str, Timeline] | None = None) -> str:
    series = [_series_view(*parts) for parts in _by_series(entries, timelines or {})]
    damaged = [(entry.run_id, entry.problem) for entry in reversed(entries) if entry.problem]
    return render_page("history.html.j2", {"series": series, "damaged": damaged, "total": len(entries)}).html


def history_lines(entries: list[Entry], timelines: Mapping[str, Timeline]) -> list[str]:
    """A table for each series, oldest run first, so that the newest ends next to the prompt."""
    lines, trends = [], [trend for trend in built_in().trends if trend.heading]
    for name, runs, timeline, why_not in _by_series(entries, timelines):
        scores = headlines([run.summary for run in runs])[:2]
        headings = [*map(built_in().metric_label, scores), *(trend.heading for trend in trends)]
        table = [["Run", "As of", "Verdict", *headings, ""]]
        for run in _in_order(runs, timeline):
            if isinstance(run, Absence):
                blanks = [wording.ABSENT] * len(headings)
                table.append([wording.ABSENT, run.dates, run.verdict.text.lower(), *blanks, run.remarks])
                continue
            summary = run.summary
            row = [
                run.entry.run_id,
                str(summary.as_of),
                " ".join(part.text for part in _verdict(run)).lower(),
            ]
            row += [wording.number(value_of(summary, metric)) for metric in scores]
            for trend in trends:
                named = leading([summary], trend).items()
                texts = (f"{label} {trend.format.text(value_of(summary, metric))}" for metric, label in named)
                row.append(next(texts, wording.ABSENT))
            table.append([*row, _plain_remarks(run)])
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines += [name, *("  ".join(map(str.ljust, row, widths)).rstrip() for row in table)]
        lines += [f"{DID_NOT_RUN.text}. {why_not}", ""] if why_not else [""]
    return lines + [f"{entry.run_id}  damaged: {entry.problem}" for entry in entries if not entry.manifest]


def _by_series(
    entries: list[Entry], timelines: Mapping[str, Timeline]
) -> Iterator[tuple[str, list[Listing], Timeline, str]]:
    """Each series' name, its runs by date, its timeline, and why its newest run is not the present result.

    The runs come in the order stored, which settles a tie.
    """
    readable = [(entry, summary) for entry in entries if (summary := entry.trusted_summary)]
    series: dict[str, list[tuple[Entry, Summary]]] = {}
    for entry, summary in sorted(readable, key=lambda run: run[1].as_of):
        series.setdefault(str(entry.series), []).append((entry, summary))
    for name in sorted({*series, *timelines}):
        own, timeline = series.get(name, []), timelines.get(name, Timeline())
        dated = [(summary.as_of, entry.run_id) for entry, summary in own]
        horizon = attempts.horizon(timeline.attempts, dated, date.today())
        why_not = standing(timeline, [run for run in dated if run[0] <= horizon], horizon)
        yield name, list(_listings(own, horizon)), timeline, why_not


def _in_order(runs: list[Listing], timeline: Timeline) -> list[Listing | Absence]:
    rows: list[Listing | Absence] = [*runs, *absences(timeline)]
    return sorted(rows, key=lambda row: row.place)


def _listings(runs: list[tuple[Entry, Summary]], horizon: date) -> Iterator[Listing]:
    approved = [
        entry for entry, summary in runs if entry.approval and not entry.problem and summary.as_of <= horizon
    ]
    baseline = max(
        approved, key=lambda entry: max(map(layout.approval_number, entry.approvals)), default=None
    )
    last_used: dict[str | None, str] = {}
    model = None
    for entry, summary in runs:
        remarks = [*_remarks(summary), entry.problem]
        if summary.model_sha256 not in (None, model) and summary.model_sha256 in last_used:
            remarks.append(f"The model is back to that of {last_used[summary.model_sha256]}")
        if is_future := summary.as_of > horizon:
            remarks.insert(0, "Dated in the future: the clock or the date given was wrong")
        model = summary.model_sha256 or model
        last_used[summary.model_sha256] = f"{summary.as_of} (run {layout.run_number(entry.run_id):04d})"
        yield Listing(
            entry, summary, " ".join(f"{text}." for text in remarks if text), entry is baseline, is_future
        )


def _remarks(summary: Summary) -> list[str]:
    named = {
        "Failed": summary.failed_rules,
        "Waived": [rule for rule, outcome in summary.exceptions.items() if outcome == "waived"],
        "Warning from": [rule for rule, outcome in summary.exceptions.items() if outcome == "warning"],
        "Loosened from the house file:": summary.loosened,
        "Serious:": summary.serious,
    }
    remarks = [
        f"{word} {wording.listing(map(wording.quoted, names))}" for word, names in named.items() if names
    ]
    remarks += [f"Crashed: {wording.listing(summary.crashed)}"] if summary.crashed else []
    return remarks + [text for text in summary.changes if text not in summary.serious]


def _verdict(run: Listing) -> list[Text]:
    """A rejection or an approval's conditions come before the policy's result."""
    policy, governing = _policy_result(run), run.entry.governing
    if governing is None or governing.decision == "approve" or run.entry.problem:
        return [policy]
    decision = Text(governing.outcome.capitalize(), "fail" if governing.decision == "reject" else "caution")
    return [decision, Text(f"(policy: {policy.text.lower()})", "muted", new_line=True)]


def _policy_result(run: Listing) -> Text:
    """Only a pass with nothing against it reads "Pass"."""
    summary = run.summary
    if run.entry.problem:
        return Text("Damaged", "serious")
    if summary.crashed:
        return Text("Fail, incomplete" if summary.verdict == "fail" else "Incomplete", "fail")
    if summary.verdict == "pass" and (summary.exceptions or summary.serious):
        return Text("Pass, with exceptions" if summary.exceptions else "Pass, with findings", "caution")
    return Text.badge(summary.verdict)


def _sign_offs(entry: Entry) -> Iterator[Text]:
    standing = standing_decisions(entry.approvals.values())
    for name, approval in entry.approvals.items():
        words = f"{approval.outcome.capitalize()} by {approval.name} ({approval.role})"
        path = reviewed_page(name, approval)
        if not any(approval is other for other in standing):
            yield Text(f"{words}, who later decided again.", "muted", path=path)
        else:
            yield Text(f"{words}.", "strong" if approval.decision == "reject" else "plain", path=path)


def _plain_remarks(run: Listing) -> str:
    sign_offs = (words.text for words in _sign_offs(run.entry))
    return " ".join(filter(None, [run.remarks, *sign_offs, "The baseline." * run.is_baseline]))


def _linked_remarks(run: Listing) -> list[Text]:
    words = [Text(run.remarks)] if run.remarks else []
    was_compared = run.entry.manifest and "tables/changes.runs.csv" in run.entry.manifest.files
    if was_compared and (page := run.entry.report):
        text = "What changed." if run.summary.changes else "Comparison with earlier runs."
        words.append(Text(text, link=("changes",), path=page))
    return [*words, *_sign_offs(run.entry), *[Text("Baseline", "note")] * run.is_baseline]


def _series_view(name: str, listed: list[Listing], timeline: Timeline, why_not: str) -> SeriesView:
    runs = [run for run in listed if not run.is_future] or listed
    summaries, newest_first = [run.summary for run in runs], _in_order(listed, timeline)[::-1]

    def score(metric: str) -> Column:
        return Column(built_in().metric_label(metric), lambda run: value_of(run.summary, metric))

    columns = [
        Column("As of", lambda run: str(run.summary.as_of)),
        Column("Run", lambda run: Text(run.entry.run_id, path=run.entry.report)),
        Column("Verdict", _verdict),
        *map(score, headlines(summaries)[:2]),
        Column("Model", lambda run: Text((run.summary.model_sha256 or "–")[:8], "code")),
        Column("Remarks", _linked_remarks),
    ]

    def row(item: Listing | Absence) -> Row:
        if isinstance(item, Listing):
            return Row(tuple(column.cell(item) for column in columns))
        return Row.of(item.dates, "", item.verdict, *[""] * (len(columns) - 4), item.remarks)

    rows = list(map(row, newest_first))
    return SeriesView(
        name=name,
        standing=why_not,
        verdict=_verdict(runs[-1]) if runs else [],
        remarks=_plain_remarks(runs[-1]) if runs else "",
        first=summaries[0].as_of if runs else None,
        last=summaries[-1].as_of if runs else None,
        failed_attempts=sum(attempt.failed for attempt in timeline.attempts),
        runs=len(listed),
        failures=sum(summary.verdict == "fail" for summary in summaries),
        rejections=sum(bool(run.entry.approvals) and run.entry.approval is None for run in runs),
        newest=Table(columns, rows[:NEWEST_LISTED]),
        older=Table(columns, rows[NEWEST_LISTED:]),
        charts=history_charts.charts(summaries) if len(runs) > 1 else {},
        is_thinned=len(runs) > history_charts.MOST_POINTS,
        estimates=estimates_view(summaries),
    )
