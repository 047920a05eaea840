"""Finding where a config's rules and guards differ from those that the house files wrote."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from functools import cache
from typing import Any

from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

from reportgen.config.merging import Node
from reportgen.config.needs import reads
from reportgen.config.origin import Origin
from reportgen.config.policy import Rule
from reportgen.config.schema import Config
from reportgen.config.substitution import Substitution, map_texts
from reportgen.contract.span import time_after
from reportgen.errors import KeyPath, Problem
from reportgen.results.override import Effect, Override

# How strict each value of a rule's key is: more is stricter.
_STRICTNESS: dict[str, Any] = {
    "min": lambda limit: float("-inf" if limit is None else limit),
    "max": lambda limit: -float("inf" if limit is None else limit),
    "max_importance_share": lambda limit: -float(limit),
    "tolerance": lambda limit: -float(limit),
    "inconclusive": lambda outcome: outcome == "fail",
    "warning_only": lambda only_warns: not only_warns,
    "waiver": lambda waiver: -date.fromisoformat(waiver["expires"]).toordinal() if waiver else 0,
}
_EXCUSES = ("warning_only", "waiver")
# The settings that make a fault show. Of a length of time, less is stricter.
_SPANS = ("data.max_age", "output.expected_every", "model.review_every", "notify.remind")
_GUARDS = (*_SPANS, "notify.webhook", "notify.email.to", "notify.when")


@dataclass(frozen=True)
class _Stage:
    """The config as it stood once some of its files had been merged."""

    tree: Any
    origin: Origin
    as_of: date

    def written(self, key: KeyPath) -> Any:
        with suppress(LookupError, TypeError):
            value = self.tree
            for part in key:
                value = value[part]
            return value
        return None

    def filled(self, key: KeyPath) -> Any:
        """The value with its variables filled in, unless one of them is a secret."""
        scratch, value = Origin(), self.written(key)
        filled = map_texts(value, Substitution(scratch, self.as_of, require_variables=False).fill)
        return value if scratch.secrets else filled

    def typed(self, key: KeyPath, section: type[BaseModel]) -> Any:
        """The value as the schema reads it, so that 0.25 is 0.250. A secret variable stays as written."""
        if (value := self.written(key)) is None:
            return to_jsonable_python(section.model_fields[str(key[-1])].get_default(), fallback=str)
        scratch = Origin()
        fill = Substitution(scratch, self.as_of, require_variables=False).fill
        filled = map_texts(value, fill)
        with suppress(ValidationError):
            if not scratch.secrets:
                adapter = _adapter(section, str(key[-1]))
                return adapter.dump_python(adapter.validate_python(filled), mode="json")
        return to_jsonable_python(value, fallback=str)


@cache
def _adapter(section: type[BaseModel], key: str) -> TypeAdapter[Any]:
    return TypeAdapter(section.model_fields[key].rebuild_annotation())


def house_overrides(config: Config, tree: Any, houses: list[Node], as_of: date) -> dict[str, list[Override]]:
    """By the rule's id or the guard's key.

    `tree` is the config as it was written, and `houses` the merge after each file.
    A rule keeps its position from one merge to the next.
    """
    final = _Stage(tree, config.origin, as_of)
    found: dict[str, list[Override]] = {}
    for house in houses:
        origin = Origin()
        stage = _Stage(house.tree(origin.places), origin, as_of)
        changes = [(change["key"], change) for change in _relaxed_guards(config, stage, final)]
        for index in range(len(stage.written(("policy",)) or ())):
            if (name := stage.written(("policy", index, "id"))) is None:
                continue
            if str(name) != str(final.written(("policy", index, "id"))):
                message = f'The house rule "{name}" cannot be removed. Waive it, or set warning_only.'
                raise config.error([Problem(("policy", index, "id"), message)])
            changes += [(config.policy[index].id, change) for change in _changes(config, index, stage, final)]
        for name, change in changes:
            known = found.setdefault(name, [])
            if all(
                (old["key"], old["house_value"]) != (change["key"], change["house_value"]) for old in known
            ):
                known.append(change)
    return found


def _relaxed_guards(config: Config, house: _Stage, final: _Stage) -> Iterator[Override]:
    for name in _GUARDS:
        key = tuple(name.split("."))
        if house.written(key) in (None, final.written(key)):
            continue
        then, now = (stage.filled(key) for stage in (house, final))
        effect: Effect | None = "loosened" if now is None else None
        if name == "notify.webhook":
            then = "***"
        elif name in _SPANS:
            # A variable that is not set leaves no length to compare.
            with suppress(TypeError, ValueError):
                start = datetime(2001, 1, 1)
                effect = effect or ("loosened" if time_after(start, now) > time_after(start, then) else None)
        else:
            now = config.notify.when if name == "notify.when" else now
            before, after = (set(map(str, one if isinstance(one, list) else [one])) for one in (then, now))
            is_kept = before <= after or "always" in after
            effect = None if is_kept else "loosened" if not now or after < before else "changed"
        if effect:
            yield _override(name, effect, key, (house, then), (final, now))


def _override(
    name: str, effect: Effect, key: KeyPath, then: tuple[_Stage, Any], now: tuple[_Stage, Any]
) -> Override:
    here, there = now[0].origin.place(key), then[0].origin.place(key)
    return Override(
        key=name,
        effect=effect,
        value=now[1],
        file=now[0].origin.file_name(here),
        line=here.line,
        house_value=then[1],
        house_file=now[0].origin.file_name(there),
        house_line=there.line,
    )


def _changes(config: Config, index: int, house: _Stage, final: _Stage) -> Iterator[Override]:
    rule: KeyPath = ("policy", index)
    keys: dict[KeyPath, type[BaseModel]] = {(*rule, name): Rule for name in Rule.model_fields if name != "id"}
    differing: dict[KeyPath, tuple[Any, Any]] = {}
    # A house file's methods and options, such as the groups of `fairness`, say what its rules are about.
    methods, registry = house.written(("methods",)), config.registry
    for name in methods if isinstance(methods, dict) else ():
        if name in registry.methods and reads(config.policy[index], name, registry):
            options = registry.methods[name].options
            if name not in config.chosen_methods:
                differing["methods", name] = ("run", "omitted")
            elif isinstance(methods[name], dict):
                keys |= {
                    ("methods", name, key): options for key in methods[name] if key in options.model_fields
                }
    for key, section in keys.items():
        if house.written(key) != final.written(key):
            then, now = house.typed(key, section), final.typed(key, section)
            differing |= {key: (then, now)} if then != now else {}
    # Limits on different things cannot be compared.
    subject = (*rule, config.policy[index].kind)
    is_comparable = subject not in differing or (subject[-1] in _STRICTNESS and house.written(subject))
    for key, (then, now) in differing.items():
        name = str(key[-1]) if key[0] == "policy" else ".".join(map(str, key))
        effect = _effect(name, then, now) if is_comparable or name in _EXCUSES else "changed"
        yield _override(name, effect, key, (house, then), (final, now))


def _effect(key: str, then: Any, now: Any) -> Effect:
    with suppress(LookupError, TypeError, ValueError):
        if key == "exclude":
            return "loosened" if set(now or ()) - set(then or ()) else "changed"
        before, after = _STRICTNESS[key](then), _STRICTNESS[key](now)
        # A shorter waiver may still cover more.
        if after < before or (after > before and not (key == "waiver" and now)):
            return "loosened" if after < before else "tightened"
    return "changed"
