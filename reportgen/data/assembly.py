"""Assembling a `Dataset`: the inputs, the outcomes that count, and the record of what was read."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.data.dataset import Dataset, Feature
from reportgen.data.early_events import early_events
from reportgen.data.expectations import ExpectedColumn
from reportgen.data.freshness import stopped_outcomes
from reportgen.data.outcomes import cluster_codes, held_outcomes, target_values, weight_values
from reportgen.data.roles import option_columns, role_columns, score_columns
from reportgen.data.sample import Sample
from reportgen.errors import OUTCOMES_AWAITED, OUTCOMES_NOT_ARRIVED
from reportgen.wording import listing, plural, quoted


def assemble_dataset(
    sample: Sample,
    frame: pd.DataFrame,
    features: dict[str, Feature],
    explained: tuple[str, ...],
    classes: tuple[str, ...],
    scored: np.ndarray | None = None,
) -> Dataset:
    """All the rows or, given their positions, only those that are `scored`."""
    data, table, dating = sample.config.data, sample.table, sample.dating
    weight, clustered = sample.header(data.weight), sample.header(data.cluster)
    if data.weight and not weight:
        table.tidying.note(f"There is no column {quoted(data.weight)}, so all weights are equal.")
    target, excused, early, counted = _target(sample, classes)
    if dating is not None:
        counted |= {
            "future_date_rows": dating.future,
            "placeholder_date_rows": dating.placeholder,
            "blank_date_rows": dating.blank,
        }
    others, cluster = _other_columns(sample, frame), None
    if clustered:
        holder = frame if data.cluster in frame else others
        cluster = cluster_codes(table, clustered, holder[data.cluster])
    whole = Dataset(
        frame=frame,
        features=features,
        explained=tuple(name for name in explained if not features[name].identifying),
        withheld=tuple(name for name in explained if features[name].identifying),
        target=target,
        weight=weight_values(table, weight) if weight else np.ones(len(frame)),
        row=np.arange(len(frame)),
        others=others,
        exposure=sample.exposure,
        cluster=cluster,
        timestamp=None if dating is None else dating.times,
        recorded=sample.recorded,
        row_number=None if table.row_numbers is None else np.asarray(table.row_numbers),
        tidied=_tidying_notes(sample),
        excused=excused,
        early=early,
        row_file=table.row_files,
        outcome_cell=sample.joined.table.cell if sample.joined else None,
    )
    exact = sample.config.output.include_rows

    used = {*sample.typed_headers, *map(sample.headers.find, role_columns(sample.config).values())}

    def described(part: Dataset) -> Dataset:
        source = (
            table.facts
            | {"columns": [sample.renamed.get(name, name) for name in table.header]}
            | {"unread_columns": [name for name in table.header if name not in used]}
            | part.date_span(exact=exact)
            | {"outcome_dates": part.date_span(exact=exact, rows=part.labelled), "as_of": str(sample.as_of)}
            | {key: int(rows[part.row].sum()) for key, rows in counted.items()}
            | ({"identifiers_left_out": sample.left_out} if sample.left_out else {})
            | ({} if sample.disputes is None else {"spellings": sample.disputes})
        )
        if sample.joined:
            source["outcomes"] = sample.joined.facts | {"target": data.target}
        source |= _timeliness(sample, part, counted)
        if source.get("too_young_rows") == len(part):
            source["awaited"] = OUTCOMES_AWAITED
        elif sample.joined and not len(part.labelled):
            source["awaited"] = OUTCOMES_NOT_ARRIVED
        return replace(part, source=source)

    if scored is None or len(scored) == len(whole):
        return described(whole)
    if not whole.weight[scored].any():
        raise table.error("has a weight of 0 in every row that has a score. Check data.weight.")
    audited = described(whole.take(scored))
    source = audited.source | {"unscored_rows": len(whole) - len(scored)}
    return replace(audited, source=source, with_unscored=described(whole))


def _timeliness(sample: Sample, part: Dataset, counted: dict[str, np.ndarray]) -> dict[str, Any]:
    """Whether the outcomes have stopped arriving, and whether a backfill may have some from after its day."""
    data, facts = sample.config.data, dict[str, Any]()
    if sample.table.key != "data" or not len(part.labelled):
        return facts
    if sample.dating is not None and (sample.joined or data.outcome_window):
        due = counted["blank_outcome_rows"][part.row]
        due[part.labelled] = True
        facts["stopped_outcomes"] = stopped_outcomes(part, due, exact=sample.config.output.include_rows)
    is_fed = sample.joined or "rows_after_as_of" in sample.table.facts
    if is_fed and not data.outcome_window and data.is_backfill(sample.as_of):
        facts["outcomes_may_be_later"] = True
    return facts


def _other_columns(sample: Sample, frame: pd.DataFrame) -> pd.DataFrame:
    """The columns that the config names and the model does not take, where the table has them."""
    data = sample.config.data
    names = dict.fromkeys([data.id, data.cluster, *(name for _, name in option_columns(sample.config))])
    columns = {
        name: sample.typed(header, ExpectedColumn(name), coded=True, exact=True)
        for name in names
        if name is not None and name not in frame and (header := sample.header(name))
    }
    return pd.DataFrame(columns, index=frame.index, copy=False)


def _target(
    sample: Sample, classes: tuple[str, ...]
) -> tuple[np.ndarray | None, np.ndarray | None, np.ndarray | None, dict[str, np.ndarray]]:
    """The target, the rows excused from it, their early outcomes, and the rows to count in the source."""
    data, exposure, dating = sample.config.data, sample.exposure, sample.dating
    table, header = sample.target_cells()
    if header is None:
        return None, None, None, {}
    if data.exposure and exposure is None:
        table.tidying.note(f"There is no column {quoted(data.exposure)}, so the outcomes were not used.")
        return None, None, None, {}
    held, left_out, counted = None, [], dict(sample.joined.counted) if sample.joined else {}
    excused = provisional = none = np.zeros(len(table), dtype=bool)
    if data.outcome_window and dating is not None:
        excused, provisional = dating.too_young, dating.undated
        left_out.append(("too_young_rows", excused, f"less than {data.outcome_window} old on {sample.as_of}"))
        # Their outcomes may be provisional, so they count as missing, and not as still to come.
        left_out.append(("later_rows", dating.later, f"dated after {sample.as_of}"))
    if exposure is not None:
        left_out.append(("zero_exposure_rows", exposure == 0, "with an exposure of 0"))
        counted["unexposed_outcome_rows"] = held_outcomes(table, header, (), exposure == 0) > 0
        excused = excused | ((exposure == 0) & ~counted["unexposed_outcome_rows"])
    skipped = np.any([none, *(rows for _, rows, _ in left_out)], axis=0)
    target, strays = target_values(table, header, classes, skipped, provisional)
    if strays.any():
        left_out.append(("unknown_class_rows", strays, "whose outcome is not one of the model's classes"))
    for key, rows, reason in left_out:
        counted[key] = rows
        if rows.any():
            excluded = sample.config.unit.count(int(rows.sum()))
            table.tidying.note(f"Excluded from the performance metrics: {excluded} {reason}.")
    counted["blank_outcome_rows"] = np.isnan(target) & ~skipped & ~strays
    if (young := counted.get("too_young_rows")) is not None:
        held = held_outcomes(table, header, classes, young)
        early = early_events(target, held, young, classes, sample.config.model.favourable)
        counted["early_event_rows"], excused = early, excused & ~early
    if exposure is not None:
        _note_negatives(sample, header, target)
    return target, excused, held, counted


def _note_negatives(sample: Sample, target_header: str, target: np.ndarray) -> None:
    """A recovery can make an amount negative, so it is no error; but one such cell costs the deviance."""
    names = score_columns(sample.config)
    scores = {str(sample.header(names[whose])): rates for whose, rates in sample.recorded.items()}
    for header, values in ({target_header: target} | scores).items():
        if (negative := values < 0).any():
            table = sample.target_cells()[0] if header == target_header else sample.table
            first = table.cell(header, int(negative.argmax()))
            found = plural(int(negative.sum()), "negative value")
            sample.table.tidying.note(f"The deviance is undefined because of {found}, the first at {first}.")


def _tidying_notes(sample: Sample) -> tuple[str, ...]:
    pairs = listing((f"{quoted(old)} as {quoted(new)}" for old, new in sample.renamed.items()), most=12)
    renamed = [f"Columns were matched despite differently spelt names: {pairs}."] if sample.renamed else []
    return (*renamed, *sample.table.tidying.sentences())
