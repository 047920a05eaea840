"""What a reader takes from a library's fitted object. Everything else is found by probing its design."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from reportgen.methods.coefficients.card import Card


@dataclass(frozen=True, eq=False)
class Family:
    """The likelihood that a model maximised, from which its standard errors can be computed."""

    # The outcome's variance at a mean, up to the dispersion.
    variance: Callable[[np.ndarray], np.ndarray]
    # Whether the dispersion is 1 for outcomes that are whole numbers.
    has_fixed_scale: bool = False
    # For least squares on a transformed outcome: that transformation.
    transform: Callable[[np.ndarray], np.ndarray] | None = None

    @classmethod
    def tweedie(cls, power: float) -> "Family":
        return cls(lambda mean: np.abs(mean) ** power, has_fixed_scale=power == 1)


BINOMIAL = Family(lambda mean: mean * (1 - mean), has_fixed_scale=True)


@dataclass(frozen=True, eq=False)
class Covariance:
    """Of the estimates, output by output. Each output's intercept comes first, as zeros if there is none."""

    matrix: np.ndarray
    # Whose errors these are and of what kind, to follow "The standard errors are".
    source: str
    # Of the t distribution. Infinite for the normal one.
    freedom: float = np.inf
    allows_for_clusters: bool = False


@dataclass(frozen=True, eq=False)
class Training:
    """The rows that a model was fitted on, where it kept them. `design` has no constant."""

    design: np.ndarray
    # With two classes, 1 is the class that the coefficients refer to. With more, a class's position.
    outcome: np.ndarray
    weight: np.ndarray


@dataclass(frozen=True, eq=False)
class Reading:
    """A linear model. With two classes it is of the last, whichever the config makes the positive one."""

    # From a frame of inputs to the design matrix without its constant: an array, a frame or a sparse matrix.
    design: Callable[[pd.DataFrame], Any]
    # The library's name for each column. It may be empty.
    names: list[str]
    # (columns, outputs), and (outputs,). The intercept is None where none was fitted.
    coefficients: np.ndarray
    intercept: np.ndarray | None
    # Adds to the card what probing cannot find, such as the model's own points. Effects are already those of
    # the positive class, and the sign is -1 where that is not the library's.
    amend: Callable[[Card, int], Card] = lambda card, sign: card
    # The links that it may have. The first that gives the model's predictions is taken.
    links: tuple[str, ...] = ("logit",)
    family: Family | None = None
    covariance: Covariance | None = None
    training: Training | None = None
    # Why no standard errors would be valid, to follow "because".
    objection: str | None = None
    is_penalised: bool = False
    has_converged: bool = True
    # Whether a step before it chose among the columns.
    selects: bool = False
    # Whether the user wrote the terms. They then keep their names and units, the intercept too.
    has_own_terms: bool = False
    intercept_name: str = "(intercept)"
    is_of_first_class: bool = False
