"""The test of differential prediction in words, for its finding and its section."""

from reportgen.methods.fairness.tables import Differential
from reportgen.plugin import Report
from reportgen.plugin.wording import distinct_texts, percent, quoted


def judged_outcome(report: Report) -> str | None:
    """The class whose rates are compared. None in a regression."""
    favourable = report.results["fairness"].options["favourable"]
    return {"binary": report.model["outputs"][0], "multiclass": favourable}.get(report.model["task"])


def least_size(row: Differential) -> float:
    """How far the difference's interval is from 0."""
    return max(row["difference"].lower or 0, -(row["difference"].upper or 0), 0)


def is_material(row: Differential) -> bool:
    return row["beyond_chance"] and least_size(row) >= row["limit"]


def firmest(found: list[Differential]) -> list[Differential]:
    """The significant differences, the most telling first.

    One over all scores comes before one in part of them, unless another part differs the other way.
    """
    significant = [row for row in found if row["beyond_chance"]]

    def rank(row: Differential) -> tuple[bool, bool, float]:
        holds_throughout = row["scores"] == "all" and opposite(row, significant) is None
        return not is_material(row), not holds_throughout, -least_size(row)

    return sorted(significant, key=rank)


def opposite(row: Differential, found: list[Differential]) -> Differential | None:
    """The firmest significant difference between the same two groups that runs the other way."""
    against = [
        other
        for other in found
        if other["beyond_chance"] and _pair(other) == _pair(row) and _is_higher(other) != _is_higher(row)
    ]
    return max(against, key=least_size, default=None)


def _pair(row: Differential) -> tuple[str, str, str]:
    return row["attribute"], row["group"], row["reference"]


def _is_higher(row: Differential) -> bool:
    return (row["difference"].value or 0) > 0


def _where(row: Differential) -> str:
    if row["band"] is not None:
        return f" in the range {quoted(row['band'])}"
    return " near the cut-off" if row["scores"] == "near_cutoff" else ""


def _figures(report: Report, row: Differential) -> str:
    """The two groups' outcomes, as in "4.1% against 6.0%"."""
    both = [row["outcome"] or 0, row["reference_outcome"] or 0]
    if report.model["task"] == "regression":
        return " against ".join(distinct_texts(both))
    return " against ".join(percent(rate, 2 if max(both) < 0.01 else 1) for rate in both)


def sentence(report: Report, row: Differential, found: list[Differential], label: str) -> str:
    """A significant difference; and either its reversal at other scores, or whom a material one harms."""
    group, reference = quoted(row["group"]), quoted(row["reference"])
    if (outcome := judged_outcome(report)) is None:
        noun, what = "prediction", f"the mean outcome is {'higher' if _is_higher(row) else 'lower'}"
    else:
        noun = "score"
        what = f"{quoted(report.class_name(outcome))} is {'more' if _is_higher(row) else 'less'} frequent"
    stated = (
        f"By {label}, at the same {noun}{_where(row)}, {what} for {group} than for {reference} "
        f"({_figures(report, row)})"
    )
    if other := opposite(row, found):
        return f"{stated}; the reverse holds{_where(other) or ' on average'} ({_figures(report, other)})."
    options = report.results["fairness"].options
    if options["favourable"] is None or options["favourable_assumed"] or not is_material(row):
        return f"{stated}."
    does_better = _is_higher(row) == (options["favourable"] == (outcome or "high"))
    there = "" if row["scores"] == "all" else "there "
    return f"{stated}, so {there}the {noun} works against {group if does_better else reference}."
