"""`report.kind` chooses the default methods, and the order and depth of the sections."""

import copy
import re
from dataclasses import replace

import pytest

from reportgen.config.loading import load_config
from reportgen.contract.registry import built_in
from reportgen.errors import ConfigError
from reportgen.kinds import KINDS
from reportgen.render.html import report_draft
from reportgen.render.paper import for_paper
from reportgen.render.section_order import built_in_sections
from reportgen.results import Finding
from tests.support import audit


def chosen(kind, **config):
    return set(load_config({"report": {"kind": kind}, **config}).chosen_methods)


def of_kind(report, kind):
    report = copy.deepcopy(report)
    report.config["report"]["kind"] = kind
    return report


def section_on_paper(report, name):
    page = for_paper(report_draft(report).filled.html)
    return page.partition(f'<section id="{name}"')[2].partition("</section>")[0]


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_a_kind_names_only_methods_and_sections_that_exist(kind):
    assert set(kind.leaves_out) <= built_in().methods.keys()
    assert {*kind.leading, *kind.brief} <= {view.name for view in built_in_sections()}


def test_a_kind_sets_the_default_methods():
    assert chosen("full") == set(load_config({}).chosen_methods) == built_in().methods.keys()
    assert {"performance", "drift"} <= chosen("monitoring")
    assert not {"pdp", "shapley", "surrogate"} & chosen("monitoring")


def test_explicit_methods_win():
    assert chosen("monitoring", methods=["surrogate"]) == {"surrogate"}
    assert chosen("monitoring", methods={"surrogate": {}, "others": True}) == chosen("monitoring") | {
        "surrogate"
    }


@pytest.mark.parametrize(
    ("rule", "needed"),
    [
        ({"metric": "surrogate.tree_r2", "min": 0.5}, {"surrogate"}),
        ({"max_importance_share": 0.8}, {"importance"}),
        ({"monotonic": "debt", "direction": "increasing", "using": "ale"}, {"ale"}),
        ({"no_finding": "cliff"}, {"robustness"}),
        ({"no_finding": "serious"}, {"robustness", "benchmark", "pdp", "ale"}),
        ({"no_finding": "effect_reversed"}, {"pdp", "ale"}),
        ({"no_finding": "importance_moved"}, {"importance"}),
        ({"metric": "changes.baseline.effect.*", "max": 0.2}, {"pdp", "ale"}),
        ({"metric": "changes.previous.moved_importances", "max": 0}, {"importance"}),
    ],
)
def test_a_kind_never_leaves_out_what_a_rule_needs(rule, needed):
    assert not needed & chosen("monitoring")
    assert needed <= chosen("monitoring", policy=[{"id": "rule", **rule}])


def test_an_unknown_kind_is_refused():
    with pytest.raises(ConfigError, match="fair_lending"):
        chosen("fair-lending")


@pytest.mark.parametrize("methods", [{}, {"methods": ["performance"]}, {"methods": {"fairness": {}}}])
def test_a_fair_lending_report_without_groups_is_refused(methods):
    with pytest.raises(ConfigError, match=r"needs methods\.fairness\.groups"):
        chosen("fair_lending", **methods)
    assert chosen("fair_lending", methods={"fairness": {"groups": ["sex"]}}) == {"fairness"}


def test_page_one_names_the_tests_that_a_kind_left_out(applicants):
    model, frame = applicants
    data = {"target": "y", "features": ["income", "debt"]}
    report = audit(model, frame, {"others": True}, data=data, report={"kind": "monitoring"})
    opening = report_draft(report).filled.html.partition("</header>")[0]
    assert re.search(r"Tests left out by the config:</b> [^<]*Robustness", opening)


def test_a_kind_names_the_document_and_orders_its_sections(stored):
    def order(report):
        return re.findall(r'<section id="([\w-]+)" data-section', report_draft(report).filled.html)

    lending = of_kind(stored, "fair_lending")
    assert order(stored)[:3] == ["policy", "model", "data"]
    assert order(lending)[:3] == ["policy", "fairness", "model"]
    assert sorted(order(lending)) == sorted(order(stored))
    assert "Fair lending report" in report_draft(lending).filled.html.partition("</header>")[0]


def test_a_brief_section_has_its_evidence_on_paper_only_for_a_finding_or_a_rule(applicants, monkeypatch):
    model, frame = applicants
    config = {"data": {"target": "y", "features": ["income", "debt"]}, "report": {"kind": "scorecard"}}
    monkeypatch.setitem(KINDS, "scorecard", replace(KINDS["scorecard"], brief=("performance",)))
    report = replace(audit(model, frame, ["performance"], **config), findings=[])
    assert "ROC AUC" in section_on_paper(report, "performance")
    assert "<table" not in section_on_paper(report, "performance")
    assert "<table" in report_draft(report).filled.html.partition('<section id="performance"')[2][:20_000]

    ruled = audit(
        model, frame, ["performance"], policy=[{"id": "a", "metric": "performance.ks", "min": 0}], **config
    )
    for needing in (
        of_kind(report, "full"),
        replace(ruled, findings=[]),
        replace(report, findings=[Finding("a", "note", "A", "Seen.", "performance")]),
        replace(report, findings=[Finding("a", "note", "A", "Seen.", "data", evidence="performance.levels")]),
    ):
        assert "<table" in section_on_paper(needing, "performance")
