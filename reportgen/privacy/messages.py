"""Errors and warnings on their way out. Those of a model, a plug-in or a library may quote a row."""

import logging
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from reportgen.errors import (
    WITHHELD,
    ArchiveError,
    ConfigError,
    DataError,
    ModelError,
    ProcessDied,
    ReportgenError,
    TimedOut,
    Withheld,
)
from reportgen.system.processes import child_setup


def without_cells(error: BaseException) -> str:
    """What a notification says of an error. Any message is taken to quote a cell, unless it is marked."""
    if isinstance(error, ReportgenError) and error.without_values:
        return error.without_values
    # These are raised by code that is given no rows.
    if isinstance(error, ProcessDied | TimedOut | ArchiveError) or type(error) is ReportgenError:
        return str(error)
    for kind, subject in ((ConfigError, "config"), (DataError, "data"), (ModelError, "model")):
        if isinstance(error, kind):
            return f"The {subject} cannot be used. The run's log says why."
    name = error.args[0] if isinstance(error, Withheld) else type(error).__name__
    return f"It stopped with an error ({name}). The run's log has the traceback."


@contextmanager
def guarding_log(include_rows: bool) -> Iterator[None]:
    """Unless `include_rows`, keep the messages of other code out of our log lines and of the error raised.

    An exception or a warning keeps its type and its traceback.
    """
    if include_rows:
        yield
        return
    _start_withholding()
    try:
        yield
    except ModelError as error:
        # Unmarked, it may repeat the words of the model whose failure caused it.
        cause = error.__cause__ or error.__context__
        marked = error.without_values or (isinstance(cause, ModelError) and cause.without_values) or ""
        raise ModelError(marked or str(error), without_values=marked) from None
    except (ReportgenError, ProcessDied, TimedOut, Withheld) as error:
        # The readers of the data know of `include_rows`, and have worded their errors accordingly.
        raise error from None
    except (Exception, SystemExit) as error:
        raise Withheld(type(error).__name__).with_traceback(error.__traceback__) from None
    finally:
        child_setup.remove(_start_withholding)


def _start_withholding() -> None:
    """Guard the log from now on, in this process and in those that it starts.

    `child_setup` holds this function once for each private run in progress. That is not local to a thread,
    because a model is called in many.
    """
    if getattr(factory := logging.getLogRecordFactory(), "func", None) is not _log_record:
        logging.setLogRecordFactory(partial(_log_record, factory))
    child_setup.append(_start_withholding)


def _log_record(factory: Any, *arguments: Any, **options: Any) -> logging.LogRecord:
    record: logging.LogRecord = factory(*arguments, **options)
    if _start_withholding in child_setup and str(record.name).partition(".")[0] == "reportgen":
        if isinstance(record.args, tuple):
            record.args = tuple(map(_loggable, record.args))
        if record.exc_info and (error := record.exc_info[1]):
            frames = "".join(traceback.format_tb(error.__traceback__))
            ending = f"{type(error).__name__}: {_loggable(error)}"
            record.exc_info, record.exc_text = None, f"Traceback (most recent call last):\n{frames}{ending}"
    return record


def _loggable(argument: object) -> object:
    if not isinstance(argument, BaseException) or isinstance(argument, ProcessDied | TimedOut | ArchiveError):
        return argument
    if isinstance(argument, OSError) and argument.errno and argument.strerror:
        return argument.strerror
    return (isinstance(argument, ReportgenError) and argument.without_values) or WITHHELD
