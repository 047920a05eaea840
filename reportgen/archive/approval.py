"""Signing a run off. The approval lies beside the run, whose own files never change."""

from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from reportgen.archive import layout, signature
from reportgen.archive.history import read_entries
from reportgen.archive.lost import known_sign_offs
from reportgen.archive.manifest import Approval, Damaged, Manifest, hash_files, plain_file_sha256
from reportgen.archive.opinion import Review
from reportgen.archive.runs import newest_approval
from reportgen.archive.standing import SignOff, Standing, standing_in
from reportgen.archive.writing import exclusive, publish
from reportgen.errors import ArchiveError, ReportgenError


def approve(
    run: Path,
    name: str,
    role: str,
    comment: str | None,
    key: Path | None,
    review: Review,
    draw: Callable[[Standing, Path], None],
) -> Path:
    """Record the sign-off, and return its folder. `draw` writes the reviewed report into that folder."""
    if not name.strip() or not role.strip():
        raise ReportgenError("An approval needs a name and a role. Give both --name and --role some text.")
    folder = layout.run_folder(run)
    root = folder.parent
    with exclusive(root) as scratch:
        manifest = _intact_manifest(folder)
        # The number of a lost sign-off is not used again, or the loss would no longer show.
        number = max(map(layout.approval_number, known_sign_offs(root, read_entries(root))), default=0) + 1
        prepared = scratch / f"{number:04d}-{manifest.run_id}"
        prepared.mkdir()
        approval = Approval(
            run_id=manifest.run_id,
            created=datetime.now(UTC).replace(microsecond=0),
            previous=newest_approval(root),
            files={},
            manifest_sha256=plain_file_sha256(folder / layout.MANIFEST),
            name=name.strip(),
            role=role.strip(),
            comment=comment,
            certificate_sha256=None,
            decision=review.decision or "approve",
        )
        signer = key and signature.open_key(key, approval.created)
        if review.model_dump(exclude_defaults=True, exclude={"decision"}):
            (prepared / layout.REVIEW).write_text(review.model_dump_json(indent=1), encoding="utf-8")
        standing = standing_in(root, manifest.run_id).with_sign_off(SignOff(approval, review, prepared))
        draw(standing, prepared)
        approval = approval.model_copy(update={"files": hash_files(prepared)})
        if signer is not None:
            # The run's own PDF shows no decision, so only an unqualified approval may be signed on it.
            original = folder / layout.PDF if standing.decision == "approve" else None
            certificate = signature.sign(original, prepared, approval, signer)
            approval = approval.model_copy(
                update={"certificate_sha256": certificate, "files": hash_files(prepared)}
            )
        approval.write(prepared)
        publish(prepared, root / layout.APPROVALS / prepared.name)
    return root / layout.APPROVALS / prepared.name


def _intact_manifest(folder: Path) -> Manifest:
    try:
        manifest = Manifest.read_intact(folder)
    except Damaged as damage:
        raise ArchiveError(
            f"{folder} cannot be approved, because {damage}. Restore it from a copy, or approve another run."
        ) from damage
    original = folder.parent / manifest.run_id
    if plain_file_sha256(original / layout.MANIFEST) != plain_file_sha256(folder / layout.MANIFEST):
        raise ArchiveError(f"{folder} is a copy of the run {manifest.run_id}. Approve it in its output.dir.")
    return manifest
