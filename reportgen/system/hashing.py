"""The SHA-256 of a file or a folder, as `sha256sum` gives it."""

import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def folder_sha256(folder: Path, names: Iterable[str]) -> str:
    """The SHA-256 of the lines that `sha256sum` prints for these files of a folder, in this order."""
    lines = "".join(f"{file_sha256(folder / name)}  {name}\n" for name in names)
    return hashlib.sha256(lines.encode(errors="surrogateescape")).hexdigest()


def combined_sha256(own: str, others: Sequence[dict[str, str]]) -> str:
    """A model's own digest; with other files, the SHA-256 of all their digests, each on a line."""
    lines = "".join(f"{digest}\n" for digest in (own, *(file["sha256"] for file in others)))
    return hashlib.sha256(lines.encode()).hexdigest() if others else own
