"""Numbers and lists in the report's own style, for a method's notes, findings and sentences."""

from reportgen.wording import (
    about,
    count,
    decimals_for,
    distinct_texts,
    fixed,
    listing,
    number,
    percent,
    percentile,
    plural,
    quoted,
    value_text,
)

__all__ = [
    "about",
    "count",
    "decimals_for",
    "distinct_texts",
    "fixed",
    "listing",
    "number",
    "percent",
    "percentile",
    "plural",
    "quoted",
    "value_text",
]
