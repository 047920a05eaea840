"""The nights that never ran, in the history, and `run --from --to`, which fills them in."""

from datetime import date, datetime, timedelta

import pytest

import reportgen
from reportgen.archive import timeline
from reportgen.archive.attempts import Attempt, read_attempts
from reportgen.archive.manifest import Owner
from reportgen.notify.notification import Notifier
from tests.archive.nights import cli, snapshot, table

MONDAY = date(2024, 1, 1)


def gaps(offsets, every, root, *, made_days_ago=0):
    made = f"{date.today() - timedelta(made_days_ago)}T12:00:00"
    attempts = [
        Attempt(
            id=f"20240101T000000Z-{number:04d}-00000000",
            series="s",
            owner=Owner(stated=True),
            expected_every=every,
            as_of=MONDAY + timedelta(offset),
            started=datetime.fromisoformat(made).astimezone(),
            after_run=0,
        )
        for number, offset in enumerate(offsets)
    ]
    found = timeline._gaps(root, [], attempts)
    return [((gap.first - MONDAY).days, (gap.last - MONDAY).days, gap.missed) for gap in found]


@pytest.mark.parametrize(
    ("offsets", "every", "expected"),
    [
        ([0, 2, 6], "1d", [(1, 1, 1), (3, 5, 3)]),
        ([0, 1, 30], "26h", [(2, 29, 28)]),
        ([0, 8, 14, 35], "7d", [(21, 28, 2)]),
        ([0, 31, 91], "1 month", [(60, 60, 1)]),
        ([0, 2, 6], None, []),
        ([0, 1, 2, 3, 6], None, [(4, 5, 2)]),
        ([day for day in range(26) if day % 7 < 5 and day != 9], None, [(9, 9, 1)]),
    ],
)
def test_which_dates_were_missed(tmp_path, offsets, every, expected):
    assert gaps(offsets, every, tmp_path) == expected


def test_the_nights_since_the_last_run_are_missed_but_not_yet_tonight(tmp_path):
    assert gaps([0], "1d", tmp_path, made_days_ago=1) == []
    assert gaps([0], "1d", tmp_path, made_days_ago=4) == [(1, 3, 3)]


def test_a_new_rhythm_finds_no_gaps_in_the_old_one(project):
    for day, every in ((1, "7d"), (8, "7d"), (12, "1d"), (14, "1d")):
        project.run(f"output.expected_every={every}", day=day)
    missed = [line for line in cli("history", project.root).output.splitlines() if "missed" in line]
    assert [line.split()[1] for line in missed] == ["2024-01-13"]


def dates_run(project):
    return [int(reportgen.load(run).provenance["as_of"][-2:]) for run in project.runs()]


def test_a_backfill_fills_what_has_no_run_and_tells_nobody(project, monkeypatch):
    project.configure(data={"path": "${as_of:%d}.csv"}, output={"expected_every": "1d"})
    for day in (1, 2, 4, 5):
        table(day).to_csv(project.folder / f"0{day}.csv", index=False)
    project.run(day=1)
    project.run(day=5)
    assert "2024-01-02 to 2024-01-04" in (project.root / "index.html").read_text(encoding="utf-8")
    silent = []
    monkeypatch.setattr(Notifier, "end", lambda notifier, _: silent.append(notifier.silent))

    def fill():
        return cli("run", project.config, "--from", "2024-01-01", "--to", "2024-01-05")

    result = fill()
    assert (result.exit_code, dates_run(project)) == (2, [1, 5, 2, 4])
    assert result.stdout.splitlines()[-3:] == [
        "Skipped 2 days that already had a run: 2024-01-01 and 2024-01-05.",
        "Filled in 2 days: 2024-01-02 and 2024-01-04.",
        "Stopped on bad input on 1 day: 2024-01-03.",
    ]
    assert [(one.as_of.day, one.backfill) for one in read_attempts(project.root)] == [(3, True)]
    assert silent == [True] * 3
    assert "did not run" not in cli("history", project.root).output.lower()

    table(3).to_csv(project.folder / "03.csv", index=False)
    assert (fill().exit_code, dates_run(project)) == (0, [1, 5, 2, 4, 3])
    files = snapshot(project.root)
    assert (fill().exit_code, snapshot(project.root)) == (0, files)


@pytest.mark.parametrize(
    ("rows", "shown"),
    [({1: 120, 3: 50}, 3), ({1: 120}, 3), ({1: 50, 2: 120, 3: 120}, 1), ({2: 120, 3: 120}, 1)],
    ids=["newest failed", "newest did not run", "a day fails", "a day does not run"],
)
def test_a_backfill_leaves_a_failure_at_latest(project, undrawn, rows, shown):
    rule = {"id": "enough", "metric": "data.rows", "min": 100}
    project.configure(data={"path": "${as_of:%d}.csv"}, policy=[rule])
    for day, size in rows.items():
        table(day, size).to_csv(project.folder / f"0{day}.csv", index=False)
    cli("run", project.config, "--as-of", "2024-01-03")
    result = cli("run", project.config, "--from", "2024-01-01", "--to", f"2024-01-0{2 if 2 in rows else 1}")
    assert 'failures="0" errors="0"' not in (project.root / "latest/junit.xml").read_text("utf-8")
    assert f"as of 2024-01-0{shown}" in (project.root / "latest/summary.md").read_text("utf-8")
    assert cli("verify", project.root).exit_code == 0
    if result.exit_code == 1:
        assert result.stdout.splitlines()[-2:] == [
            "Filled in 2 days: 2024-01-01 and 2024-01-02.",
            "A rule failed on 1 day: 2024-01-01.",
        ]


def test_a_backfill_keeps_the_rhythm_and_does_not_repeat_what_retention_removed(project):
    project.configure(output={"expected_every": "7d", "keep_runs": 2})
    for _ in range(2):
        assert cli("run", project.config, "--from", "2024-01-01", "--to", "2024-01-20").exit_code == 0
        assert (dates_run(project), project.runs()[-1].name[-4:]) == ([8, 15], "0003")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--to 2024-01-01", "needs --from"),
        ("--from 2024-01-01 --as-of 2024-01-01", "not both"),
        ("--from 2024-01-02 --to 2024-01-01", "is after"),
        ("--from 2024-01-02 --to 2999-01-01", "in the future"),
        ("--from 0224-01-02", "more than 1,000 runs"),
    ],
)
def test_a_range_that_is_a_mistake_is_refused(project, options, words):
    result = cli("run", project.config, *options.split())
    assert (result.exit_code, words in result.stderr, project.root.exists()) == (2, True, False)


def test_schedule_reminds_only_a_config_that_lacks_the_key(project):
    assert "output.expected_every" in cli("schedule", project.config).stdout
    project.configure(output={"expected_every": "1d"})
    assert "output.expected_every" not in cli("schedule", project.config).stdout
