"""What differs between a report and earlier ones. The result holds all that is needed to draw it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import pandas as pd

from reportgen.results import Metric, Report, Result
from reportgen.review.comparison import effects, feed, importance, metrics, setup

BASELINE_LOST = "The approved run or its sign-off is damaged, so nothing can be compared with it."


@dataclass(frozen=True)
class Earlier:
    report: Report
    # The newest sign-off, if the run has one: name, role and date.
    approval: dict[str, str] | None = None
    # Sentences on what was taken out of the report, as it cannot be compared.
    notes: list[str] = field(default_factory=list)


def compare(
    report: Report, earlier: Mapping[str, Earlier | None], damaged: Mapping[str, Sequence[str]] | None = None
) -> Result:
    """Metrics named "SIDE.METRIC", and tables with the side in their `against` column.

    `earlier` is keyed by side, "previous" or "baseline". So is `damaged`, the runs that were passed over.
    """
    whole = Result()
    tables: dict[str, list[pd.DataFrame]] = {}
    for side, other in earlier.items():
        whole.metrics[f"{side}.compared"] = Metric(other is not None)
        own = _parts(report, other) if other else []
        if not other and side == "baseline" and damaged and damaged[side]:
            own = [Result(notes=[BASELINE_LOST])]
        for part in own:
            whole.metrics |= {f"{side}.{name}": metric for name, metric in part.metrics.items()}
            whole.options |= {f"{side}.{name}": option for name, option in part.options.items()}
            if part.notes:
                part.tables["gaps"] = pd.DataFrame({"reason": part.notes})
            for name, table in part.tables.items():
                if not table.empty:
                    tables.setdefault(name, []).append(table.assign(against=side)[["against", *table]])
    # As objects, so that a level, a whole number and None keep their types when tables are joined.
    whole.tables = {
        name: pd.concat([table.astype(object) for table in parts], ignore_index=True)
        for name, parts in tables.items()
    }
    # The run of a lost sign-off may be unknown, and then has no id.
    if passed_over := dict.fromkeys(filter(None, chain.from_iterable((damaged or {}).values()))):
        whole.tables["damaged"] = pd.DataFrame({"run_id": list(passed_over)})
    # As it will be read back, so that findings and figures get the same types before and after storing.
    return Result.from_dict(whole.to_dict())


def _parts(now: Report, earlier: Earlier) -> list[Result]:
    before = earlier.report
    described = Result(tables={"runs": pd.DataFrame([_describe(earlier)])}, notes=earlier.notes)
    comparers = (
        setup.compare_inputs,
        feed.compare_feed,
        setup.compare_features,
        setup.compare_verdicts,
        metrics.compare_metrics,
        importance.compare_importance,
        effects.compare_effects,
    )
    return [described, *(comparer(before, now) for comparer in comparers)]


def _describe(earlier: Earlier) -> dict[str, Any]:
    provenance, approval = earlier.report.provenance, earlier.approval or {}
    return {
        "run_id": provenance["run_id"],
        "as_of": provenance["as_of"],
        "verdict": earlier.report.verdict,
        "approved_by": approval.get("name"),
        "approved_as": approval.get("role"),
        "approved_on": approval.get("date"),
    }
