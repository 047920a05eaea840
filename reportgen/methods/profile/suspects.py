"""Numbers that are no measurements: a code for "missing" such as -999, or values in another unit."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import bdtrc

from reportgen.methods.profile.tables import Suspect
from reportgen.plugin import Audit, Dataset
from reportgen.plugin.wording import decimals_for
from reportgen.stats.bands import FEW_VALUES, fewest_rows_shown
from reportgen.stats.intervals import wilson

# What people and programs write for "missing": nines, eights, -1, a negative round number, a type's limit.
_CODE = re.compile(
    r"-?(9+(\.9+)?|9+[678]|8{2,}|7{2,}|32767|32768|65535|214748364[78]|4294967295)|-1|-[12]00+|-1{3,}"
)
NOTABLE_SHARE = 0.01
FEWEST_ROWS, FEWEST_FAR_ROWS = 3, 5
MOST_CODES_AT_AN_END, MOST_NEGATIVE_CODES = 3, 6
# The most values that count as outliers, and the values next to them from which the tail is measured.
MOST_OUTLIERS, TAIL_ROWS = 10, 50
# In widths of the other values' range: the gap that sets any repeated value apart.
FAR = 10
# The least ratio of two groups' medians that suggests another unit.
UNIT_RATIO = 10
TAIL = 1e-6


@dataclass(frozen=True)
class Stray:
    """The values from `low` to `high` do not belong with the rest. `kind` is as in `data.suspects`."""

    kind: str
    low: float
    high: float
    clear: bool

    def holds(self, values: np.ndarray) -> np.ndarray:
        return (values >= self.low) & (values <= self.high)


def find_suspects(
    column: str, values: np.ndarray, reference: np.ndarray | None = None, *, is_target: bool = False
) -> list[Suspect]:
    """The suspect values among a column's numbers, judged against the rest of it and any `reference`."""
    known = _ascending(reference)
    return [
        Suspect(
            column=column,
            kind=stray.kind,
            value=stray.low if stray.kind == "code" else _rough_median(part),
            usual=_usual(known) if stray.kind == "outside" else _rough_median(rest),
            count=len(part),
            share=len(part) / len(values),
            reference_share=None if reference is None else stray.holds(known).sum() / len(reference),
            clear=stray.clear or (is_target and stray.kind == "code"),
        )
        for stray, part, rest in _strays(_ascending(values), known)
    ]


def suspect_rows(audit: Audit, name: str) -> np.ndarray:
    """Which audited rows hold a clearly suspect value of a feature, the target or the exposure."""

    def numbers(data: Dataset | None) -> np.ndarray | None:
        if data is None or name in data.features:
            return None if data is None else data.numbers(name)
        return {audit.config.data.target: data.target, audit.config.data.exposure: data.exposure}.get(name)

    faulty = np.zeros(len(audit.data), dtype=bool)
    if (values := numbers(audit.data)) is not None:
        known = _ascending(numbers(audit.reference))
        for stray, _, rest in _strays(_ascending(values), known):
            # Where the other values have moved too, the fault lies in the whole column.
            if stray.kind == "outside" and not _is_typical(rest, known):
                continue
            if stray.clear or name == audit.config.data.target:
                faulty |= stray.holds(values)
    return faulty


def _is_typical(values: np.ndarray, known: np.ndarray) -> bool:
    """Whether their median lies between the quartiles of the `known` values."""
    return bool(len(values) and np.quantile(known, 0.25) <= np.median(values) <= np.quantile(known, 0.75))


def _ascending(values: np.ndarray | None) -> np.ndarray:
    return np.empty(0) if values is None else np.sort(values[np.isfinite(values)])


def _strays(rest: np.ndarray, known: np.ndarray) -> Iterator[tuple[Stray, np.ndarray, np.ndarray]]:
    """Each group of stray values, with those values and the ones that then remain."""
    for search in (_negative_codes, _codes, _other_unit, _outside, _far_outside, _outliers):
        for stray in list(search(rest, known)) if len(rest) else ():
            part, rest = rest[stray.holds(rest)], rest[~stray.holds(rest)]
            if len(part) and (stray.kind != "code" or len(rest)):
                yield stray, part, rest


def suspects_in(audit: Audit, data: Dataset) -> list[Suspect]:
    reference = audit.reference and audit.sample("all", of=audit.reference)
    found = [
        suspect
        for name, feature in data.features.items()
        if feature.is_numeric and not feature.identifying
        for suspect in find_suspects(name, data.numbers(name), reference.numbers(name) if reference else None)
        # A scorecard has a bin for each of its special codes.
        if suspect["value"] not in audit.model.description.get("special_codes", {}).get(name, ())
    ]
    if data.target is not None and not audit.model.classes:
        name = audit.config.data.target or audit.model.outputs[0]
        found += find_suspects(name, data.target, reference.target if reference else None, is_target=True)
    if data.exposure is not None and (exposure := str(audit.config.data.exposure)) not in data.features:
        found += find_suspects(exposure, data.exposure, reference.exposure if reference else None)
    if audit.model.recorded and not audit.model.gives_labels and (column := audit.config.model.column):
        # Scores may honestly heap at an end, or lie in two groups, so only a plain code counts.
        suspects = find_suspects(column, data.recorded["model"], is_target=True)
        found += [row for row in suspects if row["kind"] == "code" and _looks_like_a_code(row["value"] or 0)]
    # Where rows must stay out of the report, so must the value of a few of them.
    return [row if row["count"] >= fewest_rows_shown(audit) else row | {"value": None} for row in found]


def _usual(ascending: np.ndarray) -> float:
    """In a column of mostly zeros, it is the other values that show the unit."""
    return _rough_median(ascending) or (_rough_median(ascending[ascending != 0]) if ascending.any() else 0.0)


def _rough_median(ascending: np.ndarray) -> float:
    """To two digits, so that it is nobody's own value."""
    middle = float(ascending[len(ascending) // 2]) if len(ascending) else np.nan
    return round(middle, decimals_for(middle, 2))


def _looks_like_a_code(value: float) -> bool:
    # A 32-bit float turns 99999999 into 100000000.
    rounded_nines = abs(value) >= 1e8 and np.log10(abs(value)) % 1 == 0
    return bool(rounded_nines or _CODE.fullmatch(f"{value:.4f}".rstrip("0").rstrip(".")))


def _is_new(rows: int, total: int, known: int, known_total: int) -> bool:
    """Whether a share is sizeable, and beyond doubt many times the reference's."""
    if not known_total or rows < NOTABLE_SHARE * total or rows / total < 5 * known / known_total:
        return False
    return bool(bdtrc(rows - 1, rows + known, total / (total + known_total)) < 1000 * TAIL)


def _negative_codes(values: np.ndarray, known: np.ndarray) -> Iterator[Stray]:
    """A few negative whole numbers, such as -7, -8 and -9, set apart below counts or amounts."""
    distinct, counts = np.unique(values, return_counts=True)
    negative, rest = distinct[distinct < 0], distinct[distinct >= 0]
    if not 0 < len(negative) <= min(MOST_NEGATIVE_CODES, len(rest)) or len(rest) < 2 or (negative % 1).any():
        return
    steps = np.diff(distinct[: len(negative) + 2])
    # Equal steps make a scale, such as -6, -3, 0, 3; and one value below a few others may belong to one.
    if np.ptp(steps) == 0 or (len(negative) == 1 and len(rest) <= FEW_VALUES):
        return
    is_apart = steps[:-1] >= 3
    codes = negative[: np.flatnonzero(is_apart).max(initial=-1) + 1]
    is_coded = all(code >= -9 or _looks_like_a_code(code) for code in codes)
    if len(codes) and is_coded and counts[: len(codes)].mean() >= FEWEST_ROWS:
        yield from (Stray("code", code, code, True) for code in codes)


def _codes(values: np.ndarray, known: np.ndarray) -> Iterator[Stray]:
    """Repeated values at an end of the column that stand apart from the others, or are new."""
    distinct, counts = np.unique(values, return_counts=True)
    for end in (slice(None), slice(None, None, -1)):
        ordered, rows = distinct[end], counts[end]
        for taken in range(min(MOST_CODES_AT_AN_END, len(distinct) - 2), 0, -1):
            if rows[:taken].sum() < FEWEST_ROWS and not abs(ordered[taken - 1]) >= 999:
                continue
            if codes := _end_codes(ordered, rows, taken, known):
                yield from codes
                break


def _end_codes(ordered: np.ndarray, rows: np.ndarray, taken: int, known: np.ndarray) -> list[Stray]:
    """The first `taken` of the distinct values, if they are codes."""
    ends, rest = ordered[:taken], ordered[taken:]
    held, total = int(rows[:taken].sum()), int(rows.sum())
    # A code at the far end too must not widen the range.
    far_end = rest[-2] if len(rest) > 2 and abs(rest[-1]) >= 99 and _looks_like_a_code(rest[-1]) else rest[-1]
    gap = abs(ends[-1] / 2 - rest[0] / 2) / abs(far_end / 2 - rest[0] / 2)
    is_measure, coded = len(rest) > FEW_VALUES, all(map(_looks_like_a_code, ends))
    # A scale can honestly start at -1, so that must be a heap, or in a column of large amounts.
    out_of_place = is_measure and (
        held > 3 * rows[taken] or (rest.max() >= 100 and held >= NOTABLE_SHARE * total)
    )
    wrong_sign = (
        coded and ends.max() < 0 <= rest.min() and (ends.max() < -1 or rest.min() > 1 or out_of_place)
    )
    in_reference = int(np.isin(known, ends).sum())
    # A column of a few values, such as the month, gains a 9 honestly.
    is_new = (
        is_measure
        and (coded or (ends == 0).all())
        and (held > 3 * rows[taken] or gap >= 0.1)
        and _is_new(held, total, in_reference, len(known))
    )
    if held < FEWEST_ROWS:
        glaring = apart = coded and gap >= 10 * FAR
    else:
        glaring = gap >= FAR and (coded or (is_measure and taken == 1 and held < total / 2))
        apart = coded and gap >= 1 and abs(ends).min() > 1 and (is_measure or held < total / 3)
    if not (glaring or wrong_sign or is_new or apart):
        return []
    clear = glaring or wrong_sign or is_new or wilson(held / total, total, 1e-3)[0] >= NOTABLE_SHARE
    return [Stray("code", value, value, bool(clear)) for value in ends]


def _other_unit(values: np.ndarray, known: np.ndarray) -> Iterator[Stray]:
    """A minority of positive values that an empty stretch parts from the rest, on a scale of ratios."""
    positive = values[values > 0]
    distinct = np.unique(positive)
    if len(distinct) <= FEW_VALUES:
        return
    steps, below = np.diff(np.log(distinct)), np.arange(1, len(distinct))
    # In a tail like Pareto's, the k-th step exceeds s with a chance of about exp(−k·s).
    surprise = np.where(steps >= np.log(2), steps * np.minimum(below, below[::-1]), 0)
    at = int(surprise.argmax())
    low, high = positive[positive <= distinct[at]], positive[positive > distinct[at]]
    if surprise[at] < -np.log(TAIL) or min(at + 1, len(distinct) - at - 1) < FEWEST_ROWS:
        return
    minority = min(low, high, key=len)
    if np.median(high) >= UNIT_RATIO * np.median(low) and len(minority) >= NOTABLE_SHARE * len(values):
        yield Stray("unit", minority[0], minority[-1], True)


def _outside(values: np.ndarray, known: np.ndarray) -> Iterator[Stray]:
    """Values beyond the reference's range by as much again or, if that is positive, far nearer to 0."""
    if len(known) < 30 or len(np.unique(known)) <= FEW_VALUES:
        return
    low, high = np.quantile(known, [0.005, 0.995])
    if low == high:
        return
    strays = [Stray("outside", 2 * high - low, np.inf, True), Stray("outside", -np.inf, 2 * low - high, True)]
    if (positive := known[known > 0]).size and known[0] >= 0:
        strays.append(Stray("outside", np.finfo(float).tiny, np.quantile(positive, 0.005) / 4, True))
    for stray in strays:
        rows, in_reference = (int(stray.holds(side).sum()) for side in (values, known))
        if not _is_new(rows, len(values), in_reference, len(known)):
            continue
        # The fault is then not only in the farthest values, but in all that the reference never reaches.
        if stray.high == np.inf:
            yield replace(stray, low=min(stray.low, np.nextafter(known[-1], np.inf)))
        else:
            least = known[known >= stray.low][0]
            yield replace(stray, high=max(stray.high, np.nextafter(least, -np.inf)))


def _far_outside(values: np.ndarray, known: np.ndarray) -> Iterator[Stray]:
    """Values so far beyond the reference that a handful is too many, even in a column of a few values."""
    if len(known) < max(30, len(values) / 10) or not (reach := FAR * (known[-1] - known[0])):
        return
    for low, high in (known[-1] + reach, np.inf), (-np.inf, known[0] - reach):
        if (stray := Stray("outside", low, high, True)).holds(values).sum() >= FEWEST_FAR_ROWS:
            yield stray


def _outliers(values: np.ndarray, known: np.ndarray) -> Iterator[Stray]:
    """A handful of values that are ten times the next, which the column's own tail cannot explain."""
    for sign in (1, -1):
        sizes = np.sort(sign * values[sign * values > 0])[::-1]
        most = min(max(MOST_OUTLIERS, len(values) // 100), len(sizes) - TAIL_ROWS - 1)
        if most < 1 or len(np.unique(sizes)) <= FEW_VALUES:
            continue
        # In a Pareto tail, the k-th step between logarithms, times k, is exponential (Rényi 1953).
        steps = -np.diff(np.log(sizes[: most + TAIL_ROWS + 1]))
        for count in np.flatnonzero(steps[:most] >= np.log(UNIT_RATIO))[::-1] + 1:
            tail = steps[count : count + TAIL_ROWS] @ np.arange(1, TAIL_ROWS + 1)
            if (tail / (tail + count * steps[count - 1])) ** TAIL_ROWS < 100 * TAIL:
                low, high = sorted(sign * sizes[[0, count - 1]])
                yield Stray("outlier", low, high, True)
                break
