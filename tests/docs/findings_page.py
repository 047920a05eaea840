"""Writes docs/findings.md from the checks."""

from pathlib import Path

from reportgen.contract.registry import built_in
from reportgen.render.html import FRAME
from reportgen.review.findings import all_checks

PAGE = Path(__file__).parents[2] / "docs" / "findings.md"
HEAD = """\
# Findings

A finding is what an automatic check saw. A report has at most one for each code, however many features it
concerns. Each stands in its section, and the first five are also on page one. A finding fails nothing unless
a [policy](policy.md) rule names its code or its severity in `no_finding`. Codes do not change.

| Severity | Means |
|---|---|
| `serious` | The model or the audit may be unfit |
| `caution` | Something needs a look, or a figure could mislead |
| `note` | Worth knowing |

Findings are ranked by severity. Within one severity, those about the model come before those about how far an
explanation can be trusted. The checks on effects pass over a feature whose curve's standard deviation is
under 5% of the predictions'.

`make docs` writes this page from the checks' docstrings.

| Code | Section | Raised when |
|---|---|---|
"""


def page():
    order = {view.name: view.order for view in (*FRAME, *built_in().views.values())}
    checks = sorted(all_checks(built_in()).values(), key=lambda check: order[check.section])
    return HEAD + "".join(
        f"| `{check.code}` | {check.section} | {' '.join(check.observe.__doc__.split())} |\n"
        for check in checks
    )
