"""What the sections on drift and on the data print, and where the rules' links lead."""

import re

from lxml import html

from reportgen.progress import Progress
from reportgen.render.html import report_page
from tests.methods.tasks import cases, reviewed
from tests.support import finding

STABLE = {"id": "stable", "metric": "drift.psi.*", "max": 0.25}


def printed(report):
    """The page without what is only on screen."""
    page = report_page(report, Progress(), jobs=1)
    assert not page.failures
    depth, kept = 0, []
    for part in re.split("(<!--/?screen-->)", page.html):
        depth += {"<!--screen-->": 1, "<!--/screen-->": -1}.get(part, 0)
        kept += [] if depth else [part]
    return html.fromstring("".join(kept))


def text(element):
    return " ".join(" ".join(element.itertext()).split())


def evidence_of(page, rule):
    (link,) = page.xpath(f'//section[@id="policy"]//tr[contains(., "{rule}:")]//a[starts-with(., "See")]')
    return page.get_element_by_id(link.get("href").removeprefix("#"))


def test_without_drift_a_rule_leads_to_the_only_printed_row():
    report = reviewed("binary", cases("binary", 2), {"drift": {}}, cases("binary", 1), policy=[STABLE])
    worst, page = report.verdicts[0].checks[0], printed(report)
    row = evidence_of(page, "stable")
    assert text(row).startswith(
        f"{worst['metric'].removeprefix('drift.psi.')} {worst['value']:.3f} "
        f"({worst['lower']:.3f} to {worst['upper']:.3f})"
    )
    assert list(row.getparent()) == [row]
    assert page.xpath('//*[@id="drift-detail"]') == []


def test_with_drift_the_feature_is_named_and_every_feature_is_printed():
    after = cases("binary", 2).assign(b=lambda rows: rows["b"] + 2)
    report = reviewed(
        "binary", after, {"drift": {}}, cases("binary", 1), policy=[STABLE], report={"unit": "loan"}
    )
    page = printed(report)
    assert finding(report, "feature_drift").title == "Feature drift in b"
    row = evidence_of(page, "stable")
    assert (text(row).startswith("b Drifted"), len(row.getparent())) == (True, 3)
    sections = " ".join(text(page.get_element_by_id(name)) for name in ("data", "drift", "drift-detail"))
    assert f"for {after['y'].sum()} of 600 loans" in sections
    assert not re.search(r"\brows?\b", sections, re.IGNORECASE)


def test_a_rule_on_an_unused_column_leads_to_its_row_or_to_a_statement():
    policy = [{"id": "no-kind", "unused": "kind"}, {"id": "no-b", "unused": "b"}]
    page = printed(reviewed("binary", cases("binary", 1), {}, data={"features": ["a", "b"]}, policy=policy))
    assert text(evidence_of(page, "no-kind")).startswith("The model is not given the column kind,")
    row = evidence_of(page, "no-b")
    assert (row.tag, text(row[0])) == ("tr", "b")
