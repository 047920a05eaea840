"""How far the inputs, the predictions and the target have moved from the reference data."""

from typing import Any

import numpy as np
import pandas as pd

from reportgen.catalogue.drift import Options
from reportgen.data.dataset import Dataset, Feature
from reportgen.errors import NotApplicable
from reportgen.methods.audit import Audit
from reportgen.methods.drift.comparison import Comparison, Sample
from reportgen.methods.drift.statistics import change, holm
from reportgen.methods.shared.bands import fewest_rows_shown
from reportgen.methods.shared.counted import CountedMetrics
from reportgen.methods.shared.estimates import columns, share
from reportgen.methods.shared.extremes import STRICT_TAIL
from reportgen.methods.shared.scores import plain_loss, scored_rows
from reportgen.results import Metric, Result
from reportgen.wording import count

LISTED_NEW_LEVELS = 10


def compute(audit: Audit, options: Options) -> Result:
    if audit.reference is None:
        raise NotApplicable("The config names no reference data (data.reference) to measure drift against.")
    sides = audit.sample("all", of=audit.reference), audit.sample("all")
    chosen = audit.features(options.features)
    # Each feature, the predictions and the target are a chance of a false alarm.
    strict_tail = STRICT_TAIL / (len(chosen) + 2)
    found = CountedMetrics()
    features, distributions, new_levels = [], [], []
    for feature in chosen:
        reference, current = (Sample(side.frame[feature.name], side.weight) for side in sides)
        compared = Comparison(feature, reference, current, options.bins)
        found.add(f"psi.{feature.name}", compared.psi, _sizes(compared))
        novelty, levels = _novelty(compared, found)
        missing = _missing(compared, strict_tail, found)
        features.append({"feature": feature.name, **compared.summary(strict_tail), **missing, **novelty})
        distributions.append(_labelled(compared.distribution(), feature=feature.name))
        listed = levels[levels["count"] >= fewest_rows_shown(audit)].nlargest(LISTED_NEW_LEVELS, "count")
        new_levels.append(_labelled(listed, feature=feature.name))
    outputs, output_distributions = [], []
    for subject, compared in _outputs(audit, sides, options.bins).items():
        found.add(f"{subject}_psi", compared.psi, _sizes(compared))
        outputs.append({"subject": subject, **compared.summary(strict_tail)})
        output_distributions.append(_labelled(compared.distribution(), subject=subject))
    table = pd.DataFrame(features)
    table.insert(table.columns.get_loc("p_value") + 1, "adjusted_p_value", holm(table["p_value"].to_numpy()))
    samples = {"count": [len(side) for side in sides], "loss": [_loss(audit, side) for side in sides]}
    tables = {
        "samples": pd.DataFrame({"sample": ["reference", "current"], **samples}),
        "features": table.sort_values(["psi_lower", "psi"], ascending=False, ignore_index=True),
        "distributions": pd.concat(distributions, ignore_index=True),
        "new_levels": pd.concat(new_levels, ignore_index=True),
        "outputs": pd.DataFrame(outputs),
        "output_distributions": pd.concat(output_distributions, ignore_index=True),
        "counts": found.table(),
    }
    return Result(found.metrics, tables)


def _labelled(table: pd.DataFrame, **label: str) -> pd.DataFrame:
    return table.assign(**label)[[*label, *table]]


def _sizes(compared: Comparison) -> str:
    return f"{count(len(compared.current))} rows against {count(len(compared.reference))} in the reference"


def _loss(audit: Audit, side: Dataset) -> float:
    """A far lower loss on the reference betrays a model that has learnt those rows by heart."""
    if not len(side.labelled):
        return np.nan
    return scored_rows(audit, side).measure(plain_loss(audit.model)).value


def _missing(compared: Comparison, strict_tail: float, found: CountedMetrics) -> dict[str, float]:
    sides = compared.reference, compared.current
    blanks = [side.column.isna().to_numpy() for side in sides]
    before, after = (share(blank, side.weight) for blank, side in zip(blanks, sides, strict=True))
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
        metric = share(is_new, compared.current.weight).metric()
        counts = f"{count(is_new.sum())} of {count(len(is_new))} rows"
        found.add(f"new_levels.{compared.feature.name}", metric, counts)
    return {"new_levels": len(levels), **columns("new_share", metric), "expected_new_share": expected}, levels


def _outputs(audit: Audit, sides: tuple[Dataset, Dataset], bins: int) -> dict[str, Comparison]:
    model = audit.model

    def compare(values: list[np.ndarray], weights: list[np.ndarray], *, classes: bool) -> Comparison:
        feature = Feature("output", "categorical" if classes else "numeric", levels=model.classes)
        if classes:
            values = [pd.Categorical.from_codes(part.astype(int), model.classes) for part in values]
        reference, current = map(Sample, map(pd.Series, values), weights)
        return Comparison(feature, reference, current, bins)

    chooses = model.task == "multiclass"
    predicted = [model.decide(part) if chooses else part[:, 0] for part in map(audit.predictions, sides)]
    outputs = {"prediction": compare(predicted, [side.weight for side in sides], classes=chooses)}
    if all(len(side.labelled) for side in sides):
        scored = [scored_rows(audit, side) for side in sides]
        targets, weights = [part.target for part in scored], [part.weight for part in scored]
        outputs["target"] = compare(targets, weights, classes=bool(model.classes))
    return outputs
