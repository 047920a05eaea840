"""Changes since earlier runs."""

from reportgen.plugin import Method, Metric, MetricInfo, View

# What a run is compared with, and what the reader calls it.
EARLIER = {"previous": "the previous run", "baseline": "the approved baseline"}
# `reportgen compare A B` has a side of its own, which no rule can name.
SIDES = EARLIER | {"other": "run A"}


def _against(earlier: str) -> dict[str, MetricInfo]:
    def changed(label: str, meaning: str) -> MetricInfo:
        return MetricInfo(f"{label} since {earlier}", meaning, "lower")

    def whether(label: str, meaning: str) -> MetricInfo:
        return MetricInfo(f"{label} since {earlier}", meaning, "lower", is_yes_or_no=True)

    return {
        "compared": MetricInfo(
            f"Compared with {earlier}",
            "1 if there was such a run; else 0, and the rest are absent.",
            is_yes_or_no=True,
        ),
        "model_changed": whether(
            "Model changed",
            "1 if its SHA-256, a module that it imports, or its predictions for synthetic inputs differ, "
            "or if it has no hash and another `model.version`; else 0.",
        ),
        "data_changed": whether("Data changed", "1 if the data's SHA-256 differs, else 0."),
        "config_changed": whether(
            "Config changed",
            "1 if a setting differs, other than labels, file locations and notifications; else 0.",
        ),
        "changed_features": changed("Features added or removed", "A change of kind counts too."),
        "changed_verdicts": changed("Rules whose result changed", "Rules on changes are not counted."),
        "worse_metrics": changed(
            "Metrics that worsened",
            "Performance and fairness metrics that are worse by a statistically significant amount. "
            "On the same rows, its upper bound also counts those that only a paired test could settle.",
        ),
        "moved_importances": changed(
            "Features whose importance moved",
            "Features whose share of importance moved by 10 percentage points or more, with statistical "
            "significance.",
        ),
        "changed_effects": changed(
            "Effects that changed", "Features whose curve changed materially, with statistical significance."
        ),
        "reversed_effects": changed(
            "Effects that reversed", "Those of the changed effects that now run the other way."
        ),
        "effect.FEATURE": changed(
            "Change in the effect of {}",
            "The typical gap between the two curves, as a share of the strongest feature's typical effect.",
        ),
        "importance.FEATURE": MetricInfo(
            f"Change in the importance of {{}} since {earlier}", "Its share now, minus its share then."
        ),
        "difference.METRIC": MetricInfo(
            f"Change in {{}} since {earlier}",
            "A data, performance, fairness, drift or surrogate metric now, minus its value then.",
        ),
    }


METRICS = {
    f"{side}.{name}": info for side, earlier in EARLIER.items() for name, info in _against(earlier).items()
}

METHOD = Method(
    "changes", "Changes since earlier runs", None, metrics=METRICS, compared=False, after="others"
)
VIEW = View(
    "changes",
    f"{__name__}.view:build",
    after="others",
    clause_evidence={
        "changes": (
            "a comparison with an earlier run",
            lambda report: any(
                report.changes.metrics.get(f"{side}.compared") == Metric(1) for side in EARLIER
            ),
        )
    },
)
ISSUES_VIEW = View(
    "issues",
    f"{__name__}.issues_view:build",
    ("changes",),
    after="policy",
    summary_lines=lambda report: 2 if len(report.tables.get("changes.issues", ())) else 0,
)
