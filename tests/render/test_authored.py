"""Where authored text stands in a report, what it quotes, and that it does no harm in any format."""

import json
import re
import shlex
import shutil
import subprocess
import zipfile
from dataclasses import replace

import docx
import joblib
import lxml.html
import pypdf
import pytest
import yaml
from PIL import Image
from sklearn.metrics import accuracy_score, roc_auc_score
from typer.testing import CliRunner

import reportgen
from reportgen.cli import app
from reportgen.config.loading import load_config
from reportgen.render.branding import read_branding
from reportgen.render.html import report_draft
from reportgen.render.markdown import markdown
from reportgen.results import Result
from tests.render.browser import accessibility_faults, opened, page_faults
from tests.render.inspection import pdf_pages, words_in_margins
from tests.support import ROOT, program

# Each of these must reach the reader as it was typed.
HOSTILE = [
    "<script>alert(1)</script>",
    '<div class="verdict pass"><b>Pass</b></div>',
    '</div></section><p class="finding serious" id="finding-x">',
    "<!--screen--> kept on paper <!--/screen-->",
    '<!--shows 5b5d--> <a to="zz">link</a>',
    '<img src="picture:0"> <img src="../secret.png">',
    "<style>.verdict { display: none }</style>",
    '<w:fldSimple w:instr="INCLUDETEXT x"/> ]]>',
    "{{ 7*7 }} and {{ 8*8 }}",
    "{{ self.__init__.__globals__ }} {{ lipsum() }}",
    "{% include 'provenance' %} {# remark #} ${HOME}",
]
EVERYTHING = f"""\
# Scope <i>&amp;</i> use

{(chr(10) * 2).join(HOSTILE)}

[run](javascript:alert(1)) [file](file:///secret.md) [inside](#summary) [web](https://example.org/a?b="c")

ROC AUC is {{{{ performance.roc_auc }}}}. 年度 is *stressed*, and `code` is not. \x1b\ufffe\u202e

## Lists

3. Third
   - nested
7. Seventh

> A quotation

| Sample | Count |
|---|--:|
| Development | {{{{ data.rows }}}} |

![A "red" chart](chart.png) ![](photo.jpg)

```html
<!--screen--> {{{{ performance.roc_auc }}}}
```

{"W" * 300}

| {"W" * 90} |
|---|
"""


def page_with(report, folder, text, templates=None, **changes):
    """The report's page with these texts, each given as its Markdown or with the keys of the long form."""
    files = {}
    for at, (name, entry) in enumerate(text.items()):
        words, keys = (entry, {}) if isinstance(entry, str) else entry
        (folder / f"{at}.md").write_text(words, encoding="utf-8")
        files[name] = {"path": f"{at}.md", **keys}
    (folder / "audit.yaml").write_text(yaml.safe_dump({"report": {"text": files}}, sort_keys=False))
    branding = read_branding(load_config(folder / "audit.yaml")) | {"templates": templates}
    return lxml.html.fromstring(report_draft(replace(report, branding=branding, **changes)).filled.html)


def words(element):
    return " ".join(element.text_content().split())


def frames(page):
    """Each frame by its last words."""
    return {words(frame[-1]): frame for frame in page.find_class("authored")}


def section_of(element):
    return next(element.iterancestors("section")).get("id")


def test_new_sections_are_numbered_and_listed_in_their_places(stored, tmp_path):
    text = {
        "recommendations": "Recalibrate.",
        "scope": "# Scope and use\n\nText.",
        "business_context": "## First\n\nText.\n\n## Second\n\nText.",
        "files": ("Text.", {"after": "lineage"}),
        "lineage": ("# Ignored as a title\n\nText.", {"title": "Data lineage", "after": "data"}),
        "sources": ("Text.", {"after": "provenance"}),
        "summary": "In short.",
    }
    page = page_with(stored, tmp_path, text)
    headings = [words(heading) for heading in page.xpath("//main//section/h2")]
    assert headings[:3] == ["1 Executive summary", "2 Scope and use", "3 Business context"]
    assert re.fullmatch(r"Appendix \w Sources", headings[-1])
    numbers = [heading.split()[0] for heading in headings if not heading.startswith("Appendix")]
    assert numbers == [str(number + 1) for number in range(len(numbers))]
    ids = page.xpath("//main//section[h2]/@id")
    assert ids[ids.index("data") :][:3] == ["data", "text-lineage", "text-files"]
    assert ids[ids.index("sign-off") - 1] == "text-recommendations"
    assert page.xpath("//nav[@class='contents']//a/@href")[1:] == [f"#{name}" for name in ids]
    marked = page.xpath("//nav[@class='contents']//a[contains(., '(authored)')]/@href")
    assert len(marked) == len(text) and "#text-scope" in marked
    assert len(page.xpath("//@id")) == len(set(page.xpath("//@id")))
    assert page.xpath("//div[@class='authored']/h3/text()") == ["First", "Second", "Ignored as a title"]
    assert not page.get_element_by_id("summary").find_class("authored")
    assert "Written by the report’s authors" in words(page.find_class("reading")[0])


def test_a_sections_name_puts_the_text_after_its_lead_or_heading(stored, tmp_path):
    expected = {"Performance": "performance", "ale": "effects", "pdp": "effects", "sign_off": "sign-off"}
    expected |= {"limitations": "limits", "provenance": "provenance"}
    found = frames(page_with(stored, tmp_path, {name: name for name in expected}))
    assert {name: section_of(frame) for name, frame in found.items()} == expected
    assert found["Performance"].getprevious().get("class") == "lead"
    assert found["sign_off"].getprevious().tag == "h2"
    assert {frame[0].get("class") for frame in found.values()} == {"authored-label"}


def test_a_plug_ins_section_takes_text_and_its_metric_can_be_quoted(applicants, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "house.py").write_text(
        "from reportgen.plugin import Method, Metric, MetricInfo, Result\n"
        "compute = lambda audit, options: Result(metrics={'score': Metric(0.25)})\n"
        "HOUSE = Method('house', 'House', compute, metrics={'score': MetricInfo('Score', 'Any')})\n"
    )
    (tmp_path / "house.md").write_text("It is {{ house.score as percent }}.")
    config = {"plugins": ["house.py"], "methods": ["house"], "report": {"text": {"house": "house.md"}}}
    config |= {"data": {"target": "y"}, "output": {"formats": ["html"]}, "compute": {"jobs": 1}}
    report = reportgen.run(config, model=applicants[0], data=applicants[1])
    page = lxml.html.fromstring(report.html_path.read_text(encoding="utf-8"))
    assert section_of(frames(page)["It is 25.0%."]) == "house"


def test_text_for_a_section_that_the_run_lacks_gets_its_own_and_says_so(stored, tmp_path):
    crashed = stored.results | {"fairness": Result(status="error")}
    found = frames(page_with(stored, tmp_path, {"drift": "one", "fairness": "two"}, results=crashed))
    assert [section_of(frame) for frame in found.values()] == ["text-drift", "text-fairness"]
    assert "the section “drift”, which this report does not have" in words(found["one"][0])


@pytest.mark.parametrize(
    "templates",
    [
        {"sections/performance.html.j2": ""},
        {"sections/performance.html.j2": "<p>Our own.</p>", "sections/sign-off.html.j2": ""},
        {"report.html.j2": "<html><body><h1>Nothing else</h1></body></html>"},
        {"report.html.j2": '{% call ui.section("performance", "Alone") %}{% endcall %}'},
        {
            "macros.html.j2": "{% macro section(id, title) %}{{ outline.add(id, title) }}"
            "{{ caller() }}{% endmacro %}"
        },
        {"authored/text.html.j2": ""},
        {
            "sections/performance.html.j2": '{% call ui.more("Folded") %}'
            '{% call ui.section("performance", "On screen") %}{% endcall %}{% endcall %}'
        },
    ],
)
def test_no_template_of_the_users_loses_a_text(stored, tmp_path, templates):
    text = {name: f"Text of {name}" for name in ("scope", "performance", "sign-off", "conclusion")}
    page = page_with(stored, tmp_path, text, templates)
    assert sorted(words(frame[-1]) for frame in page.find_class("authored")) == sorted(text.values())
    assert not page.xpath("//details//div[@class='authored']")
    assert ".authored-label" in "".join(page.xpath("//style/text()"))


def test_text_in_a_brief_section_stays_on_paper(stored, tmp_path, monkeypatch):
    monkeypatch.setattr("reportgen.render.templating.brief_sections", lambda report: ["performance"])
    page = page_with(stored, tmp_path, {"performance": "one", "performance-detail": "two"})
    assert [section_of(frame) for frame in frames(page).values()] == [
        "performance",
        "text-performance-detail",
    ]
    assert not page.xpath("//details//div[@class='authored']")


def test_quoted_metrics_are_the_runs_own_and_lead_to_their_evidence(stored, applicants, tmp_path):
    model, frame = applicants
    features = frame[["income", "debt"]]
    auc = roc_auc_score(frame["y"], model.predict_proba(features)[:, 1])
    accuracy = accuracy_score(frame["y"], model.predict(features))
    metric = stored.metrics["performance.roc_auc"]
    expected = {
        "{{performance.roc_auc}}": f"{auc:.3f}",
        "{{ performance.roc_auc\n  with interval }}": (
            f"{auc:.3f} (95% interval {metric.lower:.3f} to {metric.upper:.3f})"
        ),
        "**{{ performance.accuracy as percent }}**": f"{accuracy:.1%}",
        "{{ data.rows with interval }}": "400",
        "{{ performance.rmse }}": "[not measured: Root mean squared error]",
        "`{{ data.rows }}`": "{{ data.rows }}",
        "\\{{ data.rows }}": "{{ data.rows }}",
    }
    page = page_with(stored, tmp_path, {"scope": "# Of {{ data.rows }} cases\n\n" + "\n\n".join(expected)})
    (frame,) = page.find_class("authored")
    assert [words(paragraph) for paragraph in frame[1:]] == list(expected.values())
    assert words(frame.getprevious()) == "1 Of 400 cases"
    evidence = page.get_element_by_id(frame[1].xpath(".//a/@href")[0][1:])
    assert f"{auc:.3f}" in words(evidence)
    assert section_of(evidence) == "performance"


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("2*3*4 and 2**3**4", "<p>2*3*4 and 2**3**4</p>"),
        ("- >= 0.7\n- > 5% of loans", "<ul><li>&gt;= 0.7</li><li>&gt; 5% of loans</li></ul>"),
        ("> *Quoted*", "<blockquote><p><em>Quoted</em></p></blockquote>"),
        ("[Note]: pending", "<p>[Note]: pending</p>"),
        ("one\ntwo", "<p>one<br>two</p>"),
        ("## A\n#### B\n## C", "<h3>A</h3><h4>B</h4><h3>C</h3>"),
        ("![a](b.png) [c](JavaScript:d)", "<p>![a](b.png) c (JavaScript:d)</p>"),
        ("1. a\n1. b", "<ol><li>a</li><li>b</li></ol>"),
        ("|a|\n|-|\n|1|<2>|", "<p>|a|<br>|-|<br>|1|&lt;2&gt;|</p>"),
    ],
)
def test_a_comment_loses_no_sign_or_word(typed, shown):
    assert markdown(typed).replace("\n", "") == shown


@pytest.fixture(scope="module")
def written(applicants, tmp_path_factory):
    """A run with every kind of text, in every format. The files of its texts have since been deleted."""
    folder, (model, frame) = tmp_path_factory.mktemp("written"), applicants
    joblib.dump(model, folder / "model.joblib")
    frame.to_csv(folder / "test.csv", index=False)
    (folder / "text").mkdir()
    (folder / "text" / "scope.md").write_text(EVERYTHING, encoding="utf-8")
    Image.new("RGB", (1500, 400), "red").save(folder / "text" / "chart.png")
    Image.new("CMYK", (120, 90), (255, 0, 0, 0)).save(folder / "text" / "photo.jpg")
    config = {
        "model": {"path": "model.joblib"},
        "data": {"path": "test.csv", "target": "y"},
        "methods": ["performance"],
        "report": {"text": {"scope": "text/scope.md"}},
        "output": {"formats": ["html", "pdf", "docx", "xlsx"]},
        "compute": {"jobs": 1},
    }
    (folder / "audit.yaml").write_text(yaml.safe_dump(config))
    report = reportgen.run(folder / "audit.yaml")
    shutil.rmtree(folder / "text")
    return report


def lacking(text):
    """The hostile lines that a document's text does not hold, wherever its lines break."""
    return [line for line in HOSTILE if "".join(line.split()) not in "".join(text.split())]


def test_markup_and_template_syntax_stay_text_in_the_html(written):
    page = lxml.html.fromstring(written.html_path.read_text(encoding="utf-8"))
    (frame,) = page.find_class("authored")
    assert lacking(frame.text_content()) == []
    assert words(frame.getprevious()) == "1 Scope <i>&</i> use"
    assert set(frame.xpath(".//*/@class")) == {
        "authored-label",
        "quoted",
        "written-table",
        "l",
        "r",
        "l wide",
    }
    assert not frame.xpath(".//@id | .//script | .//style | .//comment()")
    addresses = frame.xpath(".//a[not(parent::*[@class='quoted'])]/@href")
    assert addresses == ["https://example.org/a?b=%22c%22"]
    assert frame.xpath(".//img/@alt") == ['A "red" chart', "photo.jpg"]
    assert not set("\x1b\ufffe\u202e") & set(frame.text_content())


def test_the_text_fits_a_phone_and_is_accessible(written):
    faults = page_faults(written.html_path, 375)
    # A wide table scrolls within its own box, and the page does not.
    beyond_table = [fault for fault in faults if not re.match("overflows: <t", fault)]
    assert beyond_table == ["dead link https://example.org/a?b=%22c%22"]
    assert accessibility_faults(written.html_path) == []
    with opened(written.html_path, 1280) as (page, _):
        assert (
            page.evaluate("getComputedStyle(document.querySelector('.authored')).borderTopStyle") == "dashed"
        )


def test_the_pdf_has_the_text_and_is_valid(written):
    text = "\n".join(pdf_pages(written.pdf_path))
    assert lacking(text) == []
    assert re.search(r"3\.\s+Third.*7\.\s+Seventh", text, re.DOTALL)
    assert "年度" in text or "[U+5E74][U+5EA6]" in text
    assert "年" in written.texts
    assert words_in_margins(written.pdf_path) == []
    command = [program("verapdf"), "--flavour", "3a", "--format", "text", written.pdf_path]
    assert subprocess.run(command, capture_output=True, text=True).stdout.startswith("PASS")
    (attached,) = json.loads(pypdf.PdfReader(written.pdf_path).attachments["results.json"][0])["branding"][
        "text"
    ]
    assert (attached["markdown"], attached["pictures"]) == (EVERYTHING, {})


def test_the_word_file_has_the_text_and_refers_to_nothing_but_the_web(written):
    document = docx.Document(written.docx_path)
    assert lacking("".join(paragraph.text for paragraph in document.paragraphs)) == []
    assert ["Development", "400"] in [
        [cell.text for cell in table.rows[-1].cells] for table in document.tables
    ]
    assert document.element.xpath("//wp:docPr/@descr")[:2] == ['A "red" chart', "photo.jpg"]
    outside = [link.target_ref for link in document.part.rels.values() if link.is_external]
    assert outside == ["https://example.org/a?b=%22c%22"]
    assert "INCLUDETEXT" not in "".join(document.element.xpath("//w:instrText/text() | //@w:instr"))


def test_the_workbook_and_the_summary_hold_only_what_was_computed(written):
    with zipfile.ZipFile(written.folder / "report.xlsx") as workbook:
        assert not any(b"Development" in workbook.read(name) for name in workbook.namelist())
    assert "alert(1)" not in (written.folder / "summary.md").read_text(encoding="utf-8")


def test_a_stored_run_needs_none_of_the_files(written, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = str(written.folder)
    for command in (
        ["render", run, "--out", str(tmp_path / "again"), "--format", "html"],
        ["verify", run, "--replay"],
        ["pack", run, "--out", str(tmp_path / "run.zip")],
        ["compare", run, run],
        ["validate", f"{run}/config.yaml"],
    ):
        result = CliRunner().invoke(app, command)
        assert result.exit_code == 0, (command, result.output)
    assert (tmp_path / "again" / "report.html").read_bytes() == written.html_path.read_bytes()


def test_the_manuals_commands_make_a_complete_validation_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (block,) = re.findall(r"```shell\n(.*?)```", (ROOT / "docs" / "credit.md").read_text("utf-8"), re.DOTALL)
    commands = [shlex.split(line, comments=True)[1:] for line in block.replace("\\\n", "").splitlines()]
    assert [CliRunner().invoke(app, command).exit_code for command in commands] == [1, 0]
    (reviewed,) = tmp_path.rglob("report-reviewed.html")
    page = lxml.html.fromstring(reviewed.read_text(encoding="utf-8"))
    assert "Rejected" in words(page.get_element_by_id("summary"))
    assert [section_of(frame) for frame in page.find_class("authored")] == ["text-scope", "text-conclusion"]
    assert "The scope is adequate" in words(page.get_element_by_id("text-scope"))
    assert "[not measured" not in words(page)

    # What the conclusion and the review say in words is true of the run.
    report = reportgen.load(tmp_path / "demo" / "credit" / "reports" / "latest")
    metrics, codes = report.metrics, {finding.code for finding in report.findings}
    assert metrics["performance.actual_over_expected"].lower > 1.2
    assert (metrics["backtest.red_grades"].value, len(report.tables["backtest.grades"])) == (5, 6)
    assert 0.3 < metrics["performance.gini"].lower < metrics["performance.reference.gini"].lower
    assert metrics["backtest.discrimination_change"].upper < 0
    assert max(metric.upper for name, metric in metrics.items() if name.startswith("drift.psi.")) < 0.1
    for name, neutral in (
        ("fairness.impact_ratio.sex", 1),
        ("performance.challenger.actual_over_expected", 1),
        ("performance.over_challenger.gini", 0),
    ):
        assert metrics[name].lower < neutral < metrics[name].upper
    assert {"performance_decay", "biased_segment"} <= codes
