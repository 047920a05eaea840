"""JSON Lines, or one JSON array of objects. Values keep their own types, so the text "007" stays text."""

import json
from array import array
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import pandas as pd

from reportgen.data.formats.text import open_text
from reportgen.data.table import RawTable

_ABSENT = object()
# An array is parsed whole, in about ten times its size.
_LONGEST_ARRAY = 200_000_000


def read(path: Path, table: RawTable) -> None:
    seen: dict[str, None] = {}
    columns: dict[str, list[Any]] = {}
    numbers = array("q")
    with open_text(path, table, table.options.encoding) as text:
        for number, record in _records(text, table):
            if not record.keys() <= seen.keys():
                seen |= dict.fromkeys(record)
                for name in table.choose(list(seen)):
                    columns.setdefault(name, [_ABSENT] * len(numbers))
            for name, values in columns.items():
                values.append(record.get(name, _ABSENT))
            numbers.append(number)
            table.check_size(len(numbers) * len(columns))
    # The format has no header with which to say that no outcome has arrived yet.
    if not numbers and table.key != "data.outcomes":
        raise table.error("is empty. Export it again.")
    for name, values in columns.items():
        if absent := values.count(_ABSENT):
            table.tidying.change("A key that a line lacks was read as missing", name, absent)
        table.columns[name] = pd.Series([None if v is _ABSENT else v for v in values], dtype=object)
    table.row_numbers = numbers


def _records(text: IO[str], table: RawTable) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object, with the number of its line or its place in the array."""
    start = text.tell()
    is_array = text.read(1000).lstrip().startswith("[")
    text.seek(start)
    if not is_array:
        yield from ((n, _record(line, n, table)) for n, line in enumerate(text, 1) if not line.isspace())
        return
    whole = text.read(_LONGEST_ARRAY + 1)
    if len(whole) > _LONGEST_ARRAY:
        raise table.error(f"is an array of over {_LONGEST_ARRAY:,} characters. Save it as JSON Lines.")
    for number, record in enumerate(_DECODER.decode(whole), 1):
        if not isinstance(record, dict):
            raise table.error(f'cannot be read at item {number}: it is not an object, such as {{"age": 31}}.')
        yield number, record


def _record(line: str, number: int, table: RawTable) -> dict[str, Any]:
    try:
        record = _DECODER.decode(line)
    except (ValueError, RecursionError) as error:
        reason = getattr(error, "msg", error)
    else:
        if isinstance(record, dict):
            return record
        reason = "it is not an object"
    raise table.error(
        f"cannot be read at line {number}: {reason}. JSON Lines has one whole object, "
        'such as {"age": 31}, on each line.'
    )


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        raise ValueError("it gives a key twice")
    return record


_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats)
