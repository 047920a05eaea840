"""Numbers and lists in the report's own style, for a method's notes, findings and sentences."""

from reportgen.errors import suggestion
from reportgen.wording import (
    about,
    count,
    decimals_for,
    distinct_texts,
    fixed,
    gain_text,
    interval_texts,
    listing,
    number,
    percent,
    percentile,
    plural,
    quoted,
    shortened,
    split_unit,
    value_text,
    with_unit,
)

__all__ = [
    "about",
    "count",
    "decimals_for",
    "distinct_texts",
    "fixed",
    "gain_text",
    "interval_texts",
    "listing",
    "number",
    "percent",
    "percentile",
    "plural",
    "quoted",
    "shortened",
    "split_unit",
    "suggestion",
    "value_text",
    "with_unit",
]
