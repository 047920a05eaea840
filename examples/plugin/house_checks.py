"""A plug-in: how much of all that is predicted comes from the rows with the highest predictions?"""

from typing import TypedDict

import numpy as np

from reportgen import plugin


@plugin.table("concentration.tenths")
class Tenth(TypedDict):
    tenth: int
    share: float


def compute(audit, options):
    sizes = np.sort(np.abs(audit.predictions()[:, 0]))[::-1]
    rows = [Tenth(tenth=n, share=of.sum() / sizes.sum()) for n, of in enumerate(np.array_split(sizes, 10), 1)]
    return plugin.Result({"top_share": plugin.Metric(rows[0]["share"])}, plugin.frames({Tenth: rows}))


@plugin.check("concentrated", "A few rows dominate", section="concentration", needs=("concentration",))
def concentrated(report):
    top = plugin.measured(report, "concentration.top_share").value
    return plugin.Observation("caution", f"The top tenth hold {top:.0%} of the sum.") if top > 0.5 else None


def view(report):
    shares = plugin.Series.of("", report.tables["concentration.tenths"], "tenth", "share", mark="bars")
    bars = plugin.Chart(
        [plugin.Panel("", plugin.Axis("Tenth"), plugin.Axis("Share", plugin.PERCENT), [shares])]
    )
    return {"figures": [(bars, "The share of each tenth of the rows, from the highest predictions down.")]}


METRICS = {"top_share": plugin.MetricInfo("Share of the top tenth", "Of all that is predicted.", "lower")}
METHOD = plugin.Method("concentration", "Concentration", compute, metrics=METRICS, needs_model=False)
VIEW = plugin.View("concentration", view)
