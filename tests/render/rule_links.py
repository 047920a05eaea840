"""Following each policy rule to its evidence, in a browser."""

import re

from tests.render.browser import opened

NUMBER = re.compile(r"(?<![\w.])[-−]?\d[\d,]*(?:\.\d+)?")


def shows(text, value):
    """Whether some number in the text is the value, or its percentage, rounded to the digits shown."""
    for written in NUMBER.findall(text):
        number = float(written.replace(",", "").replace("−", "-"))
        decimals = len(written.partition(".")[2])
        # A whole number is too coarse to stand for a fraction.
        tolerance = 0.5001 * 10**-decimals if decimals else min(0.5, abs(number) / 10)
        if any(abs(number - scaled) <= tolerance for scaled in (value, 100 * value)):
            return True
    return False


def rule_link_faults(report):
    """The rules whose link marks nothing, or marks something that lacks the rule's own value or interval."""
    faults = []
    with opened(report.html_path, 1280) as (page, _):
        for verdict in report.verdicts:
            rule = page.locator("#policy tr", has=page.get_by_text(f"{verdict.id}:", exact=True))
            if not rule.locator("a").count():
                faults.append(f"{verdict.id} has no link")
                continue
            rule.locator("a").last.press("Enter")
            target = page.locator(":target")
            if not target.is_visible() or target.evaluate("target => target.tagName") == "SECTION":
                faults.append(f"{verdict.id} marks no row or figure")
            elif verdict.checks and verdict.checks[0].get("metric"):
                text = target.evaluate("target => target.innerHTML.replace(/<[^>]*>/g, ' ')")
                judged = [verdict.checks[0][key] for key in ("value", "lower", "upper")]
                if lacking := [value for value in judged if value is not None and not shows(text, value)]:
                    faults.append(
                        f"{verdict.id} leads to “{' '.join(text.split())[:200]}”, which lacks {lacking}"
                    )
    return faults
