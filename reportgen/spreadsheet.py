"""Writing CSV in which a spreadsheet takes no text for a formula."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, TextIO

from reportgen.results.encoding import Numbers

# What a spreadsheet would work out rather than show. A signed number is harmless.
_FORMULA = re.compile(r"(?![-+][0-9.]+\Z)(\s*[-+=@＝＋－＠]|[\t\r\n])")


def write_csv(file: TextIO, headers: Sequence[str], columns: Iterable[Sequence[Any]]) -> None:
    """As `csv.QUOTE_NONNUMERIC` writes it, which is several times slower. Quotes tell "1" from 1."""
    rows = (_fields(headers), *zip(*map(_fields, columns), strict=True))
    file.write("\r\n".join(map(",".join, rows)) + "\r\n")


def _fields(cells: Sequence[Any]) -> list[str]:
    if isinstance(cells, Numbers) and cells:
        return cells.to_json()[1:-1].replace("null", '""').split(",")
    # A long column repeats a few cells. Numbers go by identity, since 1, 1.0 and True are equal.
    keys = cells if set(map(type, cells)) == {str} else list(map(id, cells))
    written = {key: _field(cell) for key, cell in dict(zip(keys, cells, strict=True)).items()}
    return list(map(written.__getitem__, keys))


def _field(cell: Any) -> str:
    if isinstance(cell, int | float):
        return str(cell)
    text = "" if cell is None else str(cell)
    return '"{}{}"'.format("'" if _FORMULA.match(text) else "", text.replace('"', '""'))
