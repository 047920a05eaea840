"""The description of the data that every report carries."""

from reportgen.methods.audit import Audit
from reportgen.results import Metric, Result


def compute(audit: Audit) -> Result:
    return Result(metrics={"rows": Metric(len(audit.data))}, notes=list(audit.data.tidied))
