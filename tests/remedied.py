"""A plug-in whose options say which remedies it offers, so that what each one removes is known beforehand.

Its rows have the outcome `level + slope * a`, and its model predicts 0. So the mean error is `level`, and the
error rises by `slope` for each unit of a.
"""

import numpy as np
import pandas as pd

from reportgen import plugin

# What no notification may quote.
ADVICE = "Add the mean error where the branch is “Marlow”."


def rows(level=2.0, slope=0.0, count=200):
    a = np.tile([-1.0, 1.0], count // 2)
    # Noise that is unrelated to `a` keeps that column from looking like a leak.
    noise = np.resize([2.0, 2.0, -2.0, -2.0, 0.5, 0.5, -0.5, -0.5], count)
    return pd.DataFrame({"a": a, "y": level + slope * (a + noise)})


def predict(frame):
    return 0 * frame["a"]


def offer(code, kind="level", gain=0.5, **change):
    return {"code": code, "kind": kind, "gain": gain, **change}


class Offer(plugin.MethodOptions):
    """A remedy that adds `level + slope * a` to the predictions. `fault` says how it goes wrong."""

    code: str
    kind: str
    gain: float
    level: float = 0
    slope: float = 0
    fault: str | None = None


class Options(plugin.MethodOptions):
    offers: tuple[Offer, ...] = ()


def compute(audit, options):
    error = audit.data.target - audit.predictions()[:, 0]
    slope = np.polyfit(audit.data.frame["a"], error, 1)[0]
    values = {"level": error.mean(), "slope": slope, "rows": len(error)}
    return plugin.Result({name: plugin.Metric(value) for name, value in values.items()})


def remedies(audit, report):
    for offered in report.results["errors"].options["offers"]:
        if offered["fault"] == "crashes when offered":
            raise ZeroDivisionError

        def applied(offered=offered):
            if offered["fault"] == "crashes when applied":
                raise ZeroDivisionError
            change = offered["level"] + offered["slope"] * audit.data.frame[["a"]].to_numpy()
            return audit.with_predictions(audit.predictions() + change)

        gain = plugin.Metric(offered["gain"], offered["gain"] - 0.02, offered["gain"] + 0.02)
        is_applied = offered["fault"] != "only advises"
        yield plugin.Remedy(offered["code"], ADVICE, offered["kind"], gain, applied if is_applied else None)


ERRORS = plugin.Method(
    "errors",
    "Errors",
    compute,
    Options,
    {name: plugin.MetricInfo(name, name) for name in ("level", "slope", "rows")},
    needs_model=False,
    remedies=remedies,
)


def _check(code, title):
    return plugin.check(code, title, section="errors", needs=("errors",), advice=f"Look into {code}.")


def _size(report, name):
    return abs(plugin.measured(report, f"errors.{name}").value)


@_check("far_off", "Predictions are far off")
def far_off(report):
    if (size := _size(report, "level")) > 0.1:
        return plugin.Observation("serious" if size > 1.5 else "caution" if size > 0.5 else "note", "By far.")
    return None


@_check("too_low", "Predictions are too low")
def too_low(report):
    if _size(report, "level") > 0.5:
        return plugin.Observation("caution", "They are low.", {"a": "Here too.", "Marlow": "And here."})
    return None


@_check("leans", "Errors follow an input")
def leans(report):
    return plugin.Observation("caution", "They rise with a.") if _size(report, "slope") > 0.5 else None


@_check("hard_to_rule_out", "A gap is hard to rule out")
def hard_to_rule_out(report):
    if _size(report, "level") > 2.5:
        return plugin.Observation("caution", "It is wide.")
    raise plugin.Inconclusive("A narrow gap would not show.")


@_check("needs_rows", "Many rows are off")
def needs_rows(report):
    is_found = _size(report, "level") > 0.5 and _size(report, "rows") >= 400
    return plugin.Observation("caution", "Hundreds are.") if is_found else None
