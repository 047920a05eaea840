"""The sections on the policy, interactions, single decisions and frameworks, as a reader gets them."""

import html
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import reportgen
from reportgen import frameworks
from reportgen.progress import Progress
from reportgen.render.html import report_page
from reportgen.render.sections.frameworks import evidence_kinds
from tests.support import audit


def applicants(classes=2):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(120, 3)), columns=["income", "debt", "<b>x"])
    score = frame["income"] - frame["debt"] + rng.normal(0, 0.5, 120)
    outcome = np.array(["bad", "good", "best"])[np.digitize(score, [0, 1][: classes - 1])]
    return LogisticRegression().fit(frame, outcome), frame.assign(
        y=outcome, name=[f"P-{n}" for n in range(120)]
    )


def sections(report):
    page = report_page(report, Progress(), jobs=1)
    assert not page.failures
    assert "<b>x" not in page.html
    found = re.findall(r'<section id="([\w-]+)"(.*?)</section>', page.html, re.S)
    texts = {name: " ".join(html.unescape(re.sub(r"<[^>]*>", " ", body)).split()) for name, body in found}
    return texts, page.html


def test_a_planted_reversed_effect_fails_the_run_and_reaches_page_one(tmp_path):
    model, frame = applicants()
    waiver = {"owner": "Model risk", "reason": "Retraining", "expires": "2001-01-31"}
    config = {
        "data": {"target": "y", "labels": {"debt": "Debt ($)"}},
        "methods": {"ale": {"pairs": []}},
        "policy": [
            {"id": "income-helps", "monotonic": "income", "direction": "increasing"},
            {"id": "debt-helps", "monotonic": "debt", "direction": "increasing", "waiver": waiver},
        ],
        "output": {"formats": []},
    }
    report = reportgen.run(config, out=tmp_path, model=model, data=frame)
    texts, page = sections(report)
    assert report.exit_status == 1
    assert (
        "The largest fall in the effect curve (ALE) of Debt ($)" in page[: page.index('<section id="policy"')]
    )
    assert "2 rules: 1 failed and 1 passed." in texts["policy"]
    assert "Its waiver lapsed after 2001-01-31." in texts["policy"]
    assert "It came from Model risk. The reason for the waiver: “Retraining”" in texts["policy"]


@pytest.mark.parametrize("classes", [2, 3])
def test_decisions_are_shown_with_their_reference_group_and_reasons(classes):
    model, frame = applicants(classes)
    methods = {
        "interaction": {"rows": 40},
        "shapley": {"ids": ["P-7"], "reference_group": {"predicted": "good"}},
    }
    texts, _ = sections(audit(model, frame, methods, data={"target": "y", "id": "name"}))
    approved = (model.predict(frame[model.feature_names_in_]) == "good").sum()
    assert f"the {approved} audited rows that the model classes as “good”" in texts["shapley"]
    assert re.search(r"1\. Requested[a-z, ]* name P-7 Decision:", texts["shapley"])
    assert "The model is additive in log-odds" in texts["interaction"]
    assert "policy" not in texts


def test_the_sections_read_without_rows_or_interactions():
    _, frame = applicants()
    methods = {"interaction": {"rows": 40}, "shapley": {}}
    config = {"data": {"id": "name"}, "output": {"include_rows": False}}
    texts, page = sections(audit(lambda x: 2 * x.income - x.debt, frame.drop(columns="y"), methods, **config))
    assert re.search(r"income contributes most .*, followed by debt\.", texts["shapley"])
    assert "No individual case is shown" in texts["shapley"]
    assert "No interaction was found" in texts["interaction"]
    assert not re.search(r"\bP-\d", page)


def test_the_clause_map_goes_by_this_run_s_evidence_and_its_stored_maps():
    model, frame = applicants()
    report = audit(model, frame, {"performance": {}}, data={"target": "y"})
    report.branding["frameworks"] = frameworks.maps(frameworks.names())
    report.branding["frameworks"][0]["title"] = "As it stood then"
    texts, page = sections(report)
    nist = texts["frameworks"].partition("NIST AI")[2].partition("New York")[0]
    covered, _, uncovered = nist.partition("Not covered by this report")
    assert "MEASURE 2.3" in covered
    assert re.search(r"MEASURE 2\.11\. [^.]*\. This run lacks results by group", uncovered)
    assert "As it stood then" in texts["frameworks"]
    assert set(re.findall(r'href="#([\w-]+)"', page)) <= set(re.findall(r'id="([\w-]+)"', page))


def test_every_map_is_dated_and_names_evidence_that_the_appendix_can_word():
    known = evidence_kinds(audit(*applicants(), {}))
    for framework in frameworks.maps(frameworks.names()):
        assert re.fullmatch(r"\d{4}-\d\d-\d\d", framework["as_of"])
        for clause in framework["clauses"]:
            assert {"clause", "asks"} <= set(clause) <= {"clause", "asks", "evidence", "beyond"}
            assert set(clause.get("evidence", ())) <= set(known)


def test_a_warning_does_not_read_as_a_failure_and_an_unused_attribute_names_its_proxy():
    model, frame = applicants()
    frame["sex"] = np.where(frame["debt"] > 0, "f", "m")
    policy = [
        {"id": "perfect", "metric": "performance.accuracy", "min": 0.999, "warning_only": True},
        {"id": "blind", "unused": "sex"},
    ]
    methods = {"performance": {}, "fairness": {"groups": ["sex"], "favourable": "good"}}
    texts, _ = sections(audit(model, frame, methods, data={"target": "y"}, policy=policy))
    assert "2 rules: 1 raised a warning and 1 passed." in texts["policy"]
    assert "Fail" not in texts["policy"]
    assert "debt may act as a proxy for it." in texts["policy"]
    assert "infer sex through debt" in texts["fairness"]


def test_weak_segments_stand_beside_the_rows_on_which_they_were_measured():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=1000), "shop": rng.choice(list("abcde"), 1000)})
    frame["y"] = frame["x"] + rng.normal(size=1000) * np.where(frame["shop"] == "c", 4, 1)
    texts, _ = sections(audit(lambda rows: rows["x"], frame, {"segments": {}}, data={"target": "y"}))
    assert "Errors are significantly larger than overall in 1 segment" in texts["segments"]
    assert re.search(
        r"Error ratio shop is c \d+ [^A-Za-z]*(to [^A-Za-z]*)+All held-out rows 500 ", texts["segments"]
    )


def test_a_reason_has_the_digits_that_tell_its_feature_s_values_apart():
    frame = pd.DataFrame({"rate": [1.00001, 1.00004, 1.00008], "other": [3, 1, 2]})
    texts, _ = sections(audit(lambda rows: 1e6 * rows["rate"] + rows["other"], frame, {"shapley": {}}))
    assert "rate: 1.00008" in texts["shapley"]


def test_both_classes_recalls_are_stated_and_gaps_are_in_points():
    model, frame = applicants()
    frame["sex"] = np.resize(["f", "m"], len(frame))
    methods = {"performance": {}, "fairness": {"groups": ["sex"]}}
    texts, _ = sections(audit(model, frame, methods, data={"target": "y"}))
    approved = pd.Series(model.predict(frame[model.feature_names_in_]) == "good")
    missed, gap = approved[frame.y == "bad"].mean(), np.ptp(approved.groupby(frame.sex).mean())
    assert f"{approved[frame.y == 'good'].mean():.0%} of the “good” outcomes (recall)" in texts["performance"]
    assert f"misclassifies {missed:.0%} of the “bad” outcomes" in texts["performance"]
    assert f"Demographic parity gap {100 * gap:.1f} points (" in " ".join(texts.values())
    assert re.search(r"Highest V .* sex debt \([\d.]+\) [\d.]+ \([\d.]+ to [\d.]+\)", texts["fairness"])
