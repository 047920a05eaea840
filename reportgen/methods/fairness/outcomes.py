"""What the model did to each row, and the figures for any group of rows."""

from dataclasses import dataclass, replace

import numpy as np

from reportgen.catalogue.fairness import Options
from reportgen.methods.audit import Audit
from reportgen.methods.shared.estimates import Estimate, mean, share
from reportgen.methods.shared.scores import Scored
from reportgen.wording import count, plural


@dataclass(frozen=True)
class Figure:
    """One measure of one group, with the plain counts behind it."""

    estimate: Estimate
    counts: str


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Every row of positive weight. Here the target may be blank."""

    scored: Scored
    # The favourable class, as text; or "high" or "low"; or None where nobody said.
    favourable: str | None
    cutoff: float | None
    # Whether each row got the favourable decision.
    selected: np.ndarray | None

    @property
    def favoured_class(self) -> int | None:
        classes = self.scored.model.classes
        return classes.index(self.favourable) if self.favourable in classes else None

    def labelled(self, rows: np.ndarray) -> np.ndarray:
        return rows[~np.isnan(self.scored.target[rows])]

    def figures(self, rows: np.ndarray, fewest_labelled: int) -> dict[str, Figure]:
        """The measures that exist for these rows, by their column in the table of groups."""
        figures = {}
        if self.selected is not None:
            figures["selection_rate"] = _rate(self.selected[rows], self.scored.weight[rows])
        part = self.scored.take(self.labelled(rows))
        if part.model.task == "regression":
            predicted = mean(self.scored.predictions[rows, 0], self.scored.weight[rows])
            figures["mean_prediction"] = Figure(predicted, plural(len(rows), "row"))
        return figures | self._errors(part) if len(part) >= fewest_labelled else figures

    def _errors(self, part: Scored) -> dict[str, Figure]:
        size = plural(len(part), "row")
        if part.model.task == "regression":
            measured = {name: part.measure(name) for name in ("mae", "rmse", "mean_error")}
            measured["mean_target"] = mean(part.target, part.weight)
            return {name: Figure(estimate, size) for name, estimate in measured.items()}
        figures = {"accuracy": _rate(part.chosen == part.target, part.weight)}
        if (favoured := self.favoured_class) is None:
            return figures
        deserved, selected = part.target == favoured, part.chosen == favoured
        figures |= {
            "base_rate": _rate(deserved, part.weight),
            "true_positive_rate": _rate(selected[deserved], part.weight[deserved]),
            "false_positive_rate": _rate(selected[~deserved], part.weight[~deserved]),
            "precision": _rate(deserved[selected], part.weight[selected]),
        }
        if part.model.gives_probabilities:
            figures["calibration"] = Figure(_overstatement(part.score(favoured), deserved, part.weight), size)
        return figures


def read_outcomes(audit: Audit, options: Options, rows: np.ndarray) -> Outcomes:
    data, model = audit.data, audit.model
    target = np.full(len(data), np.nan) if data.target is None else data.target
    scored = Scored(model, target, audit.predictions(), data.weight).take(rows)
    favourable = options.favourable
    if favourable is None and model.task == "binary":
        favourable = model.outputs[0]
    if favourable is None:
        return Outcomes(scored, None, None, None)
    if model.task != "regression":
        return Outcomes(scored, favourable, None, scored.chosen == model.classes.index(favourable))
    predicted, cutoff = scored.predictions[:, 0], options.cutoff
    if cutoff is None:
        cutoff = float(np.quantile(predicted, 0.5, weights=scored.weight, method="inverted_cdf"))
    return Outcomes(
        scored, favourable, cutoff, predicted > cutoff if favourable == "high" else predicted < cutoff
    )


def _rate(hits: np.ndarray, weight: np.ndarray) -> Figure:
    return Figure(share(hits, weight), f"{count(hits.sum())} of {count(len(hits))}")


def _overstatement(probability: np.ndarray, happened: np.ndarray, weight: np.ndarray) -> Estimate:
    """The mean probability minus the observed rate.

    A small group in which nothing happened shows almost no variance, so it gets at least the variance that
    the probabilities themselves imply.
    """
    seen = mean(probability - happened, weight)
    implied = replace(seen, influence=weight / weight.sum() * np.sqrt(probability * (1 - probability)))
    return max(seen, implied, key=lambda estimate: estimate.variance)
