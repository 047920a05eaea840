"""The page of `reportgen compare`."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from reportgen.archive.history import page_name
from reportgen.methods.changes.view import describe
from reportgen.render.draft import Page
from reportgen.render.html import render_page
from reportgen.results import Report


def comparison_page(before: Report, now: Report, folder: Path) -> Page:
    """`now.changes` holds the comparison with `before`. The page's links start from `folder`."""
    context = {"runs": [_run(run, folder) for run in (before, now)], "view": describe(now, in_full=True)}
    return render_page("comparison.html.j2", context, report=now)


def _run(run: Report, folder: Path) -> dict[str, Any]:
    record = run.folder and run.folder.parent
    history = record / name if record and (name := page_name(record)) else None
    return {
        "title": run.config["title"],
        "verdict": run.verdict,
        "provenance": run.provenance,
        "unmet": [verdict for verdict in run.verdicts if verdict.outcome != "pass"],
        "report": _link(run.html_path or run.pdf_path, folder),
        "history": _link(history, folder),
    }


def _link(target: Path | None, folder: Path) -> str | None:
    # Windows has no relative path from one drive to another.
    with suppress(ValueError):
        if target is not None and target.is_file():
            return quote(os.fsencode(Path(os.path.relpath(target, folder.resolve())).as_posix()))
    return None
