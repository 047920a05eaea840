"""What `reportgen init` offers for this method."""

from collections.abc import Iterator

from reportgen.plugin import Audit, Proposal


def proposals(audit: Audit, columns: list[str]) -> Iterator[Proposal]:
    model, data = audit.model, audit.data
    if data.target is None:
        return
    if (quantile := model.quantile) is not None:
        margin = min(quantile, 1 - quantile) / 2
        limits = {"min": round(quantile - margin, 4), "max": round(quantile + margin, 4)}
        yield Proposal({"id": "performs", "metric": "performance.d2_pinball", "min": 0.1})
        yield Proposal({"id": "right-level", "metric": "performance.adjusted_coverage"} | limits)
        return
    if model.task == "regression":
        metric, least, has_ratio = "r2", 0.5, bool((data.target[data.labelled] >= 0).all())
    else:
        metric, least, has_ratio = "roc_auc", 0.75, model.task == "binary" and model.gives_probabilities
    yield Proposal({"id": "performs", "metric": f"performance.{metric}", "min": least})
    if has_ratio:
        limits = {"min": 0.8, "max": 1.25}
        yield Proposal({"id": "right-level", "metric": "performance.actual_over_expected"} | limits)
