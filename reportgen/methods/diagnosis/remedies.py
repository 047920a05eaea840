"""The corrections as remedies for findings: what each gains, in words, and how it is applied."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import cast

import numpy as np

from reportgen.methods.diagnosis import MATERIAL_GAIN, Options
from reportgen.methods.diagnosis.compute import tried_features
from reportgen.methods.diagnosis.inputs import Inputs, helps, is_real
from reportgen.methods.diagnosis.ladder import Ladder
from reportgen.methods.diagnosis.segments import segment_correction
from reportgen.methods.diagnosis.suspects import suspect_rows
from reportgen.methods.diagnosis.tables import Direction, Fault, Gain, Suspect
from reportgen.plugin import Audit, Remedy, Report, rows
from reportgen.plugin.wording import gain_text, percent

# The findings that say that predictions miss the outcomes. Where no correction helps, they say so.
MISSES = ("biased_predictions", "miscalibrated", "wrong_coverage", "biased_segment", "performance_decay")


def remedies(audit: Audit, report: Report) -> Iterator[Remedy]:
    offers = _Offers(audit, report)
    offered = list(offers.for_outcomes())
    if any(row["segment"] is None for row in rows(report, Suspect)):
        # A correction that is fitted to outcomes which are all suspect fixes nothing.
        yield from offered
        return
    offered += [*offers.for_inputs(), *offers.for_time(), *offers.for_calibration(), *offers.for_segment()]
    yield from offered
    for code in MISSES:
        if not any(remedy.code == code for remedy in offered):
            yield Remedy(code, "No correction that was tried has been shown to fix this.")


class _Trials:
    """The audit as it is after each correction. Nothing is fitted until one is asked for."""

    def __init__(self, audit: Audit, corrected: list[str]) -> None:
        self.audit, self.corrected = audit, corrected

    @cached_property
    def ladder(self) -> Ladder:
        return Ladder(self.audit, self.audit.data, self.audit.predictions())

    @cached_property
    def inputs(self) -> Inputs:
        options = cast(Options, self.audit.config.chosen_methods["diagnosis"])
        return Inputs(self.ladder, tried_features(self.audit, options), self.corrected)

    def level(self) -> Audit:
        return self.ladder.applied(self.ladder.level.link)

    def recalibration(self) -> Audit:
        return self.ladder.applied(self.ladder.recalibration.link)

    def over_time(self) -> Audit:
        correction = self.ladder.over_time
        return self.audit if correction is None else self.ladder.applied(correction.link)

    def segment(self) -> Audit:
        found = segment_correction(self.inputs)
        return self.audit if found is None else self.ladder.applied(found[1].link)

    def without_suspects(self) -> Audit:
        if (found := suspect_rows(self.inputs)) is None or found[1].all():
            return self.audit
        return self.audit.on_sample(self.audit.data.take(np.flatnonzero(~found[1])))

    def effect_alone(self, name: str) -> Audit:
        return self.ladder.applied(self.ladder.link + self.inputs.shift(name))

    def effect(self, name: str) -> Audit:
        return self.ladder.applied(self.inputs.correction(name).link)

    def sign(self, name: str) -> Audit:
        """A column of two codes also has them exchanged, if that brings their shares nearer the
        reference's."""
        audit = self.effect(name)
        column, reference = audit.data.frame[name], audit.reference
        if reference is None or column.nunique() != 2:
            return audit
        first, second = column.dropna().unique()
        own, before = (values.isin([first]).mean() for values in (column, reference.frame[name]))
        if abs(1 - own - before) >= abs(own - before):
            return audit
        frame = audit.data.frame.copy()
        frame[name] = column.mask(column.isin([first]), second).mask(column.isin([second]), first)
        return audit.with_data(replace(audit.data, frame=frame))


class _Offers:
    """The remedies, with the gains that the report stores."""

    def __init__(self, audit: Audit, report: Report) -> None:
        self.audit, self.report, self.facts = audit, report, report.results["diagnosis"].options
        self.loss, self.faults = self.facts["loss"], rows(report, Fault)
        self.many = report.unit.many
        self.found = {finding.code: finding for finding in report.findings}
        gains = rows(report, Gain)
        self.gains = {row["remedy"]: row for row in gains if row["remedy"] != "feature"}
        self.feature_gains = {row["feature"]: row for row in gains if row["remedy"] == "feature"}
        self.after = _Trials(audit, [str(name) for name in self.feature_gains])

    def _removes(self, action: str, row: Gain) -> str:
        """The sentence on a correction's gain. One that includes a recalibration is set beside that."""
        text = f"{action} removes {gain_text(row['gain'])} of the {self.loss} on held-out {self.many}"
        alone = self.gains.get("recalibration")
        if row["feature"] is None or alone is None or not helps(alone["gain"]):
            return f"{text}."
        return f"{text}; a recalibration alone removes {percent(alone['gain'].value, 1)}."

    def _after_advice(self, code: str, text: str) -> str:
        """The measured sentence, after the check's own advice on what to look into."""
        return f"{self.found[code].advice} {text}".strip()

    def for_outcomes(self) -> Iterator[Remedy]:
        for row in rows(self.report, Suspect):
            advice = self.found["suspect_outcomes"].advice
            if is_real(row["gain"]):
                advice += f" Without them, the mean {self.loss} is {gain_text(row['gain'])} lower."
            gain = row["gain"] if is_real(row["gain"]) else None
            yield Remedy("suspect_outcomes", advice, "defect", gain, self.after.without_suspects)

    def for_inputs(self) -> Iterator[Remedy]:
        for code in ("input_ignored", "wrong_sign", "misspecified_effect"):
            if code not in self.found:
                continue
            name = next(iter(self.found[code].subjects))
            fault = next(
                (fault for fault in self.faults if fault["feature"] == name and fault["code"] == code), None
            )
            row, label = self.feature_gains[name], self.report.label(name)
            action = (
                f"Adding an effect for {label}"
                if code == "input_ignored"
                else f"Correcting the effect of {label}"
            )
            if fault is None or not fault["large"]:
                yield self._slight(code, name, action, fault)
                continue
            advice = self._removes(action, row)
            if code == "input_ignored":
                advice += " If the feature is left out on purpose, name it in an “unused” rule."
            elif code == "wrong_sign" and self.audit.data.frame[name].nunique() == 2:
                advice = f"Check whether its two codes are swapped in the data or in production. {advice}"
            applied = partial(self.after.sign if code == "wrong_sign" else self.after.effect, name)
            is_cause = fault["sufficient"] and (code == "input_ignored" or self._rivals_segment(row))
            yield Remedy(
                code, advice, "defect" if is_cause else "feature", row["gain"], applied, self._restated(name)
            )
            if code == "misspecified_effect" and self._is_badly_joined(name):
                yield Remedy(
                    "joint_drift", self._after_advice("joint_drift", advice), "data", row["gain"], applied
                )

    def _slight(self, code: str, name: str, action: str, fault: Fault | None) -> Remedy:
        """So small a correction must not take the credit for the recalibration that goes with it."""
        further = self.feature_gains[name]["further"]
        advice = f"{action} does not significantly reduce the {self.loss} on held-out {self.many}."
        if is_real(further):
            advice = f"{action} removes {gain_text(further)} of the {self.loss} that a recalibration leaves."
        if fault is None:
            return Remedy(
                code,
                f"Ask the model’s owner whether this sign is intended. {advice}",
                applied=lambda: self.audit,
                removes=self._restated(name),
            )
        return Remedy(
            code,
            advice,
            "feature",
            applied=partial(self.after.effect_alone, name),
            removes=self._restated(name),
        )

    def _restated(self, name: str) -> tuple[str, ...]:
        """Reversed bins restate this input's fault, unless some belong to an input with no diagnosis."""
        subjects = set(self.found["reversed_bins"].subjects if "reversed_bins" in self.found else ())
        is_covered = name in subjects and subjects <= {name, *(fault["feature"] for fault in self.faults)}
        return ("reversed_bins",) if is_covered else ()

    def _rivals_segment(self, row: Gain) -> bool:
        """Whether an input's correction gains nearly as much as that of the best pair of conditions. A fault
        in a pair of inputs also distorts the effect of each."""
        segment = self.gains.get("segment")
        if segment is None or segment["feature_2"] is None:
            return True
        return (row["further"].value or 0) >= 0.8 * (segment["further"].value or 0)

    def _is_badly_joined(self, name: str) -> bool:
        """Whether the column has lost its ties to the other inputs, as well as to the outcomes."""
        columns = list(self.found["joint_drift"].subjects) if "joint_drift" in self.found else []
        return name in (columns if len(columns) == 2 else columns[:1])

    def for_time(self) -> Iterator[Remedy]:
        row = self.feature_gains.get(self.audit.config.data.timestamp)
        if row and "calibrated_at_first" in self.facts and helps(row["gain"]):
            advice = self._removes("A time-varying recalibration", row)
            is_cause = self.facts["calibrated_at_first"] or (row["further"].lower or 0) >= MATERIAL_GAIN
            yield Remedy(
                "performance_decay",
                advice,
                "defect" if is_cause else "feature",
                row["gain"],
                self.after.over_time,
            )

    def for_calibration(self) -> Iterator[Remedy]:
        if "level" not in self.gains:
            return
        level, both = self.gains["level"], self.gains["recalibration"]
        if (
            self.facts["slope"] < 1
            and helps(both["gain"])
            and (level["gain"].value or 0) < (both["gain"].value or 0) / 2
        ):
            advice = self._removes("Shrinking the predictions towards their mean", both)
            yield Remedy("overfit", advice, "regularisation", both["gain"], self.after.recalibration)
        if (
            helps(both["gain"])
            and not self.facts["has_skill"]
            and (code := "no_better_than_baseline") in self.found
        ):
            # Here a recalibration gains only by turning the model into the naive baseline.
            advice = self._after_advice(
                code, "Even when recalibrated, the model does not significantly beat the naive baseline."
            )
            yield Remedy(code, advice, "level", None, self.after.recalibration)
            return
        if helps(level["gain"]):
            advice = self._removes("Recalibrating the intercept", level)
            for code in ("biased_predictions", "wrong_coverage"):
                yield Remedy(code, advice, "level", level["gain"], self.after.level)
        if helps(both["gain"]):
            advice = self._removes("Recalibrating the intercept and the slope", both)
            for code in ("miscalibrated", "wrong_coverage", "biased_predictions"):
                yield Remedy(code, advice, "recalibration", both["gain"], self.after.recalibration)
            is_reversed = (code := "score_reversed") in self.found and self.found[code].severity == "serious"
            if is_reversed and not any(row["opposes"] == "outcomes" for row in rows(self.report, Direction)):
                advice = self._after_advice(code, advice)
                yield Remedy(
                    code, advice, "defect", both["gain"], self.after.recalibration, ("reversed_bins",)
                )

    def for_segment(self) -> Iterator[Remedy]:
        """A correction of the finding's own columns: that of one input, or else that of the best segment."""
        columns = self.found["biased_segment"].subjects if "biased_segment" in self.found else {}
        for name in columns:
            row = self.feature_gains.get(name)
            if row and name in self.report.features and helps(row["further"]):
                advice = self._removes(f"Correcting the effect of {self.report.label(name)}", row)
                yield Remedy(
                    "biased_segment", advice, "feature", row["gain"], partial(self.after.effect, name)
                )
        row = self.gains.get("segment")
        if (
            row
            and helps(row["further"])
            and not columns.keys().isdisjoint((row["feature"], row["feature_2"]))
        ):
            advice = self._removes(f"A separate recalibration where {row['segment']}", row)
            yield Remedy("biased_segment", advice, "segment", row["gain"], self.after.segment)
