"""An empty document: a plain one, or one with the styles and page set-up of an organisation's own file.

Named parts of that file are copied into a new document, so whatever is not named here stays behind.
"""

import io
import re
import zipfile
from pathlib import Path
from typing import IO, Any

import docx
from docx.document import Document
from docx.opc.constants import RELATIONSHIP_TYPE as RELATION
from docx.opc.packuri import PackURI
from docx.opc.part import Part, XmlPart
from docx.oxml import parse_xml
from docx.oxml.ns import qn
from docx.package import Package
from docx.shared import Mm, Twips

from reportgen.limits import MAX_WORD_FILE_BYTES, MAX_WORD_STYLES_BYTES, MAX_WORD_UNPACKED_BYTES
from reportgen.render.word.cleaning import clean
from reportgen.render.word.elements import Element, add
from reportgen.render.word.footers import add_run_footer
from reportgen.render.word.styles import Styles

# The page's width and height, and its margins at the sides, top and bottom, in millimetres as in print.css.
PAPERS = {"a4": (210, 297, 20, 15, 19), "letter": (215.9, 279.4, 23, 14, 18)}
SMALLEST_TEXT_AREA = Mm(80)
# The file format of Word 97 to 2003, which also wraps an encrypted .docx.
_COMPOUND_FILE = bytes.fromhex("d0cf11e0")
_COPIED = (RELATION.STYLES, RELATION.NUMBERING, RELATION.THEME)


def plain(paper: str) -> Document:
    document = docx.Document()
    package = document.part.package
    for relations, kept in (
        (package.rels, (RELATION.OFFICE_DOCUMENT, RELATION.CORE_PROPERTIES)),
        (document.part.rels, (RELATION.SETTINGS, *_COPIED)),
    ):
        for key in [key for key, relation in relations.items() if relation.reltype not in kept]:
            del relations[key]
    properties: Any = package.part_related_by(RELATION.CORE_PROPERTIES)
    styles, settings = document.styles.element, document.settings.element
    for root in (properties.element, document.part.numbering_part.element, styles, settings):
        root[:] = []
    defaults = add(styles, "docDefaults")
    add(add(add(defaults, "rPrDefault"), "rPr"), "lang")
    add(add(add(defaults, "pPrDefault"), "pPr"), "widowControl")
    # Without this, Word opens the file in compatibility mode.
    mode = {"name": "compatibilityMode", "uri": "http://schemas.microsoft.com/office/word", "val": 15}
    add(add(settings, "compat"), "compatSetting", **mode)

    page = document.sections[0]
    page.page_width, page.page_height, side, page.top_margin, page.bottom_margin = map(Mm, PAPERS[paper])
    page.left_margin = page.right_margin = side
    page.header_distance = page.footer_distance = Mm(9)
    return document


def like(file: IO[bytes]) -> Document:
    """With the file's styles, lists and theme, and its last section's page set-up, headers and footers."""
    with zipfile.ZipFile(file) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_WORD_UNPACKED_BYTES:
            raise PastLimit(f"unpacks to more than the limit of {MAX_WORD_UNPACKED_BYTES:,} bytes")
    # `docx.Document` would refuse a .dotx.
    house = Package.open(file).main_document_part
    sections = parse_xml(house.blob).xpath("w:body/w:p/w:pPr/w:sectPr | w:body/w:sectPr")
    parts = {
        relation.reltype: relation.target_part for relation in house.rels.values() if not relation.is_external
    }
    own_styles = parse_xml(parts[RELATION.STYLES].blob)
    # A report that was restyled can serve as the file, and must not pass its own run's id on.
    run_footer = own_styles.xpath("w:style[w:name/@w:val='Run Footer']/@w:styleId")

    document = plain("a4")
    for key, relation in list(document.part.rels.items()):
        if relation.reltype in _COPIED and relation.reltype in parts:
            del document.part.rels[key]
            _copy(parts[relation.reltype], document, relation.reltype, relation.target_part, run_footer)
    if not sections:
        return document
    page = document.sections[0]
    setup = document.element.body.sectPr
    for tag in ("w:pgSz", "w:pgMar"):
        for own in sections[-1].findall(qn(tag)):
            # Some programs write fractions of a twip, which Word accepts and python-docx does not.
            whole = {name: re.sub(r"\.\d+$", "", length) for name, length in own.items()}
            setup.find(qn(tag)).attrib.update(whole)
    page.different_first_page_header_footer = sections[-1].titlePg_val
    settings = parts.get(RELATION.SETTINGS)
    has_even = bool(settings and parse_xml(settings.blob).evenAndOddHeaders_val)
    document.settings.odd_and_even_pages_header_footer = has_even
    in_use = {"default": True, "first": sections[-1].titlePg_val, "even": has_even}
    for tag, kind in (("headerReference", RELATION.HEADER), ("footerReference", RELATION.FOOTER)):
        for pages in filter(in_use.get, in_use):
            # A section with no header of its own has that of the section before.
            keys = [key for section in sections for key in section.xpath(f"w:{tag}[@w:type='{pages}']/@r:id")]
            if keys:
                own = house.related_parts[keys[-1]]
                reference = add(setup, tag, type=pages)
                reference.set(qn("r:id"), _copy(own, document, kind, None, run_footer))
                setup.insert(0, reference)
    return document


class PastLimit(ValueError):
    """The text continues a sentence that begins with the file's name."""


def _copy(source: Part, document: Document, kind: str, old: Part | None, unwanted_styles: list[str]) -> str:
    """Give the document a cleaned copy of a part and its pictures, and return the relationship's id."""
    package = document.part.package
    pictures = {
        key: relation.target_part
        for key, relation in source.rels.items()
        if relation.reltype == RELATION.IMAGE and not relation.is_external
    }
    root: Element = parse_xml(source.blob)
    used = clean(root, pictures.keys(), unwanted_styles)
    name = old.partname if old else package.next_partname(f"/word/{kind.rpartition('/')[2]}%d.xml")
    part_class = type(source) if isinstance(source, XmlPart) else XmlPart
    part = part_class(name, source.content_type, root, package)
    key = document.part.relate_to(part, kind)
    for number, picture_key in enumerate(used):
        picture = pictures[picture_key]
        path = PackURI(f"/word/media/{Path(name).stem}-{number}.{picture.partname.ext}")
        part.load_rel(RELATION.IMAGE, Part(path, picture.content_type, picture.blob, package), picture_key)
    return key


def saved(document: Document) -> bytes:
    """The file, without the time of writing, so that the same run gives the same bytes."""
    first, second = io.BytesIO(), io.BytesIO()
    document.save(first)
    with zipfile.ZipFile(first) as dated, zipfile.ZipFile(second, "w") as undated:
        for name in dated.namelist():
            undated.writestr(zipfile.ZipInfo(name), dated.read(name), zipfile.ZIP_DEFLATED)
    return second.getvalue()


def house_styles(path: Path) -> bytes:
    """What a run stores of the organisation's file: an empty document like it."""
    shorten = "Save a copy without its text and large pictures."
    if path.stat().st_size > MAX_WORD_FILE_BYTES:
        raise ValueError(f"{path} is over the limit of {MAX_WORD_FILE_BYTES:,} bytes. {shorten}")
    content = path.read_bytes()
    if content.startswith(_COMPOUND_FILE):
        raise ValueError(f"{path} is encrypted, or is an old .doc file. Save it as a .docx with no password.")
    try:
        stored = saved(like(io.BytesIO(content)))
        # Whatever would stop the report from using it is to be found now, and not after the audit.
        document = like(io.BytesIO(stored))
        styles = Styles(document, "#000000")
        add_run_footer(document, styles, "", "")
    except PastLimit as error:
        raise ValueError(f"{path} {error}. {shorten}") from error
    except Exception as error:  # A damaged file surfaces as nearly any kind of error.
        raise ValueError(
            f"{path} is not a readable Word file. In Word, save it as a Word Document (.docx)."
        ) from error
    if Twips(min(styles.width, styles.height)) < SMALLEST_TEXT_AREA:
        raise ValueError(
            f"The pages of {path} leave under {SMALLEST_TEXT_AREA.mm:g} mm for text. Use larger pages."
        )
    if len(stored) > MAX_WORD_STYLES_BYTES:
        raise ValueError(
            f"The styles, headers and footers of {path} are over the limit of "
            f"{MAX_WORD_STYLES_BYTES:,} bytes. Use smaller pictures in them."
        )
    return stored
