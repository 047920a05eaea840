"""Looking at figures and pages as a reader would: nothing clipped, overlapping or off the page."""

import subprocess
from itertools import combinations
from xml.etree import ElementTree

from matplotlib.text import Text

from reportgen.render import fonts
from reportgen.render.figures.painting import painted
from reportgen.render.html import report_draft
from tests.support import program


def drawn_texts(picture, fallbacks=()):
    """Each text that the figure really draws, with its box in pixels, and the figure's own box."""
    seen, draw = {}, Text.draw

    def noting(text, renderer):
        # The upright box round a slanted label says little about where its letters are.
        if text.get_visible() and text.get_text().strip() and text.get_rotation() % 90 == 0:
            seen[text] = (text.get_text(), text.get_window_extent(renderer))
        draw(text, renderer)

    with painted(picture, fallbacks) as figure:
        Text.draw = noting
        try:
            figure.canvas.draw()
        finally:
            Text.draw = draw
        return list(seen.values()), figure.bbox


def label_faults(source, fallbacks=()):
    """Every clipped or overlapping label in one picture, and all its texts."""
    texts, frame = drawn_texts(source, fallbacks)
    # A text's box includes the blank room above and below its letters.
    boxes = [(text, box.padded(-0.5, -min(box.height, box.width, 26) / 5)) for text, box in texts]
    where = f"{source.width} inches wide, with {[text for text, _ in texts[:3]]}"
    faults = [
        f"{where}: {text!r} is clipped"
        for text, box in boxes
        if box.x0 < -1 or box.y0 < -1 or box.x1 > frame.x1 + 1 or box.y1 > frame.y1 + 1
    ]
    faults += [
        f"{where}: {first!r} overlaps {second!r}"
        for (first, one), (second, other) in combinations(boxes, 2)
        if one.fully_overlaps(other)
    ]
    return faults, {text for text, _ in texts}


def figure_faults(report):
    """The same for all the report's figures, as a page and a phone show them."""
    draft = report_draft(report)
    faults, shown = list(draft.failures), set()
    for source in draft.shown.values():
        found, texts = label_faults(source, fonts.coverage(report.texts).fallbacks)
        faults, shown = faults + found, shown | texts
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
