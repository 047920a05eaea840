"""What each channel of a series has been told and is still owed: one sealed file under alerts/.

Without a readable file, nothing counts as told. A channel is known by its kind, so no address is stored.
"""

import hashlib
import json
import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from dataclasses import asdict, dataclass, field, replace
from datetime import date
from functools import cache
from pathlib import Path

from filelock import FileLock
from pydantic import TypeAdapter

from reportgen.archive import layout
from reportgen.archive.manifest import Owner
from reportgen.archive.ownership import Maker, Tie, may_be_renamed, tie, was_edited
from reportgen.archive.seals import BLANK, is_sealed, seal
from reportgen.archive.writing import check_writable, publish
from reportgen.errors import ArchiveError
from reportgen.notify.notice import Notice
from reportgen.notify.problems import Problem

logger = logging.getLogger(__name__)

MOST_OWED = 10
# Another run of the series holds the lock while it sends.
_LOCK_SECONDS = 600


@dataclass
class Channel:
    # The problems that were open after the last night.
    known: list[Problem] = field(default_factory=list)
    # The messages not yet delivered, oldest first, and how many more there was no room for.
    owed: list[Notice] = field(default_factory=list)
    dropped: int = 0

    def owe(self, notice: Notice) -> None:
        """A message that only repeats what is open gives way to those with news."""
        self.owed.append(notice)
        if len(self.owed) > MOST_OWED:
            self.owed.remove(min(self.owed[:-1], key=lambda one: (not one.only_to, one.lead > 0)))
            self.dropped += 1


@dataclass
class State:
    series: str
    owner: Owner
    # The number of the record's newest run when it was last looked at, and the series' newest date that
    # was not in the future, since one mistyped date must not silence every later night.
    last_run: int = 0
    newest: date = date.min
    # The dates of the runs that have started, and whose messages are not yet written.
    begun: list[date] = field(default_factory=list)
    channels: dict[str, Channel] = field(default_factory=dict)


@dataclass
class Ledger:
    """A series' state and its file. With no `path`, the state lasts for this night only."""

    state: State
    path: Path | None = None

    def save(self) -> None:
        if self.path is None:
            return
        stored = asdict(self.state) | {"owner": self.state.owner.model_dump(mode="json"), "seal": BLANK}
        prepared = self.path.parents[1] / layout.WORK / self.path.name
        try:
            prepared.write_bytes(seal(json.dumps(stored, indent=1, default=str) + "\n"))
            publish(prepared, self.path)
        except OSError as error:
            self.give_up(error)

    def give_up(self, error: Exception) -> None:
        logger.warning("Could not record which alerts were sent, so some may be repeated: %s", error)
        self.path = None


@contextmanager
def ledger_of(root: Path, maker: Maker, *, is_guess: bool = False) -> Iterator[Ledger]:
    """The state of this config's series, locked. `is_guess` says that the series' name may be wrong."""
    path = find_state(root, read_states(root), maker, is_guess)
    ledger = Ledger(State(maker.series, maker.owner), path)
    with ExitStack() as held:
        try:
            check_writable(root)
            (root / layout.WORK).mkdir(parents=True, exist_ok=True)
            held.enter_context(FileLock(root / layout.WORK / f"{path.name}.lock", timeout=_LOCK_SECONDS))
        except (OSError, ArchiveError) as error:
            ledger.give_up(error)
        ledger.state = _read(path) or ledger.state
        if ledger.path and not path.exists():
            _take_over(ledger, root, maker)
        yield ledger


def _take_over(ledger: Ledger, root: Path, maker: Maker) -> None:
    """Begin with the state of the config under its earlier name, so that a new name clears nothing."""
    maker = replace(maker, model_sha256=None)
    earlier = [
        Ledger(state, root / layout.ALERTS / name)
        for name, state in read_states(root).items()
        if may_be_renamed(maker, Maker(state.series, state.owner), root)
    ]
    if old := max(earlier, key=lambda one: one.state.last_run, default=None):
        ledger.state.channels, ledger.state.newest = deepcopy(old.state.channels), old.state.newest
        ledger.save()
        for channel in old.state.channels.values():
            channel.owed, channel.dropped = [], 0
        old.save()


def read_states(root: Path) -> dict[str, State]:
    """The record's readable states, by their files' names."""
    names = layout.names_in(root / layout.ALERTS, r"[0-9a-f]{16}\.json")
    return {name: state for name in names if (state := _read(root / layout.ALERTS / name))}


def find_state(root: Path, states: dict[str, State], maker: Maker, is_guess: bool = False) -> Path:
    """The file that is most firmly this config's, or a new one. A copy of it may have other channels."""
    ranked = []
    for name, state in states.items():
        found = tie(replace(maker, model_sha256=None), Maker(state.series, state.owner), root)
        if found not in (None, Tie.SHARED) or (is_guess and was_edited(maker.owner, state.owner)):
            ranked.append((found is Tie.PROVEN, state.last_run, name))
    digest = hashlib.sha256(ascii((maker.series, maker.owner)).encode()).hexdigest()
    return root / layout.ALERTS / (max(ranked)[-1] if ranked else f"{digest[:16]}.json")


def _read(path: Path) -> State | None:
    try:
        content = path.read_bytes() if path.is_file() else b""
        return _adapter().validate_python(json.loads(content)) if is_sealed(content) else None
    except (OSError, ValueError):
        return None


@cache
def _adapter() -> TypeAdapter[State]:
    return TypeAdapter(State)
