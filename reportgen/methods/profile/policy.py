"""What the description of the data tells a rule that bars every finding of some severity."""

from reportgen.methods.profile.tables import Feature
from reportgen.plugin import Report, rows
from reportgen.plugin.wording import listing


def stuck_columns(report: Report) -> str | None:
    features = rows(report, Feature, optional=True)
    if stuck := [report.label(row["feature"]) for row in features if row["stuck"]]:
        return (
            f"drift was not checked, and every {report.unit.one} has the same value of {listing(stuck, 3)}."
        )
    if roles := report.data.options.get("stuck_roles"):
        return f"every {report.unit.one} has the same {listing(roles)}, so its data feed may be stuck."
    return None
