"""The gap between two groups' mean predictions, shared out among the features.

It is the mean Shapley value of one group's rows, with the other group as the background. Rows of the two
are paired at random, and one is turned into the other a feature at a time, in a random order and its reverse.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from reportgen.methods.shapley.reference import spread_by_prediction, stated_favourable
from reportgen.methods.shapley.tables import GapPart
from reportgen.methods.shapley.values import Players
from reportgen.plugin import ANONYMOUS_ROWS, Audit, Measured, Model
from reportgen.stats.bands import MISSING, OTHER, named_bands
from reportgen.stats.intervals import mean_and_margin

MOST_ATTRIBUTES = 4
PREDICTION_BUDGET = 20_000
PAIRS = (100, 1000)


def group_gaps(audit: Audit, choose_players: Callable[[], Players]) -> Iterator[GapPart]:
    """For each attribute of `fairness`: the group most surely behind the reference, or else far from it."""
    fairness: Any = audit.config.chosen_methods.get("fairness")
    model, predictions, weight = audit.model, audit.on_scale(audit.predictions()), audit.data.weight
    counted = np.flatnonzero(weight > 0)
    for attribute in fairness.groups[:MOST_ATTRIBUTES] if fairness else ():
        bands = named_bands(audit, attribute, counted, fairness.bands.get(attribute))
        named = fairness.compare_with.get(attribute)
        groups = {
            name: counted[rows]
            for name, rows in bands.members().items()
            if name not in (MISSING, OTHER)
            and len(rows) >= max(0 if name == named else fairness.min_rows, ANONYMOUS_ROWS)
        }
        if len(groups) < 2 or named not in (None, *groups):
            continue
        means = {name: mean_and_margin(predictions[rows], weight[rows]) for name, rows in groups.items()}
        reference = named or max(groups, key=lambda name: weight[groups[name]].sum())
        baseline, _ = means.pop(reference)
        gaps = {name: (mean - baseline, margin) for name, (mean, margin) in means.items()}
        group, output = _furthest(model, stated_favourable(audit.config, model, fairness.favourable), gaps)
        gap = float(gaps[group][0][output])
        # An offset that differs between the groups makes a part of the gap, which is no feature's.
        players = choose_players() | ({model.offset: [model.offset]} if model.offset else {})
        parts, margins = _split(audit, players, groups[group], groups[reference], output, gap)
        for at in np.argsort(-np.abs(parts), kind="stable"):
            yield GapPart(
                attribute=attribute,
                group=group,
                reference=reference,
                output=model.outputs[output],
                gap=gap,
                feature=list(players)[at],
                contribution=Measured(parts[at], parts[at] - margins[at], parts[at] + margins[at]),
            )


def _furthest(
    model: Model, favourable: str | None, gaps: dict[str, tuple[np.ndarray, np.ndarray]]
) -> tuple[str, int]:
    """The group and the output to explain, from each group's gaps to the reference and their margins."""
    output = model.outputs.index(favourable) if favourable in model.outputs else 0
    if favourable is not None:
        sign = 1 if favourable in (model.outputs if model.classes else ("high",)) else -1
        behind = {name: -sign * gap[output] - margin[output] for name, (gap, margin) in gaps.items()}
        if max(behind.values()) > 0:
            return max(behind, key=behind.__getitem__), output
    sure = {name: np.abs(gap) - margin for name, (gap, margin) in gaps.items()}
    group = max(sure, key=lambda name: sure[name].max())
    return group, output if favourable in model.outputs else int(sure[group].argmax())


def _split(
    audit: Audit, players: Players, group: np.ndarray, reference: np.ndarray, output: int, gap: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each player's part of the gap, and the 95% margin of the sampling."""
    rng, count, frame = audit.rng("group gaps"), len(players), audit.data.frame
    pairs = audit.scaled(int(np.clip(PREDICTION_BUDGET // (2 * count), *PAIRS)))
    own, other = (
        rng.permutation(spread_by_prediction(audit, audit.data, rows, pairs)) for rows in (group, reference)
    )
    places = rng.permuted(np.tile(np.arange(count), (pairs, 1)), axis=1)
    places = np.stack([places, count - 1 - places])
    # (2, pairs, steps, players): whether a player has joined. The two ends are real rows, known already.
    joined = places[:, :, None] < np.arange(1, count)[:, None]
    player_of = {name: at for at, names in enumerate(players.values()) for name in names}
    known = audit.on_scale(audit.predictions())[:, output]
    worth = np.empty((2, pairs, count + 1))
    worth[..., 0], worth[..., -1] = known[other], known[own]
    if count > 1:
        # The exposure is no player, and keeps the group's own value.
        donors = {
            name: np.where(
                joined[..., player_of.get(name, 0)] | (name not in player_of), own[:, None], other[:, None]
            )
            for name in frame
        }
        mixed = pd.DataFrame(
            {name: frame[name].take(at.ravel()).reset_index(drop=True) for name, at in donors.items()}
        )
        worth[..., 1:-1] = audit.on_scale(audit.engine.predict(mixed))[:, output].reshape(2, pairs, -1)
    gains = np.take_along_axis(np.diff(worth, axis=2), places, axis=2).mean(axis=0)
    shares, margin = mean_and_margin(gains, np.ones(pairs))
    # The sampled rows miss the true gap by a little, which goes to the least certain parts.
    return shares + (gap - shares.sum()) * margin**2 / ((margin**2).sum() or 1), margin
