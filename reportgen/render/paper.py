"""The page as the PDF and the Word file get it. Both pay for every element that they parse."""

import re

from reportgen.render import fonts

_SCREEN = re.compile(r"(<!--/?screen-->)")
_ID = re.compile(r' id="([^"]*)"')
_SECTION = re.compile(r'<section id="([^"]*)"')
_LINK = re.compile(r'<a\b([^>]*) href="([^"]*)"([^>]*)>(.*?)</a>', re.DOTALL)


def printed_parts(html: str) -> str:
    # Unpacking the page's compressed copy of our font would take longer than laying the page out.
    html, moved = without_screen_parts(html.replace(fonts.font_faces(embedded=True), ""))

    def link(found: re.Match[str]) -> str:
        before, target, after, text = found.groups()
        # A PDF travels without its folder, and a link in every cell is of little use on paper.
        if "in-cell" in before or not re.match(r"#|\w+:", target):
            return text
        return f'<a{before} href="{moved.get(target, target)}"{after}>{text}</a>'

    return re.sub(r"<!--.*?-->", "", _LINK.sub(link, html))


def for_paper(html: str) -> str:
    """The printed parts, as WeasyPrint needs them."""
    html = printed_parts(html)
    # PDF/A forbids the empty box that stands for a letter which no font has.
    for letter in fonts.coverage(html).undrawable:
        html = html.replace(letter, f"[U+{ord(letter):04X}]")
    return _without_trailing_spaces(html)


def without_screen_parts(html: str) -> tuple[str, dict[str, str]]:
    """The page without what `ui.on_screen` encloses; and for each place in that, the section that held it."""
    moved: dict[str, str] = {}
    kept, depth, section = [], 0, "summary"
    for part in _SCREEN.split(html):
        if _SCREEN.fullmatch(part):
            depth += -1 if "/" in part else 1
        elif depth:
            moved |= {f"#{anchor}": f"#{section}" for anchor in _ID.findall(part)}
        else:
            kept.append(part)
            section = [section, *_SECTION.findall(part)][-1]
    return "".join(kept), moved


def _without_trailing_spaces(html: str) -> str:
    """The same page, in which no run of prose ends in a space.

    Where such a text fits its line but for the space, WeasyPrint leaves its first word on a line of its own.
    """
    html = re.sub(r"[ \n]+(?=</(?:p|li|td|caption|figcaption)>|<br>)", "", html)
    return re.sub(r'(?<=[^ \n>])[ \n]+(?=<(?:a|b|span|code)\b(?! class="interval"))', "<span> </span>", html)
