"""Several files as one table. Their cells are joined before any is typed, as if they were in one file."""

import os
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from reportgen.data.formats.pieces import joined
from reportgen.data.table import RawTable, folded
from reportgen.wording import listing

# Files of several formats are typed as the first of these that is among them, which assumes least.
_LEAST_TYPED = ("CSV", "Excel", "JSON Lines", "Parquet", "Feather")


def short_names(paths: list[Path]) -> list[str]:
    """Each file's name, with its folders where names alone would not tell the files apart."""
    if len({path.name for path in paths}) == len(set(paths)):
        return [path.name for path in paths]
    return [path.relative_to(os.path.commonpath(paths)).as_posix() for path in paths]


def stack(table: RawTable, parts: list[RawTable]) -> None:
    """Fill `table` with the rows of the files that were read as `parts`. A copy of a file adds nothing."""
    distinct: dict[str, RawTable] = {}
    remarks = defaultdict(list)
    for part in parts:
        if not len(part) and (part.columns or not part.header):
            remarks["The file has no rows."].append(part.name)
        elif (first := distinct.setdefault(part.facts["sha256"], part)) is not part:
            remarks[f"The file repeats {first.name} exactly, and was skipped."].append(part.name)
            # A feed that exports the same file again has nothing new.
            first.files = [
                min(*first.files, *part.files, key=lambda file: file.changed)._replace(name=first.name)
            ]
        else:
            for sentence in table.tidying.absorb(part.tidying):
                remarks[sentence].append(part.name)
    for sentence, names in remarks.items():
        table.tidying.note(f"In {listing(names, 3)}: {sentence}")
    parts = list(distinct.values())
    formats = {part.facts["format"] for part in parts}
    table.facts["format"] = min(formats, key=_LEAST_TYPED.index, default="CSV")
    if not parts:
        return
    _stack_columns(table, parts)
    table.files = [file for part in parts for file in part.files]
    table.row_numbers = np.concatenate([part.places()[1] for part in parts])
    table.row_files = np.concatenate([part.places()[0] for part in parts])
    table.spaced = any(part.spaced for part in parts)
    table.usual_decimal = "." if all(part.usual_decimal for part in parts) else None
    for part in parts:
        table.decimal_marks |= part.decimal_marks
        table.decimal_commas |= part.decimal_commas


def _stack_columns(table: RawTable, parts: list[RawTable]) -> None:
    """Columns go by their names, as the first file that has each spells it."""
    holders: dict[str, RawTable] = {}
    pieces: dict[str, list[pd.Series]] = defaultdict(list)
    spelled: dict[str, str] = {}
    for part in parts:
        for header in part.header:
            name = spelled.setdefault(folded(header), header)
            # Two columns of one file stay apart, however alike their names.
            name = header if name in part.header or header in holders else name
            table.header += [name] * (name not in table.header)
            if header in part.columns:
                holders.setdefault(name, part)
                pieces[name].append(part.columns[header])
    for name, holder in holders.items():
        if len(pieces[name]) != len(parts):
            part = min(
                parts, key=lambda part: (name in part.header) + (folded(name) in map(folded, part.header))
            )
            unless = "" if table.wanted.names_column(name) else ", list the model's inputs in data.features"
            raise part.error(
                f'lacks the column "{name}", which {holder.name} has. Export it again{unless}, or leave the '
                f"file out of {table.key}.path."
            )
    table.columns = {name: joined(columns) for name, columns in pieces.items()}


def rows_of(table: RawTable, positions: np.ndarray) -> RawTable:
    """The table with these rows alone, and the files that hold them."""
    names, numbers = (place[positions] for place in table.places())
    columns = {name: column.take(positions).reset_index(drop=True) for name, column in table.columns.items()}
    held = set(names)
    files = [file for file in table.files if file.name in held]
    row_files = None if table.row_files is None else names
    return replace(table, columns=columns, row_files=row_files, row_numbers=numbers, files=files)
