"""Findings about changes in the model: its identity, its features and their effects."""

from collections.abc import Callable
from dataclasses import replace

from reportgen.methods.changes import SIDES
from reportgen.methods.changes.guard import changes_check, record_count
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
    Importance,
    Input,
    Setting,
)
from reportgen.plugin import (
    Observation,
    Report,
    Severity,
)
from reportgen.plugin.wording import about, listing, percent, quoted, shortened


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
    record_count(f"Significantly {change} effects", sides, "feature")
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
    record_count("Features whose importance moved", sides, "feature")

    def say(rows: list[Importance]) -> str:
        ranked = sorted(rows, key=lambda row: -abs(row["now"] - row["before"]))
        moves = (
            f"from {percent(row['before'])} to {percent(row['now'])} for {report.label(row['feature'])}"
            for row in ranked
        )
        return f"the share of permutation importance went {listing(moves, most=3)}"

    return since(report, "caution", sides, say, "feature", side_name_with_model) if sides else None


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
