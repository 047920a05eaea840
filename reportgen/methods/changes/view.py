"""What changed since the previous run and the approved baseline."""

from typing import Any

import pandas as pd

from reportgen import wording
from reportgen.methods.changes import SIDES
from reportgen.methods.changes.figures import PANELS_IN_A_ROW, draw_curves, draw_shares
from reportgen.methods.changes.sides import rolled_back
from reportgen.plugin import Metric, Report
from reportgen.render.charts import rows_height
from reportgen.render.history import HEADLINES
from reportgen.render.picture import picture
from reportgen.results import records
from reportgen.review.comparison.metrics import RIVALS, UNPAIRED, UNUSABLE_SHARES, is_judged

Row = dict[str, Any]

MOST_CURVES = 6
MOST_CURVES_IN_FULL = 18
MOST_SHARES = 8
MOST_ROWS = 10
MOST_ROWS_IN_FULL = 40
_REAL = ("worse", "better", "changed")
# The metrics that each figure or table bears out.
_METRICS_SHOWN = {
    "effects": ("changed_effects", "reversed_effects", "effect"),
    "importance": ("moved_importances", "importance"),
    "metrics": ("worse_metrics", "difference"),
}
_COUNTS = ("changed_verdicts", "worse_metrics", "changed_effects", "reversed_effects", "moved_importances")


def build(report: Report) -> dict[str, Any] | None:
    """None for a series' first run, unless a finding or a rule leads here."""
    named = "changes" in [of.section for of in report.findings] + [of.section for of in report.verdicts]
    return describe(report, in_full=False) if named or "runs" in report.changes.tables else None


def describe(report: Report, *, in_full: bool) -> dict[str, Any]:
    """`in_full` also shows what did not change."""
    runs = _rows(report, "runs")
    # The baseline is often the previous run too, and is then described once.
    sides = [_side(report, run) for run in {run["run_id"]: run for run in runs}.values()]
    names = {side["against"]: side["name"] for side in sides}
    view = {
        "sides": sides,
        "missing": [side for side in ("previous", "baseline") if side not in {r["against"] for r in runs}],
        "one_run_is_both": len(sides) < len(runs),
        "gaps": list(dict.fromkeys(row["reason"] for row in _rows(report, "gaps"))),
        "unpaired": any(row["change"] in UNPAIRED for row in _rows(report, "metrics")),
        "rolled_back": rolled_back(report),
        "detailed": in_full or any(side["differs"] for side in sides),
    }
    if not view["detailed"]:
        return view
    most = MOST_ROWS_IN_FULL if in_full else MOST_ROWS
    metrics, facts = _metrics(report, names, in_full), _facts(report, names)
    return view | {
        "anchors": {
            part: [f"changes.{side}.{name}" for side in SIDES for name in metric_names]
            for part, metric_names in _METRICS_SHOWN.items()
        },
        "curves": _curves(report, names, in_full),
        "shares": _shares(report, names, in_full),
        "metrics": metrics[:most],
        "more_metrics": max(len(metrics) - most, 0),
        "facts": facts[:most],
        "more_facts": max(len(facts) - most, 0),
    }


def _rows(report: Report, table: str, sides: Any = None) -> list[Row]:
    rows = records(report.changes.tables.get(table, pd.DataFrame()))
    return [row for row in rows if sides is None or row["against"] in sides]


def _side(report: Report, run: Row) -> Row:
    side = run["against"]
    counts = {name: report.changes.metrics.get(f"{side}.{name}", Metric(None)).value for name in _COUNTS}
    inputs = {row["input"]: row for row in _rows(report, "inputs", [side])}
    differs = (
        any(counts.values())
        or inputs.get("model", {}).get("changed")
        or (side == "previous" and any(finding.code == "rows_fell" for finding in report.findings))
        or any(_rows(report, table, [side]) for table in ("features", "classes", "settings"))
        or any(
            row["change"] in ("worse", "better")
            and (is_judged(row["metric"]) or row["metric"].startswith(UNUSABLE_SHARES))
            for row in _rows(report, "metrics", [side])
        )
    )
    return run | {
        "name": SIDES[side],
        "counts": counts,
        "inputs": inputs,
        "feed": next(iter(_rows(report, "feed", [side])), None),
        "undecided": sum(
            row["change"] == "maybe_worse" and is_judged(row["metric"])
            for row in _rows(report, "metrics", [side])
        ),
        "differs": bool(differs),
    }


def _once_each(rows: list[Row], *key: str) -> list[Row]:
    """The first row for each key, so that the baseline does not repeat the previous run."""
    first: dict[tuple[Any, ...], Row] = {}
    for row in rows:
        first.setdefault(tuple(row[column] for column in key), row)
    return list(first.values())


def _curves(report: Report, names: dict[str, str], in_full: bool) -> Row | None:
    ranked = sorted(
        _rows(report, "effects", names),
        key=lambda row: (row["change"] != "reversed", row["change"] == "same"),
    )
    effects = _once_each(ranked, "feature")
    changed = sum(row["change"] != "same" for row in effects)
    # Whole rows of panels, filled up with the curves that moved most within the noise.
    wanted = min(-(-max(changed, 1) // PANELS_IN_A_ROW) * PANELS_IN_A_ROW, MOST_CURVES)
    shown = effects[: MOST_CURVES_IN_FULL if in_full else wanted]
    if not shown:
        return None
    table = report.changes.tables["curves"]
    numeric = {r["feature"] for r in records(report.data.tables["features"]) if r["kind"] == "numeric"}
    several_outputs = len(report.model["outputs"]) > 1
    panels = [
        row
        | {
            "label": report.label(row["feature"]),
            "output": report.class_name(row["output"]) if several_outputs else None,
            "numeric": row["feature"] in numeric,
            "earlier": names[row["against"]],
            "points": table[(table["against"] == row["against"]) & (table["feature"] == row["feature"])],
        }
        for row in shown
    ]
    unit = report.label(report.model["outputs"][0]) if report.model["task"] == "regression" else None
    quantity = unit or report.model["scale"].replace("_", "-")
    figures = []
    for start in range(0, len(panels), MOST_CURVES):
        some = panels[start : start + MOST_CURVES]
        height = 0.3 + 2.0 * -(-len(some) // PANELS_IN_A_ROW)
        image = picture(draw_curves, some, quantity, _now(names), height=height)
        figures.append({"image": image, "alt": "; ".join(f"{p['label']}: {p['change']}" for p in some)})
    return {"figures": figures, "left_out": len(effects) - len(shown), "changed": changed}


def _now(names: dict[str, str]) -> str:
    return "run B" if "other" in names else "this run"


def _shares(report: Report, names: dict[str, str], in_full: bool) -> Row | None:
    rows = _rows(report, "importance", names)
    moved = [row for row in rows if row["moved"]]
    if not (rows if in_full else moved):
        return None
    side = (moved or rows)[0]["against"]
    rows = [row for row in rows if row["against"] == side]
    leading = sorted(rows, key=lambda row: (not row["moved"], -max(row["before"], row["now"])))[:MOST_SHARES]
    table = pd.DataFrame(sorted(leading, key=lambda row: row["rank_now"]))
    table["label"] = table["feature"].map(report.label)
    image = picture(draw_shares, table, names[side], _now(names), height=rows_height(len(table), 0.65))
    return {"image": image, "earlier": names[side], "left_out": len(rows) - len(table)}


def _metrics(report: Report, names: dict[str, str], in_full: bool) -> list[Row]:
    """The real changes, and beside them the headline scores whether or not they moved."""
    headlines = [f"performance.{name}" for name in HEADLINES if f"performance.{name}" in report.metrics]
    headlines = headlines if in_full else headlines[:2]
    rows = [row for row in _rows(report, "metrics", names) if not row["metric"].startswith(RIVALS)]
    rows = [row for row in rows if row["change"] in _REAL or row["metric"] in headlines]
    scores = [row for metric in headlines for row in rows if row["metric"] == metric]
    others = _once_each([row for row in rows if row["metric"] not in headlines], "metric")
    others.sort(key=lambda row: (not is_judged(row["metric"]), row["change"] != "worse"))
    return [
        row
        | {
            "earlier": names[row["against"]],
            "change": _reading(row),
            "texts": _same_decimals(row["before"], row["now"]),
            "estimate": Metric(row["difference"], row["lower"], row["upper"]),
        }
        for row in scores + others
    ]


def _reading(row: Row) -> str:
    """Only the scores that the overview counts are called worse or better."""
    if row["change"] in ("worse", "better") and not is_judged(row["metric"]):
        return "rose" if row["difference"] > 0 else "fell"
    return str(row["change"])


def _same_decimals(before: float, now: float) -> list[str]:
    decimals = min(max(wording.decimals_for(max(abs(before), abs(now))), 0), 12)
    return [wording.fixed(value, decimals) for value in (before, now)]


def _facts(report: Report, names: dict[str, str]) -> list[Row]:
    """The rules, features, classes and settings that differ."""
    facts = []
    for table, column, word in (
        ("verdicts", "rule", "Rule"),
        ("features", "feature", "Feature"),
        ("classes", "class", "Class"),
        ("settings", "key", "Setting"),
    ):
        for row in _once_each(_rows(report, table, names), column, "before"):
            name = {"features": report.label, "classes": report.class_name}.get(table, str)(row[column])
            facts.append(row | {"kind": word, "name": name, "earlier": names[row["against"]]})
    return facts
