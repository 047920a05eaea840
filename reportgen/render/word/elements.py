"""Making the WordprocessingML elements for which python-docx has no API.

Word refuses a file whose elements are out of the schema's order, so callers add them in that order.
"""

import re
from typing import Any

from docx.oxml import OxmlElement
from docx.oxml.ns import qn

from reportgen.printable import xml_text

# An lxml element, of one of python-docx's classes.
Element = Any
# Lengths are in twentieths of a point, which Word calls twips.
POINT = 20


def add(parent: Element, tag: str, /, **attributes: object) -> Element:
    """Append the element `w:tag`, with attributes of the same namespace."""
    child = OxmlElement(f"w:{tag}", {qn(f"w:{name}"): str(value) for name, value in attributes.items()})
    parent.append(child)
    return child


def add_text(run: Element, text: str) -> None:
    for piece in filter(None, re.split(r"([\n\t])", text)):
        if piece in "\n\t":
            add(run, "br" if piece == "\n" else "tab")
        else:
            _add_spaced(run, "t", piece)


def begin_field(paragraph: Element, code: str) -> None:
    """Start a field, whose result follows. `code` is an instruction to Word, so it is never a user's text."""
    add(add(paragraph, "r"), "fldChar", fldCharType="begin")
    _add_spaced(add(paragraph, "r"), "instrText", f" {code} ")
    add(add(paragraph, "r"), "fldChar", fldCharType="separate")


def end_field(paragraph: Element) -> None:
    add(add(paragraph, "r"), "fldChar", fldCharType="end")


def _add_spaced(run: Element, tag: str, text: str) -> None:
    element = add(run, tag)
    element.text = xml_text(text)
    element.set(qn("xml:space"), "preserve")
