"""Performance in the segments that the config names, and in the weakest that a search can find."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from reportgen.catalogue.segments import METRICS, Options
from reportgen.config.schema import Config
from reportgen.data.dataset import Dataset
from reportgen.errors import Problem
from reportgen.methods.audit import Audit
from reportgen.methods.segments.search import LARGEST_SHARE, Search, Segment
from reportgen.methods.shared.bands import (
    band_problems,
    banded,
    describe_column,
    fewest_rows_shown,
    named_bands,
)
from reportgen.methods.shared.counted import CountedMetrics
from reportgen.methods.shared.estimates import Estimate, columns, mean, ratio
from reportgen.methods.shared.extremes import STRICT_TAIL, extreme
from reportgen.methods.shared.scores import Scored, plain_loss, row_losses, scored_rows
from reportgen.models.model import Model
from reportgen.results import Result
from reportgen.wording import count, listing, plural

SEARCH_BANDS = 10
SEARCH_LEVELS = 50
# The spread of fewer losses than this says too little about their mean.
FEWEST_FOR_INTERVAL = 15
# What is shown of each segment, by the loss that the model allows.
MEASURES = {
    "mae": ("mae", "rmse", "mean_error"),
    "brier": ("accuracy", "roc_auc", "brier"),
    "error_rate": ("accuracy", "roc_auc"),
}


def problems(config: Config, options: Options, model: Model, data: Dataset) -> Iterator[Problem]:
    """What is wrong with the options, given the model and the data."""
    yield from band_problems("segments", options.columns, options.bands, data)


class Population:
    """The rows with which a segment of them is compared."""

    def __init__(self, scored: Scored) -> None:
        self.scored = scored
        self.loss_name = plain_loss(scored.model)
        self.loss = row_losses(scored, self.loss_name)
        self.naive_loss = row_losses(scored.baseline(), self.loss_name)
        self.overall = mean(self.loss, scored.weight)

    def loss_ratio(self, rows: np.ndarray) -> Estimate:
        inside = np.zeros(len(self.scored))
        inside[rows] = self.scored.weight[rows]
        estimate = ratio(mean(self.loss, inside), self.overall)
        return estimate if len(rows) >= FEWEST_FOR_INTERVAL else replace(estimate, rows=0)

    def describe(self, rows: np.ndarray, rivals: int) -> tuple[dict[str, Any], dict[str, Estimate]]:
        """A table row and the estimates for one segment, of `rivals` that are looked at together."""
        part, relative = self.scored.take(rows), self.loss_ratio(rows)
        estimates = {name: part.measure(name) for name in MEASURES[self.loss_name]}
        row = {
            "count": len(rows),
            "share": part.weight.sum() / self.scored.weight.sum(),
            "loss": mean(self.loss[rows], part.weight).value,
            "baseline_loss": mean(self.naive_loss[rows], part.weight).value,
            **columns("ratio", relative.metric()),
            "beyond_chance": bool(relative.limits(STRICT_TAIL / rivals)[0] > 1),
        }
        for name, estimate in estimates.items():
            row |= columns(name, estimate.metric())
        return row, estimates


def compute(audit: Audit, options: Options) -> Result:
    everyone = Population(scored_rows(audit))
    overall, _ = everyone.describe(np.arange(len(everyone.scored)), 1)
    found = CountedMetrics()
    result = Result(found.metrics, options={"loss": everyone.loss_name})
    named = [
        row
        for name in dict.fromkeys(options.columns)
        for row in _named(audit, name, everyone, options, found)
    ]
    if sum(row["count"] for row in named) < len(set(options.columns)) * len(everyone.scored):
        result.notes.append("Segments of a handful of rows are left out, so that nobody can be identified.")
    # The rows to search and the rows to measure on are kept apart, since a search always finds bad luck.
    drawn = audit.rng("segments").permutation(len(everyone.scored))
    drawn = drawn if options.rows == "all" else drawn[: options.rows]
    weakest: list[dict[str, Any]] = []
    held_out: list[dict[str, Any]] = []
    if options.weakest and len(drawn) // 2 * LARGEST_SHARE <= options.min_rows:
        result.notes.append(f"There are too few rows ({count(len(drawn))}) to search for weak segments.")
    elif options.weakest:
        weakest, held_out = _weakest(audit, everyone, options, drawn, found)
        result.options |= {"searched_rows": len(drawn) - len(drawn) // 2, "held_out_rows": len(drawn) // 2}
    result.tables = {
        "overall": pd.DataFrame([overall]),
        "named": pd.DataFrame(named, columns=["column", "segment", "small", *overall]),
        "weakest": pd.DataFrame(weakest, columns=["segment", "feature_1", "feature_2", *overall]),
        "held_out": pd.DataFrame(held_out, columns=list(overall)),
        "counts": found.table(),
    }
    return result


def _named(
    audit: Audit, column: str, everyone: Population, options: Options, found: CountedMetrics
) -> list[dict[str, Any]]:
    members = named_bands(audit, column, audit.data.labelled, options.bands.get(column)).members()
    shown = {name: rows for name, rows in members.items() if len(rows) >= fewest_rows_shown(audit)}
    rivals = len(shown) * len(options.columns)
    described = {name: everyone.describe(rows, rivals) for name, rows in shown.items()}
    smallest = sorted(shown, key=lambda name: len(shown[name]))[:4]
    counts = "; ".join(f"{name}: {plural(len(shown[name]), 'row')}" for name in smallest)
    for measure in MEASURES[everyone.loss_name]:
        if info := METRICS.get(f"worst_{measure}.COLUMN"):
            estimates = {name: measured[measure] for name, (_, measured) in described.items()}
            found.add(f"worst_{measure}.{column}", extreme(estimates, lowest=info.better == "higher"), counts)
    return [
        {"column": column, "segment": name, "small": row["count"] < options.min_rows, **row}
        for name, (row, _) in described.items()
    ]


def _weakest(
    audit: Audit, everyone: Population, options: Options, drawn: np.ndarray, found: CountedMetrics
) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """Search the first half of the `drawn` rows. Describe the segments found in the second, and all of it."""
    search = _prepare(audit, everyone, options, drawn)
    seen, unseen = np.array_split(np.arange(len(drawn)), 2)
    held_out = Population(everyone.scored.take(drawn[unseen]))
    segments = {
        segment: rows
        for segment in islice(search.weakest(seen, options.min_rows), options.weakest)
        if len(rows := np.flatnonzero(search.holds(segment, unseen))) >= FEWEST_FOR_INTERVAL
    }
    if segments:
        ratios = {str(at): held_out.loss_ratio(rows) for at, rows in enumerate(segments.values())}
        sizes = listing((count(len(rows)) for rows in segments.values()), most=5)
        found.add(
            "weakest_ratio", extreme(ratios, lowest=False), f"{sizes} of {count(len(unseen))} rows held out"
        )
    table = [
        _name(audit, name) | held_out.describe(rows, len(segments))[0] for name, rows in segments.items()
    ]
    table.sort(key=lambda row: (not row["beyond_chance"], -row["ratio"]))
    return table, [held_out.describe(np.arange(len(unseen)), 1)[0]]


def _prepare(audit: Audit, everyone: Population, options: Options, drawn: np.ndarray) -> Search:
    named = [describe_column(audit.data, name, audit.config.data.categorical) for name in options.columns]
    features = {feature.name: feature for feature in (*audit.features(options.features), *named)}
    rows = audit.data.labelled[drawn]
    bands = {
        name: banded(
            audit.data.column(name).take(rows), feature, bands=SEARCH_BANDS, most_levels=SEARCH_LEVELS
        )
        for name, feature in features.items()
    }
    numeric = {name for name, feature in features.items() if feature.is_numeric}
    return Search(bands, numeric, everyone.loss[drawn], everyone.scored.weight[drawn])


def _name(audit: Audit, segment: Segment) -> dict[str, Any]:
    return {
        "segment": " and ".join(f"{audit.label(part.column)} is {part.text}" for part in segment),
        "feature_1": segment[0].column,
        "feature_2": segment[1].column if len(segment) > 1 else None,
    }
