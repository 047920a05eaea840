"""What the report calls each measure of a group, and each comparison of groups."""

from reportgen.plugin import Report
from reportgen.plugin.wording import quoted

COMPARISON_TITLES = {
    "impact_ratio": "Adverse impact ratio",
    "adjusted_impact_ratio": "Adjusted impact ratio",
    "selection_gap": "Demographic parity gap",
    "true_positive_gap": "Equal opportunity gap",
    "false_positive_gap": "Predictive equality gap",
    "equalized_odds_gap": "Equalised odds gap",
    "precision_gap": "Predictive parity gap",
    "accuracy_gap": "Accuracy gap",
    "calibration_gap": "Calibration gap",
    "mae_ratio": "Ratio of mean absolute errors",
    "mean_error_gap": "Mean error gap",
    "coverage_gap": "Coverage gap",
}


def measure_titles(report: Report) -> dict[str, str]:
    """In the order of a table's columns.

    The rates count from the favourable class. "True positive rate" and the like belong to the model's
    positive class throughout the report, so they are used only where that is the favourable one.
    """
    favourable, classes = report.results["fairness"].options["favourable"], report.model["classes"] or ()
    good = quoted(report.class_name(favourable)) if favourable in classes else "favourable"
    others = [quoted(report.class_name(name)) for name in classes if name != favourable]
    bad = others[0] if len(others) == 1 else f"not {good}"
    is_positive = report.model["task"] == "binary" and favourable == report.model["outputs"][0]
    return {
        "selection_rate": "Selection rate",
        "base_rate": f"Actually {good}",
        "true_positive_rate": "True positive rate" if is_positive else f"Selection rate if {good}",
        "false_positive_rate": "False positive rate" if is_positive else f"Selection rate if {bad}",
        "precision": "Precision" if is_positive else f"Share {good} if selected",
        "accuracy": "Accuracy",
        "calibration": "Overprediction",
        "mean_target": "Mean outcome",
        "mean_prediction": "Mean prediction",
        "mae": "Mean absolute error",
        "mean_error": "Mean error",
        "coverage": "Coverage",
    }
