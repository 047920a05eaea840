"""Volume, A/E ratio, discrimination and drift in each period of `data.timestamp`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from reportgen.methods.backtest import FEWEST_ROWS, FREQUENCIES, MOST_PERIODS, Options, Period, period_name
from reportgen.methods.backtest.extremes import Groups
from reportgen.methods.backtest.sample import Sample
from reportgen.methods.backtest.tables import PeriodScores
from reportgen.methods.backtest.trend import discrimination, discrimination_measure, trend
from reportgen.plugin import Dataset, Metric, Problem, Unit, frames
from reportgen.plugin.wording import plural
from reportgen.stats.bands import MISSING, Bands, round_edges
from reportgen.stats.clusters import clusters_at
from reportgen.stats.histogram import Histogram, psi
from reportgen.stats.result_builder import ResultBuilder

# The default period is the shortest that the dates span no more of than this.
READABLE_PERIODS = 18


def by_period(sample: Sample, result: ResultBuilder) -> None:
    if sample.data.timestamp is None or np.isnat(dates := sample.data.timestamp[sample.positions]).all():
        return
    unit = sample.options.period or default_period(dates)
    bands = periods(dates, unit)
    if undated := int(np.isnat(dates).sum()):
        result.notes.append(f"The periods leave out {sample.unit.count(undated)} with no usable date.")
    members = {
        name: rows for name, rows in bands.members().items() if name != MISSING and len(rows) >= sample.fewest
    }
    if not members:
        return
    result.notes += _skipped_periods(list(members), unit, sample.fewest, sample.unit)
    base, drift = _drift(sample, members, sample.options.bands)
    measure = discrimination_measure(sample.scored or sample.everyone)
    result.options |= {"period": unit, "discrimination": measure, "psi_against": base}
    shared = {
        name: _period_cells(sample, rows, measure) | {"psi": drift[name]} for name, rows in members.items()
    }
    table = []
    for output in sample.outputs:
        totals = {}
        if experience := sample.experiences.get(output):
            groups = Groups(experience, bands.codes[sample.labelled], len(bands.names) - 1)
            named = zip(bands.names[:-1], groups.totals, strict=True)
            totals = {name: total.cells() for name, total in named if total.count >= sample.fewest}
            if totals and sample.model.task != "multiclass":
                _period_ratios(groups, bands.names, unit, sample.unit, result)
        table += [{"period": name, "output": output} | shared[name] | totals.get(name, {}) for name in shared]
    _withhold_if_stuck(sample, dates, result)
    result.tables |= frames({PeriodScores: table})
    trend(sample, dates[sample.labelled], result)


def _period_ratios(groups: Groups, names: list[str], unit: Period, noun: Unit, result: ResultBuilder) -> None:
    (highest, lowest), (latest, ratio) = groups.highest_and_lowest(), groups.latest()
    counts = f"the latest {unit}s each have under {noun.count(FEWEST_ROWS)} with an outcome"
    if latest is not None:
        counts = f"{noun.count(groups.totals[latest].count)} in {names[latest]}"
        if later := sum(total.count for total in groups.totals[latest + 1 :]):
            result.notes.append(
                f"The latest period is taken to be {names[latest]}, because too few outcomes are dated after "
                f"it ({noun.count(later)})."
            )
    result.add("latest_period_ratio", ratio, counts)
    result.add("highest_period_ratio", highest, groups.counts(unit, noun))
    result.add("lowest_period_ratio", lowest, groups.counts(unit, noun))


def _withhold_if_stuck(sample: Sample, dates: np.ndarray, result: ResultBuilder) -> None:
    """One date in every row is a stuck column, unless `period: day` says that the file covers one day.

    Where the config states no period, the rows are still taken to be the latest period's.
    """
    unit, known = sample.options.period, dates[~np.isnat(dates)]
    if unit == "day" or known.min() != known.max():
        return
    cause = "all the dates are the same. If the data does cover one day, set methods.backtest.period to day"
    for end in ("highest", "lowest", "latest") if unit else ("highest", "lowest"):
        if (name := f"{end}_period_ratio") in result.metrics:
            result.add(name, Metric(None), cause)


def default_period(dates: np.ndarray) -> Period:
    return next((unit for unit in FREQUENCIES if _spanned(dates, unit) <= READABLE_PERIODS), "year")


def periods(dates: np.ndarray, unit: Period) -> Bands:
    """Each row's period, in order of time."""
    codes, found = pd.factorize(pd.DatetimeIndex(dates).to_period(FREQUENCIES[unit]), sort=True)
    names = [period_name(period) for period in found]
    return Bands(np.where(codes < 0, len(names), codes), [*names, MISSING])


def period_problems(options: Options, data: Dataset) -> Iterator[Problem]:
    key = ("methods", "backtest", "period")
    if options.period is None:
        return
    if data.timestamp is None:
        yield Problem(key, "Periods need dates. Name their column in data.timestamp.")
    elif (size := len(periods(data.timestamp, options.period).names) - 1) > MOST_PERIODS:
        yield Problem(key, f"The dates fall in {size:,} periods, and the limit is {MOST_PERIODS:,}.")


def _spanned(dates: np.ndarray, unit: Period) -> int:
    """A few stray dates, such as 1900-01-01 for "unknown", do not set the span."""
    known = dates[~np.isnat(dates)]
    stray = len(known) // 200
    ends = np.partition(known, [stray, -1 - stray])[[stray, -1 - stray]]
    first, last = pd.DatetimeIndex(ends).to_period(FREQUENCIES[unit])
    return int(last.ordinal - first.ordinal + 1)


def _skipped_periods(names: list[str], unit: Period, fewest: int, noun: Unit) -> list[str]:
    """A note on the periods that are skipped, as the table sets their neighbours side by side."""
    skipped = np.diff(pd.PeriodIndex(names, freq=FREQUENCIES[unit]).asi8) - 1
    if not skipped.any():
        return []
    lacking = f"no {noun.many}" if fewest <= 1 else f"under {noun.count(fewest)}"
    before, after = names[skipped.argmax() :][:2]
    gap = "longest gap" if np.count_nonzero(skipped) > 1 else "gap"
    total = plural(skipped.sum(), unit)
    return [f"The periods skip {total} with {lacking}. The {gap} is between {before} and {after}."]


def _period_cells(sample: Sample, rows: np.ndarray, measure: str) -> dict[str, Any]:
    labelled = rows[sample.labelled[rows]]
    metric = Metric(None)
    if len(labelled) >= max(sample.fewest, 2):
        metric = discrimination(sample.everyone.take(labelled), measure)
    return {"rows": len(rows), "count": len(labelled), "discrimination": metric}


def _drift(sample: Sample, members: dict[str, np.ndarray], bands: int) -> tuple[str, dict[str, Metric]]:
    """What the predictions are set against, "reference" or a period, and each period's PSI."""
    audit, model = sample.audit, sample.model

    def values(data: Dataset) -> np.ndarray:
        predictions = audit.predictions(data)
        return model.decide(predictions) if model.task == "multiclass" else predictions[:, 0]

    data, now = sample.data, values(sample.data)
    name = next((name for name, rows in members.items() if len(rows) >= FEWEST_ROWS), next(iter(members)))
    base, before, rows = data, now, sample.positions[members[name]]
    if (reference := audit.reference) is not None and audit.has_predictions(reference):
        earlier = values(reference)
        if len(known := np.flatnonzero(~np.isnan(earlier) & (reference.weight > 0))):
            name, base, before, rows = "reference", reference, earlier, known
    edges = (
        np.arange(1, len(model.classes)) if model.task == "multiclass" else round_edges(before[rows], bands)
    )

    def histogram(source: Dataset, predicted: np.ndarray, at: np.ndarray) -> Histogram:
        codes = np.searchsorted(edges, predicted[at], side="right")
        return Histogram.of(codes, source.weight[at], len(edges) + 1, clusters_at(source.cluster, at))

    first = histogram(base, before, rows)
    return name, {
        period: psi(first, histogram(data, now, sample.positions[at]))
        if period != name and len(edges)
        else Metric(None)
        for period, at in members.items()
    }
