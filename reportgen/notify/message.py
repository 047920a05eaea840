"""Wording a night's news: what is new, its cause, the link, and then what is still open."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from reportgen.archive import layout
from reportgen.archive.manifest import plain_file_sha256
from reportgen.config.notify import NotifyConfig
from reportgen.contract.registry import repeats_a_failed_rule
from reportgen.errors import ExitStatus
from reportgen.notify.causes import cause_line, finding_line
from reportgen.notify.news import News
from reportgen.notify.notice import Notice
from reportgen.notify.problems import Night, Problem
from reportgen.printable import printable
from reportgen.results import Report
from reportgen.results.problem_text import more_problems_sentence, serious_text
from reportgen.wording import listing, plural

_VERDICTS = {"pass": "passed", "fail": "failed", "inconclusive": "is inconclusive", "not_judged": "finished"}
_MOST_LINES = 5
_LONGEST_HEADLINE = 160


def events_of(night: Night, news: News, config: NotifyConfig) -> list[str]:
    """What happened. The events that keep state are listed only where the config asks for them."""
    before = night.report.provenance["previous_verdict"] if night.report else None
    happened = {
        "failure": night.status >= ExitStatus.FAILED,
        "crash": night.status >= ExitStatus.UNUSABLE,
        "verdict_change": night.report and before not in (None, night.report.verdict),
        "new_problem": news.new and "new_problem" in config.when,
        "recovery": news.ended and "recovery" in config.when,
        "reminder": news.is_reminder_due,
    }
    return [event for event, has_happened in happened.items() if has_happened]


def compose(title: str, night: Night, news: News, events: list[str]) -> Notice:
    new, report = _each_rule_first(news.new), night.report
    older = [problem for problem in news.open if problem not in new]
    lines = list(_news_lines(night, new, news))
    lead = len(lines)
    link = report and _link(report, [*new, *(ending.problem for ending in news.ended), *older])
    if report and "verdict_change" in events:
        change = f"from {report.provenance['previous_verdict']} to {report.verdict}"
        lines.append(f"The verdict changed {change.replace('_', ' ')}.")
    if not lead:
        lines += _standing_lines(night, _each_rule_first(older))
    lines += [f"Report: {link}"] if link else []
    if lead:
        lines += [_open_line("Still open", older)] if older else [] if new else ["No other problem is open."]
        if report and not new and (serious := serious_text(report.problems)):
            lines.append(f"The report has {serious}.")
    facts: dict[str, Any] = {
        "title": printable(title),
        "exit_status": int(night.status),
        "events": events,
        "as_of": night.as_of.isoformat(),
        "new": list(map(_facts, new)),
        "recovered": [_facts(one.problem, one.how) for one in news.ended if one.recovered],
        "closed": [_facts(one.problem, one.how) for one in news.ended if not one.recovered],
        "open": list(map(_facts, news.open)),
        "link": link,
        "late": False,
    }
    if report and report.folder:
        facts |= {
            "run_id": report.provenance["run_id"],
            "verdict": report.verdict,
            "previous_verdict": report.provenance["previous_verdict"],
            "failed_rules": [verdict.id for verdict in report.verdicts if verdict.blocking],
            "manifest_sha256": plain_file_sha256(report.folder / layout.MANIFEST),
        }
    lines.append(f"Manifest SHA-256: {facts['manifest_sha256']}" if report else "No report was stored.")
    subject = printable(f"{title}: {_headline(night, new, news)}")
    return Notice(subject, list(map(printable, lines)), facts, lead=lead)


def late(missed: Sequence[Notice], dropped: int, open_now: Sequence[Problem]) -> Notice:
    """One message for those that a channel `missed`, oldest first. `dropped` more were not kept."""
    first, lines = next((notice for notice in missed if notice.lead), missed[0]), []
    for notice in missed:
        link = [f"Report: {notice.facts['link']}"] if notice.facts["link"] else []
        lines += notice.lines[: notice.lead] or [f"On {notice.facts['as_of']}: {notice.subject}."]
        lines += link if notice.lead or notice is missed[-1] else []
    days = listing(dict.fromkeys(notice.facts["as_of"] for notice in missed), _MOST_LINES)
    lines.append(f"This message is late: it was due on {days}.")
    if dropped:
        lines.append(f"It leaves out {plural(dropped, 'other undelivered message')}.")
    lines.append(printable(_open_line("Open now", open_now)) if open_now else "No problem is open now.")
    facts: dict[str, Any] = missed[-1].facts | {"late": True, "open": list(map(_facts, open_now))}
    for key in ("new", "recovered", "closed", "events"):
        facts[key] = [item for notice in missed for item in notice.facts[key]]
    facts["events"] = list(dict.fromkeys(facts["events"]))
    others = f", with {plural(len(missed) - 1, 'more message')}" if missed[1:] else ""
    subject = f"{first.subject} (late, from {first.facts['as_of']}{others})"
    return replace(first, subject=subject, lines=lines, facts=facts)


def _headline(night: Night, new: list[Problem], news: News) -> str:
    if new:
        count = plural(len(new), "new problem") + ", the first" if new[1:] else "new problem"
        return f"{count}: {_cut(new[0].headline)}"
    if news.ended:
        more = f" (and {len(news.ended) - 1:,} more ended)" if news.ended[1:] else ""
        how = _cut(news.ended[0].how) + more
        if news.open:
            return f"{how}, but {plural(len(news.open), 'problem is', 'problems are')} still open"
        return f"recovered: {how}" if all(ending.recovered for ending in news.ended) else how
    if news.is_reminder_due:
        oldest = min(news.open, key=lambda problem: problem.since)
        count = f"{len(news.open):,} problems still open, the oldest" if news.open[1:] else "still open"
        return f"reminder: {count} since {oldest.since}: {_cut(oldest.headline)}"
    if night.report is None:
        return "the audit could not be run"
    is_complete = night.status < ExitStatus.UNUSABLE
    return f"the audit of {night.as_of} {_VERDICTS[night.report.verdict] if is_complete else 'is incomplete'}"


def _news_lines(night: Night, new: list[Problem], news: News) -> Iterator[str]:
    rules, causes = set(), {""}
    for problem in new[:_MOST_LINES]:
        if problem.kind == "rule" and problem.name in rules:
            yield f"Also new: {problem.headline}."
            continue
        rules.add(problem.name)
        is_fresh = problem.since == night.as_of or problem.kind == "audit"
        yield from _in_full(f"New on {night.as_of}" if is_fresh else f"Open since {problem.since}", problem)
        line = cause_line(problem, night)
        if (cause := line.partition(": ")[2]) not in causes:
            causes.add(cause)
            yield line
    if rest := new[_MOST_LINES:]:
        yield f"Also new: {listing(problem.label for problem in rest)}."
    for one in news.ended[:_MOST_LINES]:
        opening = "Recovered" if one.recovered else "Closed"
        yield f"{opening} on {night.as_of}: {one.how}. The problem began on {one.problem.since}."
    if others := news.ended[_MOST_LINES:]:
        yield f"Also ended: {listing((ending.how for ending in others), 3)}."


def _standing_lines(night: Night, problems: list[Problem]) -> Iterator[str]:
    """With nothing new to say, a message gives each open problem and the report's main findings."""
    for problem in problems[:_MOST_LINES]:
        yield from _in_full(f"Open since {problem.since}", problem)
    if rest := problems[_MOST_LINES:]:
        yield _open_line("Also open", rest)
    found = night.released.problems if night.report else []
    groups = [group for group in found if group.severity != "note" and not repeats_a_failed_rule(group.cause)]
    yield from map(finding_line, groups[:_MOST_LINES])
    if more := groups[_MOST_LINES:]:
        yield more_problems_sentence(more)


def _in_full(opening: str, problem: Problem) -> list[str]:
    """Only an error has several lines of its own. A line break in a user's name must not start one."""
    detail = problem.detail or f"{problem.label}, which this run could not settle."
    return f"{opening}: {detail}".splitlines() if problem.kind == "audit" else [f"{opening}: {detail}"]


def _open_line(opening: str, problems: Sequence[Problem]) -> str:
    oldest_first = sorted(problems, key=lambda problem: problem.since)
    return f"{opening}: {listing(f'{one.label} since {one.since}' for one in oldest_first)}."


def _each_rule_first(problems: Sequence[Problem]) -> list[Problem]:
    """So that the many parts of one rule crowd no other rule out of a message."""
    seen: Counter[tuple[str, str]] = Counter()
    places = {}
    for problem in problems:
        group = problem.kind, problem.name if problem.kind == "rule" else ""
        places[problem.key] = seen[group]
        seen[group] += 1
    return sorted(problems, key=lambda problem: places[problem.key])


def _link(report: Report, problems: Sequence[Problem]) -> str:
    """The report's web address, at the section of the first problem; or else its path."""
    file = report.html_path or report.pdf_path or report.docx_path
    if not (url := report.config["output"].get("url")):
        return printable(str(file or report.folder))
    anchor = ""
    if problems and report.html_path:
        with suppress(OSError):
            page = report.html_path.read_bytes()
            # A short kind of report may lack the section.
            places = (place for place in (problems[0].section, "policy") if place)
            anchor = next((f"#{place}" for place in places if f'<section id="{place}"'.encode() in page), "")
    return f"{url}/{report.provenance['run_id']}/{file.name if file else ''}{anchor}"


def _facts(problem: Problem, text: str = "") -> dict[str, Any]:
    return {
        "kind": problem.kind,
        "rule": problem.name if problem.kind == "rule" else None,
        "part": (problem.name if problem.kind == "method" else problem.metric or problem.part) or None,
        "since": problem.since.isoformat(),
        "text": text or problem.headline,
    }


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_HEADLINE else text[: _LONGEST_HEADLINE - 1] + "…"
