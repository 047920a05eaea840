"""What the run was made from, and the config."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PureWindowsPath
from typing import Any, get_args

import yaml
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from reportgen.config.schema import Config
from reportgen.results import Report

_FILE_KEYS = ("path", "callable", "files", "dir", "logo", "templates", "word_styles", "plugins", "url")
# The folders of an absolute path, which may stand in a database's address.
_FOLDERS = re.compile(r"^(sqlite:///|duckdb:///)?(?:[A-Za-z]:)?[/\\](?:.*[/\\])?")


@dataclass(frozen=True)
class ProvenanceView:
    # The keys that differ from their defaults, as YAML.
    config: str
    tables: list[str]
    # The name and the SHA-256 of each of the model's other files.
    files: list[tuple[str, str]]
    seconds: float


def build(report: Report) -> ProvenanceView:
    files = [*report.model.get("files", ()), *report.model.get("imports", ())]
    return ProvenanceView(
        config=yaml.safe_dump(_chosen(report.config, Config), sort_keys=False, allow_unicode=True),
        tables=list(report.tables),
        files=[(PureWindowsPath(file["path"]).name, file["sha256"]) for file in files],
        seconds=sum(report.provenance["seconds"].values()),
    )


def _chosen(value: Any, section: type[BaseModel] | None, key: str = "") -> Any:
    """Part of the config without the keys that are at their defaults, and without its files' folders."""
    if isinstance(value, list):
        return [_chosen(item, section, key) for item in value]
    if isinstance(value, str) and key in _FILE_KEYS:
        return _FOLDERS.sub(lambda found: found[1] or "", value)
    if not isinstance(value, dict) or section is None:
        return value
    kept = {}
    for name, item in value.items():
        field = section.model_fields.get(name)
        if item is None or (
            field and _is_default(item, field.get_default(call_default_factory=True, validated_data={}))
        ):
            continue
        part = _chosen(item, next(_sections(field.annotation), None) if field else section, name)
        # A method at its defaults is still one that ran.
        if part != {} or key == "methods":
            kept[name] = part
    return kept


def _is_default(value: Any, default: Any) -> bool:
    return bool(value == to_jsonable_python(default, fallback=str))


def _sections(annotation: Any) -> Iterator[type[BaseModel]]:
    """The sections of the config that a key's type names, however deep in lists and unions."""
    if not get_args(annotation) and isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _sections(argument)
