"""The reviewed report, the history and the comparison, as a browser and a PDF reader show them."""

import hashlib
import json
import re
import shutil
import subprocess
from urllib.parse import unquote

import pytest
import yaml
from playwright.sync_api import expect
from pypdf import PdfReader

from reportgen.archive.verification import verify
from tests.archive.keys import PASSWORD, make_key
from tests.archive.nights import Project, approve, cli, copy, flip, reseal, snapshot
from tests.render.browser import accessibility_faults, covered_cells, opened, page_faults
from tests.render.inspection import pdf_pages, words_in_margins
from tests.support import ROOT, program

MARKUP = "<script>alert(1)</script> {{ 7 * 7 }} & <b>bold</b>"
REVIEW = {
    "decision": "conditions",
    "conclusion": f"Fit for use on the present book.\n\n{MARKUP}",
    "conditions": [{"text": "Not for new products", "owner": "Head of credit", "due": "2024-06-30"}],
    "issues": [
        {
            "id": "MR-7",
            "text": "Explain the new slope",
            "severity": "high",
            "owner": "Zoë",
            "due": "2024-01-02",
        }
        | {"finding": "model_replaced"}
    ],
    "findings": {"model_replaced": "The retraining was agreed."},
    "sections": {"data": "Too few rows."},
}


@pytest.fixture(scope="module")
def record(tmp_path_factory):
    """Three nights, of which the second has a signed review, and a comparison."""
    project = Project(tmp_path_factory.mktemp("reviewed"))
    rule = {"id": "enough", "metric": "data.rows", "min": 500, "warning_only": True}
    project.configure(policy=[rule], output={"formats": ["html"]})
    project.run(day=1)
    project.train(3, 2)
    run = project.run(day=2).folder
    (project.folder / "review.yaml").write_text(yaml.safe_dump(REVIEW), encoding="utf-8")
    key, _ = make_key(project.folder / "reviewer")
    files = snapshot(run)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("REPORTGEN_KEY_PASSWORD", PASSWORD)
        result = approve(run, "--review", project.folder / "review.yaml", "--key", key)
        assert (result.exit_code, snapshot(run)) == (0, files), result.output
        project.run(day=3)
        patch.setattr("reportgen.render.documents.pdf_bytes", lambda *_: b"")
        cli("compare", 1, 2, "--in", project.root, "--out", project.folder / "comparison")
    return project.root


def reviewed(record, suffix):
    return next(record.glob(f"approvals/*/report-reviewed.{suffix}"))


def test_the_opinion_is_on_page_one_and_bound_to_the_run(record):
    pdf = reviewed(record, "pdf")
    first, second, *_ = pdf_pages(pdf)
    for text in (
        "Approved with conditions by A. Reviewer (Validator)",
        MARKUP,
        "Not for new products",
        "MR-7",
        "Zoë",
    ):
        assert text in first
        assert text not in second
    assert "Approved with conditions" in second
    assert pdf.with_name("report-signed.pdf").read_bytes() == pdf.read_bytes()
    manifest = record / pdf.parent.name.partition("-")[2] / "manifest.json"
    assert hashlib.sha256(manifest.read_bytes()).hexdigest() in first.replace(" ", "")
    attached = json.loads(PdfReader(pdf).attachments["results.json"][0])
    assert attached["verdicts"] == json.loads(manifest.with_name("results.json").read_bytes())["verdicts"]
    assert not attached["data"]["tables"]
    assert words_in_margins(pdf) == []


def test_the_signed_pdf_is_still_pdf_a(record):
    pdf = reviewed(record, "pdf")
    said = subprocess.run([program("pdfsig"), "-nocert", pdf], capture_output=True, text=True).stdout
    assert "Signature is Valid" in said
    assert "Total document signed" in said
    command = [program("verapdf"), "--flavour", "3a", "--format", "text", "--verbose", pdf]
    assert (said := subprocess.run(command, capture_output=True, text=True).stdout).startswith("PASS"), said


@pytest.mark.parametrize("edited", ["decision", "review.json", "report-reviewed.html"])
def test_new_hashes_do_not_hide_an_edit_of_a_signed_review(record, tmp_path, edited):
    root, trust = copy(record, tmp_path / "copy"), [record.parent / "reviewer.crt"]
    folder = reviewed(root, "pdf").parent
    assert verify(root, trust).differences == []
    if edited != "decision":
        flip(folder / edited)
    hashes = {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in folder.glob("re*")}
    reseal(
        folder / "approval.json", files=hashes, decision="approve" if edited == "decision" else "conditions"
    )
    assert (
        f"approvals/{folder.name}: report-signed.pdf was signed for another approval"
        in verify(root, trust).differences
    )


@pytest.mark.parametrize("name", ["history", "reviewed", "comparison"])
def test_the_pages_fit_a_desk_and_a_phone_and_are_accessible(record, name):
    path = {
        "history": record / "index.html",
        "reviewed": reviewed(record, "html"),
        "comparison": record.parent / "comparison" / "comparison.html",
    }[name]
    for width in (1280, 390):
        assert page_faults(path, width) == []
    assert accessibility_faults(path) == []
    for file, anchor in re.findall(r'href="([^"#:]+)(?:#([^"]*))?"', path.read_text(encoding="utf-8")):
        assert not anchor or f'id="{anchor}"' in (path.parent / unquote(file)).read_text(encoding="utf-8")
        assert (path.parent / unquote(file)).exists()


def test_a_reader_gets_from_the_history_to_each_page_by_keyboard(record):
    with opened(record / "index.html", 390) as (page, _):
        assert page.evaluate(
            "[...document.querySelectorAll('.runs td')].every(c => c.getBoundingClientRect().right <= 390)"
        )
        page.get_by_role("link", name="Approved with conditions by").focus()
        page.keyboard.press("Enter")
        page.wait_for_url("**/report-reviewed.html")
        assert MARKUP in page.inner_text("#opinion")
        page.goto((record / "latest" / "report.html").as_uri())
        assert "Explain the new slope" in page.inner_text("#issues")
        assert "overdue" in page.inner_text("#summary")


def test_a_reviewed_report_leads_to_its_own_pdf_and_marks_a_place_unlike_its_frame(record):
    with opened(reviewed(record, "html"), 1280) as (page, _):
        pdfs = page.locator("a[href$='.pdf']").evaluate_all("links => links.map(link => link.href)")
        assert pdfs == [reviewed(record, "pdf").as_uri()]
        page.locator("#opinion .comment a").first.press("Enter")
        mark = page.locator(":target").evaluate("part => ({...getComputedStyle(part)})")
        frame = page.locator("#opinion").evaluate("part => ({...getComputedStyle(part)})")
        assert (mark["outlineStyle"], frame["borderTopStyle"]) == ("dashed", "solid")
        assert mark["outlineColor"] != frame["borderTopColor"]


@pytest.mark.parametrize("width", [1280, 390])
def test_the_history_leads_to_each_comparison_and_back(record, width):
    with opened(record / "index.html", width, scripts=True) as (page, _):
        links = page.locator("td a[href$='#changes']")
        # The first night had nothing to be compared with.
        assert links.count() == 2
        for night in range(2):
            links.nth(night).press("Enter")
            expect(page.locator("#changes > h2")).to_be_in_viewport()
            way_back = page.locator(".way-back").get_by_role("link", name="History")
            expect(way_back).to_be_in_viewport()
            way_back.press("Enter")
            page.wait_for_url("**/index.html")


@pytest.mark.parametrize("name", ["index.html", "latest/report.html"])
def test_the_buttons_cover_no_cell(record, name):
    assert covered_cells((record / name).resolve(), [390, 800, 1100, 1220, 1600]) == []


def test_a_record_of_version_1_takes_a_review_and_goes_on(project, monkeypatch):
    monkeypatch.setattr("reportgen.render.documents.pdf_bytes", lambda *_: b"")
    shutil.copytree(ROOT / "tests" / "stored" / "version-1", project.root)
    (approved, faulty), file = project.runs(), project.folder / "review.yaml"
    assert cli("review", faulty, "--out", file).exit_code == 0
    text = file.read_text(encoding="utf-8").replace("  effect_reversed:", "  effect_reversed: Not explained.")
    file.write_text(text.replace("conclusion: |", "conclusion: |\n  Unfit for use."), encoding="utf-8")
    result = approve(faulty, "--review", file, "--decision", "reject")
    assert result.exit_code == 0, result.output
    page = reviewed(project.root, "html").read_text(encoding="utf-8")
    assert page.index("<b>Rejected</b>") < page.index("Unfit for use.") < page.index("Not explained.")

    series = yaml.safe_load((approved / "config.yaml").read_bytes())["title"]
    project.configure(title=series)
    assert cli("run", project.config, "--as-of", "2030-01-01").exit_code == 0
    assert f'"baseline","{approved.name}"' in (project.root / "latest/tables/changes.runs.csv").read_text()
    assert "Unfit for use." in (project.root / "latest/tables/changes.issues.csv").read_text()
    assert verify(project.root).differences == []
    assert cli("pack", faulty, "--out", project.folder / "run.zip").exit_code == 0


def test_a_comment_on_any_section_that_the_skeleton_offers_is_recorded(project, monkeypatch):
    monkeypatch.setattr("reportgen.render.documents.pdf_bytes", lambda *_: b"")
    run, file = project.run().folder, project.folder / "review.yaml"
    cli("review", run, "--out", file)
    comments = {name: f"On {name}." for name in yaml.safe_load(file.read_bytes())["sections"]}
    file.write_text(yaml.safe_dump({"decision": "approve", "sections": comments}), encoding="utf-8")
    result = approve(run, "--review", file)
    assert result.exit_code == 0, result.output
    page = reviewed(project.root, "html").read_text(encoding="utf-8")
    assert "summary" in comments and [text for text in comments.values() if text not in page] == []
