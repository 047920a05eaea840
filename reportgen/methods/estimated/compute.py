"""Performance on the rows without outcomes, from rows that have them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from reportgen.methods.estimated import FEWEST_ROWS, Options
from reportgen.methods.estimated.checks import MATERIAL_SCORE, material_change
from reportgen.methods.estimated.cohorts import cohorts
from reportgen.methods.estimated.expectation import Estimator, metric_names
from reportgen.methods.estimated.memorised import sign_of_fitting
from reportgen.methods.estimated.tables import Extrapolation, Score, Trial
from reportgen.methods.estimated.terms import Rows, input_names
from reportgen.plugin import Audit, Dataset, NotApplicable, Result, frames
from reportgen.stats.benchmarks.samples import draw, outcome_kinds
from reportgen.stats.benchmarks.training import FEWEST_EVENTS, one_quiet_thread
from reportgen.stats.estimates import change

FEWEST_TO_LEARN, FEWEST_CLUSTERS = 50, 10
MOST_CLASSES = 20
# A sample has at most this many rows times classes squared.
MOST_CELLS = 1_000_000
TRIAL_ROWS, FEWEST_NEWEST = 20_000, 200
# For each side of up to four comparisons with the rows that have outcomes.
TRIAL_TAIL = 0.0005
ADVICE = (
    " An estimate from it would flatter the model. Give a held-out sample as data.reference or, if it is "
    "one, set methods.backtest.development to held_out."
)


def compute(audit: Audit, options: Options) -> Result:
    data, reference, unit = audit.data, audit.reference, audit.config.unit
    if audit.is_trial:
        raise NotApplicable("A remedy does not reach the reference data's predictions.")
    usable = (data.weight > 0) & (True if data.exposure is None else data.exposure > 0)
    missing = usable if data.target is None else usable & np.isnan(data.target)
    has_reference = reference is not None and len(reference.labelled) > 0
    if missing.sum() < FEWEST_ROWS:
        reason = f"Fewer than {unit.count(FEWEST_ROWS)} lack an outcome, so there is nothing to estimate."
        result = Result(
            status="not_applicable", notes=[reason], options={"superseded": len(data.labelled) > 0}
        )
        if has_reference:
            result.options["cohorts"] = cohorts(audit, Rows.of(audit, data, np.flatnonzero(usable)), None, 0)
        return result
    if reference is None or not has_reference:
        raise NotApplicable("It needs reference data with outcomes.")
    if len(audit.model.classes) > MOST_CLASSES:
        raise NotApplicable(f"It cannot calibrate more than {MOST_CLASSES} classes.")
    if audit.config.data.exposure and data.exposure is None:
        raise NotApplicable("The audited data has no exposure.")
    with one_quiet_thread():
        basis, passed_over = _basis(audit, reference, options)
        # A column beside recorded scores may give the outcome away, unless the config lists it as an input.
        is_unlisted = audit.model.recorded and audit.model.classes and not audit.config.data.features
        estimator = Estimator(
            basis, [] if is_unlisted else input_names(audit, basis.data), audit.rng("estimated loss")
        )
        result = _estimates(audit, estimator, Rows.of(audit, data, np.flatnonzero(missing)), options)
        trials = [] if passed_over else list(_trials(audit, estimator))
        result.tables |= frames({Trial: [*trials, *_early_trial(audit, estimator, missing)]})
        everything = Rows.of(audit, data, np.flatnonzero(usable))
        result.options["cohorts"] = cohorts(audit, everything, estimator, _most_rows(audit, options))
    result.options["passed_over"] = passed_over
    return result


def seconds(audit: Audit, options: Options) -> float:
    reference, missing = audit.reference, len(audit.data) - len(audit.data.labelled)
    if reference is None or not len(reference.labelled) or missing < FEWEST_ROWS:
        return 0.0
    learnt = len(draw(audit, reference, options.reference_rows)[0])
    return 0.2 + 3e-5 * learnt + 1e-5 * min(missing, _most_rows(audit, options))


def _most_rows(audit: Audit, options: Options) -> int:
    if options.rows == "all":
        return len(audit.data)
    return min(options.rows, MOST_CELLS // max(len(audit.model.classes), 1) ** 2)


def _basis(audit: Audit, reference: Dataset, options: Options) -> tuple[Rows, str | None]:
    """The reference's rows or, with the reason against those, the audited rows that have outcomes."""
    is_held_out = getattr(audit.config.chosen_methods.get("backtest"), "development", None) == "held_out"
    reasons = []
    for data in (reference, audit.data):
        rows = Rows.of(audit, data, data.labelled) if audit.has_predictions(data) else None
        if lack := _lacking(audit, rows):
            reasons.append((f"The reference data has {lack}.", ""))
        elif rows and not (is_held_out and data is reference) and (sign := sign_of_fitting(audit, rows)):
            reasons.append(
                (f"The model seems to have been fitted on the reference data, since {sign}.", ADVICE)
            )
        else:
            positions, stands_for = draw(audit, data, options.reference_rows)
            drawn = Rows.of(audit, data, positions)
            weight = drawn.scored.weight * stands_for[np.searchsorted(positions, drawn.positions)]
            return replace(drawn, scored=replace(drawn.scored, weight=weight)), reasons[0][
                0
            ] if reasons else None
    raise NotApplicable("".join(reasons[0]))


def _lacking(audit: Audit, rows: Rows | None) -> str | None:
    """What makes these rows too few to learn from, to follow "has"."""
    unit = audit.config.unit
    if rows is None or len(rows) < FEWEST_TO_LEARN:
        return f"fewer than {unit.count(FEWEST_TO_LEARN)} with both an outcome and a prediction"
    kinds = np.bincount(outcome_kinds(audit, rows.scored.target))
    if (audit.model.classes or len(kinds) > 1) and len(rows) - kinds.max() < FEWEST_EVENTS:
        return f"fewer than {unit.count(FEWEST_EVENTS)} whose outcome is not the commonest one"
    is_narrow = rows.scored.cluster is not None and len(np.unique(rows.scored.cluster)) < FEWEST_CLUSTERS
    return f"fewer than {FEWEST_CLUSTERS} clusters" if is_narrow else None


def _estimates(audit: Audit, estimator: Estimator, waiting: Rows, options: Options) -> Result:
    sample, basis = waiting.sample(_most_rows(audit, options), audit.rng("estimated")), estimator.basis
    expected = estimator.expected(sample, metric_names(audit.model), len(waiting))
    whole = Rows.of(audit, basis.data, basis.data.labelled).scored
    scores = []
    for name, estimate in expected.items():
        measured = whole.measure(name)
        moved = change(measured, estimate.of_population())
        scores.append(
            Score(
                metric=name, estimated=estimate.metric(), reference=measured.metric(), estimated_change=moved
            )
        )
    outside: dict[str | None, np.ndarray] = {}
    for feature, beyond in estimator.terms.outside(sample, basis):
        outside[feature] = beyond | outside.get(feature, False)

    def share(beyond: np.ndarray) -> float:
        return float(np.average(beyond, weights=sample.scored.weight))

    beyond_range = [Extrapolation(feature=name, share=share(outside[name])) for name in outside]
    beyond_range = sorted((row for row in beyond_range if row["share"]), key=lambda row: -row["share"])
    facts = {
        "rows_without_outcomes": len(waiting),
        "rows_used": len(sample),
        "reference_rows_used": len(basis),
        "uses_inputs": bool(estimator.terms.encoding.inputs),
        "extrapolated_share": share(np.logical_or.reduce(list(outside.values()))),
    }
    notes = []
    if sample.scored.cluster is not None and basis.scored.cluster is None:
        notes.append(
            "The reference data has no clusters, so the intervals take a cluster's errors to be alike."
        )
    metrics = {row["metric"]: row["estimated"] for row in scores}
    return Result(metrics, frames({Score: scores, Extrapolation: beyond_range}), notes, facts)


def _trials(audit: Audit, estimator: Estimator) -> Iterator[Trial]:
    """The newest rows are tried by themselves too, since a long record would dilute a recent change."""
    data, names = audit.data, metric_names(audit.model)
    if len(data.labelled) < FEWEST_ROWS:
        return
    # The Brier score sees a change in the level of the outcomes, to which the ROC AUC is blind.
    names = [names[0], *["brier"] * ("brier" in names)]
    labelled = Rows.of(audit, data, data.labelled)
    parts = {False: labelled}
    if data.timestamp is not None and len(labelled) >= 2 * FEWEST_NEWEST:
        by_date = np.argsort(data.timestamp[labelled.positions].view(np.int64), kind="stable")
        dates = data.timestamp[labelled.positions]
        newest = np.flatnonzero(dates >= dates[by_date[-max(len(labelled) // 10, FEWEST_NEWEST)]])
        parts |= {True: labelled.take(newest)} if 0 < len(newest) < len(labelled) else {}
    for is_newest, part in parts.items():
        rows = part.sample(min(TRIAL_ROWS, _most_rows(audit, Options())), audit.rng("estimated trials"))
        for name, estimate in estimator.expected(rows, names, len(rows)).items():
            if np.isnan((measured := rows.scored.measure(name)).value):
                continue
            lower, upper = estimate.limits(TRIAL_TAIL)
            is_large = abs(measured.value - estimate.value) >= material_change(name, estimate.value)
            yield Trial(
                metric=name,
                newest=is_newest,
                early=False,
                count=len(rows),
                estimated=estimate.metric(),
                measured=measured.value,
                contradicts=bool(is_large and not lower <= measured.value <= upper),
            )


def _early_trial(audit: Audit, estimator: Estimator, missing: np.ndarray) -> Iterator[Trial]:
    """Outcomes that come early may favour one class, which leaves the ROC AUC of two classes as it is. But a
    class may also stand for "nothing yet". Its excess then belongs to the other, and dilutes the ROC AUC."""
    data, model, rng = audit.data, audit.model, audit.rng("estimated early")
    if data.early is None or data.excused is None or model.task != "binary" or model.gives_labels:
        return
    young = Rows.of(audit, data, np.flatnonzero(missing & (data.excused | ~np.isnan(data.early))))
    known = replace(young.scored, target=data.early[young.positions])
    known = known.take(np.flatnonzero(~np.isnan(known.target)))
    if len(known) < FEWEST_ROWS or min((known.target == each).sum() for each in (0, 1)) < FEWEST_EVENTS:
        return
    rows, measured = young.sample(TRIAL_ROWS, rng), known.measure("roc_auc")
    estimate = estimator.expected(rows, ["roc_auc"], len(young))["roc_auc"]
    due = np.average(
        estimator.fits["classes"].predict(estimator.terms.design(rows)[0])[:, 0], weights=rows.scored.weight
    )
    seen = np.average(known.observed[:, 0], weights=known.weight)
    least = 0.5 + (estimate.limits(TRIAL_TAIL)[0] - 0.5) * min(due / seen, (1 - due) / (1 - seen))
    if measured.limits(TRIAL_TAIL)[1] < least - MATERIAL_SCORE:
        yield Trial(
            metric="roc_auc",
            newest=False,
            early=True,
            count=len(known),
            estimated=estimate.metric(),
            measured=measured.value,
            contradicts=True,
        )
