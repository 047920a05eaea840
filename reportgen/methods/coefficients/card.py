"""The binned part of a linear model: what the readers find, and what the scorecard is measured on."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True, eq=False)
class Characteristic:
    """An input whose whole effect is one amount for each of the model's own bins."""

    feature: str
    # The bins in the reader's words. Ranges of a number come first, from low to high.
    bands: list[str]
    # How many of the first bins are ranges. 0 for a category.
    ranges: int
    # From rows to the position of each row's bin.
    assign: Callable[[pd.DataFrame], np.ndarray]
    # What each bin adds to the linear predictor. For two classes, that is of the positive class.
    effects: np.ndarray
    # The model's own points for each bin, where it has any.
    points: np.ndarray | None = None
    # Where the model kept them: each bin's development rows, and the sum of their outcomes. For two classes,
    # that is the number in the positive class.
    development: tuple[np.ndarray, np.ndarray] | None = None


@dataclass(frozen=True, eq=False)
class Scaling:
    """A model's own points. Before any rounding, a score is `offset + slope` times the linear predictor."""

    # The points that everyone gets.
    base: float
    offset: float
    slope: float
    # From rows to the score that the model's library gives them.
    score: Callable[[pd.DataFrame], np.ndarray]


@dataclass(frozen=True, eq=False)
class Card:
    """A linear predictor: the intercept, plus each characteristic's effect, plus those of the other terms."""

    characteristics: list[Characteristic]
    intercept: float
    # "identity", "log", "logit", or the name of another link.
    link: str
    # From rows to the summed terms of each input that is not binned, in a column named for it. The terms of
    # several inputs go under "a × b". An offset is not included.
    other_effects: Callable[[pd.DataFrame], pd.DataFrame]
    scaling: Scaling | None = None


def joined_levels(levels: list[str]) -> str:
    """The name of a bin of several levels. A comma would not part names that are phrases themselves."""
    return ("; " if any(" " in level or "," in level for level in levels) else ", ").join(levels)
