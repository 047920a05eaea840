"""Checking that a run, or a whole record, is as it was stored. It changes nothing, and loads no code."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from reportgen.archive import attempts, kept_inputs, latest, layout, signature
from reportgen.archive.history import is_our_page, read_entry
from reportgen.archive.manifest import Approval, Damaged, Link, Manifest, Package, plain_file_sha256
from reportgen.archive.opinion import standing_rejections
from reportgen.archive.package import is_zip, unpack
from reportgen.archive.seals import is_sealed
from reportgen.archive.store import not_a_run
from reportgen.errors import ArchiveError


@dataclass
class Verification:
    # Each is "where: what".
    differences: list[str] = field(default_factory=list)
    runs: list[Path] = field(default_factory=list)
    approvals: list[Approval] = field(default_factory=list)
    # How many kept inputs lie beside a single run.
    inputs: int = 0

    @property
    def approved(self) -> bool:
        """Whether some run has a sign-off, and does not stand rejected."""
        return any(
            not standing_rejections(approval for approval in self.approvals if approval.run_id == run_id)
            for run_id in {approval.run_id for approval in self.approvals}
        )


def is_package(path: Path) -> bool:
    """Whether a folder is an unpacked package. A record may hold a package.json of the user's own."""
    file = path / layout.PACKAGE
    return file.is_file() and b'"seal": "' in file.read_bytes()[-100:]


def is_record(path: Path) -> bool:
    return not is_package(path) and (
        bool(layout.manifest_paths(path) or layout.approval_names(path) or attempts.attempt_ids(path))
        or (path / layout.LATEST).is_symlink()
    )


def verify(path: Path, trust: Sequence[Path] = ()) -> Verification:
    """Check a run and its approvals, a packed run, or an `output.dir` and its chain.

    With `trust`, there must be an approval, and each must be signed under one of those certificates.
    """
    with verified(path, trust) as found:
        return found


@contextmanager
def verified(path: Path, trust: Sequence[Path] = ()) -> Iterator[Verification]:
    """As `verify`. A packed run stays unpacked, at the result's `runs`, until the block ends."""
    trusted = signature.read_certificates(trust)
    with ExitStack() as cleanup:
        if is_zip(path):
            folder = Path(cleanup.enter_context(_scratch_folder(path)))
            found = _verify_package(folder, trusted, path)
        elif is_package(path):
            found = _verify_package(path, trusted)
        elif is_record(path):
            found = _verify_record(path, trusted)
        else:
            found = _verify_run(path, trusted)
        if trusted and not found.approvals:
            found.differences.append(f"{path}: there is no approval, and so no signature to trust")
        yield found


def _scratch_folder(packed: Path) -> TemporaryDirectory[str]:
    try:
        return TemporaryDirectory(prefix="reportgen-")
    except OSError as error:
        raise ArchiveError(
            f"{packed} was not checked, because no temporary folder can be made: {error.strerror}. "
            "Set TMPDIR to a folder that you can write to."
        ) from error


def _verify_run(path: Path, trusted: list[Any]) -> Verification:
    folder = layout.run_folder(path)
    has_our_files = (folder / layout.MANIFEST).exists() or (folder / layout.RESULTS).exists()
    if not folder.is_dir() or not (has_our_files or layout.is_run_id(folder.name)):
        raise not_a_run(path)
    found = Verification(runs=[folder])
    try:
        manifest = Manifest.read(folder / layout.MANIFEST)
    except Damaged as damage:
        found.differences.append(f"{folder.name}: {damage}")
        return found
    found.differences += [f"{folder.name}: {difference}" for difference in manifest.differences(folder)]
    for name in layout.approvals_of(folder.parent, manifest.run_id):
        _check_approval(found, folder.parent, name, folder, trusted)
    # A run may be copied elsewhere without its inputs.
    if (folder.parent / layout.KEPT_INPUTS).is_dir():
        found.differences += kept_inputs.faults([manifest], folder.parent)
        found.inputs = len(manifest.inputs)
    return found


def _verify_package(root: Path, trusted: list[Any], packed: Path | None = None) -> Verification:
    try:
        if packed is not None:
            unpack(packed, root)
        package = Package.read(root / layout.PACKAGE)
    except Damaged as damage:
        return Verification([f"{packed or root}: {damage}"])
    if differences := package.differences(root):
        return Verification(differences)
    return _verify_run(root / package.run_id, trusted)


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
    found.differences += attempts.damaged_attempts(root, attempts.attempt_ids(root)).values()
    stored = (read_entry(run, thorough=False).manifest for run in found.runs)
    found.differences += kept_inputs.faults(filter(None, stored), root)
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
        faults = _broken(manifest.previous, chain, "run") + _broken(manifest.approval, approvals, "approval")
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


def _broken(link: Link | None, known: dict[str, Path], kind: str) -> list[str]:
    """What is wrong with the run or approval that a link leads to."""
    if link and link.id not in known:
        return [f"the {kind} before it, {link.id}, is missing"]
    if link and link.sha256 not in (None, plain_file_sha256(known[link.id])):
        return [f"the {kind} before it, {link.id}, was changed"]
    return []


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
    if plain_file_sha256(run / layout.MANIFEST) != approval.manifest_sha256:
        faults.append("the run that was approved is missing or was changed")
    if approval.certificate_sha256 is None:
        faults += ["it is not signed"] if trusted else []
    else:
        pdfs = (path.with_name(layout.SIGNED_PDF), path.with_name(layout.REVIEWED_PDF))
        signed = list(filter(plain_file_sha256, pdfs))
        # What is wrong with both, such as their signer, is said of the first alone.
        first_with: dict[str, str] = {}
        for pdf in signed:
            for fault in signature.faults(pdf, run / layout.PDF, approval, trusted):
                first_with.setdefault(fault, pdf.name)
        faults += [f"{file} {fault}" for fault, file in first_with.items()]
        if not signed and not faults:
            faults.append(f"{layout.SIGNED_PDF} is missing")
    found.differences += [f"{layout.APPROVALS}/{name}: {fault}" for fault in faults]
    found.approvals.append(approval)
    return approval


def _latest_faults(link: Path, chain: dict[str, Path]) -> Iterator[str]:
    """`latest` may be absent, lag behind after a kill, or be a copy. It may not lead to a lost run."""
    if link.is_symlink() and layout.stands_in_for(link) is None:
        run_id = link.readlink().name
    elif layout.stands_in_for(link) or (link / layout.MANIFEST).exists():
        try:
            yield from latest.differences(link)
            run_id = layout.stands_in_for(link) or Manifest.read(link / layout.MANIFEST).run_id
        except ArchiveError as error:
            yield str(error)
            return
    else:
        return
    if layout.is_run_id(run_id) and run_id not in chain:
        yield f"its run, {run_id}, is missing"
