"""Laying one file's keys over another's, and keeping the place at which each value was written."""

from dataclasses import dataclass, replace
from typing import Any

from reportgen.config.origin import Origin, Place
from reportgen.config.policy import KINDS
from reportgen.config.yaml_tree import Parsed
from reportgen.errors import KeyPath

# The keys that name where a model or its data comes from. To give one is to unset the others.
_RIVALS: dict[KeyPath, set[str]] = {
    **{key: {"path", "callable"} for key in [("model",), ("challenger",)]},
    **{key: {"path", "query"} for key in [("data",), ("data", "reference"), ("data", "outcomes")]},
}
_RULE = ("policy", "rule")
# One person grants a waiver on one set of terms, so two waivers are never mixed.
_WAIVER = (*_RULE, "waiver")


@dataclass(frozen=True)
class Node:
    # A dict or a list of nodes, or a single value.
    value: Any
    place: Place
    # Whether nothing follows the key, not even `null`.
    is_blank: bool = False

    def tree(self, places: dict[KeyPath, Place], key: KeyPath = ()) -> Any:
        """The plain value. Each key's place is added to `places`."""
        places[key] = self.place
        if isinstance(self.value, dict):
            return {name: node.tree(places, (*key, name)) for name, node in self.value.items()}
        if isinstance(self.value, list):
            return [node.tree(places, (*key, index)) for index, node in enumerate(self.value)]
        return self.value


EMPTY = Node({}, Place(()))


def nodes_of(parsed: Parsed, origin: Origin) -> Node:
    def node(value: Any, key: KeyPath) -> Node:
        if isinstance(value, dict):
            value = {name: node(item, (*key, name)) for name, item in value.items()}
        elif isinstance(value, list):
            value = [node(item, (*key, index)) for index, item in enumerate(value)]
        return Node(value, origin.place(key), key in parsed.blanks)

    return node(parsed.tree, ())


def merged(under: Node | None, over: Node, key: KeyPath = ()) -> Node:
    if key == ("methods",) and _is_list_of_names(over):
        # The list chooses the methods, and each keeps the options that it was given.
        known = under.value if under and isinstance(under.value, dict) else {}
        chosen = {item.value: known.get(item.value, Node({}, item.place)) for item in over.value}
        return Node(chosen, over.place)
    if under is None or not isinstance(under.value, dict | list):
        return over
    if key in (("policy",), ("plugins",)) and isinstance(under.value, list):
        added = over.value if isinstance(over.value, list) else []
        items = _rules(under.value, added) if key == ("policy",) else under.value + added
        return Node(items, over.place if added else under.place)
    if over.is_blank:
        return under
    if isinstance(under.value, dict) and isinstance(over.value, dict) and key != _WAIVER:
        return _mappings(under, over, key)
    return over


def _is_list_of_names(node: Node) -> bool:
    return isinstance(node.value, list) and all(isinstance(item.value, str) for item in node.value)


def _mappings(under: Node, over: Node, key: KeyPath) -> Node:
    rivals = _RIVALS.get(key, set())
    unset = rivals - _given(over) if rivals & _given(over) else set()
    mapping = {name: node for name, node in under.value.items() if name not in unset}
    for name, node in over.value.items():
        result = merged(mapping.get(name), node, (*key, name))
        # Under `methods`, a name with no value still chooses its method.
        if name in mapping and result.value is None and not result.is_blank and key != ("methods",):
            del mapping[name]
        else:
            mapping[name] = result
    return Node(mapping, replace(over.place, over=under.place))


def _given(node: Node) -> set[str]:
    return {name for name, item in node.value.items() if item.value is not None}


def _rules(under: list[Node], over: list[Node]) -> list[Node]:
    """The earlier rules in their order, each merged with the later one of its id; then the new rules."""
    rules = list(under)
    positions = {_id(rule): index for index, rule in enumerate(under) if _id(rule) is not None}
    for rule in over:
        if (index := positions.get(_id(rule))) is None:
            rules.append(rule)
        else:
            rules[index] = rule if _is_another(rules[index], rule) else merged(rules[index], rule, _RULE)
    return rules


def _id(rule: Node) -> str | None:
    name = rule.value.get("id") if isinstance(rule.value, dict) else None
    return str(name.value) if name and isinstance(name.value, str | int | float) else None


def _is_another(under: Node, over: Node) -> bool:
    """Whether the later rule is a whole one about something else, to which the earlier keys do not apply."""
    kinds, earlier = _given(over) & KINDS.keys(), _given(under) & KINDS.keys()
    if kinds == earlier == {"metric"} and _given(over) & {"min", "max"}:
        return bool(under.value["metric"].value != over.value["metric"].value)
    return bool(kinds and earlier and kinds != earlier)
