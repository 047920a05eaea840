"""Setting the authors' texts in the report.

The page is filled once to learn which sections it has, and again with `ui.section` and `ui.appendix` wrapped.
So the texts find their places whatever the user's own templates do, and no template has to name them.
"""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import PurePath
from types import SimpleNamespace
from typing import Any
from urllib.parse import unquote

from jinja2 import Environment
from markdown_it.token import Token
from markupsafe import Markup

from reportgen.authored.quotes import Quote
from reportgen.authored.reading import StoredText, anchor
from reportgen.authored.syntax import Parser, inline_tokens
from reportgen.config.text import slug
from reportgen.contract.number_format import COUNT, NUMBER, PERCENT
from reportgen.contract.registry import metric_label, registry_of
from reportgen.limits import MAX_TEXT_TITLE
from reportgen.render import links
from reportgen.render.markdown import plain_text, to_html
from reportgen.render.outline import Outline
from reportgen.render.paper import without_screen_parts
from reportgen.results import Report

_LEAD = re.compile(r'\s*(?:<!--shows \w+-->\s*)*<p class="lead[" ].*?</p>', re.DOTALL)
_CLOSING_NAME = re.compile(r"conclusion|recommendation")
_TEMPLATE = "authored/text.html.j2"
# What the sections without a place of their own follow.
_START, _END = "summary", "the last section before the sign-off"


def section_names(report: Report) -> list[str]:
    """The names of the sections that the authors added."""
    return [text["name"] for text in report.authored if not text["within"]]


@dataclass(frozen=True)
class Block:
    """A text, as its template sees it."""

    name: str
    file: str
    # The title of its own section, or of its place within another. The second may be empty.
    title: str
    html: Markup
    has_quotes: bool
    # Whether it was written for a section that the page lacks, or that only the screen shows.
    lacks_section: bool
    is_section_on_screen: bool


class Placement:
    """Where each text goes in a page that, without any, is `html` and has this `outline`."""

    def __init__(self, report: Report, html: str, outline: Outline) -> None:
        self.report = report
        on_paper = without_screen_parts(html)[0]
        sections = [section for section in outline.sections if f' id="{section["id"]}"' in on_paper]
        self.kinds = {section["id"]: section["kind"] for section in sections}
        self.blocks: list[Block] = []
        self.within: dict[str, list[Block]] = defaultdict(list)
        own: list[tuple[StoredText, Block]] = []
        for text in report.authored:
            host = next((name for name in text["within"] if name in (*self.kinds, *outline.supporting)), None)
            level = 4 if host in outline.supporting else 3
            is_on_screen = any(f' id="{name}"' in html for name in text["within"])
            self.blocks.append(block := _block(text, report, host is not None, level, is_on_screen))
            if host:
                self.within[host].append(block)
            else:
                own.append((text, block))
        # The new sections, each with its kind, by the section that follows them. None is the page's end.
        self.before: dict[str | None, list[tuple[Block, str]]] = defaultdict(list)
        self._order(own, outline.supporting)

    def _order(self, own: Sequence[tuple[StoredText, Block]], supporting: Sequence[str]) -> None:
        present = {name: name for name in (_START, *self.kinds, *(anchor(block.name) for _, block in own))}
        present |= {part: "supporting" for part in supporting if "supporting" in self.kinds}
        followers = defaultdict(list)
        for text, block in sorted(own, key=lambda pair: (slug(pair[0]["name"]) != _START, _closes(pair[0]))):
            named = next((present[name] for name in text["after"] if name in present), None)
            is_last = text["after"] or text["within"] or _closes(text)
            followers[named or (_END if is_last else _START)].append(block)

        def following(name: str, kind: str) -> Iterator[tuple[Block, str]]:
            for block in followers.pop(name, ()):
                yield block, kind
                yield from following(anchor(block.name), kind)

        ids = list(self.kinds)
        end = next((name for name in ids if name == "sign-off" or self.kinds[name] == "appendix"), None)
        for earlier, later in zip([_START, *ids], [*ids, None], strict=True):
            self.before[later] += following(earlier, self.kinds.get(earlier, "section"))
        self.before[end] += following(_END, "section")

    def page(self, environment: Environment, ui: SimpleNamespace, fill: Callable[[], str]) -> str:
        """The page that `fill` makes with these macros, and every text in it."""
        self.environment, self.macros = environment, {"section": ui.section, "appendix": ui.appendix}
        ui.section, ui.appendix = partial(self._wrapped, "section"), partial(self._wrapped, "appendix")
        html = fill()
        # A user's template may have no sections, or may drop what a macro gave it.
        shipped = environment.get_template(f"shipped/{_TEMPLATE}")
        rest = (
            shipped.render(text=block, is_section=False) for block in self.blocks if block.html not in html
        )
        html = _inserted(html, "".join(rest), "</main>", "</body>")
        if ".authored-label" in html:
            return html
        css = environment.get_template("authored/authored.css").render()
        return _inserted(html, f"<style>{css}</style>", "</head>")

    def _wrapped(self, kind: str, id: str, *others: Any, caller: Callable[[], str], **options: Any) -> Markup:
        def body() -> Markup:
            html = str(caller())
            end = lead.end() if (lead := _LEAD.match(html)) else 0
            texts = "".join(self._frame(block, is_section=False) for block in self.within.pop(id, ()))
            return Markup(html[:end] + texts + html[end:])

        html = self._new_sections(id) + self.macros[kind](id, *others, caller=body, **options)
        return html + self._new_sections(None) if [id] == list(self.kinds)[-1:] else html

    def _new_sections(self, before: str | None) -> Markup:
        return Markup().join(
            self.macros[kind](
                anchor(block.name), block.title, caller=partial(self._frame, block, is_section=True)
            )
            for block, kind in self.before.pop(before, ())
        )

    def _frame(self, block: Block, *, is_section: bool) -> Markup:
        return Markup(self.environment.get_template(_TEMPLATE).render(text=block, is_section=is_section))


def _closes(text: StoredText) -> bool:
    return not text["after"] and bool(_CLOSING_NAME.search(slug(text["name"])))


def _inserted(html: str, addition: str, *closing_tags: str) -> str:
    at = next((html.index(tag) for tag in closing_tags if tag in html), len(html))
    return html[:at] + addition + html[at:]


def _block(text: StoredText, report: Report, is_within: bool, level: int, is_on_screen: bool) -> Block:
    parser = Parser(text["quotes"].__contains__)
    tokens = parser.parse(text["markdown"])
    # Backwards, so that a picture's description has the values of its quotes.
    inline = [token for _, token in inline_tokens(tokens)][::-1]
    for token in inline:
        if token.type == "quote":
            _fill_quote(token, text["quotes"][token.content], report)
        elif token.type == "image" and (picture := text["pictures"].get(address := str(token.attrs["src"]))):
            alt = plain_text(token.children) or token.attrs.get("title") or PurePath(unquote(address)).name
            tag = '<img src="{src}" alt="{alt}" width="{width}" height="{height}" style="width: {width}px">'
            token.meta["html"] = Markup(tag).format(alt=alt, **picture)
    title, heading = text["title"] or "", _title_in(tokens)
    if heading and (heading == title or not (title or is_within)):
        title, tokens = heading, tokens[3:]
    return Block(
        name=text["name"],
        file=text["file"],
        title=title or ("" if is_within else _title_for(text, report)),
        html=to_html(parser, tokens, level + bool(is_within and title)),
        has_quotes=any(token.type == "quote" for token in inline),
        lacks_section=bool(text["within"]) and not is_within,
        is_section_on_screen=is_on_screen,
    )


def _title_in(tokens: Sequence[Token]) -> str:
    """The heading with which a file starts, unless it is the first of several subheadings."""
    ranks = [token.tag for token in tokens if token.type == "heading_open"]
    if not tokens or tokens[0].type != "heading_open":
        return ""
    is_subheading = ranks[0] != "h1" and any(rank <= ranks[0] for rank in ranks[1:])
    is_plain = all(token.type not in ("image", "link_open") for token in tokens[1].children or ())
    title = plain_text(tokens[1].children)
    return title if is_plain and not is_subheading and len(title) <= MAX_TEXT_TITLE else ""


def _title_for(text: StoredText, report: Report) -> str:
    if slug(text["name"]) == _START:
        return "Executive summary"
    name = registry_of(report).title(text["name"]) if text["within"] else text["name"]
    words = name if " " in name else re.sub(r"[_-]+", " ", name).strip()
    return words[0].upper() + words[1:]


def _fill_quote(token: Token, quote: Quote, report: Report) -> None:
    name = quote["metric"]
    method, _, key = name.partition(".")
    metric = result.metrics.get(key) if (result := report.ok(method)) else None
    label = metric_label(report, name)
    if metric is None or metric.value is None or not math.isfinite(metric.value):
        token.content = f"[not measured: {label}]"
        token.meta["html"] = Markup('<span class="quoted"><b>{}</b></span>').format(token.content)
        return
    value, interval = (PERCENT if quote["percent"] else COUNT if metric.is_count else NUMBER).texts(metric)
    token.content = f"{value} (95% interval {interval})" if interval and quote["interval"] else value
    link = Markup('<a to="{}">{}</a>').format(links.encoded(links.metric_places(name)), token.content)
    shaded = Markup('<span class="quoted" title="{}">{}</span>')
    token.meta |= {"html": shaded.format(label, link), "unlinked": shaded.format(label, token.content)}
