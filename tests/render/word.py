"""Reading a Word file from its XML, and comparing it with a PDF, without the code that wrote either."""

import io
import re
import subprocess
import zipfile
from collections import Counter, defaultdict
from difflib import SequenceMatcher
from hashlib import sha256
from xml.etree import ElementTree

import pypdf
from PIL import Image

from tests.support import program

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
R = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"
_NUMBER = re.compile(r"[−+]?\d+(?:[.,]\d+)*%?")
# The order in which the schema (ECMA-376, wml.xsd) wants the children that a report can have.
_ORDERS = {
    "pPr": "pStyle keepNext keepLines pageBreakBefore framePr widowControl numPr suppressLineNumbers pBdr "
    "shd tabs spacing ind contextualSpacing jc outlineLvl rPr sectPr",
    "rPr": "rStyle rFonts b bCs i iCs caps smallCaps strike noProof vanish color spacing w kern position "
    "sz szCs highlight u shd vertAlign lang",
    "numPr": "ilvl numId",
    "pBdr": "top left bottom right between bar",
    "tblBorders": "top left bottom right insideH insideV",
    "tblCellMar": "top left bottom right",
    "tbl": "tblPr tblGrid tr",
    "tblPr": "tblStyle tblStyleRowBandSize tblStyleColBandSize tblW jc tblInd tblBorders shd "
    "tblLayout tblCellMar tblLook",
    "tr": "trPr tc",
    "tcPr": "tcW gridSpan vMerge tcBorders shd noWrap tcMar vAlign",
    "style": "name aliases basedOn next link autoRedefine hidden uiPriority semiHidden unhideWhenUsed "
    "qFormat locked rsid pPr rPr tblPr trPr tcPr tblStylePr",
    "styles": "docDefaults latentStyles style",
    "numbering": "numPicBullet abstractNum num numIdMacAtCleanup",
    "abstractNum": "nsid multiLevelType tmpl name styleLink numStyleLink lvl",
    "lvl": "start numFmt lvlRestart pStyle isLgl suff lvlText lvlPicBulletId legacy lvlJc pPr rPr",
    "num": "abstractNumId lvlOverride",
    "settings": "evenAndOddHeaders compat",
}


class WordFile:
    def __init__(self, path):
        with zipfile.ZipFile(path) as archive:
            assert len(set(archive.namelist())) == len(archive.namelist())
            self.parts = {name: archive.read(name) for name in archive.namelist()}
        self.xml = {
            name: ElementTree.fromstring(content)
            for name, content in self.parts.items()
            if name.endswith((".xml", ".rels"))
        }
        self.body = self.xml["word/document.xml"].find(f"{W}body")
        self.styles = {
            style.get(f"{W}styleId"): style for style in self.xml["word/styles.xml"].iter(f"{W}style")
        }
        self.paragraphs = list(self.body.iter(f"{W}p"))
        self.text = "\n".join(map(text_of, self.paragraphs))

    def style_names(self, element):
        """The names of a paragraph's or table's style, and of those that it is based on."""
        names, identifier = [], value(element, "pPr/pStyle") or value(element, "tblPr/tblStyle")
        while identifier:
            names.append(value(self.styles[identifier], "name"))
            identifier = value(self.styles[identifier], "basedOn")
        return names

    def text_in_reading_order(self):
        """The table of headline figures is read down each column."""
        blocks = []
        for block in self.body:
            is_tiles = self.style_names(block) == ["Report Tiles"]
            columns = zip(*(row.findall(f"{W}tc") for row in block.findall(f"{W}tr")), strict=True)
            blocks += [cell for column in columns for cell in column] if is_tiles else [block]
        return "\n".join(text_of(paragraph) for block in blocks for paragraph in block.iter(f"{W}p"))

    def paragraph(self, words):
        (found,) = [paragraph for paragraph in self.paragraphs if words in text_of(paragraph)]
        return found

    def texts(self, style):
        return [
            text_of(paragraph) for paragraph in self.paragraphs if self.style_names(paragraph)[0] == style
        ]

    def headings(self):
        pattern = re.compile(r"Title|heading \d")
        return [
            text_of(each) for each in self.paragraphs if any(map(pattern.fullmatch, self.style_names(each)))
        ]

    def pictures(self):
        """Each picture's alternative text and file."""
        targets = {each.get("Id"): each.get("Target") for each in self.xml["word/_rels/document.xml.rels"]}
        return [
            (
                each.find(".//{*}docPr").get("descr"),
                self.parts["word/" + targets[each.find(".//{*}blip").get(f"{R}embed")]],
            )
            for each in self.body.iter(f"{W}drawing")
        ]

    def field_codes(self):
        elements = [element for root in self.xml.values() for element in root.iter()]
        codes = [each.text or "" for each in elements if each.tag == f"{W}instrText"]
        return [
            code.strip()
            for code in codes + [each.get(f"{W}instr") for each in elements if each.tag == f"{W}fldSimple"]
        ]

    def external(self):
        """The kind and address of each relationship that leads out of the file."""
        relations = [each for name, root in self.xml.items() if name.endswith(".rels") for each in root]
        return [
            (each.get("Type").rpartition("/")[2], each.get("Target"))
            for each in relations
            if each.get("TargetMode") == "External"
        ]

    def faults(self):
        """What would make Word call the file damaged, or leave a link or a style dangling."""
        faults = []
        for name, root in self.xml.items():
            relations = {
                each.get("Id") for each in self.xml.get(re.sub(r"([^/]+)$", r"_rels/\1.rels", name), ())
            }
            for element in root.iter():
                faults += _order_faults(element)
                faults += [
                    f"{name} lacks {key}"
                    for kind, key in element.items()
                    if kind.startswith(R) and key not in relations
                ]
                if element.tag in (f"{W}pStyle", f"{W}rStyle", f"{W}tblStyle", f"{W}basedOn"):
                    faults += [f"no style {element.get(f'{W}val')}"] * (
                        element.get(f"{W}val") not in self.styles
                    )
            marks = Counter(each.get(f"{W}fldCharType") for each in root.iter(f"{W}fldChar"))
            faults += [f"{name} has an open field"] * (marks["begin"] != marks["end"])
        names = Counter(each.get(f"{W}name") for each in self.body.iter(f"{W}bookmarkStart"))
        anchors = {each.get(f"{W}anchor") for each in self.body.iter(f"{W}hyperlink")} - {None}
        faults += [f"{names[anchor]} bookmarks {anchor}" for anchor in anchors if names[anchor] != 1]
        for table in self.body.iter(f"{W}tbl"):
            widths = {
                sum(int(value(cell, "tcPr/gridSpan") or 1) for cell in row.findall(f"{W}tc"))
                for row in table.findall(f"{W}tr")
            }
            if widths != {len(table.find(f"{W}tblGrid"))} or max(widths) > 63:
                faults.append(f"rows of {widths} columns")
        faults += [
            "a cell ends in no paragraph" for cell in self.body.iter(f"{W}tc") if cell[-1].tag != f"{W}p"
        ]
        return faults + ["sectPr is not last"] * (self.body[-1].tag != f"{W}sectPr")


def _order_faults(element):
    tag, children = element.tag.removeprefix(W), [child.tag.removeprefix(W) for child in element]
    if tag in ("p", "r", "tc"):
        return [f"{tag}Pr is not first"] * (f"{tag}Pr" in children[1:])
    order = _ORDERS.get(tag, "").split()
    known = [child for child in children if child in order]
    is_repeated = tag.endswith("Pr") and len(set(known)) < len(known)
    return [f"{tag} has {children}"] * (known != sorted(known, key=order.index) or is_repeated)


def value(element, path):
    found = element.find("/".join(W + tag for tag in path.split("/")))
    return None if found is None else found.get(f"{W}val", "")


def text_of(element):
    letters = {f"{W}br": "\n", f"{W}tab": "\t"}
    pieces = (child for run in element.iter(f"{W}r") for child in run)
    return "".join(piece.text if piece.tag == f"{W}t" else letters.get(piece.tag, "") for piece in pieces)


def converted(path, folder):
    """The PDF that LibreOffice makes of a Word file."""
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = [program("soffice"), profile, "--headless", "--convert-to", "pdf", "--outdir", folder, path]
    subprocess.run(command, capture_output=True, check=True, timeout=180)
    return folder / path.with_suffix(".pdf").name


def differences_from_pdf(docx_path, pdf_path):
    """How the two differ in their headings, their pictures and the numbers in their text, each in order."""
    word, pdf = WordFile(docx_path), TaggedPdf(pdf_path)
    assert pdf.headings and pdf.texts, "The PDF could not be read."
    pictures = [_picture(alt, Image.open(io.BytesIO(file))) for alt, file in word.pictures()]
    return [
        *_unlike("headings", map(_letters, word.headings()), map(_letters, pdf.headings)),
        *_unlike("pictures", pictures, pdf.pictures),
        *_unlike(
            "numbers", _NUMBER.findall(word.text_in_reading_order()), _NUMBER.findall(" ".join(pdf.texts))
        ),
    ]


class TaggedPdf:
    """What a PDF's structure tree holds, in reading order, without page numbers and the markers of lists."""

    def __init__(self, path):
        reader = pypdf.PdfReader(path)
        self.pages = {page.indirect_reference.idnum: _marked_content(page) for page in reader.pages}
        self.headings, self.pictures, self.last_header = [], [], None
        self.texts = self._read(reader.root_object["/StructTreeRoot"])

    def _read(self, element, parent=None):
        tag, children = element.get("/S"), element.get("/K", [])
        children = children.get_object() if children != [] else []
        texts = []
        for child in children if isinstance(children, list) else [children]:
            if not isinstance(child, int):
                texts += self._read(child.get_object(), tag)
                continue
            words, images = self.pages[element.raw_get("/Pg").idnum]
            texts.append(words[child])
            self.pictures += [_picture(element.get("/Alt", ""), image) for image in images[child]]
        if re.fullmatch(r"/H\d", tag or ""):
            self.headings.append("".join(texts))
        # A table that runs on to a new page repeats its header there, with no caption.
        letters = _letters("".join(texts))
        is_repeated = tag == "/THead" and letters == self.last_header
        if tag in ("/THead", "/Caption", "/P"):
            self.last_header = letters if tag == "/THead" else None
        # What a style sheet adds to a link is a page number.
        return [] if tag == "/Lbl" or is_repeated or tag == parent == "/Link" else texts


def _marked_content(page):
    """A page's words and images, by the number that the structure tree knows them by."""
    words, images, marks = defaultdict(str), defaultdict(list), [None]

    def before(operator, operands, *_):
        if operator in (b"BDC", b"BMC"):
            marks.append(operands[-1].get("/MCID") if operator == b"BDC" else marks[-1])
        elif operator == b"EMC":
            marks.pop()
        elif operator == b"Do" and page["/Resources"]["/XObject"][operands[0]]["/Subtype"] == "/Image":
            images[marks[-1]].append(page.images[operands[0]].image)

    def text(found, *_):
        words[marks[-1]] += found

    page.extract_text(visitor_operand_before=before, visitor_text=text)
    return words, images


def _picture(alt, image):
    return _letters(alt), image.size, sha256(image.convert("RGB").tobytes()).hexdigest()[:12]


def _letters(text):
    """Without the spaces, which a PDF need not store."""
    return "".join(text.split())


def _unlike(kind, in_word, in_pdf):
    in_word, in_pdf = list(in_word), list(in_pdf)
    edits = SequenceMatcher(None, in_word, in_pdf, autojunk=False).get_opcodes() if in_word != in_pdf else []
    return [
        f"{kind}: Word has {in_word[start:end]} and the PDF {in_pdf[first:last]} after {in_word[:start][-3:]}"
        for edit, start, end, first, last in edits
        if edit != "equal"
    ]
