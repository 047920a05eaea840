"""How each group fares, how far apart the groups are, and which inputs stand in for an attribute."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, product
from typing import Any

import numpy as np
import pandas as pd

from reportgen.catalogue.fairness import JOIN, Options
from reportgen.config.schema import Config
from reportgen.data.dataset import Dataset
from reportgen.errors import NotApplicable, Problem, suggestion
from reportgen.methods.audit import Audit
from reportgen.methods.fairness.outcomes import Figure, Outcomes, read_outcomes
from reportgen.methods.fairness.proxies import find_proxies
from reportgen.methods.shared.bands import (
    Bands,
    band_problems,
    cut,
    fewest_rows_shown,
    named_bands,
)
from reportgen.methods.shared.counted import CountedMetrics, weighting_note
from reportgen.methods.shared.estimates import TAIL, Estimate, columns, mean, share
from reportgen.methods.shared.extremes import STRICT_TAIL, ratios_to_highest, smallest_ratio, widest_gap
from reportgen.models.model import Model
from reportgen.results import Metric, Result
from reportgen.wording import listing, plural

# Each metric, with the figure of a group that it compares.
COMPARISONS = {
    "impact_ratio": "selection_rate",
    "selection_gap": "selection_rate",
    "true_positive_gap": "true_positive_rate",
    "false_positive_gap": "false_positive_rate",
    "precision_gap": "precision",
    "accuracy_gap": "accuracy",
    "calibration_gap": "calibration",
    "mae_ratio": "mae",
    "mean_error_gap": "mean_error",
}
COMPARISON_COLUMNS = (
    *("attribute", "metric", "estimate", "estimate_lower", "estimate_upper"),
    *("low_group", "low", "high_group", "high", "beyond_chance"),
)
CALIBRATION_COLUMNS = (
    "attribute",
    "group",
    "count",
    "predicted",
    "observed",
    "observed_lower",
    "observed_upper",
)
CALIBRATION_BANDS = 5


@dataclass(frozen=True)
class Group:
    name: str
    rows: np.ndarray
    small: bool
    compared: bool
    figures: dict[str, Figure]


def problems(config: Config, options: Options, model: Model, data: Dataset) -> Iterator[Problem]:
    """What is wrong with the options, given the model and the data."""
    allowed = model.classes or ("high", "low")
    if options.favourable is not None and options.favourable not in allowed:
        choices = listing((f'"{name}"' for name in allowed), most=10, conjunction="or")
        message = f'"{options.favourable}" is not an outcome of this model. Write {choices}.'
        yield Problem(
            ("methods", "fairness", "favourable"), message + suggestion(options.favourable, allowed)
        )
    if options.cutoff is not None and (model.classes or options.favourable is None):
        message = (
            "A cutoff needs a regression and `favourable: high` or `low`. Classifiers use model.threshold."
        )
        yield Problem(("methods", "fairness", "cutoff"), message)
    yield from band_problems("fairness", options.groups, options.bands, data)


def compute(audit: Audit, options: Options) -> Result:
    if not options.groups:
        raise NotApplicable("The config names no attributes under methods.fairness.groups to compare by.")
    rows = np.flatnonzero(audit.data.weight > 0)
    outcomes = read_outcomes(audit, options, rows)
    single = {name: named_bands(audit, name, rows, options.bands.get(name)) for name in options.groups}
    pairs = list(combinations(single, 2)) if options.intersections else []
    attributes = {(name,): bands for name, bands in single.items()}
    everything = attributes | {pair: _crossed(single[pair[0]], single[pair[1]]) for pair in pairs}
    found = CountedMetrics()
    table: list[dict[str, Any]] = []
    comparisons: list[dict[str, Any]] = []
    calibration: list[dict[str, Any]] = []
    described = []
    for parts, bands in everything.items():
        attribute = JOIN.join(parts)
        groups = _groups(audit, bands, outcomes, options)
        table += _group_rows(attribute, groups, outcomes)
        comparisons += _compare(attribute, groups, STRICT_TAIL / len(everything), found)
        calibration += _calibration(attribute, groups, outcomes) if len(parts) == 1 else []
        described.append(_describe(audit, parts, groups, len(rows)))
    _mark_incomparable(list(single), found)
    strongest, proxies = find_proxies(audit, single, rows)
    tables = {
        "attributes": pd.DataFrame(described),
        "groups": pd.DataFrame(
            table, columns=None if table else ["attribute", "group", "count", "selection_rate"]
        ),
        "comparisons": pd.DataFrame(comparisons, columns=COMPARISON_COLUMNS),
        "calibration": pd.DataFrame(calibration, columns=CALIBRATION_COLUMNS),
        "proxies": proxies,
        "counts": found.table(),
    }
    resolved = {"favourable": outcomes.favourable, "cutoff": outcomes.cutoff}
    return Result(found.metrics | strongest, tables, list(_notes(outcomes)), resolved)


def _crossed(first: Bands, second: Bands) -> Bands:
    names = [f"{one} {JOIN} {other}" for one, other in product(first.names, second.names)]
    return Bands(first.codes * len(second.names) + second.codes, names)


def _groups(audit: Audit, bands: Bands, outcomes: Outcomes, options: Options) -> list[Group]:
    groups, fewest = [], fewest_rows_shown(audit)
    for name, rows in bands.members().items():
        small = len(rows) < options.min_rows
        if len(rows) >= fewest:
            compared = not (small and options.exclude_small)
            groups.append(Group(name, rows, small, compared, outcomes.figures(rows, fewest)))
    return groups


def _describe(audit: Audit, parts: tuple[str, ...], groups: list[Group], rows: int) -> dict[str, Any]:
    return {
        "attribute": JOIN.join(parts),
        "label": " and ".join(map(audit.label, parts)),
        "intersection": len(parts) > 1,
        "model_input": len(parts) == 1 and parts[0] in audit.data.features,
        "groups": len(groups),
        "small_groups": sum(group.small for group in groups),
        "withheld_rows": rows - sum(len(group.rows) for group in groups),
    }


def _compared(groups: list[Group], figure: str) -> dict[str, Figure]:
    return {g.name: g.figures[figure] for g in groups if g.compared and figure in g.figures}


def _estimates(figures: dict[str, Figure]) -> dict[str, Estimate]:
    return {name: figure.estimate for name, figure in figures.items()}


def _group_rows(attribute: str, groups: list[Group], outcomes: Outcomes) -> Iterator[dict[str, Any]]:
    ratios = ratios_to_highest(_estimates(_compared(groups, "selection_rate")))
    weight = outcomes.scored.weight
    total = weight.sum()
    for group in groups:
        row = {
            "attribute": attribute,
            "group": group.name,
            "count": len(group.rows),
            "share": weight[group.rows].sum() / total,
            "small": group.small,
            "selected": None if outcomes.selected is None else int(outcomes.selected[group.rows].sum()),
            **columns("selection_rate", Metric(None)),
            **columns("impact_ratio", ratios.get(group.name, Metric(None))),
        }
        for name, figure in group.figures.items():
            row |= columns(name, figure.estimate.metric())
        yield row


def _compare(
    attribute: str, groups: list[Group], strict_tail: float, found: CountedMetrics
) -> Iterator[dict[str, Any]]:
    """A table row for each comparison that can be made, whose metric is added to `found`."""
    odds = []
    for name, measure in COMPARISONS.items():
        figures = _compared(groups, measure)
        estimates = _estimates(figures)
        is_ratio = name.endswith("_ratio")
        compare = smallest_ratio if is_ratio else widest_gap
        contrast, strict = compare(estimates), compare(estimates, strict_tail).metric
        if contrast.low is None or contrast.high is None:
            continue
        counts = _counts(figures, contrast.low, contrast.high)
        metric = found.add(f"{name}.{attribute}", contrast.metric, counts)
        if name in ("true_positive_gap", "false_positive_gap"):
            # The larger of two gaps has two chances to look large.
            odds.append((metric.value, widest_gap(estimates, TAIL / 2).metric.lower, metric.upper, counts))
        yield {
            "attribute": attribute,
            "metric": name,
            **columns("estimate", metric),
            "low_group": contrast.low,
            "low": estimates[contrast.low].value,
            "high_group": contrast.high,
            "high": estimates[contrast.high].value,
            "beyond_chance": strict.upper != 1 if is_ratio else strict.lower != 0,
        }
    if len(odds) == 2:
        *figures_of_both, _ = zip(*odds, strict=True)
        found.add(f"equalized_odds_gap.{attribute}", Metric(*map(max, figures_of_both)), max(odds)[-1])


def _mark_incomparable(attributes: list[str], found: CountedMetrics) -> None:
    """Give a blank to an attribute that lacks a metric which others have, or a wildcard would pass it
    over."""
    for name, attribute in product(dict.fromkeys(of.partition(".")[0] for of in found.metrics), attributes):
        found.metrics.setdefault(f"{name}.{attribute}", Metric(None))


def _counts(figures: dict[str, Figure], *apart: str) -> str:
    """Each group or, of many, those furthest apart and the smallest, which most often leaves a rule open."""
    smallest = min(figures, key=lambda name: figures[name].estimate.rows or np.inf)
    listed = [name for name in figures if len(figures) <= 5 or name in (*apart, smallest)]
    texts = [f"{name}: {figures[name].counts}" for name in listed]
    rest = len(figures) - len(listed)
    return "; ".join([*texts, plural(rest, "other group")] if rest else texts)


def _calibration(attribute: str, groups: list[Group], outcomes: Outcomes) -> Iterator[dict[str, Any]]:
    for group in groups:
        if group.small or "calibration" not in group.figures or outcomes.favoured_class is None:
            continue
        part = outcomes.scored.take(outcomes.labelled(group.rows))
        probability, happened = part.score(outcomes.favoured_class), part.target == outcomes.favoured_class
        for rows in cut(probability, np.arange(1, CALIBRATION_BANDS) / CALIBRATION_BANDS).members().values():
            if len(rows) >= 10:
                yield {
                    "attribute": attribute,
                    "group": group.name,
                    "count": len(rows),
                    "predicted": mean(probability[rows], part.weight[rows]).value,
                    **columns("observed", share(happened[rows], part.weight[rows]).metric()),
                }


def _notes(outcomes: Outcomes) -> Iterator[str]:
    yield from weighting_note(outcomes.scored.weight)
    if outcomes.favourable is None:
        yield "The config does not say which outcome is favourable, so there are no selection rates."
    blank = int(np.isnan(outcomes.scored.target).sum())
    if blank == len(outcomes.scored):
        yield "There are no true outcomes, so errors are not compared."
    elif blank:
        yield f"Errors are compared without the {plural(blank, 'row')} whose target is blank."
