"""The description of the audited data."""

from reportgen.plugin import Method, MetricInfo, PolicyInfo, Tracking, View

# With fewer labelled rows than this, nothing can be said of a leak.
FEWEST_FOR_LEAKS = 30

METRICS = {
    "rows": MetricInfo("Rows audited", "The number of rows in the data."),
    "prediction_sd": MetricInfo(
        "Spread of the predictions", "Their standard deviation, on the scale of the explanations."
    ),
    "unlabelled_rows": MetricInfo("Rows with no target", "Rows left out of the scores.", "lower"),
    "effective_rows": MetricInfo(
        "Effective number of rows", "With weights: how many equally weighted rows would be as precise."
    ),
    "repeated_ids": MetricInfo("Rows with a repeated id", "Rows whose `data.id` an earlier row has too."),
    "duplicate_rows": MetricInfo("Repeated rows", "Rows equal to an earlier row in every column read."),
    "renumbered_rows": MetricInfo(
        "Repeated rows, ignoring the id", "Rows equal to an earlier row in every column read but `data.id`."
    ),
    "shared_rows": MetricInfo(
        "Rows also in the reference data", "Rows equal to a reference row in inputs and target.", "lower"
    ),
    "missing.FEATURE": MetricInfo("Share missing of {}", "The share of rows with no value.", "lower"),
    "unseen.FEATURE": MetricInfo(
        "Share of unknown levels in {}", "The share of rows with a level that the model never saw.", "lower"
    ),
}
METRICS |= MetricInfo.bounded(METRICS, "missing", "unseen")

METHOD = Method(
    "data",
    "Data",
    f"{__name__}.compute:compute",
    metrics=METRICS,
    policy=PolicyInfo(blind_spot=f"{__name__}.policy:stuck_columns"),
    starter=f"{__name__}.starter:proposals",
    remarks={"blank_targets": f"{__name__}.row_checks:displaced_findings"},
    remedies=f"{__name__}.remedies:remedies",
    tracking=Tracking(of_inputs=("",), unusable_shares=("missing.", "unseen.")),
)
VIEW = View(
    "data",
    f"{__name__}.view:build",
    after="model",
    clause_evidence={
        "data": ("the audited data", None),
        "data_origin": ("the data’s origin", lambda report: report.config["data"]["description"]),
    },
)
