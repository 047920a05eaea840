"""What retention removes, under right and wrong clocks."""

import random
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from reportgen.archive import retention
from reportgen.archive.verification import verify
from reportgen.config.output import OutputConfig

START = datetime(2025, 1, 1, 2, tzinfo=UTC)
DAY = timedelta(days=1)


def play(clock, **settings):
    """The nights that are stored after each night, where `clock` has each night's reading."""
    stored, output = [], OutputConfig(**settings)
    for night, now in enumerate(clock):
        kept = retention._kept(stored, now.date(), output, now)
        new = SimpleNamespace(run_id=night, created=now, summary=SimpleNamespace(as_of=now.date()))
        stored = [run for run in stored if run.run_id in kept] + [new]
        yield [run.run_id for run in stored]


def nights(count):
    return [START + night * DAY for night in range(count)]


def test_a_right_clock_keeps_the_days_asked_for_and_one_more():
    assert list(play(nights(30), keep_days=10))[-1] == list(range(19, 30))


@pytest.mark.parametrize("seed", range(40))
def test_no_one_reading_of_the_clock_removes_a_run_before_its_time(seed):
    rng = random.Random(seed)
    clock, days, wrong = nights(60), rng.randint(1, 25), rng.randrange(1, 30)
    clock[wrong] += rng.choice([-1, 1]) * rng.choice([2, 20, 365, 3650, 20_000]) * DAY
    for night, stored in enumerate(play(clock, keep_days=days)):
        assert set(range(max(night - days + 1, 0), night + 1)) <= set(stored)
    # Retention has gone on working, for all but the wrongly dated run and the one stored after it.
    assert len(set(stored) - set(range(59 - days, 60))) <= 2


def test_a_clock_that_stays_ten_years_ahead_ages_nothing():
    clock = [now + (night >= 20) * 3650 * DAY for night, now in enumerate(nights(40))]
    assert list(play(clock, keep_days=400))[-1] == list(range(40))


@pytest.mark.parametrize(("error", "left"), [(3650, [5, 7, 8, 9]), (-3650, [7, 8, 9])])
def test_a_wrongly_dated_run_holds_no_place(error, left):
    clock = nights(10)
    clock[5] += error * DAY
    assert list(play(clock, keep_runs=3))[-1] == left


def test_each_months_last_run_is_kept():
    # 28 February, 31 March, and the newest two in April.
    assert list(play(nights(100), keep_runs=2, keep_months=3))[-1] == [58, 89, 98, 99]


def test_a_run_under_a_clock_ten_years_ahead(project, monkeypatch):
    class Ahead(datetime):
        @classmethod
        def now(cls, zone):
            return datetime.now(zone) + 3650 * DAY

    project.configure(output={"keep_days": 400})
    stored = [project.run().folder for _ in range(2)]
    with monkeypatch.context() as patch:
        for module in ("retention", "runs", "layout"):
            patch.setattr(f"reportgen.archive.{module}.datetime", Ahead)
        stored.append(project.run().folder)
    stored.append(project.run().folder)
    assert (stored[2].name[:4], project.runs()) == (str(Ahead.now(UTC).year), stored)
    assert verify(project.root).differences == []


def test_neither_a_backfill_nor_an_incomplete_run_displaces_a_run(project, monkeypatch):
    project.configure(output={"keep_runs": 1})
    stored = [project.run(day=9).folder, project.run(day=1).folder]
    monkeypatch.setattr("reportgen.commands.recording.compare", lambda *_: 1 / 0)
    stored.append(project.run(day=10).folder)
    assert project.runs() == stored
