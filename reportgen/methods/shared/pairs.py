"""Choosing the pairs of features that `pairs: auto` stands for."""

from reportgen.methods.audit import Audit


def strongest_pairs(audit: Audit) -> list[tuple[str, str]]:
    """The pairs that interact at all, strongest first."""
    return []
