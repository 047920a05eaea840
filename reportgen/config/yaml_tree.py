"""YAML as dicts, lists and texts, with the line of each key.

Every scalar stays as it was typed, and the schema then gives it its type. So `no` is a level where a level is
wanted, and `1.10` and `01234` keep their digits.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml

from reportgen.errors import ConfigError, KeyPath, Problem
from reportgen.limits import MAX_CONFIG_BYTES, MAX_CONFIG_DEPTH, MAX_CONFIG_VALUES

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_STANDARD = "tag:yaml.org,2002:"
_TAGS = {"str", "int", "float", "bool", "null", "timestamp", "map", "seq", "merge", "value"}
# What a line that cannot be parsed may contain, and what to do about it.
_HINTS = {
    "\t": "Indent with spaces, not tabs.",
    "\xa0": "There is a no-break space, as text copied from a web page may. Type plain spaces.",
    "```": "Remove the lines of backticks.",
    "\\": "Put a text with backslashes in single quotes.",
    "${": 'Within [ ] or { }, put "${NAME}" in quotes.',
    "": "Check the indentation, and put quotes around a value that holds a colon or starts with a symbol.",
}


@dataclass
class Parsed:
    tree: Any = None
    lines: dict[KeyPath, int] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    # The keys that nothing follows, not even `null`.
    blanks: set[KeyPath] = field(default_factory=set)
    # What counts towards the limits, with aliases expanded.
    values: int = 0
    size: int = 0
    # The digest of its file, and whether only a part of it could be read.
    sha256: str = ""
    is_partial: bool = False


def parse_yaml(text: str, name: str) -> Parsed:
    try:
        _check_depth(text, name)
        documents = [node for node in yaml.compose_all(text, _LOADER) if node.value != ""]
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, text, name) from None
    except yaml.reader.ReaderError as error:
        line = text[: text.find(chr(error.character))].count("\n") + 1
        raise ConfigError(f"{name}, line {line}: There is a control character here. Remove it.") from None
    if len(documents) > 1:
        line = documents[1].start_mark.line + 1
        raise ConfigError(f"{name}, line {line}: A second document starts here. Remove the --- above it.")
    builder = _Builder(name)
    builder.parsed.tree = builder.build(documents[0], ()) if documents else None
    return builder.parsed


def _check_depth(text: str, name: str) -> None:
    """Composing recurses, and the fast parser does so with no guard of its own."""
    depth = 0
    for event in yaml.parse(text, _LOADER):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_CONFIG_DEPTH and event.start_mark:
            raise too_deep(f"{name}, line {event.start_mark.line + 1}")


def too_deep(place: str) -> ConfigError:
    return ConfigError(f"{place}: The nesting is deeper than the limit of {MAX_CONFIG_DEPTH} levels.")


def too_large(name: str) -> ConfigError:
    return ConfigError(
        f"{name} is past the limit of {MAX_CONFIG_VALUES:,} values or {MAX_CONFIG_BYTES:,} bytes, "
        "with any aliases expanded. Is it really a config?"
    )


def _syntax_error(error: yaml.MarkedYAMLError, text: str, name: str) -> ConfigError:
    # The library's own message quotes the line, which may hold a password.
    marks = [mark.line for mark in (error.problem_mark, error.context_mark) if mark] or [0]
    if "nesting depth" in (error.problem or ""):
        return too_deep(f"{name}, line {marks[0] + 1}")
    lines = text.splitlines()
    suspects = "".join(line for mark in marks for line in lines[max(mark - 1, 0) : mark + 1])
    hint = next(hint for sign, hint in _HINTS.items() if sign in suspects)
    within = f" {error.context} from line {marks[-1] + 1}" if error.context and marks[-1] != marks[0] else ""
    return ConfigError(
        f"{name}, line {marks[0] + 1}: This is not valid YAML: {error.problem}{within}. {hint}"
    )


class _Builder:
    def __init__(self, name: str) -> None:
        self.name, self.parsed = name, Parsed()

    def build(self, node: yaml.Node, key: KeyPath) -> Any:
        self._count(node, len(key))
        if node.tag.removeprefix(_STANDARD) not in _TAGS:
            self._problem(key, "YAML tags are not read. Put a value that starts with ! in quotes.")
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, key)
        if isinstance(node, yaml.SequenceNode):
            for index, item in enumerate(node.value):
                self.parsed.lines[*key, index] = item.start_mark.line + 1
            return [self.build(item, (*key, index)) for index, item in enumerate(node.value)]
        if node.tag == _STANDARD + "null" and not node.value:
            self.parsed.blanks.add(key)
        # No list holds a null, so in `missing: [NULL]` it is a text like any other.
        listed = key and isinstance(key[-1], int) and node.value
        return None if node.tag == _STANDARD + "null" and not listed else node.value

    def _count(self, node: yaml.Node, depth: int) -> None:
        self.parsed.values += 1
        self.parsed.size += len(node.value)
        if self.parsed.values > MAX_CONFIG_VALUES or self.parsed.size > MAX_CONFIG_BYTES:
            raise too_large(self.name)
        if depth > MAX_CONFIG_DEPTH:
            raise too_deep(f"{self.name}, line {node.start_mark.line + 1}")

    def _mapping(self, node: yaml.MappingNode, key: KeyPath) -> dict[str, Any]:
        mapping = {}
        for name_node, value in self._pairs(node, key, len(key)):
            if name_node.value not in mapping:
                self.parsed.lines[*key, name_node.value] = name_node.start_mark.line + 1
                mapping[name_node.value] = self.build(value, (*key, name_node.value))
        return mapping

    def _pairs(self, node: yaml.Node, key: KeyPath, depth: int) -> Iterator[tuple[yaml.Node, yaml.Node]]:
        """A mapping's own pairs and then, since the first of a name wins, those that `<<` merges in."""
        lines: dict[str, int] = {}
        merged: list[yaml.Node] = []
        for name, value in node.value:
            self._count(name, depth)
            line = name.start_mark.line + 1
            if name.tag == _STANDARD + "merge":
                merged += value.value if isinstance(value, yaml.SequenceNode) else [value]
            elif not isinstance(name, yaml.ScalarNode):
                self._problem(key, "A key must be a plain name. Put a value that starts with { in quotes.")
            elif name.value in lines:
                advice = "Keep one" if isinstance(value, yaml.ScalarNode) else "Merge the two into one"
                message = f"This key is given again on line {line}. {advice}."
                self._problem((*key, name.value), message)
            else:
                lines[name.value] = line
                yield name, value
        for source in merged:
            self._count(source, depth)
            if isinstance(source, yaml.MappingNode):
                yield from self._pairs(source, key, depth + 1)
            else:
                self._problem(key, "Only keys with their values can be merged with <<.")

    def _problem(self, key: KeyPath, message: str) -> None:
        self.parsed.problems.append(Problem(key, message))
