"""What each method takes and gives: its `TITLE`, `Options` and `METRICS`.

These declarations import no heavy library, so the config, the policy and the renderer all share them.
"""

import re
from collections.abc import Callable
from importlib import import_module
from types import ModuleType

from reportgen.catalogue import changes, data
from reportgen.catalogue.declaration import MetricInfo
from reportgen.catalogue.fairness import JOIN

_IN_RUNNING_ORDER = (
    "performance",
    "segments",
    "pdp",
    "ice",
    "ale",
    "importance",
    "interaction",
    "surrogate",
    "shapley",
    "fairness",
    "drift",
)
METHODS: dict[str, ModuleType] = {name: import_module(f"{__name__}.{name}") for name in _IN_RUNNING_ORDER}
EVIDENCE: dict[str, ModuleType] = {"data": data, **METHODS, "changes": changes}

METRICS: dict[str, MetricInfo] = {
    f"{source}.{name}": info for source, module in EVIDENCE.items() for name, info in module.METRICS.items()
}


def split_placeholder(declared: str) -> tuple[str, str | None]:
    """ "drift.psi.FEATURE" gives ("drift.psi.", "FEATURE"); a plain name gives (name, None)."""
    found = re.fullmatch(r"(.*\.)([A-Z]+)", declared)
    return (found[1], found[2]) if found else (declared, None)


def find_metric(name: str) -> tuple[MetricInfo, str | None] | None:
    """A full metric name's declaration, and what stands in its placeholder."""
    for declared, info in METRICS.items():
        stem, placeholder = split_placeholder(declared)
        if placeholder is None and name == stem:
            return info, None
        if placeholder is not None and name.startswith(stem) and name != stem:
            return info, name.removeprefix(stem)
    return None


def metric_label(name: str, column_label: Callable[[str], str] = str) -> str:
    """What the reader calls a metric. A name that this release does not know stands for itself."""
    found = find_metric(name)
    if found is None:
        return name
    info, subject = found
    if subject is None:
        return info.label
    if find_metric(subject):
        return info.label.format(metric_label(subject, column_label))
    # An intersection of attributes is named "sex+race".
    if name.startswith("fairness.") and JOIN in subject.strip(JOIN):
        return info.label.format(" and ".join(map(column_label, subject.split(JOIN))) + " together")
    return info.label.format(column_label(subject))
