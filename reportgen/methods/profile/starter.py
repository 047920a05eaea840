"""What `reportgen init` offers for this method."""

from collections.abc import Iterator

from reportgen.methods.profile.suspects import suspects_in
from reportgen.plugin import Audit, Proposal
from reportgen.plugin.wording import percent, value_text


def proposals(audit: Audit, columns: list[str]) -> Iterator[Proposal]:
    yield Proposal({"id": "few-gaps", "metric": "data.missing.*", "max": 0.1})
    for row in (row for row in suspects_in(audit, audit.data) if row["value"] is not None):
        held, value = f"{percent(row['share'])} of {row['column']} is", value_text(row["value"])
        if row["kind"] == "code":
            yield Proposal(note=f"{held} {value}. If that means missing, list it in data.missing.")
        else:
            yield Proposal(note=f"{held} near {value}, far from the usual. Is it in another unit?")
