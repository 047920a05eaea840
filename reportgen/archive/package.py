"""A run with its reviews and kept inputs as one ZIP file, laid out like a record of that run alone."""

import shutil
import zipfile
import zlib
from datetime import UTC, datetime
from pathlib import Path

from reportgen.archive import layout
from reportgen.archive.manifest import Damaged, Manifest, Package, hash_files, plain_file_sha256
from reportgen.errors import ArchiveError


def write_package(run: Path, destination: Path, *, with_inputs: bool) -> None:
    """Write the ZIP file. Its package.json lists every other member, so that none can be dropped unseen."""
    root, manifest = run.parent, Manifest.read(run / layout.MANIFEST)
    folders = {manifest.run_id: run} | {
        f"{layout.APPROVALS}/{name}": root / layout.APPROVALS / name
        for name in layout.approvals_of(root, manifest.run_id)
    }
    members = {f"{at}/{name}": folder / name for at, folder in folders.items() for name in hash_files(folder)}
    if with_inputs and (root / layout.KEPT_INPUTS).is_dir():
        names = [f"{layout.KEPT_INPUTS}/{digest}" for digest in manifest.inputs.values()]
        members |= {name: root / name for name in names}
    package = Package(
        run_id=manifest.run_id,
        created=datetime.now(UTC).replace(microsecond=0),
        previous=None,
        files={name: plain_file_sha256(path) or "" for name, path in members.items()},
    )
    with zipfile.ZipFile(destination, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        archive.writestr(layout.PACKAGE, package.sealed())
        for name, path in members.items():
            archive.write(path, name)


def is_zip(path: Path) -> bool:
    """By its name as well, so that a damaged one is reported as such."""
    return path.is_file() and (path.suffix.lower() == ".zip" or zipfile.is_zipfile(path))


def unpack(path: Path, folder: Path) -> None:
    """Extract a ZIP file into an empty folder. No member becomes a link, or lands outside it."""
    try:
        with zipfile.ZipFile(path) as archive:
            names = [member.filename for member in archive.infolist() if not member.is_dir()]
            if layout.PACKAGE not in names:
                raise Damaged(f"{layout.PACKAGE} is missing")
            if sum(member.file_size for member in archive.infolist()) > shutil.disk_usage(folder).free:
                raise ArchiveError(f"There is too little free space in {folder.parent} to unpack {path}.")
            archive.extractall(folder)
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, OSError) as error:
        raise Damaged(f"it cannot be read as a ZIP file ({error})") from error
    # Other programs may unpack a repeated or an odd name differently.
    unpacked = (file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file())
    if sorted(names) != sorted(unpacked):
        raise Damaged("it holds a name twice, or one that leads out of its folder")
