"""Findings about samples that are worth fewer rows than they have."""

from reportgen.methods.performance.purpose import performance_check
from reportgen.methods.performance.tables import ClassScores
from reportgen.plugin import Observation, Report, check, measured, rows
from reportgen.plugin.wording import about, count, listing, percent, plural, quoted


@performance_check(
    "few_outcomes",
    "Few rows of a class",
    tasks=("binary", "multiclass"),
    advice="Audit more rows, or a longer period.",
    evidence="performance.classes",
)
def few_outcomes(report: Report) -> Observation | None:
    """A class has under 30 rows. A caution where all the rows are of one class, else a note."""
    sizes = {quoted(report.class_name(row["output"])): row["count"] for row in rows(report, ClassScores)}
    present = [name for name, size in sizes.items() if size]
    if len(present) == 1:
        message = f"Every scored row is {present[0]}, so nothing shows that the model tells classes apart."
        return Observation("caution", message)
    few = [f"{name} has {plural(size, 'row')}" for name, size in sizes.items() if size < 30]
    return Observation("note", f"{listing(few)}: too few for precise figures.") if few else None


@check(
    "repeated_ids",
    "Ids repeat, but rows are taken as independent",
    section="data",
    advice="Name the column in data.cluster too, or remove the rows that are copies.",
)
def repeated_ids(report: Report) -> Observation | None:
    """Rows share a `data.id`, and the config names no `data.cluster`. It is a caution from 5% of the rows."""
    repeats = measured(report, "data.repeated_ids", "The config names no id.").value
    if not repeats or report.config["data"]["cluster"]:
        return None
    size = measured(report, "data.rows").value
    return Observation(
        "caution" if repeats >= 0.05 * size else "note",
        f"{count(repeats)} of {plural(size, 'row')} ({percent(repeats / size)}) repeat an earlier "
        f"{report.label(report.config['data']['id'])}. Such rows are seldom independent, so the intervals "
        "may be too narrow, and a rule may pass or fail by chance.",
    )


@check(
    "uneven_weights",
    "A few rows carry most of the weight",
    section="data",
    advice="Check the largest weights, and cap them if they are mistakes.",
)
def uneven_weights(report: Report) -> Observation | None:
    """By Kish's effective sample size, the weighted rows are worth under a fifth of their number. It is a
    caution where that is under 100 rows, or under a fiftieth."""
    worth = measured(report, "data.effective_rows", "The config names no weight.").value
    size = measured(report, "data.rows").value - report.data.options.get("weightless_rows", 0)
    if worth >= size / 5:
        return None
    return Observation(
        "caution" if worth < max(100, size / 50) else "note",
        f"The weights are so uneven that {plural(size, 'row')} tell as much as about {about(worth)} of equal "
        "weight would, so every figure rests on the heaviest.",
    )
