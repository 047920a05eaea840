"""Findings about how the data has moved from the reference."""

from typing import Any

from reportgen.catalogue.drift import LARGE_PSI, has_shifted
from reportgen.results import Report, records
from reportgen.review.check import Observation, check
from reportgen.wording import fixed, listing, number, percent, quoted

NEEDS = ("drift",)
Row = dict[str, Any]


def _rows(report: Report, table: str) -> list[Row]:
    return records(report.results["drift"].tables[table])


def _movement(row: Row) -> str:
    before, after = number(row["reference_mean"]), number(row["current_mean"])
    known = None not in (row["reference_mean"], row["current_mean"])
    return f"PSI {fixed(row['psi'], 2)}" + (
        f"; mean from {before} to {after}" if known and before != after else ""
    )


def _output(report: Report, subject: str) -> Row | None:
    return next(
        (row for row in _rows(report, "outputs") if row["subject"] == subject and has_shifted(row)), None
    )


@check("prediction_drift", "The predictions have shifted", section="drift", needs=NEEDS)
def prediction_drift(report: Report) -> Observation | None:
    """The predictions' PSI is 0.1 or more, beyond chance. Serious where it is surely 0.25 or more.

    Only a note where no input has shifted and the model fits the reference far better, since a model that
    has learnt its training rows by heart scores them unlike any others.
    """
    if (row := _output(report, "prediction")) is None:
        return None
    message = f"The model’s predictions are spread differently than on the reference data ({_movement(row)})"
    before, after = (sample["loss"] for sample in _rows(report, "samples"))
    learnt_by_heart = before is not None and after is not None and before < 2 / 3 * after
    if learnt_by_heart and not any(map(has_shifted, _rows(report, "features"))):
        cause = "no input has shifted: the likely cause is that the model was fitted closely to those rows"
        return Observation("note", f"{message}, but {cause}.")
    return Observation("serious" if row["psi_lower"] >= LARGE_PSI else "caution", f"{message}.")


@check("feature_drift", "Inputs have shifted", section="drift", needs=NEEDS)
def feature_drift(report: Report) -> Observation | None:
    """A feature's PSI is 0.1 or more, and beyond chance after allowing for the number of features.

    Serious where it is surely 0.25 or more, unless the feature has under 5% of the measured importance.
    """
    shifted = [row for row in _rows(report, "features") if has_shifted(row)]
    if not shifted:
        return None
    metrics = report.metrics

    def is_grave(row: Row) -> bool:
        share = metrics.get(f"importance.share.{row['feature']}")
        minor = share is not None and share.value is not None and share.value < 0.05
        return row["psi_lower"] >= LARGE_PSI and not minor

    shifted.sort(key=lambda row: not is_grave(row))
    names = listing(
        (f"{report.label(row['feature'])} (PSI {fixed(row['psi'], 2)})" for row in shifted), most=4
    )
    subjects = {
        row["feature"]: f"It has shifted from the reference data ({_movement(row)})." for row in shifted
    }
    message = f"The data differs from the reference in {names}, by more than chance can explain."
    return Observation("serious" if is_grave(shifted[0]) else "caution", message, subjects)


@check("target_drift", "The outcomes have shifted", section="drift", needs=NEEDS)
def target_drift(report: Report) -> Observation | None:
    """The target's PSI is 0.1 or more, beyond chance."""
    if (row := _output(report, "target")) is None:
        return None
    message = f"The true outcomes are spread differently than in the reference data ({_movement(row)})."
    return Observation("caution", message)


@check("missing_drift", "The share of missing values has changed", section="drift", needs=NEEDS)
def missing_drift(report: Report) -> Observation | None:
    """A feature's share of missing values has surely moved by 2 percentage points, and beyond chance."""
    moved = {
        row["feature"]: f"from {percent(row['reference_missing'], 1)} to {percent(row['current_missing'], 1)}"
        for row in sorted(_rows(report, "features"), key=lambda row: -abs(row["missing_change"]))
        if row["missing_beyond_chance"]
        and max(row["missing_change_lower"], -row["missing_change_upper"]) >= 0.02
    }
    if not moved:
        return None
    names = listing((f"{text} in {report.label(name)}" for name, text in moved.items()), most=3)
    subjects = {name: f"Its share of missing values went {text}." for name, text in moved.items()}
    return Observation("caution", f"The share of missing values went {names}.", subjects)


@check("new_levels", "New levels have appeared", section="drift", needs=NEEDS)
def new_levels(report: Report) -> Observation | None:
    """A feature has levels that the reference lacks.

    A note or, where their share is surely 1 point above twice what rare levels bring by chance, a caution.
    """
    rows = sorted(
        (row for row in _rows(report, "features") if row["new_levels"]), key=lambda row: -row["new_share"]
    )
    grave = [row for row in rows if row["new_share_lower"] >= 0.01 + 2 * row["expected_new_share"]]
    if not rows:
        return None
    levels = _rows(report, "new_levels")

    def share(row: Row) -> str:
        examples = [quoted(level["level"]) for level in levels if level["feature"] == row["feature"]][:2]
        return f"{percent(row['new_share'], 1)} of rows" + (
            f", such as {listing(examples)}" if examples else ""
        )

    names = listing((f"{report.label(row['feature'])} ({share(row)})" for row in grave or rows), most=3)
    subjects = {row["feature"]: f"Levels that the reference lacks cover {share(row)}." for row in rows}
    message = f"Levels that the reference data lacks appear in {names}."
    return Observation("caution" if grave else "note", message, subjects)
