"""The history of an output.dir, as a page and as lines of text.

The page is redrawn after every run, so its charts are a few SVG lines and need no matplotlib.
A run is a dict of its manifest's summary, with its run_id, problem, approvals and documents.
"""

from collections.abc import Callable, Iterator
from datetime import date, timedelta
from itertools import compress
from typing import Any

import numpy as np

from reportgen import wording
from reportgen.contract.registry import built_in
from reportgen.render.html import render_page

Run = dict[str, Any]

HEADLINES = ("coverage", "pinball_loss", "roc_auc", "accuracy", "log_loss", "brier", "r2", "rmse", "mae")
MOST_CHARTS = 8
# Past this many points, a chart keeps the lowest and the highest of each stretch.
MOST_POINTS = 240
NEWEST_LISTED = 40
# The plotting area within a chart's 280 × 110 box.
LEFT, RIGHT, TOP, BOTTOM = 48, 274, 8, 90
_WRITERS: dict[str, Callable[[float | None], str]] = {
    "importance": wording.percent,
    "data": wording.count,
    "drift": lambda psi: wording.fixed(psi, 2),
}


def history_page(runs: list[Run]) -> str:
    series = [_series_view(name, members) for name, members in _by_series(runs).items()]
    damaged = [run for run in runs if run["problem"]]
    box = {"left": LEFT, "right": RIGHT, "top": TOP, "bottom": BOTTOM}
    context = {"report": None, "series": series, "damaged": damaged, "total": len(runs), "box": box}
    return render_page("history.html.j2", context).html


def history_lines(runs: list[Run]) -> list[str]:
    """A table for each series, oldest run first, so that the newest ends next to the prompt."""
    lines = []
    for name, members in _by_series(runs).items():
        shown = _headlines(members)[:2]
        header = [
            "Run",
            "As of",
            "Verdict",
            *map(built_in().metric_label, shown),
            "Largest PSI",
            "Leading feature",
            "",
        ]
        table = [header, *(_text_row(run, shown) for run in members)]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines += [name, *("  ".join(map(str.ljust, row, widths)).rstrip() for row in table), ""]
    lines += [f"{run['run_id']}  damaged: {run['problem']}" for run in runs if run["series"] is None]
    return lines


def _text_row(run: Run, shown: list[str]) -> list[str]:
    def largest(prefix: str, write: Any) -> str:
        names = _largest([run], prefix)
        return f"{_title(names[0], [run])} {write(_value(run, names[0]))}" if names else wording.ABSENT

    sign_offs = [f"{approval['text']}." for approval in run["approvals"]]
    return [
        run["run_id"],
        str(run["as_of"]),
        run["answer"].lower(),
        *(wording.number(_value(run, name)) for name in shown),
        largest("drift.psi.", _WRITERS["drift"]),
        largest("importance.share.", wording.percent),
        " ".join(filter(None, [run["remarks"], *sign_offs, "The baseline." * run["baseline"]])),
    ]


def _by_series(runs: list[Run]) -> dict[str, list[Run]]:
    """Each series' runs by date, with their remarks. They come in the order stored, which settles a tie."""
    readable = [run for run in runs if run["series"] is not None]
    series: dict[str, list[Run]] = {}
    for run in sorted(readable, key=lambda run: run["as_of"]):
        series.setdefault(run["series"], []).append(run)
    # A run dated by a wrong clock must not pass for the newest one for years.
    horizon = max([date.today() + timedelta(days=1), *(run["as_of"] for run in readable[-1:])])
    return {name: list(_annotated(series[name], horizon)) for name in sorted(series)}


def _annotated(runs: list[Run], horizon: date) -> Iterator[Run]:
    """The runs of one series, each with what shows only beside the others."""
    approved = [run for run in runs if run.get("approved") and not run["problem"] and run["as_of"] <= horizon]
    baseline = max(approved, key=lambda run: run["approvals"][-1]["number"], default=None)
    last_used: dict[str | None, Run] = {}
    model = None
    for run in runs:
        remarks = _remarks(run)
        if run["model_sha256"] not in (None, model) and (earlier := last_used.get(run["model_sha256"])):
            remarks.append(f"The model is back to that of {earlier['as_of']} (run {_serial(earlier)}).")
        if run["as_of"] > horizon:
            remarks.insert(0, "Dated in the future: the clock or the date given was wrong.")
        model = run["model_sha256"] or model
        last_used[run["model_sha256"]] = run
        style, answer = _answer(run)
        yield run | {
            "style": style,
            "answer": answer,
            "remarks": " ".join(remarks),
            "baseline": run is baseline,
            "future": run["as_of"] > horizon,
        }


def _serial(run: Run) -> str:
    return str(run["run_id"].rpartition("-")[2])


def _answer(run: Run) -> tuple[str, str]:
    """The style and the words of the verdict. Only a pass with nothing against it reads "Pass"."""
    if run["crashed"]:
        return "fail", "Fail, incomplete" if run["verdict"] == "fail" else "Incomplete"
    if run["verdict"] == "pass" and (run.get("exceptions") or run.get("serious")):
        return "caution", "Pass, with exceptions" if run.get("exceptions") else "Pass, with findings"
    return run["verdict"], run["verdict"].replace("_", " ").capitalize()


def _remarks(run: Run) -> list[str]:
    exceptions = run.get("exceptions") or {}
    named = {
        "Failed": run["failed_rules"],
        "Waived": [rule for rule, outcome in exceptions.items() if outcome == "waived"],
        "Warned of": [rule for rule, outcome in exceptions.items() if outcome == "warning"],
        "Serious:": run.get("serious"),
    }
    remarks = [f"{word} {wording.listing(map(wording.quoted, of))}" for word, of in named.items() if of]
    remarks += [f"Crashed: {wording.listing(run['crashed'])}"] if run["crashed"] else []
    changes = [text for text in run["changes"] if text not in run.get("serious", ())]
    return [f"{text}." for text in (*remarks, *changes, run["problem"]) if text]


def _value(run: Run, metric: str) -> float | None:
    return run["metrics"].get(metric, (None,))[0]


def _headlines(runs: list[Run]) -> list[str]:
    names = (f"performance.{name}" for name in HEADLINES)
    return [name for name in names if any(name in run["metrics"] for run in runs)]


def _title(metric: str, runs: list[Run]) -> str:
    """Short, because the heading above says what is measured. A column has its newest label."""

    def label(column: str) -> str:
        return next((run["labels"][column] for run in reversed(runs) if column in run["labels"]), column)

    if metric.startswith(("importance.", "drift.psi.")):
        return label(metric.split(".", 2)[2])
    return "The predictions" if metric == "drift.prediction_psi" else built_in().metric_label(metric, label)


def _largest(runs: list[Run], prefix: str, sign: int = 1) -> list[str]:
    """The metrics with this prefix that went highest (−1: lowest) of late, so that a spike is drawn."""
    peaks: dict[str, float] = {}
    for run in runs[-NEWEST_LISTED:]:
        for name, (value, _, _) in run["metrics"].items():
            if name.startswith(prefix):
                peaks[name] = max(sign * value, peaks.get(name, sign * value))
    return sorted(peaks, key=lambda name: -peaks[name])[:MOST_CHARTS]


def _series_view(name: str, listed: list[Run]) -> dict[str, Any]:
    runs = [run for run in listed if not run["future"]] or listed
    shown, drifting = _headlines(runs), _largest(runs, "drift.psi.")
    groups = {
        "Performance" if shown else "Data": [*shown, "data.rows"],
        "Fairness": _largest(runs, "fairness.", -1)[: MOST_CHARTS // 2],
        "Drift from the reference data (PSI)": ["drift.prediction_psi", *drifting[: MOST_CHARTS - 1]],
        "Share of importance": _largest(runs, "importance.share."),
    }
    x = _positions(runs)
    charts = {title: [c for m in metrics if (c := _chart(runs, x, m))] for title, metrics in groups.items()}
    rows = [run | {"cells": [wording.number(_value(run, m)) for m in shown[:2]]} for run in reversed(listed)]
    return {
        "name": name,
        "current": runs[-1],
        "first": runs[0]["as_of"].isoformat(),
        "last": runs[-1]["as_of"].isoformat(),
        "failures": sum(run["verdict"] == "fail" for run in runs),
        "failed_at": sorted({round(at) for at, run in zip(x, runs, strict=True) if run["verdict"] == "fail"}),
        "charts": {title: drawn for title, drawn in charts.items() if drawn and len(runs) > 1},
        "headers": [built_in().metric_label(metric) for metric in shown[:2]],
        "newest": rows[:NEWEST_LISTED],
        "older": rows[NEWEST_LISTED:],
    }


def _positions(runs: list[Run]) -> np.ndarray:
    """Along the time axis. Runs of one date are spread over that day."""
    days = np.array([run["as_of"].toordinal() for run in runs], dtype=float)
    first, after = np.searchsorted(days, days), np.searchsorted(days, days, side="right")
    days += (np.arange(len(days)) - first) / (after - first)
    return LEFT + (RIGHT - LEFT) * (days - days[0]) / (days[-1] - days[0] or 1)


def _chart(runs: list[Run], x: np.ndarray, metric: str) -> dict[str, Any] | None:
    # (runs, 3): value, lower, upper
    numbers = np.array([run["metrics"].get(metric, (None,) * 3) for run in runs], dtype=float)
    known = ~np.isnan(numbers[:, 0])
    if not known.any():
        return None
    numbers, x = numbers[known], x[known]
    numbers = np.where(np.isnan(numbers), numbers[:, :1], numbers)
    low, high = numbers.min(), numbers.max()
    if not metric.startswith(("performance.", "fairness.")):
        # From zero and with some height, or mere noise would fill the chart.
        low, high = 0.0, max(high, 0.25)
    y = BOTTOM - (BOTTOM - TOP) * (
        (numbers - low) / (high - low) if high > low else np.full_like(numbers, 0.5)
    )
    kept = _extremes(numbers[:, 0])
    line, lower, upper = (
        [f"{a:.1f},{b:.1f}" for a, b in zip(x[kept], y[kept, c], strict=True)] for c in range(3)
    )
    write = _WRITERS.get(metric.partition(".")[0], wording.number)
    texts = [(run["as_of"].isoformat(), write(_value(run, metric))) for run in compress(runs, known)]
    return {
        "title": _title(metric, runs),
        "newest": write(_value(runs[-1], metric)),
        "low": write(low),
        "high": write(high),
        "line": " ".join(line),
        "band": " ".join([*lower, *reversed(upper)]),
        "numbers": texts[-NEWEST_LISTED:],
        "dots": list(zip(line, texts, strict=True)) if len(line) <= NEWEST_LISTED else [],
    }


def _extremes(values: np.ndarray) -> np.ndarray:
    """The positions to draw: all, or the ends and each stretch's lowest and highest, so no spike is lost."""
    positions = np.arange(len(values))
    if len(values) <= MOST_POINTS:
        return positions
    stretches = np.array_split(positions, MOST_POINTS // 2)
    picked = [part[pick] for part in stretches for pick in (values[part].argmin(), values[part].argmax())]
    return np.unique([0, *picked, len(values) - 1])
