"""A run's numbers on disk: results.json, config.yaml and tables/."""

import json
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import pandas as pd

from reportgen.archive import layout
from reportgen.archive.manifest import Manifest, plain_file_sha256, refuse_newer
from reportgen.archive.migration.results import migrated
from reportgen.errors import ArchiveError
from reportgen.results import Report
from reportgen.results.encoding import table_columns
from reportgen.spreadsheet import write_csv


def load(run: str | PathLike[str]) -> Report:
    """The report stored in a run's folder. Nothing in the folder is executed."""
    folder = layout.run_folder(Path(run))
    path = folder / layout.RESULTS
    if not path.is_file():
        raise not_a_run(Path(run))
    try:
        stored = json.loads(path.read_text(encoding="utf-8"))
        refuse_newer(path, stored["schema_version"])
        return Report.from_dict(migrated(stored), folder)
    except OSError as error:
        raise ArchiveError(f"{path} cannot be read: {error.strerror}.") from error
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise ArchiveError(
            f"{path} is damaged, or was not written by reportgen. Restore it from a copy."
        ) from error


def intact_report(root: Path, run: Manifest) -> Report | None:
    """The run's report, unless it is damaged or ended before it had described its data."""
    if plain_file_sha256(root / run.run_id / layout.RESULTS) != run.files.get(layout.RESULTS):
        return None
    try:
        report = load(root / run.run_id)
    except ArchiveError:
        return None
    return report if report.ok("data") else None


def not_a_run(path: Path) -> ArchiveError:
    example = (path if layout.stored_runs(path) else Path("reports")) / layout.LATEST
    cause = f"holds no {layout.RESULTS}" if path.exists() else "does not exist"
    return ArchiveError(f"{path} {cause}. Name a run's folder, such as {example}.")


def find_run(name: Path, records: Sequence[Path]) -> Path:
    """The run that a path, an id or a serial number means. The first of `records` to hold it decides."""
    text = str(name)
    if name.exists() or not (layout.is_run_id(text) or text.isdecimal() or text == layout.LATEST):
        return name
    for root in records:
        for run_id, manifest in reversed(layout.manifest_paths(root).items()):
            if text in (run_id, layout.LATEST) or (
                text.isdecimal() and int(text) == layout.run_number(run_id)
            ):
                if manifest.name != layout.MANIFEST:
                    raise ArchiveError(f"The run {run_id} was removed by retention.")
                return root / run_id
    raise ArchiveError(
        f"No run {name} was found. Name its folder, or give --in the output.dir that holds it."
    )


def write_numbers(report: Report, folder: Path) -> None:
    # A file's name may hold bytes that are no text. Escaped like this, they are still valid JSON.
    (folder / layout.RESULTS).write_text(report.to_json(), "utf-8", "backslashreplace")
    (folder / "config.yaml").write_text(report.config_yaml(), encoding="utf-8")
    (folder / "tables").mkdir()
    for name, table in report.tables.items():
        _write_table(table, folder / "tables" / f"{name}.csv")


def _write_table(table: pd.DataFrame, path: Path) -> None:
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        write_csv(file, list(table.columns), table_columns(table).values())
