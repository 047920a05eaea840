"""What the importances tell the rules on an unused feature and on a dominant one."""

from reportgen.plugin import NotApplicable, Report
from reportgen.stats.tidy import largest_size

# These losses can stay exactly the same while predictions move, so a zero proves nothing.
COARSE_LOSSES = ("error_rate", "one_minus_auc")


def trial(report: Report, feature: str) -> tuple[float, str] | None:
    table = report.tables.get("importance.features")
    change = largest_size(table, feature, "difference", "difference_lower", "difference_upper")
    if change is None or (change == 0 and report.results["importance"].options["loss"] in COARSE_LOSSES):
        return None
    return change, "shuffling it changes the model’s errors"


def shares(report: Report) -> list[str]:
    table = report.tables["importance.features"]
    features = list(table.loc[~table["group"], "feature"])
    chosen = report.results["importance"].options["features"]
    if chosen and len(features) < len(report.tables["data.features"]):
        raise NotApplicable(
            "Importance was measured for some features only, so their shares of the whole are unknown."
        )
    return features
