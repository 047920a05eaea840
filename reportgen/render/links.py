"""Joining a page's links to the figures and rows that they lead to, once the whole page is known."""

import json
import re
from collections.abc import Mapping
from itertools import count
from typing import Any
from urllib.parse import quote

# What the macros `shows`, `link` and `reference` leave in the page.
# A pattern that begins with plain text is searched for many times faster.
_PLACE = re.compile(r"(<!--shows \w+-->\s*(?:<!--shows \w+-->\s*)*)((?:[^<]|<!--/?screen-->)*<\w+)([^>]*)")
_LINK = re.compile(r'<a([^<>]*) to="(\w+)">(.*?)</a>', re.DOTALL)
_ID = re.compile(r' id="([^"]*)"')
_ELEMENT = re.compile(r'<(\w+)[^<>]*? id="([^"]*)"')
# What sections, tables and figures say that they are called.
_NAMED = re.compile(r' data-(name|section)="([^"]*)"')
_SCREEN_ONLY = re.compile(r" S\d+$")


def encoded(names: tuple[str, ...]) -> str:
    """Names in a form that can end neither a comment nor an attribute."""
    return json.dumps(names).encode().hex()


def place(names: tuple[str, ...]) -> str:
    """What makes the element that follows it the place of these names."""
    return f"<!--shows {encoded(names)}-->" if names else ""


def file_address(path: str, run_id: str | None = None, superseded: Mapping[str, str] | None = None) -> str:
    """The address of a file that is given by its path from the run's folder.

    With a `run_id` the page is a reviewed report. It lies in a folder under approvals, beside the files that
    supersede some of the run's own.
    """
    return quote((superseded or {}).get(path) or (f"../../{run_id}/{path}" if run_id else path))


def metric_places(name: str) -> tuple[str, ...]:
    """A metric's name, and then ever shorter ones: "drift.psi.age", "drift.psi", "drift"."""
    parts = name.split(".")
    return tuple(".".join(parts[:end]) for end in range(len(parts), 0, -1))


def finding_places(finding: Mapping[str, Any]) -> tuple[str, ...]:
    """Where its evidence may be: at its code, at a subject's row or panel, or at its table."""
    table = finding["evidence"]
    return finding["code"], *(f"{table}.{subject}" for subject in finding["subjects"]), table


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
    named = list(_NAMED.finditer(html))

    def lead(found: re.Match[str]) -> str:
        anchor = next((places[name] for name in _decoded(found[2]) if name in places), None)
        if anchor is None:
            return found[3]
        text, number = found[3] or f"See {_called(elements[anchor], named)}.", ""
        if 'class="numbered"' in found[1]:
            section = _called(elements[anchor], [name for name in named if name[1] == "section"])
            number = f"&nbsp;({section.replace('section ', '§').removeprefix('Appendix ')})"
        return f'<a{found[1]} href="#{anchor}">{text}</a>{number}'

    return _LINK.sub(lead, html)


def _called(element: re.Match[str], named: list[re.Match[str]]) -> str:
    """What a reader would look for: "Table 3" for a row of it, "Figure 2", or else "section 5"."""
    end = element.string.index(">", element.end())
    before = [name for name in named if name.start() < end]
    after = named[len(before) : len(before) + 1]
    if before and (element[1] == "tr" or before[-1].start() > element.start()):
        own = before[-1:]
    else:
        own = after if 'class="panel' in element.string[element.start() : end] else []
    # What is numbered S1, S2... is not in the PDF, so a reader is sent to its section.
    own = [name for name in own if not _SCREEN_ONLY.search(name[2])]
    sections = [name for name in before if name[1] == "section"]
    return next((name[2] for name in (*own, *sections[-1:]) if name[2]), "page one")


def _decoded(marker: str) -> list[str]:
    return list(json.loads(bytes.fromhex(marker)))
