"""Which Word style each element of the page gets. This table is to Word what report.css is to a browser."""

from dataclasses import dataclass, fields, replace
from functools import cache
from typing import Any

from cssselect2 import ElementWrapper, Matcher, compile_selector_list


@dataclass(frozen=True)
class Look:
    """What an element passes on to its content. The first four name entries in `styles`."""

    paragraph: str = "Body Text"
    character: str | None = None
    table: str = "Report Table"
    frame: str | None = None
    bold: bool = False
    italic: bool = False
    strike: bool = False
    underline: bool = False
    script: str | None = None
    # As the CSS property `white-space`.
    spaces: str = "normal"


@dataclass(frozen=True)
class Layout:
    """What applies to the element alone."""

    # Each role is a method of `Body`. An element that no rule names is inline, so its text is kept.
    role: str = "inline"
    # Text to set before and after the content.
    before: str = ""
    after: str = ""
    keep_together: bool = False
    keep_with_next: bool = False
    page_before: bool = False
    # Of a table: "content", "equal", or "labels" where the first column is no wider than it has to be.
    columns: str = "content"
    # Of a row, in points.
    height: int = 0
    # Of a picture: the most that it may measure, in points.
    box: tuple[int, int] | None = None


_BLOCKS = (
    "address, article, aside, blockquote, caption, center, dd, details, div, dl, dt, fieldset, figcaption, "
    "figure, footer, form, h1, h2, h3, h4, h5, h6, header, hr, legend, main, nav, p, pre, section, summary"
)

# CSS selectors, with fields of `Look` and `Layout`. A later rule overrides an earlier one.
RULES: list[tuple[str, dict[str, Any]]] = [
    # HTML itself.
    (_BLOCKS, {"role": "block"}),
    ("ul, ol, menu", {"role": "listing"}),
    ("li", {"role": "item"}),
    ("table", {"role": "table"}),
    ("img, svg", {"role": "picture"}),
    ("br", {"role": "line_break"}),
    ("a[href]", {"role": "link", "character": "Hyperlink"}),
    ("a[href^='#']", {"character": "Cross-reference"}),
    ("b, strong", {"bold": True}),
    ("i, em, cite, dfn, var", {"italic": True}),
    ("s, del, strike", {"strike": True}),
    ("u, ins", {"underline": True}),
    ("sub", {"script": "subscript"}),
    ("sup", {"script": "superscript"}),
    ("q", {"before": "“", "after": "”"}),
    ("code, kbd, samp, tt", {"character": "Code"}),
    ("pre", {"paragraph": "Code Block", "spaces": "pre"}),
    ("pre code", {"character": None}),
    ("blockquote", {"paragraph": "Quote"}),
    ("hr", {"paragraph": "Horizontal Line", "before": " "}),
    ("dt", {"paragraph": "Definition Term"}),
    ("dd", {"paragraph": "Definition"}),
    ("h1", {"paragraph": "Title"}),
    *((f"h{level + 1}", {"paragraph": f"Heading {level}"}) for level in range(1, 6)),
    ("figure", {"keep_together": True}),
    ("figure img", {"role": "figure", "paragraph": "Figure"}),
    ("caption, figcaption", {"paragraph": "Caption"}),
    ("caption", {"keep_with_next": True}),
    ("td", {"paragraph": "Table Text"}),
    ("th", {"paragraph": "Table Heading"}),
    ("td.r, td[align=right], td[style*=right]", {"paragraph": "Table Number"}),
    ("th.r, th[align=right], th[style*=right]", {"paragraph": "Table Number Heading"}),
    ("td.r + td.l", {"paragraph": "Table Indented"}),
    ("th.r + th.l", {"paragraph": "Table Indented Heading"}),
    ("td.c, td[align=center], td[style*=center]", {"paragraph": "Table Centred"}),
    ("th.c, th[align=center], th[style*=center]", {"paragraph": "Table Centred Heading"}),
    # The report's prose.
    (".lead", {"paragraph": "Lead"}),
    ("p.small, div.small, ul.small", {"paragraph": "Small Text"}),
    ("span.small, .muted, .aside, .interval, .advice, .symptoms, h2 .number", {"character": "Muted"}),
    (".interval, .badge, .reference", {"spaces": "nowrap"}),
    (".prose", {"spaces": "pre-line"}),
    (".remedy, tr.total", {"bold": True}),
    (".symptoms", {"before": "\n"}),
    ("h2 .number", {"after": " "}),
    (".panel h3 .muted", {"before": " "}),
    (".together, .panel, .table:not(.long), .verdict, .reading", {"keep_together": True}),
    ("ul.plain, ul.plain > li, .verdict ul, .verdict li", {"role": "block"}),
    (".facts", {"table": "Report Facts", "columns": "labels"}),
    (".facts th", {"paragraph": "Table Label"}),
    (".glossary p", {"paragraph": "Small Text"}),
    (".signatures", {"columns": "equal"}),
    (".signatures tbody tr", {"height": 28}),
    # Page one and the contents.
    (".masthead", {"paragraph": "Masthead"}),
    (".masthead div", {"role": "inline"}),
    (".masthead img", {"role": "logo", "before": "\t", "box": (130, 30)}),
    (".opening h2, .reading h2", {"paragraph": "Summary Heading"}),
    (".tiles", {"role": "tiles", "table": "Report Tiles", "columns": "equal"}),
    (".tile, .tile .label", {"paragraph": "Tile Text"}),
    (".tile .value", {"paragraph": "Tile Value"}),
    (".tile .value.words", {"paragraph": "Tile Words"}),
    ("nav.contents", {"role": "contents", "page_before": True}),
    ("nav.contents h2", {"paragraph": "TOC Heading"}),
    ("nav.contents ol", {"role": "block"}),
    ("nav.contents li", {"role": "block", "paragraph": "TOC 1"}),
    ("nav.contents .number", {"after": "\t"}),
    ("nav.contents a, .tile a", {"character": None}),
    # Outcomes.
    (".badge", {"character": "Badge", "before": "\u00a0", "after": "\u00a0"}),
    (".badge.pass", {"character": "Badge Pass"}),
    (".badge.inconclusive, .badge.caution", {"character": "Badge Caution"}),
    (".badge.fail, .badge.not_run, .badge.serious", {"character": "Badge Fail"}),
    (".finding", {"frame": "Finding"}),
    (".finding.caution, .remark", {"frame": "Finding Caution"}),
    (".finding.serious", {"frame": "Finding Serious"}),
    (".verdict", {"frame": "Verdict"}),
    (".verdict.pass", {"frame": "Verdict Pass"}),
    (".verdict.inconclusive", {"frame": "Verdict Caution"}),
    (".verdict.fail", {"frame": "Verdict Fail"}),
    (".answer b", {"character": "Answer", "after": " "}),
    (".verdict.pass .answer b, .opinion.approve .answer b", {"character": "Answer Pass"}),
    (".verdict.inconclusive .answer b, .opinion.conditions .answer b", {"character": "Answer Caution"}),
    (".verdict.fail .answer b, .opinion.reject .answer b", {"character": "Answer Fail"}),
    (".reading", {"frame": "Reading Guide"}),
    # What people wrote.
    (".authored", {"frame": "Authored"}),
    (".authored-label", {"paragraph": "Frame Label"}),
    (".authored .quoted, .authored .quoted *", {"character": "Quoted Metric"}),
    (".written-table", {"table": "Report Grid"}),
    (".opinion, .reviewer-remark", {"frame": "Reviewer"}),
    (".opinion.approve", {"frame": "Opinion Approved"}),
    (".opinion.conditions", {"frame": "Opinion Conditions"}),
    (".opinion.reject", {"frame": "Opinion Rejected"}),
    # Beneath a reviewer's decision, the policy's result is evidence. An overruled pass is never green.
    (".computed.overruled .verdict.pass", {"frame": "Verdict"}),
    (".computed .answer b, .opinion.overruled .answer b", {"character": None}),
    (".opening:has(.opinion) ~ nav.contents", {"page_before": False, "keep_together": True}),
    (".precedence", {"keep_with_next": True}),
    # What paper does not show.
    ("head, script, style, template, [hidden], .screen-only", {"role": "hidden"}),
    ("[style*='display:none'], [style*='display: none']", {"role": "hidden"}),
]
_INHERITED = {field.name for field in fields(Look)}


def styled(node: ElementWrapper, outer: Look) -> tuple[Look, Layout]:
    """How to write an element that lies within one of the look `outer`."""
    settings: dict[str, Any] = {}
    for position in sorted(position for *_, position in _matcher().match(node)):
        settings |= RULES[position][1]
    inherited = {name: settings.pop(name) for name in _INHERITED & settings.keys()}
    return replace(outer, **inherited), Layout(**settings)


@cache
def _matcher() -> Matcher:
    matcher = Matcher()
    for position, (selectors, _) in enumerate(RULES):
        for selector in compile_selector_list(selectors):
            matcher.add_selector(selector, position)
    return matcher
