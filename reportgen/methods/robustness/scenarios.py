"""The user's stress scenarios: named changes to all rows, and what they do to predictions and decisions."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from reportgen.methods.robustness import Options, Shock
from reportgen.methods.robustness.probing import predicted
from reportgen.methods.robustness.tables import Scenario
from reportgen.plugin import Audit, Config, Dataset, Metric, Model, Problem
from reportgen.plugin.wording import suggestion
from reportgen.stats.bands import fewest_rows_shown, named_bands
from reportgen.stats.estimates import mean, share


def problems(config: Config, options: Options, model: Model, data: Dataset) -> Iterator[Problem]:
    for scenario, shocks in options.scenarios.items():
        for name in shocks.keys() & data.features.keys():
            try:
                shocked(model, data, name, shocks[name], suggest=config.output.include_rows)
            except ValueError as error:
                yield Problem(("methods", "robustness", "scenarios", scenario, name), str(error))


def shocked(model: Model, data: Dataset, name: str, shock: Shock, *, suggest: bool = False) -> pd.Series:
    """The column after a shock. Whole numbers become floats only where the result is not whole.

    Only with `suggest` does an error offer a similar level, which may be one person's.
    """
    column = data.frame[name]
    if not data.features[name].is_numeric:
        if shock.set is None:
            raise ValueError(f'"{name}" is categorical, so it can only be set to one of its categories.')
        level = _level(model, column, shock.set, suggest)
        if isinstance(column.dtype, pd.CategoricalDtype) and level not in column.cat.categories:
            column = column.cat.add_categories([level])
        return pd.Series([level], dtype=column.dtype).repeat(len(column)).set_axis(column.index)
    if shock.set is None:
        numbers = data.numbers(name) * (1 if shock.times is None else shock.times) + (shock.plus or 0)
    elif np.isfinite(number := pd.to_numeric(shock.set, errors="coerce")):
        numbers = np.full(len(column), float(number))
    else:
        raise ValueError(f'"{name}" holds numbers, and "{shock.set}" is not one.')
    changed = pd.Series(numbers, column.index)
    if column.dtype.kind == "f":
        return changed.astype(column.dtype)
    # A small type of whole numbers would wrap around.
    return changed.astype("int64") if (numbers % 1 == 0).all() and abs(numbers).max() < 2**53 else changed


def _level(model: Model, column: pd.Series, text: str, suggest: bool) -> Any:
    """The level that a text names, among those in the data and those that the model knows."""
    expected = (other for other in model.expectations.columns or () if other.name == column.name)
    known = [level for other in expected for level in other.levels or ()]
    levels = {str(Dataset.level_name(level)): level for level in (*known, *column.dropna().unique())}
    if column.dtype.kind == "b":
        levels, text = {"true": True, "false": False}, text.lower()
    if text not in levels:
        hint = suggestion(text, levels) if suggest else ""
        raise ValueError(f'"{text}" is not a category of "{column.name}".{hint}')
    return levels[text]


def stress(audit: Audit, options: Options) -> tuple[dict[str, Metric], list[Scenario], dict[str, list[str]]]:
    """Each scenario's metrics and rows; and each scenario that the model refused, with its metrics' names."""
    data, model = audit.sample("all"), audit.model
    metrics, table, refused = dict[str, Metric](), [], {}
    for scenario, shocks in options.scenarios.items():
        subjects = [f"{scenario}.{output}" for output in model.outputs] if model.outputs[1:] else [scenario]
        changes = {name: shocked(model, data, name, shock) for name, shock in shocks.items()}
        if (after := predicted(audit, data.frame.assign(**changes))) is None:
            # With no value, and not absent, so that a rule on every scenario cannot pass without this one.
            names = [
                f"{kind}.{subject}" for kind in ("mean_prediction", "mean_change") for subject in subjects
            ]
            names += [f"changed_decisions.{scenario}"] * bool(model.classes)
            metrics |= dict.fromkeys(names, Metric(None))
            refused[scenario] = names
            continue
        before = audit.predictions(data)
        for at, subject in enumerate(subjects):
            for kind, values in (("prediction", after[:, at]), ("change", after[:, at] - before[:, at])):
                metrics[f"mean_{kind}.{subject}"] = mean(values, data.weight, cluster=data.cluster).metric()
        if model.classes:
            changed = model.decide(after) != model.decide(before)
            metrics[f"changed_decisions.{scenario}"] = share(changed, data.weight, data.cluster).metric()
        for attribute, group, rows in _groups(audit, data):
            for at in range(len(model.outputs)):
                effect = _effect(model, at, before[rows], after[rows], data.take(rows))
                table.append(Scenario(scenario=scenario, attribute=attribute, group=group, **effect))  # type: ignore[typeddict-item]
    return metrics, table, refused


def _groups(audit: Audit, data: Dataset) -> Iterator[tuple[str | None, str | None, np.ndarray]]:
    """All rows, and then each group that the config names for fairness."""
    yield None, None, np.arange(len(data))
    fairness: Any = audit.config.chosen_methods.get("fairness")
    for attribute in fairness.groups if fairness else ():
        bands = named_bands(
            audit, attribute, np.flatnonzero(audit.data.weight > 0), fairness.bands.get(attribute)
        )
        for group, rows in bands.members().items():
            if len(rows) >= max(fairness.min_rows, fewest_rows_shown(audit)):
                yield attribute, group, rows


def _effect(
    model: Model, output: int, before: np.ndarray, after: np.ndarray, data: Dataset
) -> dict[str, Any]:
    weight = data.weight
    shares: dict[str, Any] = dict.fromkeys(("chosen_before", "chosen", "changed"))
    if model.classes:
        then, now, own = model.decide(before), model.decide(after), model.classes.index(model.outputs[output])
        hits = zip(shares, (then == own, now == own, then != now), strict=True)
        shares = {name: np.average(hit, weights=weight) for name, hit in hits}
    return {
        "output": model.outputs[output],
        "count": len(weight),
        "before": np.average(before[:, output], weights=weight),
        "estimate": mean(after[:, output], weight, cluster=data.cluster).metric(),
        **shares,
    }
