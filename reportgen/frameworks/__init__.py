"""Dated maps from the clauses of regulations to the kinds of evidence that a report can hold.

Each YAML file here has a `title`, a `scope`, the date `as_of` on which it was drawn up, and `clauses`. A
clause has its `clause` number, what it `asks` in our own words, the kinds of `evidence` that bear on it (each
view's `clause_evidence`), and what lies `beyond` any report of this kind.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

_FOLDER = Path(__file__).parent


def names() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("*.yaml"))


def maps(chosen: Iterable[str]) -> list[dict[str, Any]]:
    """The named maps as plain JSON values. A run stores them, so that it redraws with the maps of its day."""
    return [
        # The base loader leaves every value as text, dates and clause numbers included.
        {"name": name, **yaml.load((_FOLDER / f"{name}.yaml").read_bytes(), yaml.BaseLoader)}
        for name in dict.fromkeys(chosen)
    ]
