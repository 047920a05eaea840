"""From a linear model to its proven table of terms."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from reportgen.methods.coefficients import Options
from reportgen.methods.coefficients.inference import MOST_TERMS, Inference, infer
from reportgen.methods.coefficients.linear import Linear, understood
from reportgen.methods.coefficients.listing import coding_rows, feature_rows, term_rows
from reportgen.methods.coefficients.proof import is_self_contained, rebuilt
from reportgen.methods.coefficients.readers import read
from reportgen.methods.coefficients.refits import opposed_signs
from reportgen.methods.coefficients.scorecard.compute import with_scorecard
from reportgen.methods.coefficients.tables import Code, FeatureTerms, Opposes, Term
from reportgen.plugin import Audit, Metric, NotApplicable, Result, frames


def compute(audit: Audit, options: Options) -> Result:
    linear = audit.shared("coefficients", lambda: _linear(audit), inputs_only=True)
    inference, signs = infer(audit, linear), _signs(audit, linear)
    terms, coding = list(term_rows(audit, linear, inference, signs or {})), list(coding_rows(linear))
    features = list(feature_rows(audit, linear, inference))
    difference, borrowed = _proof(linear, terms, coding)
    result = Result(
        {"rebuild_difference": Metric(difference), **_metrics(linear, inference, features)},
        frames({Term: terms, Code: coding, FeatureTerms: features}),
        options=_facts(linear, inference) | {"terms_from_model": borrowed, "signs_tested": signs is not None},
    )
    if linear.coefficients.shape[1] > 1:
        return result
    return with_scorecard(result, audit, options.points, linear.card())


def _linear(audit: Audit) -> Linear:
    # A library may warn of its fit again when it is asked for the covariance.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        reading = None if audit.model.gives_labels else read(audit.model)
    if reading is None:
        raise NotApplicable("It is for a linear model whose coefficients can be read.")
    return understood(audit, reading)


def _signs(audit: Audit, linear: Linear) -> dict[int, Opposes] | None:
    """Where the diagnosis finds the effect of a single term reversed, that term is marked too."""
    if linear.design.width > MOST_TERMS:
        return None
    # The outcomes may have been filled in since the sample was drawn.
    signs = opposed_signs(audit, replace(linear, sample=audit.data.take(linear.positions)))
    diagnosis = audit.results.get("diagnosis")
    if signs is not None and diagnosis is not None and "faults" in diagnosis.tables:
        faults = diagnosis.tables["faults"]
        for name in faults.loc[faults["code"] == "wrong_sign", "feature"]:
            if len(columns := linear.groups.get((name,), [])) == 1:
                signs[columns[0]] = "outcomes"
    return signs


def _proof(linear: Linear, terms: list[Term], coding: list[Code]) -> tuple[float, int]:
    """The largest difference of the rebuilt predictions, and the number of terms, such as splines, whose
    values had to be taken from the model's own preprocessing."""
    coded = {code["term"] for code in coding}
    contained = [term for term in terms if is_self_contained(term, coded)]
    outputs = list(dict.fromkeys(term["output"] for term in terms))
    names = {term["term"] for term in contained}
    borrowed = np.flatnonzero(linear.is_term & [name not in names for name in linear.names])
    slopes = linear.estimates[1 + borrowed] / linear.scales[borrowed, None]
    rest = linear.design.matrix[: len(linear.sample)][:, borrowed] @ slopes - linear.shifts[borrowed] @ slopes
    predictor = rebuilt(contained, coding, outputs, linear.sample) + rest
    return linear.comparison.verified(linear.link, predictor), len(borrowed)


def _metrics(linear: Linear, inference: Inference, features: list[FeatureTerms]) -> dict[str, Metric]:
    """A largest value is unknown if any of its parts is."""
    p_values = {row["feature"]: row["p_value"] for row in features}
    vif = np.full(linear.design.width, np.nan) if inference.vif is None else inference.vif
    largest = {
        name: np.max([vif[own].max() for inputs, own in linear.groups.items() if name in inputs])
        for name in p_values
    }
    return {
        "term_count": Metric(int(linear.is_term.sum())),
        "max_vif": Metric(vif[linear.is_term].max(initial=1)),
        "max_p_value": Metric(np.array(list(p_values.values()), dtype=float).max() if p_values else None),
        **{f"vif.{name}": Metric(value) for name, value in largest.items()},
        **{f"p_value.{name}": Metric(value) for name, value in p_values.items()},
    }


def _facts(linear: Linear, inference: Inference) -> dict[str, Any]:
    return {
        "link": linear.link,
        "rows_proven": len(linear.sample),
        "has_offset": bool(linear.comparison.offset.any()),
        "errors": inference.covariance and inference.covariance.source,
        "no_errors": inference.no_errors,
        "is_penalised": linear.reading.is_penalised,
        "selects": linear.reading.selects,
        "has_own_terms": linear.reading.has_own_terms,
        "measured_on": inference.sample,
        "separated_share": inference.separated_share,
    }
