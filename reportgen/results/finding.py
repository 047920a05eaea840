"""What a check found."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal, Self

from reportgen.results.metric import Metric

Severity = Literal["serious", "caution", "note"]
SEVERITIES: tuple[Severity, ...] = ("serious", "caution", "note")


@dataclass(frozen=True)
class Finding:
    """Something a reviewer should know. There is one for each code, however many features it concerns."""

    code: str
    severity: Severity
    title: str
    message: str
    section: str
    # For each feature or group concerned, a sentence to stand beside its own figure.
    subjects: dict[str, str] = field(default_factory=dict)
    about: str = "model"
    # What to do next; the full name of the table that bears it out; the code of the finding whose remedy
    # removes this one.
    advice: str = ""
    evidence: str = ""
    cause: str | None = None
    # For a change: what the reader calls each earlier run that the message names. Others do not store it.
    against: tuple[str, ...] = ()
    # The kind of remedy that was applied to find its symptoms, and the share of the loss that it removes.
    remedy: str | None = None
    gain: Metric | None = None
    # Why it may do no harm, for a notification. Others do not store it.
    mitigation: str = ""

    def to_dict(self) -> dict[str, Any]:
        return {
            key: value for key, value in asdict(self).items() if value or key not in ("against", "mitigation")
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        gain = stored["gain"] and Metric(**stored["gain"])
        fields: dict[str, Any] = stored | {"against": tuple(stored.get("against", ())), "gain": gain}
        return cls(**fields)
