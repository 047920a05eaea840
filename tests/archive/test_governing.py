"""A reviewer's decision comes before the policy's result, wherever a decided run is shown."""

import hashlib
import html
import re

import pytest
from docx import Document
from openpyxl import load_workbook
from pypdf import PdfReader

import reportgen
from reportgen.archive.manifest import Approval
from reportgen.archive.signature import statement
from reportgen.archive.verification import verify
from reportgen.render.comments import comment_html
from tests.archive.keys import PASSWORD, make_key
from tests.archive.nights import Project, approve, cli, copy, flip, review, still_open
from tests.render.browser import opened
from tests.render.inspection import pdf_pages

PASSES = {"id": "enough", "metric": "data.rows", "min": 100}
OWNER = ("--name", "The owner", "--role", "Owner")


@pytest.fixture(scope="module")
def rejected(tmp_path_factory):
    """A run that passes its policy, was rejected, and was then approved by someone else. Both signed."""
    project = Project(tmp_path_factory.mktemp("rejected"))
    project.configure(policy=[PASSES], output={"formats": ["html", "pdf", "docx"]})
    run, key = project.run().folder, make_key(project.folder / "reviewer")[0]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("REPORTGEN_KEY_PASSWORD", PASSWORD)
        for result in (
            review(run, "--key", key, decision="reject", conclusion="## Opinion\n\nIt **leaks**."),
            approve(run, *OWNER, "--key", key, "--comment", "Fine by me."),
        ):
            assert result.exit_code == 0, result.output
    return run


@pytest.fixture
def no_pdf(monkeypatch):
    monkeypatch.setattr("reportgen.render.documents.pdf_bytes", lambda *_: b"")


def sign_off(run, number):
    return run.parent / "approvals" / f"{number:04d}-{run.name}"


def words(page):
    body = re.sub(r"(?s)<(style|script)>.*?</\1>", "", page.read_text(encoding="utf-8")).partition("<body>")[
        2
    ]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", body)).split())


def assert_in_order(text, *parts):
    positions = [text.index(part) for part in parts]
    assert positions == sorted(positions), text


@pytest.mark.parametrize("number", [1, 2])
@pytest.mark.parametrize("name", ["report-reviewed.pdf", "report-signed.pdf"])
def test_every_pdf_opens_with_the_rejection_and_has_it_on_each_page(rejected, number, name):
    pdf = sign_off(rejected, number) / name
    pages = pdf_pages(pdf)
    assert_in_order(pages[0], "data.csv", "Rejected", "It leaks.", "overruled by the rejection", "Pass")
    assert [page for page in pages if f"{rejected.name} · Rejected" not in page] == []
    assert " ".join(pages).count("Model audit report") == 1
    assert PdfReader(pdf).metadata.title == "Rejected: Nightly"
    assert verify(rejected.parent, [rejected.parents[1] / "reviewer.crt"]).differences == []


def test_the_word_file_opens_with_the_rejection_and_is_signed_for(rejected):
    path = sign_off(rejected, 2) / "report-reviewed.docx"
    document = Document(path)
    text = "".join(document.element.body.xpath(".//w:t/text()"))
    assert_in_order(text, "data.csv", "Rejected", "It leaks.", "overruled by the rejection", "Pass")
    assert document.core_properties.title == "Rejected: Nightly"
    assert "Rejected" in "".join(paragraph.text for paragraph in document.sections[0].footer.paragraphs)
    approval = Approval.read(path.with_name("approval.json"))
    assert approval.files[path.name] == hashlib.sha256(path.read_bytes()).hexdigest()
    assert approval.files[path.name] in statement(approval)


def test_an_approval_does_not_hide_anothers_rejection(rejected):
    page = sign_off(rejected, 2) / "report-reviewed.html"
    assert_in_order(words(page), "Rejected by A. Reviewer", "does not lift", "Approved by The owner", "Pass")
    with opened(page, 1280) as (browser, _):
        assert browser.title() == "Rejected: Nightly"
        for frame in browser.locator(".opinion, .verdict").all():
            red, green, _ = re.findall(
                r"\d+", frame.evaluate("frame => getComputedStyle(frame).borderLeftColor")
            )
            assert int(green) - int(red) < 20
        assert "the reviewer rejected it" in browser.inner_text("#policy")
        assert browser.locator("#sign-off td:nth-child(3)").all_inner_texts()[:2] == ["Rejected", "Approved"]


def test_the_history_and_the_commands_lead_with_the_rejection(rejected, tmp_path, no_pdf):
    assert " rejected (policy: pass) " in cli("history", rejected.parent).stdout
    page = (rejected.parent / "index.html").read_text(encoding="utf-8")
    assert 'class="badge pass"' not in page
    assert f'href="approvals/0001-{rejected.name}/report-reviewed.html">{rejected.name}<' in page
    for result in (cli("pack", rejected, "--out", tmp_path / "a.zip"), cli("verify", tmp_path / "a.zip")):
        assert result.stdout.startswith(f"REJECTED: run {rejected.name} stands rejected by A. Reviewer")
    cli("compare", rejected, rejected, "--out", tmp_path)
    assert_in_order(words(tmp_path / "comparison.html"), "Rejected by A. Reviewer", "Pass, overruled")


def test_a_later_run_reports_the_rejection_that_another_reviewer_ignored(rejected, tmp_path):
    project = Project(tmp_path)
    copy(rejected.parent, project.root)
    assert still_open(project.run()) == [
        ("rejection", f"Run {rejected.name} was rejected. It **leaks**.", False)
    ]


def test_render_and_load_show_a_rejection_that_came_after_the_run(rejected, tmp_path, no_pdf):
    result = cli("render", rejected, "--out", tmp_path / "drawn", "--format", "html", "--format", "xlsx")
    assert "rejected by A. Reviewer" in load_workbook(tmp_path / "drawn" / "report.xlsx").active["A2"].value
    assert "stands rejected by A. Reviewer" in result.stderr
    assert_in_order(words(tmp_path / "drawn" / "report.html"), "Rejected by A. Reviewer", "overruled", "Pass")
    report = reportgen.load(rejected)
    assert report.verdict == "pass"
    assert "rejected by A. Reviewer" in repr(report)
    assert_in_order(report._repr_html_(), "rejected by A. Reviewer", "<iframe")
    # Away from its sign-offs, a run is drawn as it was.
    cli("render", copy(rejected, tmp_path / "alone" / "run"), "--out", tmp_path / "again")
    assert (tmp_path / "again" / "report.html").read_bytes() == (rejected / "report.html").read_bytes()


def test_damage_to_a_rejection_gives_no_clean_pass(rejected, tmp_path, no_pdf):
    run = copy(rejected.parent, tmp_path / "reports") / rejected.name
    flip(sign_off(run, 1) / "approval.json")
    assert cli("render", run, "--out", tmp_path / "drawn").exit_code == 0
    assert_in_order(words(tmp_path / "drawn" / "report.html"), "missing or damaged", "Approved", "not known")


def test_a_withdrawn_rejection_no_longer_governs(rejected, tmp_path, no_pdf):
    run = copy(rejected.parent, tmp_path / "reports") / rejected.name
    approve(run)
    assert "Rejected" not in words(sign_off(run, 3) / "report-reviewed.html")
    assert (
        "Rejected by A. Reviewer (Validator), who later decided again." in cli("history", run.parent).stdout
    )
    cli("render", run, "--out", tmp_path / "drawn")
    assert (tmp_path / "drawn" / "report.html").read_bytes() == (run / "report.html").read_bytes()
    assert "Approved by The owner" in words(tmp_path / "drawn" / "report-reviewed.html")


@pytest.mark.parametrize(
    ("least", "decision", "said"),
    [
        (500, "approve", "approved this run, although it fails the policy. The policy’s result is evidence"),
        (100, "conditions", "approved this run with conditions. The conditions apply whatever"),
    ],
)
def test_an_approval_says_how_it_stands_to_the_policy(project, no_pdf, least, decision, said):
    project.configure(policy=[PASSES | {"min": least}])
    run = project.run().folder
    approve(run, "--decision", decision, "--comment", "Until June.")
    assert_in_order(words(sign_off(run, 1) / "report-reviewed.html"), "Until June.", said, "The model ")


def test_a_users_own_summary_comes_after_the_rejection_and_is_not_green(project, no_pdf):
    (project.folder / "own" / "sections").mkdir(parents=True)
    summary = '<div class="verdict pass">All is well</div>{{ ui.file("Our PDF", "report.pdf") }}'
    (project.folder / "own" / "sections" / "summary.html.j2").write_text(summary, encoding="utf-8")
    project.configure(policy=[PASSES], report={"templates": "own"})
    run = project.run().folder
    approve(run, "--decision", "reject")
    page = sign_off(run, 1) / "report-reviewed.html"
    assert_in_order(words(page), "Rejected", "overruled by the rejection", "All is well")
    with opened(page, 1280) as (browser, _):
        assert browser.get_by_role("link", name="Our PDF").get_attribute("href") == "report-reviewed.pdf"
        colour = browser.locator(".verdict").evaluate("box => getComputedStyle(box).borderLeftColor")
        assert colour == "rgb(123, 134, 147)"


def test_every_part_of_a_review_takes_markdown_and_no_html(project, no_pdf):
    (project.folder / "scope.md").write_text("Retail loans only.", encoding="utf-8")
    project.configure(report={"text": {"scope": "scope.md"}})
    project.run()
    project.train(3, 2)
    run = project.run().folder

    def text(name):
        return f"**{name}** <i>raw</i> {{{{ 7 * 7 }}}}\n\n- one\n- two"

    review(
        run,
        decision="conditions",
        conclusion=text("conclusion"),
        conditions=[text("condition")],
        issues=[{"text": text("issue"), "severity": "low", "owner": "Risk", "due": "2999-01-01"}],
        findings={"model_replaced": text("finding")},
        sections={"data": text("section"), "scope": text("scope")},
    )
    page = (sign_off(run, 1) / "report-reviewed.html").read_text(encoding="utf-8")
    later = project.run("output.formats=[html]").html_path.read_text(encoding="utf-8")
    written = r"<strong>(\w+)</strong> &lt;i&gt;raw&lt;/i&gt; {{ 7 \* 7 }}</p>\s*<ul>\s*<li>one</li>"
    framed = ["conclusion", "condition", "issue", "finding", "section", "scope"]
    found = re.findall(written, page)
    assert (found[:6], sorted(found[6:])) == (framed, ["finding", "scope", "section"])
    assert '<b><a href="#text-scope">Scope.</a></b>' in page
    assert sorted(re.findall(written, later)) == ["condition", "issue"]


@pytest.mark.parametrize(
    "plain",
    [
        "First line\nsecond line",
        "R² of a_b_c & d < 5, see ticket #42",
        "Exposure is 2*3*4",
        "Limits:\n> 5% of loans\n>= 0.7 elsewhere",
        "[1]: memo",
    ],
)
def test_a_plain_comment_reads_as_it_was_typed(plain):
    shown = re.sub(r"<br>\n?", "\n", comment_html(plain))
    assert html.unescape(re.sub(r"<[^>]*>", "", shown)) == plain
