"""manifest.json and approval.json: sealed lists of a folder's files, each linked to the one before.

A stored name is only ever compared with what a walk of the folder finds. None is opened as a path.
"""

import hashlib
import json
import os
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, ValidationError

from reportgen.archive import layout
from reportgen.archive.seals import BLANK, is_sealed, seal
from reportgen.errors import ArchiveError
from reportgen.results import SCHEMA_VERSION

RunId = Annotated[str, Field(pattern=f"^{layout.RUN_ID}$")]
Sha256 = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]


class Damaged(ArchiveError):
    """A stored file is not as it was written."""


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, allow_inf_nan=False)


class Link(Stored):
    """An earlier run or approval, and the hash of its sealed file.

    The hash is None where that file was damaged when the link was made, so that restoring it mends the chain.
    """

    id: str
    sha256: Sha256 | None


class Sealed(Stored):
    FILE: ClassVar[str]

    schema_version: int = SCHEMA_VERSION
    run_id: RunId
    created: AwareDatetime
    previous: Link | None
    files: dict[str, Sha256]

    def write(self, folder: Path) -> None:
        text = json.dumps(self.model_dump(mode="json") | {"seal": BLANK}, indent=1, ensure_ascii=False)
        (folder / self.FILE).write_bytes(seal(text + "\n"))

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            content = path.read_bytes() if path.is_file() else None
        except OSError as error:
            raise Damaged(f"{cls.FILE} cannot be read: {error.strerror}") from error
        if content is None:
            raise Damaged(f"{cls.FILE} is missing")
        if not is_sealed(content):
            raise Damaged(f"{cls.FILE} was changed")
        try:
            _refuse_newer(path, _Versioned.model_validate_json(content).schema_version)
            return cls.model_validate_json(content)
        except ValidationError as error:
            raise Damaged(f"{cls.FILE} was changed") from error

    @classmethod
    def link(cls, name: str, path: Path) -> Link:
        try:
            cls.read(path)
        except Damaged:
            return Link(id=name, sha256=None)
        except ArchiveError:
            pass  # A newer release's file cannot be read, but is intact.
        return Link(id=name, sha256=file_sha256(path))

    def differences(self, folder: Path) -> list[str]:
        """Each file that was changed, is missing or was added, as a phrase."""
        found = hash_files(folder)
        found.pop(self.FILE, None)
        return [
            f"{name} "
            + ("is missing" if name not in found else "was changed" if name in self.files else "was added")
            for name in sorted(found.keys() | self.files.keys())
            if found.get(name) != self.files.get(name)
        ]


class _Versioned(Stored):
    schema_version: int


def _refuse_newer(path: Path, version: int) -> None:
    if version > SCHEMA_VERSION:
        raise ArchiveError(
            f"{path} has schema_version {version}, and this reportgen reads up to schema_version "
            f"{SCHEMA_VERSION}. Upgrade reportgen to open it."
        )


class Summary(Stored):
    """What the history shows of a run, so that drawing it opens no results.json."""

    series: str
    as_of: date
    verdict: Literal["pass", "fail", "inconclusive", "not_judged"]
    failed_rules: list[str]
    crashed: list[str]
    changes: list[str]
    model_sha256: str | None
    # Value, lower and upper bound.
    metrics: dict[str, tuple[float, float | None, float | None]]
    # What the reader calls the columns that those metrics name.
    labels: dict[str, str] = {}


class Manifest(Sealed):
    FILE = layout.MANIFEST

    # The newest approval when the run was stored, so that approvals cannot go missing unnoticed.
    approval: Link | None
    # The earlier runs that this run's retention setting removes.
    removes: list[RunId]
    # The sizes of the files outside tables/, for a look that is cheaper than hashing.
    sizes: dict[str, int]
    summary: Summary

    def wrong_sizes(self, folder: Path) -> list[str]:
        """Those differences that show without opening a file."""
        with os.scandir(folder) as entries:
            found = {entry.name: entry.stat(follow_symlinks=False).st_size for entry in entries}
        return [
            f"{name} {'was changed' if name in found else 'is missing'}"
            for name, size in self.sizes.items()
            if found.get(name) != size
        ]


class Approval(Sealed):
    FILE = layout.APPROVAL

    manifest_sha256: Sha256
    name: str
    role: str
    comment: str | None
    # The fingerprint of the certificate that signed the PDF beside this file.
    certificate_sha256: Sha256 | None


def file_sha256(path: Path) -> str | None:
    """None for what cannot be read as a plain file: a link, a pipe, a fault of the disk."""
    try:
        if path.is_symlink() or not path.is_file():
            return None
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


def hash_files(folder: Path) -> dict[str, str]:
    """The hash of everything under `folder`, by relative name. No link is followed."""
    hashes = {path.relative_to(folder).as_posix(): file_sha256(path) for path in _leaves(folder)}
    return {name: hashes[name] or "unreadable" for name in sorted(hashes)}


def _leaves(folder: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder):
        links = [name for name in folders if Path(parent, name).is_symlink()]
        yield from (Path(parent, name) for name in files + links)
