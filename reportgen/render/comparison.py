"""The page of `reportgen compare`."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from reportgen.archive.history import page_name
from reportgen.contract.declaration import imported
from reportgen.contract.registry import built_in
from reportgen.contract.table import Column, Row, Table, Text
from reportgen.render.draft import Page
from reportgen.render.html import render_page
from reportgen.results import Report


def comparison_page(before: Report, now: Report, folder: Path) -> Page:
    """`now.changes` holds the comparison with `before`. The page's links start from `folder`."""
    runs = {"A": before, "B": now}
    lines = {
        "Title": [run.config["title"] for run in runs.values()],
        "Run": (run_ids := [run.provenance["run_id"] for run in runs.values()]),
        "As of": [run.provenance["as_of"] for run in runs.values()],
        "Verdict": list(map(verdict_badge, runs.values())),
    }
    if any(unmet := list(map(_unmet_rules, runs.values()))):
        lines["Rules not passed"] = [rules or "None" for rules in unmet]
    context = {
        "runs": Table(list(map(Column, ["", "Run A", "Run B"])), [Row.of(key, *lines[key]) for key in lines]),
        "run_ids": run_ids,
        "links": {letter: _links(run, folder) for letter, run in runs.items()},
        "view": imported(built_in().views["changes"].build)(now),
    }
    return render_page("comparison.html.j2", context, report=now)


def verdict_badge(run: Report) -> Text:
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
    links = {}
    for text, target in {"its report": run.html_path or run.pdf_path, "its history": history}.items():
        # Windows has no relative path from one drive to another.
        with suppress(ValueError):
            if target is not None and target.is_file():
                links[text] = quote(os.fsencode(Path(os.path.relpath(target, folder.resolve())).as_posix()))
    return links
