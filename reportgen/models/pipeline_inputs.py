"""Following each input column through a fitted scikit-learn estimator, to learn what it must hold."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer

from reportgen.data.expectations import Expectations, ExpectedColumn
from reportgen.models.formats import format_module, glum, library_of, package_of

# For each column that a step is given, the position of the input that it still is, or None.
Origins = Sequence[int | None]

# Steps of scikit-learn's own that do not insist on numbers.
_TAKES_ANYTHING = ("sklearn.feature_extraction", "sklearn.dummy", "sklearn.feature_selection")


class InputSurvey:
    """What the steps of an estimator say about its inputs. It stops at a step that it does not know."""

    def __init__(self, estimator: Any) -> None:
        first = _first_step(estimator)
        library = library_of(first)
        names = _names(first)
        count = getattr(first, "n_features_in_", 0) if names is None else len(names)
        self.named = names is not None
        self.underscored = self.named and library == "lightgbm"
        # Someone's own step may well want a frame without saying so.
        self.as_array = not self.named and bool(
            library or glum.is_glum(first) or package_of(first) == "sklearn"
        )
        self.columns = [ExpectedColumn(name) for name in names or (f"x{i}" for i in range(count))]
        self.held_none: set[int] = set()
        if self.columns:
            self._follow(estimator, range(count))
        self.unread = sorted(set(range(count)) - _read_by(estimator, count))
        for position in self.unread:
            self.columns[position] = replace(self.columns[position], optional=True)

    def expectations(self) -> Expectations:
        if not self.columns:
            return Expectations()
        return Expectations(tuple(self.columns), self.named, self.underscored)

    def as_fitted(self, frame: pd.DataFrame) -> pd.DataFrame | np.ndarray:
        """The frame in the form that the estimator was fitted on."""
        if self.unread:
            # The frame lacks the columns that are dropped, and a step may still count on their places.
            frame = frame.copy(deep=False)
            for position in self.unread:
                frame.insert(position, self.columns[position].name, 0, allow_duplicates=True)
        # An encoder takes None and NaN for two different levels.
        for position in self.held_none:
            name = self.columns[position].name if self.named else frame.columns[position]
            frame = frame.copy(deep=False)
            frame[name] = frame[name].astype(object).where(frame[name].notna(), None)
        return frame.to_numpy() if self.as_array else frame

    def _follow(self, step: Any, origins: Origins) -> Origins | None:
        """Learn from a step, and give the origins of its output; None where they cannot be told."""
        if step is None or isinstance(step, str) or (type(step) is FunctionTransformer and step.func is None):
            return origins
        if isinstance(step, Pipeline):
            return self._follow_in_turn(flattened(step), origins)
        if isinstance(step, ColumnTransformer):
            return self._follow_branches(step, origins)
        if type(step) is SimpleImputer:
            return self._follow_imputer(step, origins)
        if members := _members(step):
            for member in members:
                self._follow(member, origins)
            return None
        for origin, column in zip(origins, self._demands(step, origins), strict=False):
            if origin is not None:
                self._learn(origin, column)
        return None

    def _follow_in_turn(self, steps: list[Any], origins: Origins | None) -> Origins | None:
        for step in steps:
            if origins is None:
                break
            origins = self._follow(step, origins)
        return origins

    def _follow_branches(self, step: ColumnTransformer, origins: Origins) -> Origins:
        output: list[int | None] = [None] * max(span.stop for span in step.output_indices_.values())
        for name, branch, read in branches_of(step):
            kept = self._follow(branch, [origins[position] for position in read])
            span = step.output_indices_[name]
            if kept is not None and len(kept) == span.stop - span.start:
                output[span] = kept
        return output

    def _follow_imputer(self, step: SimpleImputer, origins: Origins) -> Origins:
        for origin in origins:
            if origin is not None and step.strategy in ("mean", "median"):
                self._learn(origin, ExpectedColumn("", "number"))
            elif origin is not None and pd.isna(step.missing_values):
                self._learn(origin, ExpectedColumn("", saw_missing=True))
        kept = [
            origin
            for origin, fill in zip(origins, step.statistics_, strict=True)
            if getattr(step, "keep_empty_features", False) or pd.notna(fill)
        ]
        return kept + [None] * (len(step.indicator_.features_) if step.add_indicator else 0)

    def _demands(self, step: Any, origins: Origins) -> Sequence[ExpectedColumn]:
        """What a step that consumes its columns asks of each."""
        if library := library_of(step):
            return format_module(library).expectations(step).columns or ()
        if glum.is_glum(step):
            own = glum.columns(step)
            if getattr(step, "formula", None) is None:
                return list(own.values())
            # A formula takes its variables by name, in whatever order they come.
            names = ("" if origin is None else self.columns[origin].name for origin in origins)
            return [own.get(name, ExpectedColumn("")) for name in names]
        module = type(step).__module__
        if not module.startswith("sklearn.") or isinstance(step, FunctionTransformer):
            return ()
        if hasattr(step, "categories_"):
            for origin, levels in zip(origins, step.categories_, strict=True):
                if origin is not None and [level for level in levels if pd.isna(level)] == [None]:
                    self.held_none.add(origin)
            chosen = type(step).__name__ == "OrdinalEncoder" and not isinstance(step.categories, str)
            return [_encoded(levels, ordered=chosen) for levels in step.categories_]
        # A wrapper that is not among `_members` may hide an encoder.
        if module.startswith(_TAKES_ANYTHING) or isinstance(getattr(step, "estimator", None), Pipeline):
            return ()
        return [ExpectedColumn("", "number")] * len(origins)

    def _learn(self, position: int, seen: ExpectedColumn) -> None:
        """Add to what is known of a column. Members of an ensemble may each have seen other levels."""
        known = self.columns[position]
        levels = tuple(dict.fromkeys((known.levels or ()) + (seen.levels or ())))
        self.columns[position] = replace(
            known,
            kind=seen.kind if seen.levels else known.kind or seen.kind,
            dtype=known.dtype or seen.dtype,
            levels=levels or None,
            ordered=known.ordered or seen.ordered,
            saw_missing=known.saw_missing or seen.saw_missing,
            objection=known.objection or seen.objection,
        )


def _encoded(categories: np.ndarray, *, ordered: bool) -> ExpectedColumn:
    levels = categories[pd.notna(categories)]
    column = ExpectedColumn.with_levels("", levels)
    return replace(column, ordered=ordered, saw_missing=len(levels) < len(categories))


def flattened(step: Any) -> list[Any]:
    """The steps of a pipeline and of the pipelines within it, without those that are skipped."""
    if isinstance(step, Pipeline):
        return [leaf for _, inner in step.steps for leaf in flattened(inner)]
    return [] if step is None or isinstance(step, str) else [step]


def _first_step(estimator: Any) -> Any:
    """The step that is handed the user's frame. Of a wrapped booster, only the booster knows the names."""
    if isinstance(estimator, Pipeline):
        return _first_step(flattened(estimator)[0])
    members = _members(estimator)
    wraps = members and not isinstance(estimator, FeatureUnion) and not hasattr(estimator, "_preprocessor")
    return _first_step(members[0]) if wraps else estimator


def _names(step: Any) -> list[str] | None:
    if library := library_of(step):
        own = format_module(library).expectations(step)
        return [column.name for column in own.columns] if own.named and own.columns else None
    if glum.is_glum(step):
        return list(glum.columns(step)) or None
    names = getattr(step, "feature_names_in_", None)
    return None if names is None else [str(name) for name in names]


def branches_of(step: ColumnTransformer) -> Iterator[tuple[str, Any, list[int]]]:
    """Each branch that is not dropped: its name, its transformer and the positions that it reads."""
    for name, branch, _ in step.transformers_:
        read = step._transformer_to_input_indices[name]
        if branch != "drop" and len(read):
            yield name, branch, list(read)


def _read_by(step: Any, count: int) -> set[int]:
    """The positions of the columns that a step may read: all, unless ColumnTransformers drop some."""
    if isinstance(step, Pipeline):
        return _read_by(flattened(step)[0], count)
    if isinstance(step, ColumnTransformer):
        return {position for _, _, read in branches_of(step) for position in read}
    if (members := _members(step)) and not getattr(step, "passthrough", False):
        return {position for member in members for position in _read_by(member, count)}
    return set(range(count))


def _members(step: Any) -> list[Any]:
    """The fitted estimators to which a wrapper or an ensemble hands all its columns unchanged."""
    if package_of(step) != "sklearn":
        return []
    name = type(step).__name__
    if name == "CalibratedClassifierCV":
        return [calibrated.estimator for calibrated in step.calibrated_classifiers_]
    if name.startswith(("Voting", "Stacking", "OneVsRest")):
        return list(step.estimators_)
    if name.startswith("HistGradientBoosting") and step._preprocessor is not None:
        return [step._preprocessor]
    if name == "FeatureUnion":
        return [branch for _, branch in step.transformer_list]
    if name == "FrozenEstimator":
        return [step.estimator]
    if "Threshold" in name and hasattr(step, "estimator_"):
        return [step.estimator_]
    return [getattr(step, inner) for inner in ("best_estimator_", "regressor_") if hasattr(step, inner)]
