"""Changing `output.dir` so that a kill or a full disk at any moment leaves the record whole.

One writer at a time prepares its work in a scratch folder, flushes it, and renames it into place.
"""

import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from reportgen.archive import layout
from reportgen.archive.manifest import Approval, Manifest
from reportgen.errors import ArchiveError

logger = logging.getLogger(__name__)

LOCK_SECONDS = 3600


def check_outside_runs(out: Path, option: str = "--out") -> None:
    """Refuse a folder within a stored run or approval, where any new file would fail `verify`."""
    real = Path(os.path.realpath(out))
    if any(map(_is_stored, (real, *real.parents))):
        raise ArchiveError(f"{out} is in a stored run, which must not change. Give {option} another folder.")


@contextmanager
def writing_to(out: Path) -> Iterator[None]:
    """Turn a failure to write what `--out` names into a message."""
    try:
        yield
    except OSError as error:
        raise ArchiveError(f"Cannot write to {out}: {error.strerror}. Give --out another path.") from error


@contextmanager
def new_file(out: Path) -> Iterator[Path]:
    """Give a path to write to, which becomes `out` only once it is whole. An existing `out` is refused.

    So a command that is cut short leaves nothing under that name, and can be given again.
    """
    with writing_to(out):
        _refuse_existing(out)
        out.parent.mkdir(parents=True, exist_ok=True)
        # The name is fixed, so that a retry clears what a killed command left.
        prepared = out.with_name(f".{out.name}.unfinished")
        prepared.unlink(missing_ok=True)
        try:
            yield prepared
            _refuse_existing(out)
            publish(prepared, out)
        finally:
            prepared.unlink(missing_ok=True)


def _refuse_existing(out: Path) -> None:
    if os.path.lexists(out):
        raise ArchiveError(f"{out} exists already. Give --out another path.")


def _is_stored(folder: Path) -> bool:
    """Under its own name even if damaged, or as a copy under any name. A user's manifest.json has no seal."""
    if layout.is_run_id(folder.name) and os.path.lexists(folder / layout.RESULTS):
        return True
    return any(kind.link("", folder / kind.FILE).sha256 for kind in (Manifest, Approval))


def check_writable(root: Path) -> None:
    """Refuse before the work what would be refused after it. Creates nothing."""
    check_outside_runs(root, "output.dir")
    nearest = next(path for path in (root, *root.parents) if os.path.lexists(path))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise ArchiveError(f"{nearest} is not a folder that you can write to. Choose another output.dir.")


@contextmanager
def exclusive(root: Path) -> Iterator[Path]:
    """Wait for other writers, and give an empty scratch folder on the same file system."""
    scratch = root / layout.WORK / "unfinished"
    try:
        scratch.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(scratch.parent / "lock", timeout=LOCK_SECONDS):
            # The lock dies with its holder, so whatever is here was left by a run that was killed.
            if scratch.exists():
                shutil.rmtree(scratch)
            scratch.mkdir()
            try:
                yield scratch
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
    except Timeout as error:
        raise ArchiveError(
            f"Another reportgen has been writing to {root} for too long. End it, and run again."
        ) from error
    except OSError as error:
        raise ArchiveError(
            f"Cannot write to {root}: {error.strerror or error}. Earlier runs are untouched. "
            "Check the disk's free space and the folder's permissions."
        ) from error


def publish(prepared: Path, destination: Path) -> None:
    """Move a finished file or folder into place in one step that survives a power cut."""
    for path in (*prepared.rglob("*"), prepared):
        _flush(path)
    destination.parent.mkdir(exist_ok=True)
    prepared.replace(destination)
    _flush(destination.parent)


def _flush(path: Path) -> None:
    if path.is_file():
        with path.open("r+b") as file:
            os.fsync(file.fileno())
        return
    # Windows and some network file systems cannot flush a folder.
    with suppress(OSError):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def point_latest(run: Path, scratch: Path) -> None:
    """Make `latest` a relative link to the run, or a copy of it where there are no links."""
    latest, prepared = run.parent / layout.LATEST, scratch / layout.LATEST
    if not _replaceable(latest):
        logger.warning("%s holds something that reportgen did not write, and is left as it is.", latest)
        return
    try:
        prepared.symlink_to(run.name, target_is_directory=True)
    except OSError:
        shutil.copytree(run, prepared, copy_function=shutil.copyfile)
    if os.path.lexists(latest) and not (latest.is_symlink() and prepared.is_symlink()):
        latest.rename(scratch / "superseded")
    prepared.replace(latest)


def _replaceable(latest: Path) -> bool:
    """Whether `latest` is absent, our link, or what a copying tool made of our link."""
    if latest.is_symlink():
        return layout.is_run_id(latest.readlink().name)
    if latest.is_file():
        return latest.stat().st_size < 64 and layout.is_run_id(latest.read_text(encoding="latin-1"))
    try:
        return not latest.exists() or not Manifest.read(latest / layout.MANIFEST).differences(latest)
    except ArchiveError:
        return not any(latest.iterdir())
