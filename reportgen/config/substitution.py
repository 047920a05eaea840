"""`${NAME}` from the environment, and `${as_of}` for the run's date."""

import calendar
import os
import re
from collections.abc import Callable
from datetime import date, timedelta
from typing import Any
from urllib.parse import quote

from reportgen.config.origin import Origin
from reportgen.config.secrets import URL_PASSWORD, is_secret_variable
from reportgen.errors import KeyPath, Problem

_REFERENCE = re.compile(r"\$\$\{|\$\{([^{}]*)\}|\$\{")
_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_DATE = re.compile(r"as_of(?: *([-+]) *(\d{1,5})([dm]))?(?::(.+))?")


def map_texts(tree: Any, change: Callable[[str, KeyPath], str], key: KeyPath = ()) -> Any:
    """A copy of the tree with each text value changed."""
    if isinstance(tree, dict):
        return {name: map_texts(value, change, (*key, name)) for name, value in tree.items()}
    if isinstance(tree, list):
        return [map_texts(value, change, (*key, index)) for index, value in enumerate(tree)]
    return change(tree, key) if isinstance(tree, str) else tree


def escaped(text: str) -> str:
    """What must be written to get this very text."""
    return text.replace("${", "$${")


class Substitution:
    """Fills in values after the YAML is parsed, so that a variable can never add a key."""

    def __init__(self, origin: Origin, as_of: date, *, require_variables: bool = True) -> None:
        self.origin, self.as_of, self.require_variables = origin, as_of, require_variables
        self.problems: list[Problem] = []
        # Each value with its dates filled in and its variables as they were written.
        self.templates: dict[KeyPath, str] = {}

    def fill(self, text: str, key: KeyPath) -> str:
        try:
            self.templates[key] = _REFERENCE.sub(lambda found: self._date(found) or found[0], text)
        except (ValueError, OverflowError):
            self.problems.append(Problem(key, "This date is out of range, or its format is not valid."))
            return text
        kept = {found[1] for found in _REFERENCE.finditer(text) if found[1] and is_secret_variable(found[1])}
        if kept:
            self.origin.secrets.update(os.environ.get(name, "") for name in kept)
            self.origin.stand_ins[key] = _REFERENCE.sub(
                lambda found: found[0] if found[1] in kept else escaped(self._value(found, key)), text
            )
        return _REFERENCE.sub(lambda found: self._value(found, key), text)

    def _value(self, found: re.Match[str], key: KeyPath) -> str:
        if found[0] == "$${":
            return "${"
        if day := self._date(found):
            return day
        name = found[1] or ""
        if not _NAME.fullmatch(name):
            message = "Write ${NAME} for a variable, ${as_of-1d:%Y%m%d} for a date, or $${ for a plain ${."
            self.problems.append(Problem(key, message))
            return found[0]
        self.origin.variables.add(name)
        # An empty one is what a CI system gives for a secret that was never defined.
        if not (value := os.environ.get(name, "").rstrip("\r\n")):
            if self.require_variables:
                message = f"The environment variable {name} is not set, or is empty."
                self.problems.append(Problem(key, message))
            return found[0]
        password = URL_PASSWORD.search(found.string)
        in_password = password and password.start("secret") <= found.start() < password.end("secret")
        return quote(value, safe="") if in_password else value

    def _date(self, found: re.Match[str]) -> str | None:
        parts = _DATE.fullmatch(found[1] or "")
        if parts is None:
            return None
        sign, amount, unit, pattern = parts.groups()
        steps = int(sign + amount) if amount else 0
        day = _add_months(self.as_of, steps) if unit == "m" else self.as_of + timedelta(days=steps)
        return day.strftime(pattern) if pattern else day.isoformat()


def _add_months(day: date, months: int) -> date:
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    return date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))
