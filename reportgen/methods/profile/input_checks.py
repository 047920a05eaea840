"""Findings about what the model is given."""

from functools import partial

from reportgen.methods.profile import leakage_limit
from reportgen.methods.profile.tables import Feature, Leak
from reportgen.plugin import (
    Inconclusive,
    NotApplicable,
    Observation,
    Report,
    check,
    measured,
    record_statistic,
    rows,
)
from reportgen.plugin.wording import listing, percent, quoted, shortened

NOTABLE_SHARE = 0.01
FEWEST_FOR_IDS = 30
# The frameworks under which age is a protected attribute.
PROTECTING_AGE = {"regulation_b", "eu_ai_act"}

data_check = partial(check, section="data")


def _inputs(report: Report) -> list[Feature]:
    if report.model["recorded"]:
        raise NotApplicable("The predictions are recorded, so the model’s inputs are not known.")
    return [
        row for row in rows(report, Feature) if row["feature"] not in report.model.get("unused_columns", ())
    ]


def _title_for_one(report: Report, names: list[str], title: str) -> str:
    """A title that names the only feature concerned. With several, the check's own title stands."""
    return title.format(shortened(report.label(names[0]))) if len(names) == 1 else ""


@data_check(
    "constant_exposure_or_weight",
    "The exposure or the weight is constant",
    advice="Check that its data feed is not stuck. If it never varies, name reference data that shows this.",
)
def constant_exposure_or_weight(report: Report) -> Observation | None:
    """`data.exposure` or `data.weight` has one value in 95% of the rows or more, and that value in under 75%
    of the reference's. With no reference, an exposure has one value in every row."""
    columns = report.config["data"]
    if not (columns["exposure"] or columns["weight"]):
        raise NotApplicable("The config names no exposure and no weight.")
    sentences, unit = [], report.unit
    for role, seen in report.data.options["stuck_roles"].items():
        where = f"every {unit.one}" if seen["share"] == 1 else f"{percent(seen['share'])} of {unit.many}"
        before = seen["reference_share"]
        against = "" if before is None else f", against {percent(before)} in the reference data"
        sentences.append(
            f"The {role}, {report.label(columns[role])}, has the same value for {where}{against}."
        )
    if not sentences:
        return None
    effect = "If the feed is stuck, the totals and metrics in this report are wrong."
    return Observation("caution", " ".join([*sentences, effect]))


@data_check(
    "constant_features",
    "Some features are constant",
    advice="Check that the data feed is not stuck, and audit on data in which every feature varies.",
    evidence="data.features",
)
def constant_features(report: Report) -> Observation | None:
    """A feature has one value, or none, in every row, so the audit cannot show what the model does with it.
    It is a caution where the feature is missing throughout; and, if drift is not measured, where the model
    responds to it, as a feed may then be stuck. A part of the date, or one of several dummies, is a note."""
    if report.model["recorded"] and (
        empty := [row["feature"] for row in rows(report, Feature) if row["distinct"] == 1 and row["missing"]]
    ):
        message = (
            f"No {report.unit.one} has a value for {listing(map(report.label, empty))}, so the audit cannot "
            f"detect a fault related to {'these features' if empty[1:] else 'this feature'}."
        )
        subjects = dict.fromkeys(empty, f"It is missing for every {report.unit.one}.")
        return Observation(
            "caution", message, subjects, title=_title_for_one(report, empty, "{} is always missing")
        )
    constant = [row for row in _inputs(report) if row["distinct"] == 1]
    if not constant:
        return None
    empty = [row["feature"] for row in constant if row["missing"] > 0]
    stuck = [row["feature"] for row in constant if row["stuck"]]
    names = [row["feature"] for row in constant]
    blank = f" ({listing(map(report.label, empty))}: always missing)" if empty else ""
    message = (
        f"Every {report.unit.one} has the same value of {listing(map(report.label, names))}{blank}, so this "
        f"audit cannot show how the model responds to {'these features' if names[1:] else 'this feature'}."
    )
    if stuck:
        message += (
            f" If the feed of {listing(map(report.label, stuck))} is stuck, it could distort every "
            "prediction. Drift was not measured, so nothing shows whether the value used to vary."
        )
    return Observation(
        "caution" if empty or stuck else "note",
        message,
        dict.fromkeys(names, f"It is the same for every {report.unit.one}."),
        title=_title_for_one(report, names, "{} is always missing" if empty else "{} is constant"),
    )


@data_check(
    "likely_id",
    "A feature looks like an identifier",
    advice="Retrain the model without the identifier.",
    evidence="data.features",
)
def likely_id(report: Report) -> Observation | None:
    """Nearly every row has its own value of a feature, and that value is a text, a serial number, or a whole
    number in a column named like an id. A date or a count of days is not one."""
    names = [row["feature"] for row in _inputs(report) if row["like_an_id"]]
    if not names:
        if measured(report, "data.rows").value < FEWEST_FOR_IDS:
            raise Inconclusive(
                f"There are too few {report.unit.many} to tell an identifier from a measurement."
            )
        return None
    return Observation(
        "caution",
        f"Nearly every {report.unit.one} has its own value of {listing(map(report.label, names))}, as with a "
        f"serial number. What the model learned from it may not generalise to new {report.unit.many}.",
        dict.fromkeys(names, "It looks like an identifier."),
    )


def _compared_by(report: Report) -> list[str]:
    return list(report.config["methods"].get("fairness", {}).get("groups", ()))


def _is_among(column: str, names: list[str]) -> bool:
    """The one-hot columns of an attribute count as that attribute."""
    return any(f"{column}_".startswith(f"{name}_") for name in names)


def _attribute_names(report: Report, found: dict[str, str]) -> str:
    """The columns, each with the attribute that it gives unless its label says so."""

    def named(column: str) -> str:
        label = report.label(column)
        return label if found[column].split()[0] in label.lower() else f"{label} ({found[column]})"

    return listing(map(named, sorted(found, key=lambda name: found[name] == "age")), most=6)


@data_check(
    "sensitive_input",
    "A possible protected attribute is not tested for fairness",
    advice="Add each such attribute to methods.fairness.groups, and check that the model may use it.",
    evidence="data.features",
)
def sensitive_input(report: Report) -> Observation | None:
    """Judging by its name or categories, a feature is sex, race, marital status, religion, origin or the
    like, and no fairness group or `unused` rule names it. Age alone is a note, since it may be the
    age of a machine, unless the report maps Regulation B or the EU AI Act."""
    mentioned = [
        *_compared_by(report),
        *filter(None, (rule.get("unused") for rule in report.config["policy"])),
    ]
    found = {
        row["feature"]: attribute
        for row in _inputs(report)
        if (attribute := row["sensitive"]) and not _is_among(row["feature"], mentioned)
    }
    if not found:
        return None
    is_protected = set(found.values()) != {"age"} or PROTECTING_AGE & set(
        report.config["report"]["frameworks"]
    )

    return Observation(
        "caution" if is_protected else "note",
        f"The model is given {_attribute_names(report, found)}, and the audit does not test fairness by "
        f"{'these attributes' if len(found) > 1 else 'this attribute'}.",
        {name: f"It appears to give a person’s {attribute}." for name, attribute in found.items()},
    )


@data_check(
    "sensitive_column",
    "The data has a possible protected attribute that could be tested",
    advice="Add it to methods.fairness.groups, since groups can fare differently even if it is no input.",
)
def sensitive_column(report: Report) -> Observation | None:
    """Judging by its name, a column of the data is sex, race, age or the like. It is not known to be a model
    input, and no fairness group gives that attribute. This is always a note."""
    features = {row["feature"]: row["sensitive"] for row in rows(report, Feature)}
    columns = report.data.options["sensitive_columns"] | features
    compared = _compared_by(report)
    inputs = [] if report.model["recorded"] else [row["feature"] for row in _inputs(report)]
    # `sensitive_input` deals with the attributes that the model is given.
    covered = {None, *(columns.get(name) for name in (*compared, *inputs))}
    found = {
        name: str(attribute)
        for name, attribute in columns.items()
        if attribute not in covered and not _is_among(name, compared)
    }
    if not found:
        return None
    return Observation(
        "note",
        f"The data has {_attribute_names(report, found)}, and the audit does not test fairness by "
        f"{'these attributes' if len(found) > 1 else 'this attribute'}.",
        {name: f"It appears to give a person’s {attribute}." for name, attribute in found.items()},
    )


@data_check(
    "target_leak",
    "Possible target leakage",
    advice="Check that the feature is known before the outcome. If it is not, retrain the model without it.",
    evidence="data.leaks",
)
def target_leak(report: Report) -> Observation | None:
    """A single feature explains 95% of the target's variance, by leave-one-out R² (88% for a classifier, if
    no other feature comes near). Or one category, or the mere presence of a value, almost determines the
    outcome for many rows. Such a value is often recorded after the outcome, and will not be available when
    the model is used."""
    # With recorded scores, only `data.features` can say which columns the model was given.
    listed = report.config["data"]["features"] if report.model["recorded"] else None
    given = [row for row in rows(report, Feature) if row["feature"] in listed] if listed else _inputs(report)
    inputs = {row["feature"]: row for row in given}
    leaks = [row for row in rows(report, Leak) if row["feature"] in inputs]
    _record_leakage(report, given, leaks)
    if not leaks:
        if report.config["data"]["target"] is None:
            raise NotApplicable("The config names no target column.")
        if inputs and all(row["target_r2"] is None for row in inputs.values()):
            raise Inconclusive(f"Too few {report.unit.many} have an outcome, or all have the same outcome.")
        return None

    def seen(row: Leak) -> str:
        name = report.label(row["feature"])
        if row["part"] is None:
            return f"{name} alone explains {percent(row['r2'])} of the target’s variance."
        where = f"Where {name} {row['part']} ({report.unit.count(row['count'])})"
        if row["outcome"] is None:
            return f"{where}, it explains {percent(row['r2'])} of the target’s variance."
        regression = report.model["task"] == "regression"
        outcome = row["outcome"] if regression else quoted(report.class_name(row["outcome"]))
        return (
            f"{where}, the outcome is {outcome} in {percent(row['inside'])} of cases, against "
            f"{percent(row['outside'])} elsewhere."
        )

    leaks.sort(key=lambda row: (row["part"] is not None, -(row["r2"] or 0)))
    others = listing(report.label(row["feature"]) for row in leaks[1:])
    return Observation(
        "caution",
        seen(leaks[0]) + (f" There are also signs of leakage in {others}." if others else ""),
        {row["feature"]: seen(row) for row in leaks},
        title=_title_for_one(report, [row["feature"] for row in leaks], "Possible target leakage in {}"),
    )


def _record_leakage(report: Report, inputs: list[Feature], leaks: list[Leak]) -> None:
    every_r2 = [row["target_r2"] for row in rows(report, Feature)]
    limit = leakage_limit(every_r2, report.model["task"] != "regression")
    # In a regression, a leak's R² may be that of the target's ranks.
    leaking = {row["feature"]: row["r2"] for row in leaks if row["part"] is None}
    for row in inputs:
        if (name := row["feature"]) != report.config["data"]["exposure"]:
            r2 = leaking.get(name, row["target_r2"])
            record_statistic("Single-feature R²", r2, above=limit, subject=report.label(name))
    if any(r2 is not None for r2 in every_r2):
        record_statistic(
            "Values that determine the outcome", len(leaks) - len(leaking), above=1, kind="count"
        )


@data_check(
    "unseen_levels",
    "The data has categories unseen in training",
    advice="Check whether the categories are really new, and correct any misspelling at its source.",
    evidence="data.features",
)
def unseen_levels(report: Report) -> Observation | None:
    """Rows have a category that the model says it was not trained on. It is a caution from 1% of the rows."""
    inputs = _inputs(report)
    unseen = sorted((row for row in inputs if row["unseen_rows"]), key=lambda row: -(row["unseen"] or 0))
    most, subject = (unseen[0]["unseen_rows"], report.label(unseen[0]["feature"])) if unseen else (0, "")
    record_statistic("{Rows} with an unseen category", most, above=1, kind="count", subject=subject)
    if not unseen:
        if unknown := listing(report.label(row["feature"]) for row in inputs if row["unseen"] is None):
            raise NotApplicable(f"The model does not say which categories of {unknown} it was trained on.")
        return None

    def extent(row: Feature) -> str:
        example = "" if row["value_unseen"] is None else f", such as {quoted(row['value_unseen'])}"
        return report.unit.count(row["unseen_rows"]) + example

    places = listing((f"{report.label(row['feature'])} ({extent(row)})" for row in unseen), most=3)
    return Observation(
        "caution" if (unseen[0]["unseen"] or 0) >= NOTABLE_SHARE else "note",
        f"The model was not trained on some categories of {places}, so its predictions for these "
        f"{report.unit.many} may be unreliable.",
        {row["feature"]: f"Categories unseen in training: {extent(row)}." for row in unseen},
    )
