"""How far the inputs, the predictions and the target have moved from the reference data."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from reportgen.methods.drift import MODERATE_PSI, Options, joint, tables, window
from reportgen.methods.drift.comparison import Comparison, Sample, heaped_rows
from reportgen.methods.drift.harm import assess
from reportgen.methods.drift.levels import levels
from reportgen.methods.drift.statistics import holm
from reportgen.plugin import Audit, Dataset, Feature, Metric, Model, NotApplicable, Result, frames
from reportgen.plugin.wording import count
from reportgen.stats.bands import fewest_rows_shown
from reportgen.stats.clusters import clusters_at
from reportgen.stats.estimates import Estimated, change, differ, share
from reportgen.stats.experience import Experience
from reportgen.stats.extremes import STRICT_TAIL, ratio_between
from reportgen.stats.result_builder import ResultBuilder
from reportgen.stats.scores import plain_loss, scored_rows

LISTED_NEW_LEVELS = 10
MOST_TRIED_AS_SWAPS = 8
# A feature with a real shift of this PSI would by itself tell the samples apart.
SLIGHT_PSI = 0.02
Sides = tuple[Dataset, Dataset]


def compute(audit: Audit, options: Options) -> Result:
    if audit.reference is None:
        raise NotApplicable("The config names no reference data (data.reference) to measure drift against.")
    if options.window is None:
        return _compare(audit, audit, options)
    recent = window.after(audit, window.first_window(audit, options.window)[0])
    if (rows := int((recent.data.weight > 0).sum())) < window.FEWEST_IN_WINDOW:
        reason = (
            f"The window of {options.window} holds {audit.config.unit.count(rows)}, and drift needs at least "
            f"{window.FEWEST_IN_WINDOW}. Lengthen methods.drift.window."
        )
        return Result(status="not_applicable", notes=[reason], options={"awaits_rows": True})
    judged = recent if len(recent.data.labelled) else audit
    result = _compare(recent, judged, options)
    result.options["newest"] = window.described(recent, judged, options.window)
    return result


def _compare(audit: Audit, judged: Audit, options: Options) -> Result:
    """The drift of the inputs and predictions of `audit`, and of the outcomes of `judged`."""
    assert audit.reference is not None
    sides = audit.sample("all", of=audit.reference), audit.sample("all")
    with_outcomes = sides[0], judged.sample("all")
    chosen = audit.features(options.features)
    # Each feature, the predictions and the target are a chance of a false alarm.
    strict_tail = STRICT_TAIL / (len(chosen) + 2)
    result = ResultBuilder()
    stored: dict[type, list[Any]] = {
        tables.Band: [],
        tables.NewLevel: [],
        tables.Output: [],
        tables.OutputBand: [],
    }
    features: list[Any] = []
    for feature in chosen:
        compared = Comparison(
            feature, _sample(sides[0], feature.name), _sample(sides[1], feature.name), options.bins
        )
        result.add(f"psi.{feature.name}", compared.psi, compared.counts)
        novelty, new = _novelty(compared, result)
        described = {"feature": feature.name, "stuck": compared.is_stuck(strict_tail), **novelty}
        features.append(described | compared.summary(strict_tail) | _missing(compared, strict_tail, result))
        stored[tables.Band] += compared.distribution().assign(feature=feature.name).to_dict("records")
        listed = new[new["count"] >= fewest_rows_shown(audit)].nlargest(LISTED_NEW_LEVELS, "count")
        stored[tables.NewLevel] += listed.assign(feature=feature.name).to_dict("records")
    for subject, compared in _outputs(audit, sides, with_outcomes, options.bins, result).items():
        result.add(f"{subject}_psi", compared.psi, compared.counts)
        stored[tables.Output].append({"subject": subject, **compared.summary(strict_tail)})
        stored[tables.OutputBand] += compared.distribution().assign(subject=subject).to_dict("records")
    swaps = _swaps(sides, features, options.bins)
    for row, adjusted in zip(features, holm(np.array([row["p_value"] for row in features])), strict=True):
        row.update(adjusted_p_value=adjusted, swapped_with=swaps.get(row["feature"]))
    stored[tables.Rate] = _rates(audit, with_outcomes)
    stored[tables.Level] = levels(judged, sides[0])
    stored[tables.Heap] = _heaps(sides, features)
    stored[tables.Performance] = assess(audit, features, result)
    stored[tables.Pair], stored[tables.Carrier] = _joint(audit, audit.reference, features, result)
    samples = [
        tables.Sample(sample=name, count=len(side), loss=_loss(audit, side))
        for name, side in zip(("reference", "current"), sides, strict=True)
    ]
    result.tables = frames({tables.Sample: samples, tables.Feature: features} | stored)
    result.tables["features"] = result.tables["features"].sort_values(
        ["psi_lower", "psi"], ascending=False, ignore_index=True
    )
    return result.build()


def _sample(side: Dataset, name: str) -> Sample:
    return Sample(side.frame[name], side.weight, side.cluster)


def _has_predictions(audit: Audit, side: Dataset) -> bool:
    return audit.has_predictions(side) and not np.isnan(audit.predictions(side)).all()


def _loss(audit: Audit, side: Dataset) -> float:
    if not len(side.labelled) or not _has_predictions(audit, side):
        return np.nan
    return scored_rows(audit, side).measure(plain_loss(audit.model)).value


def _missing(compared: Comparison, strict_tail: float, result: ResultBuilder) -> dict[str, Any]:
    sides = compared.reference, compared.current
    blanks = [side.column.isna().to_numpy() for side in sides]
    before, after = (
        share(blank, side.weight, side.cluster) for blank, side in zip(blanks, sides, strict=True)
    )
    was, now = (f"{count(blank.sum())} of {count(len(blank))}" for blank in blanks)
    counts = f"{now} values missing, against {was} in the reference data"
    metric = result.add(f"missing_change.{compared.feature.name}", change(before, after), counts)
    return {
        "reference_missing": before.value,
        "current_missing": after.value,
        "missing_change": metric,
        "missing_beyond_chance": differ(before, after, strict_tail),
    }


def _novelty(compared: Comparison, result: ResultBuilder) -> tuple[dict[str, Any], pd.DataFrame]:
    metric, expected = Metric(None), np.nan
    levels = pd.DataFrame({"level": [], "count": np.zeros(0, dtype=int), "share": []})
    if not compared.feature.is_numeric:
        is_new, levels, expected = compared.new_levels()
        metric = share(is_new, compared.current.weight, compared.current.cluster).metric()
        counts = f"{count(is_new.sum())} of {count(len(is_new))} values"
        result.add(f"new_levels.{compared.feature.name}", metric, counts)
    return {"new_levels": len(levels), "new_share": metric, "expected_new_share": expected}, levels


def _outputs(
    audit: Audit, sides: Sides, with_outcomes: Sides, bins: int, result: ResultBuilder
) -> dict[str, Comparison]:
    """The predictions and the target, where both samples have them; `result` gets the cause where not."""
    model, outputs = audit.model, {}

    def compare(sides: Sides, values: list[np.ndarray], *, classes: bool) -> Comparison:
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
        outputs["prediction"] = compare(sides, predicted, classes=chooses)
    else:
        result.add("prediction_psi", Metric(None), "the reference data has no recorded predictions")
    targets = [side.target for side in with_outcomes if side.target is not None and len(side.labelled)]
    if len(targets) == 2:
        outputs["target"] = compare(with_outcomes, targets, classes=bool(model.classes))
    elif audit.config.data.target:
        lacking = "reference" if len(with_outcomes[1].labelled) else "audited"
        result.add("target_psi", Metric(None), f"the {lacking} data has no outcomes")
    return outputs


def _rates(audit: Audit, sides: Sides) -> list[tables.Rate]:
    """How often each outcome happens in the two samples. A rare one can double and hardly move a PSI."""
    before, after = (_outcome_rates(side.take(side.labelled), audit.model) for side in sides)
    return [
        tables.Rate(
            output=name,
            reference=before[name].value,
            current=after[name].value,
            ratio=ratio_between(after[name], before[name]),
            beyond_chance=differ(before[name], after[name], STRICT_TAIL / 2 / len(before)),
        )
        for name in before
        if name in after
    ]


def _outcome_rates(labelled: Dataset, model: Model) -> dict[str, Estimated]:
    target, weight, cluster = labelled.target, labelled.weight, labelled.cluster
    if target is None or not len(target) or target.min() < 0:
        return {}
    if model.classes:
        return {name: share(target == at, weight, cluster) for at, name in enumerate(model.classes)}
    exposure = np.ones(len(target)) if labelled.exposure is None else labelled.exposure
    return {model.outputs[0]: Experience(target, exposure, weight, cluster).overall()}


def _heaps(sides: Sides, features: list[tables.Feature]) -> list[tables.Heap]:
    heaped = {
        row["feature"]: heaped_rows(*(side.numbers(row["feature"]) for side in sides))
        for row in filter(tables.has_shifted, features)
        if row["kind"] == "numeric" and not row["stuck"]
    }
    return [
        tables.Heap(feature=name, share=float(np.average(rows, weights=sides[1].weight)))
        for name, rows in heaped.items()
        if rows.any()
    ]


def _swaps(sides: Sides, features: list[tables.Feature], bins: int) -> dict[str, str]:
    """The shifted features that have each taken on the other's distribution, both ways round."""
    shifted = sorted(filter(tables.has_shifted, features), key=lambda row: -(row["psi"].value or 0))
    own = {row["feature"]: row["psi"].value or 0 for row in shifted[:MOST_TRIED_AS_SWAPS]}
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
    audit: Audit, reference: Dataset, features: list[tables.Feature], result: ResultBuilder
) -> tuple[list[tables.Pair], list[tables.Carrier]]:
    """Joint drift among the features that have not moved alone. Its metric is added to `result`."""
    steady = [
        audit.data.features[row["feature"]]
        for row in features
        if (psi := row["psi"].value) is not None and not row["stuck"]
        if psi < SLIGHT_PSI or not row["beyond_chance"]
    ]
    unit = audit.config.unit
    if len(steady) < 2:
        result.add("joint_auc", Metric(None), "fewer than two features are free of drift")
        return [], []
    if (both := joint.stacked(audit, reference, steady)) is None:
        result.add("joint_auc", Metric(None), f"each sample needs at least {unit.count(joint.FEWEST_ROWS)}")
        return [], []
    rng = audit.rng("joint drift")
    auc, carriers = joint.classifier_test(both, rng)
    result.add("joint_auc", auc, f"{count(len(steady))} features, on half of {unit.count(len(both.frame))}")
    return joint.moved_pairs(both, rng), carriers
