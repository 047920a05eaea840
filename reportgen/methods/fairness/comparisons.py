"""How far apart an attribute's groups are, or why that cannot be said."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from reportgen.methods.fairness import Options
from reportgen.methods.fairness.groups import Attribute, Group, compared_groups
from reportgen.methods.fairness.outcomes import Figure, Outcomes
from reportgen.results import Metric
from reportgen.stats.bands import MISSING, MOST_NAMED_LEVELS
from reportgen.stats.counted import CountedMetrics
from reportgen.stats.estimates import TAIL, Estimate, columns
from reportgen.stats.extremes import Contrast, ratio_between, ratios_to_highest, smallest_ratio, widest_gap
from reportgen.wording import listing, plural, quoted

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
OF_DECISIONS = ("impact_ratio", "selection_gap", "true_positive_gap", "false_positive_gap", "precision_gap")
ODDS = ("true_positive_gap", "false_positive_gap")


@dataclass(frozen=True, eq=False)
class Comparer:
    attribute: Attribute
    groups: list[Group]
    outcomes: Outcomes
    options: Options
    # The tail at which a difference is beyond chance.
    strict_tail: float

    @cached_property
    def _compared(self) -> tuple[list[Group], list[Group]]:
        return compared_groups(self.groups, self.options)

    def impact_ratios(self) -> dict[str, tuple[Metric, bool]]:
        """Each group's impact ratio, and whether that is below 1 beyond chance."""
        setting, counted = (_estimates(groups, "selection_rate") for groups in self._compared)
        every = _estimates(self.groups, "selection_rate")
        base = self.attribute.compare_with or max(setting, key=lambda name: setting[name].value, default="")
        if base not in every or len(setting) < 2 or not every[base].value:
            return {}
        ratios = {name: ratio_between(rate, every[base]) for name, rate in every.items()} | {
            base: Metric(1, 1, 1)
        }
        if self.attribute.compare_with is None:
            ratios |= ratios_to_highest(setting)
        tail = self.strict_tail / max(len(counted) * (len(counted) - 1) / 2, 1)
        return {
            name: (ratio, name in counted and (ratio_between(every[name], every[base], tail).upper or 1) < 1)
            for name, ratio in ratios.items()
        }

    def comparisons(self, found: CountedMetrics) -> Iterator[dict[str, Any]]:
        """A table row for each comparison that can be made. `found` gets each metric, or why it has none."""
        name, odds = self.attribute.name, []
        for metric in (applicable := self._applicable()):
            if cause := self._obstacle(metric):
                found.add(f"{metric}.{name}", Metric(None), cause)
                continue
            setting = _estimates(self._compared[0], COMPARISONS[metric])
            contrast = self._contrast(metric, setting, TAIL)
            if contrast.low is None or contrast.high is None:
                found.add(f"{metric}.{name}", Metric(None), "fewer than two groups have this figure")
                continue
            measured, counts = self._with_the_rest(metric, contrast)
            found.add(f"{metric}.{name}", measured, counts)
            if metric in ODDS:
                # The larger of two gaps has two chances to look large.
                odds.append(
                    (measured.value, widest_gap(setting, TAIL / 2).metric.lower, measured.upper, counts)
                )
            strict = self._contrast(metric, setting, self.strict_tail).metric
            every = _estimates(self.groups, COMPARISONS[metric])
            yield {
                "attribute": name,
                "metric": metric,
                **columns("estimate", measured),
                "low_group": contrast.low,
                "low": every[contrast.low].value,
                "high_group": contrast.high,
                "high": every[contrast.high].value,
                "beyond_chance": (strict.upper or 1) < 1 if metric.endswith("_ratio") else strict.lower != 0,
            }
        if len(odds) == 2:
            *figures_of_both, _ = zip(*odds, strict=True)
            found.add(f"equalized_odds_gap.{name}", Metric(*map(max, figures_of_both)), max(odds)[-1])
        elif ODDS[0] in applicable:
            lacking = next(key for part in ODDS if found.metrics[key := f"{part}.{name}"].value is None)
            found.add(f"equalized_odds_gap.{name}", Metric(None), found.counts[lacking])

    def _applicable(self) -> list[str]:
        """The metrics that this kind of model and config call for."""
        model, selects = self.outcomes.scored.model, self.outcomes.selected is not None
        if model.task == "regression":
            wanted = {"mae_ratio", "mean_error_gap", *(OF_DECISIONS[:2] if selects else ())}
        else:
            wanted = {"accuracy_gap", *(OF_DECISIONS if selects else ())}
            wanted |= {"calibration_gap"} if selects and model.gives_probabilities else set()
        return [metric for metric in COMPARISONS if metric in wanted]

    def _obstacle(self, metric: str) -> str | None:
        """Why the groups could not have differed in this metric."""
        if cause := lack_of_groups(self.groups, self.options):
            return cause
        if metric in OF_DECISIONS and self.outcomes.selected is not None and not self.outcomes.selected.any():
            return "the model gives nobody the favourable decision"
        if COMPARISONS[metric] != "selection_rate" and np.isnan(self.outcomes.scored.target).all():
            return "there are no true outcomes"
        rates = _estimates(self._compared[0], "selection_rate")
        if metric == "impact_ratio" and (base := self.attribute.compare_with):
            rates = _estimates([group for group in self.groups if group.name == base], "selection_rate")
            if not any(rate.value for rate in rates.values()):
                return f"nobody in {quoted(base)} gets the favourable decision"
        if metric == "impact_ratio" and not any(rate.value for rate in rates.values()):
            return "nobody in the groups compared gets the favourable decision"
        return None

    def _contrast(self, metric: str, estimates: dict[str, Estimate], tail: float) -> Contrast:
        if metric != "impact_ratio" or (base := self.attribute.compare_with) is None:
            return (smallest_ratio if metric.endswith("_ratio") else widest_gap)(estimates, tail)
        rate = _estimates(self.groups, "selection_rate")[base]
        others = {name: estimate for name, estimate in estimates.items() if name != base}
        plain = {name: ratio_between(estimate, rate) for name, estimate in others.items()}
        # Any of the groups may be the lowest by chance, which the upper limit allows for.
        joint = [ratio_between(estimate, rate, tail / len(others)).upper for estimate in others.values()]
        low = min(plain, key=lambda name: plain[name].value or 0)
        lower = min(ratio.lower or 0 for ratio in plain.values())
        return Contrast(Metric(plain[low].value, lower, min(upper or np.inf for upper in joint)), low, base)

    def _with_the_rest(self, metric: str, contrast: Contrast) -> tuple[Metric, str]:
        """The metric, with its reassuring limit moved as far as the groups that did not set it require."""
        setting, counted = self._compared
        measure, measured = COMPARISONS[metric], contrast.metric
        figures = {group.name: group.figures[measure] for group in counted if measure in group.figures}
        counts = _counts(figures, str(contrast.low), str(contrast.high))
        if metric == "impact_ratio" and (base := self.attribute.compare_with):
            rows = next(len(group.rows) for group in self.groups if group.name == base)
            counts += f"; all against {base}, of only {plural(rows, 'row')}" * (rows < self.options.min_rows)
        widest = (
            self._contrast(metric, _estimates(counted, measure), TAIL).metric
            if len(counted) > len(setting)
            else measured
        )
        lacking = sorted({group.name for group in setting} - set(_estimates(setting, measure)))
        if lacking or self.attribute.merged:
            widest = Metric(measured.value, 0, None if measure in ("mean_error", "calibration") else 1)
            merged = f"; groups beyond the largest {MOST_NAMED_LEVELS - 1} are merged"
            counts += f"; {listing(lacking)}: no such figure" if lacking else merged
        if metric.endswith("_ratio"):
            return replace(measured, lower=min(measured.lower or 0, widest.lower or 0)), counts
        return replace(measured, upper=widest.upper and max(measured.upper or 0, widest.upper)), counts


def lack_of_groups(groups: list[Group], options: Options) -> str | None:
    """Why there are no two groups to compare."""
    if len(compared_groups(groups, options)[0]) >= 2:
        return None
    if [group.name for group in groups] == [MISSING]:
        return "it is blank in every row"
    if len(groups) == 1:
        return f"there is only one group, {quoted(groups[0].name)}"
    known = "known " if any(group.unknown for group in groups) else ""
    return f"fewer than two {known}groups have enough rows to be compared"


def _estimates(groups: list[Group], measure: str) -> dict[str, Estimate]:
    """Of those groups that have the figure."""
    found = {group.name: group.figures[measure].estimate for group in groups if measure in group.figures}
    return {name: estimate for name, estimate in found.items() if not np.isnan(estimate.value)}


def _counts(figures: dict[str, Figure], *apart: str) -> str:
    """Each group or, of many, those furthest apart and the smallest, which most often leaves a rule open."""
    smallest = min(figures, key=lambda name: figures[name].estimate.rows or np.inf)
    listed = [name for name in figures if len(figures) <= 5 or name in (*apart, smallest)]
    texts = [f"{name}: {figures[name].counts}" for name in listed]
    rest = len(figures) - len(listed)
    return "; ".join([*texts, plural(rest, "other group")] if rest else texts)
