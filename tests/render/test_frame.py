"""What stands round the methods' sections: the verdict, the checks, the config, and users' own templates."""

import copy
import html
import re
from dataclasses import replace

import pandas as pd
import pytest
import yaml

from reportgen.contract.registry import metric_label
from reportgen.render.html import report_draft
from reportgen.render.paper import for_paper
from reportgen.render.sections import provenance
from reportgen.results import Checked, Finding, Result
from tests.support import audit


def words(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", markup)).split())


def page_one(report):
    return report_draft(report).filled.html.partition("<header")[2].partition("</header>")[0]


def test_a_serious_finding_is_never_under_a_green_verdict(stored):
    assert stored.verdict == "pass"
    opening = page_one(stored)
    assert "verdict pass" not in opening
    assert re.search(r"Pass, with (a|\d) serious finding", words(opening))
    sound = replace(stored, findings=[found for found in stored.findings if found.severity != "serious"])
    assert "verdict pass" in page_one(sound)


def test_page_one_has_advice_but_no_doubt_about_an_explanation(stored):
    findings = [
        Finding("a", "caution", "A broken feed", "Seen.", "data", advice="Mend it."),
        Finding("c", "note", "Curves are thin", "Seen.", "effects", about="explanation"),
    ]
    opening = words(page_one(replace(stored, findings=findings)))
    assert "A broken feed. Seen. Mend it." in opening
    assert "Curves are thin" not in opening


@pytest.mark.parametrize(("column", "is_shown"), [("home", False), ("job", True)])
def test_page_one_tells_of_a_column_s_unknown_levels_once(stored, column, is_shown):
    unseen = Finding("unseen_levels", "note", "Never seen", "", "data", {"home": ""})
    new = Finding("new_levels", "note", "Newly appeared", "", "drift", {column: ""})
    page = page_one(replace(stored, findings=[unseen, new]))
    assert ("Never seen" in page, "Newly appeared" in page) == (True, is_shown)
    assert ("further findings: 1 note." in words(page)) == (not is_shown)


def test_dates_class_names_and_the_budget_s_cuts_are_stated(stored):
    report = copy.deepcopy(stored)
    report.data.options["source"] |= {"first_date": "2024-01-31", "last_date": "2024-06-30"}
    report.config["compute"]["budget"] = "2min"
    report.provenance["reductions"] = {
        "ale": {"share": 0.1, "default": {"rows": 5000}, "used": {"rows": 180}}
    }
    assert "2024-01-31 to 2024-06-30" in page_one(report)
    page = words(report_draft(report).filled.html)
    assert "the probability of “repaid” rather than “bad”" in page
    assert re.search(r"budget of 2min reduced the samples[^.]*rows from 5,000 to 180\.", page)


def test_a_metric_of_a_class_has_the_class_s_name(stored):
    (raw,) = (key for key, name in stored.config["data"]["class_names"].items() if name == "repaid")
    assert metric_label(stored, f"performance.recall.{raw}") == "Recall for repaid"


def test_a_cut_off_on_a_reversed_score_is_stated_as_it_was_given():
    rows = pd.DataFrame({"points": range(600, 800), "bad": [1, 0, 1, 1] * 25 + [0, 0, 0, 1] * 25})
    model = {"column": "points", "positive_when": "low", "threshold": 680}
    page = words(
        report_draft(audit(None, rows, ["performance"], model=model, data={"target": "bad"})).filled.html
    )
    assert "A recorded value of 680 or less counts as “1”" in page
    assert "−680" not in page


def test_a_probe_that_could_not_decide_is_not_said_to_show_no_fault():
    stored = audit(lambda rows: rows["a"], pd.DataFrame({"a": range(200)}), ["robustness"])
    doubt = Checked("cliff", "", "robustness", "model", "inconclusive", "Too few outcomes are known.")
    report = replace(stored, findings=[], checks=[doubt])
    lead = words(report_draft(report).filled.html).partition("The model was tested for")[2][:300]
    assert doubt.reason in lead and "no test found a fault" not in lead


def test_a_run_that_measured_nothing_still_has_page_one(stored):
    report = replace(stored, data=Result(status="error"), results={}, findings=[], verdicts=[])
    assert "Incomplete" in page_one(report)
    stopped = replace(report, results=dict.fromkeys(stored.results, report.data), verdicts=stored.verdicts)
    assert report_draft(stopped).context["crashed_sections"] == []
    assert "Incomplete" in page_one(stopped)


def test_the_config_shows_what_was_chosen_without_folders(stored):
    report = copy.deepcopy(stored)
    report.config["model"]["path"] = "/home/me/model.joblib"
    report.config["data"] |= {"path": "C:\\work\\rows.csv", "levels": {"path": ["/home", "/cart"]}}
    text = provenance.build(report).config
    shown = yaml.safe_load(text)
    assert (shown["model"]["path"], shown["data"]["path"]) == ("model.joblib", "rows.csv")
    assert shown["data"]["levels"] == {"path": ["/home", "/cart"]}
    assert shown["policy"][0] == {"id": "ranks", "metric": "performance.roc_auc", "min": 0.6}
    assert shown["methods"]["importance"] == {}
    assert not re.search(r"null|seed|\{\w|\[\w", text)


def test_the_links_to_files_lead_to_files(stored):
    links = re.findall(r'<a href="([^#"][^"]*)"', stored.html_path.read_text("utf-8"))
    assert {"report.xlsx", "tables/importance.features.csv"} <= set(links)
    assert [link for link in links if not (stored.folder / link).exists()] == []


def test_no_reference_names_a_table_that_is_not_on_paper(stored):
    own = """{{ ui.reference("kept") }}{{ ui.reference("folded") }}{% call ui.appendix("ours", "Ours") %}
    {{ ui.shows("kept") }}{{ ui.table("Kept", ["A"], [["a"]]) }}
    {% call ui.on_screen() %}{{ ui.shows("folded") }}{{ ui.table("Folded", ["A"], [["a"]]) }}{% endcall %}
    {% endcall %}"""
    branding = stored.branding | {"templates": {"report.html.j2": own}}
    page = for_paper(report_draft(replace(stored, branding=branding)).filled.html)
    assert re.findall(r">See ([^<]*)\.<", page) == ["Table 1", "Appendix A"]


def test_paper_has_nothing_of_the_screen_and_no_link_into_it():
    page = '<section id="s"><a href="#row">a</a><a href="x.csv">b</a><!--screen--><!--screen--><!--/screen-->'
    page += '<p id="row">c</p><!--/screen--></section>'
    assert for_paper(page) == '<section id="s"><a href="#s">a</a>b</section>'


def test_only_the_pictures_that_a_template_shows_are_drawn(stored):
    whole = report_draft(stored)
    own = {"templates": {"sections/performance.html.j2": ""}}
    draft = report_draft(replace(stored, branding=stored.branding | own))
    assert len(draft.shown) == len(re.findall("picture:", draft.filled.html)) < len(whole.shown)
