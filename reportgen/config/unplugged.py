"""A config read without running any code, and without its secrets, for `reportgen status`."""

import os
from contextlib import suppress
from copy import deepcopy
from datetime import date
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from reportgen.config.house_rules import house_overrides
from reportgen.config.loading import _check, _read
from reportgen.config.plugins import ENTRY_POINT
from reportgen.config.policy import Rule
from reportgen.config.schema import Config
from reportgen.config.substitution import Substitution, map_texts
from reportgen.config.yaml_tree import Parsed
from reportgen.contract.registry import built_in
from reportgen.errors import ConfigError, Problem

# What decides where the record is, which runs are the config's, and what is late.
_NEEDED = (("output", "dir"), ("output", "series"), ("output", "expected_every"), ("model", "review_every"))
_DESCRIPTIVE = {"name", "version", "purpose", "owner"}


def load_unplugged(path: Path, as_of: date) -> Config:
    """The config, checked in full but for what only its plug-ins could tell."""
    parsed, origin, houses = _read(path, (), as_of)
    written = deepcopy(parsed.tree)
    if has_plugins := parsed.tree.get("plugins") or _has_installed_plugins():
        _drop_declarations(parsed.tree)
    substitution = Substitution(origin, as_of, require_variables=False)
    config = _check(parsed, substitution, built_in())
    unset = [name for name in config.variables if not os.environ.get(name, "").rstrip("\r\n")]
    if problems := [
        Problem(key, f"The environment variable {name} is not set, and status cannot do without this key.")
        for key in (*_NEEDED, *([] if config.output.series else [("title",)]))
        for name in unset
        if f"${{{name}}}" in substitution.templates.get(key, "")
    ]:
        raise origin.error(problems)
    # The rules as they were written, since what a plug-in may have declared was taken out.
    rules = zip(written.get("policy") or (), config.policy, strict=True) if has_plugins else ()
    policy = [Rule.model_construct(**keys | {"id": rule.id}) for keys, rule in rules] or config.policy
    origin.house_overrides = house_overrides(
        config.model_copy(update={"policy": policy}), written, houses, as_of
    )
    return config


def description(path: Path, as_of: date) -> Config:
    """What an unusable config still says of its model, so that its owner can be named."""
    with suppress(ConfigError):
        parsed, origin, _ = _read(path, (), as_of, salvage=True)
        substitution = Substitution(origin, as_of, require_variables=False)
        # This tells `origin` of the secrets among the variables.
        map_texts(parsed.tree, Substitution(origin, as_of, require_variables=False).fill)
        if isinstance(model := parsed.tree.get("model"), dict):
            tree = {key: parsed.tree[key] for key in parsed.tree.keys() & {"title"}}
            tree["model"] = {key: model[key] for key in model.keys() & _DESCRIPTIVE}
            return _check(Parsed(tree), substitution, built_in())
    return Config()


@cache
def _has_installed_plugins() -> bool:
    return bool(entry_points(group=ENTRY_POINT))


def _drop_declarations(tree: dict[str, Any]) -> None:
    """Take out each name that a plug-in may have declared. A rule keeps its id and its waiver."""
    if isinstance(methods := tree.get("methods"), dict):
        tree["methods"] = {name: methods[name] for name in methods if name in built_in().methods}
    for rule in tree["policy"] if isinstance(tree.get("policy"), list) else ():
        if isinstance(rule, dict):
            for key in rule.keys() - {"id", "warning_only", "waiver"}:
                del rule[key]
            rule["no_finding"] = "serious"
