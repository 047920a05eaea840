"""What `init` proposes: columns for a back-test and for fairness, and the keys that are still open."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from reportgen.assumptions import Value
from reportgen.audit.context import Audit
from reportgen.audit.favourable import favourable_outcome
from reportgen.audit.inputs import Inputs
from reportgen.config.schema import Config
from reportgen.data.roles import role_columns
from reportgen.engine import Engine
from reportgen.errors import ReportgenError
from reportgen.methods.profile.column_kinds import sensitive_attribute, sensitive_name
from reportgen.methods.profile.suspects import suspect_table
from reportgen.progress import Progress
from reportgen.results import records
from reportgen.stats.coding import code
from reportgen.wording import listing, percent, value_text

_NAMES = {
    "timestamp": r"date|time|timestamp|datetime|\w*ed (at|on)|opened|period|vintage|as of",
    "exposure": r"exposures?|expo|(policy|car|earned|insured) years|^years$",
    "cluster": r"id|customer|client|borrower|account|member|patient|policyholder|household",
    "grade": r"grade|rating|risk (class|band)",
}
MOST_TRIED = 2
_ADVERSE = re.compile(
    r"bad|default|fraud|churn|claim|loss|risk|delinq|reject|denied|died|death", re.IGNORECASE
)


@dataclass(frozen=True)
class Proposals:
    # For each key of `data`, its value and a comment.
    data: dict[str, tuple[str, str]]
    grade: str | None


def proposals(config: Config, inputs: Inputs, with_setting: Callable[[str], Inputs]) -> Proposals:
    """`with_setting` opens the inputs again with one more KEY=VALUE, or refuses them."""

    def usable(role: str, key: str) -> Iterator[tuple[str, Inputs]]:
        for name in _named_like(role, config, inputs):
            try:
                yield name, with_setting(f"{key}={json.dumps(name.replace('${', '$${'))}")
            except ReportgenError:
                continue

    offers = {}
    labelled, task = inputs.data.target is not None, inputs.model.task
    if config.data.timestamp is None and (dated := next(usable("timestamp", "data.timestamp"), None)):
        offers["timestamp"] = (dated[0], "gives results by period")
        offers["outcome_window"] = ("90d", "CHECK: how long an outcome takes to be known")
    may_be_count = config.data.exposure is None and labelled and task == "regression"
    if may_be_count and (exposed := next(usable("exposure", "data.exposure"), None)):
        offers["exposure"] = (exposed[0], "if the target is a count, and the model gives a rate")
    for name, opened in usable("cluster", "data.cluster") if config.data.cluster is None else ():
        if opened.data.column(name).dropna().duplicated().any():
            offers.setdefault("cluster", (name, "it repeats, so its rows are not independent"))
        elif config.data.id is None:
            offers.setdefault("id", (name, "names a row in the report"))
    graded = next(usable("grade", "methods.backtest.grade"), None) if labelled and task == "binary" else None
    return Proposals(offers, graded[0] if graded else None)


def protected_columns(config: Config, inputs: Inputs) -> list[str]:
    """The columns that suggest a group which the law protects, and at most two for each attribute."""
    data = inputs.data
    identifiers = {*data.source.get("identifiers_left_out", ()), *data.withheld}
    by_attribute: dict[str, list[str]] = {}
    for name in dict.fromkeys(data.source["columns"]):
        if name in identifiers or name in role_columns(config).values():
            continue
        feature = data.features.get(name)
        attribute = sensitive_attribute(code(feature, data.frame[name])) if feature else sensitive_name(name)
        if attribute:
            by_attribute.setdefault(attribute, []).append(name)
    return [name for names in by_attribute.values() for name in names[:2]]


def open_assumptions(config: Config, inputs: Inputs) -> list[tuple[str, Any, str]]:
    """Each key of `model` that neither the config nor the model settles, with a value to offer and a comment.

    They are offered as comments only. Stated, a guess would let rules pass that depend on it.
    """
    model, found = inputs.model, list[tuple[str, Any, str]]()
    if (favourable := favourable_outcome(config, model)).source == "open":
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


def suspect_values(config: Config, inputs: Inputs) -> Iterator[str]:
    """A sentence for each number that seems to hold a code for "missing", or another unit."""
    with Engine(inputs.model, inputs.data.frame, config.compute, Progress()) as engine:
        suspects = suspect_table(
            Audit(config, inputs.model, engine, inputs.data, inputs.reference), inputs.data
        )
    for row in records(suspects.dropna(subset="value")):
        held, value = f"{percent(row['share'])} of {row['column']} is", value_text(row["value"])
        if row["kind"] != "code":
            yield f"{held} near {value}, far from the usual. Is it in another unit?"
        else:
            yield f"{held} {value}. If that means missing, list it in data.missing."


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
