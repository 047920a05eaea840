"""How far the inputs, the predictions and the target have moved from the reference data."""

from collections.abc import Iterator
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
from reportgen.methods.shared.estimates import columns, share
from reportgen.methods.shared.extremes import STRICT_TAIL
from reportgen.results import Metric, Result
from reportgen.wording import count

LISTED_NEW_LEVELS = 10


def compute(audit: Audit, options: Options) -> Result:
    if audit.reference is None:
        raise NotApplicable("The config names no reference data (data.reference) to measure drift against.")
    sides = audit.sample("all", of=audit.reference), audit.sample("all")
    metrics: dict[str, Metric] = {}
    counts: dict[str, str] = {}
    features, distributions, new_levels = [], [], []
    chosen = audit.features(options.features)
    strict_tail = STRICT_TAIL / (len(chosen) + 2)
    for feature in chosen:
        reference, current = (Sample(side.frame[feature.name], side.weight) for side in sides)
        compared = Comparison(feature, reference, current, options.bins)
        metrics[f"psi.{feature.name}"], counts[f"psi.{feature.name}"] = compared.psi, _sizes(compared)
        row = {
            "feature": feature.name,
            **compared.summary(strict_tail),
            **_missing(compared, strict_tail, metrics, counts),
        }
        novelty, listed = _novelty(compared, metrics, counts)
        features.append(row | novelty)
        distributions.append(_labelled(compared.distribution(), feature=feature.name))
        listed = listed[listed["count"] >= fewest_rows_shown(audit)].nlargest(LISTED_NEW_LEVELS, "count")
        new_levels.append(_labelled(listed, feature=feature.name))
    outputs, output_distributions = [], []
    for subject, compared in _outputs(audit, sides, options.bins):
        metrics[f"{subject}_psi"], counts[f"{subject}_psi"] = compared.psi, _sizes(compared)
        outputs.append({"subject": subject, **compared.summary(strict_tail)})
        output_distributions.append(_labelled(compared.distribution(), subject=subject))
    table = pd.DataFrame(features)
    table.insert(table.columns.get_loc("p_value") + 1, "adjusted_p_value", holm(table["p_value"].to_numpy()))
    tables = {
        "samples": pd.DataFrame({"sample": ["reference", "current"], "count": [len(side) for side in sides]}),
        "features": table.sort_values(["psi_lower", "psi"], ascending=False, ignore_index=True),
        "distributions": pd.concat(distributions, ignore_index=True),
        "new_levels": pd.concat(new_levels, ignore_index=True),
        "outputs": pd.DataFrame(outputs),
        "output_distributions": pd.concat(output_distributions, ignore_index=True),
        "counts": pd.DataFrame({"metric": list(counts), "counts": list(counts.values())}),
    }
    return Result(metrics, tables)


def _labelled(table: pd.DataFrame, **label: str) -> pd.DataFrame:
    return table.assign(**label)[[*label, *table]]


def _sizes(compared: Comparison) -> str:
    return f"{count(len(compared.current))} rows against {count(len(compared.reference))} in the reference"


def _missing(
    compared: Comparison, strict_tail: float, metrics: dict[str, Metric], counts: dict[str, str]
) -> dict[str, float]:
    sides = compared.reference, compared.current
    blanks = [side.column.isna().to_numpy() for side in sides]
    before, after = (share(blank, side.weight) for blank, side in zip(blanks, sides, strict=True))
    name = f"missing_change.{compared.feature.name}"
    metrics[name] = change(before, after)
    was, now = (f"{count(blank.sum())} of {count(len(blank))}" for blank in blanks)
    counts[name] = f"missing in {now} rows, and in {was} in the reference"
    shares = {"reference_missing": before.value, "current_missing": after.value}
    strict = change(before, after, strict_tail)
    real = (strict.lower or 0) > 0 or (strict.upper or 0) < 0
    return shares | columns("missing_change", metrics[name]) | {"missing_beyond_chance": real}


def _novelty(
    compared: Comparison, metrics: dict[str, Metric], counts: dict[str, str]
) -> tuple[dict[str, Any], pd.DataFrame]:
    if compared.feature.is_numeric:
        none = pd.DataFrame({"level": [], "count": np.zeros(0, dtype=int), "share": []})
        return {"new_levels": 0, **columns("new_share", Metric(None)), "expected_new_share": np.nan}, none
    is_new, table, expected = compared.new_levels()
    name = f"new_levels.{compared.feature.name}"
    metrics[name] = share(is_new, compared.current.weight).metric()
    counts[name] = f"{count(is_new.sum())} of {count(len(is_new))} rows"
    return {
        "new_levels": len(table),
        **columns("new_share", metrics[name]),
        "expected_new_share": expected,
    }, table


def _outputs(audit: Audit, sides: tuple[Dataset, Dataset], bins: int) -> Iterator[tuple[str, Comparison]]:
    model = audit.model
    number = Feature("output", "numeric")
    label = Feature("output", "categorical", ordered=True, levels=model.classes)

    def named(positions: np.ndarray) -> pd.Series:
        return pd.Series(pd.Categorical.from_codes(positions.astype(int), pd.Index(model.classes)))

    def predicted(side: Dataset) -> Sample:
        values = audit.predictions(side)
        return Sample(named(model.decide(values)) if chooses else pd.Series(values[:, 0]), side.weight)

    def observed(side: Dataset) -> Sample:
        assert side.target is not None
        values = side.target[side.labelled]
        return Sample(named(values) if model.classes else pd.Series(values), side.weight[side.labelled])

    chooses = model.task == "multiclass"
    reference, current = sides
    yield (
        "prediction",
        Comparison(label if chooses else number, predicted(reference), predicted(current), bins),
    )
    if len(reference.labelled) and len(current.labelled):
        yield (
            "target",
            Comparison(label if model.classes else number, observed(reference), observed(current), bins),
        )
