"""A copy of the rows that a query returned, from which `output.keep_inputs` lets a run be replayed.

The copy is JSON Lines: the column names, and then a line for each row. It holds the values as the database
driver gave them, so reading it gives the same table as the query did. Reading it runs no code.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

# Rows whose values are looked up by their places in the header.
Batch = Sequence[Any]

_ROWS_AT_ONCE = 20_000
_PARSERS: dict[str, Callable[..., Any]] = {
    "decimal": Decimal,
    "datetime": datetime.fromisoformat,
    "zoned": lambda text, zone: datetime.fromisoformat(text).astimezone(ZoneInfo(zone)),
    "date": date.fromisoformat,
    "time": time.fromisoformat,
    "timedelta": timedelta,
    "bytes": bytes.fromhex,
    "json": json.loads,
}


def copying(
    batches: Iterable[Batch], header: list[str], chosen: dict[str, int], path: Path
) -> Iterator[Batch]:
    """Pass the batches on, and write their `chosen` columns to `path`.

    If the copy cannot be written, the audit goes on and there is no file. The archive reports that.
    """
    unfinished = path.with_name(f"{path.name}.part")

    def append(lines: Iterable[Any], mode: str = "a") -> bool:
        with suppress(OSError), unfinished.open(mode, encoding="ascii") as file:
            file.writelines(json.dumps(line) + "\n" for line in lines)
            file.flush()
            return True
        return False

    path.unlink(missing_ok=True)
    is_whole = append([{"header": header, "kept": list(chosen.values())}], "w")
    for batch in batches:
        is_whole = is_whole and append([_encoded(row[place]) for place in chosen.values()] for row in batch)
        yield batch
    if is_whole:
        unfinished.replace(path)


def columns(path: Path) -> tuple[list[str], list[int]]:
    """The names of all the query's columns, and the places of those whose values were kept."""
    with path.open(encoding="ascii") as file:
        first = json.loads(file.readline())
    return first["header"], first["kept"]


def batches(path: Path) -> Iterator[list[dict[int, Any]]]:
    """The kept rows, each with its values by their places in the query's header."""
    _, kept = columns(path)
    with path.open(encoding="ascii") as file:
        file.readline()
        while lines := list(islice(file, _ROWS_AT_ONCE)):
            yield [dict(zip(kept, map(_decoded, json.loads(line)), strict=True)) for line in lines]


def _encoded(value: Any) -> Any:
    """A value that JSON has no type for becomes a list of its type's name and its parts."""
    match value:
        case None | str() | int() | float():
            return value
        case Decimal():
            return ["decimal", str(value)]
        case datetime(tzinfo=ZoneInfo(key=str(zone))):
            return ["zoned", value.isoformat(), zone]
        case datetime():
            return ["datetime", value.isoformat()]
        case date():
            return ["date", value.isoformat()]
        case time():
            return ["time", value.isoformat()]
        case timedelta():
            return ["timedelta", value.days, value.seconds, value.microseconds]
        case bytes() | bytearray() | memoryview():
            return ["bytes", value.hex()]
        case dict() | list():
            return ["json", json.dumps(value, default=str)]
    return str(value)


def _decoded(value: Any) -> Any:
    return _PARSERS[value[0]](*value[1:]) if isinstance(value, list) else value
