"""Which stored runs are a config's series. Comparison, retention, waivers and open issues all ask here.

A new run settles once which series it continues, and records that in its manifest. Runs that are only
presumed to be its own are compared and hand on their issues and waivers, since to ignore them could turn a
failure into a pass. They are never removed, and the report says that they were presumed.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

from reportgen.archive import layout
from reportgen.archive.history import Entry, read_entries, series_keys
from reportgen.archive.manifest import Manifest, Owner
from reportgen.archive.ownership import (
    Maker,
    Tie,
    maker_of_config,
    maker_of_run,
    may_be_renamed,
    may_precede,
    tie,
)
from reportgen.config.schema import Config


@dataclass(frozen=True)
class Series:
    """Some of a record's runs."""

    root: Path
    # Every run of the record, whatever its series.
    record: list[Entry]
    # The manifests of the series' own runs, in the order of storing.
    runs: list[Manifest]

    def holds(self, run_id: str) -> bool:
        return any(run.run_id == run_id for run in self.runs)

    def concerns(self, run: Manifest) -> bool:
        """Whether a rejection of this run, or the scope of its waivers, applies to the series."""
        return self.holds(run.run_id)


@dataclass(frozen=True)
class OwnSeries(Series):
    """The series that a config's next run continues."""

    # The config, with the owner that the next run records.
    maker: Maker

    def tie(self, run: Manifest) -> Tie:
        """How firmly one of the series' runs is this config's."""
        return tie(self.maker, maker_of_run(run, self.root), self.root) or Tie.NAMESAKE

    def concerns(self, run: Manifest) -> bool:
        """Also a run of the config under another name, so that a new name cannot turn a failure to a pass."""
        return self.holds(run.run_id) or may_be_renamed(self.maker, maker_of_run(run, self.root), self.root)

    def forerunners(self) -> Iterator[Series]:
        """The other series that may be this config's, and that have had no run since this one began."""
        began = layout.run_number(self.maker.owner.first_run or layout.next_run_id(self.root))
        own = {run.run_id for run in self.runs}
        for runs in _grouped([entry for entry in self.record if entry.run_id not in own]).values():
            has_ended = layout.run_number(runs[-1].run_id) < began
            if has_ended and may_precede(self.maker, maker_of_run(runs[-1], self.root), self.root):
                yield Series(self.root, self.record, runs)


def series_of_run(root: Path, record: list[Entry], run_id: str) -> Series:
    """The series in which a stored run lies."""
    holding = (runs for runs in _grouped(record).values() if any(run.run_id == run_id for run in runs))
    return Series(root, record, next(holding, []))


def series_of_config(root: Path, record: list[Entry], config: Maker, run_id: str | None = None) -> OwnSeries:
    """The series that this config continues with the run `run_id`, or begins with it."""
    manifests = [entry.manifest for entry in record if entry.manifest]
    continued = _continued(root, manifests, config)
    first_run = _owner(continued[0][-1]).first_run if continued else run_id
    own = {layout.run_number(run.run_id) for runs in continued for run in runs}
    own.update(*(_owner(runs[-1]).adopted for runs in continued))
    newest = maker_of_run(continued[0][-1], root) if continued else None
    is_settled = newest and (newest.series, newest.owner.stated) == (config.series, config.owner.stated)
    own.update(_older_runs(root, manifests, config, after=max(own) if is_settled else 0))
    runs = [run for run in manifests if layout.run_number(run.run_id) in own]
    adopted = [run for run in runs if not run.summary.owner or run.summary.owner.first_run != first_run]
    update = {"first_run": first_run, "adopted": [layout.run_number(run.run_id) for run in adopted]}
    return OwnSeries(root, record, runs, replace(config, owner=config.owner.model_copy(update=update)))


def series_before_running(settings: Config) -> OwnSeries:
    """The series that a run started now would continue. Its model is taken to be the last run's."""
    root, maker = settings.output.dir, maker_of_config(settings)
    record = read_entries(root)
    summaries = [entry.manifest.summary for entry in record if entry.manifest]
    models = [summary.model_sha256 for summary in summaries if summary.series == maker.series]
    return series_of_config(root, record, replace(maker, model_sha256=models[-1] if models else None))


def _continued(root: Path, manifests: list[Manifest], config: Maker) -> list[list[Manifest]]:
    """The runs of each series that the config continues, the likeliest series first.

    A stated name takes in every series of that name. Otherwise a series is presumed only where none is
    proven, so that a config which has runs of its own never takes over those of one that was retired.
    """
    by_first_run: dict[str | None, list[Manifest]] = {}
    for run in manifests:
        if run.summary.owner:
            by_first_run.setdefault(run.summary.owner.first_run, []).append(run)
    proven, presumed = [], []
    for runs in by_first_run.values():
        ties = [tie(config, maker_of_run(run, root), root) for run in runs]
        if Tie.PROVEN in ties:
            proven.append(runs)
        elif ties[-1] or (config.owner.stated and Tie.NAMESAKE in ties):
            presumed.append(runs)
    presumed.sort(key=lambda runs: _likeness(config, runs[-1]), reverse=True)
    return proven + presumed if config.owner.stated else proven or presumed[:1]


def _likeness(config: Maker, run: Manifest) -> tuple[bool, bool, int, int]:
    """The same name counts most, then the same model, then how far the configs' paths end alike."""
    paths = [Path(*owner.config[:1]).parts[::-1] for owner in (config.owner, _owner(run))]
    return (
        run.summary.series == config.series,
        run.summary.model_sha256 == config.model_sha256,
        sum(takewhile(bool, map(str.__eq__, *paths))),
        layout.run_number(run.run_id),
    )


def _older_runs(root: Path, manifests: list[Manifest], config: Maker, after: int) -> Iterator[int]:
    """The numbers of the config's runs that record no owner, of those stored after the run `after`."""
    taken = {number for run in manifests if run.summary.owner for number in run.summary.owner.adopted}
    for run in manifests:
        number = layout.run_number(run.run_id)
        if run.summary.owner is None and number > after and run.summary.series == config.series:
            found = tie(config, maker_of_run(run, root), root)
            if found is Tie.PROVEN or (found and number not in taken):
                yield number


def _grouped(record: list[Entry]) -> dict[tuple[str, str], list[Manifest]]:
    keys = series_keys(record)
    groups: dict[tuple[str, str], list[Manifest]] = {}
    for entry in record:
        if entry.manifest:
            groups.setdefault(keys[entry.run_id], []).append(entry.manifest)
    return groups


def _owner(run: Manifest) -> Owner:
    assert run.summary.owner is not None
    return run.summary.owner
