"""`reportgen status`, on records that real runs and approvals wrote."""

import csv
import io
import json
import re
import shutil
from datetime import UTC, date, datetime, timedelta
from urllib.parse import unquote

import pytest

import reportgen
from reportgen.archive import skimming
from reportgen.archive.history import read_entries
from reportgen.archive.timeline import timelines
from reportgen.render.history import history_page
from tests.archive.nights import (
    Project,
    approve,
    as_version_2,
    cli,
    copy,
    flip,
    reseal,
    review,
    snapshot,
    table,
)
from tests.render.browser import accessibility_faults, opened, page_faults
from tests.support import ROOT

PASSES = {"id": "fits", "metric": "performance.r2", "min": 0.1}
FAILS = {"id": "fits", "metric": "performance.r2", "min": 0.9999}
BASE = {"methods": {"performance": {}}, "policy": [PASSES], "model": {"owner": "Risk"}}
DAILY = {"output": {"expected_every": "1d"}}

pytestmark = pytest.mark.usefixtures("undrawn")


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("status") / "project")
    project.configure(**BASE)
    for day in (1, 2):
        project.run(day=day)
    return project


@pytest.fixture
def project(played, tmp_path):
    """It passed on 1 and 2 January 2024."""
    project = Project(tmp_path / "project")
    shutil.copyfile(played.folder / "model.joblib", project.folder / "model.joblib")
    project.configure(**BASE)
    copy(played.root, project.root)
    return project


def rows(*arguments, day="2024-01-03"):
    result = cli("status", *arguments, "--json", *(["--as-of", day] if day else []))
    found = json.loads(result.stdout)
    assert result.exit_code == any(row["needs_attention"] for row in found)
    return found


def one(project, day="2024-01-03"):
    (row,) = rows(project.config, day=day)
    return row


def urgent(row):
    return [(item["kind"], item["age_days"]) for item in row["problems"] if item["needs_attention"]]


def sibling(project, name, **changes):
    """Another config that shares the record."""
    own = project.config.read_bytes()
    project.configure(**BASE | changes)
    path = project.config.rename(project.folder / f"{name}.yaml")
    project.config.write_bytes(own)
    return path


def test_a_sound_model_needs_no_attention_and_nothing_is_loaded_or_written(project):
    (project.folder / "model.joblib").unlink()
    (project.folder / "data.csv").unlink()
    before = snapshot(project.folder)
    (row,) = rows(project.config, project.folder / "reports" / ".." / "audit.yaml")
    expected = {
        "series": "Nightly",
        "owner": "Risk",
        "last_run": "2024-01-02",
        "overdue": [],
        "state": "pass",
    }
    assert row.items() >= (expected | {"problems": []}).items()
    assert snapshot(project.folder) == before
    assert reportgen.status(project.config, as_of="2024-01-03")[0].to_dict() == row


@pytest.mark.parametrize(
    ("every", "last_in_time"),
    [("1d", "2024-01-03"), ("6h", "2024-01-03"), ("26h", "2024-01-03"), ("1 month", "2024-02-02")],
)
def test_a_run_is_late_the_day_after_it_was_due(project, every, last_in_time):
    project.configure(**BASE, output={"expected_every": every})
    assert one(project, last_in_time)["state"] == "pass"
    row = one(project, date.fromisoformat(last_in_time) + timedelta(days=1))
    assert (row["state"], urgent(row)) == ("did_not_run", [("late", 1)])


def test_a_breach_has_its_age_and_a_backfill_is_not_the_present(project):
    project.configure(**BASE | {"policy": [FAILS]})
    project.run(day=5)
    project.run(day=6)
    project.configure(**BASE)
    for day in (3, 3, 4):
        project.run(day=day)
    row = one(project, "2024-01-09")
    assert (row["state"], row["last_run"], urgent(row)) == ("fail", "2024-01-06", [("breach", 4)])
    assert one(project, "2024-01-04")["state"] == "pass"
    assert one(project, "2023-12-31")["state"] == "never_run"


def test_an_older_format_gives_a_breach_its_age_too(project):
    project.configure(**BASE | {"policy": [FAILS]})
    for day in (3, 4, 5):
        project.run(day=day)
    for run in project.runs():
        summary = json.loads((as_version_2(run) / "manifest.json").read_bytes())["summary"]
        reseal(run / "manifest.json", summary=summary | {"breaches": None})
    assert urgent(one(project, "2024-01-06")) == [("breach", 3)]


def test_a_failed_attempt_stands_until_a_run_is_stored(project):
    project.configure(**BASE | DAILY | {"data": {"path": "gone.csv"}})
    for day in ("2024-01-03", "2024-01-04"):
        with pytest.raises(reportgen.DataError):
            reportgen.run(project.config, as_of=day)
    row = one(project, "2024-01-05")
    assert (row["state"], urgent(row)) == ("did_not_run", [("attempt", 2)])
    assert "gone.csv" in row["problems"][0]["text"]
    assert one(project, "2024-01-02")["state"] == "pass"
    project.configure(**BASE)
    project.run(day=5)
    assert not one(project, "2024-01-05")["needs_attention"]


def test_a_crash_is_no_green_pass(project):
    for run in project.runs():
        summary = json.loads((run / "manifest.json").read_bytes())["summary"]
        reseal(run / "manifest.json", summary=summary | {"crashed": ["pdp"]})
    assert urgent(one(project)) == [("crashed", 2)]


@pytest.mark.parametrize(
    "damage",
    [
        lambda run: flip(run / "results.json"),
        lambda run: flip(run / "manifest.json"),
        lambda run: reseal(run / "manifest.json", schema_version=99),
        lambda run: [path.write_text("[]") for path in run.glob("*.json")],
        shutil.rmtree,
    ],
)
def test_a_damaged_last_run_does_not_fall_back_to_an_older_pass(project, damage):
    damage(project.runs()[-1])
    row = one(project)
    assert (row["state"], row["problems"][0]["kind"]) == ("did_not_run", "damaged")
    project.run(day=3)
    assert one(project)["state"] == "pass"


def test_a_run_in_the_future_is_not_the_present(project):
    reportgen.run(project.config, as_of=date.today() + timedelta(days=30))
    row = one(project, None)
    assert (row["last_run"], urgent(row)) == ("2024-01-02", [("future", None)])
    assert not one(project)["needs_attention"]


@pytest.mark.parametrize(
    ("fault", "state"), [("policy.0.min=0.9999", "fail"), ("data.path=gone", "did_not_run")]
)
def test_a_run_dated_tomorrow_counts_only_until_something_else_happens(project, fault, state):
    reportgen.run(project.config, as_of=(tomorrow := date.today() + timedelta(days=1)))
    assert one(project, None)["last_run"] == str(tomorrow)
    cli("run", project.config, "--set", fault)
    assert one(project, None)["state"] == state
    page = history_page(entries := read_entries(project.root), timelines(project.root, entries))
    assert re.search(r'"lead"><span class="badge (\w+)', page)[1] == "fail"


@pytest.mark.parametrize("plugins", [[], ["nothing.py"]])
def test_what_a_config_loosens_is_listed(project, plugins):
    house = {"policy": [PASSES], "data": {"max_age": "1w"}}
    (project.folder / "house.yaml").write_text(json.dumps(house))
    (project.folder / "nothing.py").touch()
    base = BASE | {"extends": "house.yaml", "plugins": plugins}
    project.configure(**base)
    assert one(project)["problems"] == []
    project.configure(**base | {"policy": [{"id": "fits", "min": 0}], "data": {"max_age": None}})
    guard, rule = (row := one(project))["problems"]
    assert (row["needs_attention"], guard["kind"]) == (False, "override")
    assert "loosened: data.max_age is not set" in guard["text"]
    assert rule["text"].startswith("The house rule “fits” was loosened: min is 0 (audit.yaml")
    if not plugins:
        assert "loosened: data.max_age is not set" in cli("validate", project.config).stdout
        project.run(day=3)
        assert "house file: “data.max_age” and “fits”." in cli("history", project.root).stdout


def test_a_stuck_feed_needs_attention_and_a_shrunken_one_is_listed(project):
    assert one(project)["problems"] == []
    table(1, 40).to_csv(project.folder / "data.csv", index=False)
    for day in (3, 4, 5):
        project.run(day=day)
    assert [(item["kind"], item["needs_attention"]) for item in one(project)["problems"]] == [
        ("rows_fell", False)
    ]
    assert urgent(one(project, "2024-01-06")) == [("data_repeated", 2)]
    table(2).to_csv(project.folder / "data.csv", index=False)
    project.run(day=6)
    assert urgent(one(project, "2024-01-06")) == []


def test_outcomes_that_stop_matching_need_attention(project):
    rows = table(1).assign(id=[f"a{number}" for number in range(120)])
    rows.drop(columns="y").to_csv(project.folder / "data.csv", index=False)
    rows[["id", "y"]].assign(id=rows.id.str.upper()).to_csv(project.folder / "outcomes.csv", index=False)
    project.configure(**BASE | {"data": {"id": "id", "outcomes": {"path": "outcomes.csv"}}})
    project.run(day=3)
    row = one(project, "2024-01-04")
    assert ("unmatched_outcomes", 1) in urgent(row)
    assert str(row["problems"]).count("outcomes do not match") == 1


def test_rows_of_one_name_show_their_configs(project):
    other, out = sibling(project, "other"), project.folder / "page"
    shown = cli("status", project.config, other, "--out", out).stdout, (out / "index.html").read_text("utf-8")
    assert all(f"Nightly ({path})" in text for path in (project.config, other) for text in shown)
    assert "audit.yaml" not in cli("status", project.config).stdout


def test_waivers_are_judged_by_the_day_of_the_status(project):
    waiver = {"owner": "Board", "reason": "Known", "expires": "2024-03-01"}
    project.configure(**BASE | {"policy": [FAILS | {"waiver": waiver}]})
    project.run(day=3)
    days = ("2024-01-30", "2024-01-31", "2024-03-01", "2024-03-02")
    items = [one(project, day)["problems"][0] for day in days]
    assert [(item["kind"], item["needs_attention"]) for item in items] == [
        ("waived", False),
        ("waiver_expiring", False),
        ("waiver_expiring", False),
        ("waiver_lapsed", True),
    ]


def test_issues_fall_due_and_a_review_counts_from_the_approval(project):
    project.configure(**BASE | {"model": {"review_every": "100d"}})
    # With no approval, it counts from the first run.
    assert one(project, "2024-04-10")["overdue"] == []
    assert urgent(one(project, "2024-04-11")) == [("overdue_review", 1)]
    issue = {"text": "Refit it", "severity": "low", "owner": "Ann", "due": "2024-05-01"}
    assert review(project.runs()[1], decision="approve", issues=[issue]).exit_code == 0
    assert one(project, "2024-05-01")["overdue"] == []
    assert one(project, "2024-05-02")["overdue"] == ["The issue “Refit it” (Ann) was due on 2024-05-01."]
    assert one(project, "2024-01-01")["last_approval"] is None
    due = datetime.now(UTC).date() + timedelta(days=100)
    assert [len(one(project, due + timedelta(days=days))["overdue"]) for days in (0, 1)] == [1, 2]


def test_a_rejection_is_no_approval_and_its_loss_shows(project):
    approve(project.runs()[0], "--decision", "reject", "--comment", "No")
    row = one(project)
    assert (urgent(row), row["last_approval"]) == ([("rejected", None)], None)
    project.run(day=3)
    approve(project.runs()[2])
    assert one(project)["problems"] == []
    shutil.rmtree(min(project.root.glob("approvals/*")))
    assert urgent(one(project)) == [("sign_off_lost", None)]


def test_a_new_model_is_neither_rejected_nor_approved(project):
    approve(project.runs()[0])
    approve(project.runs()[1], "--decision", "reject", "--comment", "No")
    assert urgent(one(project)) == [("rejected", None)]
    project.train(3, 0.9)
    project.run(day=3)
    row = one(project)
    assert (urgent(row), row["approved_by"]) == ([], "A. Reviewer (Validator)")
    assert [item["kind"] for item in row["problems"]] == ["model_changed", "other_rejected"]


def test_configs_of_one_title_that_share_a_record_keep_their_own_runs(project):
    other, idle = sibling(project, "other", policy=[FAILS]), sibling(project, "idle")
    project.run(day=2)
    for day in ("2024-01-02", "2024-01-03"):
        reportgen.run(other, as_of=day)
    states = [(row["config"], row["state"]) for row in rows(project.config, idle, other)]
    assert states == [(str(other), "fail"), (str(idle), "never_run"), (str(project.config), "pass")]


def test_one_models_damaged_run_leaves_the_others_in_its_record_alone(project):
    other = sibling(project, "other", title="Other")
    flip(reportgen.run(other, as_of="2024-01-03").folder / "manifest.json")
    assert [row["state"] for row in rows(other, project.config)] == ["did_not_run", "pass"]


def test_a_copied_series_name_cannot_lend_a_pass(project):
    first, second = (sibling(project, name, output={"series": "uk"}) for name in ("first", "second"))
    reportgen.run(first, as_of="2024-01-03")
    assert [urgent(row) for row in rows(first, second)] == [[("series", None)], []]


def test_a_new_title_continues_the_series(project):
    project.run(day=3)
    project.configure(**BASE, title="Reworded")
    assert one(project)["last_run"] == "2024-01-03"


def test_only_the_newest_manifests_are_read(project, monkeypatch):
    last = project.runs()[-1]
    stored = json.loads((last / "manifest.json").read_bytes())
    for night in range(3, 61):
        day = date(2024, 1, 2) + timedelta(days=night)
        run = project.root / f"{day:%Y%m%d}T020000Z-{night:04d}"
        copy(last, run) if night == 60 else run.mkdir()
        shutil.copyfile(last / "manifest.json", run / "manifest.json")
        summary = stored["summary"] | {"as_of": str(day)}
        reseal(run / "manifest.json", run_id=run.name, created=f"{day}T02:00:00Z", summary=summary)
    read, skim = [], skimming._skim
    monkeypatch.setattr(skimming, "_skim", lambda *run: read.append(skim(*run)) or read[-1])
    assert one(project, None)["last_run"] == str(day)
    assert 0 < len(read) <= 4
    assert None not in read


def test_what_is_broken_is_a_row_and_hides_no_other(project, monkeypatch):
    typo = sibling(project, "typo", polcy=[], output={"series": "typo-series"})
    unset = sibling(project, "unset", output={"dir": "${STATUS_NOWHERE}/reports"})
    locked = sibling(project, "locked", title="Locked", output={"dir": "locked"})
    (binary := project.folder / "binary.yaml").write_bytes(b"\xff\x00\x81")
    stored_runs = skimming.layout.stored_runs
    monkeypatch.setattr(
        skimming.layout, "stored_runs", lambda root: 1 / 0 if root.name == "locked" else stored_runs(root)
    )
    *broken, sound = rows(
        project.config, typo, unset, locked, binary, project.folder / "absent.yaml", project.folder
    )
    assert (sound["state"], [row["state"] for row in broken]) == ("pass", ["did_not_run"] * 6)
    causes = {row["config"]: row["problems"][0]["text"] for row in broken}
    assert "STATUS_NOWHERE is not set" in causes[str(unset)]
    assert "polcy" in causes[str(typo)]
    assert ("typo-series", "Risk") in [(row["series"], row["owner"]) for row in broken]


def test_no_plug_in_is_run_and_no_secret_is_needed(project):
    (project.folder / "own.py").write_text("open(__file__ + '.ran', 'w')")
    waiver = {"owner": "Board", "reason": "Known", "expires": "2024-01-05", "covers": ["own.gap.a"]}
    own = {"id": "own", "metric": "own.gap.*", "max": 1, "waiver": waiver}
    mail = {"to": "${STATUS_TO}", "sender": "a@b.c", "host": "${STATUS_HOST}", "port": "${STATUS_PORT}"}
    notify = {
        "webhook": "${STATUS_WEBHOOK}",
        "email": mail | {"username": "a", "password": "${STATUS_PASSWORD}"},
    }
    data = {"path": None, "url": "${STATUS_DATABASE}", "query": "select * from scored"}
    project.configure(
        data=data, plugins=["own.py"], methods={"own": {"size": 3}}, policy=[own], notify=notify
    )
    row = one(project)
    assert (row["state"], row["problems"][-1]["kind"], urgent(row)) == ("pass", "waiver_expiring", [])
    assert not list(project.folder.glob("*.ran"))


def test_a_house_file_in_the_list_is_no_model(project):
    (project.folder / "house.yaml").write_text("output: {expected_every: 1d}\nmodel: {owner: House}")
    project.configure(**BASE, extends="house.yaml")
    child = project.folder / "child.yaml"
    child.write_text("extends: audit.yaml\ntitle: Child")
    found = rows(*project.folder.glob("*.yaml"), day="2024-01-04")
    assert [(row["series"], row["state"]) for row in found] == [
        ("Nightly", "did_not_run"),
        ("Child", "never_run"),
    ]


@pytest.mark.parametrize(
    "stored", sorted((ROOT / "tests" / "stored").glob("version-*")), ids=lambda path: path.name
)
def test_every_format_version_shows(stored, tmp_path):
    last = json.loads(max(copy(stored, tmp_path / "reports").glob("2*/manifest.json")).read_bytes())[
        "summary"
    ]
    (config := tmp_path / "audit.yaml").write_text(json.dumps({"output": {"series": last["series"]}}))
    (row,) = rows(config, day=last["as_of"])
    assert (row["state"], row["last_run"]) == (last["verdict"], last["as_of"])
    assert row["last_approval"]
    breaches = " ".join(item["text"] for item in row["problems"] if item["kind"] == "breach")
    assert set(re.findall("Rule “(.*?)”", breaches)) == set(last["failed_rules"])


def test_the_page_replaces_only_itself(project):
    before = snapshot(project.root)
    for _ in range(2):
        assert cli("status", project.config, "--out", project.root).exit_code == 0
    after = snapshot(project.root)
    assert [path.name for path in after.keys() - before.keys()] == ["reportgen-status.html"]
    assert before.items() <= after.items()
    assert cli("status", project.config, "--out", project.runs()[0]).exit_code == 2


def test_the_page_in_a_browser(project, monkeypatch):
    monkeypatch.setenv("STATUS_TOKEN", "s3cr3t-value")
    model = {"owner": "<script>alert(1)</script>", "purpose": "=1+1 ${STATUS_TOKEN}", "review_every": "1d"}
    project.configure(**BASE | {"model": model, "policy": [FAILS], "output": {"formats": ["html"]}})
    run, out = project.run(day=3).folder, project.folder / "the page"
    result = cli("status", project.config, sibling(project, "new"), "--out", out, "--as-of", "2024-01-04")
    html = (out / "index.html").read_text(encoding="utf-8")
    assert "s3cr3t" not in html + result.output
    assert "Rule “fits” fails. (1 day)" in result.stdout
    saved = unquote(re.findall(r'href="data:text/csv;charset=utf-8,([^"]*)', html)[-1])
    inventory = list(csv.DictReader(io.StringIO(saved)))
    assert (inventory[0]["Owner"], inventory[0]["Next review"]) == (model["owner"], "2024-01-02")
    assert page_faults(out / "index.html", 375) == accessibility_faults(out / "index.html") == []
    with opened(out / "index.html", 1280) as (page, _):
        assert "As of 2024-01-04, 2 of 2 models need attention." in page.inner_text(".lead")
        page.get_by_role("link", name="Rule “fits” fails.").press("Enter")
        page.wait_for_url(f"{run.as_uri()}/report.html#performance")
        assert page.locator(":target").count() == 1
    project.configure(**BASE, output={"url": "https://example.com/a%20b/"})
    cli("status", project.config, "--out", out)
    assert f'href="https://example.com/a%20b/{run.name}/report.html#' in (out / "index.html").read_text(
        "utf-8"
    )
