"""The stored comparison, as the check, the remedies and the view all read it."""

from dataclasses import dataclass
from typing import Any, Self

from reportgen.methods.benchmark import ROUNDING
from reportgen.methods.benchmark.tables import Compared
from reportgen.plugin import Metric, Report, rows
from reportgen.stats.benchmarks import Benchmark

# The simpler benchmark is preferred if it gets this share of the better one's gain.
NEARLY_ALL_THE_GAIN = 0.9
# A benchmark that was fitted on less of the reference than this is said to be at a disadvantage.
ENOUGH_OF_THE_REFERENCE = 0.8
# So it is where the model may have been fitted on this share of the audited rows.
MANY_SHARED = 0.25


@dataclass(frozen=True)
class Comparison:
    models: dict[str, Compared]
    best: Benchmark
    # That of the best benchmark, with the interval that allows for choosing it.
    gain: Metric
    facts: dict[str, Any]

    @classmethod
    def of(cls, report: Report) -> Self:
        models: dict[str, Compared] = {row["model"]: row for row in rows(report, Compared)}
        result = report.results["benchmark"]
        return cls(models, result.options["best"], result.metrics["gain"], result.options)

    @property
    def is_beyond_chance(self) -> bool:
        return (self.gain.lower or 0) > ROUNDING

    def skill(self, name: str) -> float:
        return self.models[name]["skill"].value or 0.0

    def beats_constant(self, name: Benchmark) -> bool:
        """Where the outcomes follow no input, a benchmark does better merely by predicting less boldly."""
        return (self.models[name]["skill"].lower or 0) > 0

    @property
    def advised(self) -> Benchmark:
        """The benchmark to take in the model's place."""
        linear = self.models["linear"]["gain"]
        is_enough = (linear.lower or 0) > 0 and (linear.value or 0) >= NEARLY_ALL_THE_GAIN * (
            self.gain.value or 0
        )
        return "linear" if is_enough and self.beats_constant("linear") else self.best

    @property
    def skill_missed(self) -> float:
        """The share of the best benchmark's improvement on a constant that the model does not achieve."""
        own, best = self.skill("model"), self.skill(self.best)
        return min((best - own) / best, 1.0) if best > 0 else 0.0

    @property
    def is_handicapped(self) -> bool:
        """Whether the benchmarks were fitted on much less of the reference than there is."""
        used, available = self.facts["reference_rows_used"], self.facts["reference_rows_available"]
        return bool(used < ENOUGH_OF_THE_REFERENCE * available or self.facts["inputs_left_out"])

    @property
    def may_flatter_model(self) -> bool:
        return bool(self.facts["shared_share"] >= MANY_SHARED)
