"""The figures in plug-ins' stored sections. Up to version 3, their numbers were stored as rounded text."""

from typing import Any


def with_current_figures(view: Any) -> Any:
    """A stored view, with each figure as {"$figure": ...}."""
    if isinstance(view, list):
        return list(map(with_current_figures, view))
    if not isinstance(view, dict):
        return view
    if not {"percent", "src"} <= view.keys():
        return {key: with_current_figures(item) for key, item in view.items()}
    # A figure that could not be drawn has no other keys.
    figure: dict[str, Any] = {"pixels": (0, 0), "phone_src": None, "phone_width": 0, "tables": []} | view
    return {"$figure": figure | {"numbers": list(map(_numbers, figure["tables"]))}}


def _numbers(table: dict[str, Any]) -> dict[str, Any]:
    listed = table["rows"]
    thinned = f"{len(listed)} of its {table['total']:,} points" if table["total"] > len(listed) else ""
    rows = [
        [
            _cell(row["key"]) if table["numeric"] else {"words": [{"text": row["key"]}]},
            *(_cell(value, interval) for value, interval, _ in row["cells"]),
        ]
        for row in listed
    ]
    return {
        "title": ": ".join(filter(None, [table["title"], thinned])),
        "table": {
            "columns": [{"title": header} for header in table["headers"]],
            "rows": [{"cells": cells} for cells in rows],
        },
        "places": [[place for _, _, place in row["cells"]] for row in listed],
    }


def _cell(value: str, interval: str = "") -> dict[str, Any]:
    """A cell that reads as it did. Its numbers are those of the text, as no more exact ones were stored."""
    texts = [value, *interval.split(" to ")] if interval else [value]
    try:
        numbers = [float(text.replace("−", "-").replace(",", "").replace("%", "e-2")) for text in texts]
    except ValueError:
        return {"words": [{"text": value}]}
    return {
        "number": dict(zip(("value", "lower", "upper"), numbers, strict=False)),
        "shown_as": f"{value} ({interval})" if interval else value,
    }
