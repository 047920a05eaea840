"""What a report calls one row of the data, such as a loan or a patient."""

import re
from dataclasses import dataclass

from reportgen.wording import count

_PLACEHOLDER = re.compile(r"\{(row|rows|Row|Rows)\}")


@dataclass(frozen=True)
class Unit:
    """The noun of `report.unit`, in the singular (`one`) and in the plural (`many`)."""

    one: str = "row"
    many: str = "rows"

    @property
    def heading(self) -> str:
        """The plural with a capital letter, for a column's title or the start of a sentence."""
        return _capitalised(self.many)

    def count(self, amount: float, kind: str = "", verb: tuple[str, str] | None = None) -> str:
        """Such as "1,200 loans"; with a `kind`, "1,200 audited loans"; with a `verb`, "1 loan has"."""
        form = int(amount != 1)
        return " ".join(filter(None, [count(amount), kind, (self.one, self.many)[form], verb and verb[form]]))

    def fill(self, text: str) -> str:
        """A declared text, with this noun in place of {row}, {rows}, {Row} and {Rows}."""
        nouns = {"row": self.one, "rows": self.many, "Row": _capitalised(self.one), "Rows": self.heading}
        return _PLACEHOLDER.sub(lambda found: nouns[found[1]], text)


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


ROWS = Unit()
