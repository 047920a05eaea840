"""Checking that a run, or a whole record, is as it was stored. Nothing is written and no code is loaded."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from reportgen.archive import layout, signature
from reportgen.archive.history import is_our_page
from reportgen.archive.manifest import Approval, Damaged, Link, Manifest, file_sha256
from reportgen.archive.seals import is_sealed
from reportgen.archive.store import not_a_run
from reportgen.errors import ArchiveError


@dataclass
class Verification:
    # Each is "where: what".
    differences: list[str] = field(default_factory=list)
    runs: list[Path] = field(default_factory=list)
    approvals: list[Approval] = field(default_factory=list)


def is_record(path: Path) -> bool:
    return (
        bool(layout.manifest_paths(path) or layout.approval_names(path))
        or (path / layout.LATEST).is_symlink()
    )


def verify(path: Path, trust: Sequence[Path] = ()) -> Verification:
    """Check a run and its approvals, or an `output.dir` and its chain.

    With `trust`, there must be an approval, and each must be signed under one of those certificates.
    """
    trusted = signature.read_certificates(trust)
    found = _verify_record(path, trusted) if is_record(path) else _verify_run(path, trusted)
    if trusted and not found.approvals:
        found.differences.append(f"{path}: there is no approval, and so no signature to trust")
    return found


def _verify_run(path: Path, trusted: list[Any]) -> Verification:
    folder = layout.run_folder(path)
    ours = layout.is_run_id(folder.name) or any(
        (folder / n).exists() for n in (layout.MANIFEST, layout.RESULTS)
    )
    if not folder.is_dir() or not ours:
        raise not_a_run(path)
    found = Verification(runs=[folder])
    try:
        manifest = Manifest.read(folder / layout.MANIFEST)
    except Damaged as damage:
        found.differences.append(f"{folder.name}: {damage}")
        return found
    found.differences += [f"{folder.name}: {difference}" for difference in manifest.differences(folder)]
    for name in layout.approval_names(folder.parent):
        if layout.approved_run(name) == manifest.run_id:
            _check_approval(found, folder.parent, name, folder, trusted)
    return found


def _verify_record(root: Path, trusted: list[Any]) -> Verification:
    found = Verification(runs=[root / run_id for run_id in layout.stored_runs(root)])
    chain = layout.manifest_paths(root)
    approvals = {name: layout.approval_path(root, name) for name in layout.approval_names(root)}
    found.differences += [f"{run_id}: {fault}" for run_id, fault in _chain_faults(chain, approvals)]
    for name in approvals:
        if approval := _check_approval(found, root, name, root / layout.approved_run(name), trusted):
            broken = _broken(approval.previous, approvals, "approval")
            found.differences += [f"{layout.APPROVALS}/{name}: {fault}" for fault in broken]
    found.differences += [
        f"{layout.LATEST}: {fault}" for fault in _latest_faults(root / layout.LATEST, chain)
    ]
    for page in (root / name for name in layout.HISTORY_PAGES):
        if is_our_page(page) and not is_sealed(page.read_bytes()):
            found.differences.append(f"{page.name} was changed")
    return found


def _chain_faults(chain: dict[str, Path], approvals: dict[str, Path]) -> Iterator[tuple[str, str]]:
    manifests: dict[str, Manifest] = {}
    for run_id, path in chain.items():
        try:
            manifests[run_id] = Manifest.read(path)
        except ArchiveError as error:
            yield run_id, str(error)
    removals = {run_id for manifest in manifests.values() for run_id in manifest.removes}
    before = dict(zip(chain, [None, *chain], strict=False))
    for run_id, manifest in manifests.items():
        faults = [
            *_broken(manifest.previous, chain, "run"),
            *_broken(manifest.approval, approvals, "approval"),
        ]
        linked = manifest.previous and manifest.previous.id
        if manifest.run_id != run_id:
            faults.append(f"it holds the run {manifest.run_id}")
        elif linked != before[run_id] and (linked is None or linked in chain):
            faults.append(f"{before[run_id]} was put into the chain before it")
        if chain[run_id].name == layout.MANIFEST:
            faults += manifest.differences(chain[run_id].parent)
        elif run_id not in removals:
            faults.append("it is missing, and no later run records its removal")
        yield from ((run_id, fault) for fault in faults)


def _broken(link: Link | None, known: dict[str, Path], kind: str) -> Iterator[str]:
    if link is None:
        return
    if link.id not in known:
        yield f"the {kind} before it, {link.id}, is missing"
    elif link.sha256 not in (None, file_sha256(known[link.id])):
        yield f"the {kind} before it, {link.id}, was changed"


def _check_approval(
    found: Verification, root: Path, name: str, run: Path, trusted: list[Any]
) -> Approval | None:
    path = layout.approval_path(root, name)
    try:
        approval = Approval.read(path)
    except ArchiveError as error:
        found.differences.append(f"{layout.APPROVALS}/{name}: {error}")
        return None
    faults = approval.differences(path.parent)
    if file_sha256(run / layout.MANIFEST) != approval.manifest_sha256:
        faults.append("the run that was approved is missing or was changed")
    if approval.certificate_sha256 is None:
        faults += ["it is not signed"] if trusted else []
    elif file_sha256(signed := path.parent / layout.SIGNED_PDF):
        faults += [
            f"{signed.name} {f}" for f in signature.faults(signed, run / layout.PDF, approval, trusted)
        ]
    elif not faults:
        faults.append(f"{signed.name} is missing")
    found.differences += [f"{layout.APPROVALS}/{name}: {fault}" for fault in faults]
    found.approvals.append(approval)
    return approval


def _latest_faults(latest: Path, chain: dict[str, Path]) -> Iterator[str]:
    """`latest` may be absent, lag behind after a kill, or be a copy. It may not lead to a lost run."""
    if latest.is_symlink():
        run_id = latest.readlink().name
    elif (latest / layout.MANIFEST).exists():
        try:
            manifest = Manifest.read(latest / layout.MANIFEST)
        except ArchiveError as error:
            yield str(error)
            return
        yield from manifest.differences(latest)
        run_id = manifest.run_id
    else:
        return
    if layout.is_run_id(run_id) and run_id not in chain:
        yield f"its run, {run_id}, is missing"
