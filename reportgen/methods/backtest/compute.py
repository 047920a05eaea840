"""The back-test's parts, each made where the model and the data allow it."""

from collections.abc import Iterator

from reportgen.methods.backtest import Options
from reportgen.methods.backtest.calibration import calibration
from reportgen.methods.backtest.features import by_feature
from reportgen.methods.backtest.grade_problems import grade_problems
from reportgen.methods.backtest.grades import by_grade
from reportgen.methods.backtest.lift import lift
from reportgen.methods.backtest.periods import by_period, period_problems
from reportgen.methods.backtest.sample import Sample
from reportgen.methods.backtest.tables import SwapSet
from reportgen.plugin import Audit, Config, Dataset, Model, NotApplicable, Problem, Result, frames
from reportgen.stats.obstacles import negative_outcomes
from reportgen.stats.result_builder import ResultBuilder
from reportgen.stats.swaps import Swaps, can_swap


def compute(audit: Audit, options: Options) -> Result:
    if options.grade is None and audit.data.timestamp is None:
        # Only grades and periods have something to show before any outcome is known.
        audit.labelled_rows(audit.data)
    sample, result = Sample(audit, options), ResultBuilder()
    for part in (calibration, by_feature, lift, by_grade, by_period, _swap_sets):
        part(sample, result)
    if note := _meaning_of_ratios(sample):
        # A rule on a figure that is absent quotes the first notes, and the grades' note says more.
        result.notes.insert(0 if options.grade is None else len(result.notes), note)
    if not result.tables:
        raise NotApplicable(
            note
            if audit.model.task == "regression" and note
            else "The model gives no probabilities, and the config names no grades or dates."
        )
    return result.build()


def _swap_sets(sample: Sample, result: ResultBuilder) -> None:
    """Stored here too for the rules that name them. The cut-off analysis shows them."""
    if can_swap(audit := sample.audit):
        result.tables |= frames({SwapSet: Swaps.of(audit, audit.adverse_class()).describe(audit, result)})


def _meaning_of_ratios(sample: Sample) -> str | None:
    """Why there is no A/E ratio, or what it counts where that is not the usual."""
    if sample.scored is None or sample.scored.has_expectations:
        return None
    if (quantile := sample.model.quantile) is not None:
        side = "above" if quantile >= 0.5 else "below"
        return (
            f"The model predicts a quantile, so each ratio is a breach ratio: the outcomes {side} "
            "the prediction, over the number that the quantile implies."
        )
    if sample.experiences:
        return "The model gives no probabilities, so the expected numbers come from the master scale."
    if why := negative_outcomes(sample.audit):
        return f"There is no A/E ratio. {why}"
    return "An A/E ratio needs probabilities, or a target and predictions that are not negative."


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
