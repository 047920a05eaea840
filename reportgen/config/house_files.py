"""Following `extends` to the house files, in the order in which they are merged."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

from reportgen.config.files import parse_file, similar_file
from reportgen.config.origin import HouseFile, Origin, Place
from reportgen.config.paths import local_path
from reportgen.config.substitution import Substitution
from reportgen.config.yaml_tree import Parsed, too_large
from reportgen.errors import ConfigError, KeyPath, Problem
from reportgen.limits import MAX_CONFIG_BYTES, MAX_CONFIG_VALUES, MAX_HOUSE_FILES

_TOO_MANY = f"A config may extend up to {MAX_HOUSE_FILES} files, counting those that they extend."


@dataclass
class HouseReader:
    # The config itself.
    parsed: Parsed
    origin: Origin
    as_of: date
    # Whether to pass over what cannot be read, and mark `parsed` as partial.
    salvage: bool = False
    _read: list[tuple[Parsed, Origin]] = field(default_factory=list)
    # The real path of each file that was opened.
    _opened: set[str] = field(default_factory=set)

    def read(self) -> list[tuple[Parsed, Origin]]:
        """Each house file once, after all those that it extends."""
        self._follow(self.parsed, self.origin, [self.origin.path] if self.origin.path else [])
        return self._read

    def _follow(self, parsed: Parsed, origin: Origin, chain: list[Path]) -> None:
        given = parsed.tree.pop("extends", None)
        entries: dict[KeyPath, Any] = {} if given is None else {("extends",): given}
        if isinstance(given, list):
            entries = {("extends", index): entry for index, entry in enumerate(given)}
        if len(entries) > MAX_HOUSE_FILES and not self.salvage:
            raise origin.error([Problem(("extends",), _TOO_MANY)])
        for key, entry in list(entries.items())[:MAX_HOUSE_FILES]:
            try:
                self._open(self._path(entry, key, origin), key, origin, chain)
            except ConfigError:
                if not self.salvage:
                    raise
                self.parsed.is_partial = True
        if entries or origin is not self.origin:
            # Once the files are merged, these could no longer be traced to their lines.
            problems = [*parsed.problems, *_unmergeable(parsed.tree)]
            if problems and not self.salvage:
                raise origin.error(problems)

    def _path(self, entry: Any, key: KeyPath, origin: Origin) -> Path:
        if not isinstance(entry, str | os.PathLike):
            raise origin.error([Problem(key, "Give the path of a YAML file, or a list of such paths.")])
        # Without its house file a config has other rules and another record, so no variable may be unset.
        substitution = Substitution(origin, self.as_of)
        text = substitution.fill(os.fspath(entry), key)
        if substitution.problems:
            raise origin.error(substitution.problems)
        self.origin.houses_vary |= origin.place(key).is_set or "${" in substitution.templates[key]
        try:
            path = Path(local_path(text))
        except ValueError:
            raise origin.error([Problem(key, "Give the path of a YAML file on this machine.")]) from None
        return Path(os.path.expanduser(path))  # noqa: PTH111

    def _open(self, given: Path, key: KeyPath, origin: Origin, chain: list[Path]) -> None:
        writer = origin.place(key).house
        path = (writer.near if writer else (origin.path or Path()).parent) / given
        real, followed = os.path.realpath(path), [os.path.realpath(file) for file in chain]
        if real in followed:
            files = " extends ".join(map(str, [*chain, path]))
            same = "" if path in chain else f", which is {chain[followed.index(real)]}"
            raise origin.error([Problem(key, f"These files form a cycle: {files}{same}.")])
        if real in self._opened:
            return
        if len(self._opened) == MAX_HOUSE_FILES:
            raise origin.error([Problem(key, _TOO_MANY)])
        if fault := _unreadable(path):
            raise origin.error([Problem(key, fault)])
        self._opened.add(real)
        try:
            parsed = parse_file(path, salvage=self.salvage)
        except ConfigError as error:
            raise ConfigError(origin.redact(str(error))) from None
        self._count(parsed)
        self.parsed.is_partial |= parsed.is_partial
        near = Path(real).parent if path.is_symlink() else path.parent
        house = HouseFile(
            path, near, parsed.sha256, not given.is_absolute() and (not writer or writer.is_relative)
        )
        # It shares the config's variables and secrets.
        places = {written: Place(written, line, house) for written, line in parsed.lines.items()}
        own = Origin(path, places, variables=origin.variables, secrets=origin.secrets)
        own.places[()] = Place((), None, house)
        if not isinstance(parsed.tree, dict):
            fault = "is empty" if parsed.tree is None else "does not hold keys with their values"
            raise origin.error([Problem(key, f"{path} {fault}.")])
        self._follow(parsed, own, [*chain, path])
        self._read.append((parsed, own))
        self.origin.houses.append(house)

    def _count(self, house: Parsed) -> None:
        self.parsed.values += house.values
        self.parsed.size += house.size
        if self.parsed.values > MAX_CONFIG_VALUES or self.parsed.size > MAX_CONFIG_BYTES:
            raise too_large(f"{self.origin.path or 'The config'}, with the files that it extends,")


def _unreadable(path: Path) -> str | None:
    try:
        if not path.is_file():
            path.stat()
            return f"{path} is not a file."
        path.open("rb").close()
    except FileNotFoundError:
        return f"There is no file {path}.{similar_file(path)}"
    except OSError as error:
        return f"{path} cannot be read: {error.strerror}."
    return None


def _unmergeable(tree: dict[str, Any]) -> Iterator[Problem]:
    """The mistakes that merging would hide, at the cost of a rule or a plug-in."""
    for name in ("policy", "plugins"):
        if not isinstance(tree.get(name), list | None):
            yield Problem((name,), "Expected a list. Start each item with a dash.")
    seen = set()
    for index, rule in enumerate(tree["policy"] if isinstance(tree.get("policy"), list) else ()):
        if isinstance(rule, dict) and rule.get("id") is not None:
            if (name := str(rule["id"])) in seen:
                yield Problem(("policy", index, "id"), f'Two rules have the id "{name}". Give each its own.')
            seen.add(name)
