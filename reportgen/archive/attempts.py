"""The runs that began and were not stored: a sealed file for each, under attempts/.

The file is written as the run starts, and removed once the run is stored. So a run that is killed outright
leaves one too. Its process holds a lock meanwhile, which tells a run in progress from one that was killed.
"""

import json
import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from functools import cache
from pathlib import Path
from typing import Literal

from pydantic import AwareDatetime, Field, ValidationError

from reportgen.archive import layout
from reportgen.archive.manifest import Damaged, Manifest, Owner, RunId, Stored
from reportgen.archive.ownership import Maker, Tie, tie, was_edited
from reportgen.archive.seals import BLANK, is_sealed, seal
from reportgen.archive.writing import publish
from reportgen.errors import ArchiveError
from reportgen.results import SCHEMA_VERSION

# The time, a serial number, and a random part that keeps apart two runs that start at once.
ATTEMPT_ID = layout.RUN_ID + "-[0-9a-f]{8}"

State = Literal["running", "bad_input", "crashed", "timed_out", "stopped", "died", "killed"]
LABELS: dict[State, str] = {
    "running": "Running",
    "bad_input": "Bad input",
    "crashed": "Crashed",
    "timed_out": "Timed out",
    "stopped": "Stopped",
    "died": "Process died",
    "killed": "Killed",
}
KILLED = "The run ended without recording why. It may have been killed, or its machine may have stopped."


class Attempt(Stored):
    schema_version: int = SCHEMA_VERSION
    id: str = Field(pattern=f"^{ATTEMPT_ID}$")
    series: str
    owner: Owner
    # Whether the config was too broken to be sure of the series' name.
    series_guessed: bool = False
    expected_every: str | None = None
    as_of: date
    started: AwareDatetime
    # Whether `run --from` made it.
    backfill: bool = False
    # The number of the record's newest run when it started, which orders it among the runs without a clock.
    after_run: int
    # The id of its run, from just before that is stored.
    run_id: RunId | None = None
    state: State = "running"
    # Why it failed. It quotes no cell and no secret, and may have several lines.
    cause: str = ""
    exit_status: int | None = None
    # The newest date among the series' attempts that retention has removed.
    forgotten_until: date | None = None

    @property
    def failed(self) -> bool:
        return self.state != "running"

    @property
    def order(self) -> tuple[int, int]:
        """Sorts attempts as they were started."""
        return self.after_run, serial_number(self.id)


def serial_number(attempt_id: str) -> int:
    return int(attempt_id.split("-")[1])


def attempt_ids(root: Path) -> list[str]:
    return [
        name.removesuffix(".json") for name in layout.names_in(root / layout.ATTEMPTS, ATTEMPT_ID + r"\.json")
    ]


def attempt_path(root: Path, attempt_id: str) -> Path:
    return root / layout.ATTEMPTS / f"{attempt_id}.json"


def lock_path(root: Path, attempt_id: str) -> Path:
    return root / layout.WORK / f"{attempt_id}.lock"


def write_attempt(root: Path, attempt: Attempt, scratch: Path) -> None:
    text = json.dumps(attempt.model_dump(mode="json") | {"seal": BLANK}, indent=1)
    (scratch / attempt.id).write_bytes(seal(text + "\n"))
    publish(scratch / attempt.id, attempt_path(root, attempt.id))


def clear_leftovers(root: Path) -> None:
    """Remove the locks that nobody holds, and the attempts whose runs were stored just before a kill."""
    for name in layout.names_in(root / layout.WORK, ATTEMPT_ID + r"\.lock"):
        if not _is_locked(lock := root / layout.WORK / name):
            with suppress(Damaged):
                if was_stored(root, read_attempt(root, lock.stem)):
                    attempt_path(root, lock.stem).unlink()
            lock.unlink(missing_ok=True)


def read_attempt(root: Path, attempt_id: str) -> Attempt:
    """The attempt as it was written."""
    path = attempt_path(root, attempt_id)
    with suppress(OSError, ValidationError):
        if path.is_file() and is_sealed(content := path.read_bytes()):
            attempt = Attempt.model_validate_json(content)
            if attempt.id == attempt_id:
                return attempt
    raise Damaged(f"{layout.ATTEMPTS}/{path.name} was changed, or cannot be read")


def read_attempts(root: Path) -> list[Attempt]:
    """The failed and the running attempts of every series, oldest first. A damaged file is left out."""
    found = []
    for attempt_id in attempt_ids(root):
        with suppress(Damaged):
            attempt = read_attempt(root, attempt_id)
            if not attempt.failed and not _is_locked(lock_path(root, attempt_id)):
                # It may have ended in good order since it was read.
                attempt = read_attempt(root, attempt_id)
                if not attempt.failed:
                    attempt = attempt.model_copy(update={"state": "killed", "cause": KILLED})
            if not was_stored(root, attempt):
                found.append(attempt)
    return sorted(found, key=lambda attempt: attempt.order)


def damaged_attempts(root: Path, ids: Iterable[str]) -> dict[str, str]:
    """What is wrong with each of these attempts whose file cannot be read, by id."""
    damaged = {}
    for attempt_id in sorted(ids):
        try:
            read_attempt(root, attempt_id)
        except Damaged as damage:
            # One whose run has just been stored is gone, and is no damage.
            if attempt_path(root, attempt_id).exists():
                damaged[attempt_id] = str(damage)
    return damaged


def was_stored(root: Path, attempt: Attempt) -> bool:
    """Whether its run is in the record. After a kill, another run may have been given the same id."""
    if attempt.run_id is None or (path := layout.manifest_paths(root).get(attempt.run_id)) is None:
        return False
    try:
        summary = Manifest.read(path).summary
    except ArchiveError:
        return True
    return (summary.series, summary.as_of) == (attempt.series, attempt.as_of)


def _is_locked(path: Path) -> bool:
    """Whether a process holds this lock. Asking needs no right to write, and disturbs no other reader."""
    try:
        with path.open("rb") as file:
            if sys.platform == "win32":
                # A locked byte cannot be read.
                os.read(file.fileno(), 1)
            else:
                import fcntl

                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, PermissionError if sys.platform == "win32" else BlockingIOError)
    return False


def attempts_of(
    config: Maker, attempts: Iterable[Attempt], root: Path, *, proven: bool = False
) -> list[Attempt]:
    """Those of the attempts that are presumed, or even `proven`, to belong to this config's series."""
    # An attempt may end before its model is loaded, so no hash is compared.
    config = replace(config, model_sha256=None)

    @cache
    def is_own(series: str, owner_json: str, series_guessed: bool) -> bool:
        owner = Owner.model_validate_json(owner_json)
        found = tie(config, Maker(series, owner), root)
        if proven:
            return found is Tie.PROVEN
        if found is Tie.NAMESAKE:
            return bool(owner.config) == bool(config.owner.config)
        return found is not None or (series_guessed and was_edited(config.owner, owner))

    return [one for one in attempts if is_own(one.series, one.owner.model_dump_json(), one.series_guessed)]


@dataclass(frozen=True)
class Outage:
    """A series whose last attempt failed."""

    # The failed attempts that no run has superseded, by date and then as they were started.
    attempts: list[Attempt]

    @property
    def attempt(self) -> Attempt:
        """The failure that stands now."""
        return self.attempts[-1]

    @property
    def first(self) -> Attempt:
        """The one with which the failures began."""
        return next((one for one in self.attempts if not one.backfill), self.attempts[0])

    @property
    def since(self) -> date:
        """The date from which there has been no run. It moves on if a backfill stores one for that date."""
        return self.first.as_of


def horizon(attempts: Iterable[Attempt], runs: Iterable[tuple[date, str]], today: date) -> date:
    """The last date that counts for a series: today, unless its last run or failure is dated later.

    So nothing that is dated in the future outranks what happened after it.
    """
    events = [((layout.run_number(run_id), 0), day) for day, run_id in runs]
    events += [(one.order, one.as_of) for one in attempts if one.failed]
    return max(today, max(events)[1]) if events else today


def outage(attempts: Sequence[Attempt], runs: Iterable[tuple[date, str]], until: date) -> Outage | None:
    """The failure that stands on the day `until`, given one series' attempts and its runs' dates and ids.

    The newest date decides, and within a date whatever came last. So a backfill of an older date changes
    nothing, whether it fails or not. Only the newest run by date need be given.
    """
    newest = max(
        ((day, layout.run_number(run_id)) for day, run_id in runs if day <= until), default=(date.min, 0)
    )
    failed = [
        one for one in attempts if one.failed and one.as_of <= until and (one.as_of, one.after_run) >= newest
    ]
    return Outage(sorted(failed, key=lambda one: (one.as_of, one.order))) if failed else None
