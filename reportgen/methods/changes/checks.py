"""Findings about what changed since earlier runs."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import wraps
from typing import Any

from reportgen.methods.changes import SIDES, feed_checks, record_checks
from reportgen.methods.changes.sides import (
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
    tracking_of,
)
from reportgen.plugin import rows as table_rows
from reportgen.plugin.wording import about, distinct_texts, listing, percent, quoted

Observer = Callable[[Report], Observation | None]
MATERIAL_RISE = 0.05
NOT_PAIRED = (
    "Both runs scored the same rows, so a small difference in a score may be real, and only a paired test "
    "can tell. For that test, audit one model with the other as its challenger."
)
_OUTCOMES = {
    "pass": "passes",
    "fail": "fails",
    "inconclusive": "is inconclusive",
    "not_run": "could not be run",
    "waived": "is waived",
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


def _effects(
    report: Report,
    change: str,
    severities: tuple[Severity, Severity],
    verb: str,
    say: Callable[[Effect], str],
) -> Observation | None:
    """The effects with this change. The first of the `severities` applies where only the data has moved."""
    require_compared(report, "changed_effects", "the features' effects", "ale", "pdp")
    if not (sides := unless_rolled_back(report, Effect, lambda row: row["change"] == change)):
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
    return replace(since(report, severity, sides, clause, "feature", side_name_with_model), subjects=subjects)


@changes_check(
    "effect_reversed",
    "An effect has reversed",
    advice="Find out what changed in the model or its training data before the model is used.",
    evidence="changes.effects",
)
def effect_reversed(report: Report) -> Observation | None:
    """A feature's curve runs against the earlier run's, by more than sampling noise. Scores can hide this.

    It is serious unless the model is known to be the same, in which case the data has moved. After a
    return to the approved model, only the baseline counts.
    """
    verb = "reversed: what raised the prediction now lowers it"
    return _effects(report, "reversed", ("caution", "serious"), verb, lambda row: "this effect has reversed")


@changes_check(
    "verdict_changed",
    "A rule has another outcome",
    advice="Read the rule's evidence in both runs.",
    evidence="changes.verdicts",
    reads_verdicts=True,
)
def verdict_changed(report: Report) -> Observation | None:
    """A rule's outcome differs from the earlier run's. It is serious where the rule now fails the run."""
    if not any(verdict.section != "changes" for verdict in report.verdicts):
        raise NotApplicable("The policy has no rule, other than on changes, whose outcome could differ.")
    if not (sides := by_side(report, Outcome)):
        return None
    rows = [row for rows in sides.values() for row in rows]
    blocking = {verdict.id for verdict in report.verdicts if verdict.blocking}

    def say(rows: list[Outcome]) -> str:
        ranked = sorted(rows, key=lambda row: row["rule"] not in blocking)
        return listing((f"{quoted(row['rule'])} now {_OUTCOMES[row['now']]}" for row in ranked), most=3)

    if any(row["rule"] in blocking for row in rows):
        return since(report, "serious", sides, say, "rule")
    return since(
        report, "note" if all(row["now"] == "pass" for row in rows) else "caution", sides, say, "rule"
    )


@changes_check(
    "metrics_worsened",
    "The model scores worse than before",
    advice="Check whether the data or the model changed, and whether the fall persists.",
    evidence="changes.metrics",
)
def metrics_worsened(report: Report) -> Observation | None:
    """A performance or fairness metric is worse than in the earlier run, by more than sampling noise.

    It is only a note where errors grew in the target's unit while R² held, as in a busier season.
    """
    tracking = tracking_of(report)
    methods = (name.partition(".")[0] for name in tracking.scores)
    require_compared(report, "worse_metrics", "performance or fairness", *methods)
    scores = by_side(report, MetricChange, lambda row: tracking.is_score(row["metric"]))
    if all(row["change"] == "untested" for rows in scores.values() for row in rows):
        raise Inconclusive("The scores have no intervals, so a change cannot be told from noise.")
    # A cut-off that nobody chose says little of the model.
    ignored = (
        tracking.decisions if callable(tracking.lacks_threshold) and tracking.lacks_threshold(report) else ()
    )

    def counts(row: MetricChange) -> bool:
        return tracking.is_score(row["metric"]) and not row["metric"].startswith(ignored)

    if not (sides := by_side(report, MetricChange, lambda row: row["change"] == "worse" and counts(row))):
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
        return listing(map(move, rows[:2])) + (f", among {len(rows)} that worsened" if len(rows) > 2 else "")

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
    """The model's SHA-256, code or predictions are not those of the previous run, or of the baseline."""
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
    rehashed = any(row["before"] != row["now"] for rows in sides.values() for row in rows)
    evidence = (
        "its SHA-256 differs" if rehashed else "a module that it imports differs, or its predictions do"
    )
    return Observation(
        "caution",
        f"This is not the model of {names}: {evidence}.",
        against=tuple(SIDES[side] for side in sides),
    )


@changes_check(
    "effect_changed",
    "An effect has changed",
    advice="Ask the model's owner whether the new shape is intended.",
    evidence="changes.effects",
)
def effect_changed(report: Report) -> Observation | None:
    """A feature's curve differs in size or shape from the earlier run's, materially and beyond noise.

    It is only a note where the model is known to be the same: then the data has moved.
    """

    def say(row: Effect) -> str:
        return f"this curve has moved by about {about(row['gap'])}"

    return _effects(report, "changed", ("note", "caution"), "changed by more than sampling noise", say)


@changes_check(
    "importance_moved",
    "The model relies on other features",
    advice="Ask the model's owner why the model relies on other features.",
    evidence="changes.importance",
)
def importance_moved(report: Report) -> Observation | None:
    """A feature's share of the permutation importance moved by 10 points or more, beyond sampling noise."""
    require_compared(report, "moved_importances", "importance", "importance")
    sides = unless_rolled_back(report, Importance, lambda row: row["moved"])

    def say(rows: list[Importance]) -> str:
        ranked = sorted(rows, key=lambda row: -abs(row["now"] - row["before"]))
        moves = (
            f"from {percent(row['before'])} to {percent(row['now'])} for {report.label(row['feature'])}"
            for row in ranked
        )
        return f"the share of importance went {listing(moves, most=3)}"

    return since(report, "caution", sides, say, "feature", side_name_with_model) if sides else None


@changes_check(
    "inputs_degraded",
    "More values are missing or unknown",
    advice="Check the feed of these columns.",
    evidence="changes.metrics",
)
def inputs_degraded(report: Report) -> Observation | None:
    """A feature's share of missing values, or of unknown levels, rose by 5 points or more, beyond noise."""
    shares = tracking_of(report).unusable_shares

    def rose(row: MetricChange) -> bool:
        material = row["change"] == "worse" and row["now"] - row["before"] >= MATERIAL_RISE
        return material and row["metric"].startswith(shares)

    def say(rows: list[MetricChange]) -> str:
        moves = []
        for row in sorted(rows, key=lambda row: row["before"] - row["now"]):
            _, kind, feature = row["metric"].split(".", 2)
            what = "missing values" if kind == "missing" else "unknown levels"
            moves.append(
                f"{what} in {report.label(feature)} rose from {percent(row['before'])} to "
                f"{percent(row['now'])}"
            )
        return listing(moves, most=3)

    if not by_side(report, MetricChange, lambda row: row["metric"].startswith(shares)):
        raise Inconclusive("The runs have no feature in common whose missing values were counted.")
    sides = by_side(report, MetricChange, rose)
    return since(report, "caution", sides, say, "metric") if sides else None


@changes_check(
    "features_changed",
    "The model's features or classes differ",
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
    "The audit's settings differ",
    advice="Confirm that the change was agreed.",
    evidence="changes.settings",
)
def config_changed(report: Report) -> Observation | None:
    """A setting differs from the earlier run's. It needs a look where it is a rule, or a plug-in's code."""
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
