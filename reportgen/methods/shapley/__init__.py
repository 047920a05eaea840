"""Shapley values: a summary over sampled rows, and the reasons for single decisions."""

from dataclasses import replace

import numpy as np

from reportgen.catalogue.shapley import POOLED, Options
from reportgen.data.dataset import Dataset
from reportgen.methods.audit import Audit
from reportgen.methods.shapley import tables, values
from reportgen.methods.shapley.cases import Case, automatic_cases, named_cases
from reportgen.methods.shapley.reference import problems, reference_group
from reportgen.methods.shapley.values import Attribution, Players
from reportgen.methods.shared.intervals import mean_metric
from reportgen.methods.shared.pairs import features_by_effect
from reportgen.results import Metric, Result
from reportgen.wording import plural

__all__ = ["compute", "problems"]

MOST_ROWS = 200
FEWEST_ROWS = 30
# Enumeration costs 2^p predictions for each row and background row, and sampling about 4p.
ALWAYS_ENUMERATED = 6
MOST_ENUMERATED = 12
ENUMERATION_BUDGET = 3_000_000
SAMPLING_BUDGET = 600_000
MOST_PLAYERS = 100
MOST_ORDERINGS = 40
FEWEST_ORDERINGS = 8
COALITION_BUDGET = 1600


def compute(audit: Audit, options: Options) -> Result:
    group, notes = reference_group(audit, options.reference_group)
    background = audit.sample(options.background, of=group)
    named, unknown_ids, id_notes = named_cases(audit, options.ids)
    cases = [*named, *automatic_cases(audit)]
    sample, explained, found = _explain(audit, options, background, cases)

    in_sample = np.isin(explained.row, sample.row)
    of_sample = replace(found, values=found.values[in_sample], margin=found.margin[in_sample])
    shown = [feature.name for feature in audit.features(options.features) if feature.name in found.players]
    summary, metrics = tables.summary(audit, sample.weight, of_sample, shown)
    by_row = tables.row_values(audit, explained, found)
    decisions = tables.decisions(audit, cases, values.base_value(audit, background))
    if POOLED in found.players:
        pooled = plural(len(audit.data.features) - len(found.players) + 1, "input")
        notes.append(f"To bound the work, the {pooled} with least effect count as one, called {POOLED}.")
    return Result(
        metrics=_base_metrics(audit, background) | metrics,
        tables={
            "features": summary,
            "values": by_row[by_row["row"].isin(sample.row)].reset_index(drop=True),
            "decisions": decisions,
            "decision_values": tables.with_reasons(by_row, decisions, options.reasons),
        },
        notes=notes + id_notes,
        options={
            "way": found.way,
            "rows_used": len(sample),
            "background_used": len(background),
            "reference_group_rows": len(group),
            "ids_not_found": unknown_ids,
        },
    )


def _explain(
    audit: Audit, options: Options, background: Dataset, cases: list[Case]
) -> tuple[Dataset, Dataset, Attribution]:
    """The summary's rows; those together with the cases; and their values, exact where that is affordable."""
    sample = audit.sample(options.rows or MOST_ROWS)
    rows = _with_cases(audit, sample, cases)
    if found := values.from_trees(audit, rows, background):
        return sample, rows, found
    players = _players(audit, options)
    count = len(players)
    affordable = count <= MOST_ENUMERATED and 2**count * len(rows) * len(background) <= ENUMERATION_BUDGET
    if count <= ALWAYS_ENUMERATED or affordable:
        return sample, rows, values.enumerated(audit, rows, background, players)
    affordable_rows = SAMPLING_BUDGET // (4 * count * len(background))
    sample = audit.sample(options.rows or min(max(affordable_rows, FEWEST_ROWS), MOST_ROWS))
    rows = _with_cases(audit, sample, cases)
    orderings = options.orderings or min(
        max(COALITION_BUDGET // (2 * count), FEWEST_ORDERINGS), MOST_ORDERINGS
    )
    return sample, rows, values.sampled(audit, rows, background, players, orderings)


def _with_cases(audit: Audit, sample: Dataset, cases: list[Case]) -> Dataset:
    wanted = np.isin(audit.data.row, sample.row)
    wanted[[position for _, position in cases]] = True
    return audit.data.take(np.flatnonzero(wanted))


def _players(audit: Audit, options: Options) -> Players:
    """Each input for itself; past `MOST_PLAYERS`, those with least effect play as one."""
    names = list(audit.data.features)
    if len(names) <= MOST_PLAYERS:
        return {name: [name] for name in names}
    asked_for = options.features or []
    ranked = list(dict.fromkeys([*asked_for, *features_by_effect(audit)]))
    pooled = set(ranked[max(MOST_PLAYERS - 1, len(asked_for)) :])
    players = {name: [name] for name in names if name not in pooled}
    return players | ({POOLED: [name for name in names if name in pooled]} if pooled else {})


def _base_metrics(audit: Audit, background: Dataset) -> dict[str, Metric]:
    predictions = audit.on_scale(audit.predictions(background))
    by_class = audit.model.task == "multiclass"
    return {
        f"base_value.{output}" if by_class else "base_value": mean_metric(column, background.weight)
        for output, column in zip(audit.model.outputs, predictions.T, strict=True)
    }
