"""Putting rows in grades: by a column, or by cut-offs on the score."""

import numpy as np
import pandas as pd

from reportgen.methods.backtest import Options
from reportgen.plugin import Audit, Config, Dataset, Model
from reportgen.stats.bands import Ranges, level_names, without_spaces

# The name under which blank grades are filled in. The same column may also be cut into bands.
GRADES = "(grades)"


def graded(audit: Audit, options: Options, data: Dataset) -> pd.Categorical | None:
    """Each row's grade, missing where blank. None for a reference that lacks what grades it."""
    if isinstance(options.grade, str):
        named = options.grade in data.frame or options.grade in data.others
        return as_text(data.column(options.grade)) if named else None
    if options.grade is None or not audit.has_predictions(data):
        return None
    score = _scores(audit, data)
    # A score equal to a cut-off is graded on the side of the positive class, as it is at the threshold.
    codes = np.searchsorted(_cut_offs(options), score, side="left" if points_down(audit.model) else "right")
    return pd.Categorical.from_codes(np.where(np.isnan(score), -1, codes), _cut_names(audit.model, options))


def _scores(audit: Audit, data: Dataset) -> np.ndarray:
    """What the cut-offs apply to. Those on a recorded score are in its own terms, whichever way it points."""
    if not audit.model.recorded or audit.model.recording is None:
        return audit.predictions(data)[:, 0]
    if data.corrected is None:
        return data.recorded["model"]
    return audit.model.recording.oriented(data.corrected[:, 0])


def points_down(model: Model) -> bool:
    """Whether the scores that are cut are recorded ones whose low values mean the positive class."""
    return model.recorded and model.recording is not None and model.recording.reversed_as is not None


def score_ranges(model: Model, options: Options) -> list[str]:
    """The scores of each grade in words, from the lowest up."""
    ranges = Ranges(_cut_offs(options), whole_numbers=False, closed_above=points_down(model))
    return [ranges.name(at, at) for at in range(len(ranges.edges) + 1)]


def grade_order(audit: Audit, options: Options, grades: pd.Categorical) -> list[str]:
    """The order that the config or the column gives, or else that of the grades' mean predictions."""
    if not isinstance(options.grade, str):
        return _cut_names(audit.model, options)
    if stated := _stated_order(audit.config, options):
        return stated
    feature = audit.data.features.get(options.grade)
    if feature is not None and feature.levels is not None:
        return [str(Dataset.level_name(level)) for level in feature.levels]
    if audit.data.column(options.grade).dtype.kind in "iuf":
        return sorted(grades.categories, key=float)
    return list(
        pd.Series(audit.predictions()[:, 0]).groupby(grades, observed=True).mean().sort_values().index
    )


def _stated_order(config: Config, options: Options) -> list[str]:
    scale = options.master_scale
    return config.data.levels.get(str(options.grade)) or sorted(scale, key=scale.__getitem__)


def _cut_offs(options: Options) -> tuple[float, ...]:
    assert isinstance(options.grade, list)
    return tuple(sorted(set(options.grade)))


def _cut_names(model: Model, options: Options) -> list[str]:
    return list(options.master_scale) or score_ranges(model, options)


def as_text(column: pd.Series) -> pd.Categorical:
    return level_names(without_spaces(column))
