"""The commands of the nightly record: compare, history, verify, approve and schedule."""

import os
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reportgen.cli.terminal import shown_progress
from reportgen.errors import ArchiveError, ExitStatus, ReportgenError
from reportgen.printable import printable
from reportgen.wording import plural

if TYPE_CHECKING:
    from reportgen.archive.manifest import Approval


class Scheduler(StrEnum):
    CRON = "cron"
    SYSTEMD = "systemd"
    GITHUB = "github"
    KUBERNETES = "kubernetes"


def compare(
    first: Annotated[Path, typer.Argument(metavar="RUN_A", help="The run to compare with.")],
    second: Annotated[Path, typer.Argument(metavar="RUN_B", help="The run to describe.")],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Where to write comparison.html, .pdf and .json.")
    ] = Path("comparison"),
) -> None:
    """Say what differs between two stored runs, in a report of its own."""
    from reportgen.comparing import compare_runs

    findings, written = compare_runs(first, second, out)
    for finding in findings:
        _say(f"{finding.title}. {finding.message}")
    if not findings:
        _say("Nothing that could be compared differs beyond sampling noise.")
    for path in written:
        _say(f"{path.suffix[1:].upper() + ':':<5} {path}")


def history(folder: Annotated[Path, typer.Argument(metavar="DIR", help="An output.dir.")]) -> None:
    """List the stored runs with their verdicts, metrics, drift and leading feature."""
    from reportgen.archive.history import read_entries
    from reportgen.render.history import history_lines

    if not (entries := read_entries(folder, hash_newest=None)):
        raise ArchiveError(f"{folder} holds no runs. Name the folder that a config's output.dir names.")
    for line in history_lines([entry.to_row() for entry in entries]):
        _say(line)


def verify(
    run: Annotated[Path, typer.Argument(help="A run's folder, or an output.dir to check the whole chain.")],
    replay: Annotated[
        bool, typer.Option("--replay", help="Compute the run again. This loads, and so runs, its model.")
    ] = False,
    overrides: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="With --replay: where an input lies now."),
    ] = None,
    trust: Annotated[
        list[Path] | None,
        typer.Option(metavar="CERTIFICATE", help="Require approvals signed under this certificate."),
    ] = None,
) -> None:
    """Check that stored files are as they were written. Exit with 1 if any is not."""
    from reportgen.archive import verification

    if overrides and not replay:
        raise ReportgenError("--set says where a replay finds its inputs. Add --replay, or leave --set out.")
    if replay and verification.is_record(run):
        raise ReportgenError(f"--replay takes one run. Name its folder, such as {run / 'latest'}.")
    found = verification.verify(run, trust or ())
    # A config that fails its hash is not to be loaded.
    if replay and not found.differences and (unlike := _replay(run, overrides or [])):
        for difference in unlike:
            _say(difference)
        _say("NOT REPRODUCED. The run's stored files are intact; what differs is named above.")
        raise typer.Exit(ExitStatus.FAILED)
    for difference in found.differences:
        _say(difference)
    if found.differences:
        _say(f"FAILED: {plural(len(found.differences), 'difference')}.")
        raise typer.Exit(ExitStatus.FAILED)
    for approval in found.approvals:
        _say(_describe(approval, trusted=bool(trust)))
    _say(f"Intact: {plural(len(found.runs), 'run')} and {plural(len(found.approvals), 'approval')}.")
    if replay:
        _say("The inputs have the stored hashes, and give the stored numbers.")


def approve(
    run: Annotated[Path, typer.Argument(help="A run's folder.")],
    name: Annotated[str, typer.Option(help="Who signs the run off.")],
    role: Annotated[str, typer.Option(help="In what capacity.")],
    comment: Annotated[str | None, typer.Option(help="Conditions or remarks.")] = None,
    key: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A PKCS#12 key to sign with. Password: $REPORTGEN_KEY_PASSWORD."),
    ] = None,
) -> None:
    """Record a dated sign-off, and make the run the baseline that later runs are compared with."""
    from reportgen.archive import approval, layout
    from reportgen.archive.store import load
    from reportgen.recording import redraw_history

    report = load(run)
    folder = approval.approve(run, printable(name), printable(role), comment and printable(comment), key)
    redraw_history(folder.parent.parent)
    verdict = report.verdict.replace("_", " ")
    _say(f"Approved {report.provenance['run_id']} (verdict: {verdict}). It is now the baseline.")
    _say(f"Approval: {folder / layout.APPROVAL}")
    if key is not None:
        _say(f"Signed:   {folder / layout.SIGNED_PDF}")


def schedule(
    config: Annotated[Path, typer.Argument(help="A YAML config.")],
    scheduler: Annotated[Scheduler, typer.Option("--for", help="The scheduler.")] = Scheduler.CRON,
    at: Annotated[str, typer.Option(metavar="HH:MM", help="The time of day.")] = "02:00",
    image: Annotated[
        str, typer.Option(help="For Kubernetes: your image with reportgen in it.")
    ] = "registry.example.com/reportgen:latest",
) -> None:
    """Print a definition that runs the config every day. Nothing is installed."""
    from reportgen.config.loading import load_config
    from reportgen.schedule import Job, definition, time_of_day

    hour, minute = time_of_day(at)
    settings = load_config(config, require_variables=False)
    # Links are left as they are: one such as current/ is meant to be followed on the night.
    paths = (Path(os.path.normpath(path.absolute())) for path in (config, settings.output.dir))
    job = Job(next(paths), next(paths), hour, minute, sorted(settings.variables), image)
    typer.echo(definition(scheduler, job), nl=False)


def _replay(run: Path, overrides: list[str]) -> list[str]:
    from reportgen.archive.store import load
    from reportgen.replay import replay

    with shown_progress() as progress:
        return replay(load(run), overrides, progress)


def _describe(approval: "Approval", *, trusted: bool) -> str:
    signed = "Not signed."
    if approval.certificate_sha256:
        whose = "which you trust" if trusted else "whose owner was not checked (see --trust)"
        signed = f"Signed with the certificate {approval.certificate_sha256}, {whose}."
    who = f"{approval.name} ({approval.role})"
    return f"{approval.run_id} was approved by {who} on {approval.created:%Y-%m-%d}. {signed}"


def _say(line: str) -> None:
    """Stored text may come from anywhere, and must not steer the terminal."""
    typer.echo(printable(line))


COMMANDS: list[Callable[..., None]] = [compare, history, verify, approve, schedule]
