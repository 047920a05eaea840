"""The Word styles. A house style of the same name is used instead, unless the style marks a result."""

import re
from dataclasses import dataclass, replace
from itertools import compress

from docx.document import Document
from docx.oxml.ns import qn
from docx.shared import Length

from reportgen.render.templating import readable_on_white
from reportgen.render.word.elements import POINT, Element, add
from reportgen.render.word.numbering import DEEPEST_LIST, LIST_INDENT, Numbering

LANGUAGE = "en-GB"
TABLE_POINTS = 8.5
# The space at each side of a cell's text, in twips.
CELL_MARGIN = 70
# The extra space, in points, between a column of numbers and the text to its right.
AFTER_NUMBER = 5
SINGLE_SPACING = 240

INK, GREY, RULE, PALE = "1C2530", "5A6572", "D5DAE1", "F1F3F6"
GREEN, AMBER, BROWN, RED = "17603A", "E0A030", "6F4300", "B3261E"
# This stands for `report.accent`.
ACCENT = "accent"


@dataclass(frozen=True)
class Style:
    """Lengths are in points. What is not set comes from the style `base`."""

    base: str | None = "Normal"
    kind: str = "paragraph"
    font: str | None = None
    size: float | None = None
    bold: bool | None = None
    italic: bool = False
    underline: bool = False
    colour: str | None = None
    fill: str | None = None
    # The space before and after a paragraph.
    space: tuple[float, float] | None = None
    indent: float = 0
    align: str | None = None
    # Each border's side, width and colour, in the order of `_SIDES`.
    borders: tuple[tuple[str, float, str], ...] = ()
    line: str = "single"
    keep_with_next: bool = False
    keep_lines: bool = False
    outline_level: int | None = None
    # "bullet" or "decimal", and the depth of the list.
    marker: tuple[str, int] | None = None
    # The leader of a tab stop at the right margin.
    right_tab: str | None = None
    has_header_rule: bool = False


def _heading(level: int, size: float, before: float, colour: str) -> Style:
    style = Style(size=size, bold=True, colour=colour, space=(before, 3), outline_level=level - 1)
    return replace(style, keep_with_next=True, keep_lines=True)


def list_style(kind: str, depth: int) -> str:
    """Word's own name for a list's style, such as "List Bullet 2"."""
    return f"List {kind} {min(depth, DEEPEST_LIST)}".removesuffix(" 1")


_DEPTHS = range(1, DEEPEST_LIST + 1)
_TEXT = Style(None, "character")
_TABLE = Style(None, "table")
_SIDES = ("top", "left", "bottom", "right", "insideH", "insideV")
_RULED = (("bottom", 0.5, RULE), ("insideH", 0.5, RULE))

STYLES = {
    "Normal": Style(None, font="Calibri", size=10, colour=INK),
    "Body Text": Style(space=(0, 5)),
    "Lead": Style("Body Text", size=10.5, keep_lines=True),
    "Small Text": Style("Body Text", size=9, colour=GREY),
    "Frame Label": Style("Small Text", bold=True, space=(6, 3), keep_with_next=True),
    "Quote": Style("Body Text", italic=True, indent=18),
    "Code Block": Style(font="Consolas", size=7.5, space=(0, 4)),
    "Horizontal Line": Style(size=3, space=(0, 6), borders=(("bottom", 0.5, RULE),)),
    "Definition Term": Style(bold=True, keep_with_next=True),
    "Definition": Style("Body Text", indent=18),
    "Title": Style(size=22, bold=True, colour=ACCENT, space=(10, 6), keep_with_next=True),
    "Heading 1": replace(_heading(1, 14, 16, ACCENT), space=(16, 5), borders=(("bottom", 1, ACCENT),)),
    "Heading 2": _heading(2, 11.5, 10, ACCENT),
    **{f"Heading {level}": _heading(level, 10, 8, INK) for level in (3, 4, 5)},
    # A table of contents lists Heading 1 by name, and so leaves these two out.
    "Summary Heading": Style("Heading 2", outline_level=0),
    "TOC Heading": Style("Heading 1", outline_level=9, keep_with_next=True),
    "TOC 1": Style(space=(0, 2), right_tab="dot"),
    "Masthead": Style(size=10.5, colour=GREY, borders=(("bottom", 2.25, ACCENT),), right_tab="none"),
    "Run Footer": Style(size=8, colour=GREY, space=(0, 0), align="left", right_tab="none"),
    "Figure": Style(space=(4, 0), align="center"),
    "Caption": Style(size=9, colour=GREY, space=(5, 5), keep_lines=True),
    **{list_style("Bullet", depth): Style(space=(0, 3), marker=("bullet", depth)) for depth in _DEPTHS},
    **{list_style("Number", depth): Style(space=(0, 3), marker=("decimal", depth)) for depth in _DEPTHS},
    **{list_style("Continue", depth): Style(space=(0, 3), indent=LIST_INDENT * depth) for depth in _DEPTHS},
    "Table Text": Style(size=TABLE_POINTS, space=(1.5, 1.5), align="left"),
    "Table Number": Style("Table Text", align="right"),
    "Table Label": Style("Table Text", colour=GREY),
    "Table Heading": Style("Table Text", bold=True),
    "Table Number Heading": Style("Table Heading", align="right"),
    "Table Indented": Style("Table Text", indent=AFTER_NUMBER),
    "Table Indented Heading": Style("Table Heading", indent=AFTER_NUMBER),
    "Table Centred": Style("Table Text", align="center"),
    "Table Centred Heading": Style("Table Heading", align="center"),
    "Table Gap": Style(size=3, space=(0, 0)),
    "Tile Text": Style("Table Text", colour=GREY, space=(0, 0)),
    "Tile Value": Style("Tile Text", size=18, bold=True, colour=ACCENT, space=(0, 0)),
    "Tile Words": Style("Tile Value", size=12, space=(4, 3)),
    "Hyperlink": replace(_TEXT, colour=ACCENT, underline=True),
    "Cross-reference": replace(_TEXT, colour=ACCENT),
    "Code": replace(_TEXT, font="Consolas", size=8.5),
    "Muted": replace(_TEXT, colour=GREY),
    "Quoted Metric": replace(_TEXT, fill="E1E7EE"),
    "Badge": replace(_TEXT, size=8.5, bold=True, colour="39434F", fill="E4E8ED"),
    "Badge Pass": Style("Badge", "character", colour=GREEN, fill="DCEFE3"),
    "Badge Caution": Style("Badge", "character", colour=BROWN, fill="FBE9C8"),
    "Badge Fail": Style("Badge", "character", colour="FFFFFF", fill=RED),
    "Answer": replace(_TEXT, size=15),
    "Answer Pass": Style("Answer", "character", colour=GREEN),
    "Answer Caution": Style("Answer", "character", colour=BROWN),
    "Answer Fail": Style("Answer", "character", colour=RED),
    "Report Table": replace(_TABLE, borders=_RULED, has_header_rule=True),
    "Report Facts": replace(_TABLE, borders=_RULED),
    "Report Grid": replace(_TABLE, borders=tuple((side, 0.5, GREY) for side in _SIDES)),
    "Report Tiles": replace(_TABLE, borders=(("insideV", 0.5, RULE),)),
}


def _bar(width: float, colour: str, fill: str | None = None) -> Style:
    return Style(borders=(("left", width, colour),), fill=fill)


def _box(colour: str, fill: str) -> Style:
    """A bar, and borders in the colour of the fill, which give the text some room."""
    borders = (("top", 0.5, fill), ("left", 4.5, colour), ("bottom", 0.5, fill), ("right", 0.5, fill))
    return Style(borders=borders, fill=fill, keep_lines=True)


def _sides(width: float, colour: str) -> Style:
    return Style(borders=(("left", width, colour), ("right", width, colour)))


# A frame marks a run of paragraphs and tables of any style. "Authored" is Body Text in that frame, and
# "Authored List Bullet" is List Bullet in it. Word shows no headings within a table cell in its navigation
# pane, and repeats no header rows there, so a frame is not a cell.
FRAMES = {
    "Finding": replace(_bar(2.25, "A9B2BD"), keep_lines=True),
    "Finding Caution": replace(_bar(2.25, AMBER), keep_lines=True),
    "Finding Serious": replace(_bar(2.25, RED), keep_lines=True),
    "Verdict": _box("7B8693", PALE),
    "Verdict Pass": _box(GREEN, "ECF6F0"),
    "Verdict Caution": _box(AMBER, "FDF6E8"),
    "Verdict Fail": _box(RED, "FBEFEE"),
    "Reading Guide": _box(PALE, PALE),
    "Authored": replace(_sides(1, "39434F"), line="dashed"),
    "Reviewer": _sides(1.5, GREY),
    "Opinion Approved": _sides(2.25, GREEN),
    "Opinion Conditions": _sides(2.25, "B9770E"),
    "Opinion Rejected": _sides(2.25, RED),
}
# A house style of such a name could hide a failure, a rejection, or who wrote a text.
_MARKS_A_RESULT = re.compile(
    rf"({'|'.join(FRAMES)}|Badge|Answer|Frame Label|Quoted Metric|Run Footer)( .*)?", re.IGNORECASE
)
# Word stores these of its own styles under a name in lower case.
_LOWER_CASE = ("Heading ", "Caption", "TOC 1")
_BUILT_IN = re.compile(r"Normal|Body Text|Quote|Title|Caption|Hyperlink|(Heading|TOC|List) .*")


class Styles:
    """Finds a style by its name, which is the same in every language of Word. Its id is not."""

    def __init__(self, document: Document, accent: str) -> None:
        self.root, self.numbering = document.styles.element, Numbering(document)
        self.accent = readable_on_white(accent).removeprefix("#").upper()
        page = document.sections[0]
        sides = (page.left_margin, page.right_margin, page.gutter)
        # The room for text, in twips.
        self.width = _room(page.page_width, *sides)
        self.height = _room(page.page_height, page.top_margin, page.bottom_margin)
        for style in self.root.style_lst:
            if _MARKS_A_RESULT.fullmatch(style.name_val or ""):
                self.root.remove(style)
        self.named = {(style.name_val or "").lower(): style for style in self.root.style_lst}
        for name in STYLES:
            self.id(name)
        languages = list(self.root.iter(qn("w:lang")))
        for language in languages or [_language_of(self.named["normal"])]:
            if not language.get(qn("w:val"), "").startswith("en"):
                language.set(qn("w:val"), LANGUAGE)
        # The report's headings bring their numbers, which its text refers to.
        for name in ("Title", *(name for name in STYLES if name.startswith("Heading"))):
            if self.numbering.of_style(heading := self.named[name.lower()]):
                self.numbering.remove_from(heading)

    def id(self, name: str, frame: str | None = None) -> str:
        style = STYLES[name]
        if frame:
            style = replace(FRAMES[frame], base=name, kind=style.kind)
            name = f"{frame} {name.removeprefix('Report ')}".removesuffix(" Body Text")
        # The document may use the name for a style of another kind.
        while name.lower() in self.named and self._kind(name) != style.kind:
            name += " (report)"
        if name.lower() not in self.named:
            self.named[name.lower()] = self._added(name, style)
        return str(self.named[name.lower()].styleId)

    def _kind(self, name: str) -> str:
        return str(self.named[name.lower()].get(qn("w:type"), "paragraph"))

    def new_list(self, name: str, start: int | None) -> tuple[int, int] | None:
        """The numbering and level for a list in this style, or None where the style itself is enough."""
        own = self.numbering.of_style(self.root.get_by_id(self.id(name)))
        if own and start is None:
            return None
        marker = STYLES[name].marker
        assert marker is not None
        return self.numbering.restarted(*(own or (self.numbering.define(*marker), 0)), start or 0)

    def _added(self, name: str, style: Style) -> Element:
        base = style.base and self.id(style.base)
        identifier = "".join(filter(str.isalnum, name))
        while self.root.get_by_id(identifier) is not None:
            identifier += "0"
        element = add(self.root, "style", type=style.kind, styleId=identifier)
        if name == "Normal" and not self.root.xpath("w:style[@w:type='paragraph'][@w:default]"):
            element.set(qn("w:default"), "1")
        if not _BUILT_IN.fullmatch(name):
            element.set(qn("w:customStyle"), "1")
        add(element, "name", val=name.lower() if name.startswith(_LOWER_CASE) else name)
        if base:
            add(element, "basedOn", val=base)
        if style.outline_level is not None:
            add(element, "next", val=self.id("Body Text"))
        if style.kind == "table":
            self._table_format(element, style)
            return element
        add(element, "qFormat")
        if style.kind == "paragraph":
            self._paragraph_format(add(element, "pPr"), style)
        self._text_format(add(element, "rPr"), style)
        return element

    def _paragraph_format(self, properties: Element, style: Style) -> None:
        for tag in compress(("keepNext", "keepLines"), (style.keep_with_next, style.keep_lines)):
            add(properties, tag)
        if style.marker:
            add(add(properties, "numPr"), "numId", val=self.numbering.define(*style.marker))
        if style.borders:
            self._borders(add(properties, "pBdr"), style)
        if style.fill:
            add(properties, "shd", val="clear", color="auto", fill=style.fill)
        if style.right_tab:
            add(add(properties, "tabs"), "tab", val="right", leader=style.right_tab, pos=self.width)
        if style.space:
            before, after = (round(points * POINT) for points in style.space)
            # A house style with a fixed line height would cut off large type.
            height = {"line": SINGLE_SPACING, "lineRule": "auto"} if style.size else {}
            add(properties, "spacing", before=before, after=after, **height)
        if style.indent:
            add(properties, "ind", left=round(style.indent * POINT))
        for tag, value in (("jc", style.align), ("outlineLvl", style.outline_level)):
            if value is not None:
                add(properties, tag, val=value)

    def _text_format(self, properties: Element, style: Style) -> None:
        if style.font:
            add(properties, "rFonts", ascii=style.font, hAnsi=style.font, cs=style.font)
        for tag, value in (
            ("b", style.bold and 1),
            ("i", style.italic and 1),
            ("color", style.colour and self._colour(style.colour)),
            ("sz", style.size and round(2 * style.size)),
            ("u", style.underline and "single"),
        ):
            if value:
                add(properties, tag, val=value)
        if style.fill and style.kind == "character":
            add(properties, "shd", val="clear", color="auto", fill=style.fill)

    def _table_format(self, element: Element, style: Style) -> None:
        properties = add(element, "tblPr")
        self._borders(add(properties, "tblBorders"), style)
        if style.base is None:
            margins = add(properties, "tblCellMar")
            for side in ("left", "right"):
                add(margins, side, w=CELL_MARGIN, type="dxa")
            cells = add(add(element, "tblStylePr", type="firstRow"), "tcPr")
            if style.has_header_rule:
                self._borders(add(cells, "tcBorders"), replace(_TABLE, borders=(("bottom", 0.75, INK),)))
            add(cells, "vAlign", val="bottom")

    def _borders(self, parent: Element, style: Style) -> None:
        for side, width, colour in style.borders:
            gap = 0 if style.kind == "table" else 5 if style.fill or side in ("left", "right") else 2
            add(parent, side, val=style.line, sz=round(8 * width), space=gap, color=self._colour(colour))

    def _colour(self, colour: str) -> str:
        return self.accent if colour == ACCENT else colour


def _language_of(style: Element) -> Element:
    properties = style.get_or_add_rPr()
    return properties.insert_element_before(
        add(properties, "lang"), "w:eastAsianLayout", "w:specVanish", "w:oMath"
    )


def _room(whole: Length | None, *margins: Length | None) -> int:
    assert whole is not None
    return whole.twips - sum(abs(margin.twips) for margin in margins if margin)
