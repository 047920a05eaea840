"""What a method is given: the model behind its engine, the rows, and its own random numbers."""

import zlib
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeVar

import numpy as np
import pandas as pd
from scipy.special import logit

from reportgen.assumptions import FAVOURABLE, Assumption
from reportgen.config.schema import Config
from reportgen.contract.declaration import Rows
from reportgen.data.dataset import Dataset, Feature
from reportgen.engine import Block, Engine, Request
from reportgen.engine.queries import factorize
from reportgen.errors import NotApplicable
from reportgen.models.model import Model
from reportgen.results import Result
from reportgen.stats.tolerances import PROBABILITY_FLOOR

Shared = TypeVar("Shared")
Scale = Literal["prediction", "probability", "log_odds", "score"]

# A budget cuts no sample below this.
FEWEST_ROWS = 20
OUTCOMES = "outcomes"


@dataclass(frozen=True, eq=False)
class Audit:
    """What a method is given: the `config`, the `model`, the `data` and any `reference` as datasets (`frame`,
    `target`, `weight`), and the `results` of the methods that it needs."""

    config: Config
    model: Model
    engine: Engine
    data: Dataset
    reference: Dataset | None = None
    # The challenger, with its predictions for `data`.
    challenger: tuple[Model, np.ndarray] | None = None
    # Those of the earlier methods that the running one declares as its `needs`.
    results: dict[str, Result] = field(default_factory=dict)
    # Below 1 where `compute.budget` has cut this method's rows.
    share: float = 1.0
    # True where a method is run again only to see what a remedy changes.
    is_trial: bool = False
    _once: dict[Hashable, Any] = field(default_factory=dict)
    _shared: dict[Hashable, Any] = field(default_factory=dict)
    # The keys of the shared work that depends on the model's inputs alone.
    _of_inputs: set[Hashable] = field(default_factory=set)
    # What the running method has asked for: `OUTCOMES`, and the keys of open assumptions.
    consulted: set[str] = field(default_factory=set)
    # The open assumptions that methods have raised with `depends_on`, by key.
    _raised: dict[str, Assumption] = field(default_factory=dict)

    @property
    def assumptions(self) -> list[Assumption]:
        """What the run takes for granted about the model and any challenger."""
        return [self.model.favourable(self.config), *self.of_predictions, *self._raised.values()]

    @property
    def of_predictions(self) -> tuple[Assumption, ...]:
        """The assumptions about what the predictions mean, on which every method depends."""
        return self.model.assumptions + (self.challenger[0].assumptions if self.challenger else ())

    def depends_on(self, assumption: Assumption) -> None:
        """Have the running method's rules judged under each reading of a key that the config leaves open."""
        self._raised.setdefault(assumption.key, assumption)
        self.consulted.add(assumption.key)

    def favourable(self, own: str | None = None) -> str | None:
        """The outcome to count as favourable: a class, or "high" or "low". `own` is the method's own option.

        Where the config leaves it open, this is the positive one of two classes, and a rule on the method
        that asks is judged under both readings. Other tasks then have none.
        """
        stated = own or self.model.favourable(self.config).value
        if stated is not None:
            return str(stated)
        if self.model.task != "binary":
            return None
        self.consulted.add(FAVOURABLE)
        return self.model.outputs[0]

    def adverse_class(self) -> int:
        """Of two classes, the position of the one to guard against. Where that is open, the positive one."""
        if (stated := self.model.favourable(self.config).value) is not None:
            return 1 - self.model.classes.index(str(stated))
        self.consulted.add(FAVOURABLE)
        return self.model.positive

    def rng(self, name: str) -> np.random.Generator:
        """Random numbers from the seed and a name alone, so that no method disturbs another's."""
        return np.random.default_rng([self.config.seed, zlib.crc32(name.encode())])

    def shared(self, key: Hashable, compute: Callable[[], Shared], *, inputs_only: bool = False) -> Shared:
        """Work that several methods need, done once. It must depend on nothing but `key` and the audit.

        Work that is `inputs_only` reads no outcome and no blank that a `Gap` fills, so it is not repeated for
        each completion of the data. Nor is work whose key is a tuple with the reference in it.
        """
        if inputs_only:
            self._of_inputs.add(key)
        if key not in self._shared:
            self._shared[key] = compute()
        return self._shared[key]

    def once(self, key: Hashable, compute: Callable[[], Shared]) -> Shared:
        """Work that is done once in a run, on the audit as it was given. Every other reading, completion and
        remedy gets the same result, so it suits fitting something that is then measured each time."""
        if key not in self._once:
            self._once[key] = compute()
        return self._once[key]

    def with_data(self, data: Dataset) -> "Audit":
        """The audit of these rows in place of its own. Predictions are kept where the inputs are the same."""
        kept: dict[Hashable, Any] = {
            key: work
            for key, work in self._shared.items()
            if isinstance(key, tuple)
            and any(part is data or part is self.reference is not None for part in key)
        }
        if data.frame is self.data.frame:
            if ("predictions", self.data) in self._shared:
                kept["predictions", data] = self._shared["predictions", self.data]
            kept |= {key: work for key, work in self._shared.items() if key in self._of_inputs}
        challenger = self.challenger if len(data) == len(self.data) else None
        return replace(self, data=data, challenger=challenger, _shared=kept)

    def on_sample(self, sample: Dataset) -> "Audit":
        """The audit of some of its own rows, with the predictions that the model and any challenger gave."""
        if sample is self.data:
            return self
        audit, positions = self.with_data(sample), np.searchsorted(self.data.row, sample.row)
        audit._shared["predictions", sample] = self.predictions()[positions]
        challenger = self.challenger and (self.challenger[0], self.challenger[1][positions])
        return replace(audit, challenger=challenger)

    def with_predictions(self, predictions: np.ndarray) -> "Audit":
        """The audit as if the model gave these predictions for the audited rows, but not the reference."""
        return self.with_data(replace(self.data, corrected=predictions))

    def features(self, names: Sequence[str] | None, *, identifiers: bool = False) -> list[Feature]:
        """The features that an option names, or by default all.

        Those that identify people are included only with `identifiers`, for a method that shows no values.
        """
        chosen = (*self.data.explained, *self.data.withheld) if names is None else dict.fromkeys(names)
        features = (self.data.features[name] for name in chosen)
        return [feature for feature in features if identifiers or not feature.identifying]

    def label(self, column: str) -> str:
        """What the reader calls a column, for use in notes."""
        return self.config.data.labels.get(column, column)

    def scaled(self, rows: int) -> int:
        """The size of a sample that no option sets, cut as `compute.budget` demands."""
        return max(round(rows * self.share), min(rows, FEWEST_ROWS))

    def sample(self, rows: Rows, *, of: Dataset | None = None, labelled: bool = False) -> Dataset:
        """At most `rows` random rows of positive weight, in their original order.

        Every method draws from one shuffle, so equal counts give the same rows (and the same object, which
        lets the engine share work), and a smaller sample lies within a larger one.
        """
        data = self.data if of is None else of
        eligible = np.zeros(len(data), dtype=bool)
        eligible[self.labelled_rows(data) if labelled else data.weight > 0] = True
        available = int(eligible.sum())
        size = available if rows == "all" else min(rows, available)

        def draw() -> Dataset:
            shuffled = self.rng("rows").permutation(len(data))
            return data.take(np.sort(shuffled[eligible[shuffled]][:size]))

        return self.shared(("sample", data, size, available), draw)

    def labelled_rows(self, data: Dataset) -> np.ndarray:
        """The positions of the rows that can be scored; without any, the method does not apply."""
        if data.target is None:
            raise NotApplicable("The config names no target column, so there are no actual outcomes.")
        if len(data.labelled) == 0:
            raise NotApplicable(data.source.get("awaited", "Every value of the target is missing."))
        if data is self.data:
            self.consulted.add(OUTCOMES)
        return data.labelled

    def predictions(self, data: Dataset | None = None) -> np.ndarray:
        """The model's own predictions (rows, outputs) for the audited rows, a sample or the reference."""
        rows = self.data if data is None else data
        if rows.corrected is not None:
            return rows.corrected
        if not self.model.recorded:
            return self.shared(("predictions", rows), lambda: self.engine.predict(rows.frame))
        if (recorded := self.model.recorded_predictions(rows)) is None:
            raise NotApplicable("The reference data has no recorded predictions.")
        return recorded

    @staticmethod
    def distinct_values(column: pd.Series) -> tuple[np.ndarray, np.ndarray]:
        """A code for each row, equal where no model can tell the values apart, and each code's first row."""
        return factorize(column)

    def has_predictions(self, data: Dataset) -> bool:
        """False only for a reference that lacks the column which stands in for the model."""
        return not self.model.recorded or self.model.recorded_predictions(data) is not None

    @property
    def scale(self) -> Scale:
        """The scale on which explanations are given."""
        if self.model.task == "regression":
            return "prediction"
        return self.config.model.scale if self.model.gives_probabilities else "score"

    def on_scale(self, predictions: np.ndarray) -> np.ndarray:
        if self.scale != "log_odds":
            return predictions
        return np.asarray(logit(np.clip(predictions, PROBABILITY_FLOOR, 1 - PROBABILITY_FLOOR)))

    def ask(self, data: Dataset, requests: Sequence[Request]) -> Iterator[Block]:
        """`Engine.ask`, on the scale on which explanations are given."""
        for block in self.engine.ask(data.frame, requests):
            yield replace(block, predictions=self.on_scale(block.predictions))
