"""What `reportgen init` offers for this method."""

from collections.abc import Iterator

from reportgen.plugin import Audit, Proposal


def proposals(audit: Audit, columns: list[str]) -> Iterator[Proposal]:
    if audit.reference is not None:
        yield Proposal({"id": "stable-inputs", "metric": "drift.psi.*", "max": 0.25})
