"""One folder for each method. `registry` finds them, and treats a plug-in's the same.

| File | Holds |
|---|---|
| `__init__.py` | The `Method` and its `View`. It imports nothing heavy |
| `tables.py` | The columns of its tables |
| `compute.py` | Rows to tables and metrics |
| `checks.py` | Tables to findings |
| `view.py` | Tables to sentences and figures |
"""

# The methods that a reviewer expects of an audit. If the folder of one is missing, each run says that it was
# not measured. A new folder works without an entry here.
STANDARD = {
    "data": "Data",
    "performance": "Performance",
    "estimated": "Estimated performance",
    "backtest": "Calibration and back-testing",
    "decisions": "Cut-off analysis",
    "segments": "Performance by segment",
    "diagnosis": "Diagnosis",
    "benchmark": "Benchmarking",
    "coefficients": "Coefficients",
    "pdp": "Partial dependence (PDP)",
    "ice": "Individual conditional expectation (ICE)",
    "ale": "Accumulated local effects (ALE)",
    "regions": "Regional effects",
    "importance": "Permutation importance",
    "interaction": "Feature interactions (Friedman’s H²)",
    "surrogate": "Surrogate models",
    "robustness": "Robustness",
    "shapley": "Shapley values",
    "fairness": "Fairness",
    "drift": "Drift",
    "changes": "Changes since earlier runs",
}
