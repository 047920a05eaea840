"""How well a model tells groups of rows apart on rows that it was not fitted on, and by which columns."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier

from reportgen.data.dataset import Feature
from reportgen.stats.bands import numbers
from reportgen.stats.clusters import Clusters, clusters_at, group_sums, held_out, shuffled_units
from reportgen.stats.estimates import Estimate
from reportgen.stats.ranking import Ranking

TREES = 24
LEAF_ROWS = 6
MOST_ROWS, FEWEST_ROWS, MOST_CELLS = 6_000, 2_000, 300_000
MOST_TRIED_AT_A_SPLIT = 25
# A category with more levels than this also enters by its levels' shares of each group.
FEW_LEVELS = 8
FOLDS = 4
MOST_SHUFFLED = 6
# In standard errors: how plainly two columns must tell together to be given to the forest as one.
PLAIN_PAIR = 4.5


def affordable_rows(columns: int) -> int:
    """How many rows to give `Separation`, so that its cost stays bounded."""
    return int(np.clip(MOST_CELLS // max(columns, 1), FEWEST_ROWS, MOST_ROWS))


def independent_units(frame: pd.DataFrame, cluster: Clusters) -> np.ndarray:
    """A code for each row, shared by those that a split must keep together: a cluster, or copies."""
    if cluster is not None:
        return cluster
    copies = pd.factorize(pd.util.hash_pandas_object(frame, index=False))[0]
    # Where columns are coarse, equal rows are different people, and what is learnt of one holds for another.
    if copies.max() + 1 == len(frame):
        return copies
    alike = np.prod(
        [(column.value_counts(normalize=True, dropna=False) ** 2).sum() for _, column in frame.items()]
    )
    return copies if alike * (copies.max() + 1) < 0.2 else np.arange(len(frame))


@dataclass(frozen=True, eq=False)
class Crossing:
    """Whether two columns lie on the same side of their middles. Trees are slow to find this on few rows,
    since neither column tells anything alone."""

    columns: list[int]
    middles: np.ndarray

    @classmethod
    def best(cls, values: np.ndarray, group: np.ndarray) -> Self:
        """The pair that tells most about some group; no pair where none plainly does."""
        middles = np.median(values, axis=0)
        sides = (values > middles) - (values > middles).mean(axis=0)
        spread = np.sqrt((sides**2).T @ sides**2) + 1e-9
        scores = np.zeros(spread.shape)
        for members in (group == each for each in np.unique(group)):
            told = (sides.T * (members - members.mean()) / members.std()) @ sides
            scores = np.maximum(scores, np.triu(np.abs(told) / spread, 1).round(6))
        pair = list(divmod(int(scores.argmax()), len(scores))) if scores.max() > PLAIN_PAIR else []
        return cls(pair, middles[pair])

    def added_to(self, values: np.ndarray) -> np.ndarray:
        if not self.columns:
            return values
        return np.column_stack([values, np.equal(*(values[:, self.columns] > self.middles).T)])


@dataclass(frozen=True, eq=False)
class Separation:
    """A forest of extremely randomised trees, fitted on half of the rows, with the other half."""

    forest: ExtraTreesClassifier
    crossing: Crossing
    # The held-out rows as numbers, and the feature from which each of those columns comes.
    values: np.ndarray
    source: np.ndarray
    group: np.ndarray
    weight: np.ndarray
    cluster: Clusters

    def aucs(self) -> dict[int, Estimate]:
        """Each group's ROC AUC against all the other rows."""
        return {int(group): self._auc(group, self._scores) for group in self.forest.classes_}

    def carriers(self, group: int, rng: np.random.Generator) -> dict[str, float]:
        """The features that matter to a group's AUC, with how far it falls when each is shuffled."""
        importances = self.forest.feature_importances_.copy()
        importances[self.crossing.columns] += importances[-1]
        used = pd.Series(importances[: len(self.source)]).groupby(self.source, sort=False).sum()
        whole, falls = self.aucs()[group].value, {}
        for name in used.nlargest(MOST_SHUFFLED).index:
            shuffled, own = self.values.copy(), self.source == name
            shuffled[:, own] = rng.permutation(self.values[:, own])
            falls[name] = whole - self._auc(group, self._predict(shuffled)).value
        ranked = sorted(falls.items(), key=lambda item: -item[1])
        return {name: fall for name, fall in ranked if fall >= ranked[0][1] / 5 or name == ranked[0][0]}

    @cached_property
    def _scores(self) -> np.ndarray:
        return self._predict(self.values)

    def _predict(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(self.forest.predict_proba(self.crossing.added_to(values)))

    def _auc(self, group: int, scores: np.ndarray) -> Estimate:
        score = scores[:, list(self.forest.classes_).index(group)]
        return Ranking(self.group == group, score, self.weight, self.cluster).roc_auc()


def separate(
    frame: pd.DataFrame,
    features: list[Feature],
    group: np.ndarray,
    weight: np.ndarray,
    cluster: Clusters,
    rng: np.random.Generator,
) -> Separation | None:
    """Learn `group`, a code from 0 for each row. None where either half has one group only."""
    unit = independent_units(frame[[feature.name for feature in features]], cluster)
    unseen = held_out(len(frame), unit, 0.5, rng)
    if min(len(np.unique(group[half])) for half in (unseen, ~unseen)) < 2:
        return None
    fold = np.where(unseen, FOLDS, shuffled_units(len(frame), unit, rng) % FOLDS)
    blocks = [_encoded(frame[feature.name], feature, group, fold) for feature in features]
    values = np.column_stack(blocks).astype(np.float32)
    source = np.repeat([feature.name for feature in features], [block.shape[1] for block in blocks])
    forest = ExtraTreesClassifier(
        TREES,
        min_samples_leaf=LEAF_ROWS,
        max_features=min((values.shape[1] + 1) // 2, MOST_TRIED_AT_A_SPLIT),
        class_weight="balanced",
        random_state=int(rng.integers(2**31)),
    )
    crossing = Crossing.best(values[~unseen], group[~unseen])
    forest.fit(
        crossing.added_to(values[~unseen]), group[~unseen], sample_weight=weight[~unseen] / weight.mean()
    )
    return Separation(
        forest, crossing, values[unseen], source, group[unseen], weight[unseen], clusters_at(unit, unseen)
    )


def _encoded(column: pd.Series, feature: Feature, group: np.ndarray, fold: np.ndarray) -> np.ndarray:
    """(rows, columns): a number's ranks, or a level's code with its groups' shares in the other folds."""
    if feature.is_numeric:
        return np.asarray(pd.Series(numbers(column)).rank(pct=True).fillna(-0.5).to_numpy()[:, None])
    # By name, as the order of first appearance would tell two stacked samples apart.
    level = pd.factorize(column.astype(str), sort=True, use_na_sentinel=False)[0]
    if (size := level.max() + 1) <= FEW_LEVELS:
        return level[:, None]
    members = group[:, None] == np.arange(1, group.max() + 1)
    terms = np.column_stack([np.ones(len(group)), members]) * (fold < FOLDS)[:, None]
    sums = group_sums(terms, fold * size + level, (FOLDS + 1) * size).reshape(FOLDS + 1, size, -1)
    others = (sums.sum(axis=0) - sums)[fold, level]
    return np.column_stack([level, (others[:, 1:] + members.mean(axis=0)) / (others[:, :1] + 1)])
