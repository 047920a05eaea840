"""Findings about samples that are worth fewer rows than they have."""

from reportgen.methods.performance.purpose import performance_check
from reportgen.methods.performance.tables import ClassScores
from reportgen.plugin import Observation, Report, check, measured, record_statistic, rows
from reportgen.plugin.wording import about, count, listing, percent, quoted

FEWEST_OF_A_CLASS = 30
LEAST_EFFECTIVE_SHARE = 0.2


@performance_check(
    "few_outcomes",
    "Small sample of a class",
    tasks=("binary", "multiclass"),
    advice="Audit more {rows}, or a longer period.",
    evidence="performance.classes",
)
def few_outcomes(report: Report) -> Observation | None:
    """A class has under 30 rows. It is a caution where all the rows are of one class, and else a note."""
    unit = report.unit
    sizes = {quoted(report.class_name(row["output"])): row["count"] for row in rows(report, ClassScores)}
    record_statistic(
        "Size of the smallest class", min(sizes.values()), below=FEWEST_OF_A_CLASS - 1, kind="count"
    )
    present = [name for name, size in sizes.items() if size]
    if len(present) == 1:
        message = (
            f"Every scored {unit.one} has the outcome {present[0]}, so discrimination cannot be measured."
        )
        return Observation("caution", message)
    few = [f"{name} has {unit.count(size)}" for name, size in sizes.items() if size < FEWEST_OF_A_CLASS]
    return Observation("note", f"{listing(few)}: too few for precise estimates.") if few else None


@check(
    "repeated_ids",
    "Repeated ids are treated as independent",
    section="data",
    advice="Name the column in data.cluster too, or remove the duplicates.",
)
def repeated_ids(report: Report) -> Observation | None:
    """Rows share a `data.id`, and the config names no `data.cluster`. It is a caution from 5% of the rows."""
    repeats = measured(report, "data.repeated_ids", "The config names no id.").value
    if report.config["data"]["cluster"]:
        return None
    record_statistic("Repeated ids", repeats, above=1, kind="count")
    if not repeats:
        return None
    size, unit = measured(report, "data.rows").value, report.unit
    return Observation(
        "caution" if repeats >= 0.05 * size else "note",
        f"{count(repeats)} of {unit.count(size)} ({percent(repeats / size)}) repeat an earlier "
        f"{report.label(report.config['data']['id'])}. Such {unit.many} are seldom independent, so the "
        "confidence intervals may be too narrow, and a rule may pass or fail by chance.",
    )


@check(
    "uneven_weights",
    "A few {rows} carry most of the weight",
    section="data",
    advice="Check the largest weights, and cap them if they are mistakes.",
)
def uneven_weights(report: Report) -> Observation | None:
    """Kish's effective sample size is under a fifth of the number of rows. It is a caution where the
    effective sample size is under 100, or under a fiftieth of the rows."""
    worth = measured(report, "data.effective_rows", "The config names no weight.").value
    size = measured(report, "data.rows").value - report.data.options.get("weightless_rows", 0)
    share = worth / size if size else 1.0
    record_statistic("Relative effective sample size", share, below=LEAST_EFFECTIVE_SHARE, kind="percent")
    if share >= LEAST_EFFECTIVE_SHARE:
        return None
    return Observation(
        "caution" if worth < max(100, size / 50) else "note",
        f"The weights are so uneven that {report.unit.count(size)} have an effective sample size of about "
        f"{about(worth)}, so every estimate depends mainly on the most heavily weighted {report.unit.many}.",
    )
