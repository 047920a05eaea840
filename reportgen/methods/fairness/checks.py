"""Findings about how groups fare."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from reportgen.methods.fairness import FOUR_FIFTHS
from reportgen.methods.fairness.attribute_checks import attributes_by_name, fairness_check, rule_out
from reportgen.methods.fairness.tables import Comparison, Group
from reportgen.plugin import Inconclusive, Observation, Report, rows
from reportgen.plugin.wording import fixed, listing, number, percent, plural, quoted

# Groups that cannot be shown to be nearer than this cannot be shown to fare alike.
GROSS_RATIO, GROSS_GAP, GROSS_CALIBRATION = 0.5, 0.4, 0.2
UNCHOSEN = "The event is rare and the config sets no model.threshold, so decisions at 0.5 may be nobody’s."
NOISY_COUNTS = "Even a true model misses by more where more is expected, as with longer exposure."
WIDE_SPREAD = "Even a true quantile lies further from the outcomes where they vary more."

_RATES = {
    "true_positive_gap": "Of those whose true outcome is favourable, the model selects",
    "false_positive_gap": "Of those whose true outcome is not favourable, the model selects",
    "accuracy_gap": "The model is right about",
}


class Disparity(NamedTuple):
    """Two groups' selection rates, and the upper limit of their ratio. The names are in quotes."""

    attribute: str
    upper: float
    low_group: str
    low: float
    high_group: str
    high: float


def _real_differences(report: Report, *metrics: str) -> list[Comparison]:
    """The comparisons that chance cannot explain. Those by single attributes are stored first."""
    return [row for row in rows(report, Comparison) if row["metric"] in metrics and row["beyond_chance"]]


def _sure_gaps(report: Report, metrics: tuple[str, ...], least: float, gross: float) -> list[Comparison]:
    """The gaps that are surely `least` or more. Without any, a gap of over `gross` must be ruled out."""
    found = [row for row in _real_differences(report, *metrics) if (row["estimate"].lower or 0) >= least]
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
    return _observed(report, seen) if seen else None


def _observed(report: Report, seen: list[tuple[str, str]], serious: bool = False) -> Observation:
    """From attributes with their sentences: the first, with a mention of the other attributes."""
    attributes, subjects = attributes_by_name(report), dict[str, str]()
    for attribute, sentence in seen:
        subjects.setdefault(attribute, sentence)
    others = [attributes[name] for name in subjects][1:]
    names = [row["label"] for row in others if not row["intersection"]]
    clauses = [f"by {listing(names)}"] if names else []
    if len(others) > len(names):
        clauses.append("where attributes are combined")
    message = seen[0][1] + (f" Groups also differ {', and '.join(clauses)}." if clauses else "")
    return Observation("serious" if serious else "caution", message, subjects)


def _of_decisions(report: Report, seen: Observation | None) -> Observation | None:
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
    seen = [
        (
            name,
            f"By {attributes[name]['label']}, the impact ratio is {fixed(ratio, 2)} if the cut-off is the "
            f"base rate, {number(options['base_rate'], 2)}. The tables use 0.5, because the config does not "
            "set model.threshold to the cut-off in use.",
        )
        for name, ratio in sorted(options["ratios_at_base_rate"].items(), key=lambda each: each[1])
    ]
    return _observed(report, seen)


def _disparities(report: Report) -> Iterator[Disparity]:
    """The impact ratios that are below 1 beyond chance: the attributes', and then those of small groups."""
    for pair in _real_differences(report, "impact_ratio"):
        low, high = quoted(pair["low_group"]), quoted(pair["high_group"])
        yield Disparity(pair["attribute"], pair["estimate"].upper or 1, low, pair["low"], high, pair["high"])
    groups = rows(report, Group)
    bases = {row["attribute"]: row for row in groups if row["impact_ratio"].value == 1 and not row["small"]}
    for row in groups:
        if row["small"] and row["beyond_chance"] and (base := bases.get(row["attribute"])):
            size = f" (only {plural(row['count'], 'row')})"
            yield _between(row, base, row["impact_ratio"].upper or 1, size)


def _named_group_behind(report: Report) -> list[Disparity]:
    """Where the group that the others are compared with is itself surely under four fifths of one of them."""
    groups, attributes = rows(report, Group), attributes_by_name(report)
    bases = {
        row["attribute"]: row
        for row in groups
        if row["group"] == attributes[row["attribute"]]["compare_with"]
    }
    return [
        _between(bases[row["attribute"]], row, FOUR_FIFTHS)
        for row in sorted(groups, key=lambda row: -(row["impact_ratio"].lower or 0))
        if row["attribute"] in bases
        and not row["small"]
        and (row["impact_ratio"].lower or 0) * FOUR_FIFTHS > 1
    ]


def _between(low: Group, high: Group, upper: float, remark: str = "") -> Disparity:
    low_rate, high_rate = (row["selection_rate"].value or 0 for row in (low, high))
    return Disparity(
        low["attribute"], upper, quoted(low["group"]) + remark, low_rate, quoted(high["group"]), high_rate
    )


@fairness_check(
    "unequal_selection",
    "Groups are selected at unequal rates",
    advice="Find which inputs bring the gap about, and whether the model can rely less on them.",
    evidence="fairness.groups",
)
def unequal_selection(report: Report) -> Observation | None:
    """An impact ratio is under four fifths, and the difference is beyond chance; that of a small group too.

    Serious where its whole interval is under four fifths. A note for a rare event with no `model.threshold`.
    A caution where it is the group of `compare_with` that is surely so far behind another; and where
    recorded probabilities have no `model.threshold`, and a cut-off at the base rate shows such a ratio.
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
        return _of_decisions(report, None)
    found.sort(
        key=lambda pair: (pair.upper >= FOUR_FIFTHS, attributes[pair.attribute]["intersection"], pair.upper)
    )
    seen = [
        (
            name,
            f"By {attributes[name]['label']}, {percent(low, 1)} of {low_group} get the favourable decision "
            f"against {percent(high, 1)} of {high_group}, a ratio of {fixed(low / high, 2)}.",
        )
        for name, _, low_group, low, high_group, high in found
    ]
    return _of_decisions(report, _observed(report, seen, serious=found[0].upper < FOUR_FIFTHS))


@fairness_check(
    "unequal_errors",
    "Errors fall unequally on groups",
    advice="Judge whether the group that bears more errors is harmed by them.",
    evidence="fairness.comparisons",
)
def unequal_errors(report: Report) -> Observation | None:
    """Two groups' true or false positive rates are surely 5 points apart; without those, their accuracies.

    In a regression: one group's mean absolute error is surely under four fifths of another's. That is only
    a note with an exposure, a log link or a quantile.
    """
    if report.model["task"] == "regression":
        found = [
            row
            for row in _real_differences(report, "mae_ratio")
            if (row["estimate"].upper or 1) < FOUR_FIFTHS
        ]
        if not found:
            rule_out(report, ("mae_ratio",), lambda ratio: ratio.lower < GROSS_RATIO)
    else:
        has_rates = report.results["fairness"].options["favourable"] is not None
        gaps = ("true_positive_gap", "false_positive_gap") if has_rates else ("accuracy_gap",)
        found = _sure_gaps(report, gaps, 0.05, GROSS_GAP)

    def sentence(row: Comparison, label: str) -> str:
        low_group, high_group = quoted(row["low_group"]), quoted(row["high_group"])
        if row["metric"] == "mae_ratio":
            return (
                f"By {label}, the mean absolute error is {number(row['high'])} for {high_group} against "
                f"{number(row['low'])} for {low_group}."
            )
        return (
            f"{_RATES[row['metric']]} {percent(row['low'], 1)} of {low_group} and "
            f"{percent(row['high'], 1)} of {high_group} ({label})."
        )

    observed = _described(report, sorted(found, key=_surest_first), sentence)
    if observed and (report.config["data"]["exposure"] or report.model["link"] == "log"):
        return replace(observed, severity="note", message=f"{observed.message} {NOISY_COUNTS}")
    if observed and report.model["quantile"]:
        return replace(observed, severity="note", message=f"{observed.message} {WIDE_SPREAD}")
    return _of_decisions(report, observed)


@fairness_check(
    "unequal_calibration",
    "Predictions lean against a group",
    advice="Find out why a prediction means something different in each group, and who is harmed by it.",
    evidence="fairness.comparisons",
)
def unequal_calibration(report: Report) -> Observation | None:
    """Predictions overshoot the true outcomes more in one group than in another.

    The gap is surely 3 points of probability (or a quarter of the rarer outcome's rate, if that is less) or,
    in a regression, a quarter of the mean absolute error. For a quantile, it is a gap in coverage of half the
    share of outcomes that should lie beyond the prediction: 5 points for the 90th percentile.
    """
    if quantile := report.model["quantile"]:
        return _unequal_coverage(report, quantile)
    regression = report.model["task"] == "regression"
    measures = [(row.get("mae") if regression else row.get("base_rate"), row) for row in rows(report, Group)]
    known = [
        (measure.value, row["share"]) for measure, row in measures if measure and measure.value is not None
    ]
    overall = sum(value * share for value, share in known) / (sum(share for _, share in known) or 1)
    least = overall / 4 if regression else min(0.03, min(overall, 1 - overall) / 4)
    gross = 4 * least if regression else least * GROSS_CALIBRATION / 0.03
    found = _sure_gaps(report, ("mean_error_gap" if regression else "calibration_gap",), least, gross)

    def lean(error: float) -> str:
        size = number(abs(error)) if regression else f"{fixed(100 * abs(error), 1)} points"
        return f"{size} too {'high' if error > 0 else 'low'}"

    def sentence(row: Comparison, label: str) -> str:
        what = "mean prediction" if regression else "mean probability of the favourable outcome"
        return (
            f"By {label}, the {what} is {lean(row['low'])} for {quoted(row['low_group'])} and "
            f"{lean(row['high'])} for {quoted(row['high_group'])}."
        )

    return _described(report, sorted(found, key=_surest_first), sentence)


def _unequal_coverage(report: Report, quantile: float) -> Observation | None:
    def sentence(row: Comparison, label: str) -> str:
        return (
            f"By {label}, the prediction covers {percent(row['low'], 1)} of the outcomes of "
            f"{quoted(row['low_group'])} and {percent(row['high'], 1)} of those of "
            f"{quoted(row['high_group'])}, where it should cover {percent(quantile, 1)}."
        )

    least = min(quantile, 1 - quantile) / 2
    return _described(report, _sure_gaps(report, ("coverage_gap",), least, 4 * least), sentence)
