"""Features that give the outcome away: as a whole, by one level, or by merely having a value."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from reportgen.methods.profile import FEWEST_FOR_LEAKS, LEAKING_R2, leakage_limit
from reportgen.methods.profile.tables import Leak
from reportgen.plugin import Audit, Dataset
from reportgen.plugin.wording import about, quoted, value_text
from reportgen.stats.clusters import clusters_at, group_sums
from reportgen.stats.coding import Coded
from reportgen.stats.intervals import effective_rows

ROWS = 20_000
MOST_LEVELS = 50
MOST_CLASSES = 20
# A level's exceptions, as a share of those among the other rows. Blanks more often follow the outcome.
LEVEL_EXCEPTIONS, BLANK_EXCEPTIONS = 0.02, 0.1
# The most that the upper limit of that share may be: for an outcome that is otherwise rare, or the usual one.
SURELY_RARE, SURELY_USUAL = 1 / 3, 0.07
TAIL = 1e-4


@dataclass(frozen=True, eq=False)
class LabelledRows:
    """The labelled rows that are searched."""

    target: np.ndarray
    weight: np.ndarray
    cluster: np.ndarray | None
    classes: tuple[str, ...]

    def r2(self, band: np.ndarray, among: np.ndarray | slice = slice(None)) -> float:
        """The leave-one-out R² of the bands' means."""
        band, target, weight = band[among], self.target[among], self.weight[among]
        if len(target) < FEWEST_FOR_LEAKS or np.ptp(target) == 0:
            return np.nan
        # A row's own cluster is left out with it.
        unit = np.arange(len(band)) if self.cluster is None else self.cluster[among].astype(np.int64)
        own = np.unique(unit * (band.max() + 1) + band, return_inverse=True)[1]

        def of_others(values: np.ndarray) -> np.ndarray:
            return np.asarray(np.bincount(band, values)[band] - np.bincount(own, values)[own])

        others, error, spread = of_others(weight), 0.0, 0.0
        for outcome in (target == value for value in np.unique(target)) if self.classes else [target]:
            centred = outcome - np.average(outcome, weights=weight)
            total = of_others(weight * centred)
            guess = np.divide(total, others, out=np.zeros(len(band)), where=others > 1e-9 * weight)
            error, spread = error + weight @ (centred - guess) ** 2, spread + weight @ centred**2
        return float(1 - error / spread) if spread > 0 else np.nan

    @cached_property
    def ranked(self) -> "LabelledRows":
        """The same with the target's ranks, as a few huge amounts hide even an exact copy from R²."""
        return LabelledRows(pd.Series(self.target).rank().to_numpy(), self.weight, self.cluster, ())

    @cached_property
    def events(self) -> dict[str, np.ndarray]:
        """What a level can fix: a class or, in a regression, a very common value or an end of the range."""
        values, counts = np.unique(self.target, return_counts=True)
        if self.classes:
            commonest = values[np.argsort(-counts, kind="stable")[:MOST_CLASSES]]
            return {self.classes[int(value)]: self.target == value for value in commonest}
        events = {}
        if counts.max() >= 0.2 * len(self.target):
            usual = values[counts.argmax()]
            events = {
                value_text(usual): self.target == usual,
                f"not {value_text(usual)}": self.target != usual,
            }
        for share in (0.1, 0.25, 0.5):
            low, high = np.quantile(self.target, [share, 1 - share])
            events[f"under about {about(low)}"] = self.target < low
            events[f"over about {about(high)}"] = self.target > high
        return events

    @cached_property
    def hits(self) -> np.ndarray:
        """(rows, events) of weight where the event holds."""
        return np.asarray(np.column_stack(list(self.events.values())) * self.weight[:, None])


def find_leaks(audit: Audit, data: Dataset, columns: list[Coded]) -> tuple[dict[str, float], list[Leak]]:
    """How much of the target each feature alone accounts for, and the table of leaks."""
    rows = data.labelled[:: max(len(data.labelled) // ROWS, 1)]
    explained = {column.feature.name: np.nan for column in columns}
    if data.target is None or len(rows) < FEWEST_FOR_LEAKS or np.ptp(data.target[rows]) == 0:
        return explained, []
    outcomes = LabelledRows(
        data.target[rows], data.weight[rows], clusters_at(data.cluster, rows), audit.model.classes
    )
    strength = {}
    for column in columns:
        name, band = column.feature.name, _bands(column, len(rows))[column.codes[rows]]
        explained[name] = outcomes.r2(band)
        strength[name] = (
            explained[name] if outcomes.classes else max(explained[name], outcomes.ranked.r2(band))
        )
    limit = leakage_limit(strength.values(), bool(outcomes.classes))
    leaks: list[Leak] = []
    for column in columns:
        name = column.feature.name
        if name == audit.config.data.exposure:
            continue
        if strength[name] >= limit:
            leaks.append(_accounting(name, None, len(rows), strength[name]))
        else:
            codes = column.codes[rows]
            parts = [*_fixing_parts(column, codes, outcomes), *_telling_values(column, codes, outcomes)]
            leaks += parts[:1]
    return explained, leaks


def _bands(column: Coded, rows: int) -> np.ndarray:
    return column.pooled(min(rows // 10, 100 if column.feature.is_numeric else 1000))


def _accounting(name: str, part: str | None, rows: int, r2: float) -> Leak:
    return Leak(feature=name, part=part, count=rows, outcome=None, inside=None, outside=None, r2=r2)


def _usual_code(column: Coded) -> int | None:
    """The value, often 0, that a number with many values has in most rows."""
    counts = column.counts[: column.present]
    if column.feature.is_numeric and column.present > MOST_LEVELS // 5 and counts.max() >= 0.3 * counts.sum():
        return int(counts.argmax())
    return None


def _parts(column: Coded, codes: np.ndarray) -> Iterator[tuple[str, np.ndarray, float]]:
    """Each part of the rows in words, which rows it holds, and how many exceptions it may have."""
    if column.has_missing:
        yield "has a value", codes != column.present, BLANK_EXCEPTIONS
        yield "is missing", codes == column.present, BLANK_EXCEPTIONS
    if column.feature.identifying:
        return
    if (usual := _usual_code(column)) is not None:
        text = value_text(column.feature.reported(column.values.iloc[usual]))
        yield f"is not {text}", codes != usual, LEVEL_EXCEPTIONS
        yield f"is {text}", codes == usual, LEVEL_EXCEPTIONS
    elif not column.feature.is_numeric or column.present <= MOST_LEVELS // 5:
        for code in np.argsort(-column.counts[: column.present], kind="stable")[:MOST_LEVELS]:
            text = value_text(column.feature.reported(column.values.iloc[code]))
            yield f"is {text if column.feature.is_numeric else quoted(text)}", codes == code, LEVEL_EXCEPTIONS


def _fixing_parts(column: Coded, codes: np.ndarray, outcomes: LabelledRows) -> Iterator[Leak]:
    """The parts in which one outcome is all but certain, though it is far from that in the other rows."""
    weight, overall = outcomes.weight, outcomes.hits.sum(axis=0)
    for text, part, allowed in _parts(column, codes):
        if min(part.sum(), (~part).sum()) < FEWEST_FOR_LEAKS // 2:
            continue
        held, hits = weight[part].sum(), group_sums(outcomes.hits, part.astype(np.intp), 2)[1]
        inside, outside = np.minimum(hits / held, 1), (overall - hits) / (weight.sum() - held)
        is_rare = outside < 0.5
        if outcomes.classes or allowed == BLANK_EXCEPTIONS:
            many = np.where(is_rare, hits >= 0.1 * overall, held >= 0.1 * weight.sum())
        else:
            # An honest level often keeps an amount within a half of its range, or off one end.
            # But that there was a claim at all is like a class.
            least = np.where([name.startswith("not ") for name in outcomes.events], 0.1, 0.5)
            many = (outside < 0.2) & (hits >= least * overall)
        # That a value exists at all seldom fixes an outcome honestly, even the usual one in few rows.
        without_exception = (allowed == BLANK_EXCEPTIONS) & (1 - inside <= LEVEL_EXCEPTIONS * (1 - outside))
        many |= without_exception & ~is_rare
        candidates = np.flatnonzero(many & (outside < 1) & (1 - inside <= allowed * (1 - outside)))
        for at in candidates[np.argsort(outside[candidates], kind="stable")]:
            rows = effective_rows(weight[part], clusters_at(outcomes.cluster, part))
            exceptions = rows * (1 - inside[at])
            most = betaincinv(exceptions + 1, rows - exceptions, 1 - TAIL)
            if most <= (SURELY_RARE if is_rare[at] or without_exception[at] else SURELY_USUAL) * (
                1 - outside[at]
            ):
                yield Leak(
                    feature=column.feature.name,
                    part=text,
                    count=int(part.sum()),
                    outcome=list(outcomes.events)[at],
                    inside=inside[at],
                    outside=max(outside[at], 0),
                    r2=None,
                )
                return


def _telling_values(column: Coded, codes: np.ndarray, outcomes: LabelledRows) -> Iterator[Leak]:
    """A feature that copies the outcome wherever it is filled in."""
    usual = None if outcomes.classes else _usual_code(column)
    if not column.has_missing and usual is None:
        return
    filled = (codes != column.present) & (codes != usual)
    if (rows := int(filled.sum())) < max(2 * FEWEST_FOR_LEAKS, 0.05 * len(codes)):
        return
    within = Coded(column.feature, column.values, codes[filled], column.has_missing)
    judged = outcomes if outcomes.classes else outcomes.ranked
    if (r2 := judged.r2(_bands(within, rows)[codes], filled)) >= LEAKING_R2:
        yield _accounting(column.feature.name, "is filled in", rows, r2)
