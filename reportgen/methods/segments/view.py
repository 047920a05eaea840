"""Where the model is weakest."""

from typing import Any

from reportgen.methods.segments import LOSS_LABELS
from reportgen.methods.segments.figures import loss_ratios
from reportgen.methods.segments.tables import Biased, HeldOut, Named, Overall, Weakest
from reportgen.plugin import ANONYMOUS_ROWS, Report, frame, rows
from reportgen.render.charts import rows_height
from reportgen.render.picture import picture

MOST_DRAWN = 15


def build(report: Report) -> dict[str, Any]:
    result = report.results["segments"]
    loss = LOSS_LABELS[result.options["loss"]]
    named, weakest = frame(report, Named), frame(report, Weakest)
    tiny = named["count"] < ANONYMOUS_ROWS
    named = named[~tiny]
    held_up = weakest[weakest["ratio_lower"] > 1]
    named = named.assign(label=[report.label(column) for column in named["column"]])
    rated = named.dropna(subset="ratio")
    drawn = rated.sort_values("ratio_lower", ascending=False, kind="stable").head(MOST_DRAWN).sort_index()
    return {
        "loss": loss,
        "overall": frame(report, Overall),
        "held_out": frame(report, HeldOut),
        "biased": rows(report, Biased, optional=True),
        "tiny": int(tiny.sum()),
        "weakest": held_up.assign(unconfirmed=[not real for real in held_up["beyond_chance"]]),
        "dismissed": len(weakest) - len(held_up),
        "columns": [
            {"name": column, "segments": part} for column, part in named.groupby("column", sort=False)
        ],
        "worse": named.loc[named["beyond_chance"].astype(bool)].sort_values("ratio_lower", ascending=False),
        "has_small": bool(drawn["small"].any()),
        "chart": picture(loss_ratios, drawn, loss, height=rows_height(len(drawn), 0.5))
        if len(drawn)
        else None,
        "drawn": len(drawn),
        "named": len(named),
    }
