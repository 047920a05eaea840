"""One report on names, levels and values that break other tools, with the owner's branding."""

import base64
import html

import numpy as np
import pandas as pd
import pypdf
import pytest
from PIL import Image

import reportgen
from reportgen.methods.effects.view import panels as effects
from reportgen.render import fonts
from reportgen.render.figures.layout import for_a_page
from tests.render.browser import page_faults
from tests.render.inspection import drawn_texts, figure_faults, pdf_pages, words_in_margins
from tests.support import absent

LEVELS = ["A$$", "<b>x", "_other", "=1+1"]
LONG = "a_name_without_any_spaces_" * 5
TITLE = 'Q3 </style><script>alert("x")</script> {{ 7 * 7 }}'
ROWS = 484


def awkward_frame():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "âge": np.where(np.arange(ROWS) % 10, rng.integers(18, 90, ROWS), np.nan),
            "年龄": rng.normal(size=ROWS),
            "$kind$": rng.choice(LEVELS, ROWS),
            "currency": [f"C{at % 120}" for at in range(ROWS)],
            "tiny": 1 + rng.integers(0, 9, ROWS) * 1e-5,
            "flag": rng.random(ROWS) < 0.3,
            "same": 1,
            "tail": np.tile([*range(1, 121), 467], 4),
            LONG: rng.lognormal(12, 1.5, ROWS),
        }
    )


def model(rows):
    levels = (rows["$kind$"] == "A$$") * 3 + rows["currency"].astype(str).str[1:].astype(int) / 60
    numbers = rows["âge"].fillna(120) / 20 + (rows["tiny"] - 1) * 3e4 + rows["tail"] / 50 + np.log(rows[LONG])
    return levels + numbers + rows["年龄"] * (1 + rows["flag"])


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("awkward")
    Image.new("RGB", (60, 20), "teal").save(folder / "logo.png")
    (folder / "ours" / "sections").mkdir(parents=True)
    (folder / "ours" / "sections" / "sign-off.html.j2").write_text(
        '{% call ui.section("sign-off", "Approval") %}'
        "<p>Form 12 for {{ report.config.title }}</p>{% endcall %}"
    )
    frame = awkward_frame()
    frame["y"] = model(frame) + np.random.default_rng(1).normal(size=ROWS)
    pairs = {"pairs": [["âge", "$kind$"], ["currency", "flag"]]}
    config = {
        "title": TITLE,
        "data": {"target": "y"},
        "methods": {
            "pdp": pairs,
            "ale": pairs,
            "ice": {},
            "importance": {},
            "surrogate": {},
            "segments": {},
            "shapley": {"rows": 10, "background": 20},
        },
        "report": {
            "organisation": "<i>Bank</i>",
            "logo": str(folder / "logo.png"),
            "accent": "#0a5d4a",
            "paper": "letter",
            "templates": str(folder / "ours"),
        },
    }
    return reportgen.run(config, out=folder / "reports", model=model, data=frame)


@pytest.fixture(scope="module")
def figures(report):
    return figure_faults(report)


@pytest.fixture
def all_fonts():
    if fonts.coverage("年龄").undrawable:
        absent("no installed font has Chinese letters")


def test_users_text_stays_text_in_the_html(report):
    page = report.html_path.read_text(encoding="utf-8")
    assert not any(markup in page for markup in ("<script>alert", "<b>x", "<i>Bank"))
    assert page.count("</style>") == 1
    assert all(text in html.unescape(page) for text in (TITLE, "<i>Bank</i>", "A$$", "âge", "年龄"))


def test_users_text_is_as_typed_in_the_pdf(report, all_fonts):
    text = " ".join(pdf_pages(report.pdf_path))
    assert all(typed in text for typed in ("{{ 7 * 7 }}", "<i>Bank</i>", "A$$", "$kind$", "âge", "年龄"))
    assert words_in_margins(report.pdf_path) == []


def test_users_text_is_as_typed_in_the_figures(figures, all_fonts):
    faults, shown = figures
    assert faults == []
    assert {*LEVELS, "$kind$", "âge", "年龄", "True", "False", "missing"} <= shown


def test_the_page_fits_a_phone(report):
    assert page_faults(report.html_path, 375) == []


def chart(report, name):
    view = effects.build(report)
    return next(panel.chart for panel in view.major + view.minor if panel.description.feature == name)


def test_values_that_differ_in_the_fifth_decimal_get_distinct_ticks(report):
    texts, _ = drawn_texts(for_a_page(chart(report, "tiny")).sheet)
    assert len({text for text, _ in texts if text.startswith("1.0000")}) >= 2


def test_the_leading_levels_are_drawn_and_the_rest_counted(report):
    assert "15 common categories are drawn; 105 more are not." in report.html_path.read_text("utf-8")


def test_a_constant_feature_gets_a_note(report):
    assert "same is constant in this data" in report.html_path.read_text("utf-8")


def test_an_outlier_leaves_both_curves_on_one_axis_over_the_data(report):
    figure = chart(report, "tail")
    ale, pdp = figure.panels[0].series
    assert ale.keys[-1] == pdp.keys[-1] == 467
    assert {"ALE", "PDP", "Data"} <= {text for text, _ in drawn_texts(for_a_page(figure).sheet)[0]}


def test_the_branding_is_applied(report):
    page = report.html_path.read_text(encoding="utf-8")
    assert base64.b64encode((report.folder.parent.parent / "logo.png").read_bytes()).decode() in page
    assert "#0a5d4a" in page
    assert "Form 12 for Q3" in page
    assert "Independent reviewer" not in page
    box = pypdf.PdfReader(report.pdf_path).pages[0].mediabox
    assert (box.width, box.height) == (8.5 * 72, 11 * 72)
