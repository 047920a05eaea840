"""Mistakes in the config's grades and master scale, found before any work starts."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from reportgen.methods.backtest import FEWEST_ROWS, MOST_GRADES, Options
from reportgen.methods.backtest.grading import as_text, points_down
from reportgen.plugin import Config, Dataset, Model, Problem
from reportgen.plugin.wording import listing, percent, quoted

# The gap between a master scale's mean and the observed rate that is too wide to be a miscalibration.
FAR_OFF = 0.3
_GRADE, _SCALE = ("methods", "backtest", "grade"), ("methods", "backtest", "master_scale")


def grade_problems(config: Config, options: Options, model: Model, data: Dataset) -> Iterator[Problem]:
    if options.grade is None:
        if options.master_scale:
            yield Problem(_SCALE, "A master scale needs grades. Name their column or cut-offs in grade.")
    elif model.task != "binary":
        yield Problem(_GRADE, "Grades are for a model of two classes. Name the column in columns instead.")
    elif not isinstance(options.grade, str):
        grades = len(set(options.grade)) + 1
        if model.gives_labels:
            yield Problem(_GRADE, "The model gives no score to cut. Name a column of grades.")
        elif model.gives_probabilities and not 0 <= min(options.grade) <= max(options.grade) <= 1:
            yield Problem(_GRADE, "The model gives probabilities, so cut-offs lie from 0 to 1: 0.02 for 2%.")
        elif options.master_scale and len(options.master_scale) != grades:
            yield Problem(_SCALE, f"The cut-offs make {grades} grades. Give a probability for each.")
        else:
            yield from _backward_scale(config, options, model)
    elif mistake := next(_column_mistakes(config, options, options.grade, data), None):
        yield Problem(_GRADE, mistake)
    elif options.master_scale:
        yield from _scale_of_other_class(config, options, model, data)


def _adverse_class(config: Config, model: Model) -> int:
    is_favourable = model.favourable(config).value == model.outputs[0]
    return 1 - model.positive if is_favourable else model.positive


def _scale_of_other_class(config: Config, options: Options, model: Model, data: Dataset) -> Iterator[Problem]:
    """A master scale that is plainly not of the class that it would be tested against, as one of survival
    rates is. Every grade would then be green, or every grade red."""
    adverse = _adverse_class(config, model)
    grades = pd.Series(as_text(data.column(str(options.grade)))[data.labelled], dtype=object)
    stated = grades.map(options.master_scale).to_numpy(dtype=float)
    if data.target is None or (known := ~np.isnan(stated)).sum() < FEWEST_ROWS:
        return
    rows = data.labelled[known]
    expected = np.average(stated[known], weights=data.weight[rows])
    observed = np.average(data.target[rows] == adverse, weights=data.weight[rows])
    if abs(observed - expected) > max(FAR_OFF, 2 * abs(1 - observed - expected)):
        tested, other = (quoted(model.classes[at]) for at in (adverse, 1 - adverse))
        advice = (
            "Set model.favourable to the outcome that people want. The master scale gives the probability of "
            "the other class."
            if model.favourable(config).value is None
            else f"Give each grade’s probability of {tested}, the class that is not model.favourable. For a "
            "survival rate of 0.97, that is 0.03."
        )
        yield Problem(
            _SCALE,
            f"Its mean probability is {percent(expected, 1)}, but {percent(observed, 1)} of the rows are "
            f"{tested} and {percent(1 - observed, 1)} are {other}. {advice}",
        )


def _backward_scale(config: Config, options: Options, model: Model) -> Iterator[Problem]:
    """A master scale, beside cut-offs, that falls from grade to grade where the risk rises."""
    favourable, adverse = model.favourable(config).value, _adverse_class(config, model)
    steps = np.diff(list(options.master_scale.values()))
    rises = (adverse == model.positive) != points_down(model)
    if steps.any() and (steps <= 0 if rises else steps >= 0).all():
        name = quoted(model.classes[adverse])
        otherwise = f" If {name} is the favourable outcome, set model.favourable to it instead."
        yield Problem(
            _SCALE,
            f"It gives the highest probability of {name} to the scores that make it least likely. List "
            f"the grades from the lowest score up, each with its probability of {name}."
            + (otherwise if favourable is None else ""),
        )


def _column_mistakes(config: Config, options: Options, name: str, data: Dataset) -> Iterator[str]:
    found = as_text(data.column(name))
    if len(found.categories) > MOST_GRADES:
        yield f'"{name}" has over {MOST_GRADES} values. Give cut-offs on the score instead.'
        return
    for where, known in (
        ("data.levels", config.data.levels.get(name)),
        ("master_scale", options.master_scale),
    ):
        if known and len(unknown := np.flatnonzero(~found.isna() & ~found.isin(list(known)))):
            grade = f"The grade {quoted(found[unknown[0]])}" if config.output.include_rows else "Its grade"
            yield f"{data.cell(name, int(unknown[0]))}: {grade} is not in {where} ({listing(known, 8)})."
            return
