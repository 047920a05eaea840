"""How a series' estimates fared once the outcomes came."""

from collections.abc import Iterable
from dataclasses import dataclass

from reportgen.archive.manifest import Summary
from reportgen.contract.chart import Axis, Chart, Panel, Series
from reportgen.contract.number_format import COUNT
from reportgen.contract.registry import built_in
from reportgen.contract.table import Cell, Column, Table
from reportgen.results.cohorts import Hindsight, hindsight
from reportgen.wording import count, number, plural

MOST_LISTED, MOST_DRAWN = 40, 14
# The newest misses in a row that chance gives about once in 8,000 times, if the cohorts err independently.
NOTABLE_MISSES = 3


@dataclass(frozen=True)
class EstimatesView:
    sentence: str
    table: Table
    chart: Chart | None


def estimates_view(summaries: Iterable[Summary]) -> EstimatesView | None:
    """None until a cohort has been estimated and measured. The runs are in the order of their dates."""
    if not (pairs := hindsight((str(summary.as_of), summary.cohorts) for summary in summaries)):
        return None
    label = built_in().metric_label(pairs[0].metric)
    table = Table.of(
        pairs[::-1][:MOST_LISTED],
        Column("Cohort", _name),
        Column("Size", _size, COUNT),
        Column("Estimated on", lambda pair: pair.estimated_on),
        Column(label, lambda pair: pair.estimated),
        Column("Measured later", lambda pair: pair.measured),
        Column("Within the interval", lambda pair: "Yes" if pair.is_within else "No"),
    )
    return EstimatesView(hindsight_sentence(pairs), table, _chart(pairs[-MOST_DRAWN:], label))


def hindsight_sentence(pairs: list[Hindsight]) -> str:
    """The average error of at least one pair, and how many fell within their intervals."""
    label = built_in().metric_label(pairs[0].metric)
    error = number(sum(abs(pair.error) for pair in pairs) / len(pairs), 2)
    opening = (
        f"For {plural(len(pairs), 'cohort')} whose outcomes have since arrived, the {label[0].lower()}"
        f"{label[1:]} differed from the measured value by {error}"
    )
    within = sum(pair.is_within for pair in pairs)
    if len(pairs) == 1:
        return f"{opening}, and that value fell {'within' if within else 'outside'} the 95% interval."
    sentence = (
        f"{opening} on average, and {count(within)} of {count(len(pairs))} fell within the 95% interval."
    )
    misses = next((at for at, pair in enumerate(reversed(pairs)) if pair.is_within), 0)
    return sentence + f" The newest {count(misses)} all fell outside it." * (misses >= NOTABLE_MISSES)


def _name(pair: Hindsight) -> str:
    return pair.period or f"All the data of {pair.estimated_on}"


def _size(pair: Hindsight) -> Cell:
    lacking = pair.rows - pair.measured_rows
    return Cell.of(pair.rows, f"({count(lacking)} without an outcome)" if lacking else "")


def _chart(pairs: list[Hindsight], label: str) -> Chart | None:
    names = [_name(pair) for pair in pairs]
    if len(set(names)) < max(len(names), 2):
        return None
    value, lower, upper = (
        [getattr(pair.estimated, part) for pair in pairs] for part in ("value", "lower", "upper")
    )
    series = [
        Series(label, names, value, lower, upper, mark="points"),
        Series("Measured later", names, [pair.measured for pair in pairs], mark="points"),
    ]
    return Chart([Panel("", Axis("Cohort"), Axis("Estimated and measured value"), series, layout="rows")])
