"""The audited rows."""

from typing import Any

from reportgen.results import Report, records
from reportgen.wording import distinct_texts

# A longer table of features goes to an appendix.
MOST_IN_BODY = 20
MOST_TABULATED = 100


def build(report: Report) -> dict[str, Any]:
    tables = report.data.tables
    features = records(tables["features"])
    for row in features:
        row["extent"] = distinct_texts([row["minimum"], row["median"], row["maximum"]], digits=4)
    if len(features) > MOST_TABULATED:
        ranking = report.tables["importance.features"]["feature"] if report.ok("importance") else ()
        rank = {name: at for at, name in enumerate(ranking)}
        features.sort(key=lambda row: rank.get(row["feature"], len(rank)))
    return {
        "count": len(features),
        "numeric": sum(row["kind"] == "numeric" for row in features),
        "incomplete": sum(row["missing"] > 0 for row in features),
        "features": features[:MOST_TABULATED],
        "in_appendix": len(features) > MOST_IN_BODY,
        "outcomes": tables["outcomes"],
    }
