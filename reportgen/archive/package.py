"""A run with its reviews and kept inputs as one ZIP file, laid out like a record of that run alone."""

import errno
import shutil
import zipfile
import zlib
from datetime import UTC, datetime
from lzma import LZMAError
from pathlib import Path

from reportgen.archive import layout
from reportgen.archive.manifest import Damaged, Manifest, Package, hash_files, plain_file_sha256
from reportgen.errors import ArchiveError

# The most bytes of package.json or a manifest, which must be read before their own sizes can be checked.
LARGEST_LIST = 50_000_000
# What a damaged offset or a member's odd name raises. Any other OSError is a fault of this machine.
_FAULTS_OF_THE_ARCHIVE = (None, errno.EINVAL, errno.ENAMETOOLONG, errno.EEXIST, errno.ENOTDIR, errno.EISDIR)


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
        sizes={name: path.stat().st_size for name, path in members.items()},
    )
    with zipfile.ZipFile(destination, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        archive.writestr(layout.PACKAGE, package.sealed())
        for name, path in members.items():
            archive.write(path, name)


def is_zip(path: Path) -> bool:
    """By its name as well, so that a damaged one is reported as such."""
    return path.is_file() and (path.suffix.lower() == ".zip" or zipfile.is_zipfile(path))


def unpack(path: Path, folder: Path) -> None:
    """Extract a ZIP file into an empty folder. No member becomes a link, or lands outside it.

    A small archive can hold gigabytes, so the members' names and sizes are checked before any is extracted.
    """
    try:
        with zipfile.ZipFile(path) as archive:
            sizes = _listed_sizes(archive, folder)
            if sum(sizes.values()) > shutil.disk_usage(folder).free:
                raise ArchiveError(f"There is too little free space in {folder.parent} to unpack {path}.")
            archive.extractall(folder, list(sizes))
    except (zipfile.BadZipFile, zlib.error, LZMAError, EOFError, ValueError, RuntimeError, OSError) as error:
        if isinstance(error, OSError) and error.errno not in _FAULTS_OF_THE_ARCHIVE:
            raise ArchiveError(
                f"{path} was not checked, because it cannot be unpacked in {folder.parent}: "
                f"{error.strerror}. Check the free space and permissions, or set TMPDIR to another folder."
            ) from error
        raise Damaged(f"it cannot be read as a ZIP file ({error})") from error
    # Other programs may unpack an odd name differently.
    if set(sizes) != {file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file()}:
        raise Damaged("it holds a name that leads out of its folder")


def _listed_sizes(archive: zipfile.ZipFile, folder: Path) -> dict[str, int]:
    """Each member's size. One that package.json or the run's manifest does not allow raises `Damaged`."""
    members = [member for member in archive.infolist() if not member.is_dir()]
    # The library extracts no more of a member than the size stated here.
    sizes = {member.filename: member.file_size for member in members}
    if len(sizes) < len(members):
        raise Damaged("it holds a name twice")

    def extracted(name: str) -> Path:
        if name not in sizes:
            raise Damaged(f"{name} is missing")
        if sizes[name] > LARGEST_LIST:
            raise Damaged(f"{name} was changed")
        return Path(archive.extract(name, folder))

    package = Package.read(extracted(layout.PACKAGE))
    run = f"{package.run_id}/"
    manifest = Manifest.read(extracted(run + layout.MANIFEST))
    of_the_run = {run + name for name in (layout.MANIFEST, *manifest.files)}
    for name in sorted(sizes.keys() - {layout.PACKAGE}):
        if name not in package.files or (name.startswith(run) and name not in of_the_run):
            raise Damaged(f"{name} was added")
    in_manifest = {run + name: size for name, size in manifest.sizes.items()}
    for name, size in (*package.sizes.items(), *in_manifest.items()):
        if sizes.get(name, size) != size:
            raise Damaged(f"{name} was changed")
    return sizes
