"""Refitting as a remedy: a benchmark takes the model's place."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from reportgen.methods.benchmark import NAMES, Options
from reportgen.methods.benchmark.checks import severity_of
from reportgen.methods.benchmark.comparison import Comparison
from reportgen.methods.benchmark.compute import as_labels
from reportgen.methods.benchmark.fitting import fitted_benchmarks
from reportgen.plugin import Audit, Remedy, Report
from reportgen.plugin.wording import gain_text
from reportgen.stats.benchmarks import Benchmark
from reportgen.stats.corrections import as_predictions
from reportgen.stats.losses import Loss
from reportgen.stats.scores import Scored, scored_rows


def remedies(audit: Audit, report: Report) -> Iterator[Remedy]:
    comparison = Comparison.of(report)
    if not (comparison.is_beyond_chance and comparison.beats_constant(comparison.best)):
        rivals = "the naive baseline" if comparison.is_beyond_chance else "the model"
        advice = (
            f"Neither benchmark does significantly better than {rivals}, so refitting has not been shown to "
            "help. Judge the model by its out-of-sample performance only."
        )
        yield Remedy("overfit", advice)
        return
    name = comparison.advised
    gain = comparison.gain if name == comparison.best else comparison.models[name]["gain"]
    loss, many = comparison.facts["loss"], report.unit.many
    advice = f"Refitting as a {NAMES[name]} removes {gain_text(gain)} of the {loss} on the audited {many}."
    applied = partial(_replaced_by, name, audit)
    yield Remedy("overfit", advice, "regularisation", gain, applied)
    # A lead that is only worth a note is no reason to refit.
    if severity_of(comparison) != "note":
        yield Remedy("benchmark_better", advice, "refit", gain, applied)


def _replaced_by(name: Benchmark, audit: Audit) -> Audit:
    options, data = audit.config.chosen_methods["benchmark"], audit.data
    assert isinstance(options, Options)
    loss = Loss.of(scored_rows(audit))
    link = loss.link(fitted_benchmarks(audit, options, loss).predict(data, np.arange(len(data)))[name])
    convert = as_labels if audit.model.gives_labels else as_predictions
    return audit.with_predictions(convert(loss, link, Scored.of(audit.model, data, audit.predictions())))
