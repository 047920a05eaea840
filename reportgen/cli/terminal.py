"""What the command line shows while it works: bars on a terminal, and plain lines in a log."""

import logging
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer

from reportgen.errors import ExitStatus, ReportgenError
from reportgen.progress import Progress

if TYPE_CHECKING:
    import rich.progress

logger = logging.getLogger("reportgen")


class _ToStandardError(logging.Handler):
    """Looks the stream up for each line, because the progress bars replace it while they are shown."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = f"{record.levelname.capitalize()}: " if record.levelno >= logging.WARNING else ""
        print(prefix + self.format(record), file=sys.stderr)


def start_logging() -> None:
    logger.setLevel(logging.INFO)
    if not any(isinstance(handler, _ToStandardError) for handler in logger.handlers):
        logger.addHandler(_ToStandardError())


def report_failure(error: Exception) -> ExitStatus:
    """Say what went wrong, and return the status to exit with."""
    if isinstance(error, ReportgenError):
        typer.echo(f"Error: {error}", err=True)
        return ExitStatus.UNUSABLE
    typer.echo("".join(traceback.format_exception(error)), err=True, nl=False)
    return ExitStatus.CRASHED


class _Lines(Progress):
    def finished(self, name: str) -> None:
        logger.info("%s: done in %.1f s", name, self.seconds[name])


class _Bars(Progress):
    def __init__(self, bars: "rich.progress.Progress") -> None:
        super().__init__()
        self.bars = bars

    def started(self, name: str) -> None:
        self.task = self.bars.add_task(name, total=None)

    def advanced(self, done: int, total: int) -> None:
        # One more than the total, or the bar's clock would stop when the stage's first piece of work ends.
        self.bars.update(self.task, completed=done, total=total + 1)

    def finished(self, name: str) -> None:
        self.bars.update(self.task, completed=1, total=1)


@contextmanager
def shown_progress() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield _Lines()
        return
    from rich import console, progress

    columns = (
        progress.TextColumn("{task.description:<12}"),
        progress.BarColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(*columns, console=console.Console(stderr=True), redirect_stdout=False) as bars:
        yield _Bars(bars)
