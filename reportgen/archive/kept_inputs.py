"""Copies of the files that runs were made from, each stored once under its SHA-256.

A run's manifest maps the path that each file had to its hash. The rows of a query are listed as
"data.query", "data.reference.query" or "data.outcomes.query".
"""

import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path, PurePath

from reportgen.archive import layout
from reportgen.archive.manifest import Manifest, plain_file_sha256
from reportgen.archive.writing import publish
from reportgen.system.hashing import file_sha256


def keep(files: Mapping[str, Path], root: Path, scratch: Path) -> dict[str, str]:
    """Copy each file that the record does not hold intact, and return the hash of each by its name.

    If one cannot be copied, none is added.
    """
    hashes = {name: file_sha256(file) for name, file in files.items()}
    lacking = {
        digest: files[name]
        for name, digest in hashes.items()
        if plain_file_sha256(root / layout.KEPT_INPUTS / digest) != digest
    }
    try:
        for digest, file in lacking.items():
            shutil.copyfile(file, scratch / digest)
        for digest in lacking:
            publish(scratch / digest, root / layout.KEPT_INPUTS / digest)
    finally:
        for digest in lacking:
            (scratch / digest).unlink(missing_ok=True)
    return hashes


def faults(manifests: Iterable[Manifest], root: Path) -> Iterator[str]:
    """Each copy that these runs name and that is missing or changed, as "where: what"."""
    paths = {digest: path for manifest in manifests for path, digest in manifest.inputs.items()}
    for digest, path in paths.items():
        if (found := plain_file_sha256(root / layout.KEPT_INPUTS / digest)) != digest:
            fate = "was changed" if found else "is missing"
            yield f"{layout.KEPT_INPUTS}/{digest}: the copy of {path} {fate}"


def release(removed: Iterable[Manifest], stored: Iterable[Manifest], root: Path) -> None:
    """Delete the copies that only removed runs name."""
    needed = {digest for manifest in stored for digest in manifest.inputs.values()}
    for digest in {digest for manifest in removed for digest in manifest.inputs.values()} - needed:
        (root / layout.KEPT_INPUTS / digest).unlink(missing_ok=True)


def restore(inputs: Mapping[str, str], root: Path, folder: Path) -> dict[str, Path]:
    """Lay the copies out under `folder` as they once lay. Returns the new place of each file and folder."""
    places = {}
    for path, digest in inputs.items():
        old, new = PurePath(path), folder
        for step in (*reversed(old.parents), old):
            # A stored path may come from anywhere, and must not lead out of `folder`.
            if step.name != "..":
                new = new / step.name
            elif new != folder:
                new = new.parent
            places[str(step)] = new
            if step != old:
                new.mkdir(exist_ok=True)
        shutil.copyfile(root / layout.KEPT_INPUTS / digest, new)
    return places
