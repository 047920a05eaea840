"""Holding a column in little memory while it is read, batch by batch."""

import re

import numpy as np
import pandas as pd

from reportgen.data.cells import EXACT_FLOATS, MISSING_WORDS, NO_VALUE, PANDAS_MISSING
from reportgen.data.numbers import DECIMAL_COMMA
from reportgen.data.table import RawTable, underscored

_MISSING = PANDAS_MISSING | MISSING_WORDS | {"\\N"}
_NOT_PLAIN = re.compile(r"[^-+0-9.,eE\n]|\n-?0\d")
# A decimal mark that cannot be a separator between thousands, as that of 1.234 can.
_CLEAR_MARK = re.compile(r"\n-?0[.,]|[.,](\d\d?\n|\d{4})")


def packed(cells: np.ndarray, name: str, table: RawTable) -> pd.Series:
    """A batch of a column's texts: each distinct text once or, where those are many, as plain numbers."""
    codes, texts = pd.factorize(cells)
    if len(texts) > max(len(cells) // 4, 20) and underscored(name) not in table.wanted.verbatim:
        numbers = _plain_numbers(cells, name, table)
        if numbers is not None:
            return pd.Series(numbers)
    return pd.Series(pd.Categorical.from_codes(codes, pd.Index(texts, dtype=object), validate=False))


def _plain_numbers(cells: np.ndarray, name: str, table: RawTable) -> np.ndarray | None:
    """The shortcut for numbers that leave no doubt. It gives what `as_numbers` would, or None."""
    # Words that pandas leaves alone are kept wherever a model may want to see them.
    no_value = _MISSING if underscored(name) in table.wanted.numbers else PANDAS_MISSING
    cells = np.array([cell.lstrip(" ") for cell in cells], dtype=object) if table.spaced else cells
    missing = pd.Series(cells, dtype=object).isin(no_value).to_numpy()
    text = "\n".join(["", *cells[~missing], ""])
    marks = [mark for mark in ".," if mark in text]
    if _NOT_PLAIN.search(text) or len(marks) > 1:
        return None
    if marks and (table.options.decimal not in (None, *marks) or not _CLEAR_MARK.search(text)):
        return None
    texts = np.array(text.replace(",", ".").split("\n")[1:-1], dtype=object)
    try:
        if not (marks or missing.any() or "e" in text.lower()):
            return texts.astype(np.int64) if len(texts) == len(cells) else None
        numbers = np.full(len(cells), np.nan)
        numbers[~missing] = texts.astype(float)
    except (ValueError, OverflowError):
        return None
    if (np.abs(numbers) >= EXACT_FLOATS).any() and re.search(r"\n-?\d{16}", text):
        return None
    table.decimal_marks.update(marks)
    if words := list(filter(None, cells[missing])):
        table.tidying.change(NO_VALUE, name, len(words), words[0])
    if marks == [","]:
        table.decimal_commas.add(name)
        table.tidying.change(DECIMAL_COMMA, name, text.count(","), next(c for c in cells if "," in c))
    return numbers


def joined(pieces: list[pd.Series]) -> pd.Series:
    """A column from its pieces, with no value changed to suit another piece's type."""
    if not pieces:
        return pd.Series([], dtype=object)
    if all(piece.dtype == "category" and not piece.cat.ordered for piece in pieces):
        return _joined_categories([piece.array for piece in pieces])
    types = {str(piece.dtype) for piece in pieces}
    long = any(piece.dtype.kind == "i" and piece.abs().max() >= EXACT_FLOATS for piece in pieces)
    if len(types) > 1 and (long or types != {"int64", "float64"}):
        pieces = [piece.astype(object) for piece in pieces]
    return pd.concat(pieces, ignore_index=True)


def _joined_categories(pieces: list[pd.Categorical]) -> pd.Series:
    """As `union_categoricals`, whose time grows with the square of the number of pieces."""
    listed = [pd.Series(piece.categories, dtype=piece.categories.dtype) for piece in pieces]
    places, categories = pd.concat(listed).factorize()
    by_piece = np.split(places.astype(np.int32), np.cumsum(list(map(len, listed)))[:-1])
    codes = [np.append(own, np.int32(-1))[piece.codes] for own, piece in zip(by_piece, pieces, strict=True)]
    return pd.Series(pd.Categorical.from_codes(np.concatenate(codes), categories, validate=False))
