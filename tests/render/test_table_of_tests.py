"""The appendix gives each check's statistic, limit and result."""

import json
import math
from dataclasses import replace

import pytest

from reportgen.plugin import Metric, NotApplicable, Observation, check, record_statistic
from reportgen.render.html import report_draft
from reportgen.render.paper import for_paper
from reportgen.render.sections.checks import checks_view
from reportgen.results import Checked, Finding, Report
from reportgen.results.statistic import Statistic
from reportgen.review.observing import observe
from reportgen.system.deadline import time_limit
from tests.render.test_frame import words


def texts(table):
    return [
        [
            " ".join(filter(None, [*cell.number_texts(column), cell.text])).replace("\u00a0", " ")
            for cell, column in zip(row.cells, table.columns, strict=True)
        ]
        for row in table.rows
    ]


@check("wide", "{Rows} are wide")
def wide(report):
    for name, ratio in {"a": 1.2, "b": 0.5, "c": math.nan, "d": 1.4}.items():
        record_statistic("Ratio of {rows}", ratio, above=1.25, below=0.8, subject=name)
    return Observation("note", "Seen.")


@pytest.mark.parametrize("timeout", [None, 60])
def test_the_value_furthest_past_its_limit_is_kept(stored, timeout):
    with time_limit(timeout, "60s"):
        seen = observe(wide, stored)
    assert seen.statistics == (Statistic("Ratio of rows", Metric(0.5), 1.25, 0.8, "number", "b"),)
    assert seen.finding.title == "Rows are wide"


def test_a_check_that_did_not_apply_keeps_no_statistic(stored):
    def look(report):
        record_statistic("PSI", 0.3, above=0.1)
        raise NotApplicable("There is nothing to compare with.")

    assert observe(check("a", "A")(look), stored).statistics == ()


def test_statistics_are_stored(stored):
    report = replace(
        stored, checks=[Checked("a", "A", "data", "model", "found", "", observe(wide, stored)[3])]
    )
    assert Report.from_dict(json.loads(report.to_json())).checks == report.checks


def test_each_line_has_the_statistic_that_decided(stored):
    small = Statistic("PSI", Metric(0.01234, 0.001, 0.03), above=0.1, subject="Age")
    large = Statistic("Missing share", Metric(0.25), above=0.02, kind="percent")
    ratio = Statistic("A/E", Metric(1.3, 0.9, 1.8), above=1.1, below=1 / 1.1)
    chance = Statistic("p-value", Metric(0.00001), below=0.01, kind="p_value")
    checks = [
        Checked("a", "Quiet", "data", "model", "not_found", "", (small, large)),
        Checked("b", "Loud", "data", "model", "found", "", (small, large, chance)),
        Checked("c", "By chance", "data", "model", "not_found", "", (ratio,)),
    ]
    view = checks_view(replace(stored, checks=checks, findings=[Finding("b", "caution", "", "", "data")]))
    assert texts(view.statistics) == [
        ["Quiet", "PSI (Age)", "0.012 0.001 to 0.030", "≥ 0.1", "Not found"],
        ["Quiet", "Missing share", "25.0%", "≥ 2%", "Not found †"],
        ["Loud", "Missing share", "25.0%", "≥ 2%", "Caution"],
        ["Loud", "p-value", "<0.001", "≤ 0.01", "Caution"],
        ["By chance", "A/E", "1.30 0.90 to 1.80", "≤ 0.909 or ≥ 1.1", "Not found †"],
    ]
    assert view.has_footnote


@pytest.mark.parametrize("medium", [str, for_paper])
def test_every_check_is_listed_with_its_reason(stored, medium):
    page = medium(report_draft(stored).filled.html)
    listed = words(page.partition('<section id="checks"')[2].partition("</section>")[0])
    for seen in stored.checks:
        assert seen.title in listed
        assert seen.reason in listed


def test_paper_has_each_plain_check_under_its_result(stored):
    results = {
        "found": "Found",
        "not_found": "Not found",
        "inconclusive": "Inconclusive",
        "not_checked": "Not tested",
    }
    page = for_paper(report_draft(stored).filled.html).partition('<section id="checks"')[2]
    groups = [words(part.partition("</p>")[0]) for part in page.split('<p class="small">')]
    for seen in (seen for seen in stored.checks if not seen.statistics):
        assert any(
            group.startswith(results[seen.status]) and seen.title in group and group.endswith(seen.reason)
            for group in groups
        )
