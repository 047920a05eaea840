"""The reasons for decisions: the contributions that pushed hardest toward them."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from reportgen.methods.shapley import Options, reason_keys
from reportgen.methods.shapley.tables import Reason, ReasonCount
from reportgen.methods.shapley.values import CELLS, Attribution
from reportgen.plugin import Audit, Dataset, frames
from reportgen.stats.clusters import group_sums

# A contribution is no reason for anything under this share of all the row's contributions; nor under this
# size, or that share of the predictions' standard deviation where that is smaller.
TRIFLE = 0.001
OF_SPREAD = 0.01


def least_reason(audit: Audit) -> float:
    spread = audit.on_scale(audit.predictions()).std(axis=0).max()
    return float(min(TRIFLE, OF_SPREAD * spread))


def ranked_reasons(push: np.ndarray, players: list[str], options: Options, least: float) -> pd.DataFrame:
    """A line for each reason of each row: the row's `position`, and the `rank`, `feature` and `push`.

    `push` (rows, players) is positive toward the decision. Players with the same text make one reason,
    which goes under the one that pushed hardest.
    """
    floor = np.maximum(TRIFLE * np.abs(push).sum(axis=1, keepdims=True), least)
    reason_of, distinct = pd.factorize(np.array(reason_keys(options.reason_texts, players), dtype=object))
    together = group_sums(push.T, reason_of, len(distinct)).T
    leader = np.empty(together.shape, dtype=np.intp)
    for reason in range(len(distinct)):
        members = np.flatnonzero(reason_of == reason)
        leader[:, reason] = members[push[:, members].argmax(axis=1)]
    order = np.argsort(-together, axis=1, kind="stable")[:, : options.reasons]
    sizes = np.take_along_axis(together, order, axis=1)
    row, rank = np.nonzero(sizes > floor)
    feature = np.array(players, dtype=object)[leader[row, order[row, rank]]]
    return pd.DataFrame({"position": row, "rank": rank + 1, "feature": feature, "push": sizes[row, rank]})


def refusal_reasons(
    audit: Audit,
    options: Options,
    favourable: str,
    explain: Callable[[Dataset], Attribution],
    least: float,
    refused: np.ndarray,
) -> pd.DataFrame:
    """A line for each reason of the unfavourable decisions at these positions in the audited data: the
    `position`, and the `rank`, `feature`, `contribution` and `text`."""
    model, data = audit.model, audit.data
    wanted, decided = model.classes.index(favourable), model.decide(audit.predictions())
    # The sign, in the explained output, of a push away from the favourable class.
    sign = 1 if model.task == "binary" and wanted != model.positive else -1
    parts = []
    step = max(CELLS // (len(data.features) * len(model.outputs)), 1)
    for positions in np.split(refused, range(step, len(refused), step)):
        found = explain(data.take(positions))
        values = found.values[:, :, wanted if model.task == "multiclass" else 0]
        if found.of_margins:
            values = values - found.values[np.arange(len(positions)), :, decided[positions]]
        part = ranked_reasons(sign * values, found.players, options, least)
        parts.append(part.assign(position=positions[part["position"]]))
    table = pd.concat(parts, ignore_index=True)
    texts = {name: options.reason_texts.get(name) or audit.label(name) for name in table["feature"].unique()}
    push = table.pop("push")
    return table.assign(contribution=sign * push, text=table["feature"].map(texts))


def adverse_reasons(
    audit: Audit, favourable: str, reasons_of: Callable[[np.ndarray], pd.DataFrame]
) -> tuple[dict[str, pd.DataFrame], dict[str, int]]:
    """The reasons for every unfavourable decision, how often each is given, and the numbers of decisions."""
    refused = np.flatnonzero(audit.model.decide(audit.predictions()) != audit.model.classes.index(favourable))
    if len(refused) == 0:
        return frames({Reason: [], ReasonCount: []}), {"adverse_rows": 0, "unexplained_rows": 0}
    table = reasons_of(refused)
    position = table.pop("position").to_numpy()
    held = np.full(len(table), None, dtype=object)
    for name, at in table.groupby("feature").indices.items():
        held[at] = held_values(audit.data, name, position[at])
    table = identified_rows(audit, position).join(table)
    table.insert(len(table.columns) - 1, "value", pd.Series(held, dtype=object))
    counts = {
        "adverse_rows": len(refused),
        "unexplained_rows": len(refused) - int((table["rank"] == 1).sum()),
    }
    return {"reasons": table, "reason_counts": _frequencies(table, len(refused))}, counts


def identified_rows(audit: Audit, positions: np.ndarray) -> pd.DataFrame:
    """The number and the id of the audited rows at these positions."""
    column = audit.config.data.id
    ids = _converted(audit.data.column(column).take(positions), Dataset.level_name) if column else None
    return pd.DataFrame({"row": audit.data.row[positions], "id": ids})


def held_values(data: Dataset, player: str, positions: np.ndarray) -> np.ndarray | None:
    """A feature's values in these rows, as tables hold them. The pooled inputs have none."""
    feature = data.features.get(player)
    return _converted(data.frame[player].take(positions), feature.reported) if feature else None


def _converted(column: pd.Series, convert: Callable[[object], object]) -> np.ndarray:
    """Each distinct value is converted once, since there may be millions of reasons."""
    codes, found = pd.factorize(column)
    return np.array([*map(convert, found.tolist()), None], dtype=object)[codes]


def _frequencies(table: pd.DataFrame, decisions: int) -> pd.DataFrame:
    """Counts of decisions, not weighted: each is a notice that someone gets."""
    by_text = table.assign(first=table["rank"] == 1).groupby("text")
    counts = by_text.agg(
        feature=("feature", lambda names: names.mode()[0]), count=("rank", "size"), first=("first", "sum")
    )
    counts = counts.assign(share=counts["count"] / decisions, first_share=counts.pop("first") / decisions)
    return counts.reset_index().sort_values(["count", "text"], ascending=[False, True], ignore_index=True)
