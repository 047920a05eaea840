"""junit.xml and summary.md: a run in the two forms that CI systems display."""

import re
from pathlib import Path
from xml.etree import ElementTree

from reportgen import privacy
from reportgen.archive import layout
from reportgen.archive.attempts import Attempt
from reportgen.printable import printable
from reportgen.results import Report
from reportgen.results.override import overrides_note
from reportgen.results.problem_text import more_problems_sentence, remedy_lines
from reportgen.wording import listing

VERDICTS = {"pass": "Pass", "fail": "Fail", "inconclusive": "Inconclusive", "not_judged": "No policy"}
_MOST_RULES = 30
_MOST_PROBLEMS = 5


def write_summaries(report: Report, folder: Path, *, documents_failed: bool) -> None:
    cases = junit(privacy.released(report, "junit.xml"), documents_failed=documents_failed)
    summary = markdown(privacy.released(report, "summary.md"), documents_failed=documents_failed)
    (folder / layout.JUNIT).write_bytes(cases)
    (folder / layout.SUMMARY).write_text(summary, encoding="utf-8")


def attempt_summaries(attempt: Attempt) -> dict[str, bytes]:
    """The two files for a run that has stored nothing. Those of a running one are what a kill leaves."""
    cause = attempt.cause or "The run has not finished. It is still running, or it was killed."
    message = f"The audit as of {attempt.as_of} has no result. {' '.join(cause.split())}"
    lines = [f"## Did not run: {_escaped(attempt.series)}", _escaped(message), f"Attempt `{attempt.id}`.\n"]
    return {
        layout.JUNIT: _suite(attempt.series, [("run", "run", "error", message)]),
        layout.SUMMARY: "\n\n".join(lines).encode(errors="backslashreplace"),
    }


def junit(report: Report, *, documents_failed: bool = False) -> bytes:
    """A case for each rule and each method. Only what changes the exit status is a failure or an error."""
    cases: list[tuple[str, str, str | None, str]] = []
    for verdict in report.verdicts:
        tag = "failure" if verdict.blocking else None if verdict.outcome == "pass" else "skipped"
        message = f"{verdict.outcome}: {verdict.requirement} {verdict.message}"
        cases.append(("policy", verdict.id, tag, message))
    for name, result in report.evidence.items():
        tag = {"ok": None, "not_applicable": "skipped", "error": "error"}[result.status]
        cases.append(("methods", name, tag, " ".join(result.notes) or "The report says why."))
    if documents_failed:
        cases.append(("documents", "documents", "error", "The HTML or the PDF could not be made."))
    return _suite(report.config["title"], cases)


def _suite(title: str, cases: list[tuple[str, str, str | None, str]]) -> bytes:
    """Each case is its group, its name, the tag of its outcome unless it passed, and its message."""
    tags = [case[2] for case in cases]
    counts = {
        "tests": str(len(cases)),
        "failures": str(tags.count("failure")),
        "errors": str(tags.count("error")),
        "skipped": str(tags.count("skipped")),
    }
    suites = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(suites, "testsuite", counts, name=printable(title))
    for group, name, tag, message in cases:
        case = ElementTree.SubElement(suite, "testcase", classname=f"reportgen.{group}", name=printable(name))
        if tag is not None:
            ElementTree.SubElement(case, tag, message=printable(message)).text = printable(message)
    ElementTree.indent(suites)
    return bytes(ElementTree.tostring(suites, encoding="utf-8", xml_declaration=True))


def markdown(report: Report, *, documents_failed: bool = False) -> str:
    lines = [
        f"## {VERDICTS[report.verdict]}: {_escaped(report.config['title'])}",
        "",
        f"Run `{report.provenance['run_id']}`, as of {report.provenance['as_of']}.",
    ]
    if crashed := report.crashed + ["the HTML or the PDF"] * documents_failed:
        lines += ["", f"**Crashed:** {listing(crashed)}."]
    if overridden := overrides_note(map(vars, report.verdicts)):
        lines += ["", f"**House rules overridden:** {_escaped(overridden)}."]
    if report.verdicts:
        ranked = sorted(report.verdicts, key=lambda v: (not v.blocking, v.outcome == "pass"))
        lines += ["", "| Rule | Outcome | Evidence |", "|---|---|---|"]
        for verdict in ranked[:_MOST_RULES]:
            warning = verdict.warning_only and verdict.outcome not in ("pass", "waived")
            outcome = "warning" if warning else verdict.outcome.replace("_", " ")
            outcome = f"**{outcome}**" if verdict.blocking else outcome
            lines.append(f"| {_escaped(verdict.id)} | {outcome} | {_escaped(verdict.message)} |")
        if len(ranked) > _MOST_RULES:
            lines += ["", f"The report has {len(ranked) - _MOST_RULES} more rules."]
    if problems := [problem for problem in report.problems if problem.severity != "note"]:
        lines += ["", "### Main findings", ""]
    for problem in problems[:_MOST_PROBLEMS]:
        title, message = _escaped(problem.cause.title), _escaped(problem.cause.message)
        lines.append(f"- {problem.severity.capitalize()}: **{title}.** {message}")
        lines += [f"  - {_escaped(line)}" for line in remedy_lines(problem)]
    if rest := problems[_MOST_PROBLEMS:]:
        lines += ["", more_problems_sentence(rest)]
    return "\n".join(lines) + "\n"


def _escaped(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|~&$#@])", r"\\\1", printable(text))
