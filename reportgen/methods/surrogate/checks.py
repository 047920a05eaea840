"""Findings about how far the surrogates can be trusted."""

from reportgen.methods.surrogate import FAITHFUL_R2
from reportgen.plugin import Observation, Report, check, measured
from reportgen.plugin.wording import listing, percent, quoted

POOR_AGREEMENT = 0.7
_NAMES = {"tree": "small decision tree", "linear": "linear formula"}


@check(
    "surrogate_poor",
    "A simplified model misleads",
    section="surrogate",
    needs=("surrogate",),
    about="explanation",
    advice="Go by the surrogate that the section names as faithful, or by the curves.",
    evidence="surrogate.depths",
)
def surrogate_poor(report: Report) -> Observation | None:
    """The tree or the linear formula reproduces under 70% of the variation in the model's predictions on
    held-out rows. That is a limit of the surrogate and no fault of the model."""
    poor = {
        kind: r2 for kind in _NAMES if (r2 := measured(report, f"surrogate.{kind}_r2").value) < FAITHFUL_R2
    }
    if not poor:
        return None
    first, *second = ((_NAMES[kind], percent(max(r2, 0))) for kind, r2 in poor.items())
    also = "".join(f", and the {name} {share}" for name, share in second)
    return Observation(
        "note",
        f"The {first[0]} reproduces only {first[1]} of the variation in the predictions{also}, so do "
        f"not rely on {'either' if second else 'it'}.",
    )


@check(
    "surrogate_misses_class",
    "A simplified model misses a class",
    section="surrogate",
    needs=("surrogate",),
    tasks=("binary", "multiclass"),
    about="explanation",
    advice="Do not use that surrogate to explain these decisions.",
    evidence="surrogate.depths",
)
def surrogate_misses_class(report: Report) -> Observation | None:
    """A surrogate that is faithful overall agrees with under 70% of the model's decisions for some class,
    with the whole interval below that."""
    metrics = report.results["surrogate"].metrics
    faithful = [kind for kind in _NAMES if (metrics[f"{kind}_r2"].value or 0) >= FAITHFUL_R2]
    missed = [
        f"the {_NAMES[kind]} matches only {percent(agreement.value)} of the model's "
        f"{quoted(report.class_name(name))} decisions"
        for kind in faithful
        for name in report.model["classes"]
        if (agreement := metrics[f"{kind}_agreement.{name}"]).upper is not None
        and agreement.upper < POOR_AGREEMENT
    ]
    if not missed:
        return None
    return Observation("note", f"Though close overall, {listing(missed, most=3)}; it cannot explain those.")
