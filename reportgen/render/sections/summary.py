"""Page one: what was audited, the verdict, the headline figures and the findings that matter most."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

from reportgen import wording
from reportgen.catalogue.drift import has_shifted
from reportgen.render.figures import importance as figures
from reportgen.render.picture import picture
from reportgen.results import Finding, Metric, Report, Verdict, records

MOST_FINDINGS = 5
MOST_RULES = 4
TILES = 4
MOST_DRIVERS = 6
# In lines of text: the room that page one has for its rules, findings and chart, and the chart's height.
ROOM = {"a4": 31, "letter": 28}
CHART_LINES = 9
LINE_LETTERS = 100
# Longer texts are cut here, and given whole in their sections.
LETTERS = {"title": 200, "purpose": 220, "message": 300}

_HEADLINES = {
    "regression": {"r2": "Variance explained (R²)", "mae": "Average miss", "rmse": "Root mean squared error"},
    "binary": {"roc_auc": "Ranking (ROC AUC)", "accuracy": "Accuracy", "recall": "Recall of {}"},
    "multiclass": {
        "accuracy": "Accuracy",
        "roc_auc": "Ranking (ROC AUC)",
        "recall": "Mean recall of a class",
    },
}


def build(report: Report) -> dict[str, Any]:
    unmet = [verdict for verdict in report.verdicts if verdict.outcome != "pass"]
    unmet.sort(
        key=lambda verdict: (not verdict.blocking, verdict.warning_only, verdict.outcome != "inconclusive")
    )
    rules, findings = unmet[:MOST_RULES], report.findings[:MOST_FINDINGS]
    while _room_left(report, rules, findings) < 0 and (findings[2:] or rules[2:]):
        (findings if len(findings) > max(len(rules), 2) else rules).pop()
    drivers = _drivers(report)
    return {
        "features": len(report.data.tables["features"]),
        "outcomes": dict(Counter(verdict.outcome for verdict in report.verdicts)),
        "blocking": sum(verdict.blocking for verdict in report.verdicts),
        "rules": rules,
        "more_rules": len(unmet) - len(rules),
        "tiles": _tiles(report),
        "findings": findings,
        "more_findings": dict(Counter(found.severity for found in report.findings[len(findings) :])),
        "drivers": drivers,
        "letters": LETTERS,
        "chart": picture(figures.drivers, drivers, height=0.1 + 0.19 * len(drivers))
        if drivers and _room_left(report, rules, findings) >= CHART_LINES
        else None,
    }


def _room_left(report: Report, rules: list[Verdict], findings: list[Finding]) -> float:
    """An estimate of the lines that page one has to spare."""
    items = [(rule.id, rule.message) for rule in rules] + [(found.title, found.message) for found in findings]
    # Each has a badge and a page number besides, and a gap below it.
    used = sum(
        math.ceil((len(head) + len(text[: LETTERS["message"]]) + 20) / LINE_LETTERS) + 0.4
        for head, text in items
    )
    purpose, title = report.config["model"]["purpose"] or "", report.config["title"]
    used += math.ceil(len(purpose[: LETTERS["purpose"]]) / LINE_LETTERS) + 1.6 * (
        len(title[: LETTERS["title"]]) // 55
    )
    return ROOM[report.config["report"]["paper"]] - used - 2 * bool(report.crashed)


def _measured(report: Report, stem: str) -> dict[str, Metric]:
    """The metrics whose names start with `stem`, by the rest of the name."""
    metrics = report.metrics.items()
    return {
        name.removeprefix(stem): of for name, of in metrics if name.startswith(stem) and of.value is not None
    }


def _drivers(report: Report) -> list[tuple[str, float]]:
    shares = [
        (report.label(name), of.value or 0) for name, of in _measured(report, "importance.share.").items()
    ]
    return sorted((item for item in shares if item[1] >= 0.005), key=lambda item: -item[1])[:MOST_DRIVERS]


def _tile(
    label: str, metric: Metric, percent: bool = False, baseline: Metric | None = None
) -> dict[str, str]:
    value, interval = wording.interval_texts((metric.value, metric.lower, metric.upper), percent)
    detail = [f"95% interval {interval}"] if interval else []
    if baseline is not None:
        detail.append(f"Guessing: {wording.interval_texts((baseline.value, None, None), percent)[0]}")
    return {"label": label, "value": value, "detail": "\n".join(detail)}


def _tiles(report: Report) -> list[dict[str, str]]:
    scored, baselines = _measured(report, "performance."), _measured(report, "performance.baseline.")
    positive = wording.quoted(report.model["outputs"][0][:20])
    scores = [
        _tile(label.format(positive), scored[name], name in ("accuracy", "recall"), baselines.get(name))
        for name, label in _HEADLINES[report.model["task"]].items()
        if name in scored
    ]
    others = [*_fairness_tile(report), *_drift_tile(report)]
    rows = {"label": "Rows audited", "value": wording.count(report.data.metrics["rows"].value), "detail": ""}
    return [*scores[: TILES - len(others)], *others, rows][:TILES]


def _fairness_tile(report: Report) -> Iterator[dict[str, str]]:
    """The lowest impact ratio by a single attribute; those by two together rest on smaller groups."""
    if ratios := _measured(report, "fairness.impact_ratio."):
        singles = report.tables["fairness.attributes"].query("not intersection")["attribute"]
        for name in sorted(
            (name for name in singles if name in ratios), key=lambda name: ratios[name].value or 0
        )[:1]:
            yield _tile(f"Impact ratio: {report.label(name)}", ratios[name])


def _drift_tile(report: Report) -> Iterator[dict[str, str]]:
    if (drift := report.tables.get("drift.features")) is not None:
        value = f"{wording.count(sum(map(has_shifted, records(drift))))} of {wording.count(len(drift))}"
        yield {"label": "Features that drifted", "value": value, "detail": "against the reference data"}
