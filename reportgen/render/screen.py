"""What a browser gets beyond the printed page: figures' numbers, pictures for a phone, and CSV files."""

import re
from collections.abc import Mapping
from itertools import count
from typing import Any

from markupsafe import Markup

from reportgen.render.column_widths import fits_a_phone
from reportgen.render.downloads import EXACT, csv_uri
from reportgen.render.grid import Grid, each_table
from reportgen.render.picture import Drawing

_FIGURE = re.compile(r"<figure\b.*?</figure>", re.DOTALL)
_IMAGE = re.compile(r'<img\b[^>]*?\bsrc="(picture:\d+)"[^>]*>')
_NAME = re.compile(r"(?:Table|Figure) S?\d+")


def for_a_screen(draft: str, drawings: Mapping[str, Drawing], controls: Any) -> str:
    """The finished page. `drawings` are by their stand-ins, and `controls` are the macros to use."""
    unnamed = count(1)

    def figure(found: re.Match[str]) -> str:
        tables = [table for image in _IMAGE.findall(found[0]) for table in drawings[image]["tables"]]
        if not _IMAGE.search(found[0]):
            return found[0]
        name = _NAME.search(found[0].rpartition("<figcaption")[2])
        numbers = str(controls.numbers(name[0] if name else "Figure", tables))
        # A caption must be its figure's last child.
        return re.sub(r"(?=<figcaption|</figure>)", lambda _: numbers, found[0], count=1)

    def image(found: re.Match[str]) -> str:
        drawing = drawings[found[1]]
        return str(controls.drawing(Markup(found[0].replace(found[1], drawing["src"])), drawing))

    def table(grid: Grid) -> str:
        name = found[0] if (found := _NAME.match(grid.caption)) else "Numbers"
        file = name if name.startswith("Table") else f"{name} {next(unnamed)}"
        labels = "" if fits_a_phone(grid) else str(controls.stacked([cell.text for cell in grid.headers]))
        return grid.element(labels) + str(controls.download(name, file, csv_uri(grid)))

    page = EXACT.sub("", each_table(_FIGURE.sub(figure, draft), table))
    return _IMAGE.sub(image, page)
