"""Writes docs/findings.md from the checks: `python -m tests.review.findings_page`."""

from pathlib import Path

from reportgen.render.html import SECTIONS
from reportgen.review.findings import CHECKS

PAGE = Path(__file__).parents[2] / "docs" / "findings.md"
HEAD = """\
# Findings

A finding is what an automatic check saw. A report has at most one for each code, however many features it
concerns. Each stands in its section, and the first five are also on page one. A finding fails nothing unless
a [policy](policy.md) rule names its code in `no_finding`. Codes do not change between releases.

| Severity | Means |
|---|---|
| `serious` | The model or the audit may be unfit |
| `caution` | Something needs a look, or a figure could mislead |
| `note` | Worth knowing |

Findings are ranked by severity. Within one severity, those about the model come before those about how far an
explanation can be trusted. The checks on effects pass over a feature whose curve's standard deviation is
under 5% of the predictions'.

`make docs` writes this page from `reportgen/review/checks`.

| Code | Section | Raised when |
|---|---|---|
"""


def page():
    checks = sorted(CHECKS.values(), key=lambda check: list(SECTIONS).index(check.section))
    return HEAD + "".join(
        f"| `{check.code}` | {check.section} | {' '.join(check.observe.__doc__.split())} |\n"
        for check in checks
    )


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
