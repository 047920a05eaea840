"""Cutting the row counts that a config left at their defaults, to fit `compute.budget`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TypedDict, get_args

from reportgen.assumptions import Omission
from reportgen.audit.causes import TRIAL_ROWS
from reportgen.audit.context import FEWEST_ROWS, Audit
from reportgen.config.schema import Config
from reportgen.contract.declaration import MethodOptions, Rows
from reportgen.wording import count, listing, percent

# The stage that tries the remedies. It is cut as a method is, under this name.
CAUSES = "causes"


class Reduction(TypedDict):
    """What one method was cut to, as the provenance stores it and a replay reads it."""

    # The share of its inner samples, such as that which ranks the pairs.
    share: float
    # For each option that was cut, the count without a budget and the count used.
    default: dict[str, int]
    used: dict[str, int]


def reduce_rows(
    audit: Audit, name: str, share: float, rows_used: int | None = None, fewest: int = FEWEST_ROWS
) -> Reduction:
    """Cut each option of type `Rows`. `rows_used` stands for one whose default the method works out."""
    default = {"rows": trial_rows(audit)} if name == CAUSES else _default_rows(audit, name, rows_used)
    scaled = {key: max(round(rows * share), fewest) for key, rows in default.items()}
    used = {key: rows for key, rows in scaled.items() if rows < default[key]}
    share = scaled["rows"] / TRIAL_ROWS if name == CAUSES else share
    return {"share": share, "default": {key: default[key] for key in used}, "used": used}


def trial_rows(audit: Audit) -> int:
    """The number of rows on which remedies are tried."""
    return min(audit.scaled(TRIAL_ROWS), len(audit.data.labelled) or len(audit.data))


def _default_rows(audit: Audit, name: str, rows_used: int | None) -> dict[str, int]:
    """The counts that the config leaves at their defaults. `reference_rows` counts any reference."""
    options, default = audit.config.chosen_methods[name], {}
    for key, field in type(options).model_fields.items():
        rows = getattr(options, key) or (rows_used if key == "rows" else None)
        is_count = all(kind in get_args(field.annotation) for kind in get_args(Rows))
        if is_count and key not in options.model_fields_set and rows:
            available = len((key == "reference_rows" and audit.reference) or audit.data)
            default[key] = available if rows == "all" else min(rows, available)
    return default


def reduced_audit(audit: Audit, reductions: Mapping[str, Reduction], name: str) -> Audit:
    """The audit as the method `name` gets it."""
    if not reductions:
        return audit
    options = {
        method: own.model_copy(update=reductions[method]["used"]) if method in reductions else own
        for method, own in audit.config.chosen_methods.items()
    }
    share = reductions[name]["share"] if name in reductions else 1
    return replace(audit, config=with_methods(audit.config, options), share=share)


def with_methods(config: Config, options: Mapping[str, MethodOptions]) -> Config:
    """A copy of the config that runs exactly these methods."""
    section = get_args(type(config).model_fields["methods"].annotation)[0]
    return config.model_copy(update={"methods": section.model_construct(**options)})


def reduction_notes(name: str, reduction: Reduction) -> list[str]:
    """What the reader of a method's section is told."""
    if not reduction["used"]:
        share = percent(reduction["share"])
        return [f"The time budget reduced the samples of {name} to {share} of their usual size."]
    cuts = [
        f"from {count(reduction['default'][key])} to {count(rows)} ({name}.{key})"
        for key, rows in reduction["used"].items()
    ]
    return [f"The time budget reduced the sample size {listing(cuts)}, so these results are less precise."]


def rows_cut(reduction: Reduction, rows: int) -> list[Omission]:
    """The largest cut, as rows that the method's metrics left out. `rows` is the size of the data."""
    cuts = [
        (reduction["default"][key] - used, reduction["default"][key])
        for key, used in reduction["used"].items()
    ]
    cut, total = max(cuts, default=(rows - round(rows * reduction["share"]), rows))
    return [Omission("budget", cut, total)] if cut else []
