"""Signing a run off. The approval lies beside the run, whose own files never change."""

from datetime import UTC, datetime
from pathlib import Path

from reportgen.archive import layout, signature
from reportgen.archive.manifest import Approval, Damaged, Manifest, file_sha256, hash_files
from reportgen.archive.runs import newest_approval
from reportgen.archive.store import not_a_run
from reportgen.archive.writing import exclusive, publish
from reportgen.errors import ArchiveError, ReportgenError


def approve(run: Path, name: str, role: str, comment: str | None = None, key: Path | None = None) -> Path:
    """Record the sign-off, which makes the run its series' baseline, and return the approval's folder."""
    if not name.strip() or not role.strip():
        raise ReportgenError("An approval needs a name and a role. Give both --name and --role some text.")
    folder = layout.run_folder(run)
    if not (folder / layout.RESULTS).exists():
        raise not_a_run(run)
    root = folder.parent
    with exclusive(root) as scratch:
        manifest = _intact_manifest(folder)
        names = layout.approval_names(root)
        number = int(names[-1].partition("-")[0]) + 1 if names else 1
        prepared = scratch / f"{number:04d}-{manifest.run_id}"
        prepared.mkdir()
        approval = Approval(
            run_id=manifest.run_id,
            created=datetime.now(UTC).replace(microsecond=0),
            previous=newest_approval(root),
            files={},
            manifest_sha256=file_sha256(folder / layout.MANIFEST),
            name=name.strip(),
            role=role.strip(),
            comment=comment,
            certificate_sha256=None,
        )
        if key is not None:
            certificate = signature.sign(folder / layout.PDF, prepared / layout.SIGNED_PDF, approval, key)
            signed = {"certificate_sha256": certificate, "files": hash_files(prepared)}
            approval = approval.model_copy(update=signed)
        approval.write(prepared)
        publish(prepared, root / layout.APPROVALS / prepared.name)
    return root / layout.APPROVALS / prepared.name


def _intact_manifest(folder: Path) -> Manifest:
    try:
        manifest = Manifest.read(folder / layout.MANIFEST)
        if differences := manifest.differences(folder):
            raise Damaged(differences[0])
    except Damaged as damage:
        raise ArchiveError(
            f"{folder} cannot be approved, because {damage}. Restore it from a copy, or approve another run."
        ) from damage
    if file_sha256(folder.parent / manifest.run_id / layout.MANIFEST) != file_sha256(
        folder / layout.MANIFEST
    ):
        raise ArchiveError(f"{folder} is a copy of the run {manifest.run_id}. Approve it in its output.dir.")
    return manifest
