"""Findings about what the model is given."""

from functools import partial

from reportgen.methods.profile.tables import Feature, Leak
from reportgen.plugin import Inconclusive, NotApplicable, Observation, Report, check, measured, rows
from reportgen.plugin.wording import listing, percent, plural, quoted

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


@data_check(
    "constant_exposure_or_weight",
    "The exposure or the weight does not vary",
    advice="Check that the column is not stuck. If it never varies, name reference data that shows the same.",
)
def constant_exposure_or_weight(report: Report) -> Observation | None:
    """`data.exposure` or `data.weight` has one value in 95% of the rows or more, and that value in under 75%
    of the reference's. With no reference, an exposure has one value in every row."""
    columns = report.config["data"]
    if not (columns["exposure"] or columns["weight"]):
        raise NotApplicable("The config names no exposure and no weight.")
    sentences = []
    for role, seen in report.data.options["stuck_roles"].items():
        where = "every row" if seen["share"] == 1 else f"{percent(seen['share'])} of the rows"
        before = seen["reference_share"]
        against = "" if before is None else f", and that value in {percent(before)} of the reference’s rows"
        sentences.append(f"The {role}, {report.label(columns[role])}, has one value in {where}{against}.")
    if not sentences:
        return None
    effect = "If the feed is stuck, the totals and scores in this report are wrong."
    return Observation("caution", " ".join([*sentences, effect]))


@data_check(
    "constant_features",
    "Some inputs never vary",
    advice="Check that the feed is not stuck, and audit on rows in which it varies.",
    evidence="data.features",
)
def constant_features(report: Report) -> Observation | None:
    """A feature has one value, or none, in every row, so the audit cannot show what the model does with it.
    It is a caution where the feature is missing throughout; and, if drift is not measured, where the model
    responds to it, as a feed may then be stuck. A part of the date, or one of several dummies, is a note."""
    if report.model["recorded"] and (
        empty := [row["feature"] for row in rows(report, Feature) if row["distinct"] == 1 and row["missing"]]
    ):
        message = f"No row has a value for {listing(map(report.label, empty))}, so the audit cannot show a "
        message += f"fault that goes with {'them' if empty[1:] else 'it'}."
        return Observation("caution", message, dict.fromkeys(empty, "It is missing in every row."))
    constant = [row for row in _inputs(report) if row["distinct"] == 1]
    if not constant:
        return None
    empty = [row["feature"] for row in constant if row["missing"] > 0]
    stuck = [row["feature"] for row in constant if row["stuck"]]
    names = [row["feature"] for row in constant]
    blank = f" ({listing(map(report.label, empty))}: always missing)" if empty else ""
    message = (
        f"Every row has the same value of {listing(map(report.label, names))}{blank}, so this audit cannot "
        f"show how the model responds to {'them' if names[1:] else 'it'}."
    )
    if stuck:
        message += (
            f" If the feed of {listing(map(report.label, stuck))} is stuck, it could distort every "
            "prediction. Drift was not measured, so nothing shows whether the value used to vary."
        )
    return Observation(
        "caution" if empty or stuck else "note", message, dict.fromkeys(names, "It is the same in every row.")
    )


@data_check(
    "likely_id",
    "An input looks like an identifier",
    advice="Refit the model without it.",
    evidence="data.features",
)
def likely_id(report: Report) -> Observation | None:
    """Nearly every row has its own value of a feature, and that value is a text, a serial number, or a whole
    number in a column named like an id. A date or a count of days is not one."""
    names = [row["feature"] for row in _inputs(report) if row["like_an_id"]]
    if not names:
        if measured(report, "data.rows").value < FEWEST_FOR_IDS:
            raise Inconclusive("There are too few rows to tell an identifier from a measurement.")
        return None
    return Observation(
        "caution",
        f"Nearly every row has its own value of {listing(map(report.label, names))}, as with a row number; "
        "what the model learned from that may not carry over to new rows.",
        dict.fromkeys(names, "It looks like an identifier."),
    )


@data_check(
    "sensitive_input",
    "An input is a sensitive attribute that the audit does not examine",
    advice="Name it in methods.fairness.groups, and check that the model may use it.",
    evidence="data.features",
)
def sensitive_input(report: Report) -> Observation | None:
    """By its name or levels an input is sex, race, marital status, religion, origin or the like, and no
    fairness group, segment or `unused` rule names it. Age alone is a note, as machines have one too, unless
    the report maps Regulation B or the EU AI Act."""
    methods = report.config["methods"]
    mentioned = {
        *methods.get("fairness", {}).get("groups", ()),
        *methods.get("segments", {}).get("columns", ()),
        *(rule.get("unused") for rule in report.config["policy"]),
    }
    found = {
        row["feature"]: attribute
        for row in _inputs(report)
        if (attribute := row["sensitive"])
        # The one-hot columns of an attribute that is examined are covered by it.
        and not any(f"{row['feature']}_".startswith(f"{name}_") for name in filter(None, mentioned))
    }
    if not found:
        return None
    is_protected = set(found.values()) != {"age"} or PROTECTING_AGE & set(
        report.config["report"]["frameworks"]
    )

    def named(column: str) -> str:
        label = report.label(column)
        return label if found[column].split()[0] in label.lower() else f"{label} ({found[column]})"

    names = listing(map(named, sorted(found, key=lambda name: found[name] == "age")), most=6)
    return Observation(
        "caution" if is_protected else "note",
        f"The model is given {names}, and the audit does not compare groups by "
        f"{'them' if len(found) > 1 else 'it'}.",
        {name: f"It appears to give a person’s {attribute}." for name, attribute in found.items()},
    )


@data_check(
    "target_leak",
    "An input may give the answer away",
    advice="Check that it is known before the outcome is; if not, refit the model without it.",
    evidence="data.leaks",
)
def target_leak(report: Report) -> Observation | None:
    """One feature alone accounts for 95% of the target's variation on rows left out (88% for a classifier, if
    no other comes near); or one level, or the mere presence of a value, all but fixes the outcome for many
    rows. That is often a value recorded after the outcome, which will not be there when the model is used."""
    # With recorded scores, only `data.features` can say which columns the model was given.
    listed = report.config["data"]["features"] if report.model["recorded"] else None
    given = [row for row in rows(report, Feature) if row["feature"] in listed] if listed else _inputs(report)
    inputs = {row["feature"]: row for row in given}
    leaks = [row for row in rows(report, Leak) if row["feature"] in inputs]
    if not leaks:
        if report.config["data"]["target"] is None:
            raise NotApplicable("The config names no target column.")
        if inputs and all(row["target_r2"] is None for row in inputs.values()):
            raise Inconclusive("Too few rows have an outcome, or all have the same one.")
        return None

    def seen(row: Leak) -> str:
        name = report.label(row["feature"])
        if row["part"] is None:
            return f"{name} alone accounts for {percent(row['r2'])} of the outcome."
        where = f"Where {name} {row['part']} ({plural(row['count'], 'row')})"
        if row["outcome"] is None:
            return f"{where}, it accounts for {percent(row['r2'])} of the outcome."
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
        seen(leaks[0]) + (f" The like holds for {others}." if others else ""),
        {row["feature"]: seen(row) for row in leaks},
    )


@data_check(
    "unseen_levels",
    "The data has levels that the model never saw",
    advice="Check whether they are new kinds of case, and correct any misspelt level at its source.",
    evidence="data.features",
)
def unseen_levels(report: Report) -> Observation | None:
    """Rows hold a level that the model says it was not fitted on. It is a caution from 1% of the rows."""
    inputs = _inputs(report)
    unseen = sorted((row for row in inputs if row["unseen_rows"]), key=lambda row: -(row["unseen"] or 0))
    if not unseen:
        if unknown := listing(report.label(row["feature"]) for row in inputs if row["unseen"] is None):
            raise NotApplicable(f"The model does not say which levels of {unknown} it was fitted on.")
        return None

    def extent(row: Feature) -> str:
        example = "" if row["value_unseen"] is None else f", such as {quoted(row['value_unseen'])}"
        return plural(row["unseen_rows"], "row") + example

    places = listing((f"{report.label(row['feature'])} ({extent(row)})" for row in unseen), most=3)
    return Observation(
        "caution" if (unseen[0]["unseen"] or 0) >= NOTABLE_SHARE else "note",
        f"The model was not fitted on some levels of {places}, so it can only guess at them.",
        {row["feature"]: f"Levels that the model never saw: {extent(row)}." for row in unseen},
    )
