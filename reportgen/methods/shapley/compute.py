"""Shapley values: a summary over sampled rows, and the reasons for single decisions."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from reportgen.methods.shapley import POOLED, Options, values
from reportgen.methods.shapley import summary as tables
from reportgen.methods.shapley.cases import automatic_cases, named_cases
from reportgen.methods.shapley.gaps import group_gaps
from reportgen.methods.shapley.group_reasons import group_reasons
from reportgen.methods.shapley.reason_outcomes import reason_outcomes
from reportgen.methods.shapley.reasons import adverse_reasons, least_reason, refusal_reasons
from reportgen.methods.shapley.reference import (
    background_rows,
    reference_group,
    resolved_group,
    stated_favourable,
)
from reportgen.methods.shapley.tables import GapPart, GroupReason, ReasonOutcomes
from reportgen.methods.shapley.values import Attribution, Players
from reportgen.plugin import Audit, Dataset, Metric, Result, frames
from reportgen.plugin.wording import plural
from reportgen.stats.interaction_screen import features_by_effect
from reportgen.stats.intervals import mean_metric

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
ROWS_AT_ONCE = 2000
# The refusals that are explained for the groups: so many where values in log-odds are exact, which is quick;
# and otherwise as many as the summary has rows, or this many times more from a model's trees.
EXACT_REFUSALS = 2000
FROM_TREES = 2
# A fair lending report, in which these reasons are a main result, takes this many times more again.
FOR_FAIR_LENDING = 5


def compute(audit: Audit, options: Options) -> Result:
    adverse, model = options.explain == "adverse", audit.model
    favourable = stated_favourable(audit.config, model, options.favourable)
    group = resolved_group(options, favourable)
    source, members, notes = reference_group(audit, group)
    background = background_rows(audit, source, members, options.background)
    named, unknown_ids, id_notes = named_cases(audit, options.ids)
    cases = [*named, *automatic_cases(audit)]
    positions = np.array([position for _, position in cases])
    case_rows = audit.data.take(np.unique(positions))
    gaps = list(group_gaps(audit, partial(_players, audit, options)))

    exact = None
    if adverse and (additive := _additive_audit(audit, background, whole := source.take(members))):
        # The whole group costs an additive model little, and a sample of it would change people's reasons.
        audit, background = additive, whole
        exact = values.additive(audit, case_rows, background)
    elif adverse and (exact := values.on_log_odds(audit, case_rows, background)) and not exact.of_margins:
        audit = values.in_log_odds(audit)
    explainer = _Explainer(audit, options, background, exact)
    sample, explained, found = explainer.summary(case_rows)
    in_sample = np.isin(explained.row, sample.row)
    of_sample = replace(found, values=found.values[in_sample], margin=found.margin[in_sample])
    chosen = audit.features(options.features, identifiers=True)
    shown = [feature.name for feature in chosen if feature.name in found.players]
    summary, metrics = tables.summary(audit, sample, of_sample, shown)
    if POOLED in found.players:
        pooled = plural(len(explainer.players[POOLED]), "feature")
        notes.append(f"To limit the run time, the {pooled} with the least effect are pooled as {POOLED}.")
    by_row = tables.row_values(audit, explained, found)
    decisions = tables.decisions(audit, cases, _bases(audit, background, explained, found, positions))
    decision_values = tables.with_reasons(by_row, decisions, options, least_reason(audit))
    if found.algorithm == "sampling" and not adverse:
        decision_values = decision_values.assign(**_exact_beside(explainer, case_rows, decisions))
    result = Result(
        metrics=_base_metrics(audit, background) | metrics,
        tables={
            "features": summary,
            "values": by_row[by_row["row"].isin(sample.row)].reset_index(drop=True),
            "decisions": decisions,
            "decision_values": decision_values,
            **frames({GapPart: gaps} if gaps else {}),
        },
        notes=notes + id_notes,
        options={
            "way": found.algorithm,
            "favourable": favourable,
            "scale": audit.scale,
            "rows_used": len(sample),
            "background_used": len(background),
            "reference_group": group.model_dump(mode="json"),
            "reference_group_rows": len(members),
            "ids_not_found": unknown_ids,
        },
    )
    if adverse and favourable is not None:
        explain = partial(explainer.more, algorithm=found.algorithm)
        of_reasons = values.in_log_odds(audit) if exact and exact.of_margins else audit
        reasons_of = partial(refusal_reasons, audit, options, favourable, explain, least_reason(of_reasons))
        reasons, counts = adverse_reasons(audit, favourable, reasons_of)
        result.tables |= reasons
        if outcomes := reason_outcomes(audit, reasons["reasons"], favourable):
            result.tables |= frames({ReasonOutcomes: outcomes})
        result.options |= counts | {
            "reasons_exact": bool(exact) or found.algorithm != "sampling",
            "reasons_scale": of_reasons.scale,
        }
    _add_group_reasons(result, explainer, found.algorithm, len(sample))
    return result


def _add_group_reasons(result: Result, explainer: "_Explainer", algorithm: str, summary_rows: int) -> None:
    """The reasons in each group of `fairness`: of every refusal if all have theirs, or else of a sample."""
    audit, options = explainer.audit, explainer.options
    fairness: Any = audit.config.chosen_methods.get("fairness")
    if not (fairness and fairness.groups and audit.model.classes):
        return
    favourable = result.options["favourable"] or fairness.favourable
    result.options["group_reasons_for"] = favourable
    if favourable is None:
        return
    # As for the example cases, exact values in log-odds take the place of sampled ones.
    in_log_odds = "log_odds" in result.tables["decision_values"]

    def reasons_of(positions: np.ndarray) -> pd.DataFrame:
        if (every := result.tables.get("reasons")) is not None:
            return every.assign(position=np.searchsorted(audit.data.row, every["row"]))
        rows = audit.data.take(positions)
        exact = values.on_log_odds(audit, rows, explainer.background) if in_log_odds else None
        explain = partial(explainer.more, algorithm=algorithm) if exact is None else lambda _: exact
        least = least_reason(audit if exact is None else values.in_log_odds(audit))
        return refusal_reasons(audit, options, favourable, explain, least, positions)

    most = summary_rows * (FROM_TREES if algorithm == "trees" else 1)
    most *= FOR_FAIR_LENDING if audit.config.report.kind == "fair_lending" else 1
    most = max(most, audit.scaled(EXACT_REFUSALS)) if in_log_odds else most
    found = group_reasons(audit, favourable, reasons_of, None if "reasons" in result.tables else most)
    result.tables |= frames({GroupReason: found})


def _additive_audit(audit: Audit, background: Dataset, whole: Dataset) -> Audit | None:
    """The audit on the scale, if any, on which the model is a sum of one term for each feature."""
    if audit.model.task != "binary":
        return None
    for candidate in (audit,) if audit.model.link == "identity" else (values.in_log_odds(audit), audit):
        # The few rows of the background rule out most models at little cost.
        if all(values.mean_terms(candidate, rows) is not None for rows in (background, whole, audit.data)):
            return candidate
    return None


@dataclass(frozen=True)
class _Explainer:
    """Shapley values against one background, exact where that is affordable."""

    audit: Audit
    options: Options
    background: Dataset
    # The cases' exact values, if reasons are to be given and the model adds up terms or trees.
    exact: Attribution | None

    @cached_property
    def players(self) -> Players:
        return _players(self.audit, self.options)

    @property
    def _exactly(self) -> Callable[[Audit, Dataset, Dataset], Attribution | None]:
        return values.additive if self.exact and self.exact.algorithm == "additive" else values.on_log_odds

    def summary(self, cases: Dataset) -> tuple[Dataset, Dataset, Attribution]:
        """The summary's rows; those together with the cases; and their values."""
        audit, background = self.audit, self.background
        sample = audit.sample(self.options.rows or MOST_ROWS)
        rows = _with_cases(audit, sample, cases)
        exactly = self._exactly if self.exact and not self.exact.of_margins else values.from_trees
        if found := exactly(audit, rows, background):
            return sample, rows, found
        count = len(self.players)
        cost = 2 ** min(count, MOST_ENUMERATED) * len(rows) * len(background)
        if count <= ALWAYS_ENUMERATED or (
            count <= MOST_ENUMERATED and cost <= ENUMERATION_BUDGET * audit.share**2
        ):
            return sample, rows, values.enumerated(audit, rows, background, self.players)
        affordable_rows = SAMPLING_BUDGET // (4 * count * len(background))
        sample = audit.sample(self.options.rows or min(max(affordable_rows, FEWEST_ROWS), MOST_ROWS))
        rows = _with_cases(audit, sample, cases)
        return sample, rows, self._sampled(rows)

    def more(self, rows: Dataset, algorithm: str) -> Attribution:
        """The values of any number of other rows, by the algorithm that found the summary's."""
        audit, background = self.audit, self.background
        found = self._exactly(audit, rows, background) if self.exact else None
        if found is None and algorithm == "trees":
            found = values.from_trees(audit, rows, background)
        if found is not None:
            return found
        parts = [
            values.enumerated(audit, part, background, self.players)
            if algorithm == "enumeration"
            else self._sampled(part)
            for part in map(rows.take, np.array_split(np.arange(len(rows)), -(-len(rows) // ROWS_AT_ONCE)))
        ]
        joined = np.concatenate([part.values for part in parts])
        return replace(parts[0], values=joined, margin=np.concatenate([part.margin for part in parts]))

    def _sampled(self, rows: Dataset) -> Attribution:
        affordable = min(COALITION_BUDGET // (2 * len(self.players)), MOST_ORDERINGS)
        orderings = self.options.orderings or max(round(affordable * self.audit.share), FEWEST_ORDERINGS)
        # Reasons that go to people must not change with the seed, nor from one batch of rows to the next.
        rng = np.random.default_rng(0) if self.options.explain == "adverse" else self.audit.rng("shapley")
        return values.sampled(self.audit, rows, self.background, self.players, orderings, rng)


def _exact_beside(explainer: _Explainer, rows: Dataset, decisions: pd.DataFrame) -> dict[str, pd.Series]:
    """More columns for the cases' sampled values: the exact ones in log-odds, if the model has them."""
    audit = explainer.audit
    if audit.model.task != "binary" or POOLED in explainer.players:
        return {}
    if (exact := values.on_log_odds(audit, rows, explainer.background)) is None:
        return {}
    least = least_reason(values.in_log_odds(audit))
    table = tables.with_reasons(tables.row_values(audit, rows, exact), decisions, explainer.options, least)
    return {"log_odds": table["contribution"], "log_odds_reason": table["reason"]}


def _bases(
    audit: Audit, background: Dataset, rows: Dataset, found: Attribution, cases: np.ndarray
) -> np.ndarray:
    """(cases, outputs): the background's mean prediction, at each case's own exposure and offset."""
    if len(values.single_players(audit)) == len(audit.data.features):
        return np.tile(values.base_value(audit, background), (len(cases), 1))
    contributions = found.values[np.searchsorted(rows.row, audit.data.row[cases])]
    return np.asarray(audit.predictions()[cases] - contributions.sum(axis=1))


def _with_cases(audit: Audit, sample: Dataset, cases: Dataset) -> Dataset:
    return audit.data.take(np.flatnonzero(np.isin(audit.data.row, [*sample.row, *cases.row])))


def _players(audit: Audit, options: Options) -> Players:
    """Each input for itself; past `MOST_PLAYERS`, those with least effect play as one."""
    names = list(values.single_players(audit))
    if len(names) <= MOST_PLAYERS:
        return {name: [name] for name in names}
    asked_for = options.features or []
    ranked = [name for name in dict.fromkeys([*asked_for, *features_by_effect(audit)]) if name in names]
    pooled = set(ranked[max(MOST_PLAYERS - 1, len(asked_for)) :])
    players = {name: [name] for name in names if name not in pooled}
    return players | ({POOLED: [name for name in names if name in pooled]} if pooled else {})


def _base_metrics(audit: Audit, background: Dataset) -> dict[str, Metric]:
    predictions = audit.on_scale(audit.predictions(background))
    by_class = audit.model.task == "multiclass"
    return {
        f"base_value.{output}" if by_class else "base_value": mean_metric(
            column, background.weight, background.cluster
        )
        for output, column in zip(audit.model.outputs, predictions.T, strict=True)
    }
