"""Reading Universal Binary JSON (ubjson.org) as XGBoost writes it: ten times faster than its text form."""

import struct
from typing import Any

import numpy as np

NUMBERS = {ord(marker): struct.Struct(f">{code}") for marker, code in zip("iUIlLdD", "bBhiqfd", strict=True)}
DTYPES = {marker: np.dtype(number.format) for marker, number in NUMBERS.items()}
CONSTANTS = {ord("T"): True, ord("F"): False, ord("Z"): None}
OBJECT, OBJECT_END, STRING, TYPED = b"{}S$"


def loads(data: bytes) -> Any:
    """Objects become dicts, arrays of one type numpy arrays, and other arrays lists."""
    return _value(data, 0)[0]


def _value(data: bytes, at: int) -> tuple[Any, int]:
    """The value that starts at `at`, and where the next starts."""
    marker = data[at]
    if marker in NUMBERS:
        return _number(data, at)
    if marker in CONSTANTS:
        return CONSTANTS[marker], at + 1
    return (_object if marker == OBJECT else _text if marker == STRING else _array)(data, at + 1)


def _number(data: bytes, at: int) -> tuple[Any, int]:
    number = NUMBERS[data[at]]
    return number.unpack_from(data, at + 1)[0], at + 1 + number.size


def _text(data: bytes, at: int) -> tuple[Any, int]:
    length, at = _number(data, at)
    return data[at : at + length].decode(), at + length


def _object(data: bytes, at: int) -> tuple[Any, int]:
    members = {}
    while data[at] != OBJECT_END:
        key, at = _text(data, at)
        members[key], at = _value(data, at)
    return members, at + 1


def _array(data: bytes, at: int) -> tuple[Any, int]:
    """XGBoost always gives the count: `#count`, or `$type#count`."""
    if data[at] == TYPED:
        dtype = DTYPES[data[at + 1]]
        count, at = _number(data, at + 3)
        return np.frombuffer(data, dtype, count, at), at + count * dtype.itemsize
    count, at = _number(data, at + 1)
    items = []
    for _ in range(count):
        item, at = _value(data, at)
        items.append(item)
    return items, at
