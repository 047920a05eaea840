"""The one place that decides whether a cell may be changed for a model that does not say what it expects.

The model is tried on each form of the column. It gets the tidied form only if it refuses the file's own, or
gives every row the same prediction for both.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, islice, product
from typing import Any, get_args

import numpy as np
import pandas as pd

from reportgen.config.data import Spelling
from reportgen.data.attempts import FrameFunction, attempt
from reportgen.data.spellings import Form, Spellings

# A form for each doubtful input.
Forms = dict[str, Form]

_SPELLINGS: tuple[Spelling, ...] = get_args(Spelling)
_TRIAL_ROWS = 400
_MOST_COMBINATIONS = 60
_BATCH_ROWS = 50_000


@dataclass(frozen=True)
class Choice:
    spelling: Spelling
    # The file's own form, where the tidied one was chosen only because it gets the same predictions.
    stands_for: Spelling | None = None
    # Another form that the model accepts and predicts otherwise from, as the run's record holds it.
    dispute: dict[str, Any] | None = None


def choose_spellings(
    frame: pd.DataFrame, doubtful: Mapping[str, Spellings], predict: FrameFunction | None
) -> dict[str, Choice]:
    """The form of each doubtful input. `frame` has all the inputs, with those in any form."""
    if predict is None or not doubtful:
        return {name: _untried(column) for name, column in doubtful.items()}
    each = max(_TRIAL_ROWS // len(doubtful), 5)
    parts = [
        _evenly_spaced(rows, each)
        for column in doubtful.values()
        for rows in (column.distinct, column.disputed)
    ]
    rows = np.unique(np.concatenate([*parts, _evenly_spaced(np.arange(len(frame)), _TRIAL_ROWS // 4)]))
    for _ in range(2):
        trial = _Trial(frame, doubtful, predict, rows)
        choices = trial.choices()
        missed = trial.changed_rows(choices)
        if not len(missed):
            return choices
        rows = np.union1d(rows, _evenly_spaced(missed, _TRIAL_ROWS))
    return {name: Choice(c.stands_for or c.spelling, dispute=c.dispute) for name, c in choices.items()}


def _untried(column: Spellings) -> Choice:
    if column.error:
        raise column.error
    return Choice(next(iter(column.forms)))


def _evenly_spaced(rows: np.ndarray, most: int) -> np.ndarray:
    return rows if len(rows) <= most else rows[np.linspace(0, len(rows) - 1, most).astype(int)]


class _Trial:
    def __init__(
        self, frame: pd.DataFrame, doubtful: Mapping[str, Spellings], predict: FrameFunction, rows: np.ndarray
    ) -> None:
        self.frame, self.doubtful, self.predict, self.rows = frame, doubtful, predict, rows
        self._answers: dict[tuple[Form, ...], np.ndarray | None] = {}
        self._tolerance = 0.0

    def choices(self) -> dict[str, Choice]:
        accepted = next((c for c in self._combinations() if self._answer(self._forms(c)) is not None), None)
        if accepted is None:
            return self._after_refusal()
        forms = self._forms(accepted)
        first, again = self._answer(forms), self._ask(forms, self.rows)
        assert first is not None
        # A model that draws at random differs from itself, and that is no matter of spelling.
        noise = 0 if again is None else np.abs(again - first).max()
        self._tolerance = 3 * noise + 1e-9 * float(np.median(np.abs(first)))
        choices = {}
        for name, column in self.doubtful.items():
            choices[name] = self._choose(name, column, forms)
            forms = forms | {name: column.forms[choices[name].spelling]}
        return choices

    def changed_rows(self, choices: dict[str, Choice]) -> np.ndarray:
        """The rows, of all the data, whose prediction is changed by the tidying that seemed harmless."""
        tied = [self.doubtful[name].disputed for name, choice in choices.items() if choice.stands_for]
        rows = np.unique(np.concatenate([np.empty(0, dtype=int), *tied]))
        chosen = self._forms({name: choice.spelling for name, choice in choices.items()})
        own = self._forms({name: c.stands_for or c.spelling for name, c in choices.items()})
        changed = [rows[:0]]
        for start in range(0, len(rows), _BATCH_ROWS):
            batch = rows[start : start + _BATCH_ROWS]
            if (theirs := self._ask(own, batch)) is not None:
                changed.append(batch[self._differs(theirs, self._ask(chosen, batch))])
        return np.concatenate(changed)

    def _choose(self, name: str, column: Spellings, forms: Forms) -> Choice:
        def answer(form: Form | None) -> np.ndarray | None:
            return None if form is None else self._answer(forms | {name: form})

        answers = {s: found for s in _SPELLINGS if (found := answer(column.forms.get(s))) is not None}

        def alike(spelling: Spelling, other: np.ndarray | None) -> bool:
            return spelling in answers and not self._differs(answers[spelling], other).any()

        def means_nothing(spelling: Spelling) -> bool:
            return alike(spelling, answer(column.nonsense))

        if "tidied" in answers and alike("tidied", answer(column.other_zone)):
            return Choice("tidied")
        known = "written" in answers and not means_nothing("written")
        if column.error and alike("written", answer(column.without_strays)):
            raise column.error
        # Where pandas changes a cell, as it does NA and 007, a model that knows the cell was spared that.
        order: tuple[Spelling, ...] = ("written",) if known else ("pandas", "written", "tidied")
        own = next(spelling for spelling in order if spelling in answers)
        choice = Choice(own)
        if alike("tidied", answers[own]):
            choice = Choice("tidied", None if column.forms[own] == column.forms["tidied"] else own)
        rivals: tuple[Spelling, ...] = ("tidied", "pandas")
        other = next((s for s in rivals if s in answers and not alike(s, answers[own])), None)
        if other is None:
            return choice
        dispute = {
            "audited": choice.spelling,
            "other": other,
            "largest_gap": float(np.abs(answers[own] - answers[other]).max()),
            # The model makes no more of the other form than of nonsense, so it was hardly fitted on it.
            "other_is_unknown": known and means_nothing(other),
        }
        return Choice(choice.spelling, choice.stands_for, dispute)

    def _after_refusal(self) -> dict[str, Choice]:
        """The model refuses some row in every form. Its own trial will say which, given the right forms."""
        choices = {name: _untried(column) for name, column in self.doubtful.items()}
        for spellings in self._combinations():
            if self._ask(self._forms(spellings), self.rows[:1]) is not None:
                return {name: Choice(spelling) for name, spelling in spellings.items()}
        return choices

    def _combinations(self) -> Iterator[dict[str, Spelling]]:
        """All inputs spelled one way; then each kind of input its own way; then one input unlike the rest."""
        kinds = sorted({column.kind for column in self.doubtful.values()})
        uniform = [dict.fromkeys(self.doubtful, spelling) for spelling in _SPELLINGS]
        by_kind = (
            {name: spellings[kinds.index(column.kind)] for name, column in self.doubtful.items()}
            for spellings in product(_SPELLINGS, repeat=len(kinds))
        )
        but_one = (rest | {name: s} for name in self.doubtful for rest in uniform for s in _SPELLINGS)
        seen: set[tuple[Form, ...]] = set()

        def unseen() -> Iterator[dict[str, Spelling]]:
            for wish in chain(uniform, by_kind, but_one):
                spellings: dict[str, Spelling] = {
                    name: s if s in self.doubtful[name].forms else "pandas" for name, s in wish.items()
                }
                if (key := tuple(self._forms(spellings).values())) not in seen:
                    seen.add(key)
                    yield spellings

        return islice(unseen(), _MOST_COMBINATIONS)

    def _forms(self, spellings: Mapping[str, Spelling]) -> Forms:
        return {name: column.forms[spellings[name]] for name, column in self.doubtful.items()}

    def _answer(self, forms: Forms) -> np.ndarray | None:
        key = tuple(forms.values())
        if key not in self._answers:
            self._answers[key] = self._ask(forms, self.rows)
        return self._answers[key]

    def _ask(self, forms: Forms, rows: np.ndarray) -> np.ndarray | None:
        """The model's predictions for these rows in these forms, or None if it refuses them."""
        columns = {
            name: forms[name](rows) if name in forms else c.take(rows) for name, c in self.frame.items()
        }
        answers = attempt(self.predict, pd.DataFrame(columns), float)
        if answers is None or answers.size == 0 or answers.size % len(rows):
            return None
        return answers.reshape(len(rows), -1)

    def _differs(self, answers: np.ndarray, others: np.ndarray | None) -> np.ndarray:
        if others is None or others.shape != answers.shape:
            return np.ones(len(answers), dtype=bool)
        return np.asarray(~np.isclose(answers, others, rtol=1e-6, atol=self._tolerance).all(axis=1))
