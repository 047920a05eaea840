"""Findings about what changed since earlier runs."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import wraps
from typing import Any

from reportgen.methods.changes import SIDES, feed_checks, record_checks
from reportgen.methods.changes.sides import (
    Row,
    by_side,
    only_data_moved,
    require_compared,
    rolled_back,
    side_name,
    side_name_with_model,
    since,
    unless_rolled_back,
)
from reportgen.methods.changes.tables import (
    ClassChange,
    Effect,
    Feature,
    Gap,
    Importance,
    Input,
    MetricChange,
    Outcome,
    Setting,
)
from reportgen.plugin import (
    Inconclusive,
    Metric,
    NotApplicable,
    Observation,
    Report,
    Severity,
    metric_label,
    record_statistic,
    tracking_of,
)
from reportgen.plugin import rows as table_rows
from reportgen.plugin.wording import about, distinct_texts, listing, percent, quoted, shortened

Observer = Callable[[Report], Observation | None]
MATERIAL_RISE = 0.05
NOT_PAIRED = (
    "Both runs scored the same data, so a small difference in a metric may be real, and only a paired test "
    "can tell. For that test, audit one model with the other as its challenger."
)
# What is said of one rule, and of several.
_OUTCOMES = {
    "pass": ("now passes", "now pass"),
    "fail": ("now fails", "now fail"),
    "inconclusive": ("is now inconclusive", "are now inconclusive"),
    "not_run": ("can no longer be tested", "can no longer be tested"),
    "waived": ("is now waived", "are now waived"),
}


def changes_check(code: str, title: str, **scope: Any) -> Callable[[Observer], Any]:
    """A check on the comparison. It gives no all-clear while the baseline is lost."""

    def declare(observe: Observer) -> Any:
        @wraps(observe)
        def guarded(report: Report) -> Observation | None:
            # A baseline that was not compared has a gap only if it is lost.
            gaps = [row for row in table_rows(report, Gap, optional=True) if row["against"] == "baseline"]
            if not gaps or report.changes.metrics["baseline.compared"] == Metric(1):
                return observe(report)
            with suppress(Inconclusive):
                if seen := observe(report):
                    return seen
            raise NotApplicable(gaps[0]["reason"])

        return record_checks.record_check(code, title, **scope)(guarded)

    return declare


def _record_count(statistic: str, sides: dict[str, list[Row]], key: str) -> None:
    """Record how many things differ. One that differs from both earlier runs counts once."""
    differing = {row[key] for rows in sides.values() for row in rows}
    record_statistic(statistic, len(differing), above=1, kind="count")


def _effects(
    report: Report,
    change: str,
    severities: tuple[Severity, Severity],
    verb: str,
    say: Callable[[Effect], str],
) -> Observation | None:
    """The effects with this change. The first of the `severities` applies where only the data has moved."""
    require_compared(report, "changed_effects", "the features' effects", "ale", "pdp")
    sides = unless_rolled_back(report, Effect, lambda row: row["change"] == change)
    _record_count(f"Significantly {change} effects", sides, "feature")
    if not sides:
        return None

    def clause(rows: list[Effect]) -> str:
        names = listing(report.label(row["feature"]) for row in rows)
        return (
            f"the effect of {names} has {verb}" if len(rows) == 1 else f"the effects of {names} have {verb}"
        )

    subjects = {
        row["feature"]: f"Since {side_name(report, side)}, {say(row)}."
        for side, rows in reversed(sides.items())
        for row in rows
    }
    severity = severities[0] if only_data_moved(report, sides) else severities[1]
    only, *others = subjects
    title = f"The effect of {shortened(report.label(only))} has {change}"
    return replace(
        since(report, severity, sides, clause, "feature", side_name_with_model),
        subjects=subjects,
        title=f"The effects of {len(subjects):,} features have {change}" if others else title,
    )


@changes_check(
    "effect_reversed",
    "A feature effect has reversed",
    advice="Find out what changed in the model or its training data before the model is used.",
    evidence="changes.effects",
)
def effect_reversed(report: Report) -> Observation | None:
    """A feature's curve runs in the opposite direction to the earlier run's, by a statistically significant
    amount. Performance metrics can hide this.

    It is serious unless the model is known to be the same, in which case the data has drifted. After a
    return to the approved model, only the baseline counts.
    """
    verb = "reversed: what raised the prediction now lowers it"
    return _effects(report, "reversed", ("caution", "serious"), verb, lambda row: "this effect has reversed")


@changes_check(
    "verdict_changed",
    "A rule’s result has changed",
    advice="Read the rule's evidence in both runs.",
    evidence="changes.verdicts",
    reads_verdicts=True,
)
def verdict_changed(report: Report) -> Observation | None:
    """A rule's result differs from the earlier run's. It is serious where the rule now fails the run."""
    if not any(verdict.section != "changes" for verdict in report.verdicts):
        raise NotApplicable("The policy has no rule, other than on changes, whose result could differ.")
    if not (sides := by_side(report, Outcome)):
        return None
    rows = [row for rows in sides.values() for row in rows]
    blocking = {verdict.id for verdict in report.verdicts if verdict.blocking}

    def say(rows: list[Outcome]) -> str:
        ranked = sorted(rows, key=lambda row: row["rule"] not in blocking)
        return listing((f"{quoted(row['rule'])} {_OUTCOMES[row['now']][0]}" for row in ranked), most=3)

    # The title names the changes that set the severity.
    gravest: list[tuple[Severity, dict[str, str]]] = [
        ("serious", {row["rule"]: row["now"] for row in rows if row["rule"] in blocking}),
        ("caution", {row["rule"]: row["now"] for row in rows if row["now"] != "pass"}),
        ("note", {row["rule"]: row["now"] for row in rows}),
    ]
    severity, outcomes = next(pair for pair in gravest if pair[1])
    return replace(since(report, severity, sides, say, "rule"), title=_rules_title(outcomes))


def _rules_title(outcomes: dict[str, str]) -> str:
    """Such as "Rule “stable” now fails" or "3 rules now fail", from each rule's present outcome."""
    outcome, *other_outcomes = set(outcomes.values())
    if other_outcomes:
        return "The results of several rules have changed"
    if len(outcomes) > 1:
        return f"{len(outcomes):,} rules {_OUTCOMES[outcome][1]}"
    return f"Rule {quoted(shortened(next(iter(outcomes))))} {_OUTCOMES[outcome][0]}"


@changes_check(
    "metrics_worsened",
    "Metrics have deteriorated since an earlier run",
    advice="Check whether the data or the model changed, and whether the deterioration persists.",
    evidence="changes.metrics",
)
def metrics_worsened(report: Report) -> Observation | None:
    """A performance or fairness metric is worse than in the earlier run, by a statistically significant
    amount.

    It is only a note where errors grew in the target's unit while R² held, as in a busier season.
    """
    tracking = tracking_of(report)
    methods = (name.partition(".")[0] for name in tracking.scores)
    require_compared(report, "worse_metrics", "performance or fairness", *methods)
    scores = by_side(report, MetricChange, lambda row: tracking.is_score(row["metric"]))
    if all(row["change"] == "untested" for rows in scores.values() for row in rows):
        raise Inconclusive("The metrics have no confidence intervals, so a change cannot be tested.")
    # A cut-off that nobody chose says little of the model.
    ignored = (
        tracking.decisions if callable(tracking.lacks_threshold) and tracking.lacks_threshold(report) else ()
    )

    def counts(row: MetricChange) -> bool:
        return tracking.is_score(row["metric"]) and not row["metric"].startswith(ignored)

    sides = by_side(report, MetricChange, lambda row: row["change"] == "worse" and counts(row))
    _record_count("Significantly worse metrics", sides, "metric")
    if not sides:
        if by_side(report, MetricChange, lambda row: row["change"] == "maybe_worse" and counts(row)):
            raise Inconclusive(NOT_PAIRED)
        return None

    def of_scale(row: MetricChange) -> bool:
        r2 = report.changes.metrics.get(f"{row['against']}.difference.performance.r2")
        held = r2 is not None and r2.value is not None and r2.value >= 0
        return held and row["metric"] in ("performance.rmse", "performance.mae")

    def move(row: MetricChange) -> str:
        before, now = distinct_texts([row["before"], row["now"]])
        return f"{metric_label(report, row['metric'])} went from {before} to {now}"

    def say(rows: list[MetricChange]) -> str:
        return listing(map(move, rows[:2])) + (
            f", among {len(rows)} metrics that worsened" if len(rows) > 2 else ""
        )

    seen = since(report, "caution", sides, say, "metric")
    if all(of_scale(row) for rows in sides.values() for row in rows):
        message = f"{seen.message} R² did not fall, so the target itself now varies more."
        return replace(seen, severity="note", message=message)
    return seen


@changes_check(
    "model_replaced",
    "The model was replaced",
    advice="Confirm that the change was authorised, and review the new model.",
    evidence="changes.inputs",
)
def model_replaced(report: Report) -> Observation | None:
    """The model's SHA-256, code or predictions are not those of the previous run, or of the baseline. A model
    with no hash, as with recorded predictions, is also replaced when `model.version` changes."""
    require_compared(report, "model_changed", "the model's identity")
    if not (sides := by_side(report, Input, lambda row: row["input"] == "model" and row["changed"])):
        return None
    names = " or ".join(side_name(report, side) for side in sides)
    if rolled_back(report):
        return Observation(
            "note",
            f"The model is the approved one again, and not that of {names}. So effects and importance are "
            "judged against the approved baseline alone.",
        )
    evidence = "a module that it imports differs, or its predictions do"
    if any(row["before"] != row["now"] for rows in sides.values() for row in rows):
        evidence = "its SHA-256 differs"
    elif sides.keys() & by_side(report, Setting, lambda row: row["key"] == "model.version").keys():
        evidence = "its stated version differs"
    return Observation(
        "caution",
        f"This is not the model of {names}: {evidence}.",
        against=tuple(SIDES[side] for side in sides),
    )


@changes_check(
    "effect_changed",
    "A feature effect has changed",
    advice="Ask the model's owner whether the new shape is intended.",
    evidence="changes.effects",
)
def effect_changed(report: Report) -> Observation | None:
    """A feature's curve differs in size or shape from the earlier run's, by a material and statistically
    significant amount.

    It is only a note where the model is known to be the same: then the data has drifted.
    """

    def say(row: Effect) -> str:
        return f"this curve has moved by about {about(row['gap'])}"

    return _effects(
        report, "changed", ("note", "caution"), "changed by a statistically significant amount", say
    )


@changes_check(
    "importance_moved",
    "Feature importance has changed",
    advice="Ask the model's owner why the model now relies on different features.",
    evidence="changes.importance",
)
def importance_moved(report: Report) -> Observation | None:
    """A feature's share of the permutation importance moved by 10 percentage points or more, and the
    change is statistically significant."""
    require_compared(report, "moved_importances", "importance", "importance")
    sides = unless_rolled_back(report, Importance, lambda row: row["moved"])
    _record_count("Features whose importance moved", sides, "feature")

    def say(rows: list[Importance]) -> str:
        ranked = sorted(rows, key=lambda row: -abs(row["now"] - row["before"]))
        moves = (
            f"from {percent(row['before'])} to {percent(row['now'])} for {report.label(row['feature'])}"
            for row in ranked
        )
        return f"the share of permutation importance went {listing(moves, most=3)}"

    return since(report, "caution", sides, say, "feature", side_name_with_model) if sides else None


@changes_check(
    "inputs_degraded",
    "Missing values or unseen categories have increased",
    advice="Check the data feed of these features.",
    evidence="changes.metrics",
)
def inputs_degraded(report: Report) -> Observation | None:
    """A feature's share of missing values, or of unseen categories, rose by 5 percentage points or more, and
    the rise is statistically significant."""
    shares = tracking_of(report).unusable_shares

    def rose(row: MetricChange) -> bool:
        material = row["change"] == "worse" and row["now"] - row["before"] >= MATERIAL_RISE
        return material and row["metric"].startswith(shares)

    def say(rows: list[MetricChange]) -> str:
        moves = []
        for row in sorted(rows, key=lambda row: row["before"] - row["now"]):
            _, kind, feature = row["metric"].split(".", 2)
            what = "missing values" if kind == "missing" else "unseen categories"
            moves.append(
                f"{what} in {report.label(feature)} rose from {percent(row['before'])} to "
                f"{percent(row['now'])}"
            )
        return listing(moves, most=3)

    if not (compared := by_side(report, MetricChange, lambda row: row["metric"].startswith(shares))):
        raise Inconclusive("The runs have no feature in common whose missing values were counted.")
    for row in (row for rows in compared.values() for row in rows):
        rise = row["now"] - row["before"]
        subject = report.label(row["metric"].split(".", 2)[2]) if rise else ""
        record_statistic(
            "Rise in share missing or unseen", rise, above=MATERIAL_RISE, kind="points", subject=subject
        )
    sides = by_side(report, MetricChange, rose)
    return since(report, "caution", sides, say, "metric") if sides else None


@changes_check(
    "features_changed",
    "The model's features or classes have changed",
    advice="Confirm that the change is intended and documented.",
    evidence="changes.features",
)
def features_changed(report: Report) -> Observation | None:
    """A feature or a class was added or removed since the earlier run, or a feature changed kind."""
    sides: dict[str, list[dict[str, str]]] = {}
    for side, features in by_side(report, Feature).items():
        sides[side] = [{"text": f"{report.label(row['feature'])} {_fate(row)}"} for row in features]
    for side, classes in by_side(report, ClassChange).items():
        texts = (f"the class {quoted(report.class_name(row['class']))} {_fate(row)}" for row in classes)
        sides.setdefault(side, []).extend({"text": text} for text in texts)
    seen = since(report, "caution", sides, lambda rows: listing(row["text"] for row in rows), "text")
    return seen if sides else None


def _fate(row: Feature | ClassChange) -> str:
    if row["now"] is None:
        return "was removed"
    return "was added" if row["before"] is None else f"became {row['now']}"


@changes_check(
    "config_changed",
    "The audit's settings have changed",
    advice="Confirm that the change was agreed.",
    evidence="changes.settings",
)
def config_changed(report: Report) -> Observation | None:
    """A setting differs from the earlier run's. It is a caution for a rule, or a plug-in's code."""
    if not (sides := by_side(report, Setting)):
        return None
    policy = any(row["key"].startswith(("policy.", "plugin.")) for rows in sides.values() for row in rows)
    return since(report, "caution" if policy else "note", sides, _settings_text, "key")


def _settings_text(rows: list[Setting]) -> str:
    """The rules first, each once, and then the other keys."""
    rules: dict[str, dict[str, None]] = {"removed": {}, "changed": {}, "added": {}}
    for row in rows:
        if row["rule"] is not None:
            whole = row["key"] == f"policy.{row['rule']}"
            fate = "changed" if not whole else "added" if row["before"] is None else "removed"
            rules[fate][quoted(row["rule"])] = None
    clauses = [
        f"the rule {listing(names)} was {fate}"
        if len(names) == 1
        else f"the rules {listing(names, 5)} were {fate}"
        for fate, names in rules.items()
        if names
    ]
    if keys := [row["key"] for row in rows if row["rule"] is None]:
        clauses.append(f"{listing(keys)} changed")
    return "; ".join(clauses)


# The registry finds these here, and ranks them after those above.
earlier_run_damaged = record_checks.earlier_run_damaged
issue_overdue = record_checks.issue_overdue
sign_off_lost = record_checks.sign_off_lost
model_rejected = record_checks.model_rejected
series_unclear = record_checks.series_unclear
data_repeated = feed_checks.data_repeated
rows_fell = feed_checks.rows_fell
