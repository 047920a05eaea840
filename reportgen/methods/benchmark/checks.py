"""The finding that a benchmark outperforms the model."""

from reportgen.methods.benchmark import NAMES
from reportgen.methods.benchmark.comparison import Comparison
from reportgen.methods.benchmark.tables import Lead
from reportgen.plugin import (
    Inconclusive,
    Observation,
    Report,
    Severity,
    check,
    measured,
    record_statistic,
    rows,
)
from reportgen.plugin.wording import distinct_texts, listing, percent

# Shares of the model's loss.
NOTABLE_GAIN, LARGE_GAIN, GROSS_GAIN, SMALLEST_GAIN = 0.03, 0.10, 0.50, 0.01
# A comparison that cannot rule out this gain has shown nothing.
UNSEEN_GAIN = 0.25
# Shares of the benchmark's improvement on the naive baseline.
TRIVIAL_SKILL, NOTABLE_SKILL, LARGE_SKILL = 0.001, 0.10, 0.40


@check(
    "benchmark_better",
    "A benchmark outperforms the model",
    section="benchmark",
    needs=("benchmark",),
    advice="Review how the model was fitted, and whether its features are prepared alike in production.",
    evidence="benchmark.models",
)
def benchmark_better(report: Report) -> Observation | None:
    """A penalised linear model or a gradient boosting model, fitted on the reference data, has a
    significantly lower loss on the audited rows. Its lead is judged as a share of the model's loss (the loss
    reduction) and, for outcomes that are hard to predict, as the share of its improvement on the naive
    baseline that the model misses. It is a note from a reduction of 3%, or with 10% missed. It is a caution
    from a reduction of 10% that is significantly over 5%, unless under 0.1% is missed; or with 40% missed,
    where the reduction is at least 1% and its lower limit is over a third of its estimate. It is serious
    where the reduction is significantly over 50% and 10% is missed, if the model or `data.features` lists the
    model's inputs. It is only a note unless the benchmark also significantly beats the naive baseline."""
    comparison, unit = Comparison.of(report), report.unit
    record_statistic("Loss reduction", comparison.gain, above=NOTABLE_GAIN, kind="percent")
    if comparison.is_beyond_chance and comparison.beats_constant(comparison.best):
        name = "Share of the benchmark’s lead over the baseline that the model lacks"
        record_statistic(name, comparison.skill_missed, above=NOTABLE_SKILL, kind="percent")
    if (severity := severity_of(comparison)) is None:
        gain = measured(report, "benchmark.gain", f"The model makes no error on these {unit.many}.")
        if comparison.may_flatter_model:
            raise Inconclusive(
                f"Many audited {unit.many} are in the reference data, so the model may have been fitted on "
                "them."
            )
        cut = report.provenance.get("reductions", {}).get("benchmark", {"used": ()})
        if "reference_rows" in cut["used"] and comparison.is_handicapped:
            raise Inconclusive(
                "Within the time budget the benchmarks were fitted on part of the reference data only."
            )
        if gain.upper >= UNSEEN_GAIN:
            raise Inconclusive(
                f"There are too few {unit.many} to rule out that a benchmark does much better."
            )
        return None
    facts, lead = comparison.facts, rows(report, Lead)
    losses = distinct_texts([comparison.models[name]["loss"] for name in (comparison.best, "model")])
    message = (
        f"The {facts['loss']} of a {NAMES[comparison.best]} fitted on the reference data is "
        f"{percent(comparison.gain.value, 1)} lower than the model’s on the audited {unit.many} "
        f"({losses[0]} against {losses[1]})."
    )
    own, best = comparison.skill("model"), comparison.skill(comparison.best)
    if not comparison.beats_constant(comparison.best):
        message += " But the benchmark is not significantly better than the naive baseline."
    elif (
        (comparison.gain.value or 0) < LARGE_GAIN
        and 0 < own < best
        and comparison.skill_missed >= NOTABLE_SKILL
    ):
        message += (
            f" The model achieves only {percent(own / best, 0)} of the benchmark’s improvement on the naive "
            "baseline."
        )
    if lead:
        labels = listing(report.label(row["feature"]) for row in lead)
        part = "Most" if sum(row["share"] for row in lead) > 0.5 else "Part"
        message += (
            f" {part} of the benchmark’s lead comes from the effect{'s' * (len(lead) > 1)} of {labels}."
        )
    if not facts["inputs_known"]:
        message += (
            " The benchmark may use columns that the model lacks, since data.features does not list the "
            "model’s inputs."
        )
    subjects = {
        row["feature"]: f"This feature explains about {percent(row['share'], 0)} of a benchmark’s lead."
        for row in lead
    }
    return Observation(severity, message, subjects)


def severity_of(comparison: Comparison) -> Severity | None:
    gain, surely, missed = comparison.gain.value or 0, comparison.gain.lower or 0, comparison.skill_missed
    if not comparison.is_beyond_chance:
        return None
    if not comparison.beats_constant(comparison.best):
        return "note" if gain >= NOTABLE_GAIN else None
    if surely >= GROSS_GAIN and missed >= NOTABLE_SKILL and comparison.facts["inputs_known"]:
        return "serious"
    if gain >= LARGE_GAIN and surely >= LARGE_GAIN / 2 and missed >= TRIVIAL_SKILL:
        return "caution"
    if missed >= LARGE_SKILL and gain >= SMALLEST_GAIN and surely >= gain / 3:
        return "caution"
    return "note" if gain >= NOTABLE_GAIN or missed >= NOTABLE_SKILL else None
