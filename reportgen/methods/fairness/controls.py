"""The strata of the `controls`, and what makes a control unfit to compare the groups within."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from reportgen.methods.fairness import JOIN, Options
from reportgen.methods.fairness.outcomes import Outcomes
from reportgen.plugin import Audit, Config, Dataset, Problem
from reportgen.plugin.wording import percent
from reportgen.stats.bands import (
    NAMED_BANDS,
    Bands,
    banded,
    date_bands,
    grouping_feature,
    named_bands,
    without_spaces,
)
from reportgen.stats.coding import code
from reportgen.stats.sensitive_columns import identifies_people, sensitive_attribute
from reportgen.stats.strata import explained_share

# Strata that explain this share of the variance in the decisions, or in the scores' ranks, stand for them.
# From the second share they may be derived from them, as a risk tier is, and can hide most of a disparity.
FIXING, TRACKING = 0.9, 0.75
# A column restates another from this rank correlation, or this share of its variance.
RESTATING = 0.99


@dataclass(frozen=True, eq=False)
class Strata:
    """The combinations of the controls' levels and bands that have rows."""

    controls: dict[str, Bands]
    # Each row's stratum; and (strata, controls), each stratum's band of each control.
    codes: np.ndarray
    bands: np.ndarray

    def __len__(self) -> int:
        return len(self.bands)

    @property
    def empty(self) -> int:
        """The number of combinations that have no rows."""
        return math.prod(len(bands.names) for bands in self.controls.values()) - len(self)

    def name(self, bands: np.ndarray | tuple[int, ...]) -> str:
        parts = zip(self.controls.values(), bands, strict=True)
        return f" {JOIN} ".join(control.names[band] for control, band in parts)

    def empty_names(self) -> list[str]:
        occupied = set(map(tuple, self.bands.tolist()))
        every = product(*(range(len(bands.names)) for bands in self.controls.values()))
        return [self.name(bands) for bands in every if bands not in occupied]


def control_problems(config: Config, options: Options, data: Dataset) -> Iterator[Problem]:
    scores = [source.column for source in (config.model, config.challenger) if source is not None]
    for index, name in enumerate(options.controls):
        if name in options.groups:
            reason = "is a protected attribute in groups. To compare within its groups, use the intersections"
        elif name == config.data.target:
            reason = "is the target, which is not known at the decision. The equalised odds gap allows for it"
        elif name in scores:
            reason = "holds a model's scores, and equal scores get equal decisions in any group"
        elif identifies_people(config, data, name):
            reason = "identifies people. If it does not, say so under data.identifiers"
        else:
            continue
        yield Problem(
            ("methods", "fairness", "controls", index), f'"{name}" cannot be a control: it {reason}.'
        )


def read_strata(audit: Audit, options: Options, rows: np.ndarray) -> Strata:
    """The strata of the rows at these positions."""

    def cross() -> Strata:
        controls = {name: _bands(audit, options, name, rows) for name in options.controls}
        codes = np.zeros(len(rows), dtype=np.intp)
        for bands in controls.values():
            _, first, codes = np.unique(codes * len(bands.names) + bands.codes, True, True)
        return Strata(controls, codes, np.column_stack([bands.codes[first] for bands in controls.values()]))

    return audit.shared(("strata", options.model_dump_json(), len(rows)), cross, inputs_only=True)


def _bands(audit: Audit, options: Options, name: str, rows: np.ndarray) -> Bands:
    """As an attribute is banded, but with every level: merging rare ones would compare unlike rows."""
    if name in options.bands:
        return named_bands(audit, name, rows, options.bands[name])
    column = without_spaces(audit.data.column(name).take(rows))
    if column.dtype.kind == "M":
        return date_bands(column, NAMED_BANDS)
    feature = grouping_feature(audit.data, name, column, audit.config.data.categorical)
    return banded(column, feature, bands=NAMED_BANDS)


def protected_controls(audit: Audit, options: Options) -> dict[str, str]:
    """The controls that look like protected attributes, with what each says of a person."""
    found = {}
    for name in options.controls:
        column = audit.data.column(name)
        feature = grouping_feature(audit.data, name, column, audit.config.data.categorical)
        if attribute := sensitive_attribute(code(feature, column)):
            found[name] = attribute
    return found


def objections(
    audit: Audit, strata: Strata, outcomes: Outcomes, rows: np.ndarray
) -> tuple[str | None, str | None]:
    """Why the groups would look alike within these strata, however the model treats them; and why, short of
    that, they could."""
    assert outcomes.selected is not None
    scored = outcomes.scored
    output = outcomes.favoured_class if scored.model.task == "multiclass" else 0
    score = pd.Series(audit.predictions()[rows, output])
    of_decision, of_score = (
        explained_share(values, strata.codes, scored.weight)
        for values in (1.0 * outcomes.selected, score.rank().to_numpy())
    )
    if of_decision >= FIXING:
        share = percent(of_decision)
        return f"the controls all but fix the decision, as they explain {share} of its variance", None
    for name, bands in strata.controls.items():
        column = audit.data.column(name).take(rows).reset_index(drop=True)
        for what, values in {"the model’s score": score, "the target": pd.Series(scored.target)}.items():
            if _restates(column, bands, values, scored.weight):
                return f"the control {audit.label(name)} restates {what}", None
    if of_score >= FIXING:
        return "the controls all but fix the model’s score", None
    if max(of_decision, of_score) < TRACKING:
        return None, None
    what = "decisions" if of_decision >= of_score else "ranks of the scores"
    share = percent(max(of_decision, of_score))
    return None, f"the controls explain {share} of the variance in the {what}, and may be derived from them"


def _restates(column: pd.Series, bands: Bands, values: pd.Series, weight: np.ndarray) -> bool:
    """Whether a control's bands fix the values that are known, or its numbers are in their order."""
    known = values.notna().to_numpy()
    if values.nunique() < 2:
        return False
    if bands.ranges is not None:
        ranks = pd.DataFrame({"control": column.astype(float), "values": values}).dropna().rank()
        if len(ranks) >= len(values[known]) / 2 and abs(ranks.corr().iat[0, 1]) >= RESTATING:
            return True
    return explained_share(values.to_numpy()[known], bands.codes[known], weight[known]) >= RESTATING
