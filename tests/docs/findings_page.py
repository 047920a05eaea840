"""Writes docs/findings.md from the checks."""

from pathlib import Path

from reportgen.contract.declaration import View
from reportgen.contract.placement import placed
from reportgen.contract.registry import built_in
from reportgen.render.section_order import FRAME

PAGE = Path(__file__).parents[2] / "docs" / "findings.md"
HEAD = """\
# Findings

A finding is what an automatic check saw. A report has at most one for each code, however many features it
concerns. Each stands in its section, and the leading problems are on page one. A finding fails nothing unless
a [policy](policy.md) rule names its code or its severity in `no_finding`. Codes do not change.

| Severity | Means |
|---|---|
| `serious` | The model or the audit may be unfit |
| `caution` | Something needs a look, or a figure could mislead |
| `note` | Worth knowing |

Findings are grouped into [problems](diagnosis.md#from-findings-to-problems), and ranked by severity. Those
about how far an explanation can be trusted come last. The checks on effects pass over a feature whose curve's
standard deviation is under 5% of the predictions'.

`make docs` writes this page from the checks' docstrings.

| Code | Section | Raised when |
|---|---|---|
"""


def page():
    order = list(placed([*FRAME, *built_in().declared(View)]))
    checks = sorted(built_in().checks.values(), key=lambda check: order.index(check.section))
    return HEAD + "".join(
        f"| `{check.code}` | {check.section} | {' '.join(check.observe.__doc__.split())} |\n"
        for check in checks
    )
