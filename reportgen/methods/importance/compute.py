"""Permutation importance (Breiman 2001; Fisher, Rudin and Dominici 2019)."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from reportgen.methods.importance import LOSS_LABELS, Options
from reportgen.methods.importance.conditional import donors_within, like_rows
from reportgen.methods.importance.losses import suitable_losses
from reportgen.methods.importance.shuffles import Shuffles
from reportgen.plugin import Audit, Config, Dataset, Metric, Model, NotApplicable, Problem, Result
from reportgen.plugin.wording import listing
from reportgen.stats.dependence import correlated_groups, unrealistic_share
from reportgen.stats.estimates import columns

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
        raise NotApplicable("Shuffling needs at least two rows with a target.")
    loss = options.loss or suitable_losses(audit.model, audit.data)[0]
    singles = [feature.name for feature in audit.features(options.features, identifiers=True)]
    named: dict[str, tuple[str, ...]] = {name: (name,) for name in singles}
    named |= {name: tuple(dict.fromkeys(members)) for name, members in options.groups.items()}
    correlated = [tuple(group) for group in correlated_groups(audit) if set(group) <= set(singles)][
        :MOST_CORRELATED_GROUPS
    ]
    shuffles = Shuffles(audit, data, loss, options.repeats, [*named.values(), *correlated])

    # A share of the whole needs every feature to have been shuffled.
    shares = shuffles.shares(singles) if set(singles) >= {*audit.data.explained, *audit.data.withheld} else {}
    metrics = {"loss": shuffles.original_loss()} | {f"share.{name}": share for name, share in shares.items()}
    rows: dict[str, dict[str, Any]] = {}
    for name, members in named.items():
        metrics |= {
            f"ratio.{name}": shuffles.ratio(members),
            f"difference.{name}": shuffles.difference(members),
        }
        rows[name] = {
            "feature": name,
            **_both(shuffles, members),
            **columns("share", shares.get(name, Metric(None))),
        }
        rows[name] |= {"group": name in options.groups}
        rows[name]["unrealistic"] = unrealistic_share(audit, name) if name in singles else None

    for name, of in _conditional(audit, options, shuffles, singles).items():
        metrics[f"conditional_difference.{name}"] = of.difference((name,))
        rows[name] |= _both(of, (name,), "conditional_")

    notes = []
    if metrics["loss"].value == 0:
        notes.append(
            "The model's loss on these rows is zero, so there is no ratio; only the difference is given."
        )
    for name, cells in _on_reference(audit, options, loss, named).items():
        rows[name] |= cells
    table = pd.DataFrame(rows.values(), columns=None if rows else ["feature", "ratio", "difference"])
    return Result(
        metrics=metrics,
        tables={
            "features": table.sort_values(
                ["difference", "feature"], ascending=[False, True], ignore_index=True
            ),
            "twins": _correlated(shuffles, correlated),
        },
        notes=notes,
        options={"loss": loss, "rows_used": len(data)},
    )


def _both(shuffles: Shuffles, members: tuple[str, ...], prefix: str = "") -> dict[str, float]:
    ratio, difference = shuffles.ratio(members), shuffles.difference(members)
    return columns(f"{prefix}ratio", ratio) | columns(f"{prefix}difference", difference)


def _conditional(audit: Audit, options: Options, plain: Shuffles, names: list[str]) -> dict[str, Shuffles]:
    """The shuffles among like rows. For an ignored or independent feature, those are the plain ones."""
    if not options.conditional:
        return {}
    data = plain.data
    repeats = min(options.repeats, max(2, CONDITIONAL_ROWS // len(data)))
    used = [name for name in names if plain.difference((name,)).value]
    picks: dict[tuple[str, ...], np.ndarray] = {
        (name,): donors_within(leaf, data.weight, repeats, audit.rng("like rows"))
        for name, leaf in like_rows(audit, data, used, options.leaf_rows).items()
    }
    within = plain.with_donors(picks, repeats)
    return {name: within if (name,) in picks else plain for name in names}


def _on_reference(
    audit: Audit, options: Options, loss: str, named: dict[str, tuple[str, ...]]
) -> dict[str, dict[str, float]]:
    if audit.reference is None or len(audit.reference.labelled) < 2:
        return {}
    data = audit.sample(options.rows, of=audit.reference, labelled=True)
    try:
        shuffles = Shuffles(audit, data, loss, options.repeats, list(named.values()))
    except NotApplicable:
        return {}
    return {name: _both(shuffles, members, "reference_") for name, members in named.items()}


def _correlated(shuffles: Shuffles, correlated: list[tuple[str, ...]]) -> pd.DataFrame:
    """Each member's own importance, beside that of its set shuffled together."""
    rows = [
        {"set": number, "feature": name, "alone": shuffles.difference((name,)).value}
        | columns("together", shuffles.difference(members))
        for number, members in enumerate(correlated, start=1)
        for name in members
    ]
    names = ["set", "feature", "alone", "together", "together_lower", "together_upper"]
    return pd.DataFrame(rows, columns=names)
