"""The rows as every part of the back-test sees them."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from reportgen.audit.context import Audit
from reportgen.stats.bands import fewest_rows_shown
from reportgen.stats.experience import ActualOverExpected, Experience
from reportgen.stats.scores import Scored, challenger_rows, scored_rows

# With more classes than this, the commonest are back-tested.
MOST_OUTPUTS = 6
NO_TOTALS = {"count": 0} | dict.fromkeys(("actual", "expected", "ratio", "lower", "upper"), np.nan)


class Sample:
    """`everyone` is the rows of positive weight, at `positions` in the data; `scored`, the labelled ones."""

    def __init__(self, audit: Audit) -> None:
        self.audit, self.model, self.data = audit, audit.model, audit.data
        self.positions = np.flatnonzero(audit.data.weight > 0)
        self.fewest = fewest_rows_shown(audit)
        self.scored = scored_rows(audit) if len(audit.data.labelled) else None
        self.challenger = None if self.scored is None else challenger_rows(audit)

    @cached_property
    def everyone(self) -> Scored:
        return Scored.of(self.model, self.data, self.audit.predictions()).take(self.positions)

    @cached_property
    def labelled(self) -> np.ndarray:
        """Which of `everyone` have an outcome."""
        return np.asarray(~np.isnan(self.everyone.target))

    @cached_property
    def outputs(self) -> dict[str, int]:
        """The outputs to back-test, with their columns in the predictions."""
        columns = np.arange(len(self.model.outputs))
        if len(columns) > MOST_OUTPUTS:
            sizes = self.everyone.predictions if self.scored is None else self.scored.observed
            columns = np.sort(np.argsort(-sizes.sum(axis=0), kind="stable")[:MOST_OUTPUTS])
        return {self.model.outputs[column]: int(column) for column in columns}

    @cached_property
    def experiences(self) -> dict[str, Experience]:
        """For each output; none where actual over expected has no meaning."""
        return dict(self._experiences(self.scored))

    @cached_property
    def challenger_experiences(self) -> dict[str, Experience]:
        return dict(self._experiences(self.challenger))

    def _experiences(self, scored: Scored | None) -> Iterator[tuple[str, Experience]]:
        if scored is not None and scored.has_expectations:
            yield from ((name, scored.experience(column)) for name, column in self.outputs.items())

    def cells(self, total: ActualOverExpected) -> dict[str, float]:
        """A group's columns, blank where they would give away individuals' outcomes."""
        return total.cells() if total.count >= self.fewest else NO_TOTALS | {"count": total.count}


def challenger_cells(total: ActualOverExpected) -> dict[str, float]:
    cells = total.cells()
    return {f"challenger_{name}": cells[name] for name in ("expected", "ratio", "lower", "upper")}
