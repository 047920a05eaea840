"""junit.xml and summary.md, read back by an XML and a Markdown parser."""

from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from reportgen.archive.summaries import junit, markdown
from reportgen.results import Finding, Result, Verdict
from tests.archive.nights import cli

AWKWARD = r"a|<b> *c* _d_ [e](f) `g` \ &amp; ~~h~~"


@pytest.fixture
def report(project):
    report = project.run()
    report.results["pdp"] = Result(status="error", notes=["ValueError: \x00<b>"])
    report.results["drift"] = Result(status="not_applicable", notes=["There is no reference."])
    report.verdicts = [
        Verdict("ok", "pass", False, "", "Fine."),
        Verdict("mild", "fail", False, "", "Low.", warning_only=True),
        Verdict("excused", "waived", False, "", "Later."),
        Verdict("unmeasured", "not_run", True, "", "Two\nlines."),
        Verdict(AWKWARD, "fail", True, "At least 1.", AWKWARD),
    ]
    return report


def shown(text):
    html = MarkdownIt().enable(["table", "strikethrough"]).render(text)
    return ElementTree.fromstring(f"<page>{html}</page>")


def texts(elements):
    return ["".join(element.itertext()) for element in elements]


def test_junit_fails_just_what_fails_the_run(report):
    suite = ElementTree.fromstring(junit(report)).find("testsuite")
    assert {case.get("name"): [child.tag for child in case] for case in suite} == {
        "ok": [],
        "mild": ["skipped"],
        "excused": ["skipped"],
        "unmeasured": ["failure"],
        AWKWARD: ["failure"],
        "data": [],
        "pdp": ["error"],
        "drift": ["skipped"],
        "changes": [],
    }
    assert [suite.get(name) for name in ("tests", "failures", "errors", "skipped")] == ["9", "2", "1", "3"]
    assert suite.find("testcase/error").text == "ValueError:  <b>"


def test_markdown_shows_text_as_typed_and_the_worst_first(report):
    report.findings = [
        Finding("x", "serious", "Bad", AWKWARD, "data"),
        Finding("y", "note", "Meh", "", "data"),
    ]
    page = shown(markdown(report))
    assert page.findtext("h2") == "Fail: Nightly"
    assert "Crashed: pdp." in texts(page.iter("p"))
    assert [texts(row) for row in page.find("table/tbody")] == [
        ["unmeasured", "not run", "Two lines."],
        [AWKWARD, "fail", AWKWARD],
        ["mild", "warning", "Low."],
        ["excused", "waived", "Later."],
        ["ok", "pass", "Fine."],
    ]
    assert texts(page.iter("li")) == [f"Serious: Bad. {AWKWARD}"]


def test_a_long_policy_is_cut_after_what_failed(report):
    report.verdicts = [Verdict(f"r{n}", "fail" if n == 99 else "pass", n == 99, "", "") for n in range(100)]
    page = shown(markdown(report))
    assert (len(page.find("table/tbody")), page.findtext("table/tbody/tr/td")) == (30, "r99")
    assert "The report has 70 more rules." in texts(page.iter("p"))


@pytest.mark.parametrize(("least", "status", "word"), [(100, 0, "Pass"), (500, 1, "Fail")])
def test_a_run_stores_both_and_they_agree_with_its_exit_status(project, least, status, word):
    project.configure(policy=[{"id": "enough", "metric": "data.rows", "min": least}])
    assert cli("run", project.config).exit_code == status
    latest = project.root / "latest"
    assert ElementTree.parse(latest / "junit.xml").getroot().get("failures") == str(status)
    assert (latest / "summary.md").read_text(encoding="utf-8").startswith(f"## {word}: Nightly\n")
