"""Findings about the attributes themselves: their proxies, their spellings and their groups' sizes."""

from collections.abc import Callable
from functools import partial

from reportgen.methods.fairness import FOUR_FIFTHS, NYC_SMALL_SHARE, PROXY_AUC, PROXY_STRENGTH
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
    record_statistic,
    rows,
)
from reportgen.plugin.wording import fixed, listing, percent, plural, quoted

# Features that may predict a group this well cannot be shown to be free of proxies.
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
            raise Inconclusive(
                f"By {label}, there are too few {report.unit.many} to rule out a large difference ({cause})."
            )


@fairness_check(
    "proxy_features",
    "Possible proxies for a protected attribute",
    advice="Check that each proxy is necessary and lawful: it can carry the attribute into the model.",
    evidence="fairness.proxies",
)
def proxy_features(report: Report) -> Observation | None:
    """A feature is associated with a protected attribute, with a Cramér's V that is significantly 0.3 or
    more; or the features together predict one of its groups with a held-out ROC AUC of 0.7, and significantly
    over 0.6."""
    proxies: dict[str, dict[str, str]] = {}
    aucs = {}
    for row in sorted(rows(report, Proxy), key=lambda row: -row["strength"].lower):
        label = report.label(row["attribute"])
        pair = f"{report.label(row['feature'])} and {label}"
        record_statistic("Cramér’s V", row["strength"], above=PROXY_STRENGTH, subject=pair)
        if is_proxy(row):
            strength = fixed(row["strength"].value, 2)
            sentence = f"This feature is a possible proxy for {label} (Cramér’s V {strength})."
            proxies.setdefault(row["attribute"], {})[row["feature"]] = sentence
    for joint in rows(report, JointProxy):
        label = report.label(joint["attribute"])
        record_statistic("ROC AUC of all features together", joint["auc"], above=PROXY_AUC, subject=label)
        if joint["feature"] is not None:
            aucs[joint["attribute"]] = f" (ROC AUC {fixed(joint['auc'].value, 2)})"
            sentence = (
                f"Together with other features, this feature predicts {label}{aucs[joint['attribute']]}."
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
        f"({report.unit.count(row['count'])}), which are counted as different groups."
        for row in rows(report, Spelling)[::-1]
    }
    return Observation("caution", " ".join(list(sentences.values())[:2]), sentences) if sentences else None


@fairness_check(
    "attribute_is_input",
    "A protected attribute is a model input",
    advice="Check that the model may lawfully use the attribute.",
)
def attribute_is_input(report: Report) -> Observation | None:
    """An attribute by which groups are compared is an input of the model. An `unused` rule can judge that."""
    if report.model["recorded"]:
        raise NotApplicable("The predictions are recorded, so the model’s inputs are not known.")
    given = {name: row["label"] for name, row in attributes_by_name(report).items() if row["model_input"]}
    if not given:
        return None
    subjects = dict.fromkeys(given, "This protected attribute is a model input.")
    return Observation("note", f"The model’s inputs include {listing(given.values())}.", subjects)


@fairness_check(
    "groups_left_out",
    "Some groups could not be compared",
    advice="Check that no {rows} of these groups were lost, and audit more {rows}.",
    evidence="fairness.groups",
)
def groups_left_out(report: Report) -> Observation | None:
    """An attribute's ratios and gaps do not cover all its groups, and so could hide a disparity.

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
                f"By {label}, the group {quoted(absent)} is in the reference data but not in the audited "
                "data."
            )
        elif left_out := attribute["uncompared_rows"]:
            sentences[name] = (
                f"By {label}, the ratios and gaps leave out {report.unit.count(left_out)} in groups that "
                "are too small to compare."
            )
        elif behind:
            ratio, group = min(behind, key=lambda each: each[0])
            sentences[name] = (
                f"By {label}, {quoted(group['group'])} has an impact ratio of {fixed(ratio, 2)}, but only "
                f"{report.unit.count(group['count'])}, which is too few to set the overall ratio."
            )
    return Observation("caution", " ".join(list(sentences.values())[:2]), sentences) if sentences else None


@fairness_check(
    "small_groups",
    "Some groups are small",
    about="explanation",
    advice="Audit more {rows}.",
    evidence="fairness.groups",
)
def small_groups(report: Report) -> Observation | None:
    """A group has fewer rows than `min_rows`, so that little can be said about it."""
    small = {name: row for name, row in attributes_by_name(report).items() if row["small_groups"]}
    total = sum(row["small_groups"] for row in small.values())
    record_statistic("Small groups", total, above=1, kind="count")
    if not small:
        return None
    options = report.results["fairness"].options
    size = f"under {report.unit.count(options['min_rows'])}"
    size += (
        f" and under {percent(NYC_SMALL_SHARE)} of the {report.unit.many}" if options["follows_nyc"] else ""
    )
    effect = (
        "The ratios and gaps leave such groups out"
        if options["exclude_small"]
        else "Such groups widen the intervals"
    )
    subjects = {
        name: f"Groups of {size}: {row['small_groups']} of {row['groups']}." for name, row in small.items()
    }
    message = f"{plural(total, 'group')} {'has' if total == 1 else 'have'} {size}. {effect}."
    return Observation("note", message, subjects)
