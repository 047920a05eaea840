"""Findings about the attributes themselves: what reveals them, their spellings and their groups' sizes."""

from collections.abc import Callable
from functools import partial

from reportgen.methods.fairness import FOUR_FIFTHS, NYC_SMALL_SHARE
from reportgen.methods.fairness.levels import unknown_levels
from reportgen.methods.fairness.tables import (
    Attribute,
    Group,
    JointProxy,
    MetricCounts,
    Proxy,
    Spelling,
    is_proxy,
)
from reportgen.plugin import (
    Inconclusive,
    Measured,
    Metric,
    NotApplicable,
    Observation,
    Report,
    check,
    measured,
    rows,
)
from reportgen.plugin.wording import fixed, listing, percent, plural, quoted

# Inputs that may pick out a group this well cannot be shown to be no proxy.
GROSS_AUC = 0.8

fairness_check = partial(check, section="fairness", needs=("fairness",))


def attributes_by_name(report: Report) -> dict[str, Attribute]:
    return {row["attribute"]: row for row in rows(report, Attribute)}


def single_attributes(report: Report) -> list[Attribute]:
    return [row for row in rows(report, Attribute) if not row["intersection"]]


def rule_out(report: Report, metrics: tuple[str, ...], is_open: Callable[[Measured], bool]) -> None:
    """Raise unless each single attribute has these metrics, and they rule out a gross difference."""
    counts = {row["metric"]: row["counts"] for row in rows(report, MetricCounts)}
    figures = {}
    for row in single_attributes(report):
        for name in (f"{metric}.{row['attribute']}" for metric in metrics):
            cause = counts.get(name, "model.favourable is not set, or the model gives no probabilities")
            why_not = f"It cannot be judged by {row['label']}: {cause}."
            figures[row["label"], cause] = measured(report, f"fairness.{name}", why_not)
    for (label, cause), figure in figures.items():
        if is_open(figure):
            raise Inconclusive(f"By {label}, the rows are too few to rule out a large difference ({cause}).")


@fairness_check(
    "proxy_features",
    "Inputs stand in for an attribute",
    advice="Check that each is needed and lawful: leaving the attribute out does not blind the model to it.",
    evidence="fairness.proxies",
)
def proxy_features(report: Report) -> Observation | None:
    """An input is tied to an attribute, with a Cramér's V that is surely 0.3 or more; or, beyond chance, a
    held-out model picks out one of its groups from the inputs together with a ROC AUC of 0.7."""
    proxies: dict[str, dict[str, str]] = {}
    aucs = {}
    for row in sorted(rows(report, Proxy), key=lambda row: -row["strength"].lower):
        if is_proxy(row):
            strength = fixed(row["strength"].value, 2)
            sentence = f"It can stand in for {report.label(row['attribute'])} (association {strength} of 1)."
            proxies.setdefault(row["attribute"], {})[row["feature"]] = sentence
    for joint in rows(report, JointProxy):
        if joint["feature"] is not None:
            aucs[joint["attribute"]] = f" (ROC AUC {fixed(joint['auc'].value, 2)})"
            sentence = (
                f"With other inputs it reveals {report.label(joint['attribute'])}{aucs[joint['attribute']]}."
            )
            proxies.setdefault(joint["attribute"], {}).setdefault(joint["feature"], sentence)
    if not proxies:
        rule_out(report, ("proxy_auc",), lambda auc: auc.upper >= GROSS_AUC)
        return None
    routes = [
        f"{report.label(attribute)} through {listing(map(report.label, names), most=3)}"
        + aucs.get(attribute, "")
        for attribute, names in proxies.items()
    ]
    more = f"; and {plural(len(routes) - 2, 'more attribute')}" if len(routes) > 2 else ""
    subjects: dict[str, str] = {}
    for names in proxies.values():
        subjects |= {name: sentence for name, sentence in names.items() if name not in subjects}
    can = "The other columns partly reveal" if report.model["recorded"] else "The model can partly infer"
    return Observation("caution", f"{can} {'; and '.join(routes[:2])}{more}.", subjects)


@fairness_check(
    "group_spellings",
    "One group is spelt in two ways",
    advice="Give it one spelling in the data.",
    evidence="fairness.groups",
)
def group_spellings(report: Report) -> Observation | None:
    """Two of an attribute's groups differ only in case, accents, spacing or punctuation, and so are counted
    apart."""
    sentences = {
        row["attribute"]: f"{report.label(row['attribute'])} has both {quoted(row['group'])} and "
        f"{'another spelling' if row['variant'] is None else quoted(row['variant'])} "
        f"({plural(row['count'], 'row')}), which are counted as different groups."
        for row in rows(report, Spelling)[::-1]
    }
    return Observation("caution", " ".join(list(sentences.values())[:2]), sentences) if sentences else None


@fairness_check(
    "attribute_is_input",
    "An attribute is a model input",
    advice="Check that the model may use it.",
)
def attribute_is_input(report: Report) -> Observation | None:
    """The model is given an attribute by which groups are compared. An `unused` rule can judge that."""
    if report.model["recorded"]:
        raise NotApplicable("The predictions are recorded, so the model’s inputs are not known.")
    given = {name: row["label"] for name, row in attributes_by_name(report).items() if row["model_input"]}
    if not given:
        return None
    subjects = dict.fromkeys(given, "Groups are compared by this attribute, and the model is given it.")
    return Observation("note", f"The model is given {listing(given.values())} directly.", subjects)


@fairness_check(
    "groups_left_out",
    "Some groups could not be compared",
    advice="Check that no rows of these groups were lost, and audit on more rows.",
    evidence="fairness.groups",
)
def groups_left_out(report: Report) -> Observation | None:
    """An attribute's ratios and gaps do not speak for all its groups, and so could hide a disparity.

    A group is too small to count in them at all; or a small group's own impact ratio is under four fifths
    while the attribute's is not; or a group of the reference data has no rows.
    """
    sentences = {}
    for attribute in single_attributes(report):
        name, label = attribute["attribute"], attribute["label"]
        overall = report.metrics.get(f"fairness.impact_ratio.{name}", Metric(None))
        behind = [
            (ratio, group)
            for group in rows(report, Group)
            if group["attribute"] == name and group["small"] and not unknown_levels([group["group"]])[0]
            if (ratio := group["impact_ratio"].value) is not None
            and ratio < FOUR_FIFTHS <= (overall.value or 0)
        ]
        if absent := attribute["absent_group"]:
            sentences[name] = (
                f"By {label}, the group {quoted(absent)} is in the reference data but has no rows here."
            )
        elif left_out := attribute["uncompared_rows"]:
            sentences[name] = (
                f"By {label}, the ratios and gaps leave out {plural(left_out, 'row')} in groups that are too "
                "small to compare."
            )
        elif behind:
            ratio, group = min(behind, key=lambda each: each[0])
            sentences[name] = (
                f"By {label}, {quoted(group['group'])} has an impact ratio of {fixed(ratio, 2)}, but only "
                f"{plural(group['count'], 'row')}, which is too few to set the overall ratio."
            )
    return Observation("caution", " ".join(list(sentences.values())[:2]), sentences) if sentences else None


@fairness_check(
    "small_groups",
    "Some groups are small",
    about="explanation",
    advice="Audit on more rows.",
    evidence="fairness.groups",
)
def small_groups(report: Report) -> Observation | None:
    """A group has fewer rows than `min_rows`, so that little can be said about it."""
    small = {name: row for name, row in attributes_by_name(report).items() if row["small_groups"]}
    if not small:
        return None
    options = report.results["fairness"].options
    size = f"under {plural(options['min_rows'], 'row')}"
    size += f" and under {percent(NYC_SMALL_SHARE)} of the rows" if options["follows_nyc"] else ""
    effect = (
        "The ratios and gaps leave such groups out"
        if options["exclude_small"]
        else "Such groups widen the intervals"
    )
    total = sum(row["small_groups"] for row in small.values())
    subjects = {
        name: f"Groups of {size}: {row['small_groups']} of {row['groups']}." for name, row in small.items()
    }
    message = f"{plural(total, 'group')} {'has' if total == 1 else 'have'} {size}. {effect}."
    return Observation("note", message, subjects)
