"""The commands of a reviewer: review, approve, pack and verify."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from reportgen.cli.arguments import Run
from reportgen.cli.terminal import say, say_path, shown_progress
from reportgen.errors import ExitStatus, ReportgenError
from reportgen.system.hashing import file_sha256
from reportgen.wording import listing, plural

if TYPE_CHECKING:
    from reportgen.archive.manifest import Approval

Decision = Literal["approve", "conditions", "reject"]


def review(
    run: Run,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The file to write.")] = Path("review.yaml"),
) -> None:
    """Write a review file to fill in. It lists a run's findings and the issues still open."""
    from reportgen.archive.layout import run_folder
    from reportgen.commands.review import write_skeleton

    write_skeleton(run, out)
    # Not by `latest`, which may lead to another run by the time the review is done.
    command = shlex.join(["reportgen", "approve", str(run_folder(run)), "--review", str(out)])
    say(f"Wrote {out}. Fill it in, then: {command} --name NAME --role ROLE")


def approve(
    run: Run,
    name: Annotated[str, typer.Option(metavar="TEXT", help="Who signs the run off.")],
    role: Annotated[str, typer.Option(metavar="TEXT", help="That person's role, such as Validator.")],
    decision: Annotated[Decision | None, typer.Option(help="Default: the review's, or approve.")] = None,
    review_file: Annotated[
        Path | None, typer.Option("--review", metavar="FILE", help="A file that `reportgen review` wrote.")
    ] = None,
    comment: Annotated[str | None, typer.Option(metavar="TEXT", help="A comment, or the condition.")] = None,
    key: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A PKCS#12 key to sign with. Password: $REPORTGEN_KEY_PASSWORD."),
    ] = None,
) -> None:
    """Record a dated decision on a run. Unless rejected, it becomes the baseline for later runs."""
    from reportgen.archive import layout
    from reportgen.commands import approve as command

    with shown_progress() as progress:
        folder = command.approve(
            run,
            name,
            role,
            decision=decision,
            comment=comment,
            review_file=review_file,
            key=key,
            progress=progress,
        )
    say(command.describe_decision(folder))
    say(f"Approval: {folder / layout.APPROVAL}")
    if (folder / layout.SIGNED_PDF).exists():
        say(f"Signed:   {folder / layout.SIGNED_PDF}")
    for name in (layout.REVIEWED_HTML, layout.REVIEWED_PDF, layout.REVIEWED_DOCX):
        if (folder / name).exists():
            say_path(folder / name)


def pack(
    run: Run,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Default: the run's id, and .zip.")] = None,
    without_inputs: Annotated[
        bool, typer.Option("--without-inputs", help="Leave out the model and data, if the record keeps them.")
    ] = False,
) -> None:
    """Pack a run and its reviews into one ZIP file. `verify` can check that file on any machine."""
    from reportgen.commands import pack as command

    path, found = command.pack(run, out, with_inputs=not without_inputs)
    _say_rejections(found.approvals)
    inputs = [f"{plural(found.inputs, 'file')} of its model or data"] if found.inputs else []
    say(f"Packed {listing(['the run', plural(len(found.approvals), 'sign-off'), *inputs])} into {path}.")
    for sentence in command.personal_data(run, with_inputs=bool(found.inputs)):
        say(sentence)
    say(f"SHA-256: {file_sha256(path)}")


def verify(
    run: Annotated[
        Path, typer.Argument(metavar="RUN", help="A run's folder, a packed run, or a whole output.dir.")
    ],
    replay: Annotated[
        bool, typer.Option("--replay", help="Compute the run again. This loads, and so runs, its model.")
    ] = False,
    overrides: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="With --replay: an input's current location."),
    ] = None,
    trust: Annotated[
        list[Path] | None,
        typer.Option(metavar="CERTIFICATE", help="Require approvals signed under this certificate."),
    ] = None,
) -> None:
    """Check that stored files are unchanged. Exit with 1 if any has changed."""
    from reportgen.archive import verification

    if overrides and not replay:
        raise ReportgenError("--set says where a replay finds its inputs. Add --replay, or leave --set out.")
    if replay and verification.is_record(run):
        raise ReportgenError(f"--replay takes one run. Name its folder, such as {run / 'latest'}.")
    with verification.verified(run, trust or ()) as found:
        _fail_on(found.differences, f"FAILED: {plural(len(found.differences), 'difference')}.")
        # Only now: a config that fails its hash is not to be loaded.
        if replay:
            _replay(found.runs[0], overrides or [])
    _say_rejections(found.approvals)
    for approval in found.approvals:
        say(_describe(approval, trusted=bool(trust)))
    rejections = sum(approval.decision == "reject" for approval in found.approvals)
    counts = [plural(len(found.runs), "run"), plural(len(found.approvals) - rejections, "approval")]
    say(f"Intact: {listing(counts + [plural(rejections, 'rejection')] * bool(rejections))}.")
    if replay:
        say("The inputs have the stored hashes, and give the stored numbers.")
    if trust and not found.approved:
        say("NOT APPROVED. The rejection is genuine, and --trust asks for an approval.")
        raise typer.Exit(ExitStatus.FAILED)


def _say_rejections(approvals: list["Approval"]) -> None:
    """Name each run that stands rejected, whatever its other sign-offs say."""
    from reportgen.archive.opinion import standing_rejections

    for run_id in dict.fromkeys(approval.run_id for approval in approvals):
        if rejections := standing_rejections(approval for approval in approvals if approval.run_id == run_id):
            names = listing(rejection.name for rejection in rejections)
            say(f"REJECTED: run {run_id} stands rejected by {names}, whatever its policy result.")


def _fail_on(differences: list[str], conclusion: str) -> None:
    if differences:
        for line in (*differences, conclusion):
            say(line)
        raise typer.Exit(ExitStatus.FAILED)


def _replay(run: Path, overrides: list[str]) -> None:
    from reportgen.archive.store import load
    from reportgen.commands.replay import replay

    with shown_progress() as progress:
        differences = replay(load(run), overrides, progress)
    _fail_on(differences, "NOT REPRODUCED. The run's stored files are intact; what differs is named above.")


def _describe(approval: "Approval", *, trusted: bool) -> str:
    signed = "Not signed."
    if approval.certificate_sha256:
        whose = "which you trust" if trusted else "whose owner was not checked (see --trust)"
        signed = f"Signed with the certificate {approval.certificate_sha256}, {whose}."
    who = f"{approval.name} ({approval.role})"
    return f"{approval.run_id} was {approval.outcome} by {who} on {approval.created:%Y-%m-%d}. {signed}"
