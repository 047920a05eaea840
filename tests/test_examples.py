"""The five examples, run as a user runs them and read as a reviewer reads them."""

import json
import re
import shutil
import subprocess
import sys
from itertools import pairwise

import joblib
import numpy as np
import pandas as pd
import pypdf
import pytest

import reportgen
from reportgen.commands.demo import EXAMPLES
from reportgen.render.paper import for_paper
from reportgen.wording import quoted
from tests.render.browser import accessibility_faults, page_faults
from tests.render.inspection import figure_faults, pdf_pages, words_in_margins
from tests.render.rule_links import rule_link_faults
from tests.render.saved import downloads
from tests.render.stored_numbers import unexplained
from tests.render.word import WordFile, differences_from_pdf
from tests.support import program


def command(*arguments):
    done = subprocess.run([sys.executable, "-m", "reportgen", *arguments], capture_output=True, text=True)
    # The census example fails its policy once its waiver has lapsed.
    expected = (1,) if {"credit", "claims"} & set(arguments) else (0, 1) if "census" in arguments else (0,)
    assert done.returncode in expected, done.stderr
    return done


@pytest.fixture(scope="module", params=EXAMPLES)
def demo(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    done = command("demo", request.param, "--out", folder)
    return done, reportgen.load(folder / request.param / "reports" / "latest")


@pytest.fixture
def report(demo):
    return demo[1]


def test_the_demo_ends_by_printing_where_its_documents_are(demo):
    done, report = demo
    assert done.stdout.splitlines()[-2:] == [f"HTML: {report.html_path}", f"PDF:  {report.pdf_path}"]
    # A log gets a plain line for each stage. A library may add one of its own.
    assert re.findall(r"^(\w+): done in [\d.]+ s$", done.stderr, re.M)[-2:] == ["figures", "documents"]
    assert not re.search(r"Traceback|\x1b|^Error:", done.stderr, re.M), done.stderr
    assert not report.crashed


def test_page_one_holds_the_whole_summary(report):
    first, second, *_ = pdf_pages(report.pdf_path)
    assert second.startswith("Contents")
    titles = [found.title for found in report.findings if found.about == "model"]
    for expected in (report.config["title"], "test.csv", *titles[:5]):
        assert expected in first or quoted(expected) in first
    assert all(verdict.id in first for verdict in report.verdicts if verdict.outcome != "pass")


def test_page_one_shows_each_figure_that_the_policy_judges(report):
    first = pdf_pages(report.pdf_path)[0]
    judged = [rule for rule in report.config["policy"] if rule["metric"] or rule["max_importance_share"]]
    assert judged
    for rule in judged:
        limits = (rule["min"], rule["max"], rule["max_importance_share"])
        least, *_ = (limit for limit in limits if limit is not None)
        written = f"({least:g}|{100 * least:g}%)"
        assert re.search(rf"(minimum|maximum|limits) {written}", first), rule["id"]
    assert "R²" in first or "performance.r2" not in [rule["metric"] for rule in judged]


def test_the_contents_name_each_standard_topic(report):
    contents = pdf_pages(report.pdf_path)[1].partition("How to read")[0].lower()
    is_scorecard = report.config["report"]["kind"] == "scorecard"
    topics = "coefficients|points|cut-off" if is_scorecard else "ice|ale|interactions|surrogate"
    topics += "|performance|calibration|back-testing|feature importance|pdp"
    topics += "|robustness|stress tests|shap|drift|benchmarking|data quality|limitations|glossary|tests"
    topics += "|sign-off" + "|fairness" * bool(report.ok("fairness"))
    assert [topic for topic in topics.split("|") if not re.search(rf"\b{topic}\b", contents)] == []


def test_the_five_core_methods_are_drawn_under_their_own_names(report):
    paper = for_paper(report.html_path.read_text("utf-8"))
    expected = {"importance": ["permutation importance"]}
    # A scorecard's effects are its points table.
    if report.config["report"]["kind"] != "scorecard":
        expected |= {
            "effects": [
                "partial dependence",
                "individual conditional expectation",
                "accumulated local effects",
            ],
            "surrogate": ["surrogate tree", "r²"],
        }
    for section, names in expected.items():
        body = paper.partition(f'<section id="{section}"')[2].partition("</section>")[0]
        assert "<figure" in body
        assert [name for name in names if name not in " ".join(body.lower().split())] == []


def test_the_examples_show_the_points_and_the_alternatives(report):
    """Not a parameter of `demo`, which would run these two examples again."""
    name = report.folder.parent.parent.name
    assert ("Less discriminatory alternatives" in " ".join(pdf_pages(report.pdf_path))) == (name == "census")
    if name == "credit":
        loans = pd.read_csv(report.folder.parent.parent / "test.csv")
        model = joblib.load(report.folder.parent.parent / "model.joblib")
        scores, probabilities = added_up_from_the_pdf(report, loans)
        assert (scores == loans["score"]).all()
        assert np.allclose(probabilities, model.predict_proba(loans)[:, 1], atol=1e-5)


def added_up_from_the_pdf(report, loans):
    """Each loan's score and probability, by the printed table and formula alone."""
    command = [program("pdftotext"), "-layout", report.pdf_path, "-"]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    table = text.partition("Points table")[2].partition("A worked example")[0]
    scores = pd.Series(int(re.search(r"Base points +(\d+)", table)[1]), loans.index)
    for feature in report.features:
        column, bins = loans[feature], 0
        for band, points in re.findall(rf"^{re.escape(report.label(feature))}  +(.+?)  +(\d+) ", table, re.M):
            if column.dtype.kind not in "if":
                # A long name goes on in the next line.
                holds = (column == band) if band in set(column) else column.str.startswith(band)
            else:
                low, *high = map(int, re.findall(r"\d+", band))
                ends = {"under": (-np.inf, low - 1), "more": (low, np.inf)}
                holds = column.between(
                    *next((ends[word] for word in ends if word in band), (low, *high, low)[:2])
                )
            scores, bins = scores + int(points) * holds, bins + holds
        assert (bins == 1).all(), feature
    formula = r"1 / \(1 \+ exp\(\(score − ([\d.]+)\) / ([\d.]+)\)\)"
    offset, factor = map(float, re.search(formula, " ".join(table.split())).groups())
    return scores, 1 / (1 + np.exp((scores - offset) / factor))


def test_rows_are_called_by_the_unit(report):
    text = re.sub(r"(?s)<(style|script|pre).*?</\1>|<[^>]*>", " ", report.html_path.read_text("utf-8"))
    assert report.unit.count(report.metrics["data.rows"].value) in text
    assert re.findall(r"(?i).{0,40}\b(?<!No )rows?\b.{0,40}", text) == []


def test_each_rule_leads_to_its_own_figure(report):
    assert rule_link_faults(report) == []


def test_the_pdf_is_short(report):
    most = {"bike": 17, "census": 24, "claims": 15, "credit": 20, "wine": 17}
    assert len(pdf_pages(report.pdf_path)) <= most[report.folder.parent.parent.name]


def test_the_pdf_can_be_navigated_and_traced(report):
    pages, reader = pdf_pages(report.pdf_path), pypdf.PdfReader(report.pdf_path)
    assert all(report.provenance["run_id"] in page for page in pages)
    sign_off = int(re.search(r"Sign-off[ .]*(\d+)", pages[1])[1])
    assert "Independent reviewer" in pages[sign_off - 1]
    assert sign_off <= 25
    assert any("Sign-off" in entry.title for entry in reader.outline[1] if not isinstance(entry, list))
    attached, stored = (
        json.loads(reader.attachments["results.json"][0]),
        json.loads((report.folder / "results.json").read_bytes()),
    )
    assert attached["verdicts"] == stored["verdicts"]
    assert attached["findings"] == [found | {"subjects": {}} for found in stored["findings"]]
    for method, result in attached["results"].items():
        assert (result["metrics"], result["tables"]) == (stored["results"][method]["metrics"], {})
    assert reader.attachments["config.yaml"] == [(report.folder / "config.yaml").read_bytes()]
    assert words_in_margins(report.pdf_path) == []


def test_the_pdf_is_valid_pdfa(report):
    arguments = [program("verapdf"), "--flavour", "3a", "--format", "text", "--verbose", report.pdf_path]
    done = subprocess.run(arguments, capture_output=True, text=True)
    assert done.stdout.startswith("PASS"), done.stdout + done.stderr


def test_the_word_file_has_the_headings_numbers_and_figures_of_the_pdf(report, tmp_path):
    command("render", report.folder, "--out", tmp_path, "--format", "docx")
    assert differences_from_pdf(tmp_path / "report.docx", report.pdf_path) == []
    word = WordFile(tmp_path / "report.docx")
    assert word.faults() == [] and len(word.pictures()) > 5


def test_no_label_is_clipped_or_overlaps_another(report):
    assert figure_faults(report)[0] == []


@pytest.mark.parametrize("width", [375, 1400])
def test_the_html_stands_alone_and_fits_the_screen(report, width):
    assert page_faults(report.html_path, width) == []


def test_each_figure_offers_the_numbers_of_the_results(report):
    results = json.loads((report.folder / "results.json").read_bytes())
    files = downloads(report.html_path.read_text("utf-8"))
    figures = {name: rows for name, rows in files.items() if name.startswith("figure")}
    assert len(figures) > 20
    assert unexplained(figures, results) == []
    # The comparison can fail: a value that is rounded, or belongs to the next row, is noticed.
    name = next(name for name, rows in figures.items() if len(rows) > 5 and rows[0][-1].endswith("(upper)"))
    header, *rows = figures[name]
    rounded = [[*row[:-1], round(row[-1], 3)] for row in rows if row[-1] != ""]
    shifted = [[*row[:-1], other[-1]] for row, other in pairwise(rows)]
    assert all(unexplained({name: [header, *wrong]}, results) for wrong in (rounded, shifted))


def test_the_html_is_accessible(report):
    assert accessibility_faults(report.html_path) == []


@pytest.mark.parametrize("demo", ["wine"], indirect=True)
def test_render_gives_the_same_bytes_from_the_results_alone(report, tmp_path):
    for name in ("model.joblib", "test.csv", "train.csv"):
        (report.folder.parent.parent / name).unlink()
    (tmp_path / "run").mkdir()
    shutil.copy(report.folder / "results.json", tmp_path / "run")
    command("render", tmp_path / "run", "--out", tmp_path / "again")
    assert (tmp_path / "again" / "report.html").read_bytes() == report.html_path.read_bytes()
    assert pdf_pages(tmp_path / "again" / "report.pdf") == pdf_pages(report.pdf_path)
