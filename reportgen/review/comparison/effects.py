"""Changes in how each feature moves the prediction."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.contract.registry import registry_of
from reportgen.results import Metric, Report, Result, records
from reportgen.review.comparison.curves import Overlay, overlay
from reportgen.review.comparison.noise import widening
from reportgen.review.comparison.setup import feature_kinds
from reportgen.wording import listing

# Retraining moves every curve a little, and no interval covers that. So the gap that is left after
# sampling noise must reach this share of the strongest feature's effect,
MATERIAL_GAP = 0.05
# and the whole gap this share of the feature's own effect.
MATERIAL_OWN_GAP = 0.25
# A reversal matters even in a weak feature: half of the usual gap will do.
REVERSAL_GAP = MATERIAL_GAP / 2
REVERSAL_CORRELATION = -0.5
# Worst first.
KINDS = ("reversed", "changed", "same")

# Feature, output and method.
Key = tuple[str, str, str]


def compare_effects(before: Report, now: Report) -> Result:
    """For each feature, the output whose curve changed most, with both curves."""
    then, current = _curves(before), _curves(now)
    if not then and not current:
        return Result()
    if not then or not current:
        return Result(notes=["Feature effects are not compared, because one run lacks them."])
    if before.model["scale"] != now.model["scale"]:
        return Result(notes=["Feature effects are not compared, because the runs use different scales."])
    overlays = dict(_overlays(before, now, then, current))
    if not overlays:
        return Result(notes=["Feature effects are not compared, because the runs have no curve in common."])
    strongest = max(max(both.typical(both.before), both.typical(both.now)) for both in overlays.values())
    # Flat curves differ by rounding alone, which must not be scaled up into a change.
    largest = max(curve["estimate"].abs().max() for curve in current.values())
    strongest = max(strongest, 1e-6 * largest) or 1.0
    judged = {key: _judge(both, strongest, widening(len(overlays))) for key, both in overlays.items()}
    worst: dict[str, Key] = {}
    for key in sorted(judged, key=lambda key: (KINDS.index(judged[key]["change"]), -judged[key]["size"])):
        worst.setdefault(key[0], key)
    rows = [
        dict(zip(("feature", "output", "method"), key, strict=True)) | judged[key] for key in worst.values()
    ]
    kinds = [row["change"] for row in rows]
    metrics = {
        "changed_effects": Metric(len(kinds) - kinds.count("same")),
        "reversed_effects": Metric(kinds.count("reversed")),
    }
    for (feature, _, _), verdict in sorted(judged.items(), key=lambda item: item[1]["size"]):
        metrics[f"effect.{feature}"] = Metric(verdict["size"])
    curves = pd.concat([_table(feature, overlays[key]) for feature, key in worst.items()], ignore_index=True)
    shared = {key[0] for key in then} & {key[0] for key in current}
    apart = [now.label(feature) for feature in now.features if feature in shared - worst.keys()]
    notes = [f"The two runs share too few values to compare the effect of {listing(apart)}."] if apart else []
    return Result(metrics, {"effects": pd.DataFrame(rows), "curves": curves}, notes)


def _curves(report: Report) -> dict[Key, pd.DataFrame]:
    return {
        (feature, output, method): curve
        for method in reversed(registry_of(report).offering("curve"))
        if (result := report.ok(method)) and not result.tables.get("curves", pd.DataFrame()).empty
        for (feature, output), curve in result.tables["curves"].groupby(["feature", "output"], sort=False)
    }


def _overlays(
    before: Report, now: Report, then: dict[Key, pd.DataFrame], current: dict[Key, pd.DataFrame]
) -> Iterator[tuple[Key, Overlay]]:
    old_kinds, kinds = feature_kinds(before), feature_kinds(now)
    methods = list(registry_of(now).offering("curve"))
    mirrored = _other_positive_class(before, now)
    own_grid = before.config["output"]["include_rows"] and not now.config["output"]["include_rows"]
    shares: dict[str, dict[Any, float]] = {}
    for row in records(now.data.tables["distribution"]):
        shares.setdefault(row["feature"], {})[row["value"]] = row["share"]
    for feature, output in dict.fromkeys(key[:2] for key in current):
        numeric = kinds[feature] == "numeric"
        old_output = before.model["outputs"][0] if mirrored else output
        # The last method, such as ALE, stays where the data is; but it puts categories in the data's order.
        for method in reversed(methods) if numeric else methods:
            old, new = then.get((feature, old_output, method)), current.get((feature, output, method))
            if old is None or new is None or (old_kinds[feature] == "numeric") != numeric:
                continue
            if both := overlay(
                old, new, numeric=numeric, level_shares=shares.get(feature, {}), own_grid=own_grid
            ):
                yield (feature, output, method), replace(both, before=-both.before) if mirrored else both
                break


def _other_positive_class(before: Report, now: Report) -> bool:
    """Then the earlier centred curves, turned upside down, are those of today's class."""
    old, new = before.model, now.model
    same_classes = new["task"] == "binary" and set(old["classes"]) == set(new["classes"])
    return same_classes and old["outputs"] != new["outputs"]


def _judge(both: Overlay, strongest: float, widen: float) -> dict[str, Any]:
    gap = np.abs(both.now - both.before)
    noise = widen * np.hypot(both.before_margin, both.now_margin) + both.slack
    real = both.typical(np.maximum(gap - noise, 0)) / strongest
    old, new = both.typical(both.before), both.typical(both.now)
    # A curve that has gone flat has no direction left.
    directed = min(old, new) >= 0.01 * strongest
    correlation = float(both.weight @ (both.before * both.now)) / (old * new) if directed else None
    if correlation is not None and correlation <= REVERSAL_CORRELATION and real >= REVERSAL_GAP:
        change = "reversed"
    elif real >= MATERIAL_GAP and both.typical(gap) >= MATERIAL_OWN_GAP * max(old, new):
        change = "changed"
    else:
        change = "same"
    return {
        "change": change,
        "size": both.typical(gap) / strongest,
        "correlation": correlation,
        "strength_before": old,
        "strength_now": new,
        "gap": both.typical(gap),
    }


def _table(feature: str, both: Overlay) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "feature": feature,
            "value": pd.Series(both.values, dtype=object),
            "before": both.before,
            "before_margin": both.before_margin,
            "now": both.now,
            "now_margin": both.now_margin,
        }
    )
