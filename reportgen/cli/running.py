"""The commands that make a report: run, demo and render."""

import signal
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import reportgen
from reportgen.cli.arguments import AsOf, Overrides, Run
from reportgen.cli.terminal import report_failure, say, say_path, shown_progress
from reportgen.errors import SIGNALLED, ExitStatus, ProcessDied, ReportgenError
from reportgen.system.command import in_a_child

if TYPE_CHECKING:
    from reportgen.results import Report

_VERDICTS = {
    "pass": "Passed.",
    "fail": "FAILED.",
    "inconclusive": "Inconclusive: no rule failed, but some could not be decided on this data.",
    "not_judged": "Not judged: the config has no policy.",
}


class Format(StrEnum):
    HTML = "html"
    PDF = "pdf"
    DOCX = "docx"
    XLSX = "xlsx"


@dataclass(frozen=True)
class _Job:
    config: Path
    out: Path | None = None
    overrides: Sequence[str] = ()
    as_of: date | None = None
    backfill: bool = False


def run(
    configs: Annotated[list[Path], typer.Argument(metavar="CONFIG", help="One or more YAML configs.")],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Replaces output.dir.")] = None,
    overrides: Overrides = None,
    as_of: AsOf = None,
    first: Annotated[
        datetime | None,
        typer.Option(
            "--from",
            formats=["%Y-%m-%d"],
            metavar="DATE",
            help="Run each day from this one that has no run, and notify nobody.",
        ),
    ] = None,
    last: Annotated[
        datetime | None,
        typer.Option(
            "--to", formats=["%Y-%m-%d"], metavar="DATE", help="The last day for --from. Default: today."
        ),
    ] = None,
) -> None:
    """Audit a model and write its report. With several configs, continue if one fails."""
    if last and not first:
        raise ReportgenError("--to needs --from, the first day to fill in.")
    if first and as_of:
        raise ReportgenError("Give --as-of for one day or --from for several, and not both.")
    jobs = [_Job(config, out, overrides or (), as_of.date() if as_of else None) for config in configs]
    days = (first.date(), last.date() if last else date.today()) if first else None
    raise typer.Exit(_run_each(jobs, days))


def demo(
    name: Annotated[str, typer.Argument(help="bike, census, claims, credit or wine.")] = "bike",
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to put the example.")] = Path("demo"),
) -> None:
    """Write an example's data, trained model and config, then run it."""
    from reportgen.commands.demo import prepare_example

    config = prepare_example(name, out)
    typer.echo(f"Running {config}", err=True)
    # Not in a child process: the training has used OpenMP, which hangs in a forked copy of its process.
    raise typer.Exit(_run_one(_Job(config)))


def render(
    run: Run,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the documents.")],
    chosen: Annotated[
        list[Format] | None,
        typer.Option(
            "--format", help="Repeat it for several. Default: html, pdf, and docx if the run had it."
        ),
    ] = None,
) -> None:
    """Rebuild a stored run's report from its results.json. It includes any reviewer's decision."""
    from reportgen.archive.store import load
    from reportgen.archive.writing import check_outside_runs, writing_to
    from reportgen.commands.render import render_run
    from reportgen.render import workers
    from reportgen.render.documents import check_formats
    from reportgen.render.reviewed import reviewed_formats

    report = load(run)
    formats = [str(name) for name in chosen or reviewed_formats(report)]
    check_formats(formats)
    check_outside_runs(out)
    with writing_to(out), workers.pool(None, formats), shown_progress() as progress:
        out.mkdir(parents=True, exist_ok=True)
        written = render_run(report, out, formats, progress)
    for path in written:
        say_path(path)


def _run_each(jobs: list[_Job], days: tuple[date, date] | None) -> int:
    """Run every config, however the one before it ended, and return the worst status."""
    statuses: list[int] = [ExitStatus.OK]
    deaths: list[ProcessDied] = []
    for job in jobs:
        if len(jobs) > 1:
            typer.echo(f"== {job.config}", err=True)
        statuses += _fill_in(job, days, deaths) if days else [_supervise(job, deaths)]
        if statuses[-1] > SIGNALLED:
            break
    if any(death.code == -signal.SIGKILL for death in deaths):
        # Schedulers know this ending for a lack of memory.
        signal.raise_signal(signal.SIGKILL)
    return max(statuses)


def _fill_in(job: _Job, days: tuple[date, date], deaths: list[ProcessDied]) -> Iterator[int]:
    """Run the days that have no run, give their statuses, and say what became of each."""
    from reportgen.commands.backfill import Failures, closing_lines, plan

    try:
        has_run = plan(job.config, job.out, job.overrides, *days)
    except ReportgenError as error:
        yield report_failure(error)
        return
    statuses: dict[date, int] = {}
    failures = Failures(job.config, job.out, job.overrides)
    for day in (day for day in has_run if not has_run[day]):
        typer.echo(f"== {day}", err=True)
        statuses[day] = _supervise(replace(job, as_of=day, backfill=True), deaths)
        failures.after(day, statuses[day])
        yield statuses[day]
        if statuses[day] > SIGNALLED:
            return
    for line in closing_lines(has_run, statuses):
        say(line)


def _supervise(job: _Job, deaths: list[ProcessDied]) -> int:
    """Run in a child process. If that dies, do what it could not: record the attempt's end, and notify."""
    began = datetime.now(UTC)
    try:
        return in_a_child(partial(_run_one, job))
    except ProcessDied as death:
        from reportgen.commands.attempting import record_death
        from reportgen.config.whereabouts import locate
        from reportgen.notify.notification import Notifier

        deaths.append(death)
        status = report_failure(death)
        day = job.as_of or began.astimezone().date()
        record_death(locate(job.config, job.overrides, job.out, day), began, death)
        Notifier(job.config, job.overrides, job.out, day, silent=job.backfill).end(death)
        return status


def _run_one(job: _Job) -> int:
    try:
        with shown_progress() as progress:
            report = reportgen.run(
                job.config,
                out=job.out,
                overrides=job.overrides,
                as_of=job.as_of,
                progress=progress,
                backfill=job.backfill,
            )
        _summarise(report)
    except BaseException as error:
        return report_failure(error)
    return report.exit_status


def _summarise(report: "Report") -> None:
    from reportgen.contract.registry import built_in
    from reportgen.results.problem_text import remedy_lines

    unmet = [verdict for verdict in report.verdicts if verdict.outcome != "pass"]
    answer = "Passed, with exceptions:" if unmet and report.verdict == "pass" else _VERDICTS[report.verdict]
    typer.echo(f"{report.config['title']}. {answer}")
    for verdict in unmet:
        standing = verdict.outcome.replace("_", " ") + ", warning only" * verdict.warning_only
        typer.echo(f"  {verdict.id} ({standing}): {verdict.message}")
    reasons = {check.code: check.reason for check in report.checks}
    reasons |= {name: " ".join(result.notes) for name, result in report.evidence.items()}
    for name in report.crashed:
        say(f"  {name} crashed: {reasons[name]}")
    missing = [method.name for method in built_in().not_installed]
    idle = [name for name, result in report.results.items() if result.status == "not_applicable"]
    if idle := [name for name in idle if name not in missing]:
        typer.echo(f"Did not apply: {', '.join(idle)}.")
    if missing:
        typer.echo(f"Not installed: {', '.join(missing)}.")
    for problem in report.problems:
        if problem.severity != "note":
            say(
                " ".join(
                    f"{problem.severity.capitalize()}: {problem.cause.title}. {problem.cause.message}".split()
                )
            )
            for line in remedy_lines(problem):
                say(f"  {line}")
    typer.echo(f"Run:  {report.folder}")
    for path in filter(None, (report.html_path, report.pdf_path, report.docx_path)):
        say_path(path)
