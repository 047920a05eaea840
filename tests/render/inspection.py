"""Looking at figures and pages as a reader would: nothing clipped, overlapping or off the page."""

import subprocess
from collections.abc import Mapping
from itertools import combinations
from xml.etree import ElementTree

from matplotlib.text import Text

from reportgen.render import fonts
from reportgen.render.drawing import drawn
from reportgen.render.html import section_views
from reportgen.render.picture import Picture
from tests.support import program


def pictures_in(view):
    if isinstance(view, Picture):
        yield view
    elif isinstance(view, Mapping | list | tuple):
        for item in view.values() if isinstance(view, Mapping) else view:
            yield from pictures_in(item)


def drawn_texts(picture, fallbacks=()):
    """Each text that the figure really draws, with its box in pixels, and the figure's own box."""
    seen, draw = {}, Text.draw

    def noting(text, renderer):
        # The upright box round a slanted label says little about where its letters are.
        if text.get_visible() and text.get_text().strip() and text.get_rotation() % 90 == 0:
            seen[text] = (text.get_text(), text.get_window_extent(renderer))
        draw(text, renderer)

    with drawn(picture, fallbacks) as figure:
        Text.draw = noting
        try:
            figure.canvas.draw()
        finally:
            Text.draw = draw
        return list(seen.values()), figure.bbox


def figure_faults(report):
    """Every clipped or overlapping label in the report's figures, and all the texts in them."""
    views, crashed = section_views(report)
    faults, shown = [f"the section {name} crashed" for name in crashed], set()
    for picture in pictures_in(views):
        texts, frame = drawn_texts(picture, fonts.coverage(report.texts).fallbacks)
        where = f"{picture.draw.__module__}.{picture.draw.__name__}"
        shown |= {text for text, _ in texts}
        # A text's box includes the blank room above and below its letters.
        boxes = [(text, box.padded(-0.5, -min(box.height, box.width, 26) / 5)) for text, box in texts]
        faults += [
            f"{where}: {text!r} is clipped"
            for text, box in boxes
            if box.x0 < -1 or box.y0 < -1 or box.x1 > frame.x1 + 1 or box.y1 > frame.y1 + 1
        ]
        faults += [
            f"{where}: {first!r} overlaps {second!r}"
            for (first, one), (second, other) in combinations(boxes, 2)
            if one.fully_overlaps(other)
        ]
    return faults, shown


def pdf_pages(path):
    """The text of each page."""
    text = subprocess.run(
        [program("pdftotext"), path, "-"], capture_output=True, text=True, check=True
    ).stdout
    return [" ".join(page.split()) for page in text.split("\f")[:-1]]


def words_in_margins(path):
    """The words that reach into the 20 mm at the left or right of a page."""
    command = [program("pdftotext"), "-bbox", path, "-"]
    root = ElementTree.fromstring(subprocess.run(command, capture_output=True, check=True).stdout)
    margin = 19.5 / 25.4 * 72
    return [
        word.text
        for page in root.findall(".//{*}page")
        for word in page
        if float(word.get("xMin")) < margin or float(word.get("xMax")) > float(page.get("width")) - margin
    ]
