"""The commands of the nightly record: compare, history, status, retention and schedule."""

import json
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

import typer

from reportgen.cli.arguments import Config, Overrides
from reportgen.cli.terminal import logger, print_result, say, say_path
from reportgen.errors import ArchiveError, ExitStatus
from reportgen.printable import printable

Scheduler = Literal["cron", "systemd", "github", "kubernetes"]


def compare(
    first: Annotated[
        Path, typer.Argument(metavar="RUN_A", help="The run to compare with: its folder, id or number.")
    ],
    second: Annotated[Path, typer.Argument(metavar="RUN_B", help="The run to describe.")],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Where to write comparison.html, .pdf and .json.")
    ] = Path("comparison"),
    record: Annotated[
        Path | None, typer.Option("--in", metavar="DIR", help="The output.dir in which to look up run ids.")
    ] = None,
) -> None:
    """Write a report on the differences between two stored runs."""
    from reportgen.commands.compare import compare_runs

    report, written = compare_runs(first, second, out, record)
    for finding in report.findings:
        say(f"{finding.title}. {finding.message}")
    if not report.findings:
        say("Nothing that could be compared differs beyond sampling noise.")
    for verdict in report.verdicts:
        if verdict.blocking:
            say(f"Run B fails {verdict.id}: {verdict.message}")
    for path in written:
        say_path(path)


def history(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="An output.dir.")] = Path("reports"),
) -> None:
    """List the stored runs with their verdicts and metrics, the failed attempts and the missed nights."""
    from reportgen.archive.history import read_entries
    from reportgen.archive.timeline import timelines
    from reportgen.render.history import history_lines

    entries = read_entries(folder, hash_newest=None)
    series = timelines(folder, entries)
    if not (entries or series):
        raise ArchiveError(f"{folder} holds no runs. Name the folder that a config's output.dir names.")
    print_result("\n".join(map(printable, history_lines(entries, series))) + "\n")


def status(
    configs: Annotated[list[Path], typer.Argument(metavar="CONFIG...", help="The models' YAML configs.")],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Where to write index.html.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of the table.")] = False,
    as_of: Annotated[
        datetime | None,
        typer.Option(formats=["%Y-%m-%d"], metavar="DATE", help="The status on this date, as YYYY-MM-DD."),
    ] = None,
) -> None:
    """Show where each model stands, from its record. Exits with 1 if any needs attention."""
    from reportgen.commands import status as command
    from reportgen.render.status import status_lines, status_page

    rows = command.status(configs, as_of=as_of)
    print_result(
        json.dumps([row.to_dict() for row in rows], indent=1) if as_json else "\n".join(status_lines(rows))
    )
    if out is not None:
        logger.info("HTML: %s", command.write_page(status_page(rows, out), out))
    if any(row.needs_attention for row in rows):
        raise typer.Exit(ExitStatus.FAILED)


def retention(config: Config, overrides: Overrides = None) -> None:
    """Show which runs the next run would remove. Nothing is removed."""
    from reportgen.commands.retention import dry_run

    print_result("\n".join(dry_run(config, overrides or ())))


def schedule(
    config: Config,
    scheduler: Annotated[Scheduler, typer.Option("--for", help="The scheduler.")] = "cron",
    at: Annotated[str, typer.Option(metavar="HH:MM", help="The time of day.")] = "02:00",
    image: Annotated[
        str, typer.Option(metavar="TAG", help="For Kubernetes: your image with reportgen in it.")
    ] = "registry.example.com/reportgen:latest",
    name: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The job's name. Default: from the config's path.")
    ] = None,
) -> None:
    """Print a scheduler job that runs the config every day. Nothing is installed."""
    from reportgen.commands.schedule import definition

    print_result(definition(config, scheduler, at, image, name))
