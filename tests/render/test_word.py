"""The Word file of a run, of a stored run and of a review."""

import json
import re
import sys
import zipfile

import docx
import pytest

import reportgen
from reportgen.render import pdf
from tests.archive.nights import Project, approve, cli
from tests.render.inspection import pdf_pages
from tests.render.word import W, WordFile, converted, differences_from_pdf, text_of, value
from tests.support import ROOT


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("word"))
    (project.folder / "scope.md").write_text(
        "For **pricing** only.\n\n# Use\n\n| Use | Share |\n|-|-:|\n| New | 0.75 |\n"
    )
    project.configure(
        methods={"performance": {}, "importance": {}},
        policy=[{"id": "fits", "metric": "performance.r2", "min": 0.5}],
        report={"organisation": "Model risk", "paper": "letter", "text": {"scope": "scope.md"}},
        output={"formats": ["pdf", "docx"]},
    )
    result = cli("run", project.config)
    assert result.exit_code == 0, result.output
    report = reportgen.load(project.root / "latest")
    assert f"DOCX: {report.docx_path}" in result.output
    return report


@pytest.fixture(scope="module")
def word(run):
    return WordFile(run.docx_path)


def test_it_is_well_formed_and_says_what_the_pdf_says(run, word):
    assert word.faults() == [] and word.external() == []
    assert differences_from_pdf(run.docx_path, run.pdf_path) == []


def rewrite_heading(document):
    next(each for each in document.paragraphs if each.style.name == "Heading 1").add_run("s")


def demote_heading(document):
    next(each for each in document.paragraphs if each.style.name == "Heading 1").style = "Body Text"


def change_digit(document):
    (text,) = document.element.xpath("//w:t[.='0.75']")
    text.text = "0.76"


def swap_rows(document):
    table = next(each for each in document.tables if len(each.rows) > 3 and len(each.columns) > 2)
    table.rows[1]._tr.addprevious(table.rows[2]._tr)


def swap_pictures(document):
    first, second, *_ = document.element.xpath("//a:blip")
    first.embed, second.embed = second.embed, first.embed


@pytest.mark.parametrize(
    ("spoil", "kind"),
    [
        (rewrite_heading, "headings"),
        (demote_heading, "headings"),
        (change_digit, "numbers"),
        (swap_rows, "numbers"),
        (swap_pictures, "pictures"),
    ],
)
def test_the_comparison_with_the_pdf_can_fail(run, tmp_path, spoil, kind):
    document = docx.Document(run.docx_path)
    spoil(document)
    document.save(tmp_path / "spoiled.docx")
    differences = differences_from_pdf(tmp_path / "spoiled.docx", run.pdf_path)
    assert {difference.partition(":")[0] for difference in differences} == {kind}


def test_the_contents_are_a_field_whose_entries_lead_to_the_headings(word):
    assert word.texts("Title") == ["Nightly"]
    assert sorted(word.field_codes()) == ["NUMPAGES", "PAGE", r'TOC \o "1-1" \h \z']
    marked = {
        mark.get(f"{W}name"): each for each in word.paragraphs for mark in each.iter(f"{W}bookmarkStart")
    }
    entries = [each for each in word.paragraphs if word.style_names(each)[0] == "toc 1"]
    reached = [text_of(marked[entry.find(f"{W}hyperlink").get(f"{W}anchor")]) for entry in entries]
    assert reached == word.texts("heading 1") and len(reached) > 5
    for entry, heading in zip(entries, reached, strict=True):
        assert text_of(entry).removesuffix("(authored)").split() == heading.removeprefix("Appendix").split()


def test_tables_and_figures_keep_their_captions_and_headers(word):
    blocks, seen = list(word.body), set()
    for position, block in enumerate(blocks):
        kind = re.match(r"(Table|Figure) \d+\. ", text_of(block)) if block.tag == f"{W}p" else None
        if kind is None:
            continue
        seen.add(kind[1])
        assert word.style_names(block)[0] == "caption"
        first = block if kind[1] == "Table" else blocks[position - 1]
        assert value(first, "pPr/keepNext") is not None
        if kind[1] == "Table":
            header, *rows = blocks[position + 1].findall(f"{W}tr")
            assert value(header, "trPr/tblHeader") is not None
            assert all(
                value(row, "trPr/tblHeader") is None and value(row, "trPr/cantSplit") == "" for row in rows
            )
    assert seen == {"Table", "Figure"}
    assert all(len(alt) > 20 for alt, _ in word.pictures())
    number = next(each for each in word.paragraphs if re.fullmatch(r"[\d.]+ \(.*\)", text_of(each)))
    assert value(word.styles[value(number, "pPr/pStyle")], "pPr/jc") == "right"


def test_authored_text_is_framed_whatever_its_style(word):
    assert word.style_names(word.paragraph("For pricing only."))[:2] == ["Authored", "Body Text"]
    assert word.texts("Authored Heading 2") == ["Use"]
    (table,) = [
        each for each in word.body.iter(f"{W}tbl") if "0.75" in text_of(each) and "New" in text_of(each)
    ]
    assert value(word.styles[value(table, "tblPr/tblStyle")], "tblPr/tblBorders/left") == "dashed"


def test_its_properties_and_paper_are_the_runs(run, word):
    document = docx.Document(run.docx_path)
    about, page = document.core_properties, document.sections[0]
    assert (about.title, about.author, about.language) == ("Nightly", "Model risk", "en-GB")
    assert about.created.isoformat()[:19] == run.provenance["created"][:19]
    assert (page.page_width.inches, page.page_height.inches) == (8.5, 11)
    assert not any(b"python-docx" in content for content in word.parts.values())


def test_libreoffice_lays_it_out_with_the_run_and_the_page_on_every_page(run, word, tmp_path):
    pages = pdf_pages(converted(run.docx_path, tmp_path))
    for number, page in enumerate(pages, 1):
        assert f"Run {run.provenance['run_id']}" in page and f"Page {number} of {len(pages)}" in page
    assert pages[1].startswith("Contents")
    assert all(" ".join(heading.split()) in " ".join(pages) for heading in word.headings())


def test_render_gives_the_same_bytes_and_the_record_holds_them(run, tmp_path):
    result = cli("render", run.folder, "--out", tmp_path / "again", "--format", "docx")
    assert [path.name for path in (tmp_path / "again").iterdir()] == ["report.docx"], result.output
    assert (tmp_path / "again/report.docx").read_bytes() == run.docx_path.read_bytes()
    assert "report.docx" in json.loads((run.folder / "manifest.json").read_bytes())["files"]
    assert cli("pack", run.folder, "--out", tmp_path / "run.zip").exit_code == 0
    with zipfile.ZipFile(tmp_path / "run.zip") as packed:
        assert any(name.endswith("/report.docx") for name in packed.namelist())


def test_it_is_written_alone_without_pango_and_an_edit_fails_verification(tmp_path, monkeypatch):
    monkeypatch.setattr(pdf, "weasyprint_if_usable", lambda: None)
    project = Project(tmp_path)
    project.configure(output={"formats": ["docx"]})
    result = cli("run", project.config)
    report = reportgen.load(project.root / "latest")
    assert [path.name for path in report.folder.glob("report.*")] == [
        "report.docx"
    ] and "Pango" not in result.output
    assert f'{report.folder.name}/report.docx"' in (project.root / "index.html").read_text("utf-8")
    report.docx_path.chmod(0o644)
    docx.Document(report.docx_path).save(report.docx_path)
    verified = cli("verify", report.folder)
    assert verified.exit_code != 0 and "report.docx" in verified.output


def test_a_rejection_opens_the_reviewed_file_and_one_that_is_made_later(tmp_path):
    project = Project(tmp_path)
    project.configure(output={"formats": ["docx"]})
    cli("run", project.config)
    result = approve(project.root / "latest", "--decision", "reject", "--comment", "Too *few* loans.")
    (signed,) = project.root.glob("approvals/*/report-reviewed.docx")
    assert str(signed) in result.output
    assert differences_from_pdf(signed, signed.with_suffix(".pdf")) == []
    cli("render", project.root / "latest", "--out", tmp_path / "later", "--format", "docx")
    for word in map(WordFile, (signed, tmp_path / "later/report.docx")):
        assert word.text.index("Rejected") < word.text.index("Not judged")
        assert word.style_names(word.paragraph("Too few loans."))[0] == "Opinion Rejected"
        assert "Rejected" in text_of(word.xml["word/footer1.xml"])


@pytest.mark.parametrize("command", ["run", "validate"])
def test_a_missing_extra_is_refused_before_any_work(tmp_path, monkeypatch, command):
    project = Project(tmp_path)
    project.configure(output={"formats": ["docx"]})
    (tmp_path / "model.joblib").write_text("This would be refused if it were opened.")
    monkeypatch.setitem(sys.modules, "docx", None)
    result = cli(command, project.config)
    assert result.exit_code == 2 and 'pip install ".[docx]"' in " ".join(result.output.split())


@pytest.mark.parametrize("folder", ["version-1", "plugin-of-version-3"])
def test_a_run_of_an_earlier_release_gets_one(tmp_path, folder):
    stored = min((ROOT / "tests/stored" / folder).glob("2*"))
    result = cli("render", stored, "--out", tmp_path, "--format", "docx")
    assert result.exit_code == 0, result.output
    word, report = WordFile(tmp_path / "report.docx"), reportgen.load(stored)
    assert word.faults() == [] and stored.name in text_of(word.xml["word/footer1.xml"])
    for title in (report.config["title"], *(plugin["title"] for plugin in report.plugins.values())):
        assert any(title in heading for heading in word.headings())
