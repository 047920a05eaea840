"""Each group's rates, how far apart the groups are, and which features are proxies for an attribute."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from reportgen.methods.fairness import FOUR_FIFTHS, Options, tables
from reportgen.methods.fairness.adjusted import adjust
from reportgen.methods.fairness.alternatives.compute import add_alternatives
from reportgen.methods.fairness.attributes import Attribute, completed, read_attributes
from reportgen.methods.fairness.calibration import Calibrator
from reportgen.methods.fairness.challenger import compare, group_columns, rival_comparer
from reportgen.methods.fairness.comparisons import Comparer
from reportgen.methods.fairness.controls import control_problems
from reportgen.methods.fairness.groups import absent_group, groups_of
from reportgen.methods.fairness.levels import spellings
from reportgen.methods.fairness.outcomes import (
    Outcomes,
    challenger_outcomes,
    judged_challenger,
    read_outcomes,
)
from reportgen.methods.fairness.proxies import find_proxies
from reportgen.methods.fairness.threshold import base_rate, unlikely_threshold
from reportgen.plugin import (
    ANONYMOUS_ROWS,
    Audit,
    Config,
    Dataset,
    Metric,
    Model,
    NotApplicable,
    Problem,
    Result,
    frames,
)
from reportgen.plugin.wording import listing, suggestion
from reportgen.stats.bands import band_problems, column_groups, fewest_rows_shown
from reportgen.stats.extremes import STRICT_TAIL
from reportgen.stats.result_builder import ResultBuilder, weighting_note


def problems(config: Config, options: Options, model: Model, data: Dataset) -> Iterator[Problem]:
    """What is wrong with the options, given the model and the data."""
    allowed = model.classes or ("high", "low")
    if options.favourable is not None and options.favourable not in allowed:
        choices = listing((f'"{name}"' for name in allowed), most=10, conjunction="or")
        message = f'"{options.favourable}" is not an outcome of this model. Write {choices}.'
        yield Problem(
            ("methods", "fairness", "favourable"), message + suggestion(options.favourable, allowed)
        )
    stated = options.favourable or model.favourable(config).value
    if options.cutoff is not None and (model.classes or stated is None):
        message = "A cutoff needs a regression, with model.favourable set to high or low."
        message += " Classifiers use model.threshold." if model.classes else ""
        yield Problem(("methods", "fairness", "cutoff"), message)
    yield from band_problems("fairness", options.groups + options.controls, options.bands, data)
    yield from control_problems(config, options, data)
    yield from _compare_with_problems(config, options, data)


def _compare_with_problems(config: Config, options: Options, data: Dataset) -> Iterator[Problem]:
    for name, group in options.compare_with.items():
        key = ("methods", "fairness", "compare_with", name)
        if name not in options.groups:
            yield Problem(key, f'"{name}" is not among the groups.{suggestion(name, options.groups)}')
        elif name not in options.bands or data.column(name).dtype.kind in "iuf":
            rows = np.flatnonzero(data.weight > 0)
            found = column_groups(
                data, name, rows, options.bands.get(name), config.data.categorical
            ).members()
            known = [level for level, members in found.items() if len(members) >= ANONYMOUS_ROWS]
            if group not in known:
                choices = listing((f'"{level}"' for level in known), most=10, conjunction="or")
                message = f'No group "{group}" has {ANONYMOUS_ROWS} rows or more.{suggestion(group, known)}'
                yield Problem(key, message + (f" Write {choices}." if known else ""))


def compute(audit: Audit, options: Options) -> Result:
    if not options.groups:
        raise NotApplicable("The config names no attributes under methods.fairness.groups to compare by.")
    rows, fewest = np.flatnonzero(audit.data.weight > 0), fewest_rows_shown(audit)
    outcomes = read_outcomes(audit, options, rows)
    if threshold := unlikely_threshold(audit):
        audit.depends_on(threshold)
    if (judged := judged_challenger(audit)) and (its_threshold := unlikely_threshold(audit, judged)):
        audit.depends_on(its_threshold)
    single, crossed = read_attributes(audit, options, rows)
    calibrator = Calibrator(outcomes, threshold is None and _states_cutoff(audit, options))
    result = ResultBuilder(notes=list(_notes(audit, options, single, outcomes)))
    stored: dict[type, list[Any]] = {
        tables.Attribute: [],
        tables.Group: [],
        tables.Comparison: [],
    }
    # No finding rests on the challenger, so it is left out while a remedy is tried.
    rival = challenger_outcomes(audit, options, rows) if audit.data.corrected is None else None
    comparers, rivals = [], []
    for attribute in (completed(as_read, audit, rows) for as_read in (*single, *crossed)):
        groups = groups_of(attribute, outcomes, fewest)
        comparer = Comparer(attribute, groups, outcomes, STRICT_TAIL / (len(single) + len(crossed)))
        stored[tables.Attribute].append(_describe(audit, comparer))
        comparers.append(comparer)
        rivals += [rival_comparer(comparer, rival, fewest)] if rival else []
        beside = group_columns(rivals[-1]) if rival else {}
        stored[tables.Group] += [row | beside.get(row["group"], {}) for row in _group_rows(comparer)]
        stored[tables.Comparison] += comparer.comparisons(result)
        for table, found in calibrator.tables(comparer).items():
            stored.setdefault(table, []).extend(found)
    # The search is the costly part, and is the same for every reading and completion.
    key = ("proxies", options.model_dump_json(), audit.share)
    proxies = audit.shared(key, partial(find_proxies, audit, single, rows), inputs_only=True)
    result.metrics |= proxies.metrics
    result.counts |= proxies.counts
    variants = [row for each in single for row in spellings(each.name, each.bands, fewest)]
    result.tables = frames(stored) | proxies.tables | frames({tables.Spelling: variants})
    result.options = {
        "favourable": outcomes.favourable,
        "cutoff": outcomes.cutoff,
        "favourable_assumed": outcomes.favourable is not None
        and not (options.favourable or audit.model.favourable(audit.config).value),
        "exclude_unknown": single[0].excludes_unknown,
        "follows_nyc": single[0].follows_nyc,
        "compares_at_same_score": bool(stored[tables.Differential]),
        "threshold_unchosen": threshold is not None and audit.model.gives_probabilities,
    }
    adjust(audit, options, comparers, rows, result)
    if rival:
        compare(comparers, rivals, result)
    rate = base_rate(audit) if audit.model.recorded else None
    if rate is not None and (disparities := _disparities_at(rate, single, outcomes, fewest)):
        result.options |= {"base_rate": rate, "ratios_at_base_rate": disparities}
    add_alternatives(result, audit, options, rows, comparers[: len(single)])
    return result.build()


def _states_cutoff(audit: Audit, options: Options) -> bool:
    return audit.model.task == "binary" or options.cutoff is not None


def _disparities_at(
    rate: float, attributes: list[Attribute], outcomes: Outcomes, fewest: int
) -> dict[str, float]:
    """The impact ratios that are under four fifths, beyond chance, if the cut-off is the base rate.

    A file of probabilities does not show where they were cut, and 0.5 can hide what another cut-off shows.
    """
    model = outcomes.scored.model
    is_positive = outcomes.scored.predictions[:, 0] >= rate
    other = replace(outcomes, selected=is_positive == (outcomes.favoured_class == model.positive))
    comparers = (
        Comparer(attribute, groups_of(attribute, other, fewest), other, STRICT_TAIL / len(attributes))
        for attribute in attributes
    )
    return {
        row["attribute"]: ratio
        for comparer in comparers
        for row in comparer.comparisons(ResultBuilder())
        if row["metric"] == "impact_ratio" and row["beyond_chance"]
        if (ratio := row["estimate"].value or 0.0) < FOUR_FIFTHS
    }


def _describe(audit: Audit, comparer: Comparer) -> tables.Attribute:
    attribute, groups = comparer.attribute, comparer.groups
    is_input = attribute.name in audit.data.features and not audit.model.recorded
    sizes = attribute.bands.totals()
    compared_rows = sum(len(group.rows) for group in comparer.compared[1] if not group.unknown)
    return tables.Attribute(
        attribute=attribute.name,
        label=" and ".join(map(audit.label, attribute.columns)),
        intersection=len(attribute.columns) > 1,
        model_input=is_input and attribute.name not in audit.model.description.get("unused_columns", ()),
        groups=len(groups),
        min_rows=attribute.min_rows,
        small_groups=sum(group.small for group in groups),
        withheld_rows=len(attribute.bands.codes) - sum(len(group.rows) for group in groups),
        uncompared_rows=int(sizes[~attribute.unknown].sum()) - compared_rows,
        unknown_rows=int(sizes[attribute.excluded].sum()),
        absent_group=absent_group(audit, attribute),
        compare_with=comparer.base("impact_ratio"),
        gaps_against=comparer.base("selection_gap"),
    )


def _group_rows(comparer: Comparer) -> Iterator[dict[str, Any]]:
    ratios, outcomes = comparer.impact_ratios(), comparer.outcomes
    weight = outcomes.scored.weight
    total = weight.sum()
    for group in comparer.groups:
        ratio, surely_lower = ratios.get(group.name, (Metric(None), False))
        yield {
            "attribute": comparer.attribute.name,
            "group": group.name,
            "count": len(group.rows),
            "share": weight[group.rows].sum() / total,
            "small": group.small,
            "selected": None if outcomes.selected is None else int(outcomes.selected[group.rows].sum()),
            "impact_ratio": ratio,
            **{name: figure.estimate.metric() for name, figure in group.figures.items()},
            "unknown": group.excluded,
            "beyond_chance": surely_lower,
        }


def _notes(audit: Audit, options: Options, attributes: list[Attribute], outcomes: Outcomes) -> Iterator[str]:
    yield from weighting_note(outcomes.scored.weight)
    if outcomes.favourable is None:
        yield "There are no selection rates, because the config does not set model.favourable."
    blank = int(np.isnan(outcomes.scored.target).sum())
    if blank == len(outcomes.scored):
        yield "There are no actual outcomes, so errors are not compared."
    elif blank:
        yield f"Errors are compared without the {audit.config.unit.count(blank)} whose outcome is missing."
    for attribute in attributes:
        ranges = attribute.bands.ranges
        if ranges and ranges.whole_numbers and attribute.name not in options.bands:
            label = audit.label(attribute.name)
            yield f"{label} is cut into ranges; if its numbers are codes, list it under data.categorical."
    if attributes[0].follows_nyc and options.compare_with:
        yield (
            "NYC Local Law 144 takes impact ratios against the most selected group, so compare_with "
            "applies only to the gaps."
        )
