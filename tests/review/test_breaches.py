"""Which breaches are open after each night, and since when."""

from pathlib import Path

import pytest

import reportgen
from reportgen.archive.history import read_entries
from reportgen.archive.migration.summaries import breaches_of
from reportgen.config.policy import Rule
from reportgen.review.policy.breaches import open_breaches
from reportgen.review.policy.parts import EVIDENCE
from tests.archive.nights import Project, reseal
from tests.methods.fairness.test_terms import TWO, judged
from tests.notify.conftest import no_history_page
from tests.staged import GAPS, NOT_ODD, SCORE, stage, waived

__all__ = ["no_history_page"]
pytestmark = pytest.mark.usefixtures("no_history_page")

A, B = "staged.gap.a", "staged.gap.b"
UNSURE_SCORE, UNSURE_GAP = [0.7, 0.6, 0.8], [0.25, 0.2, 0.3]
SERIOUS = {"id": "calm", "no_finding": "serious"}

# Each night's rule, its staged values, and the day on which each open part began: negative if unsettled.
STORIES = {
    "one metric": [
        (SCORE, {"score": 0.5}, {"": 1}),
        (SCORE, {"score": UNSURE_SCORE}, {"": -1}),
        (SCORE, {"idle": True}, {"": -1, EVIDENCE: 3}),
        (SCORE, {"score": 0.5}, {"": 1}),
        (SCORE, {}, {}),
        (SCORE, {"score": UNSURE_SCORE}, {}),
        (SCORE | {"inconclusive": "fail"}, {"score": UNSURE_SCORE}, {"": 7}),
    ],
    "a wildcard": [
        (GAPS, {"a": 0.5}, {A: 1}),
        (GAPS, {"a": UNSURE_GAP, "b": 0.5}, {A: -1, B: 2}),
        (GAPS, {"crash": True}, {A: -1, B: -2, EVIDENCE: 3}),
        (GAPS, {"b": 0.5}, {B: 2}),
        (GAPS | {"exclude": [B]}, {"a": 0.5, "b": 0.5}, {A: 5}),
    ],
    "a finding": [
        (NOT_ODD, {"odd": ["a"]}, {"odd.a": 1}),
        (NOT_ODD, {"odd": None}, {"odd.a": -1}),
        (NOT_ODD, {"odd": ["a", "b", "Marlow"]}, {"odd.a": 1, "odd.b": 3, "odd": 3}),
        (NOT_ODD, {"odd": ["b", "Henley"]}, {"odd.b": 3, "odd": 3}),
    ],
    "a severity": [
        (SERIOUS, {"odd": ["a"]}, {"odd.a": 1}),
        (SERIOUS, {"odd": None}, {"odd.a": -1}),
        (SERIOUS, {}, {}),
    ],
    "a waiver of one part": [
        (GAPS, {"a": 0.5, "b": 0.5}, {A: 1, B: 1}),
        (waived(GAPS, [A]), {"a": 0.5, "b": 0.5}, {B: 1}),
        (waived(GAPS, [A]), {"a": 0.5, "b": UNSURE_GAP}, {B: -1}),
        (waived(GAPS, [A], "2024-01-03"), {"a": 0.5, "b": 0.5}, {A: 4, B: 1}),
    ],
    "a waiver of what first failed": [
        (waived(NOT_ODD), {"odd": ["a"]}, {}),
        (waived(NOT_ODD), {"odd": ["a", "b"]}, {"odd.b": 2}),
    ],
    "a lapsed waiver that is then deleted": [
        (waived(SCORE, ["staged.score"], "2024-01-01"), {"score": 0.5}, {}),
        (waived(SCORE, ["staged.score"], "2024-01-01"), {"score": 0.5}, {"": 2}),
        (SCORE, {"score": 0.5}, {"": 2}),
    ],
    "a rule that no longer counts": [
        (SCORE, {"score": 0.5}, {"": 1}),
        (SCORE | {"warning_only": True}, {"score": 0.5}, {}),
        (SCORE, {"score": 0.5}, {"": 3}),
        (GAPS, {"score": 0.5}, {}),
    ],
}


@pytest.mark.parametrize("story", STORIES)
def test_night_after_night(tmp_path, story):
    project = Project(tmp_path)
    for day, (rule, values, expected) in enumerate(STORIES[story], start=1):
        stage(project, [rule], **values)
        report = project.run(day=day)
        began = {one.part: int(one.since[-2:]) * (1 if one.failing else -1) for one in report.breaches}
        assert began == expected, day
        assert any(one.failing for one in report.breaches) == (report.verdict == "fail")
        assert "Marlow" not in (report.folder / "manifest.json").read_text(encoding="utf-8")


def test_a_backfill_neither_sees_later_runs_nor_changes_them(tmp_path):
    project = Project(tmp_path)
    stage(project, [SCORE], score=0.5)
    assert [project.run(day=day).breaches[0].since[-2:] for day in (5, 2, 6)] == ["05", "02", "05"]


def test_a_label_names_no_group(tmp_path):
    report, _ = judged(tmp_path, TWO, ["impact_ratio"])
    (verdict,) = report.verdicts
    rule = Rule(id=verdict.id, metric="fairness.impact_ratio.*", min=1, inconclusive="fail")
    assert "Female" in verdict.checks[0]["label"]
    assert [breach.label for breach in open_breaches(report, [rule], ())] == ["Impact ratio by sex"]


@pytest.mark.parametrize("version", range(1, 8))
def test_a_record_of_an_earlier_format(version):
    root = Path(__file__).parents[1] / "stored" / f"version-{version}"
    runs = [entry.manifest for entry in read_entries(root)][::-1]
    for newest in range(len(runs)):
        failed = {v.id for v in reportgen.load(root / runs[newest].run_id).verdicts if v.blocking}
        assert {breach.rule for breach in breaches_of(root, runs[newest:])} == failed


def test_a_breach_keeps_its_date_across_an_upgrade(tmp_path):
    project = Project(tmp_path)
    stage(project, [GAPS], a=0.5)
    for day in (1, 2):
        folder = project.run(day=day).folder
        summary = read_entries(project.root)[-1].manifest.summary.model_dump(
            mode="json", exclude={"breaches"}
        )
        reseal(folder / "manifest.json", schema_version=7, summary=summary)
    assert [(one.part, one.since) for one in project.run(day=3).breaches] == [(A, "2024-01-01")]
