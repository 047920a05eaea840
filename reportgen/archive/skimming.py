"""A series' present run, found without reading its whole record.

The runs are skimmed from the newest back, for their series and date alone. Only the few that may decide
something are parsed, and `series.py` is asked whose they are.
"""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, timedelta
from itertools import count
from pathlib import Path
from typing import NamedTuple

from reportgen.archive import layout
from reportgen.archive.history import Entry, intact_approval, read_entry
from reportgen.archive.lost import any_lost, known_sign_offs, lost_sign_offs
from reportgen.archive.manifest import Manifest
from reportgen.archive.ownership import Maker, Tie, maker_of_run, tie
from reportgen.archive.seals import is_sealed
from reportgen.archive.series import OwnSeries, series_of_config
from reportgen.errors import ArchiveError
from reportgen.results import SCHEMA_VERSION

_VERSION = re.compile(rb'\{\s*"schema_version": (\d+),\s*"run_id": "([^"]+)"')
_DATE = re.compile(rb'"summary": \{\s*"series": "(?:[^"\\]|\\.)*",\s*"as_of": "([\d-]{10})"')
_FIRST_RUN = re.compile(rb'"first_run": "([^"]+)",\s*"adopted": \[')
_READ_FLAGS = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)
_LARGEST_STEP = 2000
# A run's id is in UTC, and its date is local.
TIME_ZONES = timedelta(days=1)


class Skimmed(NamedTuple):
    """These sort by date, and within a date as they were stored."""

    as_of: date
    number: int
    run_id: str
    # The run that began its series. A run that records none stands alone.
    first_run: str


@dataclass(frozen=True)
class Unreadable:
    """A run with no usable manifest. Its results.json may still say whose it was."""

    run_id: str
    problem: str
    series: str | None = None
    as_of: date | None = None


class RecentRuns:
    """One record up to the date `until`. The configs that share it share what has been read."""

    def __init__(self, root: Path, until: date) -> None:
        self.root, self.until = root, until
        # Before the listing, or a run that is stored in between would seem to be missing.
        latest = ""
        with suppress(OSError):
            latest = (root / layout.LATEST).readlink().name
        self._ids = layout.stored_runs(root)[::-1]
        self._by_number = {layout.run_number(run_id): run_id for run_id in self._ids}
        self.unreadable = list(self._missing(latest))
        self._skimmed: list[Skimmed | None] = []
        # For each series, its run that was stored last and its run that is dated last.
        self._stored_last: dict[str, Skimmed] = {}
        self._dated_last: dict[str, Skimmed] = {}
        self._entries: dict[str, Entry] = {}
        self._has_lost: dict[int, bool] = {}
        for name in layout.approval_names(root):
            if approval := intact_approval(root, name):
                self._entry(approval.run_id).approvals[name] = approval
        self._skim(2)
        named = map(layout.approved_run, known_sign_offs(root, self._chosen([])))
        self._signed = [run_id for run_id in named if run_id and (root / run_id).is_dir()]

    def series(self, config: Maker) -> OwnSeries:
        """The config's series, thinned to its signed runs and those that were stored and dated last."""
        while True:
            record = self._chosen(self._signed)
            series = series_of_config(self.root, record, self._with_model(config, record))
            if len(self._skimmed) == len(self._ids) or self._is_settled(series):
                return series
            self._skim(min(len(self._skimmed), _LARGEST_STEP))

    def present(self, series: OwnSeries, until: date) -> Manifest | None:
        """The run that is dated last, so that a backfill of an earlier date does not take its place."""
        dated = [run for run in series.runs if run.summary.as_of <= until]
        return max(reversed(dated), key=lambda run: run.summary.as_of, default=None)

    def leading_to(self, series: OwnSeries, last: Manifest) -> Iterator[Manifest]:
        """This run and those of its series before it, newest first. Each is read when it is asked for."""
        own = {run.summary.owner.first_run if run.summary.owner else run.run_id for run in series.runs}
        adopted, day = set(series.maker.owner.adopted), last.summary.as_of
        for position in range(self._ids.index(last.run_id), len(self._ids)):
            self._skim(position + 1 - len(self._skimmed))
            run = self._skimmed[position]
            is_own = run is not None and (run.first_run in own or run.number in adopted)
            if run and is_own and run.as_of <= day and (manifest := self._read(run.run_id).manifest):
                day = run.as_of
                yield manifest

    def lost_sign_offs(self, series: OwnSeries) -> list[str]:
        """Whether there is any loss is asked once for all the series, and again only after more is read."""
        if (read := len(self._skimmed)) not in self._has_lost:
            self._has_lost[read] = any_lost(self.root, self._chosen(self._signed))
        return lost_sign_offs(series) if self._has_lost[read] else []

    def began(self, series: OwnSeries) -> date:
        """The date of the series' first run, even if retention has removed it."""
        owner, dates = series.maker.owner, [run.summary.as_of for run in series.runs]
        for run_id in filter(None, [owner.first_run, self._by_number.get(min(owner.adopted, default=0))]):
            removed = self.root / layout.REMOVED / f"{run_id}.json"
            try:
                path = removed if removed.exists() else self.root / run_id / layout.MANIFEST
                dates.append(Manifest.read(path).summary.as_of)
            except ArchiveError:
                dates.append(date.fromisoformat(run_id[:8]))
        return min(dates)

    def _is_settled(self, series: OwnSeries) -> bool:
        """Whether every run that is still unread was made before the date of the series' present run."""
        run = self.present(series, self.until)
        if run is None or run.summary.owner is None or series.tie(run) is not Tie.PROVEN:
            return False
        unread_made = date.fromisoformat(self._ids[len(self._skimmed)][:8])
        return unread_made + TIME_ZONES < run.summary.as_of <= run.created.date() + TIME_ZONES

    def _with_model(self, config: Maker, record: list[Entry]) -> Maker:
        """No model is loaded, so a config with a new title is taken to have the model of its last run."""
        for run in (entry.manifest for entry in reversed(record) if entry.manifest):
            if not config.owner.stated and run.summary.owner and run.summary.series != config.series:
                guess = replace(config, model_sha256=run.summary.model_sha256)
                if tie(guess, maker_of_run(run, self.root), self.root) is Tie.RETITLED:
                    return guess
        return config

    def _chosen(self, signed: list[str]) -> list[Entry]:
        run_ids = {run.run_id for run in (*self._stored_last.values(), *self._dated_last.values())}
        run_ids.update(signed, (run_id for run_id, entry in self._entries.items() if entry.approvals))
        return [self._entry(run_id) for run_id in sorted(run_ids, key=layout.run_number)]

    def _read(self, run_id: str) -> Entry:
        return self._entries.get(run_id) or read_entry(self.root / run_id, thorough=False)

    def _entry(self, run_id: str) -> Entry:
        entry = self._entries[run_id] = self._read(run_id)
        return entry

    def _skim(self, runs: int) -> None:
        for run_id in self._ids[len(self._skimmed) : len(self._skimmed) + max(runs, 0)]:
            self._skimmed.append(run := _skim(self.root, run_id) or self._parse(run_id))
            if run:
                self._stored_last.setdefault(run.first_run, run)
                if run.as_of <= self.until:
                    self._dated_last[run.first_run] = max(run, self._dated_last.get(run.first_run, run))

    def _parse(self, run_id: str) -> Skimmed | None:
        entry = self._entry(run_id)
        if entry.manifest:
            summary = entry.manifest.summary
            first_run = summary.owner.first_run if summary.owner else None
            return Skimmed(summary.as_of, layout.run_number(run_id), run_id, first_run or run_id)
        whose: tuple[str, date] | tuple[()] = ()
        with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
            if (results := self.root / run_id / layout.RESULTS).is_file():
                stored = json.loads(results.read_bytes())["provenance"]
                whose = str(stored["series"]), date.fromisoformat(stored["as_of"])
        self.unreadable.append(Unreadable(run_id, str(entry.problem).rstrip("."), *whose))
        return None

    def _missing(self, latest: str) -> Iterator[Unreadable]:
        """The last run to be deleted other than by retention. It shows in the numbering, or in `latest`."""
        removed = layout.names_in(self.root / layout.REMOVED, layout.RUN_ID + r"\.json")
        known = {*self._by_number, *(layout.run_number(name.removesuffix(".json")) for name in removed)}
        newest = max([0, *known, *([layout.run_number(latest)] if layout.is_run_id(latest) else [])])
        if number := next(number for number in count(newest, -1) if number not in known or not number):
            yield Unreadable(f"{number:04d}", "its folder is missing")


def _skim(root: Path, run_id: str) -> Skimmed | None:
    """None unless the manifest is intact, of a format that this release reads, and names its series."""
    with suppress(OSError, ValueError):
        # A `Path` would cost more than the reading. Opened like this, a pipe in its place cannot block.
        descriptor = os.open(f"{root}/{run_id}/{layout.MANIFEST}", _READ_FLAGS)
        try:
            content = os.read(descriptor, os.fstat(descriptor).st_size)
        finally:
            os.close(descriptor)
        version = _VERSION.match(content)
        dated = _DATE.match(content, content.rfind(b'"summary": {'))
        first_run = _FIRST_RUN.match(content, content.rfind(b'"first_run": "'))
        is_usable = version and int(version[1]) <= SCHEMA_VERSION and version[2].decode() == run_id
        if is_usable and dated and first_run and is_sealed(content):
            as_of = date.fromisoformat(dated[1].decode())
            return Skimmed(as_of, layout.run_number(run_id), run_id, first_run[1].decode())
    return None
