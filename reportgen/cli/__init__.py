"""The command line: arguments, progress and exit statuses. Commands import what they need when called."""

import functools
from collections.abc import Callable
from typing import Annotated, Any

import typer

import reportgen
from reportgen.cli import record, reviewing, running, setup
from reportgen.cli.terminal import report_failure, start_logging
from reportgen.system.command import ChildFinished, take_over

app = typer.Typer(
    add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"reportgen {reportgen.__version__}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Audit a machine-learning model, and write a report that a reviewer can sign.

    Exit status: 0 done; 1 a rule failed; 2 the config, data or model is unusable; 3 something crashed.
    """
    start_logging()


def _with_exit_status(command: Callable[..., None]) -> Callable[..., None]:
    """The command, with whatever it raises turned into a message and a status other than 0 and 1."""

    @functools.wraps(command)
    def guarded(*arguments: Any, **options: Any) -> None:
        try:
            command(*arguments, **options)
        except (typer.Exit, typer.BadParameter, ChildFinished):
            raise
        except BaseException as error:
            raise typer.Exit(report_failure(error)) from error

    return guarded


# In the order in which a user meets them.
for _command in (
    *(running.demo, setup.init, setup.validate, setup.schema, running.run, running.render),
    *(reviewing.review, reviewing.approve, reviewing.pack, reviewing.verify),
    *(record.compare, record.history, record.status, record.retention, record.schedule),
):
    app.command()(_with_exit_status(_command))


def main() -> None:
    take_over()
    app(prog_name="reportgen")
