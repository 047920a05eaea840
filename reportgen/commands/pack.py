"""`reportgen pack`: a run, its reviews and its kept inputs as one file."""

from pathlib import Path
from tempfile import TemporaryDirectory

from reportgen.archive import layout
from reportgen.archive.manifest import Manifest
from reportgen.archive.package import write_package
from reportgen.archive.store import not_a_run
from reportgen.archive.verification import Verification, verify
from reportgen.archive.writing import check_outside_runs, writing_to
from reportgen.errors import ArchiveError


def pack(run: Path, out: Path | None, *, with_inputs: bool) -> tuple[Path, Verification]:
    """Write the ZIP file, and return it with what `verify` found in it. One that fails is not left."""
    folder = layout.run_folder(run)
    if not (folder / layout.RESULTS).is_file():
        raise not_a_run(run)
    _refuse_damage(run, verify(folder))
    out = out or Path(f"{Manifest.read(folder / layout.MANIFEST).run_id}.zip")
    check_outside_runs(out.parent)
    if out.exists():
        raise ArchiveError(f"{out} exists already. Give --out the name of a new file.")
    with writing_to(out):
        out.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=out.parent) as scratch:
            write_package(folder, Path(scratch, out.name), with_inputs=with_inputs)
            found = verify(Path(scratch, out.name))
            _refuse_damage(run, found)
            Path(scratch, out.name).replace(out)
    return out, found


def _refuse_damage(run: Path, found: Verification) -> None:
    if found.differences:
        raise ArchiveError(f"{run} cannot be packed, because it does not verify. {found.differences[0]}.")
