"""JSON Lines: one object a line. Its values keep their own types, so the text "007" stays text."""

import json
from array import array
from pathlib import Path
from typing import Any

import pandas as pd

from reportgen.data.formats.text import open_text
from reportgen.data.table import Table


def read(path: Path, table: Table) -> None:
    seen: dict[str, None] = {}
    columns: dict[str, list[Any]] = {}
    numbers = array("q")
    with open_text(path, table, table.options.encoding) as text:
        for number, line in enumerate(text, 1):
            if line.isspace():
                continue
            record = _record(line, number, table)
            if not record.keys() <= seen.keys():
                seen |= dict.fromkeys(record)
                for name in table.choose(list(seen)):
                    columns.setdefault(name, [_ABSENT] * len(numbers))
            for name, values in columns.items():
                values.append(record.get(name, _ABSENT))
            numbers.append(number)
            table.check_size(len(numbers) * len(columns))
    if not numbers:
        raise table.error("is empty. Export it again.")
    for name, values in columns.items():
        if absent := values.count(_ABSENT):
            table.tidying.change("A key that a line lacks was read as missing", name, absent)
        table.columns[name] = pd.Series([None if v is _ABSENT else v for v in values], dtype=object)
    table.row_numbers = numbers


_ABSENT = object()


def _record(line: str, number: int, table: Table) -> dict[str, Any]:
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
