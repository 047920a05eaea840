"""The target, weights, exposures, clusters and recorded scores, as the arrays that methods compute from."""

from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.data.columns import refuse_numbers, typed_column
from reportgen.data.dataset import level_name
from reportgen.data.expectations import ExpectedColumn
from reportgen.data.numbers import either_reading
from reportgen.data.table import RawTable
from reportgen.errors import DataError, suggestion
from reportgen.wording import listing, plural, quoted

_FLAGS = {"True": "1", "False": "0", "1": "True", "0": "False"}
# Outcomes that are none of the classes are left out up to these shares: of all rows, and of the rarest class.
_STRAYS_OF_ROWS, _STRAYS_OF_CLASS = 0.02, 0.1


def target_values(
    table: RawTable, header: str, classes: tuple[str, ...], skipped: np.ndarray, provisional: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The target, and the rows in which it is none of the classes.

    It holds numbers where there are no classes, and else each row's position among them. It is NaN where it
    is blank; in the `skipped` rows, whatever they hold; and in the `provisional` rows that hold no outcome
    but a word such as "pending".
    """
    if provisional.any():
        cells = table.columns[header]
        spelled = {name.casefold() for name in (*classes, *_FLAGS)}
        named = cells.map(lambda cell: str(cell).strip().casefold(), na_action="ignore").isin(spelled)
        skipped = skipped | (provisional & ~named.to_numpy() & np.isnan(either_reading(cells)).all(axis=1))
    if skipped.any():
        table = replace(table, columns=table.columns | {header: table.columns[header].mask(skipped)})
    if not classes:
        return _floats(table, header), np.zeros(len(table), dtype=bool)
    codes, distinct = pd.factorize(
        typed_column(table, header, ExpectedColumn(header, "text", levels=classes))
    )
    names = _as_classes([str(level_name(label)) for label in distinct], classes, table, header, codes)
    if names and set(classes).isdisjoint(names):
        held = f", which holds {listing(map(table.shown, names))}" if table.tidying.quotes_values else ""
        raise table.error(
            f"has none of the model's classes, {listing(map(quoted, classes), most=10)}, in the column "
            f'"{header}"{held}. Is that the right target? '
            "If so, give the classes these names in model.classes."
        )
    target = _positions(names, classes)[codes]
    strays = np.isnan(target) & (codes >= 0)
    if strays.sum() > _most_strays(target, len(classes)):
        name = names[codes[strays.argmax()]]
        raise table.cell_error(
            header,
            int(strays.argmax()),
            f"{table.shown(name)} is not one of the model's classes, "
            f"{listing(map(quoted, classes), most=10)}, as in {plural(int(strays.sum()), 'row')} in all."
            f"{suggestion(name, classes)} Correct it, name the classes in model.classes, or "
            f"{table.missing_advice(header)}.",
        )
    return target, strays


def _as_classes(
    names: list[str], classes: tuple[str, ...], table: RawTable, header: str, codes: np.ndarray
) -> list[str]:
    """Each label as the class that it spells, where only one can be meant."""
    spelled = names
    if set(classes) in ({"0", "1"}, {"False", "True"}):
        flags = (name.capitalize().removesuffix(".0") for name in names)
        spelled = [flag if flag in classes else _FLAGS.get(flag, flag) for flag in flags]
    by_case = {name.casefold(): name for name in classes}
    if len(by_case) == len(classes):
        spelled = [by_case.get(name.casefold(), name) for name in spelled]
    spelled = [new if new in classes else old for old, new in zip(names, spelled, strict=True)]
    if changed := [code for code, name in enumerate(names) if name != spelled[code]]:
        what = "Outcomes were matched to the model's own spelling of their class"
        table.tidying.change(what, header, int(np.isin(codes, changed).sum()), names[changed[0]])
    return spelled


def _positions(names: list[str], classes: tuple[str, ...]) -> np.ndarray:
    """Each name's position among the classes, or NaN; and a last NaN for the code of a blank, -1."""
    return np.array([*(classes.index(name) if name in classes else np.nan for name in names), np.nan])


def _most_strays(target: np.ndarray, classes: int) -> float:
    """So few that leaving them out hides nothing: they cannot be a rare class under another name."""
    counts = np.bincount(target[~np.isnan(target)].astype(int), minlength=classes)
    rarest = counts.min() if classes == 2 else counts[counts > 0].min(initial=len(target))
    one = rarest > 0 and counts.sum() >= 10
    return float(max(one, min(_STRAYS_OF_ROWS * counts.sum(), _STRAYS_OF_CLASS * rarest)))


def held_outcomes(table: RawTable, header: str, classes: tuple[str, ...], rows: np.ndarray) -> np.ndarray:
    """The target of rows that are left out. They may hold anything, and what is no outcome is NaN."""
    cells = table.columns[header].where(rows)
    table = replace(table.unrecorded(), columns={header: cells})
    if classes:
        codes, distinct = pd.factorize(cells)
        labels = [str(level_name(cell)).strip() for cell in distinct]
        return np.asarray(_positions(_as_classes(labels, classes, table, header, codes), classes)[codes])
    try:
        return _floats(table, header)
    except DataError:
        return np.asarray(pd.to_numeric(cells, errors="coerce").to_numpy(dtype=float, na_value=np.nan))


def weight_values(table: RawTable, header: str, role: str = "weight") -> np.ndarray:
    """Weights or exposures: present, not negative, and not all 0."""
    weights = _floats(table, header)
    if (unusable := ~(weights >= 0)).any():
        position = int(unusable.argmax())
        fault = "missing" if np.isnan(weights[position]) else "negative"
        raise table.cell_error(header, position, f"the {role} is {fault}. Give 0 to leave a row out.")
    if not weights.any():
        raise table.error(f'has 0 as the {role} of every row, in the column "{header}". Check data.{role}.')
    # Only their ratios count, and the square of a tiny weight is 0.
    return weights / weights.max() if role == "weight" and not 1e-30 < weights.max() < 1e30 else weights


def score_values(table: RawTable, header: str) -> np.ndarray:
    """Recorded scores, with NaN where a row has none."""
    try:
        return _floats(table, header)
    except DataError:
        if not np.isnan(either_reading(table.columns[header].drop_duplicates())).all():
            raise
    raise table.error(
        f'has no numbers in the column "{header}", which holds the recorded predictions. If it holds '
        "decisions, write 1 for the positive class and 0 for the other, and set returns to labels."
    )


def cluster_codes(table: RawTable, header: str, values: pd.Series) -> np.ndarray:
    codes, distinct = pd.factorize(values)
    if blanks := int((codes < 0).sum()):
        codes[codes < 0] = len(distinct) + np.arange(blanks)
        table.tidying.change("Each missing cluster id was treated as a separate cluster", header, blanks)
    return np.asarray(codes)


def _floats(table: RawTable, header: str) -> np.ndarray:
    column = typed_column(table, header, ExpectedColumn(header, "number"))
    numbers = np.array(column.to_numpy(dtype=float, na_value=np.nan))
    refuse_numbers(np.isinf(numbers), "infinite", table, header)
    return numbers
