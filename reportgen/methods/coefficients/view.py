"""The table of coefficients."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple, dataclass

from reportgen.methods.coefficients.checks import SAMPLES
from reportgen.methods.coefficients.scorecard import view as scorecard
from reportgen.methods.coefficients.tables import FeatureTerms, Term
from reportgen.plugin import Cell, Column, Metric, NumberFormat, Report, Table, Text, rows
from reportgen.plugin.wording import decimals_for, plural, quoted, value_text

MOST_PRINTED, MOST_ON_SCREEN = 40, 300
SIGNIFICANT = 0.05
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
    # Labels of the features whose terms are together not significant. None if that leaves some untested.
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
    diagnosed = (
        finding.subjects
        for finding in report.findings
        if finding.code == "wrong_sign" and finding.severity != "note"
    )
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
        or ([] if tested and len(tested) == len(features) else None),
        reversed=labels(opposed),
        is_diagnosed=any(term["feature"] in subjects for subjects in diagnosed for term in opposed),
        has_raw_marks=any(term["opposes"] == "raw_rates" for term in printed),
        without_base=labels(levels),
        has_collinear=any(term["collinear"] for term in printed),
        has_steps=any(_step(term) != 1 for term in printed),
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


def _step(term: Term) -> float:
    return 1 if term["separated"] else term["step"] or 1


def _table(report: Report, terms: Sequence[Term]) -> Table:
    facts = report.results["coefficients"].options
    has_ratio = any(term["ratio"].value or _step(term) != 1 for term in terms)
    # The terms of a spline cannot move alone, so the ratio of one has no meaning.
    transformed = Counter((term["feature"], term["output"]) for term in terms if term["kind"] == "other")

    def ratio(term: Term) -> Cell:
        is_basis = term["kind"] == "other" and transformed[term["feature"], term["output"]] > 1
        return Cell.of(None) if is_basis and term["feature"] in report.features else _ratio(term)

    return Table.of(
        terms,
        Column("Class", lambda term: report.class_name(term["output"]))
        if report.model["task"] == "multiclass"
        else None,
        Column("Term", lambda term: _label(report, term), ordered=True),
        Column("Coefficient", _coefficient),
        Column(RATIOS[facts["link"]], ratio) if has_ratio else None,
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


def _coefficient(term: Term) -> Cell:
    """Terms differ in their units, so each has the decimals that its own size calls for."""
    size = max(abs(term["estimate"].value or 0), term["std_error"] or 0)
    return Cell.of(term["estimate"], format=NumberFormat(decimals=min(max(decimals_for(size), 0), 15)))


def _ratio(term: Term) -> Cell:
    logs = [part * _step(term) for part in astuple(term["estimate"]) if part is not None]
    if (term["ratio"].value is None and _step(term) == 1) or max(map(abs, logs)) > 20:
        return Cell.of(None)
    ratios = [math.exp(part) for part in logs]
    decimals = max(decimals_for(min(ratios), 2), 3 if max(map(abs, logs)) < 0.05 else 2)
    return Cell.of(Metric(*ratios), format=NumberFormat(decimals=decimals))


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
    if (step := _step(term)) != 1:
        asides.append(f"ratio per {value_text(step)}")
    asides += ["separated"] * term["separated"] + [MARKS["raw_rates"]] * (term["opposes"] == "raw_rates")
    words = [Text(name + " †" * (kind == "other"))]
    if asides:
        words.append(Text(f"({'; '.join(asides)})", "muted"))
    if term["opposes"] == "outcomes":
        words.append(Text(MARKS["outcomes"], "strong", link=("diagnosis",)))
    return words
