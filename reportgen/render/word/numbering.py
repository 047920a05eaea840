"""The bullets and numbers of lists."""

from docx.document import Document
from docx.oxml.ns import qn

from reportgen.render.word.elements import POINT, Element, add

# Word has list styles of five depths.
DEEPEST_LIST = 5
LIST_INDENT = 18


class Numbering:
    def __init__(self, document: Document) -> None:
        self.root: Element = document.part.numbering_part.element

    def define(self, kind: str, depth: int) -> int:
        """Add a list of one level, whose `kind` is "bullet" or "decimal", and return its id."""
        taken = map(int, self.root.xpath("w:abstractNum/@w:abstractNumId"))
        identifier = max(taken, default=0) + 1
        definition = add(self.root, "abstractNum", abstractNumId=identifier)
        self.root.insert_element_before(definition, "w:num", "w:numIdMacAtCleanup")
        add(definition, "multiLevelType", val="singleLevel")
        level = add(definition, "lvl", ilvl=0)
        add(level, "start", val=1)
        add(level, "numFmt", val=kind)
        add(level, "lvlText", val="%1." if kind == "decimal" else "•" if depth % 2 else "–")
        add(level, "lvlJc", val="left")
        add(add(level, "pPr"), "ind", left=LIST_INDENT * POINT * depth, hanging=LIST_INDENT * POINT)
        return int(self.root.add_num(identifier).numId)

    def of_style(self, style: Element) -> tuple[int, int] | None:
        """The id and level of the list to which a style's paragraphs belong."""
        identifiers = style.xpath("w:pPr/w:numPr/w:numId/@w:val")
        if not identifiers or not self.root.xpath(f"w:num[@w:numId={int(identifiers[0])}]"):
            return None
        return int(identifiers[0]), int(next(iter(style.xpath("w:pPr/w:numPr/w:ilvl/@w:val")), 0))

    def restarted(self, identifier: int, level: int, start: int) -> tuple[int, int]:
        """A new list that looks like the given one, and counts from `start`."""
        new = self.root.add_num(self.root.num_having_numId(identifier).abstractNumId.val)
        new.add_lvlOverride(level).add_startOverride(start)
        return int(new.numId), level

    def remove_from(self, style: Element) -> None:
        style.pPr.remove(style.pPr.numPr)
        for link in list(self.root.iter(qn("w:pStyle"))):
            if link.get(qn("w:val")) == style.styleId:
                link.getparent().remove(link)
