"""A run's numbers on disk: results.json, config.yaml and tables/."""

import csv
import re
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from reportgen.archive import layout
from reportgen.errors import ArchiveError
from reportgen.results import Report, table_columns

# What a spreadsheet would work out rather than show. A signed number is harmless.
_FORMULA = re.compile(r"(?![-+][0-9.]+\Z)(\s*[-+=@＝＋－＠]|[\t\r\n])")


def load(run: str | PathLike[str]) -> Report:
    """The report stored in a run's folder. Nothing in the folder is executed."""
    folder = layout.run_folder(Path(run))
    path = folder / layout.RESULTS
    if not path.is_file():
        raise not_a_run(Path(run))
    try:
        return Report.from_json(path.read_text(encoding="utf-8"), folder)
    except OSError as error:
        raise ArchiveError(f"{path} cannot be read: {error.strerror}.") from error
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise ArchiveError(
            f"{path} is damaged, or was not written by reportgen. Restore it from a copy."
        ) from error


def not_a_run(path: Path) -> ArchiveError:
    example = (path if layout.stored_runs(path) else Path("reports")) / layout.LATEST
    cause = f"holds no {layout.RESULTS}" if path.exists() else "does not exist"
    return ArchiveError(f"{path} {cause}. Name a run's folder, such as {example}.")


def write_numbers(report: Report, folder: Path) -> None:
    (folder / layout.RESULTS).write_text(report.to_json(), encoding="utf-8")
    (folder / "config.yaml").write_text(report.config_yaml(), encoding="utf-8")
    (folder / "tables").mkdir()
    for name, table in report.tables.items():
        _write_table(table, folder / "tables" / f"{name}.csv")


def _write_table(table: pd.DataFrame, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        # Quotes around all text tell the level "1" from the number 1.
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(_inert(list(table.columns)))
        writer.writerows(zip(*map(_inert, table_columns(table).values()), strict=True))


def _inert(cells: list[Any]) -> list[Any]:
    formulas = {cell for cell in set(cells) if isinstance(cell, str) and _FORMULA.match(cell)}
    return [f"'{cell}" if cell in formulas else cell for cell in cells] if formulas else cells
