"""Permutation importance (Breiman 2001; Fisher, Rudin and Dominici 2019)."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from reportgen.methods.importance import LOSS_LABELS, Options
from reportgen.methods.importance.conditional import donors_within, like_rows
from reportgen.methods.importance.losses import suitable_losses
from reportgen.methods.importance.shuffles import Members, Shuffles
from reportgen.methods.importance.tables import Correlated, Importance
from reportgen.plugin import Audit, Config, Dataset, Metric, Model, NotApplicable, Problem, Result, frames
from reportgen.plugin.wording import listing
from reportgen.stats.dependence import correlated_groups, unrealistic_share

MOST_CORRELATED_GROUPS = 10
# Shuffles among like rows are repeated twice, or as often as it takes to have this many rows in all.
CONDITIONAL_ROWS = 5000


def problems(config: Config, options: Options, model: Model, data: Dataset) -> Iterator[Problem]:
    key = ("methods", "importance")
    if options.loss is not None and options.loss not in (suitable := suitable_losses(model, data)):
        choices = listing(suitable, most=len(suitable), conjunction="or")
        yield Problem((*key, "loss"), f"This model has no {LOSS_LABELS[options.loss]}. Choose {choices}.")
    for name in options.groups.keys() & data.features.keys():
        yield Problem(
            (*key, "groups", name), f'"{name}" is also a feature. Give the group a name of its own.'
        )


def compute(audit: Audit, options: Options) -> Result:
    data = audit.sample(options.rows, labelled=True)
    if len(data) < 2:
        raise NotApplicable(
            f"Permutation importance needs at least two {audit.config.unit.many} with a known outcome."
        )
    loss = options.loss or suitable_losses(audit.model, audit.data)[0]
    features = [feature.name for feature in audit.features(options.features, identifiers=True)]
    named: dict[str, Members] = {name: (name,) for name in features}
    named |= {name: tuple(dict.fromkeys(members)) for name, members in options.groups.items()}
    correlated = [tuple(group) for group in correlated_groups(audit) if set(group) <= set(features)]
    correlated = correlated[:MOST_CORRELATED_GROUPS]
    shuffles = Shuffles(audit, data, loss, options.repeats, [*named.values(), *correlated])

    # A share of the whole needs every feature to have been shuffled.
    is_complete = set(features) >= {*audit.data.explained, *audit.data.withheld}
    shares = shuffles.shares(features) if is_complete else {}
    metrics = {"loss": shuffles.original_loss()} | {f"share.{name}": share for name, share in shares.items()}
    rows: dict[str, dict[str, Any]] = {}
    for name, members in named.items():
        rows[name] = _measures(shuffles, members) | {
            "feature": name,
            "share": shares.get(name, Metric(None)),
            "group": name in options.groups,
            "unrealistic": unrealistic_share(audit, name) if name in features else None,
        }
        metrics |= {f"{measure}.{name}": rows[name][measure] for measure in ("ratio", "difference")}
    for name, within in _conditional(audit, options, shuffles, features).items():
        rows[name] |= _measures(within, (name,), "conditional_")
        metrics[f"conditional_difference.{name}"] = rows[name]["conditional_difference"]
    if on_reference := _on_reference(audit, options, loss, list(named.values())):
        for name, members in named.items():
            rows[name] |= _measures(on_reference, members, "reference_")

    ranked = sorted(rows.values(), key=lambda row: (-(row["difference"].value or 0), row["feature"]))
    related = [
        Correlated(
            set=number,
            feature=name,
            alone=rows[name]["difference"].value,
            together=shuffles.difference(members),
        )
        for number, members in enumerate(correlated, start=1)
        for name in members
    ]
    no_ratio = "The model's loss on this data is zero, so there is no ratio; only the difference is given."
    return Result(
        metrics=metrics,
        tables=frames({Importance: ranked, Correlated: related}),
        notes=[no_ratio] if metrics["loss"].value == 0 else [],
        options={"loss": loss, "rows_used": len(data)},
    )


def _measures(shuffles: Shuffles, members: Members, prefix: str = "") -> dict[str, Any]:
    return {f"{prefix}ratio": shuffles.ratio(members), f"{prefix}difference": shuffles.difference(members)}


def _conditional(audit: Audit, options: Options, plain: Shuffles, names: list[str]) -> dict[str, Shuffles]:
    """The shuffles among like rows. For an ignored or independent feature, those are the plain ones."""
    if not options.conditional:
        return {}
    data = plain.data
    repeats = min(options.repeats, max(2, CONDITIONAL_ROWS // len(data)))
    used = [name for name in names if plain.difference((name,)).value]
    picks: dict[Members, np.ndarray] = {
        (name,): donors_within(leaf, data.weight, repeats, audit.rng("like rows"))
        for name, leaf in like_rows(audit, data, used, options.leaf_rows).items()
    }
    within = plain.with_donors(picks, repeats)
    return {name: within if (name,) in picks else plain for name in names}


def _on_reference(audit: Audit, options: Options, loss: str, sets: list[Members]) -> Shuffles | None:
    if audit.reference is None or len(audit.reference.labelled) < 2:
        return None
    data = audit.sample(options.rows, of=audit.reference, labelled=True)
    try:
        return Shuffles(audit, data, loss, options.repeats, sets)
    except NotApplicable:
        return None
