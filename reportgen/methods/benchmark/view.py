"""Whether a benchmark does better than the model, and whether a linear one does as well."""

from dataclasses import dataclass, replace
from typing import Literal

from reportgen.methods.benchmark import NAMES
from reportgen.methods.benchmark.checks import LARGE_GAIN, NOTABLE_SKILL, severity_of
from reportgen.methods.benchmark.comparison import Comparison
from reportgen.plugin import PERCENT, Cell, Column, Metric, NumberFormat, Report, Row, Table

Answer = Literal["yes", "no", "unknown"]

# The linear benchmark does as well if its loss is significantly less than this share above the model's, and
# it keeps significantly more than nine tenths of the model's improvement on the naive baseline.
AS_WELL = 0.02
# A smaller lead, though significant, is that of two fits of much the same model.
VISIBLE_GAIN = 0.002
SCORES = {"roc_auc": "ROC AUC", "r2": "R²", "lorenz_gini": "Gini", "coverage": "Coverage"}


@dataclass(frozen=True)
class BenchmarkView:
    # Whether a benchmark does clearly better; "slightly" for a significant lead that is too small for that.
    better: Answer | Literal["slightly"]
    best: str
    # How far its loss is below the model's, as a share of that.
    gain: Metric
    best_beats_constant: bool
    # Whether the linear benchmark does as well. None for a linear model, and where it is the one that leads.
    simple_suffices: Answer | None
    # How far the linear benchmark's loss is above the model's, as a share of that.
    simple_excess: float
    models: Table
    # Whether a finding quotes a benchmark's gain as its remedy.
    backs_remedy: bool
    is_handicapped: bool
    may_flatter_model: bool


def build(report: Report) -> BenchmarkView:
    comparison = Comparison.of(report)
    facts, better = comparison.facts, _does_better(comparison)
    losses = [row["loss"] for row in comparison.models.values()]
    labels = {"model": "The audited model"} | {name: text.capitalize() for name, text in NAMES.items()}
    models = Table.of(
        comparison.models.values(),
        Column("Model", lambda row: labels[row["model"]]),
        Column(
            SCORES[facts["score"]],
            "score",
            PERCENT if facts["score"] == "coverage" else NumberFormat(decimals=3),
        ),
        Column(facts["loss"][0].upper() + facts["loss"][1:], "loss", NumberFormat().fitted_to(losses)),
        Column(
            "Loss reduction",
            lambda row: Cell() if row["model"] == "model" else row["gain"],
            PERCENT,
        ),
        evidence=["benchmark.models", "benchmark.lead"],
        row_evidence=lambda row: [f"benchmark.{row['model']}_gain"],
    )
    best = Row.of("The better benchmark", "", "", comparison.gain, evidence=["benchmark.gain"], total=True)
    models = replace(models, rows=[*models.rows, best])
    gains = [comparison.gain, *(row["gain"] for row in comparison.models.values())]
    linear_leads = better in ("yes", "slightly") and comparison.best == "linear"
    return BenchmarkView(
        better=better,
        best=NAMES[comparison.best],
        gain=comparison.gain,
        best_beats_constant=comparison.beats_constant(comparison.best),
        simple_suffices=None if facts["model_is_linear"] or linear_leads else _simple_suffices(comparison),
        simple_excess=-(comparison.models["linear"]["gain"].value or 0),
        models=models,
        backs_remedy=any(finding.gain in gains for finding in report.findings),
        is_handicapped=comparison.is_handicapped,
        may_flatter_model=comparison.may_flatter_model,
    )


def _does_better(comparison: Comparison) -> Answer | Literal["slightly"]:
    if severity_of(comparison) in ("serious", "caution"):
        return "yes"
    if comparison.is_beyond_chance and (comparison.gain.value or 0) >= VISIBLE_GAIN:
        return "slightly"
    upper = comparison.gain.upper
    if comparison.gain.value is None:
        return "no"
    if upper is None or comparison.may_flatter_model:
        return "unknown"
    return "no" if upper < _margin(comparison, LARGE_GAIN, 4 * NOTABLE_SKILL) else "unknown"


def _simple_suffices(comparison: Comparison) -> Answer:
    gain = comparison.models["linear"]["gain"]
    if gain.lower is None or gain.upper is None:
        return "unknown"
    if gain.lower > -_margin(comparison, AS_WELL, NOTABLE_SKILL):
        return "yes"
    return "no" if gain.upper < 0 and not comparison.may_flatter_model else "unknown"


def _margin(comparison: Comparison, of_loss: float, of_skill: float) -> float:
    """The smaller of a share of the model's loss and a share of its skill, as a share of the loss."""
    skill = comparison.skill("model")
    return min(of_loss, of_skill * max(skill, 0) / (1 - skill)) if skill < 1 else of_loss
