"""Filling the document's body, or a cell, with paragraphs. White space collapses as it does in a browser."""

import re
from dataclasses import dataclass, field

from docx.oxml.ns import qn
from docx.shared import Pt

from reportgen.render.word.elements import Element, add, add_text
from reportgen.render.word.rules import Look
from reportgen.render.word.styles import Styles

SPACE_AFTER_TABLE = Pt(8)


@dataclass
class Flow:
    parent: Element
    styles: Styles
    # In twips.
    width: int
    # The ids and names of bookmarks that wait for the next content. All the flows share one list.
    bookmarks: list[tuple[int, str]]
    # The paragraphs and tables so far.
    blocks: list[Element] = field(default_factory=list)
    paragraph: Element | None = None
    # What waits for the next paragraph: a list item's style and numbering, and a new page.
    marker: tuple[str, tuple[int, int] | None] | None = None
    page_break: bool = False
    # The look of a space that is written only if more follows on its line.
    space: Look | None = None
    is_line_empty: bool = True

    def text(self, text: str, look: Look, link: dict[str, str]) -> None:
        if look.spaces == "pre":
            self.literal(text, look, link)
            return
        for index, line in enumerate(text.split("\n") if look.spaces == "pre-line" else [text]):
            if index:
                self.literal("\n", look, link)
            line = re.sub(r"[ \t\r\n]+", " ", line)
            if line.startswith(" "):
                self.space = self.space or look
            if words := line.strip(" "):
                self.literal(words.replace(" ", "\u00a0") if look.spaces == "nowrap" else words, look, link)
                self.space = look if line.endswith(" ") else None

    def literal(self, text: str, look: Look, link: dict[str, str]) -> None:
        if not text:
            return
        if text.startswith("\n"):
            self.space = None
        elif self.space == look and not self.is_line_empty:
            text, self.space = " " + text, None
        add_text(self.run(look, link), text)
        self.is_line_empty = text.endswith(("\n", "\t"))

    def run(self, look: Look, link: dict[str, str]) -> Element:
        """A new run. `link` has the attributes of the hyperlink that it lies in, if there is one."""
        parent = self.open(look)
        if self.space and not self.is_line_empty:
            add_text(self._styled_run(parent, self.space), " ")
        self.space, self.is_line_empty = None, False
        if link:
            if dict(parent[-1].attrib) != link:
                add(parent, "hyperlink").attrib.update(link)
            parent = parent[-1]
        return self._styled_run(parent, look)

    def _styled_run(self, parent: Element, look: Look) -> Element:
        run = add(parent, "r")
        # A run has one style only, so emphasis is set directly, as Word's own buttons set it.
        settings = {
            "rStyle": look.character and self.styles.id(look.character),
            "b": look.bold and 1,
            "i": look.italic and 1,
            "strike": look.strike and 1,
            "u": look.underline and "single",
            "vertAlign": look.script,
        }
        if any(settings.values()):
            properties = add(run, "rPr")
            for tag in filter(settings.get, settings):
                add(properties, tag, val=settings[tag])
        return run

    def open(self, look: Look) -> Element:
        """The paragraph that is being written, which is begun if there is none."""
        if self.paragraph is None:
            style, numbering = self.marker or (look.paragraph, None)
            follows_table = self._ends_in_a_table()
            self.paragraph = self._append("p")
            properties = add(self.paragraph, "pPr")
            add(properties, "pStyle", val=self.styles.id(style, look.frame))
            if self.page_break:
                add(properties, "pageBreakBefore")
            if numbering:
                numbered = add(properties, "numPr")
                add(numbered, "ilvl", val=numbering[1])
                add(numbered, "numId", val=numbering[0])
            # A table has no space after it, and a heading brings its own.
            if follows_table and "Heading" not in style:
                properties.spacing_before = SPACE_AFTER_TABLE
            self.marker, self.page_break = None, False
        while self.bookmarks:
            identifier, name = self.bookmarks.pop(0)
            add(self.paragraph, "bookmarkStart", id=identifier, name=name)
            add(self.paragraph, "bookmarkEnd", id=identifier)
        return self.paragraph

    def close(self) -> None:
        """End the paragraph, without the line breaks at its end."""
        while self.paragraph is not None and (run := self.paragraph[-1]).tag == qn("w:r"):
            if len(run) == 0 or run[-1].tag != qn("w:br"):
                break
            run.remove(run[-1])
        self.paragraph, self.space, self.is_line_empty = None, None, True

    def table(self, look: Look) -> Element:
        """A new table, after a paragraph where one is needed. Word joins two tables that touch."""
        self.close()
        if self._ends_in_a_table() or self.page_break or self.marker:
            self.open(Look("Table Gap", frame=look.frame))
            self.close()
        return self._append("tbl")

    def finish(self, look: Look) -> None:
        """A cell must end in a paragraph."""
        self.close()
        if not self.blocks or self._ends_in_a_table() or self.bookmarks:
            self.open(look)

    def keep_together(self, start: int, *, with_next: bool) -> None:
        """Keep the blocks from the one numbered `start` on one page."""
        lines = [line for block in self.blocks[start:] for line in block.findall(qn("w:tr")) or [block]]
        for line in lines if with_next else lines[:-1]:
            keep_with_next(line)

    def _ends_in_a_table(self) -> bool:
        return bool(self.blocks) and self.blocks[-1].tag == qn("w:tbl")

    def _append(self, tag: str) -> Element:
        self.blocks.append(add(self.parent, tag))
        return self.blocks[-1]


def keep_with_next(paragraph_or_row: Element) -> None:
    for properties in paragraph_or_row.iter(qn("w:pPr")):
        if properties.find(qn("w:keepNext")) is None:
            properties.insert(1, add(properties, "keepNext"))
