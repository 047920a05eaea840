"""Finding the templates that were copied from another release, and no longer fit this one's views."""

from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from typing import get_args, get_type_hints

from jinja2 import Environment, nodes

from reportgen.contract.declaration import View, imported
from reportgen.render.section_order import built_in_sections
from reportgen.resources import shipped_folder

_REFERENCES = (nodes.Include, nodes.Import, nodes.FromImport, nodes.Extends)


def stale_templates(own: Mapping[str, str]) -> dict[str, str]:
    """For each of the user's templates that cannot work, the reason, as a phrase that follows its name."""
    # The built-in sections import these, so a copy must have every macro that the original has.
    stale = {
        name: f"lacks the macro {min(lacking)}, which the sections now use"
        for name, text in own.items()
        if name.startswith("parts/") and (lacking := _macros(_source(name, {}) or "") - _macros(text))
    }
    for view in built_in_sections() if own else ():
        for folder in ("sections", "appendices"):
            stale |= dict(_faults(f"{folder}/{view.name}.html.j2", view, own, set()))
    return stale


def _faults(name: str, view: View, own: Mapping[str, str], seen: set[str]) -> Iterator[tuple[str, str]]:
    """Those of a template that is filled with this view, and of the templates that it uses."""
    if name in seen or (text := _source(name, own)) is None:
        return
    seen.add(name)
    # Parsing takes time, so a built-in template is read only if it may lead to one of the user's.
    if name not in own and not any(other in text for other in own):
        return
    tree = Environment().parse(text)
    for reference in tree.find_all(_REFERENCES):
        if not isinstance(target := getattr(reference, "template", None), nodes.Const):
            continue
        below = dict(_faults(target.value, view, own, seen))
        yield from below.items()
        is_gone = _source(target.value, own) is None and not getattr(reference, "ignore_missing", False)
        if name in own and (is_gone or target.value in below):
            yield name, f"uses {target.value}, which this release has replaced"
    if name in own and (read := set(_read_from_view(tree))) and (lacking := sorted(read - _fields(view))):
        yield name, f"reads view.{lacking[0]}, which the section no longer has"


def _source(name: str, own: Mapping[str, str]) -> str | None:
    shipped = shipped_folder("templates") / name.removeprefix("shipped/")
    if name in own or ".." in name or name.startswith("/") or not shipped.is_file():
        return own.get(name)
    return shipped.read_text(encoding="utf-8")


def _macros(text: str) -> set[str]:
    return {macro.name for macro in Environment().parse(text).find_all(nodes.Macro)}


def _read_from_view(tree: nodes.Template) -> Iterator[str]:
    for node in tree.find_all(nodes.Getattr):
        # A view reaches the template as a dict, whose methods are no fields.
        if isinstance(node.node, nodes.Name) and node.node.name == "view" and not hasattr(dict, node.attr):
            yield node.attr


def _fields(view: View) -> set[str]:
    returned = get_type_hints(imported(view.build))["return"]
    return {
        field.name for kind in (returned, *get_args(returned)) if is_dataclass(kind) for field in fields(kind)
    }
