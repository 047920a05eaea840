"""The SHA-256 of everything that a model is loaded from, and the check of it against the config's pin."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from reportgen.config.model import ModelSource
from reportgen.errors import ModelError, suggestion
from reportgen.system.hashing import combined_sha256, file_sha256, folder_sha256


def path_sha256(path: Path, key: str) -> str:
    """The SHA-256 of a file, or of a folder's files in sorted order."""
    try:
        if not path.is_dir():
            return file_sha256(path)
        files = (file for file in path.rglob("*") if file.is_file())
        return folder_sha256(path, sorted(file.relative_to(path).as_posix() for file in files))
    except OSError as error:
        nearby = suggestion(path.name, (file.name for file in path.parent.glob("*") if file != path))
        raise ModelError(f"The {key} {path} cannot be read: {error.strerror}.{nearby}") from error


def listed_files(paths: Sequence[Path], key: str) -> list[dict[str, str]]:
    """Files as a model's description lists them."""
    return [{"path": str(path), "sha256": path_sha256(path, f"{key}'s file")} for path in paths]


@contextmanager
def pinned(path: Path, companions: Sequence[Path], source: ModelSource, key: str) -> Iterator[dict[str, Any]]:
    """The digests for the description of a model that is loaded meanwhile.

    They must be what the config pins, and the files that were loaded must be the ones that were hashed.
    """
    others, pin = [*companions, *source.files, *filter(None, [source.definitions])], source.sha256

    def stamps() -> list[tuple[int, int]]:
        stats = (file.stat() for file in (path, *others) if file.is_file())
        return [(stat.st_mtime_ns, stat.st_size) for stat in stats]

    before = stamps()
    own, files = path_sha256(path, key), listed_files(others, key)
    digest = combined_sha256(own, files)
    if pin not in (None, digest):
        what = f"{path}, with the files that it loads," if others else str(path)
        raise ModelError(
            f"{what} has the SHA-256 {digest}, but {key}.sha256 pins {pin}, so it was not loaded. "
            f"Restore the pinned file; or, if the change is intended, update {key}.sha256."
        )
    yield {"sha256": digest} | ({"files": files} if files else {})
    if stamps() != before:
        raise ModelError(
            f"The {key}'s files changed while {path} was loaded. Run again once they are fully written."
        )
