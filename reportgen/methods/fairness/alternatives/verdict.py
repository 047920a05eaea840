"""What the stored search shows for each attribute, as the check and the view both read it."""

from dataclasses import dataclass
from typing import Literal

from reportgen.methods.fairness import FOUR_FIFTHS, MATERIAL_RATIO
from reportgen.methods.fairness.alternatives import MARGIN, MATERIAL_GAIN
from reportgen.methods.fairness.alternatives.tables import Alternative, Facts, Harm
from reportgen.methods.fairness.tables import Attribute, Comparison, Group
from reportgen.plugin import Metric, Report, rows
from reportgen.plugin.wording import listing, quoted

# Of a fairer candidate: `free` has no measurable cost, and `costly` has one. `refitting` matches the model,
# but owes that to being fitted afresh. `undecided` has too few rows to tell, and `cutoff` accepts others.
# With `base_behind`, it is the group of `compare_with` that is at a disadvantage, and no candidate is for it.
Answer = Literal[
    "not_compared",
    "no_disparity",
    "base_behind",
    "none",
    "cutoff",
    "free",
    "refitting",
    "costly",
    "undecided",
]
# Two fits on much the same inputs differ by this much ROC AUC, which no number of audited rows averages out.
FITTING_NOISE = 0.002


@dataclass(frozen=True)
class Verdict:
    attribute: str
    label: str
    # The model's impact ratio on all the rows.
    overall: Comparison | None
    alternatives: list[Alternative]
    harms: list[Harm]
    base_behind: bool

    @property
    def model(self) -> Alternative:
        return self.alternatives[0]

    @property
    def chosen(self) -> Alternative | None:
        return next((row for row in self.alternatives if row["chosen"]), None)

    def answer(self, facts: Facts) -> Answer:
        if self.overall is None or not self.alternatives:
            return "not_compared"
        if not self.overall["beyond_chance"]:
            return "base_behind" if self.base_behind else "no_disparity"
        if (row := self.chosen) is None or not row["fairer"]:
            return "none"
        if row["kind"] == "cutoff":
            return "cutoff"
        if facts["refused_lack_outcomes"]:
            return "undecided"
        if not is_no_worse(row["roc_auc_change"]) or has_higher_bad_rate(row):
            return "costly" if is_worse(row["roc_auc_change"]) or has_higher_bad_rate(row) else "undecided"
        if is_worse(row["input_effect"]) or (row["kind"] == "benchmark" and not facts["model_protected"]):
            return "refitting"
        return "free" if row["kind"] != "refit" or is_no_worse(row["input_effect"]) else "undecided"

    @property
    def is_equal(self) -> bool:
        """Whether the model has no disparity, on enough rows to rule out one of under four fifths."""
        overall = self.overall
        if overall is None or overall["beyond_chance"] or self.base_behind:
            return False
        return (overall["estimate"].lower or 0) >= FOUR_FIFTHS

    @property
    def open_candidates(self) -> list[Alternative]:
        """Those that are shown neither to gain too little nor to have a cost. A refit's cost counts only if
        its inputs cause it, since a better learner could avoid any other."""

        def is_ruled_out(row: Alternative) -> bool:
            gain = row["impact_ratio_change"].upper
            has_cost = is_worse(row["roc_auc_change"]) or has_higher_bad_rate(row)
            is_inputs = row["kind"] != "refit" or is_worse(row["input_effect"])
            return (gain is not None and gain < MATERIAL_GAIN) or (has_cost and is_inputs)

        return [row for row in self.alternatives[1:] if row["kind"] != "cutoff" and not is_ruled_out(row)]


def is_no_worse(change: Metric) -> bool:
    """The test of non-inferiority: the whole interval of a change in ROC AUC lies above minus the margin."""
    return change.lower is not None and change.lower > -MARGIN


def is_worse(change: Metric) -> bool:
    return (change.upper or 0) < 0 and (change.value or 0) < -FITTING_NOISE


def has_higher_bad_rate(row: Alternative) -> bool:
    return (row["bad_rate_change"].lower or 0) > 0


def verdicts(report: Report) -> list[Verdict]:
    """One for each single attribute."""
    ratios = {row["attribute"]: row for row in rows(report, Comparison) if row["metric"] == "impact_ratio"}
    alternatives, harms, found = rows(report, Alternative), rows(report, Harm), []
    groups = rows(report, Group)
    for attribute in (row for row in rows(report, Attribute) if not row["intersection"]):
        own = [row for row in alternatives if row["attribute"] == attribute["attribute"]]
        chosen = [row["candidate"] for row in own if row["chosen"]]
        harmed = [row for row in harms if row["candidate"] in chosen]
        name = attribute["attribute"]
        ahead = (row for row in groups if row["attribute"] == name and not row["small"])
        is_behind = any((row["impact_ratio"].lower or 0) * MATERIAL_RATIO > 1 for row in ahead)
        found.append(Verdict(name, attribute["label"], ratios.get(name), own, harmed, is_behind))
    return found


def candidate_label(report: Report, row: Alternative, *, in_full: bool = False) -> str:
    """What the reader calls a candidate, to follow "the". `in_full` adds what every benchmark lacks."""
    facts: Facts = report.results["fairness"].options["search"]
    if not (without := facts["without"].get(row["candidate"])):
        return row["candidate"]
    also = " or any protected input" * (in_full and row["kind"] == "refit" and bool(facts["model_protected"]))
    return f"benchmark without {listing(map(report.label, without), 4)}{also}"


def harmed_groups(report: Report, verdict: Verdict) -> str:
    return listing(f"{quoted(row['group'])} ({report.label(row['attribute'])})" for row in verdict.harms)
