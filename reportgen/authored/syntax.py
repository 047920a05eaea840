"""The Markdown that people may write: CommonMark with tables and quoted metrics, within stated limits."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, blockquote
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from reportgen.limits import MAX_TEXT_DEPTH, MAX_TEXT_ELEMENTS, MAX_TEXT_PARAGRAPH, MAX_TEXT_TABLE_COLUMNS

_BRACES = re.compile(r"\{\{([^{}`]{1,300})\}\}|\{%[^{}`]{1,300}%\}")
_TIMES = re.compile(r"(?<=[A-Za-z0-9])\*(?=[A-Za-z0-9])|(?<=\d)\*\*(?=\d)")
_GREATER_THAN = re.compile(r">(=| ?[-−]?\.?\d)")
_CELL_BORDER = re.compile(r"(?<!\\)\|")
_NEW_LINE = re.compile(r"\r\n?|\n")


class Parser(MarkdownIt):
    """Raw HTML is text. Words in double braces become a "quote" token if `is_quote` accepts them.

    It departs from CommonMark where that would change a figure: "2*3*4" and ">= 0.7" keep their signs.
    """

    def __init__(self, is_quote: Callable[[str], bool] = lambda words: False, breaks: bool = False) -> None:
        options = {"html": False, "xhtmlOut": False, "breaks": breaks, "maxNesting": 2 * MAX_TEXT_DEPTH + 8}
        super().__init__("commonmark", options | {"inline_definitions": True, "store_labels": True})
        self.is_quote = is_quote
        self.enable("table")
        self.inline.ruler.before("emphasis", "quote", self._quote)
        self.inline.ruler.before("emphasis", "times", _times)
        self.block.ruler.at(
            "blockquote", _quotation, {"alt": ["paragraph", "reference", "blockquote", "list"]}
        )

    def validateLink(self, url: str) -> bool:
        """Every address is parsed, so that a picture's can be checked. The renderer decides on links."""
        return True

    def _quote(self, state: StateInline, silent: bool) -> bool:
        found = _BRACES.match(state.src, state.pos, state.posMax)
        words = re.sub(r"\s*\n\s*", " ", found[1] or "").strip() if found else ""
        if not (found and words and self.is_quote(words)):
            return _kept_as_text(found, state, silent)
        if not silent:
            token = state.push("quote", "", 0)
            token.content, token.markup = words, found[0]
        state.pos = found.end()
        return True


def _times(state: StateInline, silent: bool) -> bool:
    return _kept_as_text(_TIMES.match(state.src, state.pos, state.posMax), state, silent)


def _kept_as_text(found: re.Match[str] | None, state: StateInline, silent: bool) -> bool:
    if found:
        state.pending += "" if silent else found[0]
        state.pos = found.end()
    return bool(found)


def _quotation(state: StateBlock, first: int, last: int, silent: bool) -> bool:
    is_sign = _GREATER_THAN.match(state.src, state.bMarks[first] + state.tShift[first])
    return not is_sign and blockquote(state, first, last, silent)


def parsed(parser: Parser, text: str) -> tuple[list[Token], list[tuple[int, str]]]:
    """The tokens; and what is past a limit or would be dropped without a word, each with its line number."""
    # Some runs of brackets take time that grows with the square of a paragraph's length, so blocks go first.
    with parser.reset_rules():
        parser.core.ruler.disable("inline")
        blocks = parser.parse(text)
    if faults := list(_block_faults(blocks, _NEW_LINE.split(text))):
        return [], faults
    tokens = parser.parse(text)
    return tokens, list(_inline_faults(tokens))


def inline_tokens(tokens: Sequence[Token]) -> Iterator[tuple[int, Token]]:
    """Every token within the blocks, a picture's description included, with its line number."""

    def flattened(token: Token) -> Iterator[Token]:
        for child in token.children or ():
            yield child
            yield from flattened(child)

    for block in tokens:
        line = block.map[0] + 1 if block.map else 0
        for token in flattened(block):
            yield line, token
            line += token.type in ("softbreak", "hardbreak") or token.markup.count("\n")


def _block_faults(tokens: Sequence[Token], lines: Sequence[str]) -> Iterator[tuple[int, str]]:
    depth = columns = elements = line = 0
    for token in tokens:
        line = token.map[0] + 1 if token.map else line
        depth += token.nesting if token.tag in ("ul", "ol", "blockquote") else 0
        columns = 0 if token.type == "table_open" else columns + (token.type == "th_open")
        elements += token.nesting >= 0 and token.type != "inline"
        if depth > MAX_TEXT_DEPTH:
            yield line, f"Lists and quotations are nested more than {MAX_TEXT_DEPTH} deep."
        elif columns > MAX_TEXT_TABLE_COLUMNS:
            yield line, f"A table may have up to {MAX_TEXT_TABLE_COLUMNS} columns."
        elif elements > MAX_TEXT_ELEMENTS:
            yield line, f"A file may have up to {MAX_TEXT_ELEMENTS:,} paragraphs, list items and table cells."
        elif len(token.content) > MAX_TEXT_PARAGRAPH:
            yield line, f"A paragraph or a block of code may have up to {MAX_TEXT_PARAGRAPH:,} characters."
        else:
            if token.type == "tr_open" and columns and _has_more_cells(lines[line - 1], columns):
                yield line, "This row has more cells than the table's header. Within a cell, write | as \\|."
            continue
        return


def _has_more_cells(row: str, columns: int) -> bool:
    return bool("".join(_CELL_BORDER.split(row.lstrip("> \t").removeprefix("|"))[columns:]).strip())


def _inline_faults(tokens: Sequence[Token]) -> Iterator[tuple[int, str]]:
    inline = [
        (line, token) for line, token in inline_tokens(tokens) if token.type not in ("text", "softbreak")
    ]
    depths = accumulate(token.nesting for _, token in inline)
    if deep := [line for (line, _), depth in zip(inline, depths, strict=True) if depth > MAX_TEXT_DEPTH]:
        yield deep[0], f"Emphasis is nested more than {MAX_TEXT_DEPTH} deep."
    elif excess := [line for line, token in inline if token.nesting >= 0][MAX_TEXT_ELEMENTS:]:
        yield excess[0], f"A file may have up to {MAX_TEXT_ELEMENTS:,} links, quotes and emphasised phrases."
