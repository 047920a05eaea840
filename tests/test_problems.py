"""Every output gives a problem once: its cause, its remedy, and the symptoms that the remedy removes."""

import json
import re
from dataclasses import replace
from datetime import date
from types import SimpleNamespace

import openpyxl
import pytest
import yaml

import reportgen
from reportgen import privacy
from reportgen.archive.summaries import markdown
from reportgen.commands.replay import replay
from reportgen.errors import ExitStatus
from reportgen.notify.message import compose
from reportgen.notify.news import News
from reportgen.notify.problems import Night
from reportgen.progress import Progress
from reportgen.render.html import report_draft
from reportgen.results import Finding, Metric
from tests import remedied
from tests.archive.nights import Project, cli
from tests.notify.servers import http_server, smtp_server
from tests.remedied import ADVICE, offer
from tests.render.test_frame import page_one, words

SYMPTOMS = "When tested, this remedy also resolves these 2 findings, or reduces them to notes:"
TITLES = "“Predictions are far off” (serious) and “Many rows are off”."


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    """A run in which a caution has two symptoms, one of them serious."""
    project = Project(tmp_path_factory.mktemp("night"))
    remedied.rows(count=400).to_csv(project.folder / "data.csv", index=False)
    with http_server() as hook, smtp_server() as mailbox, pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "127.0.0.1")
        patch.setenv("HOOK", hook.address)
        project.configure(
            plugins=[remedied.__file__],
            model={"path": None, "callable": f"{remedied.__file__}:predict", "task": "regression"},
            methods={"errors": {"offers": [offer("too_low", level=2)]}},
            policy=[{"id": "close", "no_finding": "far_off"}],
            output={"formats": ["html", "xlsx"]},
            notify={"webhook": "${HOOK}", "webhook_format": "teams", "email": mailbox.settings},
        )
        printed = cli("run", project.config).stdout
    (folder,) = project.runs()
    sent = [json.dumps(hook.posts, ensure_ascii=False), mailbox.messages[0].get_content()]
    return SimpleNamespace(report=reportgen.load(folder), folder=folder, printed=printed, sent=sent)


def test_page_one_has_one_entry_whose_symptoms_are_linked(night):
    opening = page_one(night.report)
    (entry,) = re.findall(r'<p class="finding serious">.*?</p>', opening, re.S)
    assert words(entry).startswith(f"Serious Predictions are too low. They are low. {ADVICE}")
    assert words(entry).endswith(f"{SYMPTOMS} “Predictions are far off” Serious and “Many rows are off”.")
    assert re.findall(r'href="#finding-(\w+)"', entry)[-2:] == ["far_off", "needs_rows"]
    assert "Hundreds are." not in opening
    assert "close: By far." in words(opening.partition("What to look at")[0])


def test_in_its_section_a_symptom_leads_to_its_cause(night):
    page = report_draft(night.report).filled.html
    symptom = re.search(r'id="finding-far_off">(.*?)</p>', page, re.S)[1]
    assert "By far. This is a symptom of “Predictions are too low”." in words(symptom)
    assert 'href="#finding-too_low"' in symptom and "Look into" not in symptom


def notified(report):
    """The lines of a message with nothing new."""
    return compose("", Night(date.today(), ExitStatus.OK, report), News([]), []).lines


def problem(name, *severities, about="model"):
    """A cause, and a symptom for each further severity."""
    cause = Finding(name, severities[0], name, "Seen.", "data", about=about, advice="Mend.", remedy="level")
    return [cause] + [
        Finding(f"{name}{number}", severity, "A symptom", "Seen.", "data", cause=name)
        for number, severity in enumerate(severities[1:])
    ]


@pytest.mark.parametrize(
    ("findings", "counted"),
    [
        (problem("a", "caution", "serious"), "a serious finding"),
        (problem("a", "serious", "serious", "caution"), "2 serious findings from one problem"),
        (problem("a", "serious", "serious") + problem("b", "serious"), "3 serious findings from 2 problems"),
        (problem("a", "serious") + problem("b", "serious", "note"), "2 serious findings"),
    ],
)
def test_the_verdict_counts_every_serious_finding(night, findings, counted):
    opening = page_one(replace(night.report, findings=findings, verdicts=[]))
    assert f"<b>Not judged, with {counted}</b>" in opening


def test_what_does_not_fit_is_counted_with_its_symptoms(night):
    findings = [found for name in "abcdef" for found in problem(name, "caution", "serious", "note")]
    report = replace(night.report, findings=findings, verdicts=[])
    assert "further findings: 1 serious finding, 1 caution, 1 note." in words(page_one(report))
    rest = "The report has 1 more problem, with a serious finding."
    assert rest in markdown(report).splitlines()
    assert rest in notified(report)


def test_a_symptom_stays_on_page_one_though_its_cause_limits_an_explanation(night):
    findings = problem("a", "caution", "caution", about="explanation")
    assert "A symptom" in page_one(replace(night.report, findings=findings))


def test_a_long_message_is_cut_and_its_remedy_is_not(night):
    cause = replace(
        night.report.findings[0], message="Long. " * 200, advice="Do this. " * 60 + "It gains 9%."
    )
    opening = words(page_one(replace(night.report, findings=[cause])))
    assert cause.advice in opening and cause.message.strip() not in opening


def test_the_terminal_the_summary_and_the_history(night):
    lines = ["Serious: Predictions are too low. They are low.", f"  {ADVICE}", f"  {SYMPTOMS} {TITLES}"]
    assert "\n".join(lines) in night.printed
    summary = (night.folder / "summary.md").read_text(encoding="utf-8")
    assert (
        f"- Serious: **Predictions are too low.** They are low.\n  - {ADVICE}\n  - {SYMPTOMS} {TITLES}"
        in summary
    )
    assert "Hundreds are." not in night.printed + summary
    history = " ".join(cli("history", night.folder.parent).output.split())
    assert "Predictions are too low, which causes ‘Predictions are far off’" in history


def test_a_notification_gives_the_remedy_by_its_kind_and_quotes_no_level(night):
    line = (
        "Cause: Predictions are too low (a). The remedy is to recalibrate the intercept, "
        "which reduces the loss by 50.0% (95% interval 48.0% to 52.0%)."
    )
    for text in night.sent:
        assert line in text
        assert "Marlow" not in text
    assert "Marlow" not in privacy.released(night.report, "notification").to_json()
    assert "Marlow" not in (night.folder / "manifest.json").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("remedy", "gain", "symptoms", "said"),
    [
        (
            "mix",
            0.3,
            1,
            " Adjusting for the population mix also resolves this finding, "
            "or reduces it to a note: “A symptom”.",
        ),
        (
            "data",
            None,
            1,
            " The remedy is to correct the data. "
            "When tested, this remedy also resolves this finding, or reduces it to a note: “A symptom”.",
        ),
        ("defect", None, 0, ""),
        ("defect", -0.1, 0, ""),
    ],
)
def test_a_notification_claims_no_more_for_a_remedy_than_was_measured(night, remedy, gain, symptoms, said):
    cause, *others = problem("a", *["caution"] * (1 + symptoms))
    report = replace(night.report, findings=[replace(cause, remedy=remedy, gain=Metric(gain)), *others])
    assert f"Caution: a.{said}" in notified(report)


def test_the_workbook_has_each_finding_with_its_cause_or_its_remedy(night):
    header, *rows = openpyxl.load_workbook(night.folder / "report.xlsx")["Findings"].values
    cause, symptom = (dict(zip(header, row, strict=True)) for row in rows[:2])
    assert [cause[key] for key in ("advice", "remedy", "gain", "lower")] == [ADVICE, "level", 0.5, 0.48]
    assert [symptom[key] for key in ("code", "cause", "gain")] == ["far_off", "too_low", None]


def test_the_review_form_proposes_one_issue_and_has_a_place_for_every_finding(night, tmp_path):
    assert cli("review", night.folder, "--out", tmp_path / "review.yaml").exit_code == 0
    form = (tmp_path / "review.yaml").read_text(encoding="utf-8")
    assert re.findall(r"finding: (\w+)", form) == ["too_low"]
    assert list(yaml.safe_load(form)["findings"]) == [found.code for found in night.report.findings]
    assert ADVICE in form and "Serious, a symptom of too_low: Predictions are far off." in form


def test_a_replay_finds_the_same_causes_or_says_which_differ(night):
    assert cli("verify", night.folder, "--replay").exit_code == 0
    cause, symptom, *others = night.report.findings
    edited = [replace(cause, gain=Metric(0.9)), replace(symptom, cause=None), *others]
    assert replay(replace(night.report, findings=edited), (), Progress()) == [
        "the gain of the finding too_low was [0.9, None, None] and is [0.5, 0.48, 0.52]",
        "the cause of the finding far_off was absent and is too_low",
    ]
