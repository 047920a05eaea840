"""What each series lacks: its attempts that stored no run, and the dates on which nothing ran."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from itertools import count, pairwise
from pathlib import Path
from typing import NamedTuple

from reportgen.archive import layout
from reportgen.archive.attempts import Attempt, attempts_of, read_attempts
from reportgen.archive.history import Entry
from reportgen.archive.manifest import Manifest
from reportgen.archive.ownership import Maker, maker_of_run
from reportgen.contract.span import time_after
from reportgen.errors import ArchiveError

_SHORTEST_MONTH = 28
# With no `expected_every`, a rhythm is plain once this many, and this share, of the intervals keep it.
_FEWEST_STEPS, _LEAST_SHARE = 3, 0.6


@dataclass(frozen=True)
class Gap:
    """A stretch of dates on which a run was due and none was started."""

    first: date
    last: date
    missed: int
    # Whether `output.expected_every` says that they were due, and not only the series' rhythm.
    is_stated: bool


@dataclass(frozen=True)
class Timeline:
    attempts: list[Attempt] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)


def due_dates(first: date, every: str | None) -> Iterator[date]:
    """`first` and each later date on which a run is due. Part of a day, as in 26h, is only an allowance."""
    start = datetime.combine(first, time())
    with suppress(OverflowError, ValueError):
        days = max((time_after(start, every or "1d") - start).days, 1)
        for step in count():
            if every and days >= _SHORTEST_MONTH:
                yield time_after(start, every, step).date()
            else:
                yield first + timedelta(days * step)


def timelines(root: Path, entries: list[Entry]) -> dict[str, Timeline]:
    """By the names that the history gives the series. One that has only attempts is there too."""
    runs: dict[str, list[Manifest]] = {}
    for entry in entries:
        if entry.manifest:
            runs.setdefault(str(entry.series), []).append(entry.manifest)
    return {
        name: Timeline(attempts, _gaps(root, runs.get(name, []), attempts))
        for name, attempts in _shared_out(root, runs).items()
    }


def _shared_out(root: Path, runs: dict[str, list[Manifest]]) -> dict[str, list[Attempt]]:
    """Give each attempt to one series: a proven claim comes before a presumed one."""
    left = {attempt.id: attempt for attempt in read_attempts(root)}
    own: dict[str, list[Attempt]] = {name: [] for name in runs}

    def claim(name: str, maker: Maker, *, proven: bool = False) -> None:
        own[name] += [left.pop(one.id) for one in attempts_of(maker, left.values(), root, proven=proven)]

    for proven in (True, False):
        for name in runs if left else ():
            claim(name, maker_of_run(runs[name][-1], root), proven=proven)
    while left:
        attempt = left.pop(max(left, key=lambda id: (not left[id].series_guessed, left[id].order)))
        name = attempt.series + f" (attempt {attempt.id})" * (attempt.series in own)
        own[name] = [attempt]
        claim(name, Maker(attempt.series, attempt.owner))
    return {name: sorted(attempts, key=lambda attempt: attempt.order) for name, attempts in own.items()}


class _Night(NamedTuple):
    """A run or an attempt."""

    order: tuple[int, int]
    as_of: date
    made: datetime
    expected_every: str | None


def _gaps(root: Path, runs: list[Manifest], attempts: list[Attempt]) -> list[Gap]:
    nights = [_Night(one.order, one.as_of, one.started, one.expected_every) for one in attempts]
    order = 0, 0
    for run in runs:
        order = layout.run_number(run.run_id), 0
        nights.append(_Night(order, run.summary.as_of, run.created, run.summary.expected_every))
    nights.sort(key=lambda night: night.order)
    today = date.today()
    horizon, forgotten = max(today, nights[-1].as_of), _forgotten_until(root, runs, attempts)
    by_date = {night.as_of: night for night in nights if forgotten <= night.as_of <= horizon}
    # The config of a failed attempt may have been too broken to show the key.
    since_last_run = (night for night in reversed(nights) if night.order >= order)
    days, stated = (
        sorted(by_date),
        next(filter(None, (night.expected_every for night in since_last_run)), None),
    )
    if not days or not (every := stated or _rhythm(days)):
        return []
    # A daily series that has kept clear of some weekdays for two weeks is not due on them.
    is_weekly_pattern = not stated and every == "1d" and (days[-1] - days[0]).days >= 14
    weekdays = {day.weekday() for day in days} if is_weekly_pattern else range(7)
    # The time since the newest date is counted from when it was run, which a backfill puts later.
    present = [days[-1] + (today - by_date[days[-1]].made.astimezone().date())] if stated else []
    gaps = []
    for ends in pairwise(days + present):
        # Where the key has been changed, a date was missed only if it was by the rhythm at both ends.
        rhythms = {(stated and day in by_date and by_date[day].expected_every) or every for day in ends}
        missed = min((list(_missed(*ends, rhythm)) for rhythm in sorted(rhythms)), key=len)
        if missed := [day for day in missed if day.weekday() in weekdays]:
            gaps.append(Gap(missed[0], missed[-1], len(missed), bool(stated)))
    return gaps


def _missed(before: date, after: date, every: str) -> Iterator[date]:
    """The due dates between two runs. A run that is late by up to half a step is not a missed one."""
    for previous, due in pairwise(due_dates(before, every)):
        if 2 * (after - due) <= due - previous:
            return
        yield due


def _rhythm(days: Sequence[date]) -> str | None:
    steps = [(later - day).days for day, later in pairwise(days)]
    counts = Counter("1 month" if _SHORTEST_MONTH < step <= 31 else f"{step}d" for step in steps)
    least = max(_FEWEST_STEPS, _LEAST_SHARE * len(steps))
    return next((step for step, times in counts.items() if times >= least), None)


def _forgotten_until(root: Path, runs: list[Manifest], attempts: list[Attempt]) -> date:
    """The newest date that retention has removed. Before it, an empty date may have had a run."""
    days = [attempt.forgotten_until or date.min for attempt in attempts]
    for run_id in {run_id for run in runs for run_id in run.removes}:
        with suppress(ArchiveError):
            days.append(Manifest.read(root / layout.REMOVED / f"{run_id}.json").summary.as_of)
    return max(days, default=date.min)
