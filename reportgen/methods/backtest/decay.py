"""The comparisons of earlier with later performance, which the finding on decay and its table share."""

from collections.abc import Iterator
from dataclasses import astuple
from typing import NamedTuple

from reportgen.methods.backtest import MEASURE_LABELS, ratio_name
from reportgen.methods.backtest.materiality import MATERIAL_FALL, is_decay
from reportgen.methods.backtest.tables import Trend
from reportgen.plugin import Measured, Metric, Report, rows
from reportgen.plugin.wording import fixed, number, quoted
from reportgen.stats.intervals import metric_change

MOST_QUOTED = 2


class Comparison(NamedTuple):
    """A measure before and after. `output` is set for a ratio. The dates are None where `before` is the
    figure from development, and `after` that of all the audited rows."""

    measure: str
    output: str | None
    before: float
    after: float
    change: Measured
    until: str | None = None
    since: str | None = None

    def label(self, report: Report) -> str:
        label = ratio_name(report) if self.measure == "actual_over_expected" else MEASURE_LABELS[self.measure]
        if self.output is not None and [self.output] != list(report.model["outputs"]):
            label += f" for {quoted(report.class_name(self.output))}"
        return label

    def text(self, value: float) -> str:
        """One of its values, as the finding and its table both write it."""
        return fixed(value, 2) if self.output else number(value) if self.until else fixed(value, 3)


def from_development(report: Report) -> Iterator[Comparison]:
    """Each score that has a held-out figure from development."""
    stated = report.results["backtest"].options.get("development") or {}
    names = (
        ("d2_pinball", "roc_auc", "lorenz_gini", "r2", "balanced_accuracy")
        if stated == "held_out"
        else stated
    )
    for name in names:
        now = report.metrics.get(f"performance.{name}", Metric(None))
        before = report.metrics.get(f"performance.reference.{name}", Metric(None))
        if stated != "held_out":
            # A stated figure has an error too. The reference's is used for it, where there is one.
            known = before.lower is not None and before.upper is not None
            margin = (before.upper - before.lower) / 2 if known else 0.0  # type: ignore[operator]
            before = Metric(stated[name], stated[name] - margin, stated[name] + margin)
        if (moved := metric_change(before, now)).upper is not None:
            assert before.value is not None and now.value is not None
            yield Comparison(name, None, before.value, now.value, Measured(*astuple(moved)))
            if stated == "held_out":
                return


def decays(report: Report) -> list[Comparison]:
    """A significant and material decay of each score, and of the overall bias: over time, the one whose
    interval lies furthest from no change."""
    found = {
        fall.measure: fall
        for fall in from_development(report)
        if fall.before - fall.after >= MATERIAL_FALL[fall.measure] and fall.change.upper < 0
    }
    trends = rows(report, Trend, optional=True)
    measures = [row["measure"] for row in trends]
    trends.sort(
        key=lambda row: (measures.index(row["measure"]), min(-row["change"].lower, row["change"].upper))
    )
    for row in trends:
        if is_decay(row, report.model["quantile"]) and not row["blanks_explain"]:
            values = row["before"], row["after"], row["change"], row["until"], row["since"]
            subject = row["measure"] if row["measure"] in MATERIAL_FALL else "bias"
            found.setdefault(subject, Comparison(row["measure"], row["output"], *values))
    return list(found.values())
