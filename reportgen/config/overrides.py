"""`--set KEY=VALUE`."""

import re
from collections.abc import Sequence
from typing import Any

from reportgen.config.yaml_tree import parse_yaml
from reportgen.errors import ConfigError, KeyPath, suggestion


def in_two_turns(overrides: Sequence[str]) -> tuple[list[str], list[str]]:
    """Those that are applied before the house files are merged, and those that are applied after.

    A whole `policy` stands in for the config's own, so that the house rules are merged with it.
    """
    early: list[str] = []
    late: list[str] = []
    for override in overrides:
        if is_policy := re.match(r"\s*policy\s*=", override):
            late = [earlier for earlier in late if not re.match(r"\s*policy[.[]", earlier)]
        (early if is_policy or re.match(r"\s*extends[\s.[=]", override) else late).append(override)
    return early, late


def apply_override(tree: dict[str, Any], override: str) -> KeyPath:
    """Set one value in the tree, and give its key."""
    dotted, equals, text = override.partition("=")
    parts = re.sub(r"\[(\d+)\]", r".\1", dotted.strip()).split(".")
    # A value may be a password, so only what is plainly a key is ever quoted.
    if not equals or not all(parts) or "://" in dotted:
        raise ConfigError("--set takes KEY=VALUE, such as --set methods.pdp.grid=20.")
    if parts[0] == "methods" and len(parts) > 1 and tree.get("methods") is None:
        # Left out, it means every method, and naming one of them here must not switch the rest off.
        tree["methods"] = {"others": True}
    key: KeyPath = ()
    node: Any = tree
    for part in parts:
        if key:
            if node[key[-1]] is None:
                node[key[-1]] = {}
            node = node[key[-1]]
        key = (*key, _place_in(node, part, key, dotted))
    node[key[-1]] = _value(text.strip(), dotted)
    return key


def _place_in(node: Any, part: str, key: KeyPath, dotted: str) -> str | int:
    if isinstance(node, dict):
        node.setdefault(part, None)
        return part
    if isinstance(node, list) and part.isdecimal() and int(part) < len(node):
        return int(part)
    if isinstance(node, list) and key == ("policy",) and not part.isdecimal():
        names = [str(rule.get("id")) if isinstance(rule, dict) else "" for rule in node]
        if part not in names:
            raise ConfigError(f'--set {dotted}: No rule has the id "{part}".{suggestion(part, names)}')
        return names.index(part)
    holds = f"a list of {len(node)}, numbered from 0" if isinstance(node, list) else "a single value"
    raise ConfigError(f'--set {dotted}: {".".join(map(str, key))} is {holds}, and has no "{part}".')


def _value(text: str, dotted: str) -> Any:
    """A list, a mapping or a quoted text is YAML. Anything else is as typed, colons and # included."""
    if not text.startswith(("[", "{", '"', "'")):
        return None if text in ("", "null") else text
    parsed = parse_yaml(text, f"--set {dotted}")
    if parsed.problems:
        raise ConfigError(f"--set {dotted}: {parsed.problems[0].message}")
    return parsed.tree
