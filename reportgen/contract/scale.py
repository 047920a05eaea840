"""How the report speaks of the model's output."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self

from reportgen import wording
from reportgen.results import Report


@dataclass(frozen=True)
class Scale:
    """The scale of the explanations: a regression's prediction, or a class's probability, log-odds or
    score."""

    name: str
    # A regression's target, as the reader calls it.
    target: str = ""
    class_name: Callable[[str], str] = field(default=str, compare=False)

    @classmethod
    def of(cls, report: Report) -> Self:
        scale = report.model["scale"]
        target = report.label(report.model["outputs"][0]) if scale == "prediction" else ""
        # A lookup, and not the report's own method, since figures take a scale to other processes.
        return cls(
            scale, target, {name: report.class_name(name) for name in report.model["classes"]}.__getitem__
        )

    def on_link(self, link: str) -> "Scale":
        """The scale of what was measured after the link "log" or "logit"; for "identity", this one."""
        return (
            self
            if link == "identity"
            else replace(self, name="log_odds" if link == "logit" else "log", target="")
        )

    @property
    def is_probability(self) -> bool:
        return self.name == "probability"

    @property
    def noun(self) -> str:
        return {"log_odds": "log-odds", "log": "logarithm of the prediction"}.get(self.name, self.name)

    def quoted(self, output: str) -> str:
        return wording.quoted(self.class_name(output))

    def subject(self, output: str | None) -> str:
        """What a sentence is about: "the probability of “good”". None stands for several classes."""
        if self.name in ("prediction", "log"):
            return f"the {self.noun}"
        noun = "log-odds score" if self.name == "log_odds" else self.name
        return f"each class’s {noun}" if output is None else f"the {noun} of {self.quoted(output)}"

    def title(self, output: str | None) -> str:
        """The same for an axis or a table's heading."""
        if self.name == "prediction":
            return "Prediction" if self.target.lower() == "prediction" else f"Predicted {self.target}"
        return self.noun.capitalize() + ("" if output is None else f" of {self.quoted(output)}")

    def axis_title(self, output: str | None, letters: int = 26) -> str:
        """`title`, without the name where that is too long for an axis. The caption always has it."""
        return title if len(title := self.title(output)) <= letters else self.noun.capitalize()

    @property
    def change_unit(self) -> str:
        return "percentage points" if self.is_probability else wording.split_unit(self.target)[1]

    def change(self, amount: float) -> str:
        """The rough size of a difference, with its unit."""
        return wording.with_unit(
            wording.about(abs(amount) * (100 if self.is_probability else 1)), self.change_unit
        )

    def level(self, value: float) -> str:
        return wording.percent(value) if self.is_probability else wording.number(value)
