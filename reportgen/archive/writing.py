"""Changing `output.dir` so that a kill or a full disk at any moment leaves the record whole.

One writer at a time prepares its work in a scratch folder, flushes it, and renames it into place.
"""

import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from reportgen.archive import layout
from reportgen.archive.manifest import Approval, Manifest
from reportgen.errors import ArchiveError

logger = logging.getLogger(__name__)

LOCK_SECONDS = 3600
BRIEF_LOCK_SECONDS = 60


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
    # The files of a stand-in are links into a stored run.
    if layout.stands_in_for(folder) is not None:
        return True
    return any(kind.link("", folder / kind.FILE).sha256 for kind in (Manifest, Approval))


def check_writable(root: Path) -> None:
    """Refuse before the work what would be refused after it. Creates nothing."""
    check_outside_runs(root, "output.dir")
    nearest = next(path for path in (root, *root.parents) if os.path.lexists(path))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise ArchiveError(f"{nearest} is not a folder that you can write to. Choose another output.dir.")


def exclusive(root: Path, wait: float | None = None) -> AbstractContextManager[Path]:
    """Wait for other writers, and give an empty scratch folder on the same file system."""
    return _turn(root, "", LOCK_SECONDS if wait is None else min(wait, LOCK_SECONDS))


def brief_turn(root: Path) -> AbstractContextManager[Path]:
    """The same for `latest` and the attempts, which must not wait while another run draws its documents."""
    return _turn(root, "brief-", BRIEF_LOCK_SECONDS)


@contextmanager
def _turn(root: Path, prefix: str, wait: float) -> Iterator[Path]:
    scratch = root / layout.WORK / f"{prefix}unfinished"
    try:
        scratch.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(scratch.parent / f"{prefix}lock", timeout=wait):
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


@contextmanager
def housekeeping(task: str) -> Iterator[None]:
    """Log a failure and go on. The run does not depend on this work."""
    try:
        yield
    except Exception as error:
        logger.warning("Could not %s: %s", task, error)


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
