"""What can go wrong in a way that the user can mend, and the exit statuses."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum

KeyPath = tuple[str | int, ...]


class ExitStatus(IntEnum):
    OK = 0
    FAILED = 1
    UNUSABLE = 2
    CRASHED = 3


class ReportgenError(Exception):
    """Unusable input. The message names the cause and the fix, and is shown without a traceback."""


class ConfigError(ReportgenError):
    """The config cannot be used."""


class DataError(ReportgenError):
    """The data cannot be read, or does not fit the model."""


class ModelError(ReportgenError):
    """The model cannot be loaded, or does not predict."""


class ArchiveError(ReportgenError):
    """A run's folder cannot be read or written."""


class NotApplicable(Exception):
    """A method has nothing to measure here. The message is a sentence for the report's reader."""


@dataclass(frozen=True)
class Problem:
    """One mistake in a config. `Config.error` turns several into one message with line numbers."""

    key: KeyPath
    message: str


def suggestion(name: str, valid: Iterable[str]) -> str:
    """' Did you mean "x"?' for the nearest valid name, or '' where none is near."""
    by_folded_name = {candidate.casefold(): candidate for candidate in valid}
    typed = name.casefold()
    # One slip is a third of a short name. Longer names share that much by chance, as in "-ation".
    nearest = difflib.get_close_matches(typed, by_folded_name, n=1, cutoff=0.66 if len(typed) <= 3 else 0.72)
    if not nearest and len(typed) >= 3:
        nearest = [candidate for candidate in by_folded_name if candidate.startswith(typed)]
    return f' Did you mean "{by_folded_name[nearest[0]]}"?' if nearest else ""
