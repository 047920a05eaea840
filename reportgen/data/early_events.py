"""Rows that are too young for an outcome, and yet hold far more events than the rows that have matured.

Events accumulate, so young rows may hold fewer of them, and never far more. Where they do, their dates are
wrong (an export may date a loan by its default), or the newest rows are much worse. Either way, leaving
them out of the scores loses evidence.
"""

from collections.abc import Iterator

import numpy as np
from scipy.stats import hypergeom

FAR_MORE, TAIL = 1.5, 1e-4
RARE_SHARE = 1 / 3
# What an outcome is called until something has happened.
_NOTHING_YET = ("0", "false", "no", "n", "none", "pending", "open")


def early_events(
    target: np.ndarray, held: np.ndarray, young: np.ndarray, classes: tuple[str, ...], favourable: str | None
) -> np.ndarray:
    """The `young` rows that hold an event, if far too many do. `held` is what the file has as their target.

    A young row with no outcome counts as having no event, as many files record only the early events.
    """
    found, matured = np.zeros(len(target), dtype=bool), target[~np.isnan(target)]
    for earlier, now in _events(matured, held, classes, favourable) if len(matured) else ():
        events, rows = int((now & young).sum()), int(young.sum())
        chance = hypergeom.sf(events - 1, rows + len(matured), events + earlier.sum(), rows)
        if earlier.mean() < 0.5 and events > FAR_MORE * earlier.mean() * rows and chance < TAIL:
            found |= now & young
    return found


def _events(
    matured: np.ndarray, held: np.ndarray, classes: tuple[str, ...], favourable: str | None
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each outcome that is an event, and no provisional value: the rows of each kind that have it.

    A class is an event if it shows two of three signs: it is rare, it is known to be adverse, and its name
    does not say that nothing has happened.
    """
    if not classes:
        yield matured != 0, held > 0
    for position, name in enumerate(classes):
        is_rare = bool((matured == position).mean() < RARE_SHARE)
        is_adverse = len(classes) == 2 and favourable in classes and favourable != name
        if is_rare + is_adverse + (name.casefold() not in _NOTHING_YET) >= 2:
            yield matured == position, held == position
