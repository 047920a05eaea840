"""What the model did to each row, and the figures for any group of rows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from reportgen.methods.fairness import Options
from reportgen.plugin import Audit, Model, Unit
from reportgen.plugin.wording import count
from reportgen.stats.clusters import clusters_at
from reportgen.stats.estimates import Estimate, share
from reportgen.stats.quantiles import weighted_quantile
from reportgen.stats.scores import Scored

RATES_OF_OUTCOMES = ("accuracy", "base_rate", "true_positive_rate", "false_positive_rate", "precision")


@dataclass(frozen=True)
class Figure:
    """One measure of one group, with the plain counts behind it."""

    estimate: Estimate
    counts: str


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Every row of positive weight. Here the target may be missing."""

    scored: Scored
    # The favourable class, as text; or "high" or "low"; or None where nobody said.
    favourable: str | None
    cutoff: float | None
    # Whether each row got the favourable decision.
    selected: np.ndarray | None
    unit: Unit
    # Whose predictions these are, as the section of the config.
    whose: str = "model"

    @property
    def favoured_class(self) -> int | None:
        classes = self.scored.model.classes
        return classes.index(self.favourable) if self.favourable in classes else None

    @property
    def why_all_alike(self) -> str | None:
        """Why no groups could differ in their decisions. Recorded decisions may truly favour everyone."""
        model, selected = self.scored.model, self.selected
        if selected is None or selected.any() != selected.all():
            return None
        cause = (
            f"the {self.whose} gives {'everybody' if selected.all() else 'nobody'} the favourable decision"
        )
        if model.task == "multiclass" or model.gives_labels:
            return None if selected.all() else cause
        key = f"{self.whose}.threshold" if model.classes else "methods.fairness.cutoff"
        return f"{cause}. Check {key}"

    def labelled(self, rows: np.ndarray) -> np.ndarray:
        return rows[~np.isnan(self.scored.target[rows])]

    def figures(self, rows: np.ndarray, fewest_labelled: int) -> dict[str, Figure]:
        """The measures that exist for these rows, by their column in the table of groups."""
        figures = {} if self.selected is None else {"selection_rate": self.rate("selection_rate", rows)}
        model, part = self.scored.model, self.scored.take(self.labelled(rows))
        if model.task == "regression":
            everyone = self.scored.take(rows)
            figures["mean_prediction"] = Figure(
                everyone.mean(everyone.predictions[:, 0]), self.unit.count(len(rows))
            )
        if len(part) < fewest_labelled:
            return figures
        size = self.unit.count(len(part))
        if model.task == "regression":
            measured = {name: part.measure(name) for name in ("mae", "rmse", "mean_error")}
            if model.quantile:
                measured["coverage"] = part.measure("adjusted_coverage")
            measured["mean_target"] = part.mean(part.target)
            return figures | {name: Figure(estimate, size) for name, estimate in measured.items()}
        if self.favoured_class is not None and model.gives_probabilities:
            figures["calibration"] = Figure(_overstatement(part, self.favoured_class), size)
        return figures | {
            name: self.rate(name, rows) for name in RATES_OF_OUTCOMES if name in self.row_values
        }

    def rate(self, measure: str, rows: np.ndarray) -> Figure:
        covered = rows[~np.isnan(self.row_values[measure][rows])]
        hits = self.row_values[measure][covered]
        estimate = share(hits, self.scored.weight[covered], clusters_at(self.scored.cluster, covered))
        return Figure(estimate, f"{count(hits.sum())} of {count(len(hits))}")

    @cached_property
    def row_values(self) -> dict[str, np.ndarray]:
        """For each measure of a group that is a plain mean, its value in each row, and
        NaN for a row that the measure does not cover."""
        scored, selected = self.scored, self.selected
        values = {} if selected is None else {"selection_rate": 1.0 * selected}
        if scored.model.task == "regression":
            errors = scored.errors
            return values | {"mae": np.abs(errors), "mean_error": errors, "coverage": np.heaviside(errors, 1)}

        def among(covered: np.ndarray | bool, amounts: np.ndarray) -> np.ndarray:
            return np.where(covered & ~np.isnan(scored.target), amounts, np.nan)

        values["accuracy"] = among(True, scored.chosen == scored.target)
        if (favoured := self.favoured_class) is None or selected is None:
            return values
        deserved = scored.target == favoured
        return values | {
            "base_rate": among(True, deserved),
            "true_positive_rate": among(deserved, selected),
            "false_positive_rate": among(~deserved, selected),
            "precision": among(selected, deserved),
            "calibration": among(True, scored.score(favoured) - deserved),
        }


def read_outcomes(audit: Audit, options: Options, rows: np.ndarray) -> Outcomes:
    return _outcomes(audit, options, rows, audit.model, audit.predictions())


def judged_challenger(audit: Audit) -> Model | None:
    """The challenger, if a rule is on its fairness. Only then are its open questions worth trying."""
    patterns = (rule.metric or "" for rule in audit.config.policy)
    is_judged = any("challenger" in each and each.startswith(("fairness.", "*")) for each in patterns)
    return audit.challenger[0] if audit.challenger and is_judged else None


def challenger_outcomes(audit: Audit, options: Options, rows: np.ndarray) -> Outcomes | None:
    """At the challenger's own threshold. A regression has the stated `cutoff`, or else its own median."""
    if audit.challenger is None:
        return None
    model, predictions = audit.challenger
    model = replace(model, quantile=audit.model.quantile)
    return replace(_outcomes(audit, options, rows, model, predictions), whose="challenger")


def _outcomes(
    audit: Audit, options: Options, rows: np.ndarray, model: Model, predictions: np.ndarray
) -> Outcomes:
    scored, unit = Scored.of(model, audit.data, predictions).take(rows), audit.config.unit
    favourable = audit.favourable(options.favourable)
    if favourable is None:
        return Outcomes(scored, None, None, None, unit)
    if model.task != "regression":
        return Outcomes(scored, favourable, None, scored.chosen == model.classes.index(favourable), unit)
    # With an exposure, people are treated by their rate, and not by how long they were observed.
    predicted, cutoff = predictions[rows, 0], options.cutoff
    if cutoff is None:
        cutoff = weighted_quantile(predicted, scored.weight, 0.5)
    return Outcomes(
        scored, favourable, cutoff, predicted > cutoff if favourable == "high" else predicted < cutoff, unit
    )


def _overstatement(part: Scored, of_class: int) -> Estimate:
    """The mean probability minus the observed rate.

    A small group in which nothing happened shows almost no variance, so it gets at least the variance that
    the probabilities themselves imply.
    """
    probability = part.score(of_class)
    seen = part.mean(probability - (part.target == of_class))
    implied = part.weight / part.weight.sum() * np.sqrt(probability * (1 - probability))
    return max(seen, replace(seen, influence=implied, cluster=None), key=lambda estimate: estimate.variance)
