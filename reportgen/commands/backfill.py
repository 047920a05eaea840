"""`reportgen run --from --to`: which dates of a range still need a run, and what became of them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from itertools import islice, takewhile
from pathlib import Path

from reportgen.archive import attempts, layout
from reportgen.archive.latest import stand_in
from reportgen.archive.manifest import Manifest
from reportgen.archive.ownership import maker_of_run
from reportgen.archive.series import series_before_running
from reportgen.archive.summaries import attempt_summaries
from reportgen.archive.timeline import due_dates
from reportgen.archive.writing import housekeeping
from reportgen.config.loading import load_config
from reportgen.config.schema import Config
from reportgen.config.whereabouts import locate
from reportgen.errors import ArchiveError, ExitStatus, ReportgenError
from reportgen.wording import listing, plural

MOST_RUNS = 1000
_ENDINGS = {
    "Filled in {}": (ExitStatus.OK, ExitStatus.FAILED),
    "A rule failed on {}": (ExitStatus.FAILED,),
    "Stopped on bad input on {}": (ExitStatus.UNUSABLE,),
    "Crashed or timed out on {}": (ExitStatus.CRASHED,),
}


def plan(
    config: Path, out: Path | None, overrides: Sequence[str], first: date, last: date
) -> dict[date, bool]:
    """Each date on which a run is due, oldest first, and whether the series has had one."""
    if max(first, last) > date.today():
        raise ReportgenError(
            f"{max(first, last)} is in the future. Give --from and --to no later than today."
        )
    if first > last:
        raise ReportgenError(f"--from {first} is after --to {last}. Give the earlier date first.")
    every = load_config(config, overrides=overrides, out=out, as_of=first).output.expected_every
    days = list(islice(takewhile(last.__ge__, due_dates(first, every)), MOST_RUNS + 1))
    if len(days) > MOST_RUNS:
        raise ReportgenError(f"From {first} to {last} is more than {MOST_RUNS:,} runs. Give a shorter range.")
    # The date may be a part of output.dir, or of the series' name.
    done: dict[object, set[date]] = {}
    has_run = {}
    for day in days:
        found = locate(config, overrides, out, day)
        key = found and (found.root, found.partial.output.series or found.partial.title)
        if key not in done:
            done[key] = _dates_run(load_config(config, overrides=overrides, out=out, as_of=day))
        has_run[day] = day in done[key]
    return has_run


def closing_lines(has_run: dict[date, bool], statuses: dict[date, int]) -> list[str]:
    """What was skipped, and how each of the other days ended."""
    groups = {"Skipped {} that already had a run": [day for day in has_run if has_run[day]]}
    groups |= {words: [day for day in statuses if statuses[day] in ends] for words, ends in _ENDINGS.items()}
    lines = [
        f"{words.format(plural(len(days), 'day'))}: {listing(list(map(str, days)), 10)}."
        for words, days in groups.items()
        if days
    ]
    return lines if statuses else [*lines, "There was nothing to fill in."]


@dataclass
class Failures:
    """Keeps a day that passes from turning the summaries at `latest` green while a failure stands."""

    config: Path
    out: Path | None
    overrides: Sequence[str]
    # For each record, the status and the summaries of the backfill's worst day.
    worst: dict[Path, tuple[int, dict[str, bytes]]] = field(default_factory=dict)

    def after(self, day: date, status: int) -> None:
        if (found := locate(self.config, self.overrides, self.out, day)) is None:
            return
        worst, summaries = self.worst.get(found.root, (ExitStatus.OK, {}))
        if status == ExitStatus.OK:
            with housekeeping("update latest"):
                settings = load_config(self.config, overrides=self.overrides, out=self.out, as_of=day)
                if shown := _standing_failure(settings) or summaries:
                    stand_in(found.root, shown)
        elif status >= worst:
            with suppress(OSError):
                self.worst[found.root] = status, _summaries(found.root / layout.LATEST)


def _standing_failure(settings: Config) -> dict[str, bytes]:
    """The summaries of the series' newest night, if that failed."""
    series, today = series_before_running(settings), date.today()
    runs = {(run.summary.as_of, run.run_id): run for run in series.runs if run.summary.as_of <= today}
    own = attempts.attempts_of(series.maker, attempts.read_attempts(series.root), series.root)
    if outage := attempts.outage(own, runs, today):
        return attempt_summaries(outage.attempt)
    newest = max(reversed(runs.values()), key=lambda run: run.summary.as_of, default=None)
    if newest and (newest.summary.verdict == "fail" or newest.summary.crashed):
        return _summaries(series.root / newest.run_id)
    return {}


def _summaries(folder: Path) -> dict[str, bytes]:
    return {name: (folder / name).read_bytes() for name in (layout.JUNIT, layout.SUMMARY)}


def _dates_run(settings: Config) -> set[date]:
    """Also those of the runs that retention removed, which it would only remove again."""
    series = series_before_running(settings)
    days = {run.summary.as_of for run in series.runs}
    for path in layout.manifest_paths(series.root).values():
        with suppress(ArchiveError):
            if path.name != layout.MANIFEST:
                run = Manifest.read(path)
                if maker_of_run(run, series.root).owner.first_run == series.maker.owner.first_run:
                    days.add(run.summary.as_of)
    return days
