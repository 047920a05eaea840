"""Calling one check, which may be a plug-in's and may misbehave."""

import logging

from reportgen.errors import NotApplicable
from reportgen.methods.check import Check, Inconclusive
from reportgen.results import CheckStatus, Finding, Report

logger = logging.getLogger(__name__)


def observe(check: Check, report: Report) -> tuple[CheckStatus, str, Finding | None]:
    """What came of the check, the reason if it settled nothing, and its finding."""
    try:
        seen = check.observe(report)
    except NotApplicable as reason:
        return "not_checked", str(reason), None
    except Inconclusive as reason:
        return "inconclusive", str(reason), None
    except (Exception, SystemExit) as error:
        logger.exception("The check for %s crashed.", check.code)
        return "error", f"The check crashed ({type(error).__name__}).", None
    if seen is None:
        return "not_found", "", None
    described = (check.code, seen.severity, check.title, seen.message, check.section, seen.subjects)
    return "found", "", Finding(*described, check.about, check.advice, check.evidence)
