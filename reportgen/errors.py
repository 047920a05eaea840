"""What can go wrong in a way that the user can mend, and the exit statuses."""

import difflib
import signal
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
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

    # The message in a form that quotes no cell of the data. A notification sends this, and never the message.
    without_values = ""

    def __init__(self, *arguments: object, without_values: str = "") -> None:
        super().__init__(*arguments)
        self.without_values = without_values

    def __reduce__(self) -> tuple[object, ...]:
        # Restored without __init__, as a subclass's arguments are not the message that `args` holds.
        return Exception.__new__, (type(self), *self.args), vars(self)


@contextmanager
def before_any_row() -> Iterator[None]:
    """Mark work that has seen no row of the data, so that its errors can be passed on in full."""
    try:
        yield
    except ReportgenError as error:
        error.without_values = str(error)
        raise


class ConfigError(ReportgenError):
    """The config cannot be used."""


class DataError(ReportgenError):
    """The data cannot be read, or does not fit the model."""


class ModelError(ReportgenError):
    """The model cannot be loaded, or does not predict."""


class ArchiveError(ReportgenError):
    """A run's folder cannot be read or written."""


class Interrupted(KeyboardInterrupt):
    """A signal told the command to stop. Like Ctrl-C, it passes every handler of the model's errors."""

    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.signal = number


class ProcessDied(Exception):
    """The process of an audit ended before the audit did. `code` is its exit code, or minus the signal."""

    def __init__(self, code: int) -> None:
        how = (
            f"exited with status {code}" if code >= 0 else f"was ended by a signal: {signal.strsignal(-code)}"
        )
        hint = " It may have run out of memory." if code == -9 else ""
        super().__init__(f"The audit did not finish, because its process {how}.{hint}")
        self.code = code


class TimedOut(Exception):
    """`compute.timeout` has passed. The message quotes no data."""


WITHHELD = "Its message may quote a row, and is withheld because output.include_rows is false."


class Withheld(RuntimeError):
    """Stands in for an error whose message may quote a row. Its argument is the name of that error's type."""

    def __str__(self) -> str:
        return f"{self.args[0]}: {WITHHELD}"


def stop_signal(error: BaseException | None) -> int | None:
    """The signal that raised `error`, if one did, and not the audited code."""
    if isinstance(error, Interrupted):
        return error.signal
    by_python = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    return signal.SIGINT if by_python and isinstance(error, KeyboardInterrupt) else None


# A command that a signal stopped exits with this plus the signal's number, as in a shell.
SIGNALLED = 128


def exit_status(error: BaseException) -> int:
    """The status of a command that this error ended."""
    if number := stop_signal(error):
        return SIGNALLED + number
    return ExitStatus.UNUSABLE if isinstance(error, ReportgenError) else ExitStatus.CRASHED


# Why there are no outcomes on the nights before they arrive. A rule that needs them is then inconclusive.
OUTCOMES_AWAITED = "No outcome is known yet, because all the data is within the outcome window."
OUTCOMES_NOT_ARRIVED = "No outcome is known yet, because data.outcomes has none that can be scored."


class NotApplicable(Exception):
    """A method has nothing to measure here. The message is a sentence for the report's reader."""


@dataclass(frozen=True)
class Problem:
    """One mistake in a config. `Config.error` turns several into one message with line numbers."""

    key: KeyPath
    message: str
    # What can be said of it without quoting the data.
    without_values: str = "The run's log says what is wrong."


def suggestion(name: str, valid: Iterable[str]) -> str:
    """' Did you mean "x"?' for the nearest valid name, or '' where none is near."""
    by_folded_name = {candidate.casefold(): candidate for candidate in valid}
    typed = name.casefold()
    # One slip is a third of a short name. Longer names share that much by chance, as in "-ation".
    nearest = difflib.get_close_matches(typed, by_folded_name, n=1, cutoff=0.66 if len(typed) <= 3 else 0.72)
    if not nearest and len(typed) >= 3:
        nearest = [candidate for candidate in by_folded_name if candidate.startswith(typed)]
    return f' Did you mean "{by_folded_name[nearest[0]]}"?' if nearest else ""
