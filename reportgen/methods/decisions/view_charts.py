"""The strategy curve, the decision curve and the cost curve."""

from typing import Any

from reportgen.methods.decisions.tables import ChallengerPoint, Cutoff
from reportgen.plugin import PERCENT, Axis, Chart, Guide, Panel, Report, Series, rows

# The decision curve reaches this far below 0, as a share of its highest value.
DEPTH = 0.25


def chart(report: Report, cutoffs: list[Cutoff]) -> Chart | None:
    panels = [_strategy(report, cutoffs), _decision_curve(cutoffs), _cost_curve(report, cutoffs)]
    drawn = [panel for panel in panels if panel is not None]
    if not drawn:
        return None
    return Chart(drawn, across=len(drawn), height=1.2) if drawn[1:] else Chart(drawn, height=1.2, width=4.2)


def _curve(cutoffs: list[Any], keys: list[Any], field: str) -> list[Series]:
    """The model's line with its interval, and a mark at the cut-off in use. Empty if it has no values."""
    points = sorted(
        ((key, row[field], row["in_use"]) for key, row in zip(keys, cutoffs, strict=True)),
        key=lambda point: point[0],
    )
    points = [point for point in points if point[1].value is not None]
    if len(points) < 2:
        return []
    limits = zip(*((key, each.value, each.lower, each.upper) for key, each, _ in points), strict=True)
    along, values, lower, upper = limits
    marks = [
        Series("Cut-off in use", [key], [each.value], mark="points", look="black")
        for key, each, in_use in points
        if in_use
    ]
    return [Series("Model", along, values, lower, upper, look=0), *marks]


def _strategy(report: Report, cutoffs: list[Cutoff]) -> Panel | None:
    # Cut-offs that accept the same rows are one point.
    distinct = list({row["accepted"]: row for row in sorted(cutoffs, key=lambda row: row["in_use"])}.values())
    if not (
        series := _curve(distinct, [row["accepted_share"].value for row in distinct], "accepted_event_rate")
    ):
        return None
    rival = {
        row["accepted_share"]: row["accepted_event_rate"]
        for row in rows(report, ChallengerPoint, optional=True)
        if row["accepted_event_rate"] is not None
    }
    if len(rival) > 1:
        series.insert(1, Series("Challenger", sorted(rival), [rival[key] for key in sorted(rival)], look=1))
    accepted = Axis("Acceptance rate", PERCENT, limits=(0, 1))
    return Panel("Strategy curve", accepted, Axis("Bad rate of accepted", PERCENT, (0,), (0, 1)), series)


def _decision_curve(cutoffs: list[Cutoff]) -> Panel | None:
    if not (series := _curve(cutoffs, [row["threshold"] for row in cutoffs], "net_benefit")):
        return None
    known = [row for row in cutoffs if row["net_benefit_all"].value is not None]
    of_all = [row["net_benefit_all"].value for row in known]
    series.insert(1, Series("All positive", [row["threshold"] for row in known], of_all, look=2))
    highest = max(max(series[0].values), max(series[1].values), 0)
    in_use = [row["net_benefit"].lower or 0 for row in known if row["in_use"]]
    floor = 1.2 * min([-DEPTH * highest, *in_use]) if highest else None
    benefit = Axis("Net benefit", includes=(0,), limits=(floor, None))
    return Panel("Decision curve", Axis("Cut-off"), benefit, series, guides=[Guide(0, "None positive")])


def _cost_curve(report: Report, cutoffs: list[Cutoff]) -> Panel | None:
    if not (series := _curve(cutoffs, [row["threshold"] for row in cutoffs], "expected_cost")):
        return None
    return Panel(
        "Expected cost", Axis("Cut-off"), Axis(f"Cost per {report.unit.one}", limits=(0, None)), series
    )
