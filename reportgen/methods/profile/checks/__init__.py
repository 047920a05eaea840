"""Findings about the audited data: signs that it is not what it should be."""

from reportgen.methods.profile.checks.inputs import (
    constant_exposure_or_weight,
    constant_features,
    likely_id,
    sensitive_input,
    target_leak,
    unseen_levels,
)
from reportgen.methods.profile.checks.rows import (
    blank_targets,
    duplicate_rows,
    few_rows,
    missing_font,
    shared_ids,
    shared_rows,
    suspect_values,
)

__all__ = [
    "blank_targets",
    "constant_exposure_or_weight",
    "constant_features",
    "duplicate_rows",
    "few_rows",
    "likely_id",
    "missing_font",
    "sensitive_input",
    "shared_ids",
    "shared_rows",
    "suspect_values",
    "target_leak",
    "unseen_levels",
]
