"""Putting rows in grades: by a column, or by cut-offs on the score."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from reportgen.audit.context import Audit
from reportgen.config.schema import Config
from reportgen.data.dataset import Dataset, level_name
from reportgen.errors import Problem
from reportgen.methods.backtest import MOST_GRADES, Options
from reportgen.models.model import Model
from reportgen.stats.bands import MISSING, Bands, Ranges
from reportgen.wording import listing, quoted


def bad_class(config: Config, model: Model) -> int:
    """Of two classes, the one to guard against: the positive one, unless a method calls it favourable."""
    named = [getattr(options, "favourable", None) for options in config.chosen_methods.values()]
    return 1 - model.positive if model.outputs[0] in named else model.positive


def graded(audit: Audit, options: Options, data: Dataset) -> pd.Categorical | None:
    """Each row's grade, missing where blank. None for a reference that lacks what grades it."""
    if isinstance(options.grade, str):
        named = options.grade in data.frame or options.grade in data.others
        return _as_text(data.column(options.grade)) if named else None
    if options.grade is None or not audit.has_predictions(data):
        return None
    # Cut-offs on a recorded score are in its own terms, whichever way it points.
    score = data.recorded["model"] if audit.model.recorded else audit.predictions(data)[:, 0]
    codes = np.searchsorted(sorted(set(options.grade)), score, side="right")
    return pd.Categorical.from_codes(np.where(np.isnan(score), -1, codes), _cut_names(options))


def grade_order(audit: Audit, options: Options, grades: pd.Categorical) -> list[str]:
    """The order that the config or the column gives, or else that of the grades' mean predictions."""
    if not isinstance(options.grade, str):
        return _cut_names(options)
    if stated := _stated_order(audit.config, options):
        return stated
    feature = audit.data.features.get(options.grade)
    if feature is not None and feature.levels is not None:
        return [str(level_name(level)) for level in feature.levels]
    if audit.data.column(options.grade).dtype.kind in "iuf":
        return sorted(grades.categories, key=float)
    return list(
        pd.Series(audit.predictions()[:, 0]).groupby(grades, observed=True).mean().sort_values().index
    )


def in_order(grades: pd.Categorical, order: list[str]) -> Bands:
    """A band for each grade of `order`, and a last one for any other or none."""
    codes = grades.set_categories(order).codes.astype(np.intp)
    return Bands(np.where(codes < 0, len(order), codes), [*order, MISSING])


def grade_problems(config: Config, options: Options, model: Model, data: Dataset) -> Iterator[Problem]:
    key, scale_key = ("methods", "backtest", "grade"), ("methods", "backtest", "master_scale")
    if options.grade is None:
        if options.master_scale:
            yield Problem(scale_key, "A master scale needs grades. Name their column or cut-offs in grade.")
    elif model.task != "binary":
        yield Problem(key, "Grades are for a model of two classes. Name the column in columns instead.")
    elif not isinstance(options.grade, str):
        grades = len(set(options.grade)) + 1
        if model.gives_labels:
            yield Problem(key, "The model gives no score to cut. Name a column of grades.")
        elif model.gives_probabilities and not 0 <= min(options.grade) <= max(options.grade) <= 1:
            yield Problem(key, "The model gives probabilities, so cut-offs lie from 0 to 1: 0.02 for 2%.")
        elif options.master_scale and len(options.master_scale) != grades:
            yield Problem(scale_key, f"The cut-offs make {grades} grades. Give a probability for each.")
        elif _runs_backwards(config, options, model):
            worst = quoted(model.classes[bad_class(config, model)])
            yield Problem(
                scale_key,
                f"It gives the highest probability of {worst} to the scores that make it least likely. List "
                f"the grades from the lowest score up, each with its probability of {worst}.",
            )
    else:
        yield from (Problem(key, text) for text in _column_mistakes(config, options, options.grade, data))


def _runs_backwards(config: Config, options: Options, model: Model) -> bool:
    """Whether a master scale, beside cut-offs, falls from grade to grade where the risk rises."""
    steps = np.diff(list(options.master_scale.values()))
    points_down = model.recorded and model.description.get("reversed", False)
    rises = (bad_class(config, model) == model.positive) != points_down
    return bool(steps.any() and (steps <= 0 if rises else steps >= 0).all())


def _column_mistakes(config: Config, options: Options, name: str, data: Dataset) -> Iterator[str]:
    found = _as_text(data.column(name))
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


def _stated_order(config: Config, options: Options) -> list[str]:
    scale = options.master_scale
    return config.data.levels.get(str(options.grade)) or sorted(scale, key=scale.__getitem__)


def _cut_names(options: Options) -> list[str]:
    assert isinstance(options.grade, list)
    ranges = Ranges(tuple(sorted(set(options.grade))), whole_numbers=False)
    return list(options.master_scale) or [ranges.name(at, at) for at in range(len(ranges.edges) + 1)]


def _as_text(column: pd.Series) -> pd.Categorical:
    codes, values = pd.factorize(column)
    # 1 and "1" in one column are the same grade.
    recoded, names = pd.factorize(pd.Index([level_name(value) for value in values], dtype=object))
    return pd.Categorical.from_codes(np.r_[recoded, -1][codes], names)
