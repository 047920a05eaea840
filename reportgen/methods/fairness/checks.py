"""Findings about differences between groups."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from reportgen.methods.fairness import FOUR_FIFTHS
from reportgen.methods.fairness.attribute_checks import attributes_by_name, fairness_check, rule_out
from reportgen.methods.fairness.tables import Comparison, Group
from reportgen.methods.fairness.terms import COMPARISON_TITLES
from reportgen.plugin import Inconclusive, Observation, Report, record_statistic, rows
from reportgen.plugin.wording import fixed, listing, number, percent, quoted

# Groups that cannot be shown to be nearer than this cannot be shown to be treated alike.
GROSS_RATIO, GROSS_GAP = 0.5, 0.4
ERROR_GAP = 0.05
UNCHOSEN = (
    "The event is rare and the config sets no model.threshold, so the default decision threshold of 0.5 may "
    "not be the one in use."
)
NOISY_COUNTS = "Even a correct model has larger errors where more is expected, as with longer exposure."
WIDE_SPREAD = "Even a correct quantile lies further from the outcomes where they vary more."

_RATES = {
    "true_positive_gap": "the selection rate where the actual outcome is favourable (equal opportunity)",
    "false_positive_gap": "the selection rate where the actual outcome is unfavourable (predictive equality)",
    "accuracy_gap": "accuracy",
}


class Disparity(NamedTuple):
    """Two groups' selection rates, and the upper limit of their ratio. The names are in quotes."""

    attribute: str
    upper: float
    low_group: str
    low: float
    high_group: str
    high: float


def _significant(report: Report, metrics: tuple[str, ...], limit: float) -> list[Comparison]:
    """The statistically significant comparisons, those by single attributes first. Every comparison is
    recorded as a statistic with this `limit`."""
    attributes = attributes_by_name(report)
    compared = [row for row in rows(report, Comparison) if row["metric"] in metrics]
    for row in compared:
        title, label = COMPARISON_TITLES[row["metric"]], attributes[row["attribute"]]["label"]
        estimate, gap = row["estimate"], f"{title} by {label}"
        if row["metric"].endswith("_ratio"):
            record_statistic(title, estimate, below=limit, subject=label)
        else:
            record_statistic("Lower bound", estimate.lower, above=limit, kind="points", subject=gap)
    return [row for row in compared if row["beyond_chance"]]


def _sure_gaps(report: Report, metrics: tuple[str, ...], least: float, gross: float) -> list[Comparison]:
    """The gaps that are significantly `least` or more. Without any, one of over `gross` must be ruled out."""
    found = [row for row in _significant(report, metrics, least) if (row["estimate"].lower or 0) >= least]
    if not found:
        rule_out(report, metrics, lambda gap: gap.upper > gross)
    return found


def _surest_first(row: Comparison) -> float:
    estimate = row["estimate"]
    return (estimate.upper or 0) if row["metric"] == "mae_ratio" else -(estimate.lower or 0)


def _described(
    report: Report, found: list[Comparison], sentence: Callable[[Comparison, str], str]
) -> Observation | None:
    """A caution that leads with a single attribute. `sentence` is given a row and its attribute's label."""
    attributes = attributes_by_name(report)
    found = sorted(found, key=lambda row: attributes[row["attribute"]]["intersection"])
    seen = [(row["attribute"], sentence(row, attributes[row["attribute"]]["label"])) for row in found]
    return observed(report, seen) if seen else None


def observed(report: Report, seen: list[tuple[str, str]], serious: bool = False) -> Observation:
    """From attributes with their sentences: the first, with a mention of the other attributes."""
    attributes, subjects = attributes_by_name(report), dict[str, str]()
    for attribute, sentence in seen:
        subjects.setdefault(attribute, sentence)
    others = [attributes[name] for name in subjects][1:]
    names = [row["label"] for row in others if not row["intersection"]]
    clauses = [f"by {listing(names)}"] if names else []
    if len(others) > len(names):
        clauses.append("by intersections of attributes")
    message = seen[0][1] + (f" Groups also differ {' and '.join(clauses)}." if clauses else "")
    return Observation("serious" if serious else "caution", message, subjects)


def of_decisions(report: Report, seen: Observation | None) -> Observation | None:
    """What was seen in decisions, as far as it holds.

    At a cut-off that nobody chose, it is no more than a note, and no all-clear. Where the favourable outcome
    was assumed, it is no more than a caution.
    """
    options = report.results["fairness"].options
    if seen is not None and options["favourable_assumed"]:
        assumed = quoted(report.class_name(options["favourable"]))
        message = f"{seen.message} This takes {assumed} as favourable, because model.favourable is not set."
        seen = replace(seen, severity="caution", message=message)
    if not options["threshold_unchosen"]:
        return seen
    if seen is None:
        raise Inconclusive(UNCHOSEN)
    return replace(seen, severity="note", message=f"{seen.message} {UNCHOSEN}")


def _at_base_rate(report: Report) -> Observation:
    options, attributes = report.results["fairness"].options, attributes_by_name(report)
    for name, ratio in options["ratios_at_base_rate"].items():
        label = attributes[name]["label"]
        record_statistic("Impact ratio at the base rate", ratio, below=FOUR_FIFTHS, subject=label)
    seen = [
        (
            name,
            f"By {attributes[name]['label']}, the impact ratio is {fixed(ratio, 2)} if the decision "
            f"threshold is the base rate, {number(options['base_rate'], 2)}. The tables use 0.5, because "
            "the config does not set model.threshold.",
        )
        for name, ratio in sorted(options["ratios_at_base_rate"].items(), key=lambda each: each[1])
    ]
    return observed(report, seen)


def _disparities(report: Report) -> Iterator[Disparity]:
    """The impact ratios that are significantly below 1: the attributes', and then those of small groups."""
    for pair in _significant(report, ("impact_ratio",), FOUR_FIFTHS):
        low, high = quoted(pair["low_group"]), quoted(pair["high_group"])
        yield Disparity(pair["attribute"], pair["estimate"].upper or 1, low, pair["low"], high, pair["high"])
    groups = rows(report, Group)
    bases = {row["attribute"]: row for row in groups if row["impact_ratio"].value == 1 and not row["small"]}
    for row in groups:
        if row["small"] and row["beyond_chance"] and (base := bases.get(row["attribute"])):
            size, label = (
                f" (only {report.unit.count(row['count'])})",
                attributes_by_name(report)[row["attribute"]]["label"],
            )
            record_statistic(
                "Impact ratio of a small group", row["impact_ratio"], below=FOUR_FIFTHS, subject=label
            )
            yield _between(row, base, row["impact_ratio"].upper or 1, size)


def _named_group_behind(report: Report) -> list[Disparity]:
    """Where the group of `compare_with` is itself significantly under four fifths of another."""
    groups, attributes = rows(report, Group), attributes_by_name(report)
    bases = {
        row["attribute"]: row
        for row in groups
        if row["group"] == attributes[row["attribute"]]["compare_with"]
    }
    others = [row for row in groups if row["attribute"] in bases and not row["small"]]
    ahead = [row for row in others if (row["impact_ratio"].lower or 0) * FOUR_FIFTHS > 1]
    for row in ahead:
        label = attributes[row["attribute"]]["label"]
        record_statistic("Highest impact ratio", row["impact_ratio"], above=1 / FOUR_FIFTHS, subject=label)
    ahead.sort(key=lambda row: -(row["impact_ratio"].lower or 0))
    return [_between(bases[row["attribute"]], row, FOUR_FIFTHS) for row in ahead]


def _between(low: Group, high: Group, upper: float, remark: str = "") -> Disparity:
    low_rate, high_rate = (row["selection_rate"].value or 0 for row in (low, high))
    return Disparity(
        low["attribute"], upper, quoted(low["group"]) + remark, low_rate, quoted(high["group"]), high_rate
    )


@fairness_check(
    "unequal_selection",
    "Possible adverse impact",
    advice="Review the gap’s causes, and any fairer model.",
    evidence="fairness.groups",
)
def unequal_selection(report: Report) -> Observation | None:
    """An adverse impact ratio is under 0.8 (the four-fifths rule), and the difference in selection rates is
    statistically significant. The ratio of a small group counts too.

    It is serious where the whole interval is under 0.8, and a note for a rare event with no
    `model.threshold`. It is a caution where the group of `compare_with` is itself significantly under four
    fifths of another; and where recorded probabilities have no `model.threshold`, and a decision threshold at
    the base rate gives such a ratio.
    """
    attributes, options = attributes_by_name(report), report.results["fairness"].options
    found = [pair for pair in _disparities(report) if pair.low < FOUR_FIFTHS * pair.high]
    found = found or _named_group_behind(report)
    if options.get("ratios_at_base_rate") and (not found or options["threshold_unchosen"]):
        return _at_base_rate(report)
    if not found:
        rule_out(
            report, ("impact_ratio",), lambda ratio: ratio.lower < GROSS_RATIO or ratio.value < FOUR_FIFTHS
        )
        return of_decisions(report, None)
    found.sort(
        key=lambda pair: (pair.upper >= FOUR_FIFTHS, attributes[pair.attribute]["intersection"], pair.upper)
    )
    seen = [
        (
            name,
            f"By {attributes[name]['label']}, the selection rate is {percent(low, 1)} for {low_group} "
            f"against {percent(high, 1)} for {high_group}: an impact ratio of {fixed(low / high, 2)}, which "
            "is below four fifths.",
        )
        for name, _, low_group, low, high_group, high in found
    ]
    return of_decisions(report, observed(report, seen, serious=found[0].upper < FOUR_FIFTHS))


@fairness_check(
    "unequal_errors",
    "Errors differ between groups",
    advice="Judge whether the group with more errors is harmed by them.",
    evidence="fairness.comparisons",
)
def unequal_errors(report: Report) -> Observation | None:
    """The model departs from equalised odds: the equal opportunity gap or the predictive equality gap is
    significantly over 5 percentage points. Without a favourable outcome, the accuracy gap is judged instead.

    In a regression, one group's mean absolute error is significantly under four fifths of another's. That is
    only a note with an exposure, a log link or a quantile.
    """
    if report.model["task"] == "regression":
        found = [
            row
            for row in _significant(report, ("mae_ratio",), FOUR_FIFTHS)
            if (row["estimate"].upper or 1) < FOUR_FIFTHS
        ]
        if not found:
            rule_out(report, ("mae_ratio",), lambda ratio: ratio.lower < GROSS_RATIO)
    else:
        has_rates = report.results["fairness"].options["favourable"] is not None
        gaps = ("true_positive_gap", "false_positive_gap") if has_rates else ("accuracy_gap",)
        found = _sure_gaps(report, gaps, ERROR_GAP, GROSS_GAP)

    def sentence(row: Comparison, label: str) -> str:
        low_group, high_group = quoted(row["low_group"]), quoted(row["high_group"])
        if row["metric"] == "mae_ratio":
            return (
                f"By {label}, the mean absolute error is {number(row['high'])} for {high_group} against "
                f"{number(row['low'])} for {low_group}."
            )
        return (
            f"By {label}, {_RATES[row['metric']]} is {percent(row['low'], 1)} for {low_group} against "
            f"{percent(row['high'], 1)} for {high_group}."
        )

    seen = _described(report, sorted(found, key=_surest_first), sentence)
    if seen and (report.config["data"]["exposure"] or report.model["link"] == "log"):
        return replace(seen, severity="note", message=f"{seen.message} {NOISY_COUNTS}")
    if seen and report.model["quantile"]:
        return replace(seen, severity="note", message=f"{seen.message} {WIDE_SPREAD}")
    return of_decisions(report, seen)


def unequal_coverage(report: Report, quantile: float) -> Observation | None:
    def sentence(row: Comparison, label: str) -> str:
        return (
            f"By {label}, the prediction covers {percent(row['low'], 1)} of the outcomes of "
            f"{quoted(row['low_group'])} and {percent(row['high'], 1)} of those of "
            f"{quoted(row['high_group'])}, where it should cover {percent(quantile, 1)}."
        )

    least = min(quantile, 1 - quantile) / 2
    return _described(report, _sure_gaps(report, ("coverage_gap",), least, 4 * least), sentence)
