"""Removing old runs, where the config asks for it.

The run that removes others names them in its manifest, and their manifests stay in removed/. So the
chain still verifies, and a run that was deleted in any other way still shows as missing.
"""

import logging
import shutil
from datetime import UTC, date, datetime, timedelta
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from reportgen.archive import attempts, kept_inputs, layout
from reportgen.archive.history import read_entries
from reportgen.archive.lost import known_sign_offs, lost_sign_offs
from reportgen.archive.manifest import Manifest
from reportgen.archive.ownership import Maker, Tie
from reportgen.archive.series import OwnSeries, series_of_config
from reportgen.archive.writing import publish
from reportgen.config.output import OutputConfig
from reportgen.wording import plural

logger = logging.getLogger(__name__)

# A longer step between two runs of a series is taken for a wrong clock, and ages nothing.
LONGEST_PAUSE = timedelta(days=2 * 365)
# Machines that share a record never quite agree on the time.
CLOCK_TOLERANCE = timedelta(days=1)


class _Dated(NamedTuple):
    """A run or an attempt."""

    id: str
    as_of: date
    created: datetime


def expired(series: OwnSeries, as_of: date, output: OutputConfig) -> list[str]:
    """The config's own runs that no `keep_` setting keeps, once one more run, dated `as_of`, is stored."""
    if (output.keep_runs, output.keep_days, output.keep_months) == (None, None, None):
        return []
    stored = [run for run in series.runs if series.tie(run) is Tie.PROVEN]
    if unproven := len(series.runs) - len(stored):
        logger.warning(
            "Retention keeps %s of this series, because another config may have made them.%s",
            plural(unproven, "run"),
            "" if output.series else " Set output.series, so that later runs record which config made them.",
        )
    kept = _kept(stored, as_of, output, datetime.now(UTC))
    # By its name alone: a lost sign-off still protects its run. One whose run is not known protects them all.
    kept |= set(map(layout.approved_run, known_sign_offs(output.dir, series.record)))
    if not all(map(layout.approved_run, lost_sign_offs(series))):
        return []
    removable = []
    for manifest in (manifest for manifest in stored if manifest.run_id not in kept):
        folder = output.dir / manifest.run_id
        if differences := manifest.differences(folder):
            logger.warning("The old run %s is kept, because %r.", folder, differences[0])
        else:
            removable.append(manifest.run_id)
    return removable


def remove_attempts(config: Maker, output: OutputConfig, scratch: Path) -> None:
    """Remove the config's failed attempts that no `keep_` setting keeps. Its runs are counted apart."""
    if (output.keep_runs, output.keep_days, output.keep_months) == (None, None, None):
        return
    own = attempts.attempts_of(config, attempts.read_attempts(output.dir), output.dir, proven=True)
    if len(failed := [one for one in own if one.failed]) < 2:
        return
    *older, newest = failed
    dated = [_Dated(one.id, one.as_of, one.started) for one in older]
    kept = _kept_of(dated, newest.as_of, output, datetime.now(UTC))
    # The first of the failures that stand says when they began.
    runs = [
        (run.summary.as_of, run.run_id)
        for run in series_of_config(output.dir, read_entries(output.dir), config).runs
    ]
    if standing := attempts.outage(failed, runs, max(date.today(), newest.as_of)):
        kept |= {standing.first.id, standing.attempt.id}
    if removed := [one for one in older if one.id not in kept]:
        days = [*(one.as_of for one in removed), *filter(None, (one.forgotten_until for one in failed))]
        attempts.write_attempt(output.dir, newest.model_copy(update={"forgotten_until": max(days)}), scratch)
        for one in removed:
            attempts.attempt_path(output.dir, one.id).unlink()


def _kept(stored: list[Manifest], as_of: date, output: OutputConfig, now: datetime) -> set[str]:
    """The runs that some setting keeps. `stored` is in the order of storing."""
    return _kept_of(
        [_Dated(run.run_id, run.summary.as_of, run.created) for run in stored], as_of, output, now
    )


def _kept_of(stored: list[_Dated], as_of: date, output: OutputConfig, now: datetime) -> set[str]:
    # Either such a run's date or tonight's clock is wrong. So it stays, and holds no place.
    horizon = max((now + CLOCK_TOLERANCE).date(), as_of)
    kept = {run.id for run in stored if run.as_of > horizon}
    dates = [(run.as_of, run.id) for run in stored if run.id not in kept]
    # The sort is stable, so runs of one date stay in the order of storing, with the new run last.
    by_date = sorted([*dates, (as_of, "new")], key=lambda run: run[0])
    kept |= {run_id for _, run_id in by_date[-(output.keep_runs or 1) :]}
    if output.keep_months:
        last_of_month = {(day.year, day.month): run_id for day, run_id in by_date}
        kept.update(list(last_of_month.values())[-output.keep_months :])
    if output.keep_days:
        ages = _ages([run.created for run in stored], now)
        kept |= {run.id for run, age in zip(stored, ages, strict=True) if age.days < output.keep_days}
    return kept


def _ages(readings: list[datetime], now: datetime) -> list[timedelta]:
    """How old each run is at the least, though any one reading of the clock be wrong.

    Time counts only up to the newest stored run, and never past `now`, so two readings must agree on it.
    """
    if not readings:
        return []
    # A run is no older than the one stored before it, unless that one's time has yet to come.
    times = readings[:1] + [max(before, at) if before <= now else at for before, at in pairwise(readings)]
    end = min(times[-1], now)
    steps = [later - at if later - at <= LONGEST_PAUSE else timedelta() for at, later in pairwise(times)]
    ages, elapsed = [timedelta()], timedelta()
    for at, step in zip(reversed(times[:-1]), reversed(steps), strict=True):
        elapsed += max(step, timedelta())
        ages.append(min(elapsed, end - at))
    return ages[::-1]


def remove(root: Path, run_ids: list[str], scratch: Path) -> None:
    """Remove these runs, and the kept inputs that no other run needs."""
    removed = [Manifest.read(root / run_id / layout.MANIFEST) for run_id in run_ids]
    for run_id in run_ids:
        kept = scratch / f"{run_id}.json"
        shutil.copyfile(root / run_id / layout.MANIFEST, kept)
        publish(kept, root / layout.REMOVED / kept.name)
        # One rename, so that a kill leaves no half-deleted run. The scratch folder is then cleared.
        (root / run_id).rename(scratch / run_id)
        logger.info("Removed the old run %s.", run_id)
    if any(manifest.inputs for manifest in removed):
        stored = [entry.manifest for entry in read_entries(root)]
        # A manifest that cannot be read may name any of them.
        if None not in stored:
            kept_inputs.release(removed, filter(None, stored), root)
