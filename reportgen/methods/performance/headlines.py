"""The figures for page one: those by which this kind of model is judged."""

from collections.abc import Iterator
from dataclasses import astuple
from typing import Literal

from reportgen.methods.performance import METRICS, PERCENTAGES
from reportgen.methods.performance.level_evidence import has_ties, wrong_levels
from reportgen.methods.performance.purpose import (
    as_on_page_one,
    has,
    lacks_threshold,
    main_metric,
    predicts_counts,
    rare_class,
    rare_negative_level,
)
from reportgen.methods.performance.tables import Level
from reportgen.plugin import Headline, Report, rows
from reportgen.plugin.wording import count, interval_texts, number, quoted

PROMINENCES: tuple[Literal["lead", "key", "extra"], ...] = ("lead", "key", "extra", "extra")


def headlines(report: Report) -> Iterator[Headline]:
    names = [name for name in _leading(report) if has(report, name)]
    for name, prominence in zip(names, PROMINENCES, strict=False):
        if name == "actual_over_expected" and (level := rare_negative_level(report)):
            value, interval = interval_texts(astuple(level["ratio"]))
            of_class = quoted(report.class_name(level["output"])[:20])
            detail = f"95% interval {interval}\n{of_class}: {_sums(report, level)}"
            yield Headline(METRICS[name].label, value, detail, "performance.levels", prominence)
            continue
        label, percent = _label(report, name), name in PERCENTAGES
        yield Headline.of(
            report,
            f"performance.{name}",
            label,
            percent=percent,
            remark=_remark(report, name),
            prominence=prominence,
        )


def _leading(report: Report) -> list[str]:
    if report.model["quantile"] is not None:
        return ["adjusted_coverage", "pinball_loss", "d2_pinball", "recorded_gap"]
    if report.model["task"] == "regression":
        if predicts_counts(report):
            return ["actual_over_expected", main_metric(report), "lorenz_gini"]
        return ["r2", "mae", "rmse", "recorded_gap"]
    if report.model["task"] == "multiclass":
        return ["accuracy", "roc_auc", "recall"]
    if lacks_threshold(report):
        return ["roc_auc", "actual_over_expected", "ks", "average_precision"]
    if rare_class(report) or "backtest.grades" in report.tables:
        return ["roc_auc", "actual_over_expected", "recall", "precision"]
    return ["roc_auc", "accuracy", "actual_over_expected", "recall", "recorded_gap"]


def _label(report: Report, name: str) -> str:
    if name == "adjusted_coverage" and not has_ties(report):
        return METRICS["coverage"].label
    if name == "recall" and report.model["task"] == "multiclass":
        return "Macro-averaged recall"
    if name in ("recall", "precision"):
        return f"{METRICS[name].label} for {quoted(report.class_name(report.model['outputs'][0])[:20])}"
    return METRICS[name].label


def _remark(report: Report, name: str) -> str:
    if name == "actual_over_expected":
        return _sums(report, as_on_page_one(report, rows(report, Level)[0]))
    if name == "adjusted_coverage":
        return f"Nominal: {100 * report.model['quantile']:.6g}%"
    if not has(report, f"baseline.{name}"):
        return ""
    baseline = report.metrics[f"performance.baseline.{name}"].value
    return f"Naive baseline: {interval_texts((baseline, None, None), name in PERCENTAGES)[0]}"


def _sums(report: Report, level: Level) -> str:
    is_open = any(row["blanks_could_explain"] for row in wrong_levels(report))
    text = count if level["expected"] >= 10 else number
    sums = f"{text(level['actual'])} actual, {text(level['expected'])} expected"
    return f"{sums}; missing outcomes could explain it" if is_open else sums
