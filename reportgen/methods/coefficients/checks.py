"""Findings about coefficients that cannot be read at face value."""

from reportgen.methods.coefficients.tables import FeatureTerms
from reportgen.plugin import NotApplicable, Observation, Report, check, record_statistic, rows
from reportgen.plugin.wording import listing, number, percent

SEVERE_VIF = 10
# From this share of its variance, a feature is an exact combination of others.
EXACT = 1 - 1e-9
SAMPLES = {"training": "training data", "reference": "reference data", "audited": "audited data"}
TOO_LARGE = "The model has too many terms."


@check(
    "separation",
    "Some coefficients have no finite estimate (separation)",
    section="coefficients",
    needs=("coefficients",),
    advice="Check whether these features reveal the outcome, or have a level with too few {rows}.",
    evidence="coefficients.terms",
)
def separation(report: Report) -> Observation | None:
    """Some terms of a linear model predict the outcome without error, for all the rows (perfect separation)
    or for some (quasi-perfect), such as a level with no events. The likelihood then has no maximum, and the
    size of those coefficients is set by the solver or the penalty. It is a caution, and a note where a
    penalty restrains a quasi-perfect separation."""
    facts = report.results["coefficients"].options
    names = [row["feature"] for row in rows(report, FeatureTerms) if row["separated"]]
    share = facts["separated_share"]
    if not names and share is None:
        raise NotApplicable(
            "It needs outcomes that vary, and a model of classes or with a log link."
            if facts["measured_on"]
            else TOO_LARGE
        )
    record_statistic("Features with separation", len(names), above=1, kind="count")
    if not names:
        return None
    cause = "the penalty" if facts["is_penalised"] else "where the solver stopped"
    labels, many = listing(map(report.label, names)), report.unit.many
    if share == 1:
        seen = (
            f"In the {SAMPLES[facts['measured_on']]}, the model’s terms predict every outcome without error "
            "(perfect separation). The size of every coefficient"
        )
    else:
        whom = (
            f"{percent(share, 1)} of the {many} in the {SAMPLES[facts['measured_on']]}"
            if share
            else f"some {many}"
        )
        seen = (
            f"The terms of {labels} predict the outcome without error for {whom} (quasi-perfect separation). "
            "The size of the coefficients concerned"
        )
    return Observation(
        "note" if facts["is_penalised"] and share != 1 else "caution",
        f"{seen} depends on {cause}, so no ratio, interval or p-value is given.",
        dict.fromkeys(names, "Separation leaves a coefficient of this feature without a finite estimate."),
    )


@check(
    "collinear_terms",
    "Severe multicollinearity",
    section="coefficients",
    needs=("coefficients",),
    about="explanation",
    advice="Read these features’ coefficients together, and not one by one.",
    evidence="coefficients.terms",
)
def collinear_terms(report: Report) -> Observation | None:
    """In a linear model, the other features explain 90% or more of a feature's terms, or of a combination
    of them. That is a variance inflation factor (VIF) of 10. A high VIF that comes only from a feature's own
    levels, powers or interactions is not counted."""
    if not report.results["coefficients"].options["measured_on"]:
        raise NotApplicable(TOO_LARGE)
    shares = {row["feature"]: row["explained"] or 0.0 for row in rows(report, FeatureTerms)}
    limit = 1 - 1 / SEVERE_VIF
    for name, share in shares.items():
        record_statistic(
            "Share explained by the other features",
            share,
            above=limit,
            kind="percent",
            subject=report.label(name),
        )
    if not (
        severe := sorted((name for name in shares if shares[name] >= limit), key=lambda name: -shares[name])
    ):
        return None

    def size(name: str) -> str:
        return "exactly" if shares[name] >= EXACT else f"with a VIF of {number(1 / (1 - shares[name]))}"

    message = (
        f"The terms of {listing(map(report.label, severe))} largely repeat those of other features "
        f"({report.label(severe[0])} does so {size(severe[0])}), so the data can hardly tell their separate "
        "effects apart."
    )
    return Observation("note", message, {name: f"It repeats other features {size(name)}." for name in severe})
