"""What `reportgen init` offers for this method."""

import re
from collections.abc import Iterator

from reportgen.plugin import Audit, Proposal
from reportgen.stats.bands import name_words


def proposals(audit: Audit, columns: list[str]) -> Iterator[Proposal]:
    if audit.data.target is not None and audit.model.task == "binary":
        for name in columns:
            if re.search(r"\b(grade|rating|risk (class|band))\b", " ".join(name_words(name))):
                yield Proposal(options={"grade": name}, note="tests each rating grade")
