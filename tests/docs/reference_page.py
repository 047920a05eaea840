"""docs/config.md, from the config's schema."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from reportgen.config.schema import Config

PAGE = Path(__file__).parents[2] / "docs" / "config.md"
INTRODUCTION = """\
# Config keys

Every key of a config. Only the model's and the data's sources are required, and an unknown key is an error.
[config-files.md](config-files.md) covers paths, variables, secrets and `--set`. This page is written from the
schema that `reportgen schema` prints, by `make docs`.
"""
# Sections whose keys are all listed under another one.
BORROWED = {"challenger": "model", "data.reference": "data"}
_KINDS = {"string": "text", "integer": "whole number", "number": "number", "boolean": "`true` or `false`"}
_FORMATS = {"path": "path", "date": "date", "password": "secret text"}
_BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}


@dataclass(frozen=True)
class Key:
    section: str
    name: str
    schema: dict
    required: bool
    # The schema of its own keys, where it has some.
    inner: dict | None

    @property
    def path(self) -> str:
        return f"{self.section}.{self.name}".removeprefix(".")

    @property
    def meaning(self) -> str:
        own, inner = self.schema.get("description", ""), (self.inner or {}).get("description", "")
        return " ".join((f"{inner} {own}" if own.startswith("Default") else own or inner).split())


def all_keys() -> list[Key]:
    schema = Config.model_json_schema()

    def walk(section: str, node: dict) -> Iterator[Key]:
        for name, field in node["properties"].items():
            options = [option.get("items", option) for option in field.get("anyOf", [field])]
            target = next((option["$ref"].rpartition("/")[2] for option in options if "$ref" in option), None)
            key = Key(section, name, field, name in node.get("required", ()), schema["$defs"].get(target))
            yield key
            if key.inner:
                yield from walk(key.path, key.inner)

    return list(walk("", schema))


def _type(schema: dict) -> str:
    if "anyOf" in schema:
        return ", or ".join(_type(option) for option in schema["anyOf"] if option.get("type") != "null")
    if "$ref" in schema:
        return "keys"
    if "enum" in schema or "const" in schema:
        return " / ".join(f"`{choice}`" for choice in schema.get("enum") or [schema["const"]])
    if "prefixItems" in schema:
        return "`[a, b]`"
    if schema["type"] == "array":
        most = f" (at most {schema['maxItems']:,})" if "maxItems" in schema else ""
        return f"list of {_type(schema['items'])}{most}"
    if schema["type"] == "object":
        return f"name: {_type(schema['additionalProperties'])}"
    bounds = " and ".join(f"{sign} {schema[word]:,}" for word, sign in _BOUNDS.items() if word in schema)
    return f"{_FORMATS.get(schema.get('format')) or _KINDS[schema['type']]} {bounds}".strip()


def _default(key: Key) -> str:
    default = key.schema.get("default")
    if key.required:
        return "required"
    return "" if default in (None, [], {}) else f"`{json.dumps(default).replace(chr(34), '')}`"


def _row(key: Key) -> str:
    kind = _type(key.schema)
    if key.inner:
        kind = kind.replace("keys", f"[keys](#{key.path.replace('.', '')})")
    cells = (f"`{key.name}`", kind, _default(key), key.meaning.replace("|", r"\|"))
    return f"| {' | '.join(cells)} |"


def _section(path: str, keys: list[Key]) -> str:
    own = [key for key in keys if key.section == path]
    if home := BORROWED.get(path):
        return f"As in [{home}](#{home}): {', '.join(f'`{key.name}`' for key in own)}.\n"
    return "\n".join(["| Key | Value | Default | Meaning |", "|---|---|---|---|", *map(_row, own), ""])


def page() -> str:
    keys = all_keys()
    parts = [INTRODUCTION, "## Top level\n", _section("", keys)]
    for key in keys:
        if key.inner:
            heading = "###" if key.section else "##"
            about = " ".join(key.inner["description"].split())
            parts += [f"{heading} {key.path}\n", f"{about}\n", _section(key.path, keys)]
    return "\n".join(parts)
