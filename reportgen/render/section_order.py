"""The built-in sections of the report: those of its frame, and those of the methods."""

from reportgen.contract.declaration import View
from reportgen.contract.placement import OTHERS
from reportgen.contract.registry import built_in

# The sections that belong to no method, each with the one that it follows.
_FRAME = {"summary": None, "policy": "summary", "model": "policy"}
_FRAME |= {"limits": OTHERS, "frameworks": "limits", "provenance": "frameworks"}
FRAME = [
    View(name, f"reportgen.render.sections.{name}:build", (), after=after) for name, after in _FRAME.items()
]


def built_in_sections() -> list[View]:
    return [*FRAME, *built_in().declared(View)]
