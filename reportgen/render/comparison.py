"""The page of `reportgen compare`."""

from reportgen.render.html import Page, render_page
from reportgen.render.sections.changes import describe
from reportgen.results import Report


def comparison_page(before: Report, now: Report) -> Page:
    """`now.changes` holds the comparison with `before`."""
    runs = [
        {"title": run.config["title"], "verdict": run.verdict, "provenance": run.provenance}
        for run in (before, now)
    ]
    return render_page("comparison.html.j2", {"runs": runs, "view": describe(now, in_full=True)}, report=now)
