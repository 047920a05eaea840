"""One walk through the page, which writes each element as `rules` asks."""

import logging
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count, takewhile
from urllib.parse import quote, unquote

from cssselect2 import ElementWrapper
from docx.document import Document
from docx.opc.constants import RELATIONSHIP_TYPE as RELATION
from docx.oxml.ns import qn
from docx.shared import Pt
from docx.text.paragraph import Paragraph

from reportgen.render.word import grid
from reportgen.render.word.elements import POINT, Element, add, begin_field, end_field
from reportgen.render.word.flow import Flow, keep_with_next
from reportgen.render.word.pictures import inline_picture
from reportgen.render.word.rules import Layout, Look, styled
from reportgen.render.word.styles import CELL_MARGIN, Styles, list_style

logger = logging.getLogger(__name__)

SVG_LOGO = "Word files leave out an SVG logo. Give report.logo as a PNG or JPEG file."
ADD_PAGE_NUMBERS = "To add page numbers, right-click the contents and update them."
# Word fetches no hyperlink unless it is clicked. It calls a file damaged if an address is malformed.
_WEB_ADDRESS = re.compile(
    r"https?://\w[\w-]*(\.\w[\w-]*)*(:\d{1,4})?([/?#].*)?|mailto:[\w.+-]+@[\w.-]+", re.A
)
CONTENTS_TAB = Pt(22)
# The share of a page's height that a picture may take, which leaves room for its caption.
TALLEST_PICTURE = 0.85
# A house header's drawings have numbers of their own.
FIRST_PICTURE = 100_001


@dataclass(frozen=True)
class Row:
    cells: list[ElementWrapper]
    look: Look
    height: int = 0
    is_header: bool = False
    # The elements whose bookmarks go into the first cell.
    anchors: tuple[ElementWrapper, ...] = ()


class Body:
    def __init__(self, document: Document, styles: Styles, page: ElementWrapper) -> None:
        self.document, self.styles, self.page = document, styles, page
        self.flow = Flow(document.element.body, styles, styles.width, [])
        # The attributes of the hyperlink, and the lists, that the current element lies in.
        self.hyperlink: dict[str, str] = {}
        self.lists: list[tuple[str, tuple[int, int] | None]] = []
        # The elements that have been written as cells.
        self.cells: set[Element] = set()
        self.picture_numbers = count(FIRST_PICTURE)
        elements = list(page.etree_element.iter())
        linked = {unquote(element.get("href", "")) for element in elements}
        anchors = (anchor for element in elements if f"#{(anchor := element.get('id'))}" in linked)
        # A name that begins with an underscore is hidden from Word's list of bookmarks.
        self.bookmarks = {anchor: (number, f"_Ref{number:06}") for number, anchor in enumerate(anchors, 1)}
        self.unplaced = dict(self.bookmarks)

    def write(self) -> None:
        self.element(self.page, Look())
        self.flow.finish(Look("Table Gap"))
        body = self.flow.parent
        body.append(body.sectPr)
        # A link to something hidden is plain text.
        lost = {name for _, name in self.unplaced.values()}
        for link in body.xpath(".//w:hyperlink[@w:anchor]"):
            if link.get(qn("w:anchor")) in lost:
                for run in list(link):
                    link.addprevious(run)
                link.getparent().remove(link)

    def element(self, node: ElementWrapper, outer: Look) -> None:
        look, layout = styled(node, outer)
        if layout.role == "hidden" or node.etree_element in self.cells:
            return
        flow, start = self.flow, len(self.flow.blocks)
        flow.page_break |= layout.page_before
        self._bookmark(node)
        getattr(self, layout.role)(node, look, layout)
        if layout.keep_together or layout.keep_with_next:
            flow.keep_together(start, with_next=layout.keep_with_next)

    def _bookmark(self, node: ElementWrapper) -> None:
        if node.id in self.unplaced:
            self.flow.bookmarks.append(self.unplaced.pop(node.id))

    def inline(self, node: ElementWrapper, look: Look, layout: Layout) -> None:
        self.flow.literal(layout.before, look, self.hyperlink)
        for child in _content(node):
            if isinstance(child, str):
                self.flow.text(child, look, self.hyperlink)
            else:
                self.element(child, look)
        self.flow.literal(layout.after, look, self.hyperlink)

    def block(self, node: ElementWrapper, look: Look, layout: Layout) -> None:
        self.flow.close()
        self.inline(node, look, layout)
        self.flow.close()

    def line_break(self, node: ElementWrapper, look: Look, layout: Layout) -> None:
        self.flow.literal("\n", look, {})

    def link(self, node: ElementWrapper, look: Look, layout: Layout) -> None:
        address, outer = node.etree_element.get("href").strip(), self.hyperlink
        if address.startswith("#") and (bookmark := self.bookmarks.get(unquote(address[1:]))):
            self.hyperlink = {qn("w:anchor"): bookmark[1]}
        elif _WEB_ADDRESS.fullmatch(address):
            address = quote(address, safe="%/:?#@!$&'()*+,;=")
            self.hyperlink = {qn("r:id"): self.document.part.relate_to(address, RELATION.HYPERLINK, True)}
        else:
            look = replace(look, character=None)
        self.inline(node, look, layout)
        self.hyperlink = outer

    def listing(self, node: ElementWrapper, look: Look, layout: Layout) -> None:
        if self.flow.marker:
            # The item that holds this list has no text of its own, and keeps its marker all the same.
            self.flow.open(look)
        is_ordered, start = node.local_name == "ol", node.etree_element.get("start", "")
        first = int(start) if re.fullmatch(r"[0-9]{1,9}", start) else 1
        style = list_style("Number" if is_ordered else "Bullet", len(self.lists) + 1)
        self.lists.append((style, self.styles.new_list(style, first if is_ordered else None)))
        self.block(node, look, layout)
        self.lists.pop()

    def item(self, node: ElementWrapper, look: Look, layout: Layout) -> None:
        self.flow.close()
        self.flow.marker = self.lists[-1] if self.lists else (list_style("Bullet", 1), None)
        look = replace(look, paragraph=list_style("Continue", len(self.lists) or 1))
        self.inline(node, look, layout)
        if self.flow.marker:
            self.flow.open(look)
        self.flow.close()

    def contents(self, node: ElementWrapper, look: Look, layout: Layout) -> None:
        """A TOC field, whose result is the page's own contents.

        Only the program that lays the pages out knows their numbers, so there are none until it is updated.
        """
        start = len(self.flow.blocks)
        self.block(node, look, layout)
        style = self.styles.id("TOC 1")
        entries = [
            block for block in self.flow.blocks[start:] if block.xpath("w:pPr/w:pStyle/@w:val") == [style]
        ]
        for entry in entries:
            # Without it, a house style's tab stop for page numbers would take the title.
            Paragraph(entry, self.document).paragraph_format.tab_stops.add_tab_stop(CONTENTS_TAB)
        if entries:
            first = entries[0]
            content = first[1:]
            begin_field(first, r'TOC \o "1-1" \h \z')
            first.extend(content)
            note = replace(look, paragraph="Small Text")
            self.flow.literal(ADD_PAGE_NUMBERS, note, {})
            self.flow.close()
            end_field(self.flow.open(replace(look, paragraph="Table Gap")))
            self.flow.close()

    def figure(self, node: ElementWrapper, look: Look, layout: Layout) -> None:
        self.flow.close()
        self.picture(node, look, layout)
        self.flow.close()

    def logo(self, node: ElementWrapper, look: Look, layout: Layout) -> None:
        if not self._embed(node, look, layout):
            logger.warning(SVG_LOGO)

    def picture(self, node: ElementWrapper, look: Look, layout: Layout) -> None:
        if not self._embed(node, look, layout):
            words = node.etree_element.get("alt") or " ".join(node.etree_element.itertext())
            logger.warning(
                "The Word file has a note in place of a picture that is not an embedded PNG or JPEG."
            )
            note = f"[A picture that Word cannot show{': ' * bool(words.strip())}{words.strip()}]"
            self.flow.text(note, look, self.hyperlink)

    def _embed(self, node: ElementWrapper, look: Look, layout: Layout) -> bool:
        room = self.flow.width
        box = (room, round(TALLEST_PICTURE * self.styles.height))
        if layout.box:
            box = (layout.box[0] * POINT, layout.box[1] * POINT)
        picture = inline_picture(self.document, node, room, box, next(self.picture_numbers))
        if picture is not None:
            self.flow.literal(layout.before, look, {})
            add(self.flow.run(look, self.hyperlink), "drawing").append(picture)
            # A house style with a fixed line height would cut the picture off.
            Paragraph(self.flow.open(look), self.document).paragraph_format.line_spacing = 1.0
        return picture is not None

    def tiles(self, node: ElementWrapper, look: Look, layout: Layout) -> None:
        """A table with the labels in a row of their own, so that the values stand level."""
        tiles = self._parts(node, look, ("div",))
        labels = [label for tile in tiles if (label := tile.query(".label"))]
        heading = [Row(labels, look, is_header=True)] if len(labels) == len(tiles) else []
        self._table([*heading, Row(tiles, look)], look, layout)

    def table(self, node: ElementWrapper, look: Look, layout: Layout) -> None:
        rows: list[Row] = []
        groups = self._parts(node, look, ("thead", "tbody", "tfoot"))
        for group in sorted(groups, key=lambda group: group.local_name == "tfoot"):
            group_look, _ = styled(group, look)
            for row in self._parts(group, look, ("tr",)):
                row_look, row_layout = styled(row, group_look)
                cells = self._parts(row, look, ("td", "th"))
                is_header = group.local_name == "thead" or all(cell.local_name == "th" for cell in cells)
                rows.append(Row(cells, row_look, row_layout.height, is_header, (group, row)))
        self._table(rows, look, layout)

    def _parts(self, node: ElementWrapper, look: Look, tags: Collection[str]) -> list[ElementWrapper]:
        """The children with these tags. Any other content, such as a caption, is written before the table."""
        parts = []
        for child in _content(node):
            if isinstance(child, str):
                self.flow.text(child, look, self.hyperlink)
            elif child.local_name not in tags:
                self.element(child, look)
            elif styled(child, look)[1].role != "hidden":
                parts.append(child)
        return parts

    def _table(self, rows: Sequence[Row], look: Look, layout: Layout) -> None:
        places = grid.places([row.cells for row in rows])
        if not any(places):
            return
        widths = grid.column_widths(places, layout.columns, self.flow.width)
        headers = len(list(takewhile(lambda row: row.is_header, rows[:-1])))
        table = self.flow.table(look)
        properties = add(table, "tblPr")
        add(properties, "tblStyle", val=self.styles.id(look.table, look.frame))
        # In fiftieths of a per cent, so that the table follows a change of margins.
        add(properties, "tblW", w=5000, type="pct")
        add(
            properties,
            "tblLook",
            val="0620" if headers else "0600",
            firstRow=int(headers > 0),
            noHBand=1,
            noVBand=1,
        )
        columns = add(table, "tblGrid")
        for width in widths:
            add(columns, "gridCol", w=width)
        for index, (row, cells) in enumerate(zip(rows, places, strict=True)):
            line = self._row(table, row, cells, widths, is_header=index < headers)
            # No page ends in the header or the first row, and none begins with the last row alone.
            if index < len(rows) - 1 and (index <= headers or index == len(rows) - 2):
                keep_with_next(line)

    def _row(
        self, table: Element, row: Row, cells: Sequence[grid.Place], widths: Sequence[int], *, is_header: bool
    ) -> Element:
        line = add(table, "tr")
        properties = add(line, "trPr")
        # Word would cut off a row that may not split and is taller than a page.
        if not any(grid.may_fill_a_page(place, widths) for place in cells):
            add(properties, "cantSplit")
        if row.height:
            add(properties, "trHeight", val=row.height * POINT)
        if is_header:
            add(properties, "tblHeader")
        for anchor in row.anchors:
            self._bookmark(anchor)
        outer, lists, look = self.flow, self.lists, replace(row.look, paragraph="Table Text", frame=None)
        for place in cells:
            width = sum(widths[place.column : place.column + place.span])
            cell = add(line, "tc")
            properties = add(cell, "tcPr")
            add(properties, "tcW", w=width, type="dxa")
            if place.span > 1:
                add(properties, "gridSpan", val=place.span)
            if place.merge:
                add(properties, "vMerge", val=place.merge)
            room = max(width - 2 * CELL_MARGIN, POINT * POINT)
            self.flow, self.lists = Flow(cell, self.styles, room, outer.bookmarks), []
            for node in place.nodes:
                self.element(node, look)
                self.cells.add(node.etree_element)
                self.flow.close()
            self.flow.finish(look)
        self.flow, self.lists = outer, lists
        return line


def _content(node: ElementWrapper) -> Iterator[str | ElementWrapper]:
    """An element's texts and children, in order."""
    yield node.etree_element.text or ""
    children = node.iter_children()
    for child in node.etree_element:
        # A comment's tag is not a string.
        if isinstance(child.tag, str):
            yield next(children)
        yield child.tail or ""
