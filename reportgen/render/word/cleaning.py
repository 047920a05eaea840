"""Taking out of an organisation's header, footer or styles whatever leads elsewhere or was not meant to be seen."""

from collections.abc import Collection

from docx.oxml.ns import nsmap, qn
from lxml import etree

from reportgen.render.word.elements import Element

# Fields that show something of the report itself. Any other is replaced by the text that it last showed.
SAFE_FIELDS = {"PAGE", "NUMPAGES", "SECTION", "SECTIONPAGES", "STYLEREF", "TITLE", "FILENAME", "DATE"}
_REMOVED = (
    "//w:del | //w:moveFrom | //w:rPrChange | //w:pPrChange | //w:tblPrChange | //w:trPrChange | //w:tcPrChange"
    " | //w:moveFromRangeStart | //w:moveFromRangeEnd | //w:moveToRangeStart | //w:moveToRangeEnd"
    " | //w:commentRangeStart | //w:commentRangeEnd | //w:commentReference | //w:bookmarkStart | //w:bookmarkEnd"
    " | //w:placeholder | //w:object | //w:altChunk | //w:subDoc | //a:blip/a:extLst | //a:hlinkClick"
    " | //a:hlinkHover | //w:r[w:t][w:rPr/w:vanish[not(@w:val='0' or @w:val='false')]]"
)
# An old-style (VML) drawing can name a file in an attribute.
_ADDRESSES = "//w:pict//@*[local-name()='src' or local-name()='href' or local-name()='althref']"


def clean(root: Element, pictures: Collection[str], unwanted_styles: Collection[str]) -> list[str]:
    """`pictures` are the ids of the part's embedded pictures. Returns those that it still uses."""
    for element in _found(root, _REMOVED):
        element.getparent().remove(element)
    for paragraph in _found(root, "/w:ftr/w:p"):
        if paragraph.style in unwanted_styles:
            root.remove(paragraph)
    for field in _found(root, "//w:fldSimple"):
        if not _is_safe(field.get(qn("w:instr"), "")):
            field.tag = qn("w:hyperlink")
    etree.strip_tags(root, qn("w:hyperlink"), qn("w:ins"), qn("w:moveTo"))
    _unlink_fields(root)
    for address in _found(root, _ADDRESSES):
        del address.getparent().attrib[address.attrname]
    references = "//@r:* | //@*[local-name()='relid']"
    for key in _found(root, references):
        if key and key not in pictures:
            element = key.getparent()
            if element.get(qn("r:embed")) in pictures:
                # The picture is both linked and embedded.
                del element.attrib[key.attrname]
                continue
            drawing = next(element.iterancestors(qn("w:drawing"), qn("w:pict")), element)
            if drawing.getparent() is not None:
                drawing.getparent().remove(drawing)
    return sorted({str(key) for key in _found(root, references) if key})


def _unlink_fields(root: Element) -> None:
    """A field's code may be spread over many runs, and may hold other fields."""
    open_fields: list[list[Element]] = []
    unwanted = []
    for element in root.iter(qn("w:fldChar"), qn("w:instrText")):
        mark = element.get(qn("w:fldCharType"))
        if mark == "begin":
            open_fields.append([])
        (open_fields[-1] if open_fields else unwanted).append(element)
        if mark == "end" and open_fields:
            pieces = open_fields.pop()
            if not _is_safe("".join(piece.text or "" for piece in pieces)):
                unwanted += pieces
    for element in unwanted + [piece for pieces in open_fields for piece in pieces]:
        element.getparent().remove(element)


def _is_safe(code: str) -> bool:
    return next(iter(code.upper().split()), "") in SAFE_FIELDS


def _found(root: Element, path: str) -> list[Element]:
    return list(etree.XPath(path, namespaces=nsmap)(root))
