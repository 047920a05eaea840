"""Changes that are facts rather than estimates: hashes, settings, features and verdicts."""

import json
from collections.abc import Iterator
from typing import Any

import pandas as pd

from reportgen.config.policy import Rule
from reportgen.kinds import KINDS
from reportgen.results import SEVERITIES, Metric, Report, Result, records
from reportgen.review.comparison.models import model_changed
from reportgen.review.policy.absence import waits_only_for
from reportgen.wording import quoted

# Settings that change no number and no verdict, or that say where to find what has a hash of its own.
# Paths and queries hold the run's date, and so differ every night.
_INCIDENTAL = (
    *("output", "notify", "compute", "report"),
    *("model.path", "model.callable", "challenger.path", "challenger.callable"),
    *("plugins", "model.files", "model.definitions", "challenger.files", "challenger.definitions"),
    *("data.path", "data.url", "data.query", "data.reference", "data.outcomes"),
    *("data.description", "data.labels"),
)


def compare_inputs(before: Report, now: Report) -> Result:
    by_kind = _methods_of_one_kind(before, now)
    then, current = (
        config | {"policy": None, "methods": {k: v for k, v in config["methods"].items() if k not in by_kind}}
        for config in (before.config, now.config)
    )
    settings = [
        *_changed_rules(before, now),
        *_changed_settings(then, current),
        *_changed_plugins(before, now),
    ]
    rows, metrics, notes = [], {}, []
    for name in ("model", "challenger", "data", "outcomes", "reference", "config"):
        old, new = (report.provenance.get(f"{name}_sha256") for report in (before, now))
        changed: bool | None = bool(settings) if name == "config" else old != new
        if name == "model":
            changed, note = model_changed(before, now)
            notes += [note] if note else []
        elif not (old and new if name == "challenger" else old or new):
            continue
        if changed is not None:
            rows.append({"input": name, "before": old, "now": new, "changed": changed})
            if name in ("model", "data", "config"):
                metrics[f"{name}_changed"] = Metric(changed)
    return Result(metrics, {"inputs": pd.DataFrame(rows), "settings": pd.DataFrame(settings)}, notes)


def _methods_of_one_kind(*runs: Report) -> set[str]:
    """The methods that one run lacks only because it is another kind of report, which is no setting."""
    kinds = [KINDS[run.config["report"]["kind"]] for run in runs]
    return {
        name
        for run, kind, other in zip(runs, kinds, reversed(kinds), strict=True)
        for name in kind.leaves_out
        if name not in run.config["methods"] and name not in other.leaves_out
    }


def _changed_rules(before: Report, now: Report) -> Iterator[dict[str, Any]]:
    """One row for a rule that came or went, and one for each key that differs in a rule that stayed."""
    then, current = ({rule["id"]: rule for rule in run.config["policy"]} for run in (before, now))
    for name in current | then:
        key = f"policy.{name}"
        if name in then and name in current:
            yield from _changed_settings(then[name], current[name], key, name)
        else:
            old, new = (_rule_text(rules[name]) if name in rules else None for rules in (then, current))
            yield {"key": key, "before": old, "now": new, "rule": name}


def _changed_plugins(before: Report, now: Report) -> Iterator[dict[str, Any]]:
    """A file is known by its hash, and an installed package by its version."""
    then, current = (
        {plugin["name"]: plugin.get("sha256", "")[:12] or plugin.get("version") for plugin in plugins}
        for plugins in (before.provenance["plugins"], now.provenance["plugins"])
    )
    return _changed_settings({"plugin": then}, {"plugin": current})


def _rule_text(rule: dict[str, Any]) -> str:
    stated = Rule.model_construct(**rule).model_dump(exclude_defaults=True, exclude={"id"}, warnings=False)
    return ", ".join(f"{key}: {_as_text(value)}" for key, value in stated.items())


def _changed_settings(
    before: Any, now: Any, under: str = "", rule: str | None = None
) -> Iterator[dict[str, Any]]:
    then, current = dict(_settings(before, under)), dict(_settings(now, under))
    for key in current | then:
        if then.get(key) != current.get(key):
            old, new = _as_text(then.get(key)), _as_text(current.get(key))
            yield {"key": key, "before": old, "now": new, "rule": rule}


def _settings(tree: Any, key: str) -> Iterator[tuple[str, Any]]:
    """Each value in a config with its dotted key, less the incidental ones."""
    if key in _INCIDENTAL:
        return
    if isinstance(tree, dict) and (tree or not key.startswith("methods.")):
        for name, branch in tree.items():
            yield from _settings(branch, f"{key}.{name}" if key else name)
    else:
        yield key, tree


def _as_text(setting: Any) -> str | None:
    return setting if setting is None or isinstance(setting, str) else json.dumps(setting, ensure_ascii=False)


def feature_kinds(report: Report) -> dict[str, str]:
    return {row["feature"]: row["kind"] for row in records(report.data.tables["features"])}


def compare_features(before: Report, now: Report) -> Result:
    """The features and the classes that came, went or changed kind. `None` is "not there"."""
    features = _differing(feature_kinds(before), feature_kinds(now), "feature")
    then, current = (dict.fromkeys(report.model["classes"], "class") for report in (before, now))
    classes = _differing(then, current, "class")
    return Result({"changed_features": Metric(len(features))}, {"features": features, "classes": classes})


def compare_verdicts(before: Report, now: Report) -> Result:
    # A rule on changes answers for one night alone, and cannot be judged until this comparison is made.
    then, current = ({v.id: v.outcome for v in r.verdicts if v.section != "changes"} for r in (before, now))
    awaiting = [rule for rule in _awaiting_new_methods(before, now) if then.get(rule) == "pass"]
    shared = {rule: outcome for rule, outcome in current.items() if rule in then and rule not in awaiting}
    table = _differing({rule: then[rule] for rule in shared}, shared, "rule")
    notes = [
        f"The rule {quoted(rule)} is not compared: it is inconclusive only for lack of evidence from methods "
        "that the earlier run’s release did not have."
        for rule in awaiting
    ]
    return Result({"changed_verdicts": Metric(len(table))}, {"verdicts": table}, notes)


def _awaiting_new_methods(before: Report, now: Report) -> Iterator[str]:
    """The rules on a severity that an upgrade alone has made inconclusive."""
    new_methods = set(now.provenance["methods"]) - set(before.provenance["methods"])
    barred = {rule["id"]: rule.get("no_finding") for rule in now.config["policy"]}
    for verdict in now.verdicts if new_methods else ():
        is_unsettled = verdict.outcome == "inconclusive" and barred.get(verdict.id) in SEVERITIES
        if is_unsettled and waits_only_for(new_methods, now, str(barred[verdict.id])):
            yield verdict.id


def _differing(before: dict[str, Any], now: dict[str, Any], column: str) -> pd.DataFrame:
    names = [name for name in now | before if before.get(name) != now.get(name)]
    return pd.DataFrame([{column: name, "before": before.get(name), "now": now.get(name)} for name in names])
