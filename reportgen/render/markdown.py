"""Markdown that a person wrote, as HTML in which that person chose no tag, attribute or class."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile

from markdown_it.token import Token
from markupsafe import Markup

from reportgen.authored.syntax import Parser, inline_tokens, parsed
from reportgen.printable import xml_text
from reportgen.render.fonts import text_width

_WEB_ADDRESS = re.compile(r"https?://[^/]|mailto:.", re.IGNORECASE)
_ALIGNMENTS = {"text-align:right": "r", "text-align:center": "c"}
# In ems of a table's type: the room within a frame on paper, and that of a cell's padding and border.
_PAGE_WIDTH, _CELL_PADDING = 54, 1.2
# These would reverse the digits of a figure that follows them.
_DIRECTION_OVERRIDES = re.compile("[\u202d\u202e]")


def markdown(text: str | None, level: int = 3) -> Markup:
    """A comment as blocks of HTML, with its line breaks kept and its top headings at `level`.

    A text that Markdown would cut short is given as it was typed.
    """
    parser, text = Parser(breaks=True), str(text or "")
    tokens, faults = parsed(parser, text)
    if faults:
        return Markup("<p>{}</p>\n").format(Markup("<br>\n").join(text.strip().splitlines()))
    return to_html(parser, tokens, level)


def to_html(parser: Parser, tokens: Sequence[Token], level: int) -> Markup:
    """The token of a picture or a quote is shown as the `html` in its `meta`, if the caller put any there."""
    labels = {token.meta.get("label") for _, token in inline_tokens(tokens)}
    above: list[str] = []
    # By depth, the number that was last typed in a list.
    numbers: dict[int, int] = {}
    blocks, columns = [], 1
    for at, token in enumerate(tokens):
        if token.type == "heading_open":
            above = [*(tag for tag in above if tag < token.tag), token.tag]
        if token.type in ("heading_open", "heading_close"):
            blocks.append(token.copy(tag=f"h{min(level + len(above) - 1, 6)}"))
        elif token.type in ("th_open", "td_open"):
            blocks.append(_cell(token, plain_text(tokens[at + 1].children), columns))
        elif token.type == "table_open":
            header = takewhile(lambda part: part.type != "tr_close", islice(tokens, at, None))
            columns = sum(part.type == "th_open" for part in header)
            blocks += [_html('<div class="written-table" tabindex="0">'), token]
        elif token.type == "table_close":
            blocks += [token, _html("</div>\n")]
        elif token.type == "ordered_list_open" or (token.type == "list_item_open" and token.info):
            blocks += _numbered(token, numbers)
        elif token.type == "definition":
            # A line such as "[Note]: pending" defines a link. If nothing uses it, it was meant to be read.
            address = parser.normalizeLinkText(token.meta["url"])
            words = f"[{token.meta['label']}]: {address} {token.meta['title']}"
            blocks += (
                [] if token.meta["id"] in labels else [_html(Markup("<p>{}</p>\n").format(words.strip()))]
            )
        else:
            blocks.append(token.copy(info="", children=list(_inline(parser, token.children or ()))))
    return Markup(_DIRECTION_OVERRIDES.sub("", xml_text(parser.renderer.render(blocks, parser.options, {}))))


def plain_text(tokens: Sequence[Token] | None) -> str:
    """The words of inline tokens."""
    words = (
        plain_text(token.children) if token.children else " " if token.tag == "br" else token.content
        for token in tokens or ()
    )
    return _DIRECTION_OVERRIDES.sub("", xml_text("".join(words))).strip()


def _inline(parser: Parser, tokens: Sequence[Token]) -> Iterator[Token]:
    """A link that leads anywhere but the web or a mailbox becomes text, with its address in brackets."""
    closings: list[Token] = []
    for token in tokens:
        address = str(token.attrs.get("href") or token.attrs.get("src") or "")
        if token.type == "link_open" and _WEB_ADDRESS.match(address) and not closings:
            closings.append(_html("</a>"))
            yield token.copy(attrs={"href": address, "rel": "noreferrer"})
        elif token.type == "link_open":
            is_told = address and token.markup != "autolink"
            closings.append(_text(f" ({parser.normalizeLinkText(address)})" if is_told else ""))
        elif token.type == "link_close":
            yield closings.pop()
        elif "html" in token.meta:
            # A link cannot hold another.
            yield _html(token.meta.get("unlinked" if closings else "html", token.meta["html"]))
        elif token.type == "image":
            yield _text(f"![{plain_text(token.children)}]({parser.normalizeLinkText(address)})")
        else:
            yield token


def _cell(token: Token, words: str, columns: int) -> Token:
    """Only a word that is wider than its share of the page may be broken."""
    widest = max((text_width(word, bold=True) for word in words.split()), default=0)
    is_wide = widest + _CELL_PADDING > _PAGE_WIDTH / columns
    classes = _ALIGNMENTS.get(str(token.attrs.get("style")), "l") + " wide" * is_wide
    return token.copy(attrs={"class": classes} | ({"scope": "col"} if token.tag == "th" else {}))


def _numbered(token: Token, numbers: dict[int, int]) -> list[Token]:
    """A list starts again where its numbers skip. Markdown would number items "1." and "3." as 1 and 2."""
    if token.type == "ordered_list_open":
        numbers[token.level + 1] = start = int(token.attrs.get("start", 1))
        return [_html(_numbered_list(start))]
    before, numbers[token.level] = numbers[token.level], (number := int(token.info))
    return [token] if number - before in (0, 1) else [_html(f"</ol>\n{_numbered_list(number)}"), token]


def _numbered_list(start: int) -> str:
    # WeasyPrint does not read `start`.
    return "<ol>\n" if start == 1 else f'<ol start="{start}" style="counter-reset: list-item {start - 1}">\n'


def _text(words: str) -> Token:
    return Token("text", "", 0, content=words)


def _html(markup: str) -> Token:
    return Token("html_inline", "", 0, content=str(markup))
