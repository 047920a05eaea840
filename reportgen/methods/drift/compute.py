"""How far the inputs, the predictions and the target have moved from the reference data."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from reportgen.methods.drift import MODERATE_PSI, Options, has_shifted, joint, tables
from reportgen.methods.drift.comparison import Comparison, Sample
from reportgen.methods.drift.statistics import holm
from reportgen.plugin import Audit, Dataset, Feature, Metric, Model, NotApplicable, Result
from reportgen.plugin.wording import count
from reportgen.stats.bands import fewest_rows_shown
from reportgen.stats.clusters import clusters_at
from reportgen.stats.counted import CountedMetrics
from reportgen.stats.estimates import Estimated, change, columns, share
from reportgen.stats.experience import Experience
from reportgen.stats.extremes import STRICT_TAIL, ratio_between
from reportgen.stats.scores import plain_loss, scored_rows

LISTED_NEW_LEVELS = 10
MOST_TRIED_AS_SWAPS = 8
# A feature with a real shift of this PSI would by itself tell the samples apart.
SLIGHT_PSI = 0.02
Sides = tuple[Dataset, Dataset]


def compute(audit: Audit, options: Options) -> Result:
    if audit.reference is None:
        raise NotApplicable("The config names no reference data (data.reference) to measure drift against.")
    sides = audit.sample("all", of=audit.reference), audit.sample("all")
    chosen = audit.features(options.features)
    # Each feature, the predictions and the target are a chance of a false alarm.
    strict_tail = STRICT_TAIL / (len(chosen) + 2)
    found = CountedMetrics()
    features: list[dict[str, Any]] = []
    distributions, new_levels = [], []
    for feature in chosen:
        reference, current = (_sample(side, feature.name) for side in sides)
        compared = Comparison(feature, reference, current, options.bins)
        found.add(f"psi.{feature.name}", compared.psi, compared.counts)
        novelty, levels = _novelty(compared, found)
        described = {"feature": feature.name, "stuck": compared.is_stuck(strict_tail), **novelty}
        features.append(described | compared.summary(strict_tail) | _missing(compared, strict_tail, found))
        distributions.append(compared.distribution().assign(feature=feature.name))
        listed = levels[levels["count"] >= fewest_rows_shown(audit)].nlargest(LISTED_NEW_LEVELS, "count")
        new_levels.append(listed.assign(feature=feature.name))
    outputs, output_distributions = [], []
    for subject, compared in _outputs(audit, sides, options.bins, found).items():
        found.add(f"{subject}_psi", compared.psi, compared.counts)
        outputs.append({"subject": subject, **compared.summary(strict_tail)})
        output_distributions.append(compared.distribution().assign(subject=subject))
    table = _table(features, tables.Feature, first="feature")
    table["adjusted_p_value"] = holm(table["p_value"].to_numpy(dtype=float))
    table["swapped_with"] = table["feature"].map(_swaps(sides, features, options.bins))
    pairs, carriers = _joint(audit, features, found)
    samples = {"count": [len(side) for side in sides], "loss": [_loss(audit, side) for side in sides]}
    return Result(
        found.metrics,
        {
            "samples": pd.DataFrame({"sample": ["reference", "current"], **samples}),
            "features": table.sort_values(["psi_lower", "psi"], ascending=False, ignore_index=True),
            "distributions": _joined(distributions, tables.Band),
            "new_levels": _joined(new_levels, tables.NewLevel),
            "outputs": _table(outputs, tables.Output, first="subject"),
            "output_distributions": _joined(output_distributions, tables.OutputBand),
            "rates": _table(_rates(audit, sides), tables.Rate),
            "pairs": _table(pairs, tables.Pair),
            "carriers": _table(carriers, tables.Carrier),
            "counts": found.table(),
        },
    )


def _sample(side: Dataset, name: str) -> Sample:
    return Sample(side.frame[name], side.weight, side.cluster)


def _table(rows: list[Any], declared: type, first: str | None = None) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=sorted(declared.__annotations__, key=lambda name: name != first))


def _joined(parts: list[pd.DataFrame], declared: type) -> pd.DataFrame:
    filled = [part[list(declared.__annotations__)] for part in parts if len(part)]
    return pd.concat(filled, ignore_index=True) if filled else _table([], declared)


def _has_predictions(audit: Audit, side: Dataset) -> bool:
    return audit.has_predictions(side) and not np.isnan(audit.predictions(side)).all()


def _loss(audit: Audit, side: Dataset) -> float:
    """A far lower loss on the reference betrays a model that has learnt those rows by heart."""
    if not len(side.labelled) or not _has_predictions(audit, side):
        return np.nan
    return scored_rows(audit, side).measure(plain_loss(audit.model)).value


def _missing(compared: Comparison, strict_tail: float, found: CountedMetrics) -> dict[str, float]:
    sides = compared.reference, compared.current
    blanks = [side.column.isna().to_numpy() for side in sides]
    before, after = (
        share(blank, side.weight, side.cluster) for blank, side in zip(blanks, sides, strict=True)
    )
    was, now = (f"{count(blank.sum())} of {count(len(blank))}" for blank in blanks)
    counts = f"missing in {now} rows, and in {was} in the reference"
    metric = found.add(f"missing_change.{compared.feature.name}", change(before, after), counts)
    strict = change(before, after, strict_tail)
    return {
        "reference_missing": before.value,
        "current_missing": after.value,
        **columns("missing_change", metric),
        "missing_beyond_chance": (strict.lower or 0) > 0 or (strict.upper or 0) < 0,
    }


def _novelty(compared: Comparison, found: CountedMetrics) -> tuple[dict[str, Any], pd.DataFrame]:
    metric, expected = Metric(None), np.nan
    levels = pd.DataFrame({"level": [], "count": np.zeros(0, dtype=int), "share": []})
    if not compared.feature.is_numeric:
        is_new, levels, expected = compared.new_levels()
        metric = share(is_new, compared.current.weight, compared.current.cluster).metric()
        counts = f"{count(is_new.sum())} of {count(len(is_new))} rows"
        found.add(f"new_levels.{compared.feature.name}", metric, counts)
    return {"new_levels": len(levels), **columns("new_share", metric), "expected_new_share": expected}, levels


def _outputs(audit: Audit, sides: Sides, bins: int, found: CountedMetrics) -> dict[str, Comparison]:
    """The predictions and the target, where both samples have them; `found` gets the cause where not."""
    model, outputs = audit.model, {}

    def compare(values: list[np.ndarray], *, classes: bool) -> Comparison:
        feature = Feature("output", "categorical" if classes else "numeric", levels=model.classes)
        samples = []
        for side, part in zip(sides, values, strict=True):
            known = ~np.isnan(part)
            column = (
                pd.Categorical.from_codes(part[known].astype(int), model.classes) if classes else part[known]
            )
            samples.append(Sample(pd.Series(column), side.weight[known], clusters_at(side.cluster, known)))
        return Comparison(feature, samples[0], samples[1], bins)

    if _has_predictions(audit, sides[0]):
        chooses = model.task == "multiclass"
        predicted = [model.decide(part) if chooses else part[:, 0] for part in map(audit.predictions, sides)]
        outputs["prediction"] = compare(predicted, classes=chooses)
    else:
        found.add("prediction_psi", Metric(None), "the reference has no recorded predictions")
    targets = [side.target for side in sides if side.target is not None and len(side.labelled)]
    if len(targets) == 2:
        outputs["target"] = compare(targets, classes=bool(model.classes))
    elif audit.config.data.target:
        lacking = "reference has" if len(sides[1].labelled) else "audited rows have"
        found.add("target_psi", Metric(None), f"the {lacking} no outcomes")
    return outputs


def _rates(audit: Audit, sides: Sides) -> list[dict[str, Any]]:
    """How often each outcome happens in the two samples. A rare one can double and hardly move a PSI."""
    before, after = (_outcome_rates(side.take(side.labelled), audit.model) for side in sides)
    rows = []
    for name in (name for name in before if name in after):
        strict = change(before[name], after[name], STRICT_TAIL / 2 / len(before))
        rows.append(
            {
                "output": name,
                "reference": before[name].value,
                "current": after[name].value,
                **columns("ratio", ratio_between(after[name], before[name])),
                "beyond_chance": (strict.lower or 0) > 0 or (strict.upper or 0) < 0,
            }
        )
    return rows


def _outcome_rates(labelled: Dataset, model: Model) -> dict[str, Estimated]:
    target, weight, cluster = labelled.target, labelled.weight, labelled.cluster
    if target is None or not len(target) or target.min() < 0:
        return {}
    if model.classes:
        return {name: share(target == at, weight, cluster) for at, name in enumerate(model.classes)}
    exposure = np.ones(len(target)) if labelled.exposure is None else labelled.exposure
    return {model.outputs[0]: Experience(target, exposure, weight, cluster).overall()}


def _swaps(sides: Sides, features: list[dict[str, Any]], bins: int) -> dict[str, str]:
    """The shifted features that have each taken on the other's distribution, both ways round."""
    shifted = sorted(filter(has_shifted, features), key=lambda row: -np.nan_to_num(row["psi"]))
    own = {row["feature"]: row["psi"] for row in shifted[:MOST_TRIED_AS_SWAPS]}
    if len(own) < 2:
        return {}
    reference, current = (side.take(np.arange(0, len(side), len(side) // 5_000 + 1)) for side in sides)

    def fits(now: str, before: str) -> bool:
        feature = Feature(now, current.features[now].kind)
        if feature.kind != current.features[before].kind:
            return False
        crossed = Comparison(feature, _sample(reference, before), _sample(current, now), bins).psi
        return (
            crossed.value is not None and (crossed.lower or 0) < MODERATE_PSI and crossed.value < own[now] / 3
        )

    pairs = [(one, other) for one, other in combinations(own, 2) if fits(one, other) and fits(other, one)]
    return dict(pairs) | {other: one for one, other in pairs}


def _joint(
    audit: Audit, features: list[dict[str, Any]], found: CountedMetrics
) -> tuple[list[tables.Pair], list[tables.Carrier]]:
    """Joint drift among the features that have not moved alone. Its metric is added to `found`."""
    steady = [
        audit.data.features[row["feature"]]
        for row in features
        if row["psi"] < (SLIGHT_PSI if row["beyond_chance"] else np.inf) and not row["stuck"]
    ]
    if len(steady) < 2:
        found.add("joint_auc", Metric(None), "fewer than two features look as they did in the reference")
        return [], []
    assert audit.reference is not None
    if (both := joint.stacked(audit, audit.reference, steady)) is None:
        found.add("joint_auc", Metric(None), f"it takes {joint.FEWEST_ROWS} rows in each sample")
        return [], []
    rng = audit.rng("joint drift")
    auc, carriers = joint.classifier_test(both, rng)
    found.add("joint_auc", auc, f"{count(len(steady))} features, on half of {count(len(both.frame))} rows")
    return joint.moved_pairs(both, rng), carriers
