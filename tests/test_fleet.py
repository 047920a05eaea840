"""The four weeks of examples/fleet, played in this process, with every message that they send."""

import json
import runpy
from datetime import date
from types import SimpleNamespace

import joblib
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

import reportgen
from reportgen.archive.history import read_entries
from reportgen.archive.manifest import plain_file_sha256
from reportgen.archive.verification import verify
from tests.archive.nights import cli
from tests.notify.servers import http_server, smtp_server
from tests.support import ROOT

LAST_NIGHT = date(2026, 2, 28)


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fleet")
    play = runpy.run_path(str(ROOT / "examples" / "fleet" / "play.py"))["play"]
    play.__globals__["command"] = cli
    with http_server() as hook, smtp_server() as mailbox, pytest.MonkeyPatch.context() as patch:
        patch.setenv("FLEET_WEBHOOK", hook.address)
        patch.setenv("no_proxy", "127.0.0.1")
        # Documents and the history's charts would take most of the time, and have their own tests.
        patch.setattr("reportgen.commands.recording.history_page", lambda *_, **__: "")
        overrides = ["output.formats=[]", "compute.jobs=1", f"notify.email={json.dumps(mailbox.settings)}"]
        with threadpool_limits(1):
            play(folder, LAST_NIGHT, overrides)
        yield SimpleNamespace(folder=folder, posts=hook.posts, mails=mailbox.messages)


class Night:
    """A stored run of February, and its figures as a message should give them."""

    def __init__(self, fleet, model, day):
        root = fleet.folder / "reports" / model
        (entry,) = (one for one in read_entries(root) if one.manifest.summary.as_of == date(2026, 2, day))
        self.report = reportgen.load(root / entry.run_id)
        self.link = f"Report: {root / entry.run_id}"
        self.seal = f"Manifest SHA-256: {plain_file_sha256(root / entry.run_id / 'manifest.json')}"

    def figure(self, metric, decimals):
        found = self.report.metrics[metric]
        value, lower, upper = (f"{part:.{decimals}f}" for part in (found.value, found.lower, found.upper))
        return value, f"{value} (95% interval {lower} to {upper})"

    def drift(self, feature):
        """The rule's failure in a subject, and in a line of the body."""
        value, in_full = self.figure(f"drift.psi.{feature}", 2)
        return (
            f"rule “stable-inputs” fails: Drift (PSI) of {feature} is {value}, above the maximum of 0.25",
            "Rule stable-inputs: Drift (PSI) of each feature must be at most 0.25. "
            f"Drift (PSI) of {feature} is {in_full}.",
        )

    def ranking(self, limit):
        value, in_full = self.figure("performance.roc_auc", 3)
        return (
            f"rule “ranks-well” fails: ROC AUC is {value}, below the minimum of {limit}",
            f"Rule ranks-well: ROC AUC must be at least {limit}. It is {in_full}.",
        )

    @property
    def gain(self):
        gain = self.report.problems[0].cause.gain
        return f"{gain.value:.1%} (95% interval {gain.lower:.1%} to {gain.upper:.1%})"


def message(day, *lines):
    return day, list(lines)


def churn_messages(fleet):
    holds = "Effect: The outcomes show that performance holds despite the drift."
    night = Night(fleet, "churn", 5)
    yield message(
        5,
        f"Customer churn: new problem: {night.drift('logins')[0]}",
        f"New on 2026-02-05: {night.drift('logins')[1]}",
        holds,
        "The verdict changed from pass to fail.",
        night.link,
        night.seal,
    )
    night = Night(fleet, "churn", 12)
    yield message(
        12,
        f"Customer churn: reminder: still open since 2026-02-05: {night.drift('logins')[0]}",
        f"Open since 2026-02-05: {night.drift('logins')[1]}",
        "Caution: Feature drift (logins).",
        night.link,
        night.seal,
    )
    night = Night(fleet, "churn", 16)
    yield message(
        16,
        f"Customer churn: new problem: {night.drift('emails')[0]}",
        f"New on 2026-02-16: {night.drift('emails')[1]}",
        holds,
        night.link,
        "Still open: rule “stable-inputs” (Drift (PSI) of logins) since 2026-02-05.",
        night.seal,
    )
    for day in (19, 26):
        night, since = Night(fleet, "churn", day), {"logins": "2026-02-05", "emails": "2026-02-16"}
        worst_first = sorted(since, key=lambda name: -night.report.metrics[f"drift.psi.{name}"].value)
        yield message(
            day,
            "Customer churn: reminder: 2 problems still open, the oldest since 2026-02-05: "
            + night.drift("logins")[0],
            *(f"Open since {since[name]}: {night.drift(name)[1]}" for name in worst_first),
            f"Caution: Feature drift ({' and '.join(worst_first)}).",
            night.link,
            night.seal,
        )


def fraud_messages(fleet):
    night = Night(fleet, "fraud", 11)
    yield message(
        11,
        f"Payment fraud: 2 new problems, the first: {night.drift('amount')[0]}",
        f"New on 2026-02-11: {night.drift('amount')[1]}",
        "Possible cause: Feature drift (amount). "
        f"The remedy is to correct the data, which reduces the loss by {night.gain}.",
        f"New on 2026-02-11: {night.ranking(0.75)[1]}",
        "The verdict changed from pass to fail.",
        night.link,
        night.seal,
    )
    night = Night(fleet, "fraud", 16)
    psi, _ = night.figure("drift.psi.amount", 3)
    drift = f"rule “stable-inputs” (Drift (PSI) of amount) passes again, at {psi}"
    ranking = f"rule “ranks-well” passes again, at {night.figure('performance.roc_auc', 3)[0]}"
    yield message(
        16,
        f"Payment fraud: recovered: {drift} (and 1 more ended)",
        *(f"Recovered on 2026-02-16: {rule}. The problem began on 2026-02-11." for rule in (drift, ranking)),
        "The verdict changed from fail to pass.",
        night.link,
        "No other problem is open.",
        night.seal,
    )


def cards_messages(fleet):
    night = Night(fleet, "cards", 19)
    yield message(
        19,
        f"Missed card payments: new problem: {night.ranking(0.82)[0]}",
        f"New on 2026-02-19: {night.ranking(0.82)[1]}",
        f"Possible cause: Performance has deteriorated. Correcting for it reduces the loss by {night.gain}.",
        "The verdict changed from inconclusive to fail.",
        night.link,
        night.seal,
    )
    night = Night(fleet, "cards", 26)
    yield message(
        26,
        f"Missed card payments: reminder: still open since 2026-02-19: {night.ranking(0.82)[0]}",
        f"Open since 2026-02-19: {night.ranking(0.82)[1]}",
        f"Serious: Performance has deteriorated. Correcting for it reduces the loss by {night.gain}. "
        "When tested, this remedy also resolves these 2 findings, or reduces them to notes: "
        "“The predictions are miscalibrated” and “The predictions are biased in a segment”.",
        night.link,
        night.seal,
    )


def cash_messages(fleet):
    advice = "Check the job that exports it, and data.path"
    for day, subject, opening in [
        (20, "new problem", "New on"),
        (27, "reminder: still open since 2026-02-20", "Open since"),
    ]:
        file = f"scored-202602{day - 1}.csv"
        yield message(
            day,
            f"Cash machine demand: {subject}: the audit could not be run: There is no file {file}. {advice}",
            f"{opening} 2026-02-20: There is no file {fleet.folder / 'cash' / file}. {advice}.",
            "No report was stored.",
        )


def test_people_are_told_exactly_this(fleet):
    stories = (cards_messages, cash_messages, churn_messages, fraud_messages)
    dated = [message for story in stories for message in story(fleet)]
    expected = [lines for _, lines in sorted(dated, key=lambda message: message[0])]
    assert [post["text"].splitlines() for post in fleet.posts] == expected
    assert [mail.get_body().get_content().splitlines()[::2] for mail in fleet.mails] == expected
    # Folding a long header can double a space.
    assert [mail["Subject"].split() for mail in fleet.mails] == [lines[0].split() for lines in expected]


def test_the_late_labels_give_the_score_of_the_mature_days_alone(fleet):
    folder, night = fleet.folder / "cards", Night(fleet, "cards", 19)
    scored = pd.concat(map(pd.read_csv, folder.glob("scored-*.csv")))
    mature = scored[scored["day"] <= "2026-02-12"].merge(pd.read_csv(folder / "outcomes.csv"), on="id")
    predicted = joblib.load(folder / "model.joblib").predict_proba(mature[["balance", "income", "tenure"]])
    metrics = night.report.metrics
    assert metrics["performance.roc_auc"].value == pytest.approx(
        roc_auc_score(mature["outcome"], predicted[:, 1])
    )
    assert len(mature) == 14_000


def test_the_decay_is_not_blamed_on_the_late_labels(fleet):
    assert Night(fleet, "cards", 28).report.problems[0].cause.code == "performance_decay"


def test_the_status_at_the_end_of_the_month(fleet):
    result = cli("status", *fleet.folder.glob("models/*.yaml"), "--as-of", LAST_NIGHT, "--json")
    rows = json.loads(result.stdout)
    assert result.exit_code == 1
    assert [(row["series"], row["state"], row["needs_attention"], row["last_run"]) for row in rows] == [
        ("cash", "did_not_run", True, "2026-02-19"),
        ("cards", "fail", True, "2026-02-28"),
        ("churn", "fail", True, "2026-02-28"),
        ("valuation", "inconclusive", True, "2026-02-28"),
        ("collections", "pass", False, "2026-02-28"),
        ("fraud", "pass", False, "2026-02-28"),
    ]
    ages = [[one["age_days"] for one in row["problems"] if one["needs_attention"]] for row in rows]
    assert ages == [[8], [9], [23, 12], [8], [], []]
    assert [row["series"] for row in rows if row["overdue"]] == ["valuation"]


@pytest.mark.parametrize("model", ["cards", "cash"])
def test_the_record_verifies(fleet, model):
    assert verify(fleet.folder / "reports" / model).differences == []
