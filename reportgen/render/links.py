"""Joining a page's links to the figures and rows that they lead to, once the whole page is known."""

import json
import re
from collections.abc import Mapping
from itertools import count
from typing import Any

from markupsafe import escape

# What the macros `shows`, `link` and `reference` leave in the page.
# A pattern that begins with plain text is searched for many times faster.
_PLACE = re.compile(r"(<!--shows \w+-->\s*(?:<!--shows \w+-->\s*)*)((?:[^<]|<!--/?screen-->)*<\w+)([^>]*)")
_LINK = re.compile(r'<a([^<>]*) to="(\w+)">(.*?)</a>', re.DOTALL)
_ID = re.compile(r' id="([^"]*)"')
_ELEMENT = re.compile(r'<(\w+)[^<>]*? id="([^"]*)"')
_NUMBERED = re.compile(r'<b>((?:Table|Figure) \d+)\.</b>|<h2><span class="number">([\w ]+)</span>|<b>\w+ S\d')
_FRAME = re.compile(r'<div[^>]* class="(?:table|panel)')
_TEXT_CELL = re.compile(r'(<td(?: class="l")?>)([^<]+?)(?= ?<)')


def encoded(names: tuple[str, ...]) -> str:
    """Names in a form that can end neither a comment nor an attribute."""
    return json.dumps(names).encode().hex()


def feature_places(column: str) -> tuple[str, ...]:
    """A feature's panel, or else its row in one of the tables that list features."""
    return f"feature {column}", f"data.features.{column}"


def metric_places(name: str) -> tuple[str, ...]:
    """A metric's name, and then ever shorter ones: "drift.psi.age", "drift.psi", "drift"."""
    parts = name.split(".")
    return tuple(".".join(parts[:end]) for end in range(len(parts), 0, -1))


def finding_places(finding: Mapping[str, Any]) -> tuple[str, ...]:
    """Where its evidence may be: at its code, at a subject's row or panel, or at its table."""
    table = finding["evidence"]
    return finding["code"], *(f"{table}.{subject}" for subject in finding["subjects"]), table


def with_feature_links(html: str, features: Mapping[str, str]) -> str:
    """The page with each cell that holds just a feature's label linked. `features` has their labels."""
    targets = {str(escape(label)): encoded(feature_places(column)) for column, label in features.items()}

    def link(cell: re.Match[str]) -> str:
        return (
            f'{cell[1]}<a class="in-cell" to="{targets[cell[2]]}">{cell[2]}</a>'
            if cell[2] in targets
            else cell[0]
        )

    return _TEXT_CELL.sub(link, html)


def resolved(html: str) -> str:
    """The page with an id on each place, and each link leading to one or turned to plain text."""
    places: dict[str, str] = {}
    numbers = count(1)

    def name_place(found: re.Match[str]) -> str:
        own = _ID.search(found[3])
        anchor = own[1] if own else f"at-{next(numbers)}"
        for marker in re.findall(r"shows (\w+)", found[1]):
            for name in _decoded(marker):
                places.setdefault(name, anchor)
        return found[2] + ("" if own else f' id="{anchor}"') + found[3]

    html = _PLACE.sub(name_place, html)
    elements = {found[2]: found for found in _ELEMENT.finditer(html)}
    places = {anchor: anchor for anchor in elements} | places
    numbered = list(_NUMBERED.finditer(html))

    def lead(found: re.Match[str]) -> str:
        anchor = next((places[name] for name in _decoded(found[2]) if name in places), None)
        if anchor is None:
            return found[3]
        text = found[3] or f"See {_called(elements[anchor], numbered)}."
        return f'<a{found[1]} href="#{anchor}">{text}</a>'

    return _LINK.sub(lead, html)


def _called(element: re.Match[str], numbered: list[re.Match[str]]) -> str:
    """What a reader would look for: "Table 3" for a row of it, "Figure 2", or else "section 5"."""
    before = [of for of in numbered if of.start() < element.start()]
    after = numbered[len(before) : len(before) + 1]
    is_frame = element[1] == "figure" or _FRAME.match(element.string, element.start())
    own = before[-1:] if element[1] == "tr" else after if is_frame else []
    if own and own[0][1]:
        return own[0][1]
    headings = [of[2] for of in before + after * (element[1] == "section") if of[2]]
    return (
        "page one" if not headings else f"section {headings[-1]}" if headings[-1].isdigit() else headings[-1]
    )


def _decoded(marker: str) -> list[str]:
    return list(json.loads(bytes.fromhex(marker)))
