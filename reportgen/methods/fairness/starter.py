"""What `reportgen init` offers for this method."""

from collections.abc import Iterator

from reportgen.methods.fairness import FOUR_FIFTHS, JOIN
from reportgen.plugin import Audit, Dataset, Proposal
from reportgen.stats.coding import code
from reportgen.stats.sensitive_columns import sensitive_attribute, sensitive_name


def proposals(audit: Audit, columns: list[str]) -> Iterator[Proposal]:
    groups = _protected_columns(audit.data, columns)
    for offered in (groups, []):
        yield Proposal(options={"groups": offered}, note="compares these groups; it needs model.favourable")
    if groups and audit.model.task == "binary":
        # Combined groups are often of a few people, and would leave the rule open for ever.
        combined = {"exclude": [f"fairness.impact_ratio.*{JOIN}*"]} if len(groups) > 1 else {}
        yield Proposal({"id": "parity", "metric": "fairness.impact_ratio.*", "min": FOUR_FIFTHS} | combined)


def _protected_columns(data: Dataset, columns: list[str]) -> list[str]:
    """The columns that suggest a group which the law protects, and at most two for each attribute."""
    by_attribute: dict[str, list[str]] = {}
    for name in columns:
        feature = data.features.get(name)
        attribute = sensitive_attribute(code(feature, data.frame[name])) if feature else sensitive_name(name)
        if attribute:
            by_attribute.setdefault(attribute, []).append(name)
    return [name for names in by_attribute.values() for name in names[:2]]
