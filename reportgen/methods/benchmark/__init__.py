"""Benchmarking: standard models, fitted on the reference data and compared with the audited model."""

import math

from reportgen.plugin import Method, MethodOptions, MetricInfo, PolicyInfo, Report, Rows, View
from reportgen.stats.benchmarks import Benchmark

# What the reader calls each benchmark, the simpler one first.
NAMES: dict[Benchmark, str] = {"linear": "penalised linear model", "booster": "gradient boosting model"}
# A smaller gain is that of two ways to compute the same predictions.
ROUNDING = 1e-9


class Options(MethodOptions):
    """Benchmarks: whether a standard model, fitted on the reference data, would do as well or better."""

    rows: Rows = 50_000
    """The audited rows on which the models are compared, drawn at random. Rare outcomes are drawn more often,
    and weighted to match. Unless this is `all`, fewer are used where the features or classes are many."""
    reference_rows: Rows = 50_000
    """The reference rows on which the benchmarks are fitted, drawn and limited in the same way."""


def _has_labelled_reference(report: Report) -> bool:
    reference = report.data.options.get("reference")
    if not reference or report.config["data"]["target"] not in reference["columns"]:
        return False
    return bool(
        reference.get("blank_outcome_rows", 0) + reference.get("too_young_rows", 0) < reference["rows"]
    )


_AT_MOST_ALL = (-math.inf, 1)
METRICS = {
    "gain": MetricInfo(
        "Loss reduction of the best benchmark",
        "As a share of the model's loss on the audited rows. It is negative where the model beats both "
        "benchmarks. Its interval allows for choosing the better of two.",
        "lower",
        _AT_MOST_ALL,
    ),
    "linear_gain": MetricInfo(
        "Loss reduction of the linear benchmark",
        "For a penalised generalised linear model, fitted on the reference data.",
        "lower",
        _AT_MOST_ALL,
    ),
    "booster_gain": MetricInfo(
        "Loss reduction of the boosting benchmark",
        "For a histogram gradient boosting model, fitted on the reference data.",
        "lower",
        _AT_MOST_ALL,
    ),
}

METHOD = Method(
    "benchmark",
    "Benchmarking",
    f"{__name__}.compute:compute",
    Options,
    METRICS,
    needs_model=False,
    compared=False,
    after="segments",
    policy=PolicyInfo(needs_reference=True, could_run=_has_labelled_reference),
    remedies=f"{__name__}.remedies:remedies",
    seconds=f"{__name__}.fitting:seconds",
)
VIEW = View(
    "benchmark",
    f"{__name__}.view:build",
    after="diagnosis",
    clause_evidence={"benchmark": ("benchmark models", None)},
)
