"""How far apart an attribute's groups are, or why that cannot be said."""

from collections.abc import Iterator
from dataclasses import astuple, dataclass, replace
from functools import cached_property

import numpy as np

from reportgen.methods.fairness import COMPARISONS, ODDS
from reportgen.methods.fairness.attributes import Attribute
from reportgen.methods.fairness.groups import Group, compared_groups, named_group, pooled_group
from reportgen.methods.fairness.outcomes import Figure, Outcomes
from reportgen.methods.fairness.tables import Comparison
from reportgen.plugin import ANONYMOUS_ROWS, Metric
from reportgen.plugin.wording import listing, plural, quoted
from reportgen.stats.bands import MISSING, MOST_NAMED_LEVELS
from reportgen.stats.estimates import TAIL, Estimate
from reportgen.stats.extremes import Contrast, ratio_between, ratios_to_highest, smallest_ratio, widest_gap
from reportgen.stats.result_builder import ResultBuilder

OF_DECISIONS = ("impact_ratio", "selection_gap", "true_positive_gap", "false_positive_gap", "precision_gap")


@dataclass(frozen=True, eq=False)
class Comparer:
    attribute: Attribute
    groups: list[Group]
    outcomes: Outcomes
    # The tail at which a difference is statistically significant.
    strict_tail: float

    @cached_property
    def compared(self) -> tuple[list[Group], list[Group]]:
        return compared_groups(self.groups, self.attribute)

    @cached_property
    def pooled(self) -> list[Group]:
        return pooled_group(self.attribute, self.outcomes)

    def base(self, metric: str) -> str | None:
        """The group that the others are compared with in this metric. None where every pair is compared."""
        return None if metric == "impact_ratio" and self.attribute.follows_nyc else named_group(self.groups)

    def impact_ratios(self) -> dict[str, tuple[Metric, bool]]:
        """Each compared group's impact ratio, and whether that is significantly below 1."""
        setting, counted = (_estimates(groups, "selection_rate") for groups in self.compared)
        every = _estimates(self.groups, "selection_rate")
        named = self.base("impact_ratio")
        base = named or max(setting, key=lambda name: setting[name].value, default="")
        if base not in every or len(setting) < 2 or not every[base].value:
            return {}
        ratios = {name: ratio_between(rate, every[base]) for name, rate in every.items()}
        ratios[base] = Metric(1, 1, 1)
        if named is None:
            ratios |= ratios_to_highest(setting)
        no_small = self.attribute.options.exclude_small
        left_out = {group.name for group in self.groups if group.excluded or (group.small and no_small)}
        tail = self.strict_tail / max(len(counted) * (len(counted) - 1) / 2, 1)
        return {
            name: (ratio, name in counted and (ratio_between(every[name], every[base], tail).upper or 1) < 1)
            for name, ratio in ratios.items()
            if name not in left_out
        }

    def comparisons(self, result: ResultBuilder) -> Iterator[Comparison]:
        """A table row for each comparison that can be made. `result` gets each metric, or why it has none."""
        name, odds = self.attribute.name, []
        for metric in (applicable := applicable_metrics(self.outcomes)):
            if cause := self._obstacle(metric):
                result.add(f"{metric}.{name}", Metric(None), cause)
                continue
            setting = _estimates(self.compared[0], COMPARISONS[metric])
            contrast = self._contrast(metric, setting, TAIL)
            if contrast.low is None or contrast.high is None:
                base = self.base(metric) if len(setting) >= 2 else None
                cause = f"{quoted(base)} lacks" if base else "fewer than two groups have"
                result.add(f"{metric}.{name}", Metric(None), f"{cause} this figure")
                continue
            measured, counts = self._with_the_rest(metric, contrast)
            result.add(f"{metric}.{name}", measured, counts)
            if metric in ODDS:
                # The larger of two gaps has two chances to look large.
                lower = self._contrast(metric, setting, TAIL / 2).metric.lower
                odds.append((measured.value, lower, measured.upper, counts))
            strict = self._contrast(metric, setting, self.strict_tail).metric
            every = _estimates(self.groups, COMPARISONS[metric])
            yield {
                "attribute": name,
                "metric": metric,
                "estimate": measured,
                "low_group": contrast.low,
                "low": every[contrast.low].value,
                "high_group": contrast.high,
                "high": every[contrast.high].value,
                "beyond_chance": (strict.upper or 1) < 1 if metric.endswith("_ratio") else strict.lower != 0,
            }
        if len(odds) == 2:
            *figures_of_both, _ = zip(*odds, strict=True)
            result.add(f"equalized_odds_gap.{name}", Metric(*map(max, figures_of_both)), max(odds)[-1])
        elif ODDS[0] in applicable:
            lacking = next(key for part in ODDS if result.metrics[key := f"{part}.{name}"].value is None)
            result.add(f"equalized_odds_gap.{name}", Metric(None), result.counts[lacking])

    def _obstacle(self, metric: str) -> str | None:
        """Why the groups could not have differed in this metric."""
        if cause := self._lack_of_groups():
            return cause
        if metric in OF_DECISIONS and (cause := self.outcomes.why_all_alike):
            return cause
        if COMPARISONS[metric] != "selection_rate" and np.isnan(self.outcomes.scored.target).all():
            return "there are no actual outcomes"
        if metric == "impact_ratio":
            base = self.base(metric)
            groups = [group for group in self.groups if group.name == base] if base else self.compared[0]
            if not any(rate.value for rate in _estimates(groups, "selection_rate").values()):
                where = quoted(base) if base else "the groups compared"
                return f"nobody in {where} gets the favourable decision"
        return None

    def _lack_of_groups(self) -> str | None:
        """Why there are no two groups to compare."""
        if len(self.compared[0]) >= 2:
            return None
        if [group.name for group in self.groups] == [MISSING]:
            return f"it is missing for every {self.outcomes.unit.one}"
        if len(self.groups) == 1:
            return f"there is only one group, {quoted(self.groups[0].name)}"
        known = "known " if any(group.excluded for group in self.groups) else ""
        return f"fewer than two {known}groups are large enough to be compared"

    def _contrast(self, metric: str, estimates: dict[str, Estimate], tail: float) -> Contrast:
        if (base := self.base(metric)) is None:
            return (smallest_ratio if metric.endswith("_ratio") else widest_gap)(estimates, tail)
        own = _estimates(self.groups, COMPARISONS[metric]).get(base)
        others = {name: estimate for name, estimate in estimates.items() if name != base}
        if own is None or not others:
            return Contrast(Metric(None))
        # Any of the groups may be furthest from the base by chance, which the alarming limit allows for.
        tail /= len(others) * sum(group.named for group in self.groups)
        if metric == "impact_ratio":
            return _lowest_against(base, own, others, tail)
        return _furthest_from(base, own, others, tail, as_ratio=metric.endswith("_ratio"))

    def _with_the_rest(self, metric: str, contrast: Contrast) -> tuple[Metric, str]:
        """The metric, with its reassuring limit moved as far as the groups that did not set it require.

        Beside two known groups, the unknown rows do not move that limit. What they may hide is for
        blanks.py to find.
        """
        measure, measured, unit = COMPARISONS[metric], contrast.metric, self.outcomes.unit
        setting, counted = self.compared[0], self.compared[1] + self.pooled
        figures = {group.name: group.figures[measure] for group in counted if measure in group.figures}
        counts = _counts(figures, str(contrast.low), str(contrast.high))
        for group in self.groups:
            if group.small and group.name == self.base(metric):
                counts += f"; all against {group.name}, of only {unit.count(len(group.rows))}"
        if len(known := [group for group in counted if not group.unknown]) >= 2:
            if any(group.unknown for group in setting):
                measured = replace(
                    measured, **{"lower" if metric.endswith("_ratio") else "upper": measured.value}
                )
            setting, counted = [group for group in setting if not group.unknown], known
        widest = self._contrast(metric, _estimates(counted, measure), TAIL).metric
        lacking = sorted({group.name for group in setting} - set(_estimates(setting, measure)))
        if hidden := f"{listing(lacking)}: no such figure" if lacking else self.hidden_groups():
            widest = Metric(measured.value, 0, None if measure in ("mean_error", "calibration") else 1)
            counts += f"; {hidden}"
        if metric.endswith("_ratio"):
            return replace(measured, lower=min(measured.lower or 0, widest.lower or 0)), counts
        upper = None if widest.upper is None else max(measured.upper or 0, widest.upper)
        return replace(measured, upper=upper), counts

    def hidden_groups(self) -> str | None:
        """Why some group that is large enough to set a ratio or gap has no figures of its own."""
        attribute = self.attribute
        if attribute.merged:
            return f"groups beyond the largest {MOST_NAMED_LEVELS - 1} are merged"
        large = (attribute.bands.totals() >= attribute.min_rows) & ~attribute.unknown
        if large.sum() > sum(not group.small and not group.unknown for group in self.groups):
            return f"groups of under {self.outcomes.unit.count(ANONYMOUS_ROWS)} are withheld"
        return None


def applicable_metrics(outcomes: Outcomes) -> list[str]:
    """The metrics that this kind of model and config call for."""
    model, selects = outcomes.scored.model, outcomes.selected is not None
    if model.task == "regression":
        wanted = {"mae_ratio", "mean_error_gap", *(OF_DECISIONS[:2] if selects else ())}
        wanted |= {"coverage_gap"} if model.quantile else set()
    else:
        wanted = {"accuracy_gap", *(OF_DECISIONS if selects else ())}
        wanted |= {"calibration_gap"} if selects and model.gives_probabilities else set()
    return [metric for metric in COMPARISONS if metric in wanted]


def _lowest_against(base: str, rate: Estimate, others: dict[str, Estimate], tail: float) -> Contrast:
    """The lowest of the other groups' rates, over that of the base."""
    plain = {name: ratio_between(estimate, rate) for name, estimate in others.items()}
    upper = min(ratio_between(estimate, rate, tail).upper or np.inf for estimate in others.values())
    low = min(plain, key=lambda name: plain[name].value or 0)
    return Contrast(
        Metric(plain[low].value, min(ratio.lower or 0 for ratio in plain.values()), upper), low, base
    )


def _furthest_from(
    base: str, own: Estimate, others: dict[str, Estimate], tail: float, *, as_ratio: bool
) -> Contrast:
    """The widest gap or the smallest ratio between the base and another group, whichever is the higher."""
    between = smallest_ratio if as_ratio else widest_gap
    pairs = [between({base: own, name: estimate}, tail) for name, estimate in others.items()]
    if not (pairs := [pair for pair in pairs if pair.low is not None]):
        return Contrast(Metric(None))
    figures = np.array([astuple(pair.metric) for pair in pairs], dtype=float)
    values, lower, upper = np.nan_to_num(figures, nan=np.inf, posinf=np.inf).T
    # The pair with the firmest evidence of a difference; without any evidence, the pair furthest apart.
    if as_ratio:
        metric = Metric(values.min(), lower.min(), upper.min())
        return replace(pairs[(upper if upper.min() < 1 else values).argmin()], metric=metric)
    metric = Metric(values.max(), lower.max(), upper.max())
    return replace(pairs[(lower if lower.max() > 0 else values).argmax()], metric=metric)


def _estimates(groups: list[Group], measure: str) -> dict[str, Estimate]:
    """Of those groups that have the figure."""
    found = {group.name: group.figures[measure].estimate for group in groups if measure in group.figures}
    return {name: estimate for name, estimate in found.items() if not np.isnan(estimate.value)}


def _counts(figures: dict[str, Figure], *apart: str) -> str:
    """Each group or, of many, those furthest apart and the smallest, which most often leaves a rule open."""
    smallest = min(figures, key=lambda name: figures[name].estimate.rows or np.inf)
    listed = [name for name in figures if len(figures) <= 5 or name in (*apart, smallest)]
    texts = [f"{name} ({figures[name].counts})" for name in listed]
    rest = len(figures) - len(listed)
    return "; ".join([*texts, plural(rest, "other group")] if rest else texts)
