"""`reportgen review`: writing the skeleton of a review file, and reading a finished one."""

import re
import textwrap
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from reportgen.archive import layout
from reportgen.archive.history import read_entries
from reportgen.archive.opinion import Review
from reportgen.archive.outstanding import open_issues
from reportgen.archive.series import series_of_run
from reportgen.archive.store import load
from reportgen.archive.writing import check_outside_runs, new_file
from reportgen.config.messages import describe
from reportgen.config.origin import Origin
from reportgen.config.yaml_tree import parse_yaml
from reportgen.errors import ConfigError, KeyPath, Problem, suggestion
from reportgen.printable import printable
from reportgen.results import Report
from reportgen.results.problem_text import remedy_lines
from reportgen.wording import listing

_COMMENT = re.compile(r"[ \t]+#")
_NOT_PROSE = ("run", "decision", "severity", "status", "due", "finding")
_ITEM_KEYS = ("id", "text", "severity", "owner", "due")


def write_skeleton(run: Path, out: Path) -> None:
    """Write a review file that has a place for each of the run's findings, and what is still open."""
    report = load(run)
    check_outside_runs(out.parent)
    root = layout.run_folder(run).parent
    series = series_of_run(root, read_entries(root), report.provenance["run_id"])
    text = "\n".join(_skeleton(report, open_issues(series, report))) + "\n"
    with new_file(out) as path:
        path.write_text(text, encoding="utf-8")


def _skeleton(report: Report, still_open: list[dict[str, Any]]) -> Iterator[str]:
    yield from _comment(f"A review of {report.config['title']}, as of {report.provenance['as_of']}.")
    yield from _comment(f"The policy's result: {report.verdict.replace('_', ' ')}.")
    for verdict in report.verdicts:
        if verdict.outcome != "pass":
            yield from _comment(f"{verdict.id} ({verdict.outcome.replace('_', ' ')}): {verdict.message}")
    yield f"run: {report.provenance['run_id']}\n"
    yield "# approve, conditions or reject\ndecision:\n"
    yield "# Your conclusion, indented on the lines below. It opens the reviewed report."
    yield "# Markdown works here, and in every condition, issue and comment.\nconclusion: |\n"
    yield "# Conditions and issues show in every later report, until a review gives them status: closed."
    yield "conditions:"
    yield from _carried_over(still_open, "condition")
    yield "#  - text: Not to be used for new products\n#    owner: Model owner\n#    due: YYYY-MM-DD\n"
    yield "# The issue log. An issue that is open past its due date is a finding.\nissues:"
    yield from _carried_over(still_open, "issue")
    yield from _proposed_issues(report, {item["id"] for item in still_open})
    yield "\n# A comment after any finding's code. Put one that holds a colon or a # in quotes.\nfindings:"
    for problem in report.problems:
        cause = problem.cause
        heading = f"{problem.severity.capitalize()}: {cause.title}. {cause.message}"
        for text in (heading, *remedy_lines(problem)):
            yield from _comment(text, "  ")
        yield f"  {cause.code}:"
        for symptom in problem.symptoms:
            heading = f"{symptom.severity.capitalize()}, a symptom of {cause.code}: {symptom.title}."
            yield from _comment(f"{heading} {symptom.message}", "  ")
            yield f"  {symptom.code}:"
    yield "\n# A comment after any section's name.\nsections:"
    yield from (f"  {name}:" for name in _section_names(report))


def _section_names(report: Report) -> list[str]:
    from reportgen.render.authored import section_names
    from reportgen.render.html import section_views

    return list(dict.fromkeys([*section_views(report)[0], *section_names(report)]))


def _comment(text: str, indent: str = "") -> list[str]:
    return textwrap.wrap(printable(text), 110, initial_indent=f"{indent}# ", subsequent_indent=f"{indent}# ")


def _item_lines(item: dict[str, Any]) -> list[str]:
    text = yaml.safe_dump([item | {"status": "open"}], sort_keys=False, allow_unicode=True, width=100)
    return [f"  {line}" for line in text.removesuffix("\n").split("\n")]


def _carried_over(still_open: list[dict[str, Any]], kind: str) -> Iterator[str]:
    for item in still_open:
        if item["kind"] == kind:
            yield from _comment(f"Raised by {item['raised_by']} on {item['raised_on']}.", "  ")
            yield from _item_lines({key: item[key] for key in _ITEM_KEYS if item[key] is not None})


def _proposed_issues(report: Report, taken: set[str | None]) -> Iterator[str]:
    """An issue for each serious problem, commented out. No open issue has any of their ids."""
    serial = layout.run_number(report.provenance["run_id"])
    proposed = [
        {"text": printable(problem.cause.title), "severity": "high", "finding": problem.cause.code}
        for problem in report.problems
        if problem.severity == "serious"
    ]
    free_ids = (name for number in count(1) if (name := f"{serial}-{number}") not in taken)
    for issue in proposed or [{"text": "What is wrong", "severity": "low"}]:
        blanks = {"owner": "", "due": "YYYY-MM-DD"}
        yield from (f"#{line}" for line in _item_lines({"id": next(free_ids)} | issue | blanks))


def read_review_file(path: Path, report: Report) -> Review:
    """The review, checked against the run. One error lists every mistake with its line."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise ConfigError(f"The review {path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise ConfigError(f"The review {path} is not UTF-8 text. Save it as UTF-8.") from None
    parsed = parse_yaml(text, str(path))
    parsed.problems += _cut_texts(text, parsed.lines)
    origin = Origin.of_file(path, parsed.lines)
    try:
        review = Review.model_validate(parsed.tree)
    except ValidationError as error:
        raise origin.error([*parsed.problems, *describe(error.errors(), parsed.tree, Review)]) from None
    if problems := [*parsed.problems, *_mismatches(review, report)]:
        raise origin.error(problems)
    return review


def _cut_texts(text: str, lines: dict[KeyPath, int]) -> Iterator[Problem]:
    """YAML ends "see ticket #42" at the #, and the rest of the reviewer's words would be lost unseen."""
    for token in yaml.scan(text):
        if not (isinstance(token, yaml.ScalarToken) and token.plain and token.start_mark and token.end_mark):
            continue
        if _COMMENT.match(text, token.end_mark.index):
            keys = (key for key, line in lines.items() if line <= token.start_mark.line + 1)
            key = max(keys, key=lambda key: (lines[key], len(key)), default=())
            if key and key[-1] not in _NOT_PROSE:
                yield Problem(key, "YAML drops what follows a #. Put the text in quotes.")


def _mismatches(review: Review, report: Report) -> Iterator[Problem]:
    if review.run not in (None, run_id := report.provenance["run_id"]):
        yield Problem(("run",), f"This review is of another run than {run_id}. Name its own run's folder.")
        return
    codes = [finding.code for finding in report.findings]
    sections = _section_names(report) if review.sections else []
    cited = [issue.finding for issue in review.issues]
    named = [
        *((("findings", code), code, "finding", codes) for code in review.findings),
        *((("sections", name), name, "section", sections) for name in review.sections),
        *((("issues", at, "finding"), code, "finding", codes) for at, code in enumerate(cited)),
    ]
    for key, name, kind, known in named:
        if name is not None and name not in known:
            hint = suggestion(name, known) or f" It has {listing(known, 30) or 'none'}."
            yield Problem(key, f'This run has no {kind} "{name}".{hint}')
