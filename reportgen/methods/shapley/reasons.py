"""The reasons for decisions: the contributions that pushed hardest toward them."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from reportgen.methods.shapley import Options, reason_keys
from reportgen.methods.shapley.values import CELLS, Attribution
from reportgen.plugin import Audit, Dataset, level_name
from reportgen.stats.clusters import group_sums

# A contribution is no reason for anything under this share of all the row's contributions; nor under this
# size, or that share of the predictions' standard deviation where that is smaller.
TRIFLE = 0.001
OF_SPREAD = 0.01
REASON_COLUMNS = ["row", "id", "rank", "feature", "contribution", "value", "text"]
COUNT_COLUMNS = ["text", "feature", "count", "share", "first_share"]


def least_reason(audit: Audit) -> float:
    spread = audit.on_scale(audit.predictions()).std(axis=0).max()
    return float(min(TRIFLE, OF_SPREAD * spread))


def ranked_reasons(
    push: np.ndarray, texts: list[str], most: int, least: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's reasons, strongest first, as (rows, most) players and their pushes. -1 is no reason.

    `push` (rows, players) is positive toward the decision. Players with the same text make one reason,
    which goes under the one that pushed hardest.
    """
    floor = np.maximum(TRIFLE * np.abs(push).sum(axis=1, keepdims=True), least)
    reason_of, distinct = pd.factorize(np.array(texts, dtype=object))
    together = group_sums(push.T, reason_of, len(distinct)).T
    leader = np.empty(together.shape, dtype=np.intp)
    for reason in range(len(distinct)):
        members = np.flatnonzero(reason_of == reason)
        leader[:, reason] = members[push[:, members].argmax(axis=1)]
    order = np.argsort(-together, axis=1, kind="stable")[:, :most]
    sizes = np.take_along_axis(together, order, axis=1)
    return np.where(sizes > floor, np.take_along_axis(leader, order, axis=1), -1), sizes


def adverse_reasons(
    audit: Audit, options: Options, favourable: str, explain: Callable[[Dataset], Attribution], least: float
) -> tuple[pd.DataFrame, pd.DataFrame, dict[str, int]]:
    """The reasons for every unfavourable decision, how often each is given, and the numbers of decisions."""
    model, data = audit.model, audit.data
    wanted = model.classes.index(favourable)
    decided = model.decide(audit.predictions())
    refused = np.flatnonzero(decided != wanted)
    # The sign, in the explained output, of a push away from the favourable class.
    sign = 1 if model.task == "binary" and wanted != model.positive else -1
    parts = []
    step = max(CELLS // (len(data.features) * len(model.outputs)), 1)
    for start in range(0, len(refused), step):
        positions = refused[start : start + step]
        found = explain(data.take(positions))
        values = found.values[:, :, wanted if model.task == "multiclass" else 0]
        if found.of_margins:
            values = values - found.values[np.arange(len(positions)), :, decided[positions]]
        player, push = ranked_reasons(
            sign * values, reason_keys(options.reason_texts, found.players), options.reasons, least
        )
        at, rank = np.nonzero(player >= 0)
        feature = np.array(found.players, dtype=object)[player[at, rank]]
        cells = {
            "position": positions[at],
            "rank": rank + 1,
            "feature": feature,
            "contribution": sign * push[at, rank],
        }
        parts.append(pd.DataFrame(cells))
    if not parts:
        return (
            pd.DataFrame(columns=REASON_COLUMNS),
            pd.DataFrame(columns=COUNT_COLUMNS),
            {"adverse_rows": 0, "unexplained_rows": 0},
        )
    table = pd.concat(parts, ignore_index=True)
    texts = {name: options.reason_texts.get(name) or audit.label(name) for name in table["feature"].unique()}
    table["text"] = table["feature"].map(texts)
    counts = {
        "adverse_rows": len(refused),
        "unexplained_rows": len(refused) - int((table["rank"] == 1).sum()),
    }
    return _with_rows(audit, table), _frequencies(table, len(refused)), counts


def _with_rows(audit: Audit, table: pd.DataFrame) -> pd.DataFrame:
    """With each row's number and id, and the value that it has of the feature."""
    data, position = audit.data, table["position"].to_numpy()

    def shown(column: pd.Series, convert: Callable[[object], object]) -> np.ndarray:
        codes, found = pd.factorize(column)
        return np.array([*map(convert, found.tolist()), None], dtype=object)[codes]

    held = np.full(len(table), None, dtype=object)
    for name, at in table.groupby("feature").indices.items():
        if name in data.features:
            held[at] = shown(data.frame[name].take(position[at]), data.features[name].reported)
    id_column = audit.config.data.id
    ids = shown(data.column(id_column).take(position), level_name) if id_column else None
    return table.assign(row=data.row[position], id=ids, value=pd.Series(held, dtype=object))[REASON_COLUMNS]


def _frequencies(table: pd.DataFrame, decisions: int) -> pd.DataFrame:
    """Counts of decisions, not weighted: each is a notice that someone gets."""
    by_text = table.assign(first=table["rank"] == 1).groupby("text")
    counts = by_text.agg(
        feature=("feature", lambda names: names.mode()[0]), count=("rank", "size"), first=("first", "sum")
    )
    counts = counts.assign(share=counts["count"] / decisions, first_share=counts.pop("first") / decisions)
    return counts.reset_index().sort_values(["count", "text"], ascending=[False, True], ignore_index=True)
