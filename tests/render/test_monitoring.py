"""A monitoring report: a few pages on what is new, what is open and what has ended."""

import copy
import html
import re
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

from reportgen.archive.retrospect import MOST_RUNS
from reportgen.progress import Progress
from reportgen.render.documents import write_documents
from reportgen.render.html import report_draft
from reportgen.render.paper import for_paper
from reportgen.results import Finding
from tests.archive.nights import Project, approve, review, table
from tests.render.inspection import pdf_pages, words_in_margins
from tests.support import finding

POLICY = [
    {"id": "accurate", "metric": "performance.r2", "min": 0.6},
    {"id": "stable", "metric": "drift.psi.*", "max": 0.25},
]


def words(page):
    return " ".join(html.unescape(re.sub(r"<style.*?</style>|<[^>]*>", "", page, flags=re.DOTALL)).split())


def page_one(report):
    return words(for_paper(report_draft(report).filled.html).partition("</header>")[0])


def part(report, heading):
    """The text of page one under a heading."""
    opening = report_draft(report).filled.html.partition("</header>")[0]
    return next((words(text) for text in opening.split("<h2>")[1:] if text.startswith(heading)), "")


def monitored(folder, **config):
    project = Project(folder)
    table(99, 400).to_csv(folder / "reference.csv", index=False)
    usual = {"methods": ["performance", "drift"], "data": {"reference": "reference.csv"}}
    project.configure(**usual | {"report": {"kind": "monitoring"}} | config)
    return project


def night(project, day, *overrides, **shifts):
    rows = table(day, 400)
    rows = rows.assign(**{name: rows[name] + shift for name, shift in shifts.items()})
    rows["y"] += 3 * shifts.get("a", 0) + shifts.get("b", 0)
    rows.to_csv(project.folder / "data.csv", index=False)
    return project.run(*overrides, day=day)


@pytest.fixture(scope="module")
def week(tmp_path_factory):
    """An approved full report; a quiet night; a drifts, and then b too; a new model, twice; no drift."""
    project = monitored(tmp_path_factory.mktemp("week"), policy=POLICY, methods=None)
    runs = {1: night(project, 1, "report.kind=full")}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            "reportgen.render.reviewed.write_reviewed",
            lambda report, standing, stem, *_: stem.with_suffix(".html").write_text("Reviewed"),
        )
        assert approve(runs[1].folder, "--decision", "approve").exit_code == 0
    runs[2] = night(project, 2)
    project.configure(
        **{"data": {"reference": "reference.csv"}, "report": {"kind": "monitoring"}},
        policy=POLICY,
        methods=["performance", "drift"],
    )
    runs[3], runs[4] = night(project, 3, a=2), night(project, 4, a=2, b=2)
    project.train(3.05, 1)
    runs[5], runs[6] = night(project, 5, a=2, b=2), night(project, 6)
    return runs


def test_the_switch_from_a_full_report_raises_no_alarm_and_keeps_the_series(week):
    quiet = week[2]
    assert not {"pdp", "shapley", "benchmark"} & quiet.results.keys()
    assert [found.code for found in quiet.findings if found.section == "changes"] == []
    assert quiet.metrics["changes.baseline.config_changed"].value == 0
    assert "no new problem" in part(quiet, "New since the run of 2024-01-01")
    assert "This is not a full validation" in page_one(quiet)


def test_a_method_that_the_config_drops_is_still_a_change(week):
    assert "methods.segments" in " ".join(week[3].tables["changes.settings"]["key"])


def test_page_one_links_to_the_reviewed_full_report(week):
    report = week[2]
    (link,) = re.findall(r'href="([^"]*)"><b>The approved full', report_draft(report).filled.html)
    assert (report.folder / link).read_text() == "Reviewed"
    assert f"run {week[1].provenance['run_id']}, as of 2024-01-01, approved by A. Reviewer" in page_one(
        report
    )
    published = copy.deepcopy(report)
    published.config["output"]["url"] = "https://example.com/audits"
    assert f'href="https://example.com/audits/{link[3:]}"' in for_paper(report_draft(published).filled.html)


def test_a_failure_is_new_then_open_then_ended(week):
    assert "Rule “stable”" in part(week[3], "New")
    assert "Failing since 2024-01-03, and now also on Drift (PSI) of b" in part(week[4], "New")
    assert "Rule “stable”" not in part(week[5], "New")
    assert "Rule “stable”. Failing since 2024-01-03" in part(week[5], "Still open")
    assert "Drift in 2 features. Open since 2024-01-03" in part(week[5], "Still open")
    assert "rule “stable” now passes" in part(week[6], "Ended")
    assert "“Drift in 2 features”" in part(week[6], "Ended")


def test_a_replaced_model_stays_on_page_one(week):
    assert "The model is that of the previous run and of the baseline" in page_one(week[4])
    assert "previous run (2024-01-04) or the approved baseline (2024-01-01)" in page_one(week[5])
    assert "The model was replaced. Open since 2024-01-05" in page_one(week[6])
    assert "It is a report on another model" in page_one(week[6])


def test_the_trends_are_the_stored_runs_figures(week):
    runs = week[6].provenance["recent"]["runs"]
    assert [run["model_changed"] for run in runs] == [False] * 4 + [True, False]
    for run, report in zip(runs, week.values(), strict=True):
        assert run["metrics"]["performance.r2"][0] == report.metrics["performance.r2"].value
        largest = max(report.metrics[f"drift.psi.{name}"].value for name in "ab")
        assert run["metrics"]["drift.psi.*"][0] == largest


def test_only_the_sections_that_need_attention_are_made_and_no_link_dangles(week):
    assert '<section id="drift"' not in report_draft(week[2]).filled.html
    page = report_draft(week[4]).filled.html
    assert '<section id="drift"' in page
    assert '<section id="drift"' not in for_paper(page)
    assert "Population stability index (PSI) by feature" in for_paper(page)
    for text in (page, for_paper(page)):
        ids = re.findall(r' id="([^"]*)"', text)
        assert set(re.findall(r'href="#([^"]*)"', text)) <= set(ids)
        assert len(ids) == len(set(ids))


def test_a_run_of_an_earlier_release_renders_with_every_section(week):
    old = copy.deepcopy(week[4])
    del old.provenance["recent"], old.provenance["open_findings"]
    assert '<section id="performance"' in for_paper(report_draft(old).filled.html)


def test_an_approved_monitoring_run_is_no_full_report_and_a_backfill_sees_no_future(tmp_path, monkeypatch):
    monkeypatch.setattr("reportgen.render.reviewed.write_reviewed", lambda *_: None)
    monkeypatch.setattr("reportgen.archive.retrospect.MOST_RUNS", 2)
    project = monitored(tmp_path, methods=[])
    first = night(project, 2)
    assert "There is no approved full report" in page_one(first)
    approve(first.folder)
    full = night(project, 3, "report.kind=full")
    approve(full.folder)
    approve(first.folder)
    last = night(project, 5)
    assert f"full report is run {full.provenance['run_id']}" in page_one(last)
    assert f"The baseline is run {first.provenance['run_id']}" in page_one(last)
    assert [run["as_of"] for run in last.provenance["recent"]["runs"]] == ["2024-01-03", "2024-01-05"]
    earlier = night(project, 1).provenance["recent"]
    assert (len(earlier["runs"]), earlier["approved"]) == (1, None)


def test_recorded_scores_of_another_version_are_another_model(tmp_path):
    model = {"path": None, "column": "a", "task": "regression", "version": "1"}
    project = monitored(tmp_path, model=model, methods=[])
    night(project, 1)
    assert "It is not known whether the model has changed" in page_one(night(project, 2))
    assert "its stated version differs" in page_one(night(project, 3, "model.version=2"))
    assert "The model was replaced on 2024-01-03" in page_one(night(project, 4, "model.version=2"))


def test_a_rule_on_reversed_effects_gets_its_curves(tmp_path):
    policy = [{"id": "same-way", "no_finding": "effect_reversed"}]
    project = monitored(tmp_path, methods=None, policy=policy)
    night(project, 1)
    project.train(3, -1)
    report = night(project, 2)
    assert report.verdict == "fail"
    assert "The effect of b has reversed" in part(report, "New")
    assert "Feature effects (ALE or PDP) in both runs" in for_paper(report_draft(report).filled.html)


def test_a_finding_that_was_not_looked_for_has_not_ended(tmp_path):
    project = monitored(tmp_path)
    assert finding(night(project, 1, a=2), "feature_drift")
    report = night(project, 2, "methods=[performance]")
    assert "“Feature drift in a” (since 2024-01-01)" in part(report, "Still open")
    assert "Feature drift" not in part(report, "Ended")


def test_what_the_config_adds_is_printed(tmp_path):
    (tmp_path / "scope.md").write_text("Our own words.")
    look = {"kind": "monitoring", "text": {"scope": "scope.md"}, "frameworks": ["sr_26_2"]}
    page = report_draft(
        night(monitored(tmp_path, report=look, methods=["performance", "pdp"]), 1)
    ).filled.html
    assert "Our own words." in for_paper(page)
    assert "Regulatory mapping" in for_paper(page)
    assert '<section id="effects"' in page


def test_an_estimate_stands_beside_its_assumption_and_the_measured_baseline(tmp_path):
    project = monitored(tmp_path, methods=["performance", "estimated"])
    measured = night(project, 1).metrics["performance.mae"].value
    table(2, 400).assign(y=None).to_csv(tmp_path / "data.csv", index=False)
    text = page_one(second := project.run(day=2))
    assert re.search(rf"Estimated mean absolute error.*{measured:.3f}measured", text)
    assert "assumes that only the inputs have changed" in text
    assert "Not measured: Performance" in text
    estimate = second.metrics["estimated.mae"].value
    table(3, 400).assign(y=None).to_csv(tmp_path / "data.csv", index=False)
    assert re.search(
        rf"Estimated mean absolute error.*\){estimate:.3f}(?!measured)", page_one(project.run(day=3))
    )


def pages_of(report, folder, paper):
    report.config["report"]["paper"] = paper
    write_documents(report, folder, ["pdf"], Progress(), jobs=1)
    assert not words_in_margins(folder / "report.pdf")
    return pdf_pages(folder / "report.pdf")


def test_a_quiet_night_takes_at_most_two_pages(week, tmp_path):
    assert len(pages_of(copy.deepcopy(week[2]), tmp_path, "letter")) <= 2


def worst_night(folder, filler):
    """100 drifting features, 40 failing rules, overdue issues, and every list and text over its bound."""

    def long(name, letters=400):
        return (f"{name} " + filler * letters)[:letters].strip()

    rng, names = np.random.default_rng(0), [f"feature_{number}" for number in range(100)]

    def rows(shift):
        frame = pd.DataFrame(rng.normal(shift, size=(300, 100)), columns=names)
        score = rng.uniform(size=300)
        return frame.assign(
            score=score, y=rng.uniform(size=300) < score ** (1 + 4 * shift), g=["u", "v"] * 150
        )

    project = Project(folder)
    rows(0).to_csv(folder / "reference.csv", index=False)
    described = {key: long(key) for key in ("name", "owner", "purpose", "version")}
    rules = [{"id": long(n, 150), "metric": f"drift.psi.feature_{n}", "max": 0.5} for n in range(39)]
    project.configure(
        title=long("title"),
        model={"path": None, "column": "score", "task": "binary", "threshold": 0.5, **described},
        data={
            "reference": "reference.csv",
            "features": names,
            "labels": {name: long(name, 80) for name in names},
        },
        methods={"performance": {}, "drift": {}, "fairness": {"groups": ["g"], "favourable": "True"}},
        policy=[*rules, {"id": "all", "metric": "drift.psi.*", "max": 0.5}],
        report={"kind": "monitoring", "organisation": long("organisation")},
    )
    rows(0).to_csv(folder / "data.csv", index=False)
    issues = [
        {"text": long(number), "severity": "high", "owner": "Risk", "due": "2024-01-01"}
        for number in range(12)
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("reportgen.render.reviewed.write_reviewed", lambda *_: None)
        first = project.run("report.kind=full", day=1)
        result = review(first.folder, decision="approve", issues=issues)
        assert result.exit_code == 0, result.output
    rows(2).to_csv(folder / "data.csv", index=False)
    report = project.run("model.version=2", day=2)

    recent = report.provenance["recent"]
    for number in range(30):
        code, cause = f"fault_{number}", f"fault_{number - 15}" if number >= 15 else None
        texts = {"title": long(code), "message": long("message", 900), "advice": long("advice", 900)}
        texts["evidence"] = ("changes.metrics", "drift.features", "changes.inputs")[number % 3]
        report.findings.insert(
            0, Finding(code, "serious", section="drift", cause=cause, remedy="data", **texts)
        )
        report.findings.append(Finding(f"note_{number}", "note", section="data", **texts))
        report.provenance["open_findings"][f"earlier_{number}"] = {"title": long(code), "since": "2023-01-01"}
        recent["new_findings"] += [f"note_{number}", *[code] * (number % 15 > 10)]
        recent["ended_findings"].append(long(code))
    recent["breaches_before"] = report.provenance["breaches"][2:-1]
    recent["approved"]["decision"] = long("approved by")
    recent["failed_attempts"] = ["2023-12-30", "2023-12-31"]
    days = (date(2024, 1, 2) - timedelta(back) for back in reversed(range(MOST_RUNS)))
    recent["runs"] = [recent["runs"][day.day % 5 == 2] | {"as_of": str(day)} for day in days]
    report.verdicts += [
        replace(verdict, outcome="inconclusive", blocking=False) for verdict in report.verdicts[:5]
    ]
    return report


def test_the_worst_night_takes_at_most_four_pages_and_counts_what_it_leaves_out(tmp_path):
    """A4 has the same width of text as letter, and more height."""
    pages = pages_of(worst_night(tmp_path, "WWWWWWWWWWWW "), tmp_path, "letter")
    first, text = pages[0], " ".join(pages)
    assert len(pages) <= 4
    assert "The model was replaced" in first
    assert "The approved full report" in first
    assert "3 Evidence" in text
    listed = len(re.findall(r"Fail Rule “", text))
    assert listed + sum(map(int, re.findall(r"(\d+) (?:more )?failed rules?", text))) == 40
    assert "35 more rules, of which 30 fail" in text
