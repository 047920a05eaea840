"""`reportgen pack`: a run, its reviews and its kept inputs as one file."""

from pathlib import Path

from reportgen import privacy
from reportgen.archive import layout
from reportgen.archive.manifest import Manifest
from reportgen.archive.package import write_package
from reportgen.archive.store import load, not_a_run
from reportgen.archive.verification import Verification, verify
from reportgen.archive.writing import check_outside_runs, new_file
from reportgen.errors import ArchiveError


def pack(run: Path, out: Path | None, *, with_inputs: bool) -> tuple[Path, Verification]:
    """Write the ZIP file, and return it with what `verify` found in it. One that fails is not left."""
    folder = layout.run_folder(run)
    if not (folder / layout.RESULTS).is_file():
        raise not_a_run(run)
    _refuse_damage(run, verify(folder))
    out = out or Path(f"{Manifest.read(folder / layout.MANIFEST).run_id}.zip")
    check_outside_runs(out.parent)
    with new_file(out) as prepared:
        write_package(folder, prepared, with_inputs=with_inputs)
        found = verify(prepared)
        _refuse_damage(run, found)
    return out, found


def personal_data(run: Path, *, with_inputs: bool) -> list[str]:
    """Sentences on what a packed copy of this run holds of individuals."""
    inputs = Manifest.read(layout.run_folder(run) / layout.MANIFEST).inputs if with_inputs else {}
    return privacy.packed_contents(load(run), inputs)


def _refuse_damage(run: Path, found: Verification) -> None:
    if found.differences:
        raise ArchiveError(f"{run} cannot be packed, because it does not verify. {found.differences[0]}.")
