"""`report.word_styles`: what is taken from the organisation's own file, and what is not."""

import base64
import io
import os
import zipfile

import docx
import pytest
from docx.opc.constants import RELATIONSHIP_TYPE as RELATION
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Mm, Pt, RGBColor
from PIL import Image

import reportgen
from tests.archive.nights import Project, cli
from tests.render.word import W, WordFile, text_of, value

SECRET = "Project Walnut"


def png(size=(30, 10)):
    file = io.BytesIO()
    Image.frombytes("RGB", size, os.urandom(3 * size[0] * size[1])).save(file, "PNG")
    return io.BytesIO(file.getvalue())


def field(code, result):
    marks = (f'<w:r><w:fldChar w:fldCharType="{mark}"/></w:r>' for mark in ("begin", "separate", "end"))
    pieces = "".join(f"<w:r><w:instrText>{piece}</w:instrText></w:r>" for piece in (code[:4], code[4:]))
    return f"{next(marks)}{pieces}{next(marks)}<w:r><w:t>{result}</w:t></w:r>{next(marks)}"


def house():
    """An earlier report, as a German Word would save it, with much that is private."""
    document = docx.Document()
    heading = document.styles["Heading 1"]
    heading.font.name, heading.font.size, heading.style_id = "Georgia", Pt(21), "berschrift1"
    heading.element.pPr.get_or_add_numPr().get_or_add_numId().val = 1
    for link in document.styles.element.xpath("//*[@w:val='Heading1']"):
        link.set(f"{W}val", "berschrift1")
    document.styles["Caption"].delete()
    document.styles.add_style("Legende", 1).style_id = "Caption"
    document.add_comment(document.add_paragraph(SECRET).runs, SECRET, author=SECRET)
    document.add_picture(png((7, 7)))
    document.core_properties.author = document.core_properties.subject = SECRET
    document.part.relate_to(
        f"{SECRET}.dotm", RELATION.HYPERLINK.replace("hyperlink", "attachedTemplate"), True
    )
    page = document.sections[0]
    page.left_margin, page.different_first_page_header_footer = Mm(30), True
    document.element.body.sectPr.pgMar.set(f"{W}right", "1133.8582677165355")
    page.first_page_header.paragraphs[0].text = "Cover"
    page.even_page_header.paragraphs[0].text = SECRET
    header = page.header.paragraphs[0]
    header.add_run("Example Bank").add_picture(png())
    linked = header.add_run()
    linked.add_picture(png((5, 5)))
    (blip,) = linked.element.xpath(".//a:blip")
    blip.embed, blip.link = None, page.header.part.relate_to(f"{SECRET}.png", RELATION.IMAGE, True)
    link = page.footer.part.relate_to(f"{SECRET}.html", RELATION.HYPERLINK, True)
    footer = (
        f'<w:p {nsdecls("w", "r")}><w:hyperlink r:id="{link}"><w:r><w:t>Internal</w:t></w:r></w:hyperlink>'
        f'<w:del w:id="1" w:author="{SECRET}"><w:r><w:delText>{SECRET}</w:delText></w:r></w:del>'
        f'<w:fldSimple w:instr="DOCPROPERTY {SECRET}"><w:r><w:t>/use</w:t></w:r></w:fldSimple>'
        f"{field(f'INCLUDETEXT {SECRET}', '/only')}{field('STYLEREF Title', SECRET)}"
        f"{field('PAGE', '9')}</w:p>"
    )
    page.footer.part.element.append(parse_xml(footer))
    return document


def saved(document, replacing=None):
    first, second = io.BytesIO(), io.BytesIO()
    document.save(first)
    with zipfile.ZipFile(first) as source, zipfile.ZipFile(second, "w", zipfile.ZIP_DEFLATED) as target:
        for name, content in (
            {name: source.read(name) for name in source.namelist()} | (replacing or {})
        ).items():
            target.writestr(name, content(source.read(name)) if callable(content) else content)
    return second.getvalue()


def project_with(folder, content, name="house.docx"):
    project = Project(folder)
    (folder / name).write_bytes(content)
    project.configure(report={"word_styles": name}, output={"formats": ["docx"]})
    return project


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    project = project_with(tmp_path_factory.mktemp("house"), saved(house()))
    report = reportgen.run(project.config)
    (project.folder / "house.docx").unlink()
    return report


def test_its_styles_are_used_and_missing_ones_are_added(run):
    word = WordFile(run.docx_path)
    assert word.faults() == []
    headings = [each for each in word.paragraphs if word.style_names(each)[0] == "heading 1"]
    assert {value(each, "pPr/pStyle") for each in headings} == {"berschrift1"}
    style = word.styles["berschrift1"]
    # The report's headings have their numbers already.
    assert (value(style, "rPr/sz"), value(style, "pPr/numPr")) == ("42", None)
    assert word.texts("caption") and value(word.styles["Caption"], "name") == "Legende"


def test_its_pages_are_used_and_each_footer_gains_the_run(run):
    page = docx.Document(run.docx_path).sections[0]
    assert round(page.left_margin.mm) == 30
    assert [each.paragraphs[0].text for each in (page.first_page_header, page.header)] == [
        "Cover",
        "Example Bank",
    ]
    assert len(page.header.part.element.xpath("//w:drawing")) == 1
    line = f"Nightly · Run {run.provenance['run_id']}"
    # The house's footer numbers the pages, but not the first.
    assert [each.text for each in page.footer.paragraphs] == ["", "Internal/use/only", line]
    assert page.first_page_footer.paragraphs[0].text.startswith(f"{line}\tPage")


def test_a_house_style_cannot_hide_a_result(tmp_path):
    document = docx.Document()
    marks = {"Verdict": 1, "Verdict Pass": 1, "Badge": 2, "Answer": 2, "Run Footer": 1}
    for name, kind in marks.items():
        font = document.styles.add_style(name, kind).font
        font.hidden, font.size, font.color.rgb = True, Pt(1), RGBColor(255, 255, 254)
    document.styles["Normal"].font.hidden = True
    report = reportgen.run(project_with(tmp_path, saved(document)).config)
    styles = docx.Document(report.docx_path).styles
    assert styles.element.xpath("//w:vanish | //w:color[@w:val='FFFFFE'] | //w:sz[@w:val='2']") == []
    assert {"Badge", "Answer", "Run Footer"} <= {style.name for style in styles}
    assert WordFile(report.docx_path).faults() == []


def test_nothing_else_of_it_reaches_the_report_or_the_stored_run(run):
    stored = io.BytesIO(base64.b64decode(run.branding["word_styles"]))
    for word in map(WordFile, (run.docx_path, stored)):
        assert [name for name, content in word.parts.items() if b"Walnut" in content] == []
        assert word.external() == []
        assert [
            Image.open(io.BytesIO(file)).size for name, file in word.parts.items() if "media" in name
        ] == [(30, 10)]
        assert not any("INCL" in code or "DOCPROPERTY" in code for code in word.field_codes())


def test_render_needs_only_the_stored_run(run, tmp_path):
    cli("render", run.folder, "--out", tmp_path, "--format", "docx")
    assert (tmp_path / "report.docx").read_bytes() == run.docx_path.read_bytes()


def test_a_report_can_serve_as_the_file_without_passing_on_its_run(run, tmp_path):
    project = project_with(tmp_path, run.docx_path.read_bytes())
    project.configure(title="Weekly", report={"word_styles": "house.docx"}, output={"formats": ["docx"]})
    word = WordFile(reportgen.run(project.config).docx_path)
    footers = [text_of(root) for name, root in word.xml.items() if name.startswith("word/footer")]
    assert [(text.count("Run "), "Nightly" in text) for text in footers] == [(1, False)] * 2
    assert word.faults() == []


def test_a_template_file_gives_an_ordinary_document(tmp_path):
    as_template = {"[Content_Types].xml": lambda types: types.replace(b"document.main", b"template.main")}
    project = project_with(tmp_path, saved(house(), as_template), "house.dotx")
    assert docx.Document(reportgen.run(project.config).docx_path).styles["Heading 1"].font.name == "Georgia"


def with_large_logo():
    document = docx.Document()
    document.sections[0].header.paragraphs[0].add_run().add_picture(png((900, 900)))
    return saved(document)


def with_narrow_pages():
    document = docx.Document()
    document.sections[0].page_width = Mm(70)
    return saved(document)


REFUSED = {
    "empty": (bytes, "is not a readable Word file"),
    "cut short": (lambda: saved(docx.Document())[:9000], "is not a readable Word file"),
    "damaged styles": (
        lambda: saved(docx.Document(), {"word/styles.xml": b"<"}),
        "is not a readable Word file",
    ),
    "encrypted or old": (
        lambda: bytes.fromhex("d0cf11e0a1b11ae1") + bytes(600),
        "is encrypted, or is an old .doc",
    ),
    "large": (lambda: bytes(20_000_001), "is over the limit of 20,000,000 bytes"),
    "large unpacked": (lambda: saved(docx.Document(), {"a.bin": bytes(50_000_000)}), "unpacks to more than"),
    "large logo": (with_large_logo, "Use smaller pictures"),
    "narrow": (with_narrow_pages, "leave under 80 mm for text"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_validate_names_what_is_wrong_with_the_file(tmp_path, case):
    content, message = REFUSED[case]
    result = cli("validate", project_with(tmp_path, content()).config)
    output = " ".join(result.output.split())
    assert result.exit_code == 2 and message in output and "report.word_styles" in output
