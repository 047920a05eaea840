"""The reference group, and the rows that the config names."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.methods.shapley import Options, ReferenceGroup
from reportgen.plugin import Audit, Config, Dataset, KeyPath, Model, NotApplicable, Problem, Rows
from reportgen.plugin.wording import quoted, suggestion
from reportgen.stats.quantiles import weighted_quantile


def rows_holding(column: pd.Series, texts: Sequence[str]) -> dict[str, np.ndarray]:
    """For each value as a config writes it, the positions of the rows that hold it."""
    codes, levels = pd.factorize(column)
    code_of = {str(Dataset.level_name(level)): code for code, level in enumerate(levels)}
    if pd.api.types.is_bool_dtype(column):
        code_of |= {name.lower(): code for name, code in code_of.items()}
    return {text: np.flatnonzero(codes == code_of.get(text, len(levels))) for text in texts}


def resolved_group(options: Options, favourable: str | None) -> ReferenceGroup:
    """The config's reference group, with the favourable class filled in where that is implied."""
    group = options.reference_group
    by_default = options.explain == "adverse" and group.among is None and not group.where
    if group.predicted is None and (by_default or group.among == "near_threshold"):
        return group.model_copy(update={"predicted": favourable})
    return group


def reference_group(audit: Audit, group: ReferenceGroup) -> tuple[Dataset, np.ndarray, list[str]]:
    """The group's data, its positions there, and a note for each value in `where` that no row has."""
    data = audit.reference if group.data == "reference" else audit.data
    if data is None:
        raise NotApplicable("The reference group needs reference data, and the config names none.")
    chosen, notes, one = data.weight > 0, [], audit.config.unit.one
    for name, texts in group.where.items():
        if name not in data.frame and name not in data.others:
            raise NotApplicable(
                f"The reference data lacks {audit.label(name)}, which defines the reference group."
            )
        holding = rows_holding(data.column(name), texts)
        chosen &= np.isin(np.arange(len(data)), np.concatenate(list(holding.values())))
        notes += [
            f"The reference group names the value {quoted(text)} of {audit.label(name)}, which no {one} has."
            for text, positions in holding.items()
            if len(positions) == 0
        ]
    if group.predicted is not None:
        chosen &= audit.model.decide(audit.predictions(data)) == audit.model.classes.index(group.predicted)
    if not chosen.any():
        raise NotApplicable(" ".join([f"No {one} belongs to the reference group.", *notes]))
    members = np.flatnonzero(chosen)
    if group.among == "near_threshold":
        margin = decision_margin(audit, audit.predictions(data)[members])
        members = members[margin <= weighted_quantile(margin, data.weight[members], group.nearest)]
    return data, members, notes


def decision_margin(audit: Audit, predictions: np.ndarray) -> np.ndarray:
    """How far each row is from being decided otherwise."""
    model = audit.model
    if model.task == "multiclass":
        runner_up, best = np.partition(predictions, -2, axis=1)[:, -2:].T
        return np.asarray(best - runner_up)
    even = 0.5 if model.gives_probabilities else 0.0
    return np.asarray(np.abs(predictions[:, 0] - (even if model.threshold is None else model.threshold)))


def spread_by_prediction(audit: Audit, data: Dataset, positions: np.ndarray, size: int) -> np.ndarray:
    """`size` of the `positions`, at evenly spaced quantiles of their predictions. Some may come twice.

    Neither a seed nor the order of the rows decides: of rows with the same prediction, their values do.
    """
    predictions = audit.predictions(data)[positions]
    score = predictions.max(axis=1) + predictions.argmax(axis=1)

    def at_quantiles(order: np.ndarray) -> np.ndarray:
        reached = data.weight[positions[order]].cumsum()
        return np.asarray(order[np.searchsorted(reached, (np.arange(size) + 0.5) / size * reached[-1])])

    tied = np.isin(score, score[at_quantiles(np.argsort(score, kind="stable"))])
    content = np.zeros(len(score), dtype=np.uint64)
    content[tied] = pd.util.hash_pandas_object(
        data.frame.take(positions[tied]).sort_index(axis=1), index=False
    )
    return np.asarray(positions[at_quantiles(np.lexsort((content, score)))])


def background_rows(audit: Audit, data: Dataset, positions: np.ndarray, size: Rows) -> Dataset:
    """The rows that stand for a group, each weighted by how much of it that it stands for."""
    if size == "all" or size >= len(positions):
        return data.take(positions)
    chosen, times = np.unique(spread_by_prediction(audit, data, positions, size), return_counts=True)
    return replace(data.take(chosen), weight=times.astype(float))


def stated_favourable(config: Config, model: Model, own: str | None) -> str | None:
    """The favourable outcome that a method's `own` option or the config states. None while it is open.

    `Audit.favourable` would have the Shapley values computed again for each reading of an open outcome.
    """
    stated = own or model.favourable(config).value
    return None if stated is None else str(stated)


def problems(config: Config, options: Options, model: Model, data: Dataset) -> Iterator[Problem]:
    """The mistakes in the options that show only beside the rest of the config, the model and the data."""
    for key, message in _group_problems(config, options, model, data):
        yield Problem(("methods", "shapley", "reference_group", *key), message)
    for key, message in (*_id_problems(config, options), *_adverse_problems(config, options, model)):
        yield Problem(("methods", "shapley", *key), message)


def _group_problems(
    config: Config, options: Options, model: Model, data: Dataset
) -> Iterator[tuple[KeyPath, str]]:
    group, favourable = options.reference_group, stated_favourable(config, model, options.favourable)
    if group.data == "reference" and config.data.reference is None:
        yield ("data",), "There is no reference data. Name it in data.reference."
    if group.predicted is not None and group.predicted not in model.classes:
        hint = f"Its classes are: {', '.join(model.classes)}." if model.classes else "Choose rows with where."
        yield ("predicted",), f'The model has no class "{group.predicted}". {hint}'
    if group.among == "near_threshold" and not model.classes:
        yield ("among",), "A regression has no threshold. Choose rows with where."
    elif group.among == "near_threshold" and not (group.predicted or favourable):
        yield ("among",), "To tell which side of the threshold is meant, set model.favourable."
    if group.among != "near_threshold" and group.nearest != ReferenceGroup().nearest:
        yield ("nearest",), "This applies only with `among: near_threshold`."
    for name, texts in group.where.items() if group.data == "audited" else ():
        if not any(len(positions) for positions in rows_holding(data.column(name), texts).values()):
            levels = data.column(name).dropna().unique()[:1000] if config.output.include_rows else ()
            hint = suggestion(texts[0], map(str, levels))
            yield ("where", name), f'No row has the value "{texts[0]}" here.{hint}'


def _id_problems(config: Config, options: Options) -> Iterator[tuple[KeyPath, str]]:
    if options.ids and config.data.id is None:
        yield ("ids",), "Name the column that holds these ids in data.id."
    # The config is stored with every run, so the ids themselves would be an individual's values.
    private = "This names individuals, which output.include_rows: false forbids. Remove one of the two."
    if options.ids and not config.output.include_rows:
        yield ("ids",), private
    if config.data.id in options.reference_group.where and not config.output.include_rows:
        yield ("reference_group", "where"), private


def _adverse_problems(config: Config, options: Options, model: Model) -> Iterator[tuple[KeyPath, str]]:
    classes = f"Its classes are: {', '.join(model.classes)}." if model.classes else "It is a regression."
    if options.favourable is not None and options.favourable not in model.classes:
        yield ("favourable",), f'The model has no class "{options.favourable}". {classes}'
    elif options.explain == "adverse" and model.task == "regression":
        yield ("explain",), "A regression makes no decisions, so none is adverse. Name rows in ids."
    elif options.explain == "adverse" and stated_favourable(config, model, options.favourable) is None:
        message = "To tell which decisions are adverse, set model.favourable to the class that people want."
        yield ("explain",), f"{message} {classes}"
