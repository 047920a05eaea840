"""The description of the audited data."""

from collections.abc import Collection

from reportgen.plugin import Method, MetricInfo, PolicyInfo, Tracking, View

# With fewer labelled rows than this, nothing can be said of a leak.
FEWEST_FOR_LEAKS = 30
# The R² from which a single feature leaks the target. For a classifier, less is enough where no other feature
# comes near: legitimate features that strong have close relatives.
LEAKING_R2, LONE_R2, RIVAL_R2 = 0.95, 0.88, 0.6


def leakage_limit(r2_by_feature: Collection[float | None], is_classifier: bool) -> float:
    is_rivalled = sum((r2 or 0) > RIVAL_R2 for r2 in r2_by_feature) > 1 or len(r2_by_feature) < 3
    return LONE_R2 if is_classifier and not is_rivalled else LEAKING_R2


METRICS = {
    "rows": MetricInfo("{Rows} audited", "The number of rows in the data."),
    "prediction_sd": MetricInfo(
        "Standard deviation of the predictions", "It is measured on the scale of the explanations."
    ),
    "unlabelled_rows": MetricInfo(
        "{Rows} with no outcome", "Rows left out of the performance metrics.", "lower"
    ),
    "matched_rows": MetricInfo("{Rows} matched to an outcome", "Rows whose id has one in `data.outcomes`."),
    "unmatched_rows": MetricInfo(
        "{Rows} not matched to an outcome", "Rows whose id has none in `data.outcomes`, due or not."
    ),
    "unmatched_outcomes": MetricInfo(
        "Unmatched outcomes", "Outcomes in `data.outcomes` whose id is in no row."
    ),
    "blank_ids": MetricInfo("{Rows} with no id", "With `data.outcomes`: rows whose id is blank."),
    "blank_outcome_ids": MetricInfo("Outcomes with no id", "Rows of `data.outcomes` whose id is blank."),
    "repeated_outcome_ids": MetricInfo(
        "Outcomes with a duplicate id", "Rows of `data.outcomes` with the same id as an earlier one."
    ),
    "effective_rows": MetricInfo(
        "Effective sample size", "With weights: how many equally weighted rows would be as precise."
    ),
    "repeated_ids": MetricInfo(
        "{Rows} with a duplicate id", "Rows with the same `data.id` as an earlier row."
    ),
    "duplicate_rows": MetricInfo("Duplicate {rows}", "Rows equal to an earlier row in every column read."),
    "renumbered_rows": MetricInfo(
        "Duplicate {rows}, ignoring the id",
        "Rows equal to an earlier row in every column read except `data.id`.",
    ),
    "shared_rows": MetricInfo(
        "{Rows} also in the reference data", "Rows equal to a reference row in features and target.", "lower"
    ),
    "missing.FEATURE": MetricInfo(
        "Share of missing values in {}", "The share of rows with no value.", "lower"
    ),
    "unseen.FEATURE": MetricInfo(
        "Share of unseen categories in {}",
        "The share of rows with a category that the model was not trained on.",
        "lower",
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
