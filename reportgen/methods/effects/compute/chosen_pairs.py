"""The pairs of features for which a method draws surfaces."""

from reportgen.methods.effects import Pairs
from reportgen.plugin import Audit
from reportgen.stats.interaction_screen import strongest_pairs

AUTO_PAIRS = 3


def chosen_pairs(audit: Audit, pairs: Pairs, features: list[str]) -> list[tuple[str, str]]:
    """Those that the config names; for `auto`, the strongest among the method's own features."""
    if pairs != "auto":
        return list(dict.fromkeys(pairs))
    if len(features) < 2:
        return []
    return [pair for pair in strongest_pairs(audit) if set(pair) <= set(features)][:AUTO_PAIRS]
