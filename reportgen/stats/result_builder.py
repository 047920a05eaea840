"""Building a method's result in steps, with the plain counts behind each metric."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from reportgen.results import Metric, Result


@dataclass
class ResultBuilder(Result):
    """A result with the rows behind each metric, or the reason why it has no value, in words. The policy
    shows those beside a rule that it cannot settle."""

    counts: dict[str, str] = field(default_factory=dict)

    def add(self, name: str, metric: Metric, counts: str) -> Metric:
        self.metrics[name], self.counts[name] = metric, counts
        return metric

    def build(self) -> Result:
        counts = pd.DataFrame(self.counts.items(), columns=["metric", "counts"])
        return Result(self.metrics, self.tables | {"counts": counts}, self.notes, self.options)


def weighting_note(weight: np.ndarray) -> list[str]:
    """Why a rate need not equal the counts beside it."""
    return ["Rates and means are weighted; counts are not."] if np.ptp(weight) > 0 else []
