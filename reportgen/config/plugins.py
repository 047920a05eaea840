"""Loading plug-ins. This runs their code, so it is done for a config, and never for a stored run."""

import re
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

from pydantic import ValidationInfo

from reportgen.contract.declaration import Method, View
from reportgen.contract.registry import Registry, Source, built_in, checks_in, tables_in
from reportgen.errors import TimedOut, suggestion
from reportgen.system.deadline import in_time
from reportgen.system.hashing import file_sha256

ENTRY_POINT = "reportgen.plugins"
_RESERVED = ("others", "summary", "policy", "model", "limits", "frameworks", "provenance", "methods")
_NUMBERED_PLACE = re.compile(r"unexpected keyword argument '(order|priority|findings_after)'")
_PLACE_BY_NAME = (
    "Findings are now ordered by their measured causes, so remove priority= and findings_after=. A method or "
    'a view is placed by naming another, so replace order= by after=, as in after="performance"'
)


def config_registry(info: ValidationInfo) -> Registry:
    """The registry of the config that is being checked."""
    return (info.context or {}).get("registry") or built_in()


def load_plugins(files: Sequence[Path]) -> Registry:
    """The built-in declarations, those of the installed plug-ins, and those in these files."""
    installed = sorted(entry_points(group=ENTRY_POINT), key=lambda point: point.name)
    sources: list[Source] = []
    identities: list[dict[str, Any]] = []
    origins: list[EntryPoint | Path] = [*installed, *{file.resolve(): file for file in files}.values()]
    for origin in origins:
        try:
            if isinstance(origin, Path):
                identities.append({"name": origin.name, "sha256": file_sha256(origin)})
                load = partial(_run, origin)
            else:
                identities.append({"name": origin.name, "version": origin.dist and origin.dist.version})
                load = partial(origin.load)
            sources.append(in_time(partial(_checked, load, sources), f"the import of {origin.name}"))
        except TimedOut:
            raise
        except (Exception, SystemExit) as error:
            fault = f"{type(error).__name__}: {error}"
            if _NUMBERED_PLACE.search(fault):
                fault += f". {_PLACE_BY_NAME}"
            raise ValueError(f"The plug-in {origin.name} cannot be used. {fault}") from error
    if not sources:
        return built_in()
    registry = Registry((*built_in().sources, *sources), tuple(identities))
    # Only now, because a plug-in may follow one that is loaded after it.
    _refuse_unknown_places(Registry(tuple(sources)), registry)
    return registry


def _refuse_unknown_places(plugins: Registry, registry: Registry) -> None:
    """A mistyped name would silently give the method or the section the default place."""
    known = [*_RESERVED, *registry.evidence, *registry.views]
    declarations: list[Method | View] = [*plugins.declared(Method), *plugins.declared(View)]
    for declared in declarations:
        if declared.after not in (None, *known):
            mistake = f'"{declared.name}" has after="{declared.after}", which is no method or section.'
            raise ValueError(mistake + suggestion(str(declared.after), known))


def _checked(load: Callable[[], Any], earlier: Sequence[Source]) -> Source:
    """Load one plug-in, and hold its declarations against those that came before it."""
    loaded = load()
    source = loaded if isinstance(loaded, ModuleType) else SimpleNamespace(declared=loaded)
    before = Registry((*built_in().sources, *earlier))
    for check in checks_in(source):
        check.validate()
    together = Registry((*before.sources, source))
    _refuse_clashes(together)
    # Putting them in order refuses a cycle.
    _ = together.evidence, together.views, together.checks
    _refuse_tables_of_others(source, before)
    return source


def _refuse_tables_of_others(source: Source, before: Registry) -> None:
    """A table's declaration says whether it holds individuals' values, so no second one may replace it."""
    declared = dict(before.tables)
    for table in tables_in(source):
        # A plug-in may import a declaration in order to read that table.
        if declared.setdefault(table.name, table) is not table:
            raise ValueError(f'The table "{table.name}" is declared already. Give this table another name')
        method, _, name = table.name.partition(".")
        is_foreign = method in built_in().evidence and table.name not in built_in().tables
        if is_foreign or not re.fullmatch(r"[\w. -]+", name):
            raise ValueError(
                f'Name the table "{table.name}" as METHOD.TABLE, after one of the plug-in\'s own methods'
            )


def _run(file: Path) -> ModuleType:
    # In sys.modules, because pydantic and dataclasses look a class's module up.
    module = sys.modules[f"_reportgen_plugin_{file.stem}"] = ModuleType(f"_reportgen_plugin_{file.stem}")
    module.__file__ = str(file)
    exec(compile(file.read_bytes(), file, "exec"), vars(module))
    return module


def _refuse_clashes(registry: Registry) -> None:
    """A plug-in adds to an audit. It cannot stand in for what a reviewer takes to be built in."""
    names = [method.name for method in registry.declared(Method)]
    sections = [view.name for view in registry.declared(View)]
    codes = [check.code for check in registry.declared_checks()]
    for kind, used in (("method", [*_RESERVED, *names]), ("section", sections), ("finding", codes)):
        for name, uses in Counter(used).items():
            if uses > 1:
                raise ValueError(f'The name "{name}" is taken. Give this {kind} another')
            if not name.isidentifier() or name.startswith("_"):
                raise ValueError(
                    f'Name the {kind} "{name}" with letters, digits and _, starting with a letter'
                )
    for check in registry.checks.values():
        if unknown := set(check.needs) - set(names) or {check.section} - {*_RESERVED, *names, *sections}:
            raise ValueError(
                f'The check "{check.code}" names "{min(unknown)}", which is no method or section'
            )
    if strays := set(sections) - built_in().views.keys() - (set(names) - built_in().evidence.keys()):
        raise ValueError(f'The view "{min(strays)}" must have the name of one of the plug-in\'s methods')
