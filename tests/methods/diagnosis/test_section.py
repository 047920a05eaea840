"""What the section says and draws, and where the findings' links lead."""

import re
from html import unescape

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from reportgen.methods.diagnosis.tables import Effect
from reportgen.methods.diagnosis.view import build
from reportgen.plugin import frame
from reportgen.render.html import report_draft
from tests.methods.diagnosis.planted import CULPRITS, planted
from tests.methods.diagnosis.simulated import FEATURES, cases, diagnosed, raised, true_score
from tests.support import audit, finding


def page_of(report):
    draft = report_draft(report)
    assert not draft.failures
    return draft.filled.html


def printed_section(report):
    html = re.sub(r"<!--screen-->.*?<!--/screen-->", "", page_of(report), flags=re.DOTALL)
    return re.search(r'<section id="diagnosis".*?</section>', html, re.DOTALL)[0]


def text_of(html):
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", html)).split())


def test_a_sound_model_gets_one_sentence_on_paper_and_a_short_table_on_screen():
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(2000, 4))).add_prefix("x")
    columns = {"features": [*FEATURES, *noise], "timestamp": "day"}
    report = diagnosed("binary", cases("binary", 1).join(noise), data=columns)
    section, view = printed_section(report), build(report)
    assert "<figure" not in section and "<table" not in section
    assert "No correction of the predictions significantly reduces the log loss" in text_of(section)
    page = text_of(page_of(report))
    assert "the effect of each of 7 features, change over time and one segment" in page
    assert "A negative share means" in page
    assert (len(view.ladder), len(view.whole_ladder)) == (2 + 3 + 1 + 1, 2 + 7 + 1 + 1)


def test_a_wrong_level_is_not_put_down_to_an_input_whose_correction_includes_it():
    report = diagnosed("binary", cases("binary", 0), lambda data: true_score(data) + 1.5)
    text = text_of(printed_section(report))
    assert "Correcting the calibration intercept removes" in text
    assert "A corrected model needs its own validation" in text_of(page_of(report))


def test_the_table_stays_on_paper_where_another_sections_remedy_rests_on_it():
    methods = {"performance": {}, "diagnosis": {}}
    data, settings = cases("binary", 0), {"target": "y", "features": FEATURES}
    report = audit(lambda rows: expit(true_score(rows) + 1.5), data, methods, data=settings)
    assert not any(found.section == "diagnosis" for found in report.findings)
    assert report.findings[0].remedy == "level"
    assert "<table" in printed_section(report)


def test_suspect_outcomes_put_the_gains_in_doubt():
    text = text_of(printed_section(planted("regression", "suspect_outcomes")))
    assert "Some of the outcomes are suspect, so the corrections that were tried cannot be relied on" in text


def test_where_all_the_outcomes_are_suspect_the_figure_has_one_line(tmp_path):
    cases("binary", 1).to_csv(reference := tmp_path / "reference.csv", index=False)
    data = cases("binary", 0)
    report = diagnosed("binary", data.assign(y=np.roll(data["y"], 1)), data={"reference": reference})
    assert "Outcomes against predictions, for all the rows." in text_of(printed_section(report))
    (line,) = build(report).suspect.chart.panels[0].series
    assert np.ptp(line.values) < 0.15 < 0.6 < np.ptp(line.keys)


@pytest.mark.parametrize("code", CULPRITS)
@pytest.mark.parametrize("kind", ["regression", "binary"])
def test_a_findings_link_on_page_one_leads_to_its_figure(kind, code):
    report = planted(kind, code)
    anchor, figure = re.search(
        r'<figure[^>]* id="([^"]+)"(.*?)</figure>', printed_section(report), re.DOTALL
    ).groups()
    subject = "where source is broker" if code == "suspect_outcomes" else f"The effect of {CULPRITS[code]} in"
    assert subject in text_of(figure)
    assert f'href="#{anchor}"' in page_of(report).partition('<section id="model"')[0]


@pytest.mark.parametrize("kind", ["regression", "counts", "binary", "multiclass"])
def test_effects_are_drawn_as_ratios_unless_the_link_is_the_identity(kind):
    report = planted(kind, "wrong_sign")
    (figure,) = build(report).printed
    by_output = [bands for _, bands in frame(report, Effect).groupby("output", sort=False)]
    on_scale = np.asarray if kind == "regression" else np.exp
    for panel, bands in zip(figure.chart.panels, by_output, strict=True):
        model, outcomes = panel.series
        assert panel.values.logarithmic == (kind != "regression")
        assert list(model.keys) == list(bands["band"])
        assert list(model.values) == pytest.approx(list(on_scale(bands["model"])))
        assert list(outcomes.upper) == pytest.approx(list(on_scale(bands["outcomes_upper"])))


def test_an_input_that_is_only_a_note_is_drawn_on_screen_with_its_raw_rates():
    # The model is right, but `b` goes with `a` so closely that its raw rates run the other way.
    data = cases("regression", 0)
    related = 0.6 * data["a"] + 0.2 * data["b"]
    report = diagnosed("regression", data.assign(b=related, y=data["y"] + 0.7 * (data["b"] - related)))
    assert finding(report, "wrong_sign").severity == "note"
    assert "<figure" not in printed_section(report)
    (figure,) = build(report).on_screen
    model, _, raw = figure.chart.panels[0].series
    assert np.corrcoef(model.values, raw.values)[0, 1] < -0.9


def test_at_most_three_inputs_are_printed_and_each_finding_has_one():
    others = pd.DataFrame(np.random.default_rng(1).normal(size=(2000, 3))).add_prefix("x")
    data = cases("regression", 0).join(others)
    data["y"] += others.sum(axis=1)
    report = diagnosed(
        "regression",
        data,
        lambda data: true_score(data) + 0.9 * data["b"],
        data={"features": [*FEATURES, *others]},
    )
    assert sum(map(len, raised(report).values())) == 4
    view = build(report)
    printed = {figure.feature for figure in view.printed}
    assert (len(printed), len(view.on_screen)) == (3, 1)
    assert all(names[0] in printed for names in raised(report).values())
