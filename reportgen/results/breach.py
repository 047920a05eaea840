"""A rule's failure, followed from run to run."""

from dataclasses import dataclass, field
from typing import Any

BREACHES = "breaches"


@dataclass(frozen=True)
class Breach:
    """A rule, or one part of it, that began to fail a run and has not been seen to end."""

    rule: str
    # The metric or the finding, as a waiver's `covers` names it, and in words. Empty for a rule of one part.
    part: str
    label: str
    # The date of the run in which it began, as YYYY-MM-DD.
    since: str
    # False where this run could not tell whether it has ended.
    failing: bool = True
    # The section of the report that shows the evidence.
    section: str | None = None
    # The rule as it stood when the breach began, and the conditions under which it last failed.
    terms: dict[str, Any] = field(default_factory=dict)
    basis: dict[str, str] = field(default_factory=dict)

    @property
    def key(self) -> tuple[str, str]:
        return self.rule, self.part
