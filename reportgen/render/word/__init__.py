"""From a finished page to a Word file. This package needs the `docx` extra.

`rules` gives each element of the page its styles, `styles` defines them, and `body` writes the elements into
the empty document that `blank` makes.
"""

import io
from base64 import b64decode
from datetime import datetime

import tinyhtml5
from cssselect2 import ElementWrapper

from reportgen.printable import xml_text
from reportgen.render.paper import printed_parts
from reportgen.render.word import blank
from reportgen.render.word.body import Body
from reportgen.render.word.footers import add_run_footer
from reportgen.render.word.styles import LANGUAGE, Styles
from reportgen.results import Report


def docx_bytes(html: str, created: datetime, report: Report) -> bytes:
    """The parts of the page that the PDF has, with the run's paper size, colour and house styles."""
    look, run_id = report.config["report"], report.provenance["run_id"]
    name = " ".join(xml_text(report.config["title"]).split())
    house = report.branding.get("word_styles")
    document = blank.like(io.BytesIO(b64decode(house))) if house else blank.plain(look["paper"])
    styles = Styles(document, look["accent"])
    page = ElementWrapper.from_html_root(tinyhtml5.parse(xml_text(printed_parts(html))))
    Body(document, styles, page).write()
    # These two elements give a reviewed report's decision.
    title, footer = _text(page, "title") or name, _text(page, "body > footer")
    add_run_footer(document, styles, name, footer if run_id in footer else f"Run {run_id}")

    properties = document.core_properties
    # A property holds up to 255 characters.
    properties.title, properties.author = title[:255], xml_text(look["organisation"] or "")[:255]
    properties.identifier, properties.language = run_id, LANGUAGE
    properties.created = properties.modified = created
    return blank.saved(document)


def _text(page: ElementWrapper, selector: str) -> str:
    node = page.query(selector)
    return " ".join(xml_text("".join(node.etree_element.itertext())).split()) if node else ""
