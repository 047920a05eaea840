"""The rows as every part of the back-test sees them."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import expit, logit

from reportgen.methods.backtest import Options
from reportgen.methods.backtest.grading import GRADES, grade_order, graded
from reportgen.plugin import Audit
from reportgen.stats.bands import Bands, fewest_rows_shown, in_order
from reportgen.stats.blank_bands import completed_bands
from reportgen.stats.blanks import Blanks
from reportgen.stats.experience import Experience
from reportgen.stats.scores import Scored, challenger_rows, scored_rows
from reportgen.stats.tolerances import PROBABILITY_FLOOR

# With more classes than this, the commonest are back-tested.
MOST_OUTPUTS = 6


class Sample:
    """`everyone` is the rows of positive weight, at `positions` in the data; `scored`, the labelled ones."""

    def __init__(self, audit: Audit, options: Options) -> None:
        self.audit, self.options, self.model, self.data = audit, options, audit.model, audit.data
        self.positions = np.flatnonzero(audit.data.weight > 0)
        self.fewest, self.unit = fewest_rows_shown(audit), audit.config.unit
        self.scored = scored_rows(audit) if len(audit.data.labelled) else None
        self.challenger = None if self.scored is None else challenger_rows(audit)

    @cached_property
    def everyone(self) -> Scored:
        return Scored.of(self.model, self.data, self.audit.predictions()).take(self.positions)

    @cached_property
    def labelled(self) -> np.ndarray:
        """Which of `everyone` have an outcome."""
        return np.asarray(~np.isnan(self.everyone.target))

    @cached_property
    def outputs(self) -> dict[str, int]:
        """The outputs to back-test, with their columns in the predictions."""
        columns = np.arange(len(self.model.outputs))
        if len(columns) > MOST_OUTPUTS:
            sizes = self.everyone.predictions if self.scored is None else self.scored.observed
            columns = np.sort(np.argsort(-sizes.sum(axis=0), kind="stable")[:MOST_OUTPUTS])
        return {self.model.outputs[column]: int(column) for column in columns}

    @cached_property
    def grades(self) -> Bands | None:
        """Those of `everyone`, in their order."""
        if (grades := graded(self.audit, self.options, self.data)) is None:
            return None
        bands = in_order(grades[self.positions], grade_order(self.audit, self.options, grades))
        return completed_bands(self.data, GRADES, self.positions, bands) or bands

    @cached_property
    def scale_probabilities(self) -> np.ndarray:
        """What the master scale states for each of `everyone`; NaN for a row without a grade."""
        assert self.grades is not None
        scale = np.array([self.options.master_scale.get(name, np.nan) for name in self.grades.names])
        if self.data.corrected is not None and isinstance(self.options.grade, str):
            scale = self._corrected_scale(scale, self.grades)
        return np.asarray(scale[self.grades.codes])

    def _corrected_scale(self, scale: np.ndarray, grades: Bands) -> np.ndarray:
        """While a remedy is tried, each grade's odds move as the model's do for its rows.

        Grades that are cut from the predictions need none of this, since their rows are graded afresh.
        """
        if not self.model.gives_probabilities:
            return scale
        own = self.audit.predictions(replace(self.data, corrected=None))[self.positions, 0]
        weight = self.everyone.weight
        means = np.array(
            [grades.totals(weight * values) for values in (own, self.everyone.predictions[:, 0])]
        )
        means /= np.where((sizes := grades.totals(weight)) > 0, sizes, 1)
        before, after = logit(means.clip(PROBABILITY_FLOOR, 1 - PROBABILITY_FLOOR))
        sign = 1 if self.audit.adverse_class() == self.model.positive else -1
        return np.asarray(expit(logit(scale) + sign * (after - before)))

    @cached_property
    def on_master_scale(self) -> Experience | None:
        """The adverse class against the grades' probabilities. A row without a grade has no weight."""
        if not self.options.master_scale or (scored := self.scored) is None or self.grades is None:
            return None
        stated = self.scale_probabilities[self.labelled]
        happened = 1.0 * (scored.target == self.audit.adverse_class())
        weight = scored.weight * ~np.isnan(stated)
        return Experience(happened, np.nan_to_num(stated), weight, scored.cluster, events=True)

    def blanks(self, name: str, *, by_scale: bool) -> Blanks:
        """The rows whose outcome is lost, with what the model or the master scale expects of them for an
        output, or for either of two classes."""
        assert self.scored is not None
        blanks, is_given = Blanks.of(self.audit, self.scored, self.outputs.get(name, 0)), name in self.outputs
        if by_scale:
            stated = self.scale_probabilities[self.positions.searchsorted(blanks.rows)]
            blanks = replace(blanks, expected=stated).take(~np.isnan(stated))
            is_given = name == self.model.classes[self.audit.adverse_class()]
        return blanks if is_given else blanks.complement()

    @cached_property
    def experiences(self) -> dict[str, Experience]:
        """For each output; none where the A/E ratio has no meaning. Scores go by the master scale."""
        if (own := self._experiences(self.scored)) or (scale := self.on_master_scale) is None:
            return own
        is_positive = self.audit.adverse_class() == self.model.positive
        return {self.model.outputs[0]: scale if is_positive else scale.complement()}

    @cached_property
    def judged(self) -> dict[str, tuple[str, Experience]]:
        """For each output, the class whose ratio says whether a miss matters, and its experience.

        Of two classes that is the rarer: 90% repaid against 95% expected is twice the defaults.
        """
        judged = {name: (name, experience) for name, experience in self.experiences.items()}
        for name, own in judged.values() if self.model.task == "binary" else ():
            if own.weight @ own.expected > own.weight.sum() / 2:
                return {name: (self.model.classes[1 - self.model.positive], own.complement())}
        return judged

    @cached_property
    def challenger_experiences(self) -> dict[str, Experience]:
        return self._experiences(self.challenger)

    def challenger_cells(self, output: str, codes: np.ndarray, bands: int) -> list[dict[str, Any]]:
        """For each band, the challenger's cells in a table of A/E ratios, if it has any."""
        if (rival := self.challenger_experiences.get(output)) is None:
            return [{}] * bands
        totals = rival.by(codes, bands)
        return [{"challenger_expected": each.expected, "challenger_ratio": each.metric()} for each in totals]

    def _experiences(self, scored: Scored | None) -> dict[str, Experience]:
        if scored is None or not scored.has_experience:
            return {}
        return {name: scored.experience(column) for name, column in self.outputs.items()}
