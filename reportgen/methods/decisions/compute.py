"""The cut-off analysis and, with a challenger, the swap sets."""

from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatchcase

from reportgen.methods.decisions import Options
from reportgen.methods.decisions.costs import cost_problems
from reportgen.methods.decisions.cutoffs import Analysis
from reportgen.methods.decisions.swapped import swap_features, swap_groups
from reportgen.methods.decisions.tables import ChallengerPoint, SwapFeature, SwapGroup, SwapSet, SwapTotal
from reportgen.plugin import Audit, Config, Dataset, Model, NotApplicable, Problem, Result, frames
from reportgen.stats.result_builder import ResultBuilder, weighting_note
from reportgen.stats.swaps import Swaps, can_swap

# The metrics that depend on which class is favourable.
OF_ACCEPTANCE = ("accepted_share", "accepted_event_rate")


def compute(audit: Audit, options: Options) -> Result:
    if audit.model.task != "binary":
        raise NotApplicable("Only a model of two classes has a cut-off.")
    adverse, result = _adverse_class(audit), ResultBuilder()
    analysis = Analysis(audit, options, adverse)
    analysis.describe(result)
    if result.tables["thresholds"].empty:
        raise NotApplicable("The config states no cut-off, and the predictions vary too little to try any.")
    result.notes += weighting_note(analysis.everyone.weight)
    result.options |= {
        "bad_class": audit.model.classes[adverse],
        "favourable_assumed": audit.model.favourable(audit.config).value is None,
    }
    # A remedy is tried for the findings, and none of them reads the swap sets.
    if can_swap(audit) and audit.data.corrected is None:
        swaps, total = Swaps.of(audit, adverse), ResultBuilder()
        result.tables |= frames(
            {
                SwapSet: swaps.describe(audit, total),
                SwapTotal: [total.metrics | total.options],
                ChallengerPoint: analysis.challenger_curve(),
                SwapGroup: swap_groups(audit, swaps, result.notes),
                SwapFeature: swap_features(audit, swaps),
            }
        )
    return result.build()


def _adverse_class(audit: Audit) -> int:
    """No finding here depends on it, and the section says what it assumed. So an open favourable outcome is
    recorded as an assumption of this method only where a rule rests on it."""
    patterns = [rule.metric for rule in audit.config.policy if rule.metric]
    is_judged = any(fnmatchcase(f"decisions.{name}", each) for name in OF_ACCEPTANCE for each in patterns)
    return (audit if is_judged else replace(audit, consulted=set())).adverse_class()


def problems(config: Config, options: Options, model: Model, data: Dataset) -> Iterator[Problem]:
    key = ("methods", "decisions")
    if model.task != "binary":
        for name in ("thresholds", "costs", "acceptance_rate"):
            if getattr(options, name):
                yield Problem((*key, name), "This applies only to a model of two classes. Remove it.")
        return
    if options.costs:
        yield from cost_problems(options.costs, data)
    if options.thresholds and model.gives_labels:
        yield Problem((*key, "thresholds"), "The model gives only labels, so it has no other cut-offs.")
    for index, threshold in enumerate(options.thresholds if model.gives_probabilities else ()):
        if not 0 <= threshold <= 1:
            message = "The model gives probabilities, so a cut-off must be from 0 to 1."
            yield Problem((*key, "thresholds", index), message)
    other = getattr(config.chosen_methods.get("backtest"), "acceptance_rate", None)
    if other and options.acceptance_rate not in (None, other):
        yield Problem(
            (*key, "acceptance_rate"), "It differs from methods.backtest.acceptance_rate. Keep one."
        )
