"""Features that act together."""

from collections.abc import Callable
from functools import partial
from typing import Any

from reportgen.methods.interaction import on_link, pair_name
from reportgen.methods.interaction.figures import shares
from reportgen.methods.interaction.tables import Feature, Pair
from reportgen.plugin import Metric, Report, Scale, rows
from reportgen.plugin.wording import decimals_for
from reportgen.render.charts import rows_height
from reportgen.render.picture import picture

MOST_FEATURES = 6
MOST_PAIRS = 8
# Under this H², a feature is as good as additive.
SLIGHT = 0.001


def build(report: Report) -> dict[str, Any]:
    result = report.results["interaction"]
    # The metrics pool the classes, which the tables keep apart.
    h2 = {row["feature"]: on_link(report, f"h2.{row['feature']}") for row in rows(report, Feature)}
    link = result.options.get("link", "identity")
    leading = sorted(h2, key=lambda name: -(h2[name].value or 0))[:MOST_FEATURES]
    labels, metrics = [report.label(name) for name in leading], [h2[name] for name in leading]
    additive = (metrics[0].value or 0) < SLIGHT
    return {
        "strongest": {"label": labels[0], "h2": metrics[0]},
        "chart": None if additive else picture(shares, labels, metrics, height=rows_height(len(labels), 0.5)),
        "link": link,
        "noun": Scale.of(report).on_link(link).noun,
        "unlinked_h2": result.metrics[f"h2.{leading[0]}"],
        "features": len(h2),
        "drawn": len(leading),
        # Templates written before the link was known name the explanations' own unit for these.
        **_pairs(report, lambda name: result.metrics[name]),
        "on_link": _pairs(report, partial(on_link, report)),
    }


def _pairs(report: Report, metric: Callable[[str], Metric]) -> dict[str, Any]:
    pairs: list[dict[str, Any]] = [
        {
            "labels": [report.label(name) for name in pair],
            "h2": metric(f"pair_h2.{pair_name(*pair)}"),
            **_size(metric(f"pair_strength.{pair_name(*pair)}")),
        }
        for pair in dict.fromkeys((row["feature_1"], row["feature_2"]) for row in rows(report, Pair))
    ]
    pairs.sort(key=lambda pair: -pair["size"])
    return {
        "pairs": pairs[:MOST_PAIRS],
        "decimals": min(max(decimals_for(pairs[0]["size"]), 0), 12) if pairs else 0,
        "more_pairs": len(pairs[MOST_PAIRS:]),
    }


def _size(strength: Metric) -> dict[str, float | None]:
    return {"size": strength.value, "size_lower": strength.lower, "size_upper": strength.upper}
