"""How a method offers a remedy for a finding."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from reportgen.results import Metric

if TYPE_CHECKING:
    from reportgen.audit.context import Audit

# What a remedy changes, in the order in which remedies are tried. "mix" changes only the comparison, by
# giving the reference the audited rows' mix of inputs.
RemedyKind = Literal[
    "data", "defect", "level", "regularisation", "recalibration", "feature", "segment", "refit", "mix"
]
# These mend a fault that has been identified: in the data, in the model, or in how closely it was fitted.
# They take their turn whatever their gains. Any other must get most of the best gain.
IDENTIFIED = ("data", "defect", "regularisation")


@dataclass(frozen=True)
class Remedy:
    """What would mend the finding whose code is `code`. It becomes that finding's `advice` and `gain`.

    `gain` is the share of the held-out loss that it removes. `applied` gives the audit as it would be after
    the remedy, and the findings that then disappear are this finding's symptoms. Without `applied`, the
    remedy only gives advice, such as that nothing which was tried works.
    """

    code: str
    advice: str
    kind: RemedyKind = "defect"
    gain: Metric | None = None
    applied: "Callable[[], Audit] | None" = None
    # Findings that only restate the fault which it mends, and whose checks cannot look again.
    removes: tuple[str, ...] = ()
    # Where `applied` gives other rows than it was offered: the only section whose findings are about them.
    section: str | None = None
