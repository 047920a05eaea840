"""The section on the audited data, and the appendix of its features."""

from dataclasses import dataclass

from reportgen.methods.profile.tables import Feature, Leak, Outcome, Repeats, SharedIds, Suspect, by_chance
from reportgen.plugin import (
    COUNT,
    PERCENT,
    Cell,
    Column,
    Metric,
    NumberFormat,
    Report,
    Row,
    Table,
    Text,
    measured,
    rows,
)
from reportgen.plugin.wording import distinct_texts, percent, plural, value_text

# A longer table of features goes to an appendix.
MOST_IN_BODY = 6
MOST_TABULATED = 100
MOST_AS_EVIDENCE = 12
# The findings whose evidence is the table of features, with the mark that a row then gets.
MARKS = {"likely_id": "Identifier", "sensitive_input": "Sensitive", "unseen_levels": "Unseen categories"}
# For each measure of repeats, the finding that it is evidence for, and its row's title.
REPEATS = {
    "duplicate_rows": ("duplicate_rows", "repeat an earlier {row}"),
    "renumbered_rows": ("duplicate_rows", "repeat an earlier {row}, except for the id"),
    "shared_rows": ("shared_rows", "are also in the reference data"),
}
SUSPECTS = {
    "code": "Missing-value code",
    "unit": "Wrong unit",
    "outside": "Far outside the reference range",
    "outlier": "Outliers",
}
# The subjects of each finding, by its code.
Subjects = dict[str, dict[str, str]]


@dataclass(frozen=True)
class DataView:
    # That of a regression's target, of the positive class, or of the class most often chosen.
    outcome: Outcome
    # The rows that have an outcome, and those of them in that class. The latter is None with weights.
    labelled: int
    in_class: int | None
    # The columns that an `unused` rule names and that the model is not given.
    non_inputs: list[str]
    features: int
    numeric: int
    categorical: int
    incomplete: int
    table: Table
    in_appendix: bool
    suspects: Table
    leaks: Table
    repeats: Table


def build(report: Report) -> DataView:
    found = {finding.code: finding.subjects for finding in report.findings}
    features, outcomes = rows(report, Feature), rows(report, Outcome)
    if report.model["task"] == "binary":
        outcomes = [row for row in outcomes if row["output"] == report.model["outputs"][0]]
    numeric = sum(row["kind"] == "numeric" for row in features)
    outcome = max(outcomes, key=lambda row: row["predicted"])
    unlabelled = report.data.metrics.get("unlabelled_rows", Metric(0)).value or 0
    labelled = int(measured(report, "data.rows").value - unlabelled)
    share = None if report.config["data"]["weight"] else outcome["observed"]
    barred = list(dict.fromkeys(filter(None, (rule.get("unused") for rule in report.config["policy"]))))
    return DataView(
        outcome=outcome,
        labelled=labelled,
        in_class=round(share * labelled) if report.model["task"] == "binary" and share is not None else None,
        non_inputs=[]
        if report.model["recorded"]
        else [name for name in barred if name not in report.features],
        features=len(features),
        numeric=numeric,
        categorical=len(features) - numeric,
        incomplete=sum(row["missing"] > 0 for row in features),
        table=_feature_table(report, features, found, barred),
        in_appendix=len(features) > MOST_IN_BODY,
        suspects=_suspect_table(report, found),
        leaks=_leak_table(report, found),
        repeats=_repeat_table(report, found),
    )


def _feature_table(report: Report, features: list[Feature], found: Subjects, barred: list[str]) -> Table:
    def marks(name: str) -> list[Text]:
        return [Text(mark, "caution") for code, mark in MARKS.items() if name in found.get(code, ())]

    if len(features) > MOST_TABULATED:
        ranking = report.tables["importance.features"]["feature"] if report.ok("importance") else ()
        rank = {name: at for at, name in enumerate(ranking)}
        # A rule's link needs a row to lead to.
        rank |= dict.fromkeys(barred, -1)
        features = sorted(
            features,
            key=lambda row: (
                not (marks(row["feature"]) or row["feature"] in barred),
                rank.get(row["feature"], len(rank)),
            ),
        )
    places, lines = ("data.features", "data.missing", "data.unseen"), []
    for row in features[:MOST_TABULATED]:
        name, label = row["feature"], report.label(row["feature"])
        title = Cell.of(label, Text(name, "muted") if name != label else None, *marks(name))
        missing = Cell.of(row["missing"], shown_as=None if row["missing"] else "none")
        lines.append(Row.of(title, *_values(row), missing, evidence=[f"{place}.{name}" for place in places]))
    columns = [
        *map(Column, ("Feature", "Values", "Median or mode")),
        Column("Missing", format=NumberFormat("percent", 0)),
    ]
    return Table(columns, lines, places)


def _values(row: Feature) -> tuple[str, str]:
    """A feature's range or number of categories, and its typical value: as text, since units differ."""
    if row["identifying"]:
        return "withheld, as they identify people", "–"
    if row["kind"] != "numeric":
        share = row["commonest_share"]
        typical = "–" if share is None else f"{value_text(row['value_commonest'])} ({percent(share)})"
        return plural(row["distinct"] - bool(row["missing"]), "category", "categories"), typical
    infinite = f"; infinite in {percent(row['infinite'])}" if row["infinite"] else ""
    if row["median"] is None:
        return f"–{infinite}", "–"
    low, median, high = distinct_texts([row["minimum"], row["median"], row["maximum"]], digits=4)
    return (f"only {low}" if row["minimum"] == row["maximum"] else f"{low} to {high}") + infinite, median


def _suspect_table(report: Report, found: Subjects) -> Table:
    suspects = [row for row in rows(report, Suspect) if row["column"] in found.get("suspect_values", ())]
    is_compared = any(row["reference_share"] is not None for row in suspects)
    return Table.of(
        sorted(suspects, key=lambda row: -row["share"])[:MOST_AS_EVIDENCE],
        Column.feature(report, "column", "Column"),
        Column("Looks like", lambda row: SUSPECTS[row["kind"]]),
        Column(
            "Value",
            lambda row: "withheld" if row["value"] is None else row["value"],
            NumberFormat("value", digits=12),
        ),
        Column("Usual value", "usual", NumberFormat("value")),
        Column(report.unit.heading, "count", COUNT),
        Column("Share", "share", PERCENT),
        Column("Reference share", "reference_share", PERCENT) if is_compared else None,
        evidence=["data.suspects"],
    )


def _leak_table(report: Report, found: Subjects) -> Table:
    leaks = [row for row in rows(report, Leak) if row["feature"] in found.get("target_leak", ())]
    return Table.of(
        leaks[:MOST_AS_EVIDENCE],
        Column.feature(report),
        Column("Where it", lambda row: row["part"] or "has any value"),
        Column("Outcome", lambda row: report.class_name(row["outcome"]) or "–"),
        Column(report.unit.heading, "count", COUNT),
        Column("Share there", "inside", PERCENT),
        Column("Share elsewhere", "outside", PERCENT),
        Column("R²", "r2", NumberFormat(decimals=3)),
        evidence=["data.leaks"],
    )


def _repeat_table(report: Report, found: Subjects) -> Table:
    audited, lines = measured(report, "data.rows").value, []
    for ids in rows(report, SharedIds):
        if ids["column"] in found.get("shared_ids", ()):
            title = f"share their {report.label(ids['column'])} with the reference data"
            lines.append(Row.of(title, ids["rows"], ids["rows"] / audited, None))
    for row in rows(report, Repeats):
        code, title = REPEATS[row["measure"]]
        if code in found:
            lines.append(Row.of(report.unit.fill(title), row["rows"], row["rows"] / audited, by_chance(row)))
    columns = [
        Column(f"Audited {report.unit.many} that"),
        Column(report.unit.heading, format=COUNT),
        Column("Share", format=PERCENT),
        Column("Expected by chance", format=COUNT),
    ]
    return Table(
        columns, lines, ("data.repeats", "data.shared_ids", "data.duplicate_rows", "data.shared_rows")
    )
