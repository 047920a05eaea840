"""A difference between a house rule and the rule that was judged, and its words for every output."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypedDict, get_args

from reportgen.wording import listing, quoted

Effect = Literal["loosened", "changed", "tightened"]
_LONGEST_VALUE = 120


class Override(TypedDict):
    # A key of the rule, such as "max"; or an option of a method that it reads: "methods.fairness.groups".
    key: str
    effect: Effect
    # The value that applied, and where it was written. The file is "--set" for an option of the command.
    value: Any
    file: str
    line: int | None
    house_value: Any
    house_file: str
    house_line: int | None


def override_effect(overrides: Sequence[Override]) -> Effect:
    """What they do together. A rule that is looser in any one way is loosened."""
    effects = {override["effect"] for override in overrides}
    return "loosened" if "loosened" in effects else "tightened" if effects == {"tightened"} else "changed"


def overrides_note(verdicts: Iterable[Mapping[str, Any]]) -> str:
    """The overridden rules in a few words, the loosened ones first. Empty if there are none."""
    effects = {rule["id"]: override_effect(rule["overrides"]) for rule in verdicts if rule["overrides"]}
    groups = {effect: [name for name in effects if effects[name] == effect] for effect in get_args(Effect)}
    return "; ".join(
        f"{listing(map(quoted, names), 4)} {'was' if len(names) == 1 else 'were'} {effect}"
        for effect, names in groups.items()
        if names
    )


def override_text(overrides: Sequence[Override]) -> str:
    """Empty for a rule that was not overridden."""
    changes = "; ".join(map(_change, overrides))
    return changes and f"This house rule was {override_effect(overrides)}: {changes}."


def named_override_text(name: str, overrides: Sequence[Override]) -> str:
    """With the rule's id. A guard such as `data.max_age` is named by its own key."""
    changes, effect = "; ".join(map(_change, overrides)), override_effect(overrides)
    subject = "A house setting" if overrides[0]["key"] == name else f"The house rule {quoted(name)}"
    return f"{subject} was {effect}: {changes}."


def _change(override: Override) -> str:
    now = f"{override['key']} is {_value(override['value'])} ({_place(override['file'], override['line'])})"
    if override["key"] == "waiver" and override["house_value"] is None:
        return f"a waiver was added ({_place(override['file'], override['line'])})"
    if override["house_value"] is None:
        return f"{now}, where {override['house_file']} has none"
    house = _place(override["house_file"], override["house_line"])
    return f"{now} instead of {_value(override['house_value'])} ({house})"


def _place(file: str, line: int | None) -> str:
    return f"{file}, line {line}" if line else file


def _value(value: Any) -> str:
    if isinstance(value, dict) and "expires" in value and "owner" in value:
        covers = f" for {_value(value['covers'])}" if value.get("covers") else ""
        return f"that of {value['owner']} until {value['expires']}{covers}"
    if isinstance(value, dict):
        text = "{" + ", ".join(f"{name}: {_value(item)}" for name, item in value.items()) + "}"
    elif isinstance(value, list):
        text = f"[{', '.join(map(_value, value))}]"
    elif isinstance(value, str):
        text = value if value.split() == [value] else f"“{value}”"
    else:
        text = "not set" if value is None else str(value).lower().removesuffix(".0")
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}…"
