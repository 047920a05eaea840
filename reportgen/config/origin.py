"""Where a config's values came from, which its errors and its stored form both need to know."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from reportgen.errors import ConfigError, KeyPath, Problem
from reportgen.wording import plural

MOST_PROBLEMS_SHOWN = 50


@dataclass
class Origin:
    # The config's file. None for a dict.
    path: Path | None = None
    # Each key's line in that file, and the keys that `--set` gave.
    lines: dict[KeyPath, int] = field(default_factory=dict)
    overridden: set[KeyPath] = field(default_factory=set)
    # The environment variables that it uses.
    variables: set[str] = field(default_factory=set)
    # The texts that must never be shown, and what is stored in place of each value that holds one.
    secrets: set[str] = field(default_factory=set)
    stand_ins: dict[KeyPath, str] = field(default_factory=dict)

    def redact(self, text: str) -> str:
        for secret in sorted(filter(None, self.secrets), key=len, reverse=True):
            # A very short one is blanked only as a word, or nothing else could be read.
            pattern = re.escape(secret) if len(secret) > 3 else rf"(?<!\w){re.escape(secret)}(?!\w)"
            text = re.sub(pattern, "***", text)
        return text

    def error(self, problems: Iterable[Problem]) -> ConfigError:
        ordered = sorted(dict.fromkeys(problems), key=lambda problem: self._line(problem.key) or 0)
        shown = ordered[:MOST_PROBLEMS_SHOWN]
        lines = [self._describe(problem) for problem in shown]
        if len(ordered) > len(lines):
            lines.append(f"And {len(ordered) - len(lines):,} more.")
        heading = f"{self.path or 'The config'} has {plural(len(ordered), 'problem')}:"
        # A problem found once the data is open may quote it. Its key cannot.
        keys = [
            self._describe(Problem(problem.key, "The run's log says what is wrong.")) for problem in shown
        ]
        return ConfigError("\n  ".join([heading, *lines]), without_values="\n  ".join([heading, *keys]))

    def _line(self, key: KeyPath) -> int | None:
        """The key's line or, for one that the file lacks, that of the nearest section round it."""
        while key and key not in self.lines:
            key = key[:-1]
        return self.lines.get(key)

    def _describe(self, problem: Problem) -> str:
        key, line = problem.key, self._line(problem.key)
        within_override = any(key[: len(given)] == given for given in self.overridden)
        around_override = any(given[: len(key)] == key for given in self.overridden)
        place = f"line {line}, " if line else ""
        if within_override or (around_override and not line):
            place = "--set "
        dotted = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in key)
        # With no space after its colon, a key swallows its value, which may be a password.
        dotted = re.sub(r"(?<=[\w\]]):\S.*", ":…", dotted.removeprefix("."))
        return f"{place}{dotted}{': ' if key else ''}{self.redact(problem.message)}"
