"""From a file or a dict to a checked `Config`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from reportgen.config.compute import ComputeConfig
from reportgen.config.files import parse_file
from reportgen.config.house_files import HouseReader
from reportgen.config.house_rules import house_overrides
from reportgen.config.merging import EMPTY, Node, merged, nodes_of
from reportgen.config.messages import describe, key_of
from reportgen.config.notify import NotifyConfig
from reportgen.config.origin import Origin
from reportgen.config.overrides import apply_override, in_two_turns
from reportgen.config.paths import HouseText
from reportgen.config.plugins import load_plugins
from reportgen.config.schema import Config, config_schema
from reportgen.config.secrets import guard_secrets
from reportgen.config.substitution import Substitution, map_texts
from reportgen.config.yaml_tree import Parsed, too_deep, too_large
from reportgen.contract.registry import Registry, built_in
from reportgen.errors import ConfigError, KeyPath, Problem, before_any_row
from reportgen.limits import MAX_CONFIG_DEPTH, MAX_CONFIG_VALUES
from reportgen.system.deadline import time_limit
from reportgen.system.streams import hide

ConfigSource = str | PathLike[str] | Mapping[str, Any]


@before_any_row()
def load_config(
    source: ConfigSource,
    *,
    overrides: Sequence[str] = (),
    out: Path | None = None,
    as_of: date | None = None,
    require_variables: bool = True,
) -> Config:
    """Read and check a config. `overrides` are KEY=VALUE texts; `as_of` is the run's date."""
    as_of = as_of or date.today()
    parsed, origin, houses = _read(source, overrides, as_of)
    output = parsed.tree.get("output") or {}
    if out is not None and isinstance(output, dict):
        parsed.tree["output"] = output | {"dir": out.absolute()}
    substitution = Substitution(origin, as_of, require_variables=require_variables)
    if require_variables and parsed.tree.get("plugins"):
        # They run before the rest is checked, and may quote a secret.
        map_texts(parsed.tree, Substitution(origin, as_of).fill)
        with suppress(ConfigError):
            _check(Parsed({"notify": parsed.tree.get("notify")}), Substitution(origin, as_of), built_in())
        hide(origin.secrets)
    config = _check(parsed, substitution, _plugins(parsed, substitution))
    hide(origin.secrets if require_variables else ())
    origin.house_overrides = house_overrides(config, parsed.tree, houses, as_of)
    return config


def load_notify(source: ConfigSource, overrides: Sequence[str] = ()) -> NotifyConfig:
    """The `notify` section alone, so that someone can be told that the rest of the config is unusable.

    If the config's own keys spoil the section, it is that of the house files.
    """
    parsed, origin, houses = _read(source, overrides, salvage=True)

    def checked(tree: dict[str, Any], problems: list[Problem]) -> NotifyConfig:
        section = Parsed({"notify": tree.get("notify")}, problems=problems)
        return _check(section, Substitution(origin, date.today()), built_in()).notify

    problems = [problem for problem in parsed.problems if problem.key[:1] == ("notify",)]
    try:
        return checked(parsed.tree, problems)
    except ConfigError:
        if not houses:
            raise
        return checked(houses[-1].tree({}), [])


def _read(
    source: ConfigSource, overrides: Sequence[str], as_of: date | None = None, *, salvage: bool = False
) -> tuple[Parsed, Origin, list[Node]]:
    """The config merged with its house files and `overrides`; and the merge as it stood after each such file.

    With `salvage`, what cannot be read is passed over, so long as the config's own file can be opened.
    """
    parsed, origin = _own(source, salvage)

    def apply(override: str) -> None:
        try:
            origin.overridden.add(apply_override(parsed.tree, override))
        except ConfigError:
            if not salvage:
                raise
            parsed.is_partial = True

    early, late = in_two_turns(overrides)
    for override in early:
        apply(override)
    files = HouseReader(parsed, origin, as_of or date.today(), salvage).read()
    houses: list[Node] = []
    for house in files:
        houses.append(merged(houses[-1] if houses else EMPTY, nodes_of(*house)))
    if houses:
        whole, origin.places = merged(houses[-1], nodes_of(parsed, origin)), {}
        parsed.tree = whole.tree(origin.places)
        parsed.tree["extends"] = [house.path.absolute() for house in origin.houses]
        origin.overridden.clear()
    _spell_out_methods(parsed.tree)
    for override in late:
        apply(override)
        _spell_out_methods(parsed.tree)
    output = parsed.tree.get("output")
    if origin.place(("output", "series")).house and isinstance(output, dict) and output.pop("series", None):
        message = "Every config that extends this file would share one series. Set it in each config instead."
        parsed.problems.append(Problem(("output", "series"), message))
    return parsed, origin, houses


def _own(source: ConfigSource, salvage: bool) -> tuple[Parsed, Origin]:
    if isinstance(source, Mapping):
        counter = count()
        parsed, origin = Parsed(_copy(source, 0, counter), values=next(counter)), Origin()
    elif isinstance(source, str | PathLike):
        parsed = parse_file(Path(source), salvage=salvage)
        origin = Origin.of_file(Path(source), parsed.lines)
    else:
        raise ConfigError(f"The config must be a path or a dict, and is a {type(source).__name__}.")
    if isinstance(parsed.tree, dict):
        return parsed, origin
    if salvage:
        return Parsed({}, is_partial=True), origin
    fault = "is empty" if parsed.tree is None else "does not hold keys with their values"
    raise ConfigError(f"{source} {fault}. A config needs model: and data:, and `reportgen init` writes one.")


def _spell_out_methods(tree: dict[str, Any]) -> None:
    """`methods: [pdp, ale]` is short for those methods with their defaults."""
    methods = tree.get("methods")
    if isinstance(methods, list) and all(isinstance(name, str) for name in methods):
        tree["methods"] = {name: {} for name in methods}


def _copy(value: Any, depth: int, counter: Iterator[int]) -> Any:
    """A caller's config as plain dicts and lists, which may be changed freely."""
    if depth > MAX_CONFIG_DEPTH:
        raise too_deep("The config")
    if next(counter) > MAX_CONFIG_VALUES:
        raise too_large("The config")
    if isinstance(value, Mapping):
        return {name: _copy(item, depth + 1, counter) for name, item in value.items()}
    # In a notebook, features are often a frame's columns and a class is a NumPy scalar.
    value = value.tolist() if hasattr(value, "tolist") else value
    return [_copy(item, depth + 1, counter) for item in value] if isinstance(value, list | tuple) else value


def _plugins(parsed: Parsed, substitution: Substitution) -> Registry:
    """Loaded before the rest is checked, since they add keys and metrics."""
    section = Parsed({"plugins": parsed.tree.get("plugins")}, parsed.lines)
    files = _check(section, substitution, built_in()).plugins if section.tree["plugins"] else []
    try:
        compute = _timeout(parsed)
        with time_limit(compute.timeout_seconds, compute.timeout):
            return load_plugins(files)
    except ValueError as error:
        message = str(error) if str(error).endswith((".", "?")) else f"{error}."
        origin = substitution.origin
        # The list may have been put together from several files.
        named = [index for index, file in enumerate(files) if origin.houses and f" {file.name} " in message]
        raise origin.error([Problem(("plugins", *named[:1]), message)]) from error


def _timeout(parsed: Parsed) -> ComputeConfig:
    """`compute.timeout` alone. A mistake in it is reported later, with the config's other mistakes."""
    compute = parsed.tree.get("compute")
    timeout = compute.get("timeout") if isinstance(compute, dict) else None
    section = Parsed({"compute": {"timeout": timeout}}, parsed.lines)
    try:
        return _check(section, Substitution(Origin(), date.today()), built_in()).compute
    except ConfigError:
        return ComputeConfig()


def _check(parsed: Parsed, substitution: Substitution, registry: Registry) -> Config:
    origin = substitution.origin

    def fill(text: str, key: KeyPath) -> str:
        text = substitution.fill(text, key)
        if house := origin.place(key).house:
            text = HouseText(text)
            text.folder = house.folder
        return text

    tree, folder = map_texts(parsed.tree, fill), origin.folder()
    config, mistakes = _validate(tree, folder, registry)
    if config is None and not substitution.require_variables:
        # A variable that is not set cannot be a number, so its key takes the default.
        for mistake in mistakes:
            if "${" in substitution.templates.get(mistake.key, ""):
                _remove(tree, mistake.key)
        config, mistakes = _validate(tree, folder, registry)
    unfilled = {problem.key for problem in substitution.problems}
    problems = [*parsed.problems, *substitution.problems, *(m for m in mistakes if m.key not in unfilled)]
    if config is None or problems:
        raise origin.error(problems)
    guard_secrets(config.model_dump(), substitution.templates, origin)
    config._origin, config._registry = origin, registry
    if lacking := config.lacking_for_kind():
        raise origin.error(lacking)
    return config


def _validate(tree: dict[str, Any], folder: Path, registry: Registry) -> tuple[Config | None, list[Problem]]:
    schema = config_schema(registry)
    try:
        return schema.model_validate(tree, context={"folder": folder, "registry": registry}), []
    except ValidationError as failure:
        errors = failure.errors(include_url=False)
    # A section or list with nothing after it, as when its lines are commented out, takes its default.
    emptied = [
        key_of(error, tree)
        for error in errors
        if error["input"] is None and error["type"] in ("model_type", "dict_type", "list_type")
    ]
    if [key for key in emptied if _remove(tree, key)]:
        return _validate(tree, folder, registry)
    return None, list(describe(errors, tree, schema))


def _remove(tree: Any, key: Sequence[str | int]) -> bool:
    """Delete a key from the tree, and say whether it was there."""
    for part in key[:-1]:
        tree = tree.get(part) if isinstance(tree, dict) else None
    if isinstance(tree, dict) and key[-1] in tree:
        del tree[key[-1]]
        return True
    return False
