"""A page's pictures, in a form that Word can hold."""

import io
import re
from base64 import b64decode
from urllib.parse import unquote_to_bytes

from cssselect2 import ElementWrapper
from docx.document import Document
from docx.oxml.shape import CT_Inline
from docx.shared import Twips
from PIL import Image, ImageOps

from reportgen.printable import xml_text
from reportgen.render.word.elements import Element

# In twips.
PIXEL = 15
_UNITS = {"": PIXEL, "px": PIXEL, "pt": 20, "em": 200, "in": 1440, "cm": 567, "mm": 56.7}


def inline_picture(
    document: Document, node: ElementWrapper, room: int, box: tuple[int, int], number: int
) -> Element | None:
    """The picture, no larger than `box`; or None unless it is an embedded bitmap. Lengths are in twips."""
    attributes = node.etree_element.attrib
    try:
        content, (across, down) = _bitmap(attributes.get("src", ""))
    except (OSError, ValueError, Image.DecompressionBombError):
        return None
    stated = re.search(r"(?:^|;)\s*width:([^;]*)", attributes.get("style", ""))
    width = _length(stated[1] if stated else attributes.get("width", ""), room) or across * PIXEL
    width = min(width, room, box[0], box[1] * across / down)
    size = (Twips(max(round(length), 1)) for length in (width, width * down / across))
    key, image = document.part.get_or_add_image(io.BytesIO(content))
    inline: Element = CT_Inline.new_pic_inline(number, key, image.filename, *size)
    # LibreOffice would otherwise set a margin around it.
    inline.attrib.update({f"dist{side}": "0" for side in "TBLR"})
    inline.docPr.set("descr", " ".join(xml_text(attributes.get("alt", "")).split()))
    return inline


def _bitmap(address: str) -> tuple[bytes, tuple[int, int]]:
    header, _, data = address.strip().partition(",")
    if not header.startswith("data:"):
        raise ValueError("A report may not fetch anything.")
    content = b64decode(unquote_to_bytes(data)) if header.endswith(";base64") else unquote_to_bytes(data)
    with Image.open(io.BytesIO(content), formats=["PNG", "JPEG", "GIF", "WEBP", "BMP"]) as image:
        if image.format == "PNG":
            return content, image.size
        # Word does not turn a photograph as its EXIF data asks, and python-docx reads only some JPEG headers.
        upright, file = ImageOps.exif_transpose(image), io.BytesIO()
        if image.format in ("JPEG", "MPO"):
            upright.convert("RGB").save(file, "JPEG", quality=92)
        else:
            upright.convert("RGBA").save(file, "PNG")
        return file.getvalue(), upright.size


def _length(text: str, whole: int) -> float | None:
    found = re.fullmatch(r"(\d+(?:\.\d+)?)(%|[a-z]*)", text.strip())
    return float(found[1]) * (_UNITS | {"%": whole / 100}).get(found[2], 0) if found else None
