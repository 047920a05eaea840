"""What the history and a comparison say of each night, and how they lead to one another."""

import re
import shutil
from datetime import date, timedelta

from tests.archive.nights import approve, cli
from tests.support import ROOT

WAIVED = {"id": "enough", "metric": "data.rows", "min": 500}
WAIVED["waiver"] = {"reason": "A small book", "owner": "Risk", "expires": "2999-01-01"}


def lines(root):
    return [line for line in cli("history", root).stdout.splitlines() if line[:1].isdigit()]


def test_only_a_pass_with_nothing_against_it_is_a_plain_one(project):
    project.configure(policy=[WAIVED])
    project.run()
    assert re.search("pass, with exceptions .* Waived “enough”", lines(project.root)[0])
    page = (project.root / "index.html").read_text(encoding="utf-8")
    assert ('class="badge pass"' in page, page.count(">Pass, with exceptions<")) == (False, 2)


def test_a_run_of_version_1_shows_its_serious_findings(tmp_path):
    root = shutil.copytree(ROOT / "tests" / "stored" / "version-1", tmp_path / "reports")
    assert "Serious: “An effect has reversed”" in lines(root)[1]


def test_a_change_says_what_it_is_from_and_a_swap_back_is_remarked(project):
    approve(project.run(day=1).folder)
    project.train(3, 2)
    project.run(day=2)
    project.run(day=3)
    project.train(3, 1)
    project.run(day=4)
    remarks = [line.rpartition("  ")[2] for line in lines(project.root)]
    assert remarks == [
        "Approved by A. Reviewer (Validator). The baseline.",
        "Since the previous run and the approved baseline – The model was replaced.",
        "Since the approved baseline – The model was replaced.",
        "The model is back to that of 2024-01-01 (run 0001).",
    ]


def test_a_future_dated_pass_does_not_hide_tonights_failure(project):
    project.configure(policy=[{"id": "enough", "metric": "data.rows", "min": 100}])
    cli("run", project.config, "--as-of", date.today() + timedelta(days=3650))
    project.run("policy.0.min=500")
    page = (project.root / "index.html").read_text(encoding="utf-8")
    assert f'<span class="badge fail">Fail</span> as of {date.today()}' in page
    assert "Dated in the future" in page


def test_compare_takes_the_historys_ids_and_names_the_failed_rule(project, monkeypatch):
    monkeypatch.setattr("reportgen.render.documents.pdf_bytes", lambda *_: b"")
    project.configure(policy=[{"id": "same-model", "metric": "changes.previous.model_changed", "max": 0}])
    first = project.run("output.formats=[html]").folder
    project.train(3, 2)
    second = project.run().folder
    monkeypatch.chdir(project.folder)
    for names in ((first.name, second.name), ("1", "0002"), (first, "latest")):
        assert "Run B fails same-model: " in cli("compare", *names, "--out", "to be sent").stdout
    page = (project.folder / "to be sent" / "comparison.html").read_text(encoding="utf-8")
    assert "<b>same-model:</b>" in page
    assert set(re.findall(r'href="(\.\..*?)"', page)) == {
        f"../reports/{first.name}/report.html",
        "../reports/index.html",
    }

    # With two records at hand, a number is not guessed at.
    shutil.copytree(project.root, project.folder / "others")
    assert "give --in" in cli("compare", "1", "2").stderr
    assert cli("compare", "1", "2", "--in", "others").exit_code == 0
