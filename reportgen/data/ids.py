"""Ids in a form in which two sources can be compared, however each stores them."""

import re
from typing import Any

import numpy as np
import pandas as pd

from reportgen.data.cells import EXACT_FLOATS, SHEET_ERRORS, Cells, is_missing_word, is_number
from reportgen.data.dataset import level_name
from reportgen.data.table import RawTable

_WITH_POINT = re.compile(r"(-?\d+)\.0+")
_SCIENTIFIC = re.compile(r"\d(\.\d+)?[eE]\+\d\d")
_PADDING = re.compile(r"^0+(?=\d+$)")
# A spreadsheet keeps 15 digits of a number, and a single-precision float every whole number below 2**24.
_EXACT_IN_SHEETS, _EXACT_SINGLES = 10**15, 2**24


class Ids:
    """A column of ids. `keys` has each row's as text, or None where it is blank."""

    def __init__(self, table: RawTable, header: str) -> None:
        self.cells = cells = Cells(table, header)
        self._exact = (
            _EXACT_SINGLES if str(table.columns[header].dtype).lower() == "float32" else EXACT_FLOATS
        )
        self._distinct = [self._key(place, value) for place, value in enumerate(cells.values)]
        self._padded = [key for key in self._distinct if key and key[0] == "0" and _PADDING.match(key)]

    @property
    def keys(self) -> pd.Series:
        return self.cells.spread(pd.Series(self._distinct, dtype=object))

    def _key(self, place: int, value: Any) -> str | None:
        if value is None or is_missing_word(value) or value in SHEET_ERRORS:
            return None
        if not isinstance(value, str):
            key = str(level_name(value))
            in_sheet = is_number(value) and self.cells.table.facts["format"] == "Excel"
            limit = _EXACT_IN_SHEETS if in_sheet else self._exact if isinstance(value, float) else None
            is_rounded = limit is not None and abs(value) >= limit
        elif "." in value and (whole := _WITH_POINT.fullmatch(value)):
            key, is_rounded = whole[1], abs(float(value)) >= EXACT_FLOATS
        else:
            key, is_rounded = value, "+" in value and _SCIENTIFIC.fullmatch(value) is not None
        if is_rounded:
            raise self.cells.error(
                place,
                "was saved as a floating-point number, which rounds so long an id, so it cannot be matched "
                "safely. Export the ids as text.",
            )
        return key

    def unpad_for(self, other: "Ids") -> None:
        """Drop the zeros of 007 if only this side has such, as a spreadsheet strips them."""
        if not self._padded or other._padded:
            return
        spellings: dict[str, str] = {}
        bare = [key and _PADDING.sub("", key) for key in self._distinct]
        rivals = {
            key
            for key, own in zip(bare, self._distinct, strict=True)
            if key and spellings.setdefault(key, str(own)) != own
        }
        for place, key in enumerate(other._distinct):
            # A text that is spelled just like an id is that id. A number shows no spelling.
            if key in rivals and (is_number(other.cells.values[place]) or key not in self._distinct):
                raise other.cells.error(
                    place,
                    f"could be any of the ids of {self.cells.table.name} that differ only in leading "
                    "zeros. Export the ids as text, with their zeros.",
                )
        theirs = set(other._distinct) - rivals
        changed = [p for p, key in enumerate(bare) if key != self._distinct[p] and key in theirs]
        self.cells.note("Leading zeros were ignored in matching ids", changed)
        for place in changed:
            self._distinct[place] = bare[place]


def lookalikes(ours: pd.Series, theirs: pd.Series, *, any_matched: bool) -> np.ndarray:
    """Which of our unmatched ids equal one of theirs, but for letter case and leading zeros.

    Where nothing matched, punctuation is ignored too, and so is a prefix if one side has only digits.
    """
    if ours.isna().all() or theirs.isna().all():
        return np.zeros(len(ours), dtype=bool)
    sides = [side.astype("string").str.casefold() for side in (ours, theirs)]
    if not any_matched:
        sides = [side.str.replace(r"[\W_]", "", regex=True) for side in sides]
        if any(side.dropna().str.isdigit().all() for side in sides):
            sides = [side.str.replace(r"^\D+", "", regex=True) for side in sides]
    mine, others = (side.str.replace(r"(^|\D)0+(\d)", r"\1\2", regex=True) for side in sides)
    return np.asarray(mine.isin(set(others.dropna()) - {""}), dtype=bool)
