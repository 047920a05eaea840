"""The commands that make a report: run, demo and render."""

from collections.abc import Callable, Sequence
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reportgen.cli.terminal import report_failure, shown_progress
from reportgen.errors import ExitStatus, ReportgenError
from reportgen.printable import printable

if TYPE_CHECKING:
    from reportgen.results import Report

_VERDICTS = {
    "pass": "Passed.",
    "fail": "FAILED.",
    "inconclusive": "Inconclusive: no rule failed, but the data cannot decide them all.",
    "not_judged": "Not judged: the config has no policy.",
}


def run(
    configs: Annotated[list[Path], typer.Argument(metavar="CONFIG...", help="One or more YAML configs.")],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Replaces output.dir.")] = None,
    overrides: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Replaces one key of the config.")
    ] = None,
    as_of: Annotated[
        datetime | None, typer.Option(formats=["%Y-%m-%d"], metavar="DATE", help="Run as of this date.")
    ] = None,
) -> None:
    """Audit a model and write its report. With several configs, go on past a bad one."""
    statuses = []
    for config in configs:
        if len(configs) > 1:
            typer.echo(f"== {config}", err=True)
        statuses.append(_run_one(config, out, overrides or (), as_of.date() if as_of else None))
    raise typer.Exit(max(statuses))


def demo(
    name: Annotated[str, typer.Argument(help="bike, census or wine.")] = "bike",
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to put the example.")] = Path("demo"),
) -> None:
    """Write an example's data, trained model and config, then run it."""
    from reportgen.demo import prepare_example

    config = prepare_example(name, out)
    typer.echo(f"Running {config}", err=True)
    raise typer.Exit(_run_one(config))


def render(
    run: Annotated[Path, typer.Argument(help="A run's folder.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write report.html and report.pdf.")],
) -> None:
    """Draw a stored run's report again, from its results.json alone."""
    from reportgen.archive.store import load
    from reportgen.archive.writing import check_outside_runs
    from reportgen.render.documents import write_documents

    report = load(run)
    check_outside_runs(out)
    try:
        out.mkdir(parents=True, exist_ok=True)
        with shown_progress() as progress:
            written = write_documents(report, out, ("html", "pdf"), progress)
    except OSError as error:
        raise ReportgenError(
            f"Cannot write to {out}: {error.strerror}. Give --out another folder."
        ) from error
    for path in written:
        _show_path(path)


def _run_one(
    config: Path, out: Path | None = None, overrides: Sequence[str] = (), as_of: date | None = None
) -> ExitStatus:
    from reportgen import runner

    try:
        with shown_progress() as progress:
            report = runner.run(config, out=out, overrides=overrides, as_of=as_of, progress=progress)
    except Exception as error:
        return report_failure(error)
    _summarise(report)
    return report.exit_status


def _summarise(report: "Report") -> None:
    unmet = [verdict for verdict in report.verdicts if verdict.outcome != "pass"]
    answer = "Passed, with exceptions:" if unmet and report.verdict == "pass" else _VERDICTS[report.verdict]
    typer.echo(f"{report.config['title']}. {answer}")
    for verdict in unmet:
        standing = verdict.outcome.replace("_", " ") + ", warning only" * verdict.warning_only
        typer.echo(f"  {verdict.id} ({standing}): {verdict.message}")
    for name in report.crashed:
        typer.echo(f"  {name} crashed: {' '.join(report.evidence[name].notes)}")
    if idle := [name for name, result in report.results.items() if result.status == "not_applicable"]:
        typer.echo(f"Did not apply: {', '.join(idle)}.")
    for finding in report.findings:
        if finding.severity != "note":
            line = f"{finding.severity.capitalize()}: {finding.title}. {finding.message}"
            typer.echo(printable(" ".join(line.split())))
    typer.echo(f"Run:  {report.folder}")
    for path in filter(None, (report.html_path, report.pdf_path)):
        _show_path(path)


def _show_path(path: Path) -> None:
    typer.echo(f"{path.suffix[1:].upper() + ':':<5} {path}")


COMMANDS: list[Callable[..., None]] = [run, demo, render]
