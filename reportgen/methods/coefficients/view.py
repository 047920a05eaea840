"""The table of coefficients."""

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass

from reportgen.methods.coefficients.checks import SAMPLES
from reportgen.methods.coefficients.scorecard import view as scorecard
from reportgen.methods.coefficients.tables import FeatureTerms, Term
from reportgen.plugin import Cell, Column, Metric, NumberFormat, Report, Table, Text, rows
from reportgen.plugin.wording import listing, plural, quoted, value_text

MOST_PRINTED, MOST_ON_SCREEN = 40, 300
SIGNIFICANT = 0.05
# A slope is restated for more or less than one unit where it is outside these limits.
SMALLEST, LARGEST = 0.01, 5
MARKS = {"outcomes": "Sign against the outcomes", "raw_rates": "sign against the unadjusted outcomes"}
RATIOS = {"logit": "Odds ratio", "log": "Relativity", "multinomial logit": "Relative risk ratio"}


@dataclass(frozen=True)
class CoefficientsView:
    card: scorecard.ScorecardView | None
    terms: Table
    # For a model with more terms than are printed.
    more_terms: Table | None
    count: int
    features: int
    # What the terms add up to, such as "the log-odds of “default”".
    scale: str
    ratio: str | None
    sample: str | None
    # Labels of the features whose terms are together not significant. None without any test.
    insignificant: list[str] | None
    # Labels of those with a sign against the outcomes; and whether the diagnosis has that finding.
    reversed: list[str]
    is_diagnosed: bool
    has_raw_marks: bool
    # Labels of those in which every level has a term.
    without_base: list[str]
    has_collinear: bool
    has_steps: bool
    has_interactions: bool
    kinds: list[str]


def build(report: Report) -> CoefficientsView:
    facts = report.results["coefficients"].options
    terms, features = rows(report, Term), rows(report, FeatureTerms)

    def labels(chosen: list[Term]) -> list[str]:
        return list(dict.fromkeys(report.label(str(term["feature"])) for term in chosen))

    opposed = [term for term in terms if term["opposes"] == "outcomes"]
    diagnosed = (finding.subjects for finding in report.findings if finding.code == "wrong_sign")
    printed, tested = _leading(terms, MOST_PRINTED), [row for row in features if row["p_value"] is not None]
    levels = [
        term for term in terms if term["kind"] == "indicator" and not term["base"] and term["collinear"]
    ]
    return CoefficientsView(
        card=scorecard.build(report),
        terms=_table(report, printed),
        more_terms=_table(report, _leading(terms, MOST_ON_SCREEN)) if len(printed) < len(terms) else None,
        count=int(report.metrics["coefficients.term_count"].value or 0),
        features=len(features),
        scale=_scale(report),
        ratio=RATIOS.get(facts["link"]) if any(term["ratio"].value for term in terms) else None,
        sample=SAMPLES.get(facts["measured_on"]),
        insignificant=[report.label(row["feature"]) for row in tested if (row["p_value"] or 0) >= SIGNIFICANT]
        if tested and len(tested) == len(features)
        else None,
        reversed=labels(opposed),
        is_diagnosed=any(term["feature"] in subjects for subjects in diagnosed for term in opposed),
        has_raw_marks=any(term["opposes"] == "raw_rates" for term in printed),
        without_base=labels(levels),
        has_collinear=any(term["collinear"] for term in printed),
        has_steps=any(_step(report, term) != 1 for term in printed),
        has_interactions=any(term["feature"] and term["feature"] not in report.features for term in terms),
        kinds=sorted({term["kind"] for term in terms}),
    )


def _scale(report: Report) -> str:
    link, model = report.results["coefficients"].options["link"], report.model
    if model["task"] == "multiclass":
        if link == "multinomial logit":
            return f"each class’s log-odds against {quoted(report.class_name(model['outputs'][0]))}"
        return "each class’s score" + (
            "" if link == "identity" else f" (a {link} turns these into probabilities)"
        )
    what = "the prediction"
    if model["task"] == "binary":
        name = quoted(report.class_name(model["outputs"][0]))
        if link == "logit":
            return f"the log-odds of {name}"
        what = f"the score for {name}" if model["returns"] == "scores" else f"the probability of {name}"
    known = {"identity": what, "log": f"the logarithm of {what}", "log1p": f"the logarithm of 1 plus {what}"}
    return known.get(link, f"{what} on the {link} scale")


def _leading(terms: list[Term], most: int) -> list[Term]:
    """In the model's order: the terms that are marked, and those that move the predictions most."""

    def weight(position: int) -> tuple[bool, float]:
        term = terms[position]
        is_needed = (
            term["kind"] in ("intercept", "unlisted") or term["opposes"] == "outcomes" or term["separated"]
        )
        return is_needed, abs(term["estimate"].value or 0) * (term["spread"] or 0)

    return [
        terms[position] for position in sorted(sorted(range(len(terms)), key=weight, reverse=True)[:most])
    ]


def _step(report: Report, term: Term) -> float:
    """The number of units for which a slope is shown: 1, or a power of ten near its standard deviation."""
    size, spread = abs(term["estimate"].value or 0), term["spread"]
    if term["kind"] != "linear" or not spread or term["separated"]:
        return 1
    step = 10.0 ** math.floor(math.log10(spread))
    is_ratio = report.results["coefficients"].options["link"] in RATIOS
    return step if is_ratio and ((size < SMALLEST and step > 1) or (size > LARGEST and step < 0.1)) else 1


def _table(report: Report, terms: Sequence[Term]) -> Table:
    facts = report.results["coefficients"].options

    def ratio(term: Term) -> Cell:
        if (step := _step(report, term)) == 1:
            return Cell.of(term["ratio"])
        parts = [None if part is None else part * step for part in astuple(term["estimate"])]
        if any(abs(part or 0) > 20 for part in parts):
            return Cell.of(None)
        return Cell.of(Metric(*(None if part is None else math.exp(part) for part in parts)))

    has_ratio = any(term["ratio"].value for term in terms) or any(_step(report, term) != 1 for term in terms)
    return Table.of(
        terms,
        Column("Class", lambda term: report.class_name(term["output"]))
        if report.model["task"] == "multiclass"
        else None,
        Column("Term", lambda term: _label(report, term), ordered=True),
        Column("Coefficient", lambda term: _own_digits(term["estimate"])),
        Column(RATIOS[facts["link"]], lambda term: _own_digits(ratio(term).number)) if has_ratio else None,
        Column("p-value", lambda term: Cell.p_value(term["p_value"])) if facts["errors"] else None,
        Column("VIF", "vif", NumberFormat(decimals=1)) if any(term["vif"] for term in terms) else None,
        evidence=[
            f"coefficients.{name}"
            for name in ("terms", "term_count", "max_vif", "max_p_value", "rebuild_difference")
        ],
        row_evidence=lambda term: (
            f"coefficients.{name}.{term['feature']}" for name in ("terms", "vif", "p_value")
        ),
    )


def _own_digits(estimate: Metric | None) -> Cell:
    """Terms differ in their units, so each has the decimals that its own size calls for."""
    return Cell.of(estimate, format=NumberFormat())


def _label(report: Report, term: Term) -> list[Text]:
    feature, kind = term["feature"] or "", term["kind"]
    label, name = report.label(feature), term["term"]
    if kind == "intercept":
        name = "Intercept"
    elif kind == "indicator":
        name = f"{label}: {term['band']}"
    elif kind == "unlisted":
        name = f"{label or 'Other'}: {plural(term['columns'], 'term')}, not listed"
    elif kind == "linear":
        name = label
    elif feature and not report.results["coefficients"].options["has_own_terms"]:
        before, found, after = (
            name.rpartition(feature) if kind in ("log", "log1p") else name.partition(feature)
        )
        name = before + label + after if found else name
    asides = [f"against {term['base']}"] if term["base"] else []
    if (step := _step(report, term)) != 1:
        asides.append(f"ratio per {value_text(step)}")
    asides += ["separated"] * term["separated"] + [MARKS["raw_rates"]] * (term["opposes"] == "raw_rates")
    words = [Text(name + " †" * (kind == "other"))]
    if asides:
        words.append(Text(f"({listing(asides, 4)})", "muted"))
    if term["opposes"] == "outcomes":
        words.append(Text(MARKS["outcomes"], "strong", link=("finding-wrong_sign", "diagnosis.remedies")))
    return words
