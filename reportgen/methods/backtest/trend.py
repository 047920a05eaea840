"""Whether the model does worse on the latest rows than on earlier ones."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np

from reportgen.methods.backtest import FEWEST_ROWS
from reportgen.methods.backtest.breaks import TRIES, break_days
from reportgen.methods.backtest.materiality import is_decay
from reportgen.methods.backtest.sample import Sample
from reportgen.methods.backtest.tables import Trend
from reportgen.plugin import Metric, frames
from reportgen.plugin.wording import count
from reportgen.stats.estimates import change, differ
from reportgen.stats.experience import further_off
from reportgen.stats.extremes import STRICT_TAIL
from reportgen.stats.intervals import TAIL, metric_change
from reportgen.stats.result_builder import ResultBuilder
from reportgen.stats.scores import COMPLEMENTS, Scored, score_metric

# The shares of the rows that count as earlier and as latest: for a slow decline, a break, and a recent one.
SPLITS = ((1 / 3, 1 / 3), (0.5, 0.5), (0.85, 0.15))
# The chance that a true model's ranking seems to fall, over all the splits.
RANKING_TAIL = 0.015
# On fewer events, the far tails of a ranking's interval are too short to rest a finding on.
FEWEST_EVENTS = 20


def discrimination_measure(scored: Scored) -> str:
    """The name of the measure that says how well this kind of model tells rows apart."""
    if scored.model.quantile is not None:
        return "d2_pinball"
    if scored.model.task == "regression":
        return "lorenz_gini" if scored.exposure is not None or scored.predicts_counts else "r2"
    return "balanced_accuracy" if scored.model.gives_labels else "roc_auc"


def discrimination(scored: Scored, measure: str, tail: float = TAIL) -> Metric:
    return score_metric(scored.measure(COMPLEMENTS.get(measure, measure)), measure, tail)


def trend(sample: Sample, dates: np.ndarray, result: ResultBuilder) -> None:
    """`dates` are those of the rows that have an outcome. Rows of one day stay on one side."""
    days = dates.astype("datetime64[D]")
    if (scored := sample.scored) is None or len(known := np.sort(days[~np.isnat(days)])) < 2 * FEWEST_ROWS:
        return
    measure, table = discrimination_measure(scored), []
    # The search for a break has as much of the chance of a false alarm as each fixed split.
    tail, ranking_tail = (each / (len(SPLITS) + 1) for each in (STRICT_TAIL, RANKING_TAIL))
    tail /= 1 + len(sample.outputs)

    def compared(
        until: np.datetime64, since: np.datetime64, tries: int = 1, *, is_first: bool = False
    ) -> list[dict[str, Any]]:
        sides = (days <= until) & (days < since), days >= since
        if min(side.sum() for side in sides) < FEWEST_ROWS:
            return []
        before, after = (scored.take(np.flatnonzero(side)) for side in sides)
        rows = list(_ranking(before, after, measure, ranking_tail / tries))
        rows += _levels(sample, sides, before, after, tail / tries)
        if rows and rows[0]["measure"] == measure and is_first:
            counts = f"{sample.unit.count(len(after))} against {count(len(before))}"
            result.add("discrimination_change", rows[0]["change"], counts)
        for row in rows:
            is_level = row["measure"] != measure and is_decay(row, sample.model.quantile)
            row["blanks_explain"] = is_level and _blanks_explain(sample, row, since, sides[1])
        return [row | {"until": str(days[sides[0]].max()), "since": str(since)} for row in rows]

    for earlier, latest in SPLITS:
        since = max(
            known[int(len(known) * (1 - latest))], known[min((known == known[0]).sum(), len(known) - 1)]
        )
        table += compared(
            known[int(len(known) * earlier) - 1], since, is_first=(earlier, latest) == SPLITS[0]
        )
    for is_ranking, start in break_days(sample, scored, days, partial(_ranked, measure)):
        # A difference that was searched for is overstated, so it is kept only where it is beyond doubt.
        found = (row for row in compared(start, start, TRIES) if is_decay(row, sample.model.quantile))
        table += [row for row in found if (row["measure"] == measure) == is_ranking]
    if any(row["blanks_explain"] for row in table):
        result.options.setdefault("blanks_displace", "caution")
    if table:
        result.tables["trend"] = frames({Trend: table})["trend"].drop_duplicates(ignore_index=True)


def _ranked(measure: str, scored: Scored) -> float | None:
    return discrimination(scored, measure).value if _events(scored) >= FEWEST_EVENTS else None


def _blanks_explain(sample: Sample, row: dict[str, Any], since: np.datetime64, latest: np.ndarray) -> bool:
    """Whether the latest rows' level could be right, if their blank outcomes were known."""
    assert sample.scored is not None and sample.data.timestamp is not None
    by_scale = row["output"] is not None and not sample.scored.has_experience
    blanks = sample.blanks(row["output"] or sample.model.outputs[0], by_scale=by_scale)
    blanks = blanks.take(sample.data.timestamp[blanks.rows] >= since)
    if row["output"] is not None:
        return blanks.could_explain(dict(sample.judged.values())[row["output"]].take(latest).overall())
    return blanks.could_explain_error(sample.scored.take(np.flatnonzero(latest)))


def _row(measure: str, output: str | None, before: Any, after: Any, moved: Metric) -> dict[str, Any]:
    return {
        "measure": measure,
        "output": output,
        "before": before.value,
        "after": after.value,
        "change": moved,
    }


def _ranking(before: Scored, after: Scored, measure: str, tail: float) -> Iterator[dict[str, Any]]:
    first, second = (discrimination(side, measure) for side in (before, after))
    if (moved := metric_change(first, second)).upper is None:
        return
    strict = metric_change(*(discrimination(side, measure, tail) for side in (before, after)))
    worse = (strict.upper or 0) < 0 and min(map(_events, (before, after))) >= FEWEST_EVENTS
    if measure == "r2":
        # R² also falls where the target merely varies less, so errors must have grown or the slope fallen.
        errors, slope = (change(before.measure(name), after.measure(name)) for name in ("rmse", "shrinkage"))
        worse &= (errors.lower or 0) > 0 or (slope.upper or 0) < 0
    elif measure == "d2_pinball":
        worse &= (change(before.measure("pinball_loss"), after.measure("pinball_loss")).lower or 0) > 0
    yield _row(measure, None, first, second, moved) | {"worse": worse}


def _events(scored: Scored) -> int:
    """The rows outside the commonest class or, in a regression, whose target is not 0."""
    if scored.model.task == "regression":
        return int(np.count_nonzero(scored.target))
    return len(scored) - int(np.bincount(scored.target.astype(int)).max())


def _levels(
    sample: Sample, sides: Iterable[np.ndarray], before: Scored, after: Scored, tail: float
) -> Iterator[dict[str, Any]]:
    for output, experience in sample.judged.values():
        first, second = (experience.take(side).overall() for side in sides)
        if (moved := change(first, second)).upper is not None:
            further = further_off(first.value, second.value) > 1 and second.differs_from(1, tail)
            worse = further and differ(first, second, tail)
            yield _row("actual_over_expected", output, first, second, moved) | {"worse": worse}
    if sample.model.task == "regression" and sample.model.quantile is None:
        early, late = before.measure("mean_error"), after.measure("mean_error")
        # In the target's unit there is no one size that matters, so the size is judged here.
        further = abs(late.value) - abs(early.value) > after.measure("rmse").value / 3
        if (moved := change(early, late)).upper is not None and not before.predicts_counts:
            worse = bool(further) and differ(early, late, tail)
            yield _row("mean_error", None, early, late, moved) | {"worse": worse}
