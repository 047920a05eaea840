"""A column as its distinct values, so that tidying a million cells means tidying each value once."""

import unicodedata
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from reportgen.data.dataset import level_name
from reportgen.data.table import RawTable, trimmed
from reportgen.errors import DataError

# What people and programs write for "missing", in lower case. Whether it is meant so depends on the column.
MISSING_WORDS = frozenset(
    ["?", "-", "–", ".", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "\\n"]
)
# Those of them, letter for letter, that pandas reads as missing.
PANDAS_MISSING = frozenset(
    ["", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "-NaN", "-nan", "NULL", "null", "None", "#N/A", "#NA"]
) | {"#N/A N/A", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN"}
SHEET_ERRORS = frozenset(["#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"])
SHEET_ERROR = "A spreadsheet's error values were read as missing"
LISTED_AS_MISSING = "Values listed in data.missing were read as missing"
# Not every whole number from here on is a float.
EXACT_FLOATS = 2**53
NO_VALUE = "Words for “no value” were read as missing"


def is_missing_word(value: Any) -> bool:
    return isinstance(value, str) and (value.lower() in MISSING_WORDS or value in PANDAS_MISSING)


def is_number(value: Any) -> bool:
    return isinstance(value, int | float | np.number) and not isinstance(value, bool)


class Cells:
    """`values[codes]` is the column. A value is trimmed text, a number, a boolean, a date, or None."""

    def __init__(self, table: RawTable, header: str) -> None:
        self.table, self.header = table, header
        column = table.columns[header]
        try:
            self.codes, distinct = pd.factorize(column, use_na_sentinel=False)
        except (TypeError, NotImplementedError):
            raise table.error(f'has lists or objects in the column "{header}". Flatten it.') from None
        # What the source holds, which a model that was fitted on untrimmed text knows its levels by.
        self.originals = [_plain(value) for value in distinct.tolist()]
        self.values: list[Any] = [(trimmed(v) or None) if isinstance(v, str) else v for v in self.originals]
        self._note_trimming()
        # The places of the values that were taken for missing.
        self.blanked: set[int] = set()
        if listed := {trimmed(text) for text in table.listed_as_missing(header)}:
            self.blank(lambda value: level_name(value) in listed, LISTED_AS_MISSING)
        if table.facts["format"] == "Excel":
            self.blank(SHEET_ERRORS.__contains__, SHEET_ERROR)

    def _note_trimming(self) -> None:
        changed = {
            place: old for place, old in enumerate(self.originals) if old and old != self.values[place]
        }
        decomposed = [place for place, old in changed.items() if not unicodedata.is_normalized("NFC", old)]
        self.note("Spaces around values were ignored", sorted(changed.keys() - decomposed), example=False)
        self.note("Accents stored as separate characters were joined to their letters", decomposed)

    @property
    def meant(self) -> list[Any]:
        """The values that are surely not meant as "missing"."""
        return [value for value in self.values if value is not None and not is_missing_word(value)]

    def where(self, test: Callable[[Any], Any]) -> list[int]:
        """The places among the values of those that are present and pass a test."""
        return [place for place, value in enumerate(self.values) if value is not None and test(value)]

    def count(self, places: Sequence[int]) -> int:
        return int(np.bincount(self.codes, minlength=len(self.values))[list(places)].sum())

    def note(self, what: str, places: Sequence[int], *, example: bool = True) -> None:
        if places:
            shown = level_name(self.values[places[0]]) if example else None
            self.table.tidying.change(what, self.header, self.count(places), shown)

    def blank(self, test: Callable[[Any], Any], what: str = NO_VALUE) -> None:
        places = self.where(test)
        self.note(what, places)
        self.blanked.update(places)
        for place in places:
            self.values[place] = None

    def error(self, place: int, problem: str) -> DataError:
        """An error about the first cell with this value, which starts the sentence."""
        position = int(np.argmax(self.codes == place))
        return self.table.cell_error(
            self.header, position, f"{self.table.shown(self.values[place])} {problem}"
        )

    def unreadable(self, place: int, problem: str, more: str = "") -> DataError:
        """The same, for a value that may be someone's word for "missing"."""
        advice = self.table.missing_advice(self.header)
        return self.error(
            place, f"{problem}. Correct the cell or, if it marks a missing value, {advice}.{more}"
        )

    def spread(self, values: Sequence[Any] | pd.Series) -> pd.Series:
        """The whole column, given what each distinct value becomes."""
        if not isinstance(values, pd.Series):
            values = pd.Series([np.nan if value is None else value for value in values])
        return values.take(self.codes).reset_index(drop=True)


def _plain(value: Any) -> Any:
    if isinstance(value, str):
        return value
    if isinstance(value, Decimal):
        # An id may have more digits than a float holds.
        long = value.is_finite() and abs(value) >= EXACT_FLOATS and value == value.to_integral_value()
        value = int(value) if long else float(value)
    return None if pd.isna(value) is True else value
