"""Markdown that a person wrote, as HTML in which that person chose no tag, attribute or class."""

import re
from collections.abc import Iterator, Sequence

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

from reportgen.limits import MAX_TEXT_DEPTH, MAX_TEXT_TABLE_CELLS, MAX_TEXT_TABLE_COLUMNS

_WEB_ADDRESS = re.compile(r"https?://[^/]|mailto:.", re.IGNORECASE)
_CELL_BORDER = re.compile(r"(?<!\\)\|")
_ALIGNMENTS = {"text-align:right": "r", "text-align:center": "c"}


class Parser(MarkdownIt):
    """CommonMark with tables. Raw HTML is text."""

    def __init__(self, *, breaks: bool = False) -> None:
        options = {"html": False, "xhtmlOut": False, "breaks": breaks, "maxNesting": 2 * MAX_TEXT_DEPTH + 8}
        super().__init__("commonmark", options | {"inline_definitions": True, "store_labels": True})
        self.enable("table")

    def validateLink(self, url: str) -> bool:
        """Every address is parsed, so that a picture's can be checked. `to_html` decides which are links."""
        return True


def markdown(text: str | None, level: int = 3) -> Markup:
    """A comment as blocks of HTML, with its line breaks kept and its top headings at `level`.

    A text that Markdown would cut short is given as it was typed.
    """
    parser, text = Parser(breaks=True), str(text or "")
    tokens = parser.parse(text)
    if any(faults(tokens, text)):
        return Markup("<p>{}</p>\n").format(Markup("<br>\n").join(text.strip().splitlines()))
    return to_html(parser, tokens, level)


def faults(tokens: Sequence[Token], text: str) -> Iterator[tuple[int, str]]:
    """What is past a limit, or would be dropped without a word, each with its line number."""
    lines = re.split(r"\r\n?|\n", text)
    depth = columns = cells = 0
    for token in tokens:
        line = token.map[0] + 1 if token.map else 0
        if token.tag in ("ul", "ol", "blockquote"):
            depth += token.nesting
            if depth > MAX_TEXT_DEPTH:
                yield line, f"Lists and quotations are nested more than {MAX_TEXT_DEPTH} deep."
                return
        elif token.type == "table_open":
            columns = 0
        elif token.type == "th_open":
            columns += 1
        elif token.type == "tr_open" and columns:
            cells += columns
            if columns > MAX_TEXT_TABLE_COLUMNS or cells > MAX_TEXT_TABLE_CELLS:
                limits = f"{MAX_TEXT_TABLE_COLUMNS} columns, and all of them {MAX_TEXT_TABLE_CELLS:,} cells"
                yield line, f"The table is too large. Each table may have {limits}."
                return
            written = _CELL_BORDER.split(lines[line - 1].lstrip("> \t").removeprefix("|"))
            if "".join(written[columns:]).strip():
                yield line, "This row has more cells than the table's header. Within a cell, write | as \\|."


def to_html(parser: Parser, tokens: Sequence[Token], level: int) -> Markup:
    """A picture is shown only if its token's `meta` has the attributes to give it."""
    labels = {child.meta.get("label") for token in tokens for child in token.children or ()}
    above: list[str] = []
    for token in tokens:
        if token.type == "heading_open":
            above = [*(tag for tag in above if tag < token.tag), token.tag]
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(level + len(above) - 1, 6)}"
        elif token.type in ("th_open", "td_open"):
            token.attrs = {"class": _ALIGNMENTS.get(str(token.attrs.get("style")), "l")}
            token.attrs |= {"scope": "col"} if token.tag == "th" else {}
        elif token.type == "fence":
            token.info = ""
        elif token.type == "definition":
            # A line such as "[Note]: pending" defines a link. If nothing uses it, it was meant to be read.
            words = f"[{token.meta['label']}]: {token.meta['url']} {token.meta['title']}".strip()
            token.type = "html_block"
            token.content = "" if token.meta["id"] in labels else Markup("<p>{}</p>\n").format(words)
            token.content = str(token.content)
        elif token.children:
            token.children = list(_inline(parser, token.children))
    return Markup(parser.renderer.render(tokens, parser.options, {}))


def plain_text(tokens: Sequence[Token] | None) -> str:
    """The words of inline tokens."""
    return "".join(
        plain_text(token.children) if token.children else " " if token.tag == "br" else token.content
        for token in tokens or ()
    )


def _inline(parser: Parser, tokens: Sequence[Token]) -> Iterator[Token]:
    """A link that leads anywhere but the web or a mailbox becomes text, with its address in brackets."""
    refused: list[str | None] = []
    for token in tokens:
        address = str(token.attrs.get("href") or token.attrs.get("src") or "")
        if token.type == "link_open" and not _WEB_ADDRESS.match(address):
            is_told = address and token.markup != "autolink"
            refused.append(f" ({parser.normalizeLinkText(address)})" if is_told else "")
        elif token.type == "link_open":
            refused.append(None)
            yield token.copy(attrs={"href": address, "rel": "noreferrer"})
        elif token.type == "link_close":
            words = refused.pop()
            yield token if words is None else _text(words)
        elif token.type == "image" and "picture" in token.meta:
            attributes = token.meta["picture"] | {"alt": plain_text(token.children)}
            html = "".join(Markup(' {}="{}"').format(*pair) for pair in attributes.items())
            yield Token("html_inline", "", 0, content=f"<img{html}>")
        elif token.type == "image":
            yield _text(f"![{plain_text(token.children)}]({parser.normalizeLinkText(address)})")
        else:
            yield token


def _text(words: str) -> Token:
    return Token("text", "", 0, content=words)
