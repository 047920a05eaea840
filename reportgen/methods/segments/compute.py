"""Performance in the segments that the config names, and in the weakest that a search can find."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from reportgen.methods.segments import METRICS, Options
from reportgen.methods.segments.bias import biased_segments, could_show_a_gross_bias
from reportgen.methods.segments.tables import Biased, HeldOut, Named, Overall, Weakest
from reportgen.methods.segments.weakest import LARGEST_SHARE, weakest_segments
from reportgen.plugin import Audit, Config, Dataset, Metric, Model, Problem, Result, frames
from reportgen.plugin.wording import count, listing
from reportgen.stats.bands import (
    MOST_NAMED_LEVELS,
    Bands,
    band_problems,
    banded,
    fewest_rows_shown,
    grouping_feature,
    hides_a_group,
    named_bands,
)
from reportgen.stats.blank_bands import completed_bands, why_no_breakdown
from reportgen.stats.blanks import Blanks, lost_rows
from reportgen.stats.clusters import held_out, shuffled_units
from reportgen.stats.estimates import TAIL, Estimate, ratio
from reportgen.stats.extremes import STRICT_TAIL, extreme
from reportgen.stats.result_builder import ResultBuilder
from reportgen.stats.scores import Scored, plain_loss, row_losses, scored_rows
from reportgen.stats.search import Search, Segment

SEARCH_BANDS = 10
SEARCH_LEVELS = 50
# The spread of fewer losses than this says too little about their mean.
FEWEST_FOR_INTERVAL = 15
# What is shown of each segment, by the loss that the model allows.
MEASURES = {
    "mae": ("mae", "rmse", "mean_error"),
    "pinball_loss": ("pinball_loss", "adjusted_coverage", "mae", "rmse", "mean_error"),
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
        self.measures = MEASURES[self.loss_name][: 1 if scored.model.gives_labels else None]
        self.loss = row_losses(scored, self.loss_name)
        self.naive_loss = row_losses(scored.baseline(), self.loss_name)
        self.overall = scored.mean(self.loss)
        # A true model can lose to a constant in absolute error, on skewed outcomes, but not in squared.
        self.proper_losses = (self.loss, self.naive_loss)
        if self.loss_name == "mae":
            self.proper_losses = (scored.errors**2, scored.baseline().errors ** 2)

    def loss_ratio(self, rows: np.ndarray) -> Estimate:
        inside = np.zeros(len(self.scored), dtype=bool)
        inside[rows] = True
        estimate = ratio(self.scored.mean(self.loss, among=inside), self.overall)
        return estimate if len(rows) >= FEWEST_FOR_INTERVAL else replace(estimate, rows=0)

    def describe(self, rows: np.ndarray, rivals: int) -> tuple[dict[str, Any], dict[str, Estimate]]:
        """A table row and the estimates for one segment, of `rivals` that are looked at together."""
        part, relative = self.scored.take(rows), self.loss_ratio(rows)
        estimates = {name: part.measure(name) for name in self.measures}
        over_guess = ratio(*(part.mean(losses[rows]) for losses in self.proper_losses))
        row = {
            "count": len(rows),
            "share": part.weight.sum() / self.scored.weight.sum(),
            "loss": part.mean(self.loss[rows]).value,
            "baseline_loss": part.mean(self.naive_loss[rows]).value,
            "ratio": relative.metric(),
            "beyond_chance": bool(relative.limits(STRICT_TAIL / rivals)[0] > 1),
            # Merely equalling the guess is no fault: a sound model does so where classes are evenly mixed.
            "worse_than_guess": bool(over_guess.limits(TAIL / rivals)[0] > 1.1),
        }
        return row | {name: estimate.metric() for name, estimate in estimates.items()}, estimates


def compute(audit: Audit, options: Options) -> Result:
    everyone = Population(scored_rows(audit))
    overall, _ = everyone.describe(np.arange(len(everyone.scored)), 1)
    result = ResultBuilder(options={"loss": everyone.loss_name})
    named = [
        row
        for name in dict.fromkeys(options.columns)
        for row in _named(audit, name, everyone, options, result)
    ]
    if sum(row["count"] for row in named) < len(set(options.columns)) * len(everyone.scored):
        result.notes.append("Very small segments are left out, so that nobody can be identified.")
    weakest, confirming, biased = _searches(audit, everyone, options, result)
    scores = frames({Overall: [overall], Named: named, Weakest: weakest, HeldOut: confirming})
    for name, table in scores.items():
        # A table without rows still has the columns of this model's measures.
        result.tables[name] = table.reindex(
            columns=table.columns.union(scores["overall"].columns, sort=False)
        )
    result.tables |= frames({Biased: biased})
    return result.build()


def _searches(
    audit: Audit, everyone: Population, options: Options, result: ResultBuilder
) -> tuple[list[dict[str, Any]], ...]:
    """The rows of the tables `weakest`, `held_out` and `biased`. `result` is told what was searched."""
    # The rows to search and the rows to measure on are kept apart, since a search always finds bad luck.
    rng, whole = audit.rng("segments"), everyone.scored
    units = shuffled_units(len(whole), whole.cluster, rng)
    drawn = units if whole.cluster is None else np.argsort(units, kind="stable")
    drawn = drawn if options.rows == "all" else drawn[: options.rows]
    search = _prepare(audit, options, drawn) if options.weakest else None
    if search is None or not search.conditions:
        obstacle = "there are no columns to search" if search else "methods.segments.weakest is 0"
        result.options["no_search"] = obstacle
        result.add("weakest_ratio", Metric(None), obstacle)
        return [], [], []
    scored, biased = whole.take(drawn), []
    if scored.model.task == "regression" or scored.model.gives_probabilities:
        result.options["could_show_bias"] = len(drawn) >= 4 * options.min_rows and could_show_a_gross_bias(
            scored
        )
        segments = biased_segments(search, scored, options.min_rows, rng)[: options.weakest]
        biased = [
            _name(audit, segment)
            | row
            | {"blanks_could_explain": _is_open(audit, search, scored, segment, row)}
            for segment, row in segments
        ]
        if any(row["large"] and row["blanks_could_explain"] for row in biased):
            result.options["blanks_displace"] = "caution"
    unseen = np.arange(len(drawn)) >= len(drawn) - len(drawn) // 2
    if scored.cluster is not None:
        unseen = held_out(len(drawn), scored.cluster, 0.5, rng)
    if min(unseen.sum(), (~unseen).sum()) * LARGEST_SHARE <= options.min_rows:
        result.notes.append(
            f"There are too few {audit.config.unit.many} ({count(len(drawn))}) to search for weak segments."
        )
        result.add("weakest_ratio", Metric(None), "the sample is too small to search")
        return [], [], biased
    result.options |= {"searched_rows": int((~unseen).sum()), "held_out_rows": int(unseen.sum())}
    return *_weakest(audit, search, scored, unseen, options, result), biased


def _is_open(audit: Audit, search: Search, scored: Scored, segment: Segment, row: dict[str, Any]) -> bool:
    """Whether blank outcomes could explain a segment's bias. `scored` is the sample that was searched."""
    output = scored.model.outputs.index(row["output"])
    blanks = Blanks.of(audit, scored, output)
    inside = search.holds(segment, np.arange(len(scored) + len(blanks)))
    blanks = replace(blanks, weight=blanks.weight * len(scored) / len(audit.data.labelled))
    part, blanks = scored.take(np.flatnonzero(inside[: len(scored)])), blanks.take(inside[len(scored) :])
    if part.has_experience:
        return blanks.could_explain(part.experience(output).overall())
    return blanks.could_explain_error(part)


def _named(
    audit: Audit, column: str, everyone: Population, options: Options, result: ResultBuilder
) -> list[dict[str, Any]]:
    bands = named_bands(audit, column, audit.data.labelled, options.bands.get(column))
    merged = hides_a_group(audit.data.column(column).take(audit.data.labelled), bands, options.min_rows)
    shown = _large_enough(audit, bands)
    rivals = max(len(shown), 1) * len(options.columns)
    described = {name: everyone.describe(rows, rivals) for name, rows in shown.items()}
    smallest = sorted(shown, key=lambda name: len(shown[name]))[:4]
    counts = "; ".join(f"{name} ({audit.config.unit.count(len(shown[name]))})" for name in smallest)
    counts += f"; segments beyond the largest {MOST_NAMED_LEVELS - 1} are merged" if merged else ""
    judged, cause = described, why_no_breakdown(bands)
    if (completed := completed_bands(audit.data, column, audit.data.labelled, bands)) is not None:
        judged = {
            name: everyone.describe(rows, rivals) for name, rows in _large_enough(audit, completed).items()
        }
    for measure in everyone.measures:
        if info := METRICS.get(f"worst_{measure}.COLUMN"):
            estimates = {name: measured[measure] for name, (_, measured) in judged.items()}
            worst = extreme(estimates, lowest=info.better == "higher")
            if merged:
                # One of the merged segments may be worse than any of these.
                worst = replace(worst, lower=0) if info.better == "higher" else replace(worst, upper=None)
            result.add(f"worst_{measure}.{column}", Metric(None) if cause else worst, cause or counts)
    return [
        {"column": column, "segment": name, "small": row["count"] < options.min_rows, **row}
        for name, (row, _) in described.items()
    ]


def _large_enough(audit: Audit, bands: Bands) -> dict[str, np.ndarray]:
    return {name: rows for name, rows in bands.members().items() if len(rows) >= fewest_rows_shown(audit)}


def _weakest(
    audit: Audit,
    search: Search,
    scored: Scored,
    is_unseen: np.ndarray,
    options: Options,
    result: ResultBuilder,
) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """Search the rows that may be seen. Describe the segments found among the others, and all of those."""
    seen, unseen = np.flatnonzero(~is_unseen), np.flatnonzero(is_unseen)
    held_back = Population(scored.take(unseen))
    loss = row_losses(scored, held_back.loss_name)
    weakest = weakest_segments(search, loss, scored.weight, seen, options.min_rows)
    segments = {
        segment: rows
        for segment in islice(weakest, options.weakest)
        if len(rows := np.flatnonzero(search.holds(segment, unseen))) >= FEWEST_FOR_INTERVAL
    }
    if segments:
        ratios = {str(at): held_back.loss_ratio(rows) for at, rows in enumerate(segments.values())}
        sizes = listing((count(len(rows)) for rows in segments.values()), most=5)
        result.add(
            "weakest_ratio",
            extreme(ratios, lowest=False),
            f"{sizes} of {audit.config.unit.count(len(unseen), 'held-out')}",
        )
    else:
        result.add("weakest_ratio", Metric(None), "the search found no segment with a higher loss to measure")
    table = [
        _name(audit, name) | held_back.describe(rows, len(segments))[0] for name, rows in segments.items()
    ]
    table.sort(key=lambda row: (not row["beyond_chance"], -(row["ratio"].value or 0)))
    return table, [held_back.describe(np.arange(len(unseen)), 1)[0]]


def _prepare(audit: Audit, options: Options, drawn: np.ndarray) -> Search:
    data, categorical = audit.data, audit.config.data.categorical
    named = [grouping_feature(data, name, data.column(name), categorical) for name in options.columns]
    features = {feature.name: feature for feature in (*audit.features(options.features), *named)}
    # The rows with a blank outcome come last. They are never searched, but may explain what is found.
    rows = np.r_[data.labelled[drawn], lost_rows(data)]
    bands = {
        name: banded(data.column(name).take(rows), feature, bands=SEARCH_BANDS, most_levels=SEARCH_LEVELS)
        for name, feature in features.items()
    }
    numeric = {name for name, feature in features.items() if feature.is_numeric}
    return Search(bands, numeric)


def _name(audit: Audit, segment: Segment) -> dict[str, Any]:
    return {
        "segment": " and ".join(f"{audit.label(part.column)} is {part.text}" for part in segment),
        "feature_1": segment[0].column,
        "feature_2": segment[1].column if len(segment) > 1 else None,
    }
