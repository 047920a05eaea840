"""The description of the audited data."""

from reportgen.catalogue.declaration import MetricInfo, bounded

TITLE = "Data"

METRICS = {
    "rows": MetricInfo("Rows audited", "The number of rows in the data."),
    "prediction_sd": MetricInfo(
        "Spread of the predictions", "Their standard deviation, on the scale of the explanations."
    ),
    "unlabelled_rows": MetricInfo("Rows with no target", "Rows left out of the scores.", "lower"),
    "duplicate_rows": MetricInfo("Repeated rows", "Rows equal to an earlier row in every column read."),
    "shared_rows": MetricInfo(
        "Rows also in the reference data", "Rows equal to a reference row in inputs and target.", "lower"
    ),
    "missing.FEATURE": MetricInfo("Share missing of {}", "The share of rows with no value.", "lower"),
    "unseen.FEATURE": MetricInfo(
        "Share of unknown levels in {}", "The share of rows with a level that the model never saw.", "lower"
    ),
}
METRICS |= bounded(METRICS, "missing", "unseen")
