"""The page of `reportgen compare`."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

from reportgen.archive import layout
from reportgen.archive.history import page_name
from reportgen.archive.standing import read_standing
from reportgen.contract.declaration import imported
from reportgen.contract.registry import built_in
from reportgen.contract.table import Column, Row, Style, Table, Text
from reportgen.render.draft import Page
from reportgen.render.html import render_page
from reportgen.results import Report

_DECISION_STYLES: dict[str, Style] = {"approve": "pass", "conditions": "caution", "reject": "fail"}


def comparison_page(before: Report, now: Report, folder: Path) -> Page:
    """`now.changes` holds the comparison with `before`. The page's links start from `folder`."""
    runs = {"A": before, "B": now}
    lines: dict[str, list[Any]] = {
        "Title": [run.config["title"] for run in runs.values()],
        "Run": (run_ids := [run.provenance["run_id"] for run in runs.values()]),
        "As of": [run.provenance["as_of"] for run in runs.values()],
    }
    if any(decisions := list(map(_decisions, runs.values()))):
        lines["Review"] = [words or "Not reviewed" for words in decisions]
    lines["Policy result"] = list(map(_policy_result, runs.values()))
    if any(unmet := list(map(_unmet_rules, runs.values()))):
        lines["Rules not passed"] = [rules or "None" for rules in unmet]
    context = {
        "runs": Table(list(map(Column, ["", "Run A", "Run B"])), [Row.of(key, *lines[key]) for key in lines]),
        "run_ids": run_ids,
        "links": {letter: _links(run, folder) for letter, run in runs.items()},
        "view": imported(built_in().views["changes"].build)(now),
    }
    return render_page("comparison.html.j2", context, report=now)


def _decisions(run: Report) -> list[Text]:
    standing = read_standing(run)
    words = [Text("Sign-off missing or damaged", "serious")] if standing.lost else []
    for approval in (sign_off.approval for sign_off in standing.in_force):
        style = "plain" if standing.decision != approval.decision else _DECISION_STYLES[approval.decision]
        words += [Text(approval.outcome.capitalize(), style, new_line=True), Text(f"by {approval.name}")]
    return words


def _policy_result(run: Report) -> Text:
    if run.verdict == "pass" and read_standing(run).decision == "reject":
        return Text("Pass, overruled by the rejection")
    has_exceptions = run.verdict == "pass" and any(verdict.outcome != "pass" for verdict in run.verdicts)
    return Text("Pass, with exceptions", "caution") if has_exceptions else Text.badge(run.verdict)


def _unmet_rules(run: Report) -> list[Text]:
    words: list[Text] = []
    for rule in (rule for rule in run.verdicts if rule.outcome != "pass"):
        is_warning = rule.warning_only and rule.outcome != "waived"
        badge = Text("Warning", "caution") if is_warning else Text.badge(rule.outcome)
        words += [replace(badge, new_line=True), Text(f"{rule.id}:", "strong"), Text(rule.message)]
    return words


def _links(run: Report, folder: Path) -> dict[str, str]:
    """The addresses of its report and its history, where they exist."""
    record = run.folder and run.folder.parent
    history = record / name if record and (name := page_name(record)) else None
    reviewed = [sign_off.folder / layout.REVIEWED_HTML for sign_off in read_standing(run).in_force[:1]]
    page = next(filter(Path.is_file, reviewed), run.html_path or run.pdf_path or run.docx_path)
    links = {}
    for text, target in {"its report": page, "its history": history}.items():
        # Windows has no relative path from one drive to another.
        with suppress(ValueError):
            if target is not None and target.is_file():
                links[text] = quote(os.fsencode(Path(os.path.relpath(target, folder.resolve())).as_posix()))
    return links
