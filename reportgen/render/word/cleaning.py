"""Removing from a house header, footer or style whatever leads elsewhere, or was not meant to be seen."""

from collections.abc import Collection

from docx.oxml.ns import nsmap, qn
from lxml import etree

from reportgen.render.word.elements import Element

# Fields that show something of the report itself. Any other is replaced by the text that it last showed.
SAFE_FIELDS = {"PAGE", "NUMPAGES", "SECTION", "SECTIONPAGES", "STYLEREF", "TITLE", "FILENAME", "DATE"}
_REMOVED = " | ".join(
    [
        *(f"//w:{tag}" for tag in ("del", "moveFrom", "placeholder", "object", "altChunk", "subDoc")),
        *(f"//w:{kind}PrChange" for kind in ("r", "p", "tbl", "tr", "tc")),
        *(f"//w:{kind}Range{end}" for kind in ("comment", "moveFrom", "moveTo") for end in ("Start", "End")),
        "//w:commentReference | //w:bookmarkStart | //w:bookmarkEnd",
        "//a:blip/a:extLst | //a:hlinkClick | //a:hlinkHover",
        "//w:r[w:t][w:rPr/w:vanish[not(@w:val='0' or @w:val='false')]]",
        # No style may hide the report's text.
        "/w:styles//w:vanish | /w:styles//w:webHidden | /w:styles//w:specVanish | /w:numbering//w:vanish",
        # The text of a control that shows one of the document's properties. Word fills in the report's.
        "//w:sdt[contains(w:sdtPr/w:dataBinding/@w:prefixMappings, 'core-properties')]/w:sdtContent//w:t",
    ]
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
        if _is_safe(field.get(qn("w:instr"), "")):
            etree.strip_elements(field, qn("w:t"))
        else:
            field.tag = qn("w:hyperlink")
    etree.strip_tags(root, qn("w:hyperlink"), qn("w:ins"), qn("w:moveTo"))
    _clean_fields(root)
    return _clean_pictures(root, pictures)


def _clean_pictures(root: Element, pictures: Collection[str]) -> list[str]:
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


def _clean_fields(root: Element) -> None:
    """A safe field loses its old result, and any other loses its code. One that holds another is not safe."""
    depth, pieces = 0, []
    for element in list(root.iter(qn("w:fldChar"), qn("w:instrText"), qn("w:t"))):
        depth += {"begin": 1, "end": -1}.get(element.get(qn("w:fldCharType")), 0)
        pieces.append(element)
        if depth <= 0:
            _clean_field(pieces)
            depth, pieces = 0, []
    _clean_field(pieces)


def _clean_field(pieces: list[Element]) -> None:
    marks = [piece.get(qn("w:fldCharType")) for piece in pieces if piece.tag == qn("w:fldChar")]
    code = "".join(piece.text or "" for piece in pieces if piece.tag == qn("w:instrText"))
    is_kept = marks in (["begin", "separate", "end"], ["begin", "end"]) and _is_safe(code)
    for piece in pieces:
        if (piece.tag == qn("w:t")) == is_kept:
            piece.getparent().remove(piece)


def _is_safe(code: str) -> bool:
    return next(iter(code.upper().split()), "") in SAFE_FIELDS


def _found(root: Element, path: str) -> list[Element]:
    return list(etree.XPath(path, namespaces=nsmap)(root))
