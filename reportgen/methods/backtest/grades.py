"""Each grade's test and traffic light; the grades' order, concentration and stability."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import betainc

from reportgen.methods.backtest import AMBER, FEWEST_EVENTS, FEWEST_ROWS, RED
from reportgen.methods.backtest.grading import graded, score_ranges
from reportgen.methods.backtest.materiality import GRAVE_EXCESS, SCALE_EXCESS, is_underestimated
from reportgen.methods.backtest.sample import Sample
from reportgen.methods.backtest.tables import Grade
from reportgen.plugin import ANONYMOUS_ROWS, Metric, Result, frames
from reportgen.plugin.wording import plural
from reportgen.stats.bands import MISSING, Bands, in_order
from reportgen.stats.estimates import Estimate
from reportgen.stats.experience import ActualOverExpected
from reportgen.stats.extremes import STRICT_TAIL
from reportgen.stats.histogram import Histogram, psi
from reportgen.stats.intervals import design_effect, effective_rows, newcombe
from reportgen.stats.result_builder import ResultBuilder
from reportgen.stats.scores import Scored

# A grade is out of order if its observed rate is at least this many times that of a riskier one.
REVERSAL = 1.2


def by_grade(sample: Sample, result: ResultBuilder) -> None:
    if (bands := sample.grades) is None:
        return
    audit, everyone, order = sample.audit, sample.everyone, bands.names[:-1]
    if sample.scored is not None:
        result.options["bad_class"] = sample.model.classes[audit.adverse_class()]
    shares = bands.totals(everyone.weight) / everyone.weight.sum()
    counts = f"{plural(len(order), 'grade')} of {sample.unit.count(len(everyone))}"
    result.add("grade_concentration", _concentration(everyone, bands), counts)
    earlier = np.full(len(shares), np.nan)
    if audit.reference is not None and (before := graded(audit, sample.options, audit.reference)) is not None:
        reference, codes = audit.reference, in_order(before, order).codes
        then = Histogram.of(codes, reference.weight, len(shares), reference.cluster)
        now = Histogram.of(bands.codes, everyone.weight, len(shares), everyone.cluster)
        earlier = then.shares
        result.add("grade_psi", psi(then, now), counts)
    tests = _tests(sample, replace(bands, codes=bands.codes[sample.labelled]), result)
    if tests and not (sample.options.master_scale or sample.model.gives_probabilities):
        result.notes.append("Scores are not probabilities, so the grades need a master_scale to be tested.")
    stated = audit.config.data.levels.get(str(sample.options.grade)) or sample.options.master_scale
    is_column = isinstance(sample.options.grade, str)
    # A light that is not green stands, since the one grade may be real.
    if is_column and stated and all(test.get("light", "green") == "green" for test in tests.values()):
        _withhold_if_stuck(bands.totals()[:-1], result)
    scores = [] if is_column else score_ranges(sample.model, sample.options)
    # A grade that only the data names is shown only if it has enough rows.
    fewest, table = sample.fewest if is_column and not stated else 0, []
    for at, (name, size) in enumerate(zip(bands.names, bands.totals(), strict=True)):
        if size >= fewest and (size or name != MISSING):
            row = {"grade": name, "rows": size, "share": shares[at], "reference_share": earlier[at]}
            row |= {"count": 0, "blanks_explain": False} | tests.get(name, {})
            table.append(row | {"scores": scores[at]} if at < len(scores) else row)
    result.tables |= frames({Grade: table})


def _withhold_if_stuck(sizes: np.ndarray, result: ResultBuilder) -> None:
    """A column of several grades is stuck if it holds only one, in too many rows for that to be chance."""
    if len(sizes) > 1 and sizes.max() == sizes.sum() >= FEWEST_ROWS:
        cause = f"only one of the {len(sizes)} grades occurs, so the column may be stuck"
        for name in ("red_grades", "amber_grades", "grade_p_value", "master_scale_ratio"):
            if name in result.metrics:
                result.add(name, Metric(None), cause)
        result.notes.insert(0, f"The grades are not judged: {cause}.")


def jeffreys(rows: float, events: float, probability: float) -> float:
    """P(Beta(events + ½, rows − events + ½) ≤ probability), which is small where that is too low."""
    return float(betainc(events + 0.5, rows - events + 0.5, probability))


def _concentration(everyone: Scored, bands: Bands) -> Metric:
    """The Herfindahl index of the rows that have a grade."""
    has_grade = bands.codes < len(bands.names) - 1
    shares = bands.totals(everyone.weight * has_grade) / (everyone.weight @ has_grade or 1)
    index = everyone.mean(shares[bands.codes], "unit", among=has_grade)
    # A row moves the index through its own grade's share, and again as one of the rows averaged.
    return replace(index, influence=2 * index.influence).metric()


def _tests(sample: Sample, bands: Bands, result: ResultBuilder) -> dict[str, dict[str, Any]]:
    """The columns that need outcomes, for each grade that has some. Events are rows of the adverse class."""
    if (scored := sample.scored) is None:
        return {}
    adverse = sample.audit.adverse_class()
    members, happened = bands.members(), scored.target == adverse
    rates = {name: scored.take(rows).share(happened[rows]) for name, rows in members.items()}
    tests: dict[str, dict[str, Any]] = {
        name: {"count": len(rows), "actual": scored.weight[rows] @ happened[rows]}
        | {"observed": rates[name].metric()}
        for name, rows in members.items()
    }
    counts = f"{plural(len(members), 'grade')} with {plural(happened.sum(), 'event')}"
    risk, experience = scored.score(adverse), sample.on_master_scale
    if experience is not None:
        risk = experience.expected
        result.add("master_scale_ratio", experience.overall().metric(), counts)
    elif scored.has_expectations:
        experience = scored.class_experience(adverse)
    if experience is not None:
        totals = dict(zip(bands.names, experience.by(bands.codes, len(bands.names)), strict=True))
        for name, total in totals.items():
            if total.count:
                weight, predicted = scored.weight[members[name]], total.expected / total.weight
                tests[name] |= total.cells() | {"predicted": predicted}
                # One event among a handful of rows would turn any safe grade red.
                if total.count >= ANONYMOUS_ROWS or happened[members[name]].sum() > 1:
                    tests[name] |= _test(rates[name], weight, predicted, len(members))
        _weigh_blank_outcomes(sample, totals, tests, result)
    if tested := [test for test in tests.values() if "light" in test]:
        too_few = risk.sum() < FEWEST_EVENTS
        for light in ("red", "amber"):
            lit = sum(test["light"] == light for test in tested)
            result.add(f"{light}_grades", Metric(lit, lit, len(tested)) if too_few else Metric(lit), counts)
        result.add("grade_p_value", Metric(min(test["adjusted_p_value"] for test in tested)), counts)
    ranked = _safest_first(bands, risk, happened)
    above = _reversals({name: rates[name] for name in ranked})
    result.add("grade_reversals", Metric(len(above) if len(ranked) > 1 else None), counts)
    return {
        name: test | {"above": above.get(name)}
        if test["count"] >= sample.fewest
        else {"count": test["count"]}
        for name, test in tests.items()
    }


def _safest_first(bands: Bands, risk: np.ndarray, happened: np.ndarray) -> list[str]:
    """The grades may start with the riskiest. Where the predictions do not say, the outcomes do."""
    ranked = [name for name in bands.members() if name != MISSING]
    if len(ranked) < 2:
        return ranked
    known = bands.codes < len(bands.names) - 1
    falls = np.cov(bands.codes[known], (risk if np.ptp(risk[known]) else happened)[known])[0, 1] < 0
    return ranked[::-1] if falls else ranked


def _weigh_blank_outcomes(
    sample: Sample, totals: dict[str, ActualOverExpected], tests: dict[str, dict[str, Any]], result: Result
) -> None:
    """Mark each grade, and the master scale, whose excess of events could be due to blank outcomes."""
    assert sample.grades is not None
    scale = sample.on_master_scale
    blanks = sample.blanks(sample.model.classes[sample.audit.adverse_class()], by_scale=scale is not None)
    codes = sample.grades.codes[sample.positions.searchsorted(blanks.rows)]
    for code, (name, total) in enumerate(totals.items()):
        if is_underestimated(tests.get(name, {})) and blanks.take(codes == code).could_explain(total):
            tests[name]["blanks_explain"], result.options["blanks_displace"] = True, "caution"
    if (
        scale is not None
        and (least := scale.overall().limits()[0]) > SCALE_EXCESS
        and blanks.could_explain(scale.overall())
    ):
        severity = "serious" if least > GRAVE_EXCESS else "caution"
        result.options |= {"blanks_explain_scale": True, "blanks_displace": severity}


def _test(rate: Estimate, weight: np.ndarray, predicted: float, grades: int) -> dict[str, Any]:
    """Jeffreys' test as supervisors ask for it, and the exact test on which a finding may rest."""
    rows = rate.rows_giving(float(rate.influence @ rate.influence)) or effective_rows(weight)
    independent = rows / design_effect(rate.influence, rate.cluster)
    events = rate.value * independent
    p_value = jeffreys(independent, events, predicted)
    exact = betainc(events, independent - events + 1, predicted) if events > 0 else 1.0
    # In a small, safe grade the p-value is low even with no event at all.
    excess = rate.value > predicted
    light = "red" if excess and p_value < RED else "amber" if excess and p_value < AMBER else "green"
    adjusted = min(grades * float(exact), 1.0)
    return {"p_value": p_value, "adjusted_p_value": adjusted, "light": light}


def _reversals(rates: dict[str, Estimate]) -> dict[str, str]:
    """Each grade that surely has more events than a riskier one, with that one. The safest comes first."""
    if len(rates) < 2:
        return {}
    names, tail = list(rates), STRICT_TAIL / (len(rates) - 1)
    values, lower, upper = np.array([(rate.value, *rate.limits(tail)) for rate in rates.values()]).T
    _, least, _ = newcombe((values, lower, upper), (values[:, None], lower[:, None], upper[:, None]))
    least = np.triu(least * (values[:, None] >= REVERSAL * values), 1)
    return {name: names[row.argmax()] for name, row in zip(names, least, strict=True) if row.max() > 0}
