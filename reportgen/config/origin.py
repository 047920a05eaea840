"""Where a config's values came from, which its errors and its stored form both need to know."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from reportgen.errors import ConfigError, KeyPath, Problem
from reportgen.results.override import Override
from reportgen.system.streams import redacted
from reportgen.wording import plural

MOST_PROBLEMS_SHOWN = 50


@dataclass(frozen=True)
class HouseFile:
    """A file that a config extends."""

    # As messages name it, and the folder at which its paths start: for a link, that of its target.
    path: Path
    near: Path
    sha256: str
    # Whether only relative paths lead to it, so that it must move with the config.
    is_relative: bool

    @property
    def folder(self) -> Path:
        return self.near.resolve() if ".." in self.near.parts else self.near.absolute()


@dataclass(frozen=True)
class Place:
    """Where a value was written."""

    # Its key there. A rule's position may be another once the files are merged.
    key: KeyPath
    line: int | None = None
    # None for the config itself.
    house: HouseFile | None = None
    is_set: bool = False
    # For a section that an earlier file has too, its place there.
    over: "Place | None" = None


@dataclass
class Origin:
    # The config's file. None for a dict.
    path: Path | None = None
    # Where each key was written, and the keys that `--set` gave.
    places: dict[KeyPath, Place] = field(default_factory=dict)
    overridden: set[KeyPath] = field(default_factory=set)
    # The environment variables that it uses.
    variables: set[str] = field(default_factory=set)
    # The texts that must never be shown, and what is stored in place of each value that holds one.
    secrets: set[str] = field(default_factory=set)
    stand_ins: dict[KeyPath, str] = field(default_factory=dict)
    # The files that it extends, in the order of merging, and whether `--set` or a variable chose one.
    houses: list[HouseFile] = field(default_factory=list)
    houses_vary: bool = False
    # By a rule's id or a guard's key, how it differs from what a house file wrote.
    house_overrides: dict[str, list[Override]] = field(default_factory=dict)

    @classmethod
    def of_file(cls, path: Path | None, lines: dict[KeyPath, int]) -> Self:
        return cls(path, {key: Place(key, line) for key, line in lines.items()})

    def place(self, key: KeyPath) -> Place:
        """The key's place or, for one that no file has, that of the nearest section round it."""
        if any(key[: len(given)] == given for given in self.overridden):
            return Place(key, is_set=True)
        end = next((end for end in range(len(key), 0, -1) if key[:end] in self.places), 0)
        found = self.places.get(key[:end], Place(()))
        if not found.line and any(given[: len(key)] == key for given in self.overridden):
            return Place(key, is_set=True)
        return replace(found, key=found.key + key[end:]) if key[end:] else found

    def folder(self, key: KeyPath = ()) -> Path:
        """Where a relative path under this key starts."""
        if house := self.place(key).house:
            return house.folder
        return self.path.absolute().parent if self.path else Path.cwd()

    def file_name(self, place: Place) -> str:
        """What a report calls the place's file: its name, with its folder's if another file has that name."""
        path = place.house.path if place.house else self.path
        if place.is_set or path is None:
            return "--set" if place.is_set else "the config"
        names = [file.name for file in (self.path, *(house.path for house in self.houses)) if file]
        return self.redact(path.name if names.count(path.name) == 1 else "/".join(path.resolve().parts[-2:]))

    def house_digests(self) -> list[dict[str, str]]:
        return [
            {"name": self.file_name(Place((), house=file)), "sha256": file.sha256} for file in self.houses
        ]

    def redact(self, text: str) -> str:
        return redacted(text, self.secrets)

    def error(self, problems: Iterable[Problem]) -> ConfigError:
        ordered = sorted(dict.fromkeys(problems), key=lambda problem: self._rank(problem.key))
        shown = ordered[:MOST_PROBLEMS_SHOWN]
        lines = [self._describe(problem) for problem in shown]
        if len(ordered) > len(lines):
            lines.append(f"And {len(ordered) - len(lines):,} more.")
        name = self.redact(str(self.path)) if self.place(()).house else self.path or "The config"
        heading = f"{name} has {plural(len(ordered), 'problem')}:"
        # A problem found once the data is open may quote it. Its key cannot.
        keys = [self._describe(Problem(problem.key, problem.without_values)) for problem in shown]
        return ConfigError("\n  ".join([heading, *lines]), without_values="\n  ".join([heading, *keys]))

    def _rank(self, key: KeyPath) -> tuple[str, int]:
        place = self.place(key)
        return str(place.house.path) if place.house else "", place.line or 0

    def _where(self, place: Place) -> str:
        """The heading has named the config's own file."""
        file = self.redact(str(place.house.path)) if place.house and place.house.path != self.path else ""
        return ", ".join(filter(None, [file, f"line {place.line}" if place.line else ""]))

    def _describe(self, problem: Problem) -> str:
        place = earlier = self.place(problem.key)
        key, where, others = place.key, self._where(place), []
        while key and earlier.over and (earlier := earlier.over).line:
            others.append(self._where(earlier))
        start = "--set " if place.is_set else f"{where}, " if where else ""
        end = f" (merged with {'; '.join(others)}): " if others else ": " if key else ""
        dotted = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in key)
        # With no space after its colon, a key swallows its value, which may be a password.
        dotted = re.sub(r"(?<=[\w\]]):\S.*", ":…", dotted.removeprefix("."))
        return f"{start}{dotted}{end}{self.redact(problem.message)}"
