"""The newest cohorts, estimated while they have no outcomes and measured once they have them."""

import hashlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from reportgen.methods.estimated import FEWEST_ROWS
from reportgen.methods.estimated.expectation import Estimator, metric_names
from reportgen.methods.estimated.terms import Rows
from reportgen.plugin import Audit, Cohorts, Metric

# The period is the shortest in which a typical cohort has this many rows.
USUAL_ROWS = 50
# A run that follows within `MOST_MEASURED` periods leaves no cohort unmeasured.
MOST_ESTIMATED, MOST_MEASURED = 12, 31
# A cohort is measured once this share of it has outcomes, since a few may never come.
NEARLY_ALL = 0.98
MOST_HASHED_INPUTS = 20


def cohorts(audit: Audit, rows: Rows, estimator: Estimator | None, most_rows: int) -> dict[str, Any]:
    """`rows` are all that have, or could come to have, an outcome."""
    name = metric_names(audit.model)[0]
    found, known = Cohorts(f"estimated.{name}", {}, {}), ~np.isnan(rows.scored.target)
    for period, members in _newest_first(rows):
        share = known[members].mean()
        if share == 0 and estimator and len(found.estimated) < MOST_ESTIMATED:
            cohort = rows.take(members)
            sample = cohort.sample(most_rows, audit.rng("estimated cohorts"))
            metric = estimator.expected(sample, [name], len(cohort))[name].metric()
            if metric.value is not None and metric.lower is not None and metric.upper is not None:
                found.estimated[_key(audit, period, cohort)] = metric.value, metric.lower, metric.upper
        elif share >= NEARLY_ALL and len(found.measured) < MOST_MEASURED:
            labelled = rows.scored.take(members[known[members]])
            if (value := Metric(labelled.measure(name).value).value) is not None:
                found.measured[_key(audit, period, rows.take(members))] = value, len(labelled)
    return found.to_dict()


def _newest_first(rows: Rows) -> Iterator[tuple[str, np.ndarray]]:
    """Each period, as its first and last day, with its rows. Without usable dates, all the rows are one."""
    if rows.data.timestamp is not None:
        dates = pd.Series(rows.data.timestamp[rows.positions])
        for unit in ("D", "W", "M", "Q", "Y"):
            periods = dates.dt.to_period(unit)
            if (sizes := periods.value_counts()).size and sizes.median() >= USUAL_ROWS:
                members = periods.groupby(periods).indices
                for period in sizes[sizes >= FEWEST_ROWS].index.sort_values(ascending=False):
                    days = dict.fromkeys(str(end.date()) for end in (period.start_time, period.end_time))
                    yield " to ".join(days), members[period]
                return
    if len(rows) >= FEWEST_ROWS:
        yield "", np.arange(len(rows))


def _key(audit: Audit, period: str, cohort: Rows) -> str:
    """The digest covers the inputs, weights and predictions, in any order of the rows, and no outcome."""
    data, scored = cohort.data, cohort.scored
    columns = [*scored.predictions.T, scored.weight]
    for name in sorted(data.features)[:MOST_HASHED_INPUTS]:
        column = data.frame[name].take(cohort.positions)
        if data.features[name].is_numeric:
            columns.append(column.to_numpy(dtype=float, na_value=np.nan))
        else:
            codes, levels = pd.factorize(column, use_na_sentinel=False)
            names = np.array([str(data.level_name(level)) for level in levels], dtype=object)
            columns.append(pd.util.hash_array(names)[codes])
    # Single precision, since the last digits of a prediction may depend on the size of its batch.
    with np.errstate(over="ignore"):
        table = pd.DataFrame({at: column.astype(np.float32) for at, column in enumerate(columns)})
    hashes = np.sort(pd.util.hash_pandas_object(table, index=False).to_numpy())
    meaning = repr((audit.config.data.target, audit.model.outputs, audit.model.quantile))
    return Cohorts.key(period, len(cohort), hashlib.sha256(meaning.encode() + hashes.tobytes()).hexdigest())
