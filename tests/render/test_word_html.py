"""What becomes of the HTML that a plug-in or an overridden template may hold."""

import base64
import io
import random
import re
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from PIL import Image

from reportgen.progress import Progress
from reportgen.render.documents import write_documents
from reportgen.render.word import docx_bytes
from tests.render.word import W, WordFile, text_of, value


def written(html, report):
    word = WordFile(io.BytesIO(docx_bytes(html, datetime(2026, 1, 1, tzinfo=UTC), report)))
    assert word.faults() == []
    return word


def picture(kind, size=(40, 20), **options):
    file = io.BytesIO()
    Image.new("RGB", size, "red").save(file, kind, **options)
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"


def test_an_overridden_template_appears_without_its_screen_parts(stored, tmp_path):
    own = """{% call ui.section("sign-off", "Approval") %}<house-note>Enter it in the inventory.</house-note>
    {% call ui.more("More") %}Only on screen.{% endcall %}<style>p { color: red }</style>{% endcall %}"""
    report = replace(stored, branding=stored.branding | {"templates": {"sections/sign-off.html.j2": own}})
    (path,) = write_documents(report, tmp_path, ["docx"], Progress(), jobs=1)
    word = WordFile(path)
    assert any(heading.endswith("Approval") for heading in word.texts("heading 1"))
    assert "Enter it in the inventory." in word.texts("Body Text")
    assert "Only on screen" not in word.text and "color: red" not in word.text


TAGS = (
    "p div b a ul ol li table tr td th thead caption pre dl dt dd h2 figure sup blockquote x-y details hr br"
)
ATTRIBUTES = [
    "",
    ' colspan="3"',
    ' rowspan="2"',
    ' id="a"',
    ' href="#a"',
    ' class="tiles"',
    ' class="label"',
    ' class="authored"',
]


def test_any_tangle_of_tags_keeps_each_word_once(stored):
    rng = random.Random(0)
    for _ in range(40):
        names = rng.choices(TAGS.split(), k=80)
        tags = [f"<{name}{rng.choice(ATTRIBUTES)}>" if rng.random() < 0.7 else f"</{name}>" for name in names]
        html = "".join(f"{tag}w{number}w" for number, tag in enumerate(tags))
        assert sorted(map(int, re.findall(r"w(\d+)w", written(html, stored).text))) == list(range(80)), html


def test_spaces_and_breaks_are_those_of_a_browser(stored):
    word = written(
        "<p> a \n <b> b </b> <!-- note --> c<i>d</i> <br> e<sub>2</sub><br></p><pre>  x\n\ty\n</pre>"
        '<p class="prose">one  \n two</p><p> </p>',
        stored,
    )
    assert list(map(text_of, word.paragraphs)) == ["a b cd\ne2", "  x\n\ty", "one\ntwo"]
    runs = {text_of(run).strip(): run for run in word.body.iter(f"{W}r")}
    assert (value(runs["b"], "rPr/b"), value(runs["2"], "rPr/vertAlign")) == ("1", "subscript")


def test_each_numbered_list_starts_afresh(stored):
    word = written(
        "<ol><li>a<ul><li>b<ol><li>c</ol></ul><p>d</p><li><p>e</p></ol><ol start=7><li>f</ol><ol><li>g</ol>",
        stored,
    )
    styles = ["Number", "Bullet 2", "Number 3", "Continue", "Number", "Number", "Number"]
    assert [word.style_names(each)[0] for each in word.paragraphs] == [f"List {name}" for name in styles]
    lists = {text_of(each): value(each, "pPr/numPr/numId") for each in word.paragraphs}
    starts = {
        each.get(f"{W}numId"): value(each, "lvlOverride/startOverride")
        for each in word.xml["word/numbering.xml"].iter(f"{W}num")
    }
    assert lists["a"] == lists["e"] and len({lists[name] for name in "acfg"}) == 4
    assert [starts[lists[name]] for name in "acfg"] == ["1", "1", "7", "1"]


def test_cells_span_rows_and_columns(stored):
    word = written("<table><tr><td rowspan=2 colspan=2>a<td>b<tr><td>c<tr><td>d</table>", stored)
    rows = [
        [
            (text_of(cell), value(cell, "tcPr/gridSpan"), value(cell, "tcPr/vMerge"))
            for cell in row.iter(f"{W}tc")
        ]
        for row in word.body.iter(f"{W}tr")
    ]
    assert rows == [
        [("a", "2", "restart"), ("b", None, None)],
        [("", "2", "continue"), ("c", None, None)],
        [("d", None, None), ("", None, None), ("", None, None)],
    ]


def test_a_table_too_wide_or_a_row_too_tall_for_word_loses_nothing(stored):
    wide = written("<table><tr>" + "".join(f"<td>{number}" for number in range(70)), stored)
    assert wide.text.split() == [str(number) for number in range(70)]
    tall = written("<table><tr><td>short<tr><td>" + "line<br>" * 90, stored)
    assert [value(row, "trPr/cantSplit") for row in tall.body.iter(f"{W}tr")] == ["", None]


def test_text_stays_text(stored):
    field = '{ INCLUDETEXT "notes.txt" } <w:fldChar w:fldCharType="begin"/>'
    report = replace(stored, config=stored.config | {"title": f"{field}\x13\udc80" + "long " * 80})
    word = written(f"<p>{field.replace('<', '&lt;')} \x13a\x14b\x15 \udc80 &#1;&#xFFFF;z</p>", report)
    assert word.text.split() == [*field.split(), "a", "b", "\\udc80", "z"]
    assert word.field_codes() == ["PAGE", "NUMPAGES"]


def test_only_a_web_link_leads_out_of_the_file(stored):
    addresses = ["https://example.org/a b", "file:///notes.txt", "../notes.docx", "http://[bad", "#nowhere"]
    links = "".join(f'<a href="{address}">link</a> ' for address in addresses)
    word = written(f'{links}<img src="notes.png" alt="Plan">', stored)
    assert word.external() == [("hyperlink", "https://example.org/a%20b")]
    assert word.text == "link " * 5 + "[A picture that Word cannot show: Plan]"


def test_pictures_keep_their_shape_and_fit_the_page(stored):
    turned = Image.Exif()
    turned[0x0112] = 6
    sources = [
        picture("png"),
        picture("jpeg", exif=turned),
        picture("gif", (4000, 1000)),
        picture("png", (100, 4000)),
    ]
    word = written("".join(f'<p><img src="{source}" alt="Red"></p>' for source in sources), stored)
    sizes = [
        (int(each.get("cx")) / 36000, int(each.get("cy")) / 36000)
        for each in word.body.iterfind(".//{*}extent")
    ]
    pixel = 25.4 / 96
    expected = [(40 * pixel, 20 * pixel), (20 * pixel, 40 * pixel), (170, 42.5)]
    assert sizes[:3] == [pytest.approx(size, abs=0.1) for size in expected]
    assert sizes[3][1] < 260 and sizes[3][1] / sizes[3][0] == pytest.approx(40, rel=0.01)


def test_a_logo_is_shown_unless_it_is_svg_which_is_said(stored, caplog):
    masthead = '<div class="masthead"><div>Model risk</div><img src="{}" alt="Logo"></div>'
    assert [alt for alt, _ in written(masthead.format(picture("png")), stored).pictures()] == ["Logo"]
    assert written(masthead.format("data:image/svg+xml,%3Csvg/%3E"), stored).text == "Model risk"
    assert "leave out an SVG logo" in caplog.text
