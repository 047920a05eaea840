"""Who hears what, when a real run ends."""

import hashlib
import signal

import pytest

from reportgen.archive.verification import verify
from tests.archive import faults
from tests.archive.nights import cli, snapshot
from tests.notify.servers import PASSWORD, TOKEN, smtp_server

WEBHOOK = {"webhook": "${HOOK}"}
ENOUGH_ROWS = [{"id": "enough", "metric": "data.rows", "min": 100}]
TOO_FEW_ROWS = [{"id": "enough", "metric": "data.rows", "min": 500}]


@pytest.mark.parametrize(
    ("when", "nights"),
    [
        ("always", [1, 2, 3, 4, 5]),
        ("failure", [2, 3, 5]),
        ("verdict_change", [2, 4]),
        ("crash", [5]),
        (None, [2, 3, 4, 5]),
    ],
)
def test_each_event(project, hook, when, nights):
    project.configure(policy=ENOUGH_ROWS, notify=WEBHOOK | ({"when": when} if when else {}))
    fails, breaks = "policy.0.min=500", "data.path=absent.csv"
    heard = []
    for night, setting in enumerate(["seed=0", fails, fails, "seed=0", breaks], start=1):
        cli("run", project.config, "--set", setting)
        heard += [night] * (len(hook.posts) - len(heard))
    assert heard == nights


def test_a_failure_names_the_rule_and_carries_the_manifests_hash(project, hook):
    project.configure(policy=ENOUGH_ROWS)
    project.run(day=1)
    project.configure(policy=TOO_FEW_ROWS, notify=WEBHOOK)
    run = project.run(day=2).folder
    (post,) = hook.posts
    lines = post["text"].splitlines()
    headline = "rule “enough” fails: Rows audited is 120, below the minimum of 500"
    assert lines[:4] == [
        f"Nightly: new problem: {headline}",
        "New on 2024-01-02: Rule enough: Rows audited must be at least 500. It is 120.",
        "The verdict changed from pass to fail.",
        f"Report: {run}",
    ]
    problem = {"kind": "rule", "rule": "enough", "part": "data.rows", "since": "2024-01-02", "text": headline}
    assert post["reportgen"] == {
        "title": "Nightly",
        "exit_status": 1,
        "events": ["failure", "verdict_change"],
        "run_id": run.name,
        "as_of": "2024-01-02",
        "new": [problem],
        "recovered": [],
        "closed": [],
        "open": [problem],
        "link": str(run),
        "late": False,
        "verdict": "fail",
        "previous_verdict": "pass",
        "failed_rules": ["enough"],
        "manifest_sha256": hashlib.sha256((run / "manifest.json").read_bytes()).hexdigest(),
    }


def test_the_email_carries_the_stored_pdf(project, mailbox):
    project.configure(policy=TOO_FEW_ROWS, notify={"email": mailbox.settings}, output={"formats": ["pdf"]})
    run = project.run().folder
    (attachment,) = mailbox.messages[0].iter_attachments()
    assert attachment.get_content_type() == "application/pdf"
    assert attachment.get_filename() == f"report-{run.name}.pdf"
    assert attachment.get_content() == (run / "report.pdf").read_bytes()


@pytest.mark.parametrize(
    ("changes", "said"),
    [({"titel": "x"}, 'Did you mean "title"?'), ({"data": {"path": "absent.csv"}}, "absent.csv")],
    ids=["config", "data"],
)
def test_a_run_that_cannot_start_says_why(project, hook, changes, said):
    project.configure(notify=WEBHOOK, **changes)
    assert cli("run", project.config).exit_code == 2
    (post,) = hook.posts
    assert said in post["text"]
    assert post["text"].endswith("No report was stored.")
    assert (post["reportgen"]["exit_status"], post["reportgen"]["events"]) == (2, ["failure", "crash"])


def test_a_crashed_method_is_named(project, hook, monkeypatch):
    monkeypatch.setattr("reportgen.methods.performance.compute.compute", lambda *_: 1 / 0)
    project.configure(notify=WEBHOOK | {"when": "crash"}, methods={"performance": {}})
    assert cli("run", project.config).exit_code == 3
    assert hook.posts[0]["text"].startswith("Nightly: new problem: “performance” crashed or timed out\n")


@pytest.mark.parametrize("include_rows", [True, False])
def test_a_crash_gives_away_no_secret_and_no_row(project, hook, monkeypatch, include_rows):
    def crash(*_, **__):
        raise RuntimeError(f"Jane Doe, {hook.address}")

    monkeypatch.setattr("reportgen.audit.evaluation.evaluate", crash)
    project.configure(notify=WEBHOOK, output={"include_rows": include_rows})
    assert cli("run", project.config).exit_code == 3
    text = hook.posts[0]["text"]
    assert "RuntimeError" in text
    assert TOKEN not in text
    assert "Jane Doe" not in text


def test_a_run_that_its_scheduler_stops_says_so(project, mailbox):
    project.configure(notify={"email": mailbox.settings})
    child = faults.start(faults.run_until_stage, project.config, "data", signal.SIGTERM)
    assert faults.status_of(child) == 143
    assert "The run was told to stop" in mailbox.messages[0].get_content()


@pytest.mark.parametrize(("policy", "status"), [(ENOUGH_ROWS, 0), (TOO_FEW_ROWS, 1)])
@pytest.mark.parametrize("typed", [False, True], ids=["from the environment", "typed"])
def test_failed_notifications_lose_no_report_and_leak_no_secret(
    project, hook, certificate, monkeypatch, policy, status, typed
):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    monkeypatch.setenv("MAIL", f"not-{PASSWORD}")
    hook.statuses = [404]
    address, password = (hook.address, f"not-{PASSWORD}") if typed else ("${HOOK}", "${MAIL}")
    with smtp_server("starttls", certificate) as mailbox:
        email = mailbox.settings | {"username": "audit", "password": password}
        project.configure(policy=policy, notify={"when": "always", "webhook": address, "email": email})
        result = cli("run", project.config)
    assert result.exit_code == status
    assert "Error: The webhook notification failed" in result.stderr
    assert "Error: The email notification failed" in result.stderr
    assert (len(project.runs()), verify(project.root).differences) == (1, [])
    everything = b"".join([result.output.encode(), *snapshot(project.root).values()])
    assert TOKEN.encode() not in everything
    assert PASSWORD.encode() not in everything
