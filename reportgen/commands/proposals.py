"""What `init` proposes: roles for columns, what each method offers, and the keys that are still open."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from reportgen.assumptions import Value
from reportgen.audit.context import Audit
from reportgen.audit.inputs import Inputs
from reportgen.config.schema import Config
from reportgen.config.substitution import escaped
from reportgen.contract.declaration import Proposal, imported
from reportgen.data.roles import role_columns
from reportgen.engine import Engine
from reportgen.errors import ReportgenError
from reportgen.progress import Progress
from reportgen.wording import listing

_NAMES = {
    "timestamp": r"date|time|timestamp|datetime|\w*ed (at|on)|opened|period|vintage|as of",
    "exposure": r"exposures?|expo|(policy|car|earned|insured) years|^years$",
    "cluster": r"id|customer|client|borrower|account|member|patient|policyholder|household",
}
MOST_TRIED = 2
_ADVERSE = re.compile(
    r"bad|default|fraud|churn|claim|loss|risk|delinq|reject|denied|died|death", re.IGNORECASE
)

# Opens the inputs with one more key set to a value. None if they are refused.
Opener = Callable[[str, Any], Inputs | None]


@dataclass(frozen=True)
class Proposals:
    # For each key of `data`, its value and a comment.
    data: dict[str, tuple[str, str]]
    # Likewise for each method, its options.
    methods: dict[str, tuple[dict[str, Any], str]] = field(default_factory=dict)
    rules: list[dict[str, Any]] = field(default_factory=list)
    # Sentences on what the user should check.
    doubts: list[str] = field(default_factory=list)


def proposals(config: Config, inputs: Inputs, with_setting: Callable[[str], Inputs]) -> Proposals:
    """`with_setting` opens the inputs again with one more KEY=VALUE, or refuses them."""

    def opened_with(key: str, value: Any) -> Inputs | None:
        try:
            return with_setting(f"{key}={escaped(json.dumps(value, ensure_ascii=False))}")
        except ReportgenError:
            return None

    proposed = Proposals(_roles(config, inputs, opened_with))
    for name, proposal in _of_methods(config, inputs):
        if proposal.rule is not None:
            proposed.rules.append(proposal.rule)
        elif proposal.options is None:
            proposed.doubts.append(proposal.note)
        elif name not in proposed.methods and opened_with(f"methods.{name}", proposal.options):
            proposed.methods[name] = proposal.options, proposal.note
    return proposed


def _roles(config: Config, inputs: Inputs, opened_with: Opener) -> dict[str, tuple[str, str]]:
    def usable(role: str) -> Iterator[tuple[str, Inputs]]:
        for name in _named_like(role, config, inputs):
            if opened := opened_with(f"data.{role}", name):
                yield name, opened

    offers = {}
    labelled, task = inputs.data.target is not None, inputs.model.task
    if config.data.timestamp is None and (dated := next(usable("timestamp"), None)):
        offers["timestamp"] = (dated[0], "gives results by period")
        offers["outcome_window"] = ("90d", "CHECK: how long an outcome takes to be known")
    may_be_count = config.data.exposure is None and labelled and task == "regression"
    if may_be_count and (exposed := next(usable("exposure"), None)):
        offers["exposure"] = (exposed[0], "if the target is a count, and the model gives a rate")
    for name, opened in usable("cluster") if config.data.cluster is None else ():
        if opened.data.column(name).dropna().duplicated().any():
            offers.setdefault("cluster", (name, "it repeats, so its rows are not independent"))
        elif config.data.id is None:
            offers.setdefault("id", (name, "names a row in the report"))
    return offers


def _of_methods(config: Config, inputs: Inputs) -> Iterator[tuple[str, Proposal]]:
    data = inputs.data
    taken = {*data.source.get("identifiers_left_out", ()), *data.withheld, *role_columns(config).values()}
    columns = [name for name in dict.fromkeys(data.source["columns"]) if name not in taken]
    with Engine(inputs.model, data.frame, config.compute, Progress()) as engine:
        audit = Audit(config, inputs.model, engine, data, inputs.reference)
        for name, method in config.registry.evidence.items():
            for proposal in imported(method.starter)(audit, columns) if method.starter else ():
                yield name, proposal


def open_assumptions(config: Config, inputs: Inputs) -> list[tuple[str, Any, str]]:
    """Each key of `model` that neither the config nor the model settles, with a value to offer and a comment.

    They are offered as comments only. Stated, a guess would let rules pass that depend on it.
    """
    model, found = inputs.model, list[tuple[str, Any, str]]()
    if (favourable := model.favourable(config)).source == "open":
        outcomes = list(map(str, favourable.readings))
        note = f"which outcome people want, {listing(outcomes, 6, 'or')}"
        found.append(("favourable", _likely_favourable(outcomes, config.data.target or ""), note))
    for assumption in model.assumptions:
        if assumption.source == "open":
            choices = [_as_yaml(reading) for reading in assumption.readings]
            note = f"Write {listing(choices, 6, 'or')}. " * (len(choices) > 1) + assumption.basis
            value = "COLUMN" if assumption.value is None else assumption.value
            found.append((assumption.key.removeprefix("model."), value, note))
    return found


def _as_yaml(value: Value) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _likely_favourable(outcomes: list[str], target: str) -> str:
    """The outcome to show first, by the words in its name or the target's."""
    if len(outcomes) == 2 and (bad := [name for name in outcomes if _ADVERSE.search(name)]):
        return outcomes[outcomes[0] == bad[0]]
    lowest, highest = ("low", "high") if outcomes == ["high", "low"] else (outcomes[0], outcomes[-1])
    return lowest if _ADVERSE.search(target) else highest


def _named_like(role: str, config: Config, inputs: Inputs) -> list[str]:
    """The first columns with a word of this role in their names. A model's input is no id or date."""
    taken = {config.data.target, config.data.id, config.data.weight, config.model.column}
    expected = inputs.model.expectations
    if role in ("timestamp", "cluster") and expected.named and expected.columns:
        taken |= set(inputs.data.features)

    def words(name: str) -> str:
        return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name).lower().strip()

    names = (name for name in inputs.data.source["columns"] if name not in taken)
    return [name for name in names if re.search(rf"\b({_NAMES[role]})\b", words(name))][:MOST_TRIED]
