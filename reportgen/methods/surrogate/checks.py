"""Findings about how far the surrogates can be trusted."""

from itertools import product

from reportgen.methods.surrogate import FAITHFUL_R2
from reportgen.plugin import Observation, Report, check, measured, record_statistic
from reportgen.plugin.wording import listing, percent, quoted

POOR_AGREEMENT = 0.7
_NAMES = {"tree": "surrogate tree", "linear": "linear surrogate"}


@check(
    "surrogate_poor",
    "A surrogate has low fidelity",
    section="surrogate",
    needs=("surrogate",),
    about="explanation",
    advice="Use a surrogate with higher fidelity, or the feature effects (PDP and ALE).",
    evidence="surrogate.depths",
)
def surrogate_poor(report: Report) -> Observation | None:
    """The surrogate tree or the linear surrogate has an R² under 0.7 against the model's predictions on
    held-out rows. That is a limitation of the surrogate, and not a fault of the model."""
    r2 = {kind: measured(report, f"surrogate.{kind}_r2") for kind in _NAMES}
    for kind, name in _NAMES.items():
        record_statistic(f"R² of the {name}", r2[kind], below=FAITHFUL_R2)
    poor = {kind: fidelity.value for kind, fidelity in r2.items() if fidelity.value < FAITHFUL_R2}
    if not poor:
        return None
    first, *second = ((_NAMES[kind], percent(max(value, 0))) for kind, value in poor.items())
    also = "".join(f", and the {name} {share}" for name, share in second)
    return Observation(
        "note",
        f"The {first[0]} reproduces only {first[1]} of the variance of the predictions{also}, so do "
        f"not rely on {'either' if second else 'it'}.",
    )


@check(
    "surrogate_misses_class",
    "A surrogate misses a class",
    section="surrogate",
    needs=("surrogate",),
    tasks=("binary", "multiclass"),
    about="explanation",
    advice="Do not use that surrogate to explain these decisions.",
    evidence="surrogate.depths",
)
def surrogate_misses_class(report: Report) -> Observation | None:
    """A surrogate with an R² of 0.7 or more agrees with under 70% of the model's decisions for some class,
    with the whole 95% confidence interval below that limit."""
    metrics = report.results["surrogate"].metrics
    faithful = [kind for kind in _NAMES if (metrics[f"{kind}_r2"].value or 0) >= FAITHFUL_R2]
    missed = []
    for kind, name in product(faithful, report.model["classes"]):
        agreement = metrics[f"{kind}_agreement.{name}"]
        title = "Class agreement, upper bound"
        record_statistic(title, agreement.upper, below=POOR_AGREEMENT, kind="percent", subject=_NAMES[kind])
        if agreement.upper is not None and agreement.upper < POOR_AGREEMENT:
            missed.append(
                f"the {_NAMES[kind]} matches only {percent(agreement.value)} of the model's "
                f"{quoted(report.class_name(name))} decisions"
            )
    if not missed:
        return None
    return Observation(
        "note", f"Despite an adequate R², {listing(missed, most=3)}, and so cannot explain those decisions."
    )
