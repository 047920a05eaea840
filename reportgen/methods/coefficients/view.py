"""The table of coefficients."""

from dataclasses import dataclass

from reportgen.methods.coefficients.tables import Term
from reportgen.plugin import Column, Report, Table, rows


@dataclass(frozen=True)
class CoefficientsView:
    terms: Table


def build(report: Report) -> CoefficientsView:
    return CoefficientsView(
        Table.of(rows(report, Term), Column("Term", "term"), Column("Estimate", "estimate"))
    )
