"""The back-test's parts, each made where the model and the data allow it."""

from collections.abc import Iterator
from dataclasses import replace

from reportgen.audit.context import Audit
from reportgen.config.schema import Config
from reportgen.data.dataset import Dataset
from reportgen.errors import NotApplicable, Problem
from reportgen.methods.backtest import Options
from reportgen.methods.backtest.calibration import calibration
from reportgen.methods.backtest.features import by_feature
from reportgen.methods.backtest.grade_problems import grade_problems
from reportgen.methods.backtest.grades import by_grade
from reportgen.methods.backtest.lift import lift
from reportgen.methods.backtest.periods import by_period, period_problems
from reportgen.methods.backtest.sample import Sample
from reportgen.methods.backtest.swaps import swap_sets
from reportgen.models.model import Model
from reportgen.results import Result
from reportgen.stats.counted import CountedMetrics


def compute(audit: Audit, options: Options) -> Result:
    if options.grade is None and audit.data.timestamp is None:
        # Only grades and periods have something to show before any outcome is known.
        audit.labelled_rows(audit.data)
    sample, found = Sample(audit, options), CountedMetrics()
    result = Result(found.metrics)
    for part in (calibration, by_feature, lift, by_grade, by_period, swap_sets):
        part(sample, found, result)
    if sample.scored is not None and not sample.experiences:
        result.notes.append("Actual over expected needs probabilities, or a target that is never negative.")
    elif sample.scored is not None and not sample.scored.has_expectations:
        result.notes.append("The model gives no probabilities, so what is expected is the master scale’s.")
    if not result.tables:
        raise NotApplicable("The model gives no probabilities, and the config names no grades or dates.")
    return replace(result, tables=result.tables | {"counts": found.table()})


def problems(config: Config, options: Options, model: Model, data: Dataset) -> Iterator[Problem]:
    yield from grade_problems(config, options, model, data)
    yield from period_problems(options, data)
    if isinstance(options.development, dict):
        for name in options.development:
            binary = name in ("gini", "ks") and model.task != "binary"
            if binary or (name in ("r2", "lorenz_gini")) != (model.task == "regression"):
                yield Problem(("methods", "backtest", "development", name), f"This model has no {name}.")
    elif options.development and config.data.reference is None:
        yield Problem(("methods", "backtest", "development"), "held_out describes data.reference. Name one.")
