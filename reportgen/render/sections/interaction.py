"""Features that act together."""

from typing import Any

from reportgen.catalogue.interaction import pair_name
from reportgen.render.charts import rows_height
from reportgen.render.figures.interaction import shares
from reportgen.render.picture import picture
from reportgen.results import Metric, Report
from reportgen.wording import decimals_for

MOST_FEATURES = 10
MOST_PAIRS = 8
# Under this H², a feature is as good as additive.
SLIGHT = 0.001


def build(report: Report) -> dict[str, Any]:
    result = report.results["interaction"]
    # The metrics pool the classes, which the tables keep apart.
    h2 = {name: result.metrics[f"h2.{name}"] for name in result.tables["features"]["feature"]}
    leading = sorted(h2, key=lambda name: -(h2[name].value or 0))[:MOST_FEATURES]
    table = result.tables["pairs"]
    pairs: list[dict[str, Any]] = [
        {
            "labels": [report.label(name) for name in pair],
            "h2": result.metrics[f"pair_h2.{pair_name(*pair)}"],
            **_size(result.metrics[f"pair_strength.{pair_name(*pair)}"]),
        }
        for pair in dict.fromkeys(zip(table["feature_1"], table["feature_2"], strict=True))
    ]
    pairs.sort(key=lambda pair: -pair["size"])
    labels, metrics = [report.label(name) for name in leading], [h2[name] for name in leading]
    additive = (metrics[0].value or 0) < SLIGHT
    return {
        "strongest": {"label": labels[0], "h2": metrics[0]},
        "chart": None if additive else picture(shares, labels, metrics, height=rows_height(len(labels), 0.5)),
        "features": len(h2),
        "drawn": len(leading),
        "pairs": pairs[:MOST_PAIRS],
        "decimals": min(max(decimals_for(pairs[0]["size"]), 0), 12) if pairs else 0,
        "more_pairs": len(pairs[MOST_PAIRS:]),
    }


def _size(strength: Metric) -> dict[str, float | None]:
    return {"size": strength.value, "size_lower": strength.lower, "size_upper": strength.upper}
