"""What the command line shows while it works: bars on a terminal, and plain lines in a log."""

import logging
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from reportgen.errors import ProcessDied, ReportgenError, TimedOut, exit_status, stop_signal
from reportgen.printable import printable
from reportgen.progress import Progress
from reportgen.system.streams import hidden, output_was_lost, redacted

if TYPE_CHECKING:
    import rich.progress

logger = logging.getLogger("reportgen")


class _ToStandardError(logging.Handler):
    """Looks the stream up for each line, because the progress bars replace it while they are shown."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = f"{record.levelname.capitalize()}: " if record.levelno >= logging.WARNING else ""
        print(prefix + redacted(self.format(record)), file=sys.stderr)


def start_logging() -> None:
    hidden.clear()
    logger.setLevel(logging.INFO)
    if not any(isinstance(handler, _ToStandardError) for handler in logger.handlers):
        logger.addHandler(_ToStandardError())


def report_failure(error: BaseException) -> int:
    """Say what went wrong, and return the status to exit with."""
    if isinstance(error, ReportgenError | ProcessDied | TimedOut):
        typer.echo(redacted(f"Error: {error}"), err=True)
    elif not stop_signal(error):
        typer.echo(redacted("".join(traceback.format_exception(error))), err=True, nl=False)
    return exit_status(error)


def say(line: str) -> None:
    """Print one line. Stored text may come from anywhere, and must not steer the terminal."""
    typer.echo(printable(line))


def say_path(path: Path) -> None:
    say(f"{path.suffix[1:].upper() + ':':<5} {path}")


def print_result(text: str) -> None:
    """Print the text that is all a command makes, so that to lose it is an error."""
    typer.echo(text.removesuffix("\n"))
    if output_was_lost():
        raise ReportgenError("The output could not be written. Check the disk's free space.")


class _Lines(Progress):
    def finished(self, name: str) -> None:
        logger.info("%s: done in %.1f s", name, self.seconds[name])


class _Bars(Progress):
    def __init__(self, bars: "rich.progress.Progress") -> None:
        super().__init__()
        self.bars = bars

    def started(self, name: str) -> None:
        self.task = self.bars.add_task(name, total=None, run=self)

    def advanced(self, done: int, total: int) -> None:
        # One more than the total, or the bar's clock would stop when the stage's first piece of work ends.
        self.bars.update(self.task, completed=done, total=total + 1)

    def continued(self, name: str, seconds: float) -> None:
        """The bar's own clock shows it."""

    def finished(self, name: str) -> None:
        self.bars.update(self.task, completed=1, total=1, run=None)


@contextmanager
def shown_progress() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield _Lines()
        return
    from rich import console, progress

    class TimeLeft(progress.ProgressColumn):
        def render(self, task: progress.Task) -> str:
            return task.fields["run"].time_left if task.fields["run"] else ""

    columns = (
        progress.TextColumn("{task.description:<12}"),
        progress.BarColumn(),
        progress.TimeElapsedColumn(),
        TimeLeft(),
    )
    with progress.Progress(*columns, console=console.Console(stderr=True), redirect_stdout=False) as bars:
        yield _Bars(bars)
