"""What is said, and to whom, over many nights."""

import json
import shutil
from dataclasses import dataclass, field

import pytest

from tests.archive.nights import Project, cli, flip
from tests.notify.servers import TOKEN
from tests.staged import GAPS, NOT_ODD, SCORE, stage, waived

pytestmark = pytest.mark.usefixtures("no_history_page")

STATEFUL = {"when": ["new_problem", "recovery"], "webhook": "${HOOK}", "retries": 0}
LOW = "Nightly: new problem: rule “good” fails: Score is 0.500, below the minimum of 0.7"
PASSES = "Nightly: recovered: rule “good” passes again, at 0.900"


@dataclass
class Nights:
    project: Project
    hook: object
    notify: dict = field(default_factory=STATEFUL.copy)
    output: dict = field(default_factory=dict)
    day: int = 0

    def __call__(self, policy=(SCORE,), *, day=None, data=None, keys=None, **values):
        """Play the next night, and give the subjects that the webhook was sent."""
        self.day += day is None
        settings = {"notify": self.notify, "output": self.output, "data": data or {}} | (keys or {})
        stage(self.project, list(policy), settings, **values)
        heard = len(self.hook.posts)
        result = cli("run", self.project.config, "--as-of", f"2024-01-{day or self.day:02d}")
        assert "notifications failed with an error" not in result.output
        return [post["text"].splitlines()[0] for post in self.hook.posts[heard:]]

    @property
    def lines(self):
        return self.hook.posts[-1]["text"].splitlines()[1:]

    @property
    def facts(self):
        return self.hook.posts[-1]["reportgen"]


@pytest.fixture
def night(project, hook):
    return Nights(project, hook)


def test_each_problem_is_told_once_and_so_is_its_end(night, project):
    policy = [SCORE, GAPS]
    assert night(policy, a=0.5) == [
        "Nightly: new problem: rule “even” fails: Gap in a is 0.500, above the maximum of 0.25"
    ]
    assert night(policy, a=0.6) == night(policy, a=[0.25, 0.2, 0.3]) == []
    night.output = {"url": "https://example.com/audits/", "formats": ["html"]}
    assert len(night(policy, a=0.5, b=0.4)) == 1
    link = f"https://example.com/audits/{project.runs()[-1].name}/report.html#staged"
    assert night.lines[:-1] == [
        "New on 2024-01-04: Rule even: Gap in each feature must be at most 0.25. Gap in b is 0.400.",
        "The verdict changed from inconclusive to fail.",
        f"Report: {link}",
        "Still open: rule “even” (Gap in a) since 2024-01-01.",
    ]
    assert (night.facts["link"], [one["part"] for one in night.facts["new"]]) == (link, ["staged.gap.b"])
    night.output = {}
    assert night(policy, b=0.4) == [
        "Nightly: rule “even” (Gap in a) passes again, at 0.100, but 1 problem is still open"
    ]
    assert night(policy) == ["Nightly: recovered: rule “even” (Gap in b) passes again, at 0.100"]
    assert (night.facts["events"], night.facts["open"]) == (["verdict_change", "recovery"], [])


def test_a_problem_that_is_only_excused_has_not_recovered(night):
    rules = [SCORE | {"id": name} for name in ("waived", "warned", "loose", "gone", "mended")]
    rules[-1] |= {"metric": "staged.gap.a", "min": 0.15}
    night([*rules, GAPS], score=0.5, b=0.5)
    later = [waived(rules[0]), rules[1] | {"warning_only": True}, rules[2] | {"min": 0.4}]
    night([*later, rules[4] | {"min": 0.12}, GAPS | {"exclude": ["staged.gap.b"]}], score=0.5, a=0.2)
    assert [one["text"] for one in night.facts["closed"]] == [
        "rule “waived” is waived by Risk until 2999-01-01",
        "rule “warned” was made a warning, and has not passed",
        "rule “loose” passes only because its limit was loosened",
        "rule “gone” was removed from the policy",
        "rule “even” (Gap in b) is no longer measured, or was excluded from the rule",
    ]
    # It meets even the limit that it had.
    assert [one["rule"] for one in night.facts["recovered"]] == ["mended"]
    assert "recovered" not in night.hook.posts[-1]["text"].splitlines()[0]


def test_a_finding_and_its_lapsed_waiver(night):
    rule = waived(NOT_ODD, expires="2024-01-01")
    assert night([rule], odd=["a", "Marlow"]) == []
    night([rule], odd=["a", "Marlow"])
    assert night.lines[0].endswith("It raised “Something is odd” for a. Its waiver lapsed after 2024-01-01.")
    assert night([rule], odd=["Henley"]) == [
        "Nightly: rule “plain” (“Something is odd” for a) no longer fails, but 1 problem is still open"
    ]
    assert "Marlow" not in json.dumps(night.hook.posts)


def test_nights_that_cannot_run_are_one_problem_for_each_cause_and_end_no_other(night, project):
    dated = {"path": "scored-${as_of:%a-%d}.csv"}
    assert night(score=0.5) == [LOW]
    (subject,) = night(data=dated)
    assert subject.startswith("Nightly: new problem: the audit could not be run: There is no file ")
    assert "Still open: rule “good” since 2024-01-01." in night.lines
    shutil.copy(project.folder / "data.csv", project.folder / "scored-Mon-01.csv")
    assert night(data=dated) == []
    assert 'Did you mean "title"?' in night(keys={"titel": "x"})[0]
    assert night(keys={"titel": "x"}) == night(data=dated) == []
    assert night(score=0.5) == ["Nightly: the audit runs again, but 1 problem is still open"]
    assert night.lines[0] == "Recovered on 2024-01-07: the audit runs again. The problem began on 2024-01-02."


def test_a_crash_is_a_problem_and_no_recovery_of_the_rule(night):
    assert night(score=0.5) == [LOW]
    assert night(crash=True) == ["Nightly: 2 new problems, the first: “staged” crashed or timed out"]
    assert night(crash=True) == []
    assert night(score=0.5) == ["Nightly: “staged” runs again, but 1 problem is still open"]


def test_a_reminder_goes_by_the_runs_dates(night):
    night.notify["remind"] = "7d"
    assert [bool(night(score=0.5, day=day)) for day in (1, 7)] == [True, False]
    assert night(score=0.4, day=8) == [
        "Nightly: reminder: still open since 2024-01-01: "
        "rule “good” fails: Score is 0.400, below the minimum of 0.7"
    ]
    assert [bool(night(day=day, data={"path": "absent.csv"})) for day in (9, 14, 15)] == [True, False, True]


def test_a_missed_alert_goes_late_and_only_to_the_channel_that_missed_it(night, hook, mailbox):
    night.notify["email"] = mailbox.settings
    hook.statuses = [503]
    night(score=0.5)
    assert night() == [f"{LOW} (late, from 2024-01-01)", PASSES]
    late = hook.posts[1]
    assert late["text"].endswith("it was due on 2024-01-01.\nNo problem is open now.")
    assert (late["reportgen"]["late"], late["reportgen"]["as_of"]) == (True, "2024-01-01")
    assert night() == []
    assert [message["Subject"] for message in mailbox.messages] == [LOW, PASSES]
    assert TOKEN not in "".join(path.read_text() for path in (night.project.root / "alerts").iterdir())


def test_what_piles_up_is_bounded_and_keeps_the_news(night, hook, monkeypatch):
    monkeypatch.setattr("reportgen.notify.state.MOST_OWED", 2)
    night.notify["when"], night.output, hook.statuses = "failure", {"keep_runs": 1}, [404] * 5
    for _ in range(3):
        night(score=0.5)
    late, tonights = night(keys={"titel": "x"})
    assert late == f"{LOW} (late, from 2024-01-01)"
    assert "It leaves out 2 other undelivered messages." in hook.posts[-2]["text"]
    assert "could not be run" in tonights
    assert "the failure to run the audit since 2024-01-04" in hook.posts[-2]["text"]


def test_a_recipient_that_was_refused_gets_it_later_and_the_rest_do_not(night, mailbox):
    night.notify["email"] = mailbox.settings | {"to": ["nobody@example.com", "a@example.com"]}
    night(score=0.5)
    mailbox.unknown = "none"
    night(score=0.5), night(score=0.5)
    assert mailbox.recipients == [["a@example.com"], ["nobody@example.com"]]


def test_first_use_a_new_channel_and_a_damaged_file_each_tell_what_is_open(night, project, mailbox):
    night.notify = {}
    night([GAPS], a=0.5), night(score=0.5)
    night.notify = STATEFUL.copy()
    assert night(score=0.5) == [LOW]
    assert night.lines[0].startswith("Open since 2024-01-02: Rule good: ")
    night.notify["email"] = mailbox.settings
    assert (night(score=0.5), len(mailbox.messages)) == ([], 1)
    flip(next((project.root / "alerts").iterdir()))
    assert (night(score=0.5), night(score=0.5)) == ([LOW], [])


def test_a_run_of_an_earlier_date_starts_and_ends_nothing(night):
    assert night(score=0.5, day=10) == [LOW]
    assert night(day=3) == night([GAPS], a=0.5, day=4) == night(day=5, data={"path": "absent.csv"}) == []
    assert night(score=0.5, day=11) == []


def test_days_that_are_filled_in_are_not_replayed(night, project, hook):
    night()
    for policy, first, last in (([GAPS], "02", "02"), ([SCORE], "03", "03")):
        stage(project, policy, {"notify": STATEFUL}, score=0.5, a=0.5)
        assert (
            cli("run", project.config, "--from", f"2024-01-{first}", "--to", f"2024-01-{last}").exit_code == 1
        )
    assert night(day=2) == hook.posts == []
    assert night(score=0.5, day=4) == [LOW]


def test_two_configs_of_one_title_in_one_folder_keep_apart(night, hook, tmp_path):
    other = Nights(Project(tmp_path / "other"), hook, output={"dir": str(night.project.root)})
    other.project.train(1, 1)
    assert (night(score=0.5), other(), night(score=0.5), other(score=0.5)) == ([LOW], [], [], [LOW])


def test_a_record_that_cannot_hold_the_state_still_tells(night, project):
    project.root.mkdir()
    (project.root / "alerts").write_text("Someone's own file.")
    assert night(score=0.5) == night(score=0.5) == [LOW]
