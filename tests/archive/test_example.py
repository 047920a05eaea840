"""The ten nights of examples/nightly, played in this process."""

import re
import runpy

import pytest
from pypdf import PdfReader
from threadpoolctl import threadpool_limits

import reportgen
from reportgen.archive.verification import verify
from tests.archive.nights import cli
from tests.support import ROOT, finding

FAULTY = 7


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    """The record, and each night's exit status. Only the faulty night is typeset."""
    folder, statuses = tmp_path_factory.mktemp("nights"), []

    def command(name, *arguments):
        if name != "run":
            assert cli(name, *arguments).exit_code == 0
            return 0
        formats = "[html, pdf]" if len(statuses) == FAULTY else "[]"
        statuses.append(cli(name, *arguments, "--set", f"output.formats={formats}").exit_code)
        return statuses[-1]

    play = runpy.run_path(str(ROOT / "examples" / "nightly" / "play.py"))["play"]
    play.__globals__["reportgen"] = command
    # On a busy machine, the boosting's threads would spend most of their time waiting for each other.
    with threadpool_limits(1):
        play(folder, ["--set", "compute.jobs=1"])
    return folder / "reports", statuses


def runs(root):
    return sorted(root.glob("2*Z-*"))


def test_only_the_faulty_night_fails(played):
    root, statuses = played
    assert statuses == [0, 0, 0, 0, 0, 0, 0, 1, 0, 0]
    assert verify(root).differences == []


def test_the_scores_alone_would_have_passed(played):
    report = reportgen.load(runs(played[0])[FAULTY])
    assert [(rule.id, rule.outcome) for rule in report.verdicts] == [
        ("accurate", "pass"),
        ("no-reversed-effect", "fail"),
    ]
    assert list(finding(report, "effect_reversed").subjects) == ["weather"]
    assert [report.metrics[f"changes.{s}.reversed_effects"].value for s in ("previous", "baseline")] == [1, 1]


def test_page_one_says_what_changed(played):
    page = " ".join(PdfReader(runs(played[0])[FAULTY] / "report.pdf").pages[0].extract_text().split())
    assert "the effect of Weather has reversed" in page
    assert "The model was replaced" in page


def test_the_history_page_shows_that_night(played):
    root, _ = played
    rows = re.findall(
        '<tr><td class="l whole">2011[^<]*</td><td class="l">.*?</tr>',
        (root / "index.html").read_text(encoding="utf-8"),
        re.DOTALL,
    )
    (failed,) = (row for row in rows if "badge fail" in row or "reversed" in row)
    assert len(rows) == 10
    assert f'href="{runs(root)[FAULTY].name}/report.html"' in failed
    assert "The effect of Weather has reversed." in failed
