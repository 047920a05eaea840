"""What a method declares so that its metrics can be followed from run to run."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from reportgen.contract.number_format import NUMBER, NumberFormat

if TYPE_CHECKING:
    from reportgen.results import Report


@dataclass(frozen=True)
class Trend:
    """A chart in the history, with a panel for each of the columns whose metric went furthest."""

    title: str
    # The metric's name up to its placeholder, such as "psi.", and what it measures.
    stem: str
    quantity: str
    format: NumberFormat = NUMBER
    lowest_first: bool = False
    panels: int = 8
    # Metrics of the whole model that are drawn first.
    overall: tuple[str, ...] = ()
    # The heading under which `reportgen history` lists each run's leading column, if it does.
    heading: str = ""


@dataclass(frozen=True)
class Tracking:
    """The parts that a method's metrics play when runs are compared. Each text is the start of a name."""

    # A worse value means a worse model; but `rivals` say nothing new of it. `ratios` are best at 1.
    scores: tuple[str, ...] = ()
    rivals: tuple[str, ...] = ()
    ratios: tuple[str, ...] = ()
    # Whole names: the scores that are shown whether or not they moved, the most telling first.
    headlines: tuple[str, ...] = ()
    # These describe the inputs alone, and so are compared even if two models predict different things.
    of_inputs: tuple[str, ...] = ()
    # The shares of the rows whose value the model cannot use.
    unusable_shares: tuple[str, ...] = ()
    # These say nothing of a model of a quantile, and are not compared for one.
    of_the_mean: tuple[str, ...] = ()
    # Scores whose fall raises no finding in a run for which the function `lacks_threshold` is true.
    decisions: tuple[str, ...] = ()
    # Whole names: the estimates that the history draws, apart from any measured score. Their method's result
    # may have `Cohorts` as its option `cohorts`, by which the history shows how they fared.
    estimates: tuple[str, ...] = ()
    # A run stores only the names above of a plug-in's method, so these two serve built-in methods.
    lacks_threshold: "Callable[[Report], bool] | str | None" = None
    trend: Trend | None = None

    @property
    def names(self) -> dict[str, tuple[str, ...]]:
        """The fields that list metrics."""
        return {role: names for role, names in vars(self).items() if isinstance(names, tuple)}

    @classmethod
    def of_names(cls, names: Mapping[str, Iterable[str]]) -> Self:
        roles: dict[str, Any] = {role: tuple(names.get(role, ())) for role in cls().names}
        return cls(**roles)

    def is_score(self, metric: str) -> bool:
        return metric.startswith(self.scores + self.ratios) and not metric.startswith(self.rivals)
