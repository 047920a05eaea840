"""The run's id and the page number, at the foot of every page."""

import re

from docx.document import Document

from reportgen.render.word.elements import Element, add, add_text, begin_field, end_field
from reportgen.render.word.styles import Styles

LONGEST_TITLE = 60


def add_run_footer(document: Document, styles: Styles, title: str, run: str) -> None:
    """Add a line to each footer in use. It has page numbers unless the house's header or footer has."""
    section = document.sections[0]
    pairs = [(section.header, section.footer)]
    if section.different_first_page_header_footer:
        pairs.append((section.first_page_header, section.first_page_footer))
    if document.settings.odd_and_even_pages_header_footer:
        pairs.append((section.even_page_header, section.even_page_footer))
    title = title if len(title) <= LONGEST_TITLE else title[: LONGEST_TITLE - 1] + "…"
    for header, footer in pairs:
        is_numbered = any(
            _has_page_number(own.part.element) for own in (header, footer) if not own.is_linked_to_previous
        )
        root: Element = footer.part.element
        if len(root) == 1 and not root.xpath(".//w:r"):
            root.remove(root[0])
        paragraph = add(root, "p")
        paragraph.style = styles.id("Run Footer")
        add_text(add(paragraph, "r"), f"{title} · {run}")
        # Word and LibreOffice both work these two fields out whenever they lay out a page.
        for words, code in () if is_numbered else (("\tPage ", "PAGE"), (" of ", "NUMPAGES")):
            add_text(add(paragraph, "r"), words)
            begin_field(paragraph, code)
            end_field(paragraph)


def _has_page_number(root: Element) -> bool:
    codes = root.xpath(".//w:instrText/text() | .//w:fldSimple/@w:instr")
    return any(re.search(r"\bPAGE\b", code, re.IGNORECASE) for code in codes)
