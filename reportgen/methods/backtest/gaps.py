"""The rows that have no grade, date or band, and the ways of filling them in that change the most."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from reportgen.methods.backtest import FEWEST_ROWS, Options
from reportgen.methods.backtest.extremes import Groups
from reportgen.methods.backtest.features import banded_columns
from reportgen.methods.backtest.grades import jeffreys
from reportgen.methods.backtest.grading import GRADES
from reportgen.methods.backtest.periods import default_period, periods
from reportgen.methods.backtest.sample import Sample
from reportgen.plugin import Audit, Dataset, Gap, Omission
from reportgen.stats.bands import Bands
from reportgen.stats.blank_bands import blank_rows, distinct, with_bands, worst_cases

GRADE_METRICS = ("master_scale_ratio", "*_grades", "grade_*")
DATE_METRICS = ("*_period_ratio", "discrimination_change")
# For a model without probabilities, these take what is expected from the master scale.
RATIO_METRICS = ("highest_ratio.*", "lowest_ratio.*", "*_period_ratio")


def gaps(audit: Audit, options: Options) -> Iterator[Gap]:
    sample = Sample(audit, options)
    total = len(sample.positions)
    if isinstance(options.grade, str) and (grades := sample.grades) is not None:
        by_scale = options.master_scale and not audit.model.gives_probabilities
        metrics = GRADE_METRICS + RATIO_METRICS if by_scale else GRADE_METRICS
        if blanks := int(grades.totals()[-1]):
            omission = Omission("grade", blanks, total, options.grade, metrics)
            yield Gap(omission, partial(_with_grades, sample, grades))
    dates = audit.data.timestamp
    if dates is not None and (blanks := int(np.isnat(dates[sample.positions]).sum())):
        omission = Omission("date", blanks, total, audit.config.data.timestamp, DATE_METRICS)
        yield Gap(omission, partial(_with_dates, sample, dates))
    if sample.experiences and audit.model.task != "multiclass":
        for name, _, bands in banded_columns(sample, only_named=True):
            if blanks := blank_rows(bands):
                ratios = f"highest_ratio.{name}", f"lowest_ratio.{name}"
                omission = Omission("group", blanks, len(bands.codes), name, ratios)
                yield Gap(omission, partial(_with_bands, sample, name, bands))


def _with_bands(sample: Sample, name: str, bands: Bands) -> Iterator[Dataset]:
    """The blank rows that raise a band's ratio most, and those that lower one most, join that band."""
    experience = sample.experiences[sample.model.outputs[0]]
    actual, expected = experience.weight * experience.actual, experience.weight * experience.expected
    return worst_cases(sample.data, name, bands, [(actual, expected), (-actual, expected)], FEWEST_ROWS)


def _with_grades(sample: Sample, grades: Bands) -> Iterator[Dataset]:
    """The blank rows' events go to one grade and their other rows to another: the safest or the riskiest
    for each, or the grade that the events bring nearest to red. Last, the events are dealt to all grades."""
    if not (order := grades.names[:-1]):
        return
    data, blank = sample.data, grades.codes == len(order)
    scale = [sample.options.master_scale.get(name, 0) for name in order]
    first, last = (int(np.argmin(scale)), int(np.argmax(scale))) if any(scale) else (0, len(order) - 1)
    happened = sample.everyone.target == sample.audit.adverse_class()
    events, nearest = happened[blank], _nearest_to_red(sample, grades, happened)
    choices: list[tuple[int | np.ndarray, int]] = [(first, last), (last, first), (first, first), (last, last)]
    choices.append((nearest, first if nearest == last else last))
    choices.append((events.cumsum() % len(order), int(grades.totals()[:-1].argmax())))
    for fill in distinct(np.where(events, *choice) for choice in choices):
        codes = grades.codes.copy()
        codes[blank] = fill
        yield with_bands(data, GRADES, sample.positions, codes)


def _nearest_to_red(sample: Sample, grades: Bands, happened: np.ndarray) -> int:
    """The grade whose p-value would be lowest if it were given all the events that have no grade."""
    everyone, size = sample.everyone, len(grades.names) - 1
    weight = everyone.weight * sample.labelled / everyone.weight.mean()
    rows, events = grades.totals(weight)[:size], grades.totals(weight * happened)
    if scale := sample.options.master_scale:
        predicted = np.array([scale.get(name, 1) for name in grades.names[:size]])
    elif sample.model.gives_probabilities:
        risk = weight * everyone.score(sample.audit.adverse_class())
        expected = grades.totals(risk)[:size] + grades.totals(risk * happened)[size]
        predicted = expected / np.maximum(rows + events[size], np.finfo(float).tiny)
    else:
        return 0
    tests = zip(rows + events[size], events[:size] + events[size], predicted, strict=True)
    return int(np.argmin([jeffreys(*test) for test in tests]))


def _with_dates(sample: Sample, timestamp: np.ndarray) -> Iterator[Dataset]:
    """Undated rows whose outcome exceeds the prediction go to the latest period and the others to the first,
    and the reverse; or to the periods of the highest and the lowest ratio. Last, the rows that the model
    ranks wrongly go to the latest period."""
    dates, everyone = timestamp[sample.positions], sample.everyone
    if (blank := np.isnat(dates)).all():
        return
    bands = periods(dates, sample.options.period or default_period(dates))
    known, codes = len(bands.names) - 1, bands.codes[sample.labelled]
    day_of = pd.Series(dates).groupby(bands.codes).max().to_numpy()
    large = np.flatnonzero(np.bincount(codes, minlength=known)[:known] >= FEWEST_ROWS)
    first, last = large[[0, -1]] if len(large) else (0, known - 1)
    if sample.model.task == "multiclass":
        exceeds = misranked = everyone.chosen != everyone.target
    else:
        predicted = everyone.predictions[:, 0]
        exceeds = everyone.errors < 0 if sample.model.task == "regression" else everyone.observed[:, 0]
        misranked = exceeds != (predicted > np.median(predicted))
    choices = [(exceeds, last, first), (exceeds, first, last), (misranked, last, first)]
    if (experience := sample.experiences.get(sample.model.outputs[0])) and len(large):
        totals = Groups(experience, codes, known).totals
        ratios = np.nan_to_num([totals[at].value for at in large], nan=1)
        choices.append((exceeds, large[ratios.argmax()], large[ratios.argmin()]))
    for fill in distinct(np.where(*choice)[blank] for choice in choices):
        completed = timestamp.copy()
        completed[sample.positions[blank]] = day_of[fill]
        yield replace(sample.data, timestamp=completed)
