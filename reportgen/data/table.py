"""What a reader is asked for, and what it hands back: columns that are not yet typed."""

import json
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reportgen.config.data import Source
from reportgen.data.dataset import level_name
from reportgen.data.tidying import Tidying
from reportgen.errors import DataError
from reportgen.limits import MAX_CELLS, MAX_COLUMNS
from reportgen.wording import quoted

# Joins a repeated name to its place, until the columns of that name have been compared.
_COPY = "\0"
_SEE_LOG = "cannot be used. The run's log says why."


def trimmed(text: str) -> str:
    """A text without what no reader sees: padding, and the way in which its accents are stored."""
    return unicodedata.normalize("NFC", text.strip().strip("\0\u200b\ufeff").strip())


def folded(name: str) -> str:
    """What the spellings of a column's name have in common."""
    return re.sub(r"\s+", " ", trimmed(name)).casefold()


# The search for the header asks about the same cells for each separator, and then once more.
@lru_cache(maxsize=4096)
def underscored(name: str) -> str:
    """The same, for the model formats that store `a b` or `a-b` as `a_b`, and `1st` as `_1st`."""
    return re.sub(r"\W", "_", folded(name)).lstrip("_")


@dataclass(frozen=True)
class ColumnSelection:
    """The columns to read."""

    names: frozenset[str]
    # Whether every other column is needed too, because nothing names the model's inputs.
    everything: bool
    # The `underscored` names of the columns whose spelling matters, even if they look like measurements.
    verbatim: frozenset[str]
    # Those of the columns that no model can want as text.
    numbers: frozenset[str]
    # The levels that the model knows.
    levels: frozenset[str]

    @cached_property
    def _keys(self) -> frozenset[str]:
        return frozenset(map(underscored, self.names))

    def names_column(self, header: str) -> bool:
        return underscored(header) in self._keys

    def takes(self, header: str) -> bool:
        return self.names_column(header) or (self.everything and not is_unnamed(header))


def is_unnamed(header: str) -> bool:
    return re.fullmatch(r"Unnamed: \d+", header) is not None


def header_names(cells: Iterable[Any]) -> list[str]:
    """Names as text. A blank one is called what pandas calls it, which is how a model may know it."""
    names = (str(cell) if isinstance(cell, str | tuple) else level_name(cell) for cell in cells)
    return [name if name and trimmed(name) else f"Unnamed: {place}" for place, name in enumerate(names)]


class SourceFile(NamedTuple):
    """A file that was read. It was last `changed` at this Unix time."""

    name: str
    path: Path
    sha256: str
    changed: float


@dataclass(eq=False)
class RawTable:
    """One source, filled in by its format's reader."""

    # What messages call it, the config's section for it (such as "data.reference"), and that section.
    name: str
    key: str
    options: Source
    wanted: ColumnSelection
    tidying: Tidying
    # `data.missing`: the texts that mean no value, in every column or by column.
    missing: list[str] | dict[str, list[str]]
    # Every column's name, and the columns that were read.
    header: list[str] = field(default_factory=list)
    columns: dict[str, pd.Series] = field(default_factory=dict)
    # The number by which the user finds each row in the file. Default: counted from 1.
    row_numbers: Sequence[int] | np.ndarray | None = None
    # The files that were read; and where they may be several, the name of each row's.
    files: list[SourceFile] = field(default_factory=list)
    row_files: np.ndarray | None = None
    # The cells of the source's earlier files, which count towards the limit.
    cells_before: int = 0
    # The decimal marks met while reading, and the one to assume where nothing shows which it is.
    decimal_marks: set[str] = field(default_factory=set)
    usual_decimal: str | None = "."
    # The columns in which a comma was read as the decimal mark.
    decimal_commas: set[str] = field(default_factory=set)
    # Whether a space follows every separator, so that it belongs to no cell.
    spaced: bool = False
    # The first cell of the last row, where its column is not among those read.
    last_label: Any = None
    # What the report says of the source.
    facts: dict[str, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return max(map(len, self.columns.values()), default=0)

    def choose(self, header: list[str]) -> dict[str, int]:
        """Take note of the header, and give the columns to read with their places in it.

        A name that is repeated gets a key of its own, which `merge_copies` removes.
        """
        self.header = header
        chosen: dict[str, int] = {}
        for place, name in enumerate(header):
            if self.wanted.takes(name):
                chosen[f"{name}{_COPY}{place}" if name in chosen else name] = place
        if len(chosen) > MAX_COLUMNS:
            raise self.error(
                f"has {len(chosen):,} columns to read, and the limit is {MAX_COLUMNS:,}. "
                "Name the model's inputs in data.features."
            )
        return chosen

    def merge_copies(self) -> None:
        """Keep one of the columns that share a name, as a join leaves them, if they agree in every cell."""
        for key in [key for key in self.columns if _COPY in key and key not in self.header]:
            name = key.rpartition(_COPY)[0]
            first, copy = self.columns[name].astype(object), self.columns.pop(key).astype(object)
            if (differ := first.mask(first.isna(), "") != copy.mask(copy.isna(), "")).any():
                raise self.error(
                    f'has {self.header.count(name)} columns called "{name}", which differ in row '
                    f"{self.row_number(int(differ.argmax()))}. Rename all but one."
                )
            self.tidying.note(f"The columns called {quoted(name)} are equal, and were read as one.")

    def is_category(self, header: str) -> bool:
        """Whether the source declares a column a category. A text file's are such only to save memory."""
        return self.facts["format"] != "CSV" and self.columns[header].dtype == "category"

    def check_size(self, cells: int) -> None:
        if self.cells_before + cells > MAX_CELLS:
            has = "has, with the files before it," if self.cells_before else "has"
            raise self.error(
                f"{has} more than the limit of {MAX_CELLS:,} cells to read. Audit a sample of it."
            )

    def unrecorded(self) -> "RawTable":
        """The same table, for typing a column once more without counting its changes twice."""
        return replace(self, tidying=Tidying(self.tidying.quotes_values))

    def error(self, predicate: str, *, quotes_no_cell: bool = False) -> DataError:
        """An error about the source. A notification repeats it only if it `quotes_no_cell`."""
        message = f"{self.name} {predicate}"
        return DataError(message, without_values=message if quotes_no_cell else f"{self.name} {_SEE_LOG}")

    def reason(self, error: BaseException) -> str:
        """The first line of a library's error or, since that may quote a row, only its type."""
        if not self.tidying.quotes_values:
            return type(error).__name__
        return str(error).strip().partition("\n")[0][:300].rstrip(".")

    def row_number(self, position: int) -> int:
        return position + 1 if self.row_numbers is None else int(self.row_numbers[position])

    def places(self) -> tuple[np.ndarray, np.ndarray]:
        """For each row, the name of its file and its number there."""
        names = (
            np.array([self.name], dtype=object).repeat(len(self))
            if self.row_files is None
            else self.row_files
        )
        return names, np.arange(len(self)) + 1 if self.row_numbers is None else np.asarray(
            self.row_numbers, dtype=int
        )

    def cell(self, column: str, position: int) -> str:
        name = self.name if self.row_files is None else self.row_files[position]
        return f'{name}, row {self.row_number(position)}, column "{column}"'

    def cell_error(self, column: str, position: int, problem: str) -> DataError:
        where = self.cell(column, position)
        return DataError(f"{where}: {problem}", without_values=f"{where}: this cell {_SEE_LOG}")

    def listed_as_missing(self, header: str) -> list[str]:
        """The texts that `data.missing` lists for a column."""
        if not isinstance(self.missing, dict):
            return self.missing
        if header in self.missing:
            return self.missing[header]
        return next((texts for name, texts in self.missing.items() if folded(name) == folded(header)), [])

    def missing_advice(self, column: str) -> str:
        """A bare list in `data.missing` would blank the value in every other column too."""
        name = json.dumps(column, ensure_ascii=False)
        return f"list it for this column alone, as in data.missing: {{{name}: [...]}}"

    def shown(self, value: Any) -> str:
        """A cell for a message, which may end up in a log or a notification."""
        if not self.tidying.quotes_values:
            return "the value"
        text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(level_name(value))[:61])
        return f'"{text[:60]}…"' if len(text) > 60 else f'"{text}"'
