"""The `compute` section."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, PositiveInt

from reportgen.contract.section import Name, Section

_DURATION = re.compile(r"(\d{1,6}(?:\.\d+)?) *(s|sec|seconds?|min|minutes?|h|hours?|d|days?)")
_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


def _seconds(duration: str) -> float:
    found = _DURATION.fullmatch(duration)
    if not found or float(found[1]) == 0:
        raise ValueError("Write a time above zero with its unit, such as 90s, 10min or 2h")
    return float(found[1]) * _UNIT_SECONDS[found[2][0]]


def _checked(duration: str) -> str:
    _seconds(duration)
    return duration


Duration = Annotated[Name, AfterValidator(_checked)]


class ComputeConfig(Section):
    """Where the work is done, and how long it may take. Only `budget` changes any number."""

    jobs: PositiveInt | None = None
    """The cores to use. Default: all that this process may use."""
    parallel: Literal["auto", "threads", "processes"] = "auto"
    """How the model is spread over the cores. `auto` takes threads for the shortcuts and for scikit-learn's
    own estimators, and processes for any other model once 100,000 predictions have been asked for."""
    engine: Literal["auto", "generic"] = "auto"
    """`generic` turns the shortcuts off, and calls the model's own predict for everything."""
    scheduler: str | None = None
    """The address of a Dask scheduler to do the work, such as `tcp://host:8786`. Default: this machine."""
    budget: Duration | None = None
    """The time to aim for, such as `10min`. Row counts left at their defaults shrink until the run fits."""
    timeout: Duration | None = None
    """The time after which the run stops computing, stores what it has and exits with 3, such as `2h`."""

    @property
    def budget_seconds(self) -> float | None:
        return _seconds(self.budget) if self.budget else None

    @property
    def timeout_seconds(self) -> float | None:
        return _seconds(self.timeout) if self.timeout else None
