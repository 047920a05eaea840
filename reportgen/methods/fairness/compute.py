"""How each group fares, how far apart the groups are, and which inputs stand in for an attribute."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from reportgen.audit.context import Audit
from reportgen.audit.favourable import favourable_outcome
from reportgen.config.schema import Config
from reportgen.data.dataset import Dataset
from reportgen.errors import NotApplicable, Problem, suggestion
from reportgen.limits import ANONYMOUS_ROWS
from reportgen.methods.fairness import Options, tables
from reportgen.methods.fairness.comparisons import Comparer
from reportgen.methods.fairness.groups import Attribute, Group, groups_of, spellings, unknown_levels
from reportgen.methods.fairness.outcomes import Outcomes, read_outcomes
from reportgen.methods.fairness.proxies import find_proxies
from reportgen.models.model import Model
from reportgen.results import Metric, Result
from reportgen.stats.bands import (
    band_problems,
    column_groups,
    cut,
    fewest_rows_shown,
    hides_a_group,
    named_bands,
)
from reportgen.stats.counted import CountedMetrics, weighting_note
from reportgen.stats.estimates import columns, mean
from reportgen.stats.extremes import STRICT_TAIL
from reportgen.wording import listing, plural

CALIBRATION_BANDS = 5
# Under this share a class is so seldom the likelier one that nobody would decide at 0.5.
RARE_SHARE = 0.2
LEAVING_OUT_UNKNOWN = "nyc_local_law_144"


def problems(config: Config, options: Options, model: Model, data: Dataset) -> Iterator[Problem]:
    """What is wrong with the options, given the model and the data."""
    allowed = model.classes or ("high", "low")
    if options.favourable is not None and options.favourable not in allowed:
        choices = listing((f'"{name}"' for name in allowed), most=10, conjunction="or")
        message = f'"{options.favourable}" is not an outcome of this model. Write {choices}.'
        yield Problem(
            ("methods", "fairness", "favourable"), message + suggestion(options.favourable, allowed)
        )
    stated = options.favourable or favourable_outcome(config, model).value
    if options.cutoff is not None and (model.classes or stated is None):
        message = "A cutoff needs a regression, with model.favourable set to high or low."
        message += " Classifiers use model.threshold." if model.classes else ""
        yield Problem(("methods", "fairness", "cutoff"), message)
    yield from band_problems("fairness", options.groups, options.bands, data)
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
    if options.exclude_unknown is None:
        asked = LEAVING_OUT_UNKNOWN in audit.config.report.frameworks
        options = options.model_copy(update={"exclude_unknown": asked})
    rows, fewest = np.flatnonzero(audit.data.weight > 0), fewest_rows_shown(audit)
    outcomes = read_outcomes(audit, options, rows)
    single = [_attribute(audit, name, rows, options) for name in dict.fromkeys(options.groups)]
    crossed = [one.crossed(other) for one, other in combinations(single, 2)] if options.intersections else []
    found = CountedMetrics()
    table: list[dict[str, Any]] = []
    comparisons: list[dict[str, Any]] = []
    calibration: list[dict[str, Any]] = []
    described = []
    for attribute in (*single, *crossed):
        groups = groups_of(attribute, outcomes, options.min_rows, fewest)
        comparer = Comparer(attribute, groups, outcomes, options, STRICT_TAIL / (len(single) + len(crossed)))
        table += _group_rows(comparer)
        comparisons += comparer.comparisons(found)
        calibration += _calibration(attribute.name, groups, outcomes) if attribute in single else []
        described.append(_describe(audit, attribute, groups))
    proxies, joint_proxies = find_proxies(audit, single, rows, found)
    required = [name for name in tables.Group.__annotations__ if name in tables.Group.__required_keys__]
    results = {
        "attributes": pd.DataFrame(described),
        "groups": pd.DataFrame(table, columns=None if table else required),
        "comparisons": _table(comparisons, tables.Comparison),
        "calibration": _table(calibration, tables.Calibration),
        "proxies": _table(proxies, tables.Proxy),
        "joint_proxies": _table(joint_proxies, tables.JointProxy),
        "spellings": _table([row for of in single for row in spellings(of, fewest)], tables.Spelling),
        "counts": found.table(),
    }
    resolved = {
        "favourable": outcomes.favourable,
        "cutoff": outcomes.cutoff,
        "exclude_unknown": options.exclude_unknown,
        "threshold_unchosen": _threshold_unchosen(outcomes),
    }
    notes = [*_notes(outcomes), *_range_notes(audit, single, options)]
    return Result(found.metrics, results, notes, resolved)


def _table(rows: list[Any], declared: type) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=list(declared.__annotations__))


def _attribute(audit: Audit, name: str, rows: np.ndarray, options: Options) -> Attribute:
    bands = named_bands(audit, name, rows, options.bands.get(name))
    unknown = np.array(unknown_levels(bands.names)) & bool(options.exclude_unknown)
    merged = hides_a_group(audit.data.column(name).take(rows), bands, options.min_rows)
    return Attribute((name,), bands, unknown, options.compare_with.get(name), merged)


def _threshold_unchosen(outcomes: Outcomes) -> bool:
    """Whether a rare event is being decided at a probability of 0.5, only because nobody said otherwise."""
    scored = outcomes.scored.take(outcomes.labelled(np.arange(len(outcomes.scored))))
    model = scored.model
    if (
        model.task != "binary"
        or model.threshold is not None
        or not model.gives_probabilities
        or not len(scored)
    ):
        return False
    return bool(abs(np.average(scored.target, weights=scored.weight) - 0.5) > 0.5 - RARE_SHARE)


def _describe(audit: Audit, attribute: Attribute, groups: list[Group]) -> tables.Attribute:
    is_input = attribute.name in audit.data.features and not audit.model.recorded
    return tables.Attribute(
        attribute=attribute.name,
        label=" and ".join(map(audit.label, attribute.columns)),
        intersection=len(attribute.columns) > 1,
        model_input=is_input and attribute.name not in audit.model.description.get("unused_columns", ()),
        groups=len(groups),
        small_groups=sum(group.small for group in groups),
        withheld_rows=len(attribute.bands.codes) - sum(len(group.rows) for group in groups),
        unknown_rows=int(attribute.bands.totals()[attribute.unknown].sum()),
        compare_with=attribute.compare_with,
    )


def _group_rows(comparer: Comparer) -> Iterator[dict[str, Any]]:
    ratios, outcomes = comparer.impact_ratios(), comparer.outcomes
    weight = outcomes.scored.weight
    total = weight.sum()
    for group in comparer.groups:
        left_out = group.unknown or (group.small and comparer.options.exclude_small)
        ratio, surely_lower = (not left_out and ratios.get(group.name)) or (Metric(None), False)
        row = {
            "attribute": comparer.attribute.name,
            "group": group.name,
            "count": len(group.rows),
            "share": weight[group.rows].sum() / total,
            "small": group.small,
            "selected": None if outcomes.selected is None else int(outcomes.selected[group.rows].sum()),
            **columns("selection_rate", Metric(None)),
            **columns("impact_ratio", ratio),
        }
        for name, figure in group.figures.items():
            row |= columns(name, figure.estimate.metric())
        yield row | {"unknown": group.unknown, "beyond_chance": surely_lower}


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
                    **columns("observed", part.take(rows).share(happened[rows]).metric()),
                }


def _notes(outcomes: Outcomes) -> Iterator[str]:
    yield from weighting_note(outcomes.scored.weight)
    if outcomes.favourable is None:
        yield "There are no selection rates, because the config does not set model.favourable."
    blank = int(np.isnan(outcomes.scored.target).sum())
    if blank == len(outcomes.scored):
        yield "There are no true outcomes, so errors are not compared."
    elif blank:
        yield f"Errors are compared without the {plural(blank, 'row')} whose target is blank."


def _range_notes(audit: Audit, attributes: list[Attribute], options: Options) -> Iterator[str]:
    for attribute in attributes:
        ranges = attribute.bands.ranges
        if ranges and ranges.whole_numbers and attribute.name not in options.bands:
            label = audit.label(attribute.name)
            yield f"{label} is cut into ranges; if its numbers are codes, list it under data.categorical."
