"""A page's tables, read back from its markup, so that what is added to them serves any template's."""

import html
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

_TABLE = re.compile(r"<table\b([^>]*)>((?:(?!<table\b).)*?)</table>", re.DOTALL)
_CAPTION = re.compile(r"<caption\b[^>]*>(.*?)</caption>", re.DOTALL)
_ROW = re.compile(r"<tr\b[^>]*>(.*?)</tr>", re.DOTALL)
_CELL = re.compile(r"<t[dh]\b([^>]*)>(.*?)</t[dh]>", re.DOTALL)
_LINE_END = re.compile(r"<br>|</?(?:div|p|li)\b[^>]*>")
_TAG = re.compile(r"<[^>]*>")


@dataclass(frozen=True)
class Cell:
    attributes: str = ""
    markup: str = ""

    @cached_property
    def lines(self) -> list[str]:
        texts = (html.unescape(_TAG.sub("", line)) for line in _LINE_END.split(self.markup))
        return [" ".join(text.split()) for text in texts if text.strip()]

    @property
    def text(self) -> str:
        return " ".join(self.lines)

    @property
    def is_right_aligned(self) -> bool:
        return 'class="r' in self.attributes


@dataclass(frozen=True)
class Grid:
    """A table with one row of headers. `attributes` and `markup` are those of its element."""

    attributes: str
    markup: str
    caption: str
    headers: list[Cell]
    columns: list[list[Cell]]

    def element(self, attributes: str = "", columns: str = "") -> str:
        """Its markup again, with more attributes and a group of `columns`."""
        markup = self.markup.replace("<thead", f"{columns}<thead", 1)
        return f"<table{self.attributes}{attributes}>{markup}</table>"


def each_table(page: str, rewrite: Callable[[Grid], str]) -> str:
    """The page with each table of data rewritten. Lists of facts and forms to fill in are no such tables."""

    def parse(found: re.Match[str]) -> str:
        if "<thead" not in found[2] or "signatures" in found[1]:
            return found[0]
        headers, *rows = [_cells(row) for row in _ROW.findall(found[2])] or [[]]
        columns = [[row[at] if at < len(row) else Cell() for row in rows] for at in range(len(headers))]
        caption = Cell(markup="".join(_CAPTION.findall(found[2]))).text
        return rewrite(Grid(found[1], found[2], caption, headers, columns)) if headers else found[0]

    return _TABLE.sub(parse, page)


def _cells(row: str) -> list[Cell]:
    """A row's cells, with a blank for each further column that one spans."""
    cells = []
    for attributes, markup in _CELL.findall(row):
        span = re.search(r'colspan="(\d+)"', attributes) if "colspan" in attributes else None
        cells += [Cell(attributes, markup), *[Cell()] * (int(span[1]) - 1 if span else 0)]
    return cells
