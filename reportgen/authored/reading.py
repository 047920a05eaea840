"""From `report.text` to what a run stores, with every mistake in the files listed at once."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePath
from typing import TypedDict
from urllib.parse import unquote

from markdown_it.token import Token

from reportgen.authored.files import Picture, located, read_markdown, read_picture
from reportgen.authored.quotes import Quote, is_quote, mistake_in, quote_of
from reportgen.authored.sections import SectionNames, is_in_a_circle
from reportgen.authored.syntax import Parser, inline_tokens, parsed
from reportgen.config.schema import Config
from reportgen.config.text import TextFile, slug
from reportgen.errors import Problem, suggestion
from reportgen.limits import MAX_EMBEDDED_BYTES, MAX_PICTURES

# Markdown leaves this as text, because an address may not hold a bare space.
_UNPARSED_PICTURE = re.compile(
    r"!\[[^\[\]]{0,500}\]\(([^<>\[\]\s][^<>\[\]]{0,250}? [^<>\[\]]{0,250}?\.\w{3,4})\)"
)


class StoredText(TypedDict):
    name: str
    file: str
    title: str | None
    markdown: str
    # The ids of the sections that it may join, the best first. A section of its own has none.
    within: list[str]
    # The ids of the sections that it may follow, the best first.
    after: list[str]
    # By the words between the braces, and by the address that the Markdown gives.
    quotes: dict[str, Quote]
    pictures: dict[str, Picture]


def anchor(name: str) -> str:
    """The id of a new section. No id of the page's own starts like this."""
    return f"text-{slug(name)}"


def read_texts(config: Config, templates: Iterable[str]) -> tuple[list[StoredText], list[Problem]]:
    """The texts in the order given, and their mistakes. `templates` are the user's own."""
    if not config.report.text:
        return [], []
    sections, pictures = SectionNames(config.registry, templates), _Pictures()
    texts, problems = [], []
    for name, entry in config.report.text.items():
        text = StoredText(
            name=name,
            file=PurePath(entry.path).as_posix(),
            title=entry.title,
            markdown="",
            within=_within(name, entry, sections),
            after=[],
            quotes={},
            pictures={},
        )
        texts.append(text)
        problems += [Problem(("report", "text", name), fault) for fault in _fill(text, config, pictures)]
    problems += _place(texts, config, sections)
    return texts, problems


def quoted_metrics(config: Config) -> Iterator[tuple[str, str, str]]:
    """For each quote: its section's name, its file and line, and its metric. `read_texts` reports faults."""
    for name, entry in config.report.text.items():
        with suppress(ValueError):
            _, _, tokens, _ = _parsed_file(name, config)
            for line, token in inline_tokens(tokens):
                if token.type == "quote":
                    yield name, f"{entry.path}, line {line}", quote_of(token.content)["metric"]


def _folder(name: str, config: Config) -> Path:
    """The folder of the config, or of the house file, that names this section's file."""
    return config.origin.folder(("report", "text", name, "path")).resolve()


def _parsed_file(name: str, config: Config) -> tuple[Path, str, list[Token], list[tuple[int, str]]]:
    given, folder = PurePath(config.report.text[name].path).as_posix(), _folder(name, config)
    path = located(given, folder, folder)
    markdown = read_markdown(path, given)
    return path, markdown, *parsed(Parser(partial(is_quote, config=config)), markdown)


class _Pictures:
    """Reads the pictures of all the files, and holds them to the limits that they share."""

    def __init__(self) -> None:
        self.count = self.size = 0

    def read(self, given: str, start: Path, folder: Path) -> Picture:
        self.count += 1
        if self.count <= MAX_PICTURES and self.size <= MAX_EMBEDDED_BYTES:
            picture = read_picture(located(given, start, folder), given)
            self.size += len(picture["src"])
            if self.size <= MAX_EMBEDDED_BYTES:
                return picture
        raise ValueError(
            f"A report may have up to {MAX_PICTURES} pictures, of {MAX_EMBEDDED_BYTES:,} bytes in all."
        )


def _fill(text: StoredText, config: Config, pictures: _Pictures) -> list[str]:
    """Add the file's Markdown, quotes and pictures to `text`, and return the file's mistakes."""
    try:
        path, text["markdown"], tokens, faults = _parsed_file(text["name"], config)
    except ValueError as error:
        return [str(error)]
    mistakes: dict[str, str | None] = {}
    for line, token in inline_tokens(tokens):
        if token.type == "quote":
            if token.content not in text["quotes"]:
                text["quotes"][token.content] = quote = quote_of(token.content)
                mistakes[token.content] = mistake_in(quote["metric"], config)
            if mistake := mistakes[token.content]:
                faults.append((line, mistake))
        elif token.type == "text" and (found := _UNPARSED_PICTURE.search(token.content)):
            advice = f"Put its address in angle brackets: (<{found[1].strip()}>)."
            faults.append((line, f"This picture's address has a space. {advice}"))
        elif token.type == "image":
            address = str(token.attrs["src"])
            try:
                text["pictures"][address] = pictures.read(
                    unquote(address), path.parent, _folder(text["name"], config)
                )
            except ValueError as error:
                faults.append((line, str(error)))
    return [f"{text['file']}, line {line}: {fault}" for line, fault in faults]


def _within(name: str, entry: TextFile, sections: SectionNames) -> list[str]:
    # Page one has no room to spare, so text for the summary is a section of its own.
    ids = sections.ids(name)
    return [] if entry.after or ids == ["summary"] else ids


def _place(texts: list[StoredText], config: Config, sections: SectionNames) -> Iterator[Problem]:
    """Fill in each text's `after`, and yield the names that are mistakes."""
    new = {anchor(text["name"]): text["name"] for text in texts if not text["within"]}
    for text in texts:
        name, entry = text["name"], config.report.text[text["name"]]
        if entry.after:
            own = [anchor(entry.after)] if anchor(entry.after) in new.keys() - {anchor(name)} else []
            text["after"] = own or sections.ids(entry.after)
            if not text["after"]:
                others = [other for other in new.values() if other != name]
                hint = suggestion(entry.after, [*sections.names, *others])
                yield Problem(
                    ("report", "text", name, "after"), f'No other section is "{entry.after}".{hint}'
                )
        elif not (entry.title or sections.ids(name)) and (meant := sections.misspelt(name)):
            advice = f"To make a new section of this name, write {{path: {entry.path}, title: ...}}."
            yield Problem(
                ("report", "text", name), f'No section is "{name}". Did you mean "{meant}"? {advice}'
            )
    follows = {anchor(text["name"]): text["after"][0] for text in texts if text["after"]}
    for section in follows:
        if is_in_a_circle(section, follows):
            message = "This section follows another that follows it. Remove one of the two keys."
            yield Problem(("report", "text", new[section], "after"), message)
