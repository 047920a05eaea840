"""manifest.json and approval.json: sealed lists of a folder's files, each linked to the one before.

A stored name is only ever compared with what a walk of the folder finds. None is opened as a path.
"""

import json
import os
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, ValidationError

from reportgen.archive import layout
from reportgen.archive.seals import BLANK, is_sealed, seal
from reportgen.errors import ArchiveError
from reportgen.results import SCHEMA_VERSION
from reportgen.results.breach import Breach
from reportgen.results.cohorts import Cohorts
from reportgen.system.hashing import file_sha256

RunId = Annotated[str, Field(pattern=f"^{layout.RUN_ID}$")]
Sha256 = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
Decision = Literal["approve", "conditions", "reject"]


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

    def sealed(self) -> bytes:
        text = json.dumps(self.model_dump(mode="json") | {"seal": BLANK}, indent=1, ensure_ascii=False)
        return seal(text + "\n")

    def write(self, folder: Path) -> None:
        (folder / self.FILE).write_bytes(self.sealed())

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            if not path.is_file():
                raise Damaged(f"{cls.FILE} is missing")
            content = path.read_bytes()
        except OSError as error:
            raise Damaged(f"{cls.FILE} cannot be read: {error.strerror}") from error
        if not is_sealed(content):
            raise Damaged(f"{cls.FILE} was changed")
        try:
            refuse_newer(path, _Versioned.model_validate_json(content).schema_version)
            return cls.model_validate_json(content)
        except ValidationError as error:
            raise Damaged(f"{cls.FILE} was changed") from error

    @classmethod
    def read_intact(cls, folder: Path) -> Self:
        """The folder's sealed file. The first file that differs from it raises `Damaged`."""
        sealed = cls.read(folder / cls.FILE)
        if differences := sealed.differences(folder):
            raise Damaged(differences[0])
        return sealed

    @classmethod
    def link(cls, name: str, path: Path) -> Link:
        try:
            cls.read(path)
        except Damaged:
            return Link(id=name, sha256=None)
        except ArchiveError:
            pass  # A newer release's file cannot be read, but is intact.
        return Link(id=name, sha256=plain_file_sha256(path))

    def differences(self, folder: Path, *, added: bool = True) -> list[str]:
        """Each file that was changed, is missing or (with `added`) was added, as a phrase."""
        found = hash_files(folder)
        found.pop(self.FILE, None)
        return [
            f"{name} "
            + ("is missing" if name not in found else "was changed" if name in self.files else "was added")
            for name in sorted(found.keys() | self.files.keys())
            if found.get(name) != self.files.get(name) and (added or name in self.files)
        ]


class _Versioned(Stored):
    schema_version: int


def refuse_newer(path: Path, version: int) -> None:
    if version > SCHEMA_VERSION:
        raise ArchiveError(
            f"{path} has schema_version {version}, and this reportgen reads up to schema_version "
            f"{SCHEMA_VERSION}. Upgrade reportgen to open it."
        )


# Where a file lay: its absolute path and its path from the record. What is no file has one name, or none.
Place = tuple[str, ...]


class Owner(Stored):
    """The config that made a run, and the series that the run continued."""

    # Whether `output.series` named the series. Otherwise the title or the config's file did.
    stated: bool
    config: Place = ()
    model: Place = ()
    function: str = ""
    data: Place = ()
    # Whether `--set` or the environment gave the series' name, or the place of the model or the data.
    name_varies: bool = False
    inputs_vary: bool = False
    # Whether `output.dir` was given relative to the config's folder, or lies within it.
    own_record: bool = False
    # The series is known by the id of the run that began it. It may take in other runs, by their numbers.
    first_run: RunId | None = None
    adopted: list[int] = []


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
    # The rules that neither passed nor failed the run, with their outcomes, and the titles of the serious
    # problems.
    exceptions: dict[str, str] = {}
    serious: list[str] = []
    # None before format version 8. `breaches_of` answers for every version.
    breaches: list[Breach] | None = None
    # `report.kind`, and whether the model was another than the previous run's. Also None before version 8.
    kind: str | None = None
    model_changed: bool | None = None
    # None where nothing could be estimated, and before format version 8.
    cohorts: Cohorts | None = None
    # The config's `output.expected_every`.
    expected_every: str | None = None
    # The house rules and guards that the config loosened.
    loosened: list[str] = []
    # By code, each of the `FEED_FAULTS` that was found: its title, and since when every run has had it.
    feed_faults: dict[str, tuple[str, date]] = {}
    # What later runs of the series need to know. Manifests of versions 1 and 2 have none of it.
    owner: Owner | None = None
    inputs_sha256: Sha256 | None = None
    failed_on_changes: bool = False
    waiver_scopes: list[dict[str, Any]] | None = None
    lost_sign_offs: list[str] = []


class Manifest(Sealed):
    FILE = layout.MANIFEST

    # The newest approval when the run was stored, so that approvals cannot go missing unnoticed.
    approval: Link | None
    # The earlier runs that this run's retention setting removes.
    removes: list[RunId]
    # The sizes of the files outside tables/, for a look that is cheaper than hashing.
    sizes: dict[str, int]
    summary: Summary
    # The hash of each file in kept-inputs/ that the run was made from, by the path that it had.
    inputs: dict[str, Sha256] = {}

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
    # The fingerprint of the certificate that signed the PDFs beside this file.
    certificate_sha256: Sha256 | None
    decision: Decision = "approve"

    @property
    def outcome(self) -> str:
        """The decision as it reads after "the run was". Stored signatures hold these words."""
        words = {"approve": "approved", "conditions": "approved with conditions", "reject": "rejected"}
        return words[self.decision]


class Package(Sealed):
    """The list of everything in a packed run."""

    FILE = layout.PACKAGE

    # Each member's size, so that one that has grown is refused before it is unpacked. Earlier releases
    # stored none.
    sizes: dict[str, int] = {}


def plain_file_sha256(path: Path) -> str | None:
    """None for what cannot be read as a plain file: a link, a pipe, a fault of the disk."""
    try:
        return None if path.is_symlink() or not path.is_file() else file_sha256(path)
    except OSError:
        return None


def hash_files(folder: Path) -> dict[str, str]:
    """The hash of everything under `folder`, by relative name. No link is followed."""
    hashes = {path.relative_to(folder).as_posix(): plain_file_sha256(path) for path in _leaves(folder)}
    return {name: hashes[name] or "unreadable" for name in sorted(hashes)}


def _leaves(folder: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder):
        links = [name for name in folders if Path(parent, name).is_symlink()]
        yield from (Path(parent, name) for name in files + links)
