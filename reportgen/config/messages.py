"""The schema's complaints in plain words, one for each key."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from operator import getitem
from typing import Any, get_args

from pydantic import BaseModel
from pydantic_core import ErrorDetails

from reportgen.errors import KeyPath, Problem, suggestion
from reportgen.wording import listing, plural

_EXPECTED = {
    "int": "a whole number",
    "float": "a number",
    "finite": "a finite number",
    "bool": "true or false",
    "string": "a text",
    "path": "a path",
    "date": "a date, as YYYY-MM-DD",
    "list": "a list, such as [a, b]",
    "tuple": "a list, such as [a, b]",
    "dict": "keys with their values",
    "model": "keys with their values",
}
# Finding the nearest name takes time, and a file with more mistakes than this is no config.
_MOST_WORDED = 500
_BOUNDS = {"gt": "above {}", "ge": "of at least {}", "lt": "below {}", "le": "of at most {}"}


def describe(errors: Sequence[ErrorDetails], tree: Any, schema: type[BaseModel]) -> Iterator[Problem]:
    by_key: dict[KeyPath, list[ErrorDetails]] = defaultdict(list)
    for error in errors:
        by_key[key_of(error, tree)].append(error)
    parents = {key[:end] for key in by_key for end in range(len(key))}
    for count, (key, complaints) in enumerate(by_key.items()):
        # Each alternative of a union complains. One that got as far as the contents is the one meant.
        if _may_be_cut_from_a_secret(key, complaints[0], tree):
            yield Problem(
                key[:-1], "It has an unknown key with no value. Put a value with a comma in quotes."
            )
        elif key not in parents:
            worded = count < _MOST_WORDED
            yield Problem(key, _message(key, complaints, schema) if worded else f"{complaints[0]['msg']}.")


def _may_be_cut_from_a_secret(key: KeyPath, error: ErrorDetails, tree: Any) -> bool:
    """Within {…}, what follows a comma in a password is read as a key, which must not be quoted."""
    if error["type"] not in ("extra_forbidden", "invalid_key") or error["input"] is not None:
        return False
    return not {"password", "webhook", "url"}.isdisjoint(reduce(getitem, key[:-1], tree))


def key_of(error: ErrorDetails, tree: Any) -> KeyPath:
    """An error's place, less the names that pydantic gives to the alternatives of a union."""
    key: KeyPath = ()
    for part in error["loc"]:
        within = range(len(tree)) if isinstance(tree, list) else tree if isinstance(tree, dict) else ()
        if part in within:
            key, tree = (*key, part), tree[part]
    if error["type"] == "missing" and isinstance(error["loc"][-1], str):
        return (*key, error["loc"][-1])
    return key


def _message(key: KeyPath, errors: list[ErrorDetails], schema: type[BaseModel]) -> str:
    first = errors[0]
    if first["type"] in ("extra_forbidden", "invalid_key"):
        return _unknown_key(key, schema)
    if first["type"] == "missing":
        return "This key is required." if isinstance(first["loc"][-1], str) else "This list is too short."
    for error in errors:
        if error["type"] in ("value_error", "assertion_error"):
            return str(error["ctx"]["error"]).removesuffix(".") + ("" if error["msg"].endswith("?") else ".")
    expected = [text for error in errors for text in _expected(error)]
    if not expected:
        return f"{first['msg']}."
    choices = [text.strip('"') for text in expected if text.startswith('"')]
    hint = suggestion(first["input"], choices) if isinstance(first["input"], str) else ""
    return f"Expected {listing(dict.fromkeys(expected), 20, 'or')}, not {_found(first['input'])}.{hint}"


def _expected(error: ErrorDetails) -> list[str]:
    kind, context = error["type"], error.get("ctx", {})
    if kind == "literal_error":
        return [f'"{choice}"' for choice in re.findall(r"'([^']*)'", context["expected"])]
    for name, wording in _BOUNDS.items():
        if name in context:
            return ["a number " + wording.format(f"{context[name]:,}".removesuffix(".0"))]
    for name, bound in (("min_length", "at least"), ("max_length", "at most")):
        if name in context:
            unit = "character" if isinstance(error["input"], str) else "item"
            return [f"{bound} {plural(context[name], unit)}"]
    general = _EXPECTED.get(kind.partition("_")[0])
    return [general] if general else []


def _found(value: Any) -> str:
    """What a message calls the value that was given."""
    if isinstance(value, list):
        return f"a list of {len(value):,}"
    if isinstance(value, dict):
        return "keys with values"
    # A URL in the wrong place may still hold its password, as may a key that has run into its value.
    if isinstance(value, str) and re.match(r"\w+:(?!//)\S", value):
        return "a text with no space after its colon"
    if isinstance(value, str) and ("://" in value or len(value) > 60):
        return "a text"
    return "nothing" if value is None else f'"{value}"'


def _unknown_key(key: KeyPath, schema: type[BaseModel]) -> str:
    name = str(key[-1])
    sections = dict(_sections(schema, ()))
    here = tuple(part for part in key[:-1] if isinstance(part, str))
    valid = list(sections[here].model_fields) if here in sections else []
    if ":" in name:
        return "Unknown key. Put a space after the colon."
    if name != name.strip():
        return "Unknown key. It has a no-break space, as text copied from a web page may. Type plain spaces."
    if homes := [".".join(place) for place, section in sections.items() if name in section.model_fields]:
        places = listing((home or "the top level" for home in homes), 4, "or")
        return f"Unknown key here. It belongs under {places}."
    if not valid:
        return "Unknown key."
    return "Unknown key." + (suggestion(name, valid) or f" The keys here are {listing(valid, 30)}.")


def _sections(annotation: Any, key: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], type[BaseModel]]]:
    """Every section within a type, with its key less any positions in lists."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield key, annotation
        for name, field in annotation.model_fields.items():
            yield from _sections(field.annotation, (*key, name))
    for argument in get_args(annotation):
        yield from _sections(argument, key)
