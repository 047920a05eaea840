"""Findings about how the data has moved from the reference."""

from collections import Counter
from functools import partial

from reportgen.methods.drift import JOINT_AUC, LARGE_PSI, MODERATE_PSI, tables
from reportgen.methods.drift.scope import drift_check
from reportgen.methods.drift.tables import Feature, Output, Pair, Shift, has_shifted
from reportgen.plugin import (
    Inconclusive,
    NotApplicable,
    Observation,
    Report,
    measured,
    record_statistic,
    rows,
)
from reportgen.plugin.wording import fixed, listing, number, percent, shortened

# A sample that cannot rule out changes of these sizes cannot show that there is none.
GROSS_PSI, GROSS_RATIO, GROSS_SHARE, GROSS_AUC = 0.5, 2.0, 0.2, 0.7
NOTABLE_BLANKS = 0.02

MIX_ADVICE = (
    "This drift needs no change to the model. Compare its performance with that on a similar population."
)


def movement(row: Shift) -> str:
    before, after = number(row["reference_mean"]), number(row["current_mean"])
    known = None not in (row["reference_mean"], row["current_mean"])
    return f"PSI {fixed(row['psi'].value, 2)}" + (
        f"; mean from {before} to {after}" if known and before != after else ""
    )


def _cause(report: Report, metric: str) -> str:
    causes = {row["metric"]: row["counts"] for row in rows(report, tables.MetricCounts)}
    return causes.get(metric, "the config names no target column")


def rule_out_a_shift(report: Report, row: Shift, metric: str, what: str) -> None:
    """Raise Inconclusive unless a large shift would have shown."""
    if (psi := row["psi"]).value is None or psi.upper is None:
        raise Inconclusive(f"The drift of {what} could not be measured: {_cause(report, metric)}.")
    if psi.value >= LARGE_PSI or psi.upper >= GROSS_PSI:
        raise Inconclusive(
            f"There are too few {report.unit.many} to rule out large drift in {what}, whose PSI may be up to "
            f"{fixed(psi.upper, 2)}."
        )


def output_row(report: Report, subject: str) -> Output:
    for row in rows(report, Output):
        if row["subject"] == subject:
            return row
    raise NotApplicable(f"It cannot be measured, as {_cause(report, f'{subject}_psi')}.")


def compared_features(report: Report) -> list[Feature]:
    if not (features := rows(report, Feature)):
        raise NotApplicable("There are no features to compare.")
    return features


def more_blanks(row: Feature) -> bool:
    return row["missing_beyond_chance"] and row["missing_change"].lower >= NOTABLE_BLANKS


def has_new_levels(row: Feature) -> bool:
    """Whether they are more than rare levels bring by chance."""
    return (row["new_share"].lower or 0) >= 0.01 + 2 * (row["expected_new_share"] or 0)


def _heap(report: Report, row: Feature) -> float | None:
    heaps = rows(report, tables.Heap, optional=True)
    return next((heap["share"] for heap in heaps if heap["feature"] == row["feature"]), None)


def is_faulty(report: Report, row: Feature) -> bool:
    """Whether a feature has lost values, or has another's. A model can stay calibrated and still be worse."""
    return bool(row["stuck"] or row["swapped_with"] or more_blanks(row) or _heap(report, row))


def _fault_text(report: Report, row: Feature) -> str:
    """The fault in a feature's feed, if one shows, as a clause to follow its PSI."""
    if row["swapped_with"]:
        return f"; it seems swapped with {report.label(row['swapped_with'])}"
    if heap := _heap(report, row):
        return f"; stuck at one value for {percent(heap)} of {report.unit.many}"
    if row["stuck"] and row["current_missing"] > 0:
        return f"; missing for every {report.unit.one}"
    return "; stuck at one value" if row["stuck"] else ""


def is_harmless(report: Report, shifted: list[Feature]) -> bool:
    """Whether these shifts are a change of mix on which the model is measured to hold."""
    holds = any(row["holds"] for row in rows(report, tables.Performance, optional=True))
    return holds and bool(shifted) and not any(is_faulty(report, row) for row in shifted)


@drift_check(
    "prediction_drift",
    "Prediction drift",
    advice="Find out which features drifted, and check that decision thresholds are still suitable.",
    evidence="drift.output_distributions",
)
def prediction_drift(report: Report) -> Observation | None:
    """The predictions' PSI is 0.1 or more, and statistically significant. It is serious where the whole 95%
    confidence interval is 0.25 or more.

    It is only a note where features have drifted and the outcomes show that performance holds. It is also a
    note where no feature has drifted and the model is fitted closely to the reference data, since it then
    scores those rows unlike any others.
    """
    row = output_row(report, "prediction")
    record_statistic("PSI", row["psi"], above=MODERATE_PSI)
    if not has_shifted(row):
        rule_out_a_shift(report, row, "prediction_psi", "the predictions")
        return None
    message = f"The distribution of the predictions differs from the reference data ({movement(row)})"
    shifted = list(filter(has_shifted, rows(report, Feature)))
    if is_harmless(report, shifted):
        return Observation("note", f"{message}. The features have drifted too, and performance holds.")
    if not shifted and any(each["fitted"] for each in rows(report, tables.Performance, optional=True)):
        cause = "no feature has drifted. The likely cause is that the model is fitted closely to that data"
        return Observation("note", f"{message}, but {cause}.")
    return Observation("serious" if (row["psi"].lower or 0) >= LARGE_PSI else "caution", f"{message}.")


@drift_check(
    "feature_drift",
    "Feature drift",
    advice="Check the data feed. If the change is real, check that the model still performs on such {rows}.",
    evidence="drift.features",
    used_columns_only=True,
)
def feature_drift(report: Report) -> Observation | None:
    """A feature's PSI is 0.1 or more, and statistically significant after allowing for the number of
    features; or the feature is stuck at one value. Two features that have each other's distribution are named
    as swapped.

    It is serious where the whole 95% confidence interval is 0.25 or more, with two exceptions: the feature
    has under 5% of the measured importance; or the outcomes show that performance holds, and no feature is
    stuck, swapped or more often missing.
    """
    features = compared_features(report)
    for row in features:
        record_statistic("PSI", row["psi"], above=MODERATE_PSI, subject=report.label(row["feature"]))
    record_statistic(
        "Features stuck at one value", sum(row["stuck"] for row in features), above=1, kind="count"
    )
    if not (shifted := [row for row in features if has_shifted(row)]):
        for row in features:
            rule_out_a_shift(report, row, f"psi.{row['feature']}", report.label(row["feature"]))
        return None
    metrics = report.metrics

    def is_serious(row: Feature) -> bool:
        share = metrics.get(f"importance.share.{row['feature']}")
        # Shuffling a stuck feature changes nothing, however much the model depends on it.
        minor = not row["stuck"] and share is not None and share.value is not None and share.value < 0.05
        return (row["psi"].lower or 0) >= LARGE_PSI and not minor

    how = partial(_fault_text, report)
    shifted.sort(key=lambda row: not is_serious(row))
    names = listing(
        f"{report.label(row['feature'])} (PSI {fixed(row['psi'].value, 2)}{how(row)})" for row in shifted
    )
    subjects = {
        row["feature"]: f"It has drifted from the reference data ({movement(row)}{how(row)})."
        for row in shifted
    }
    only = shortened(report.label(shifted[0]["feature"]))
    title = f"Drift in {len(shifted):,} features" if shifted[1:] else f"Feature drift in {only}"
    if is_harmless(report, shifted):
        message = f"The population differs from the reference data in {names}, but performance holds."
        mitigation = "The outcomes show that performance holds despite the drift."
        return Observation("caution", message, subjects, title=title, mitigation=mitigation)
    message = f"There is statistically significant drift from the reference data in {names}."
    if any(omission.cause == "outcome" for omission in report.results["drift"].omissions):
        message += f" Some {report.unit.many} have no outcome, which could hide a loss of performance."
    return Observation("serious" if is_serious(shifted[0]) else "caution", message, subjects, title=title)


@drift_check(
    "joint_drift",
    "Multivariate drift",
    advice="Check how these columns are joined and sorted before they reach the model.",
    evidence="drift.pairs",
)
def joint_drift(report: Report) -> Observation | None:
    """Among the features that have not drifted individually, a pair's association has changed by a PSI of
    0.1, or a classifier tells held-out rows of the two samples apart with a ROC AUC of 0.6. Either must be
    statistically significant, after allowing for the search. A faulty join is a typical cause."""
    auc = measured(report, "drift.joint_auc", f"It cannot be measured: {_cause(report, 'joint_auc')}.")
    record_statistic("ROC AUC of a domain classifier", auc, above=JOINT_AUC)
    for row in rows(report, Pair):
        both = f"{report.label(row['feature_1'])} and {report.label(row['feature_2'])}"
        record_statistic("PSI of a pair of features", row["psi"], above=MODERATE_PSI, subject=both)
    pairs, carriers = [row for row in rows(report, Pair) if has_shifted(row)], rows(report, tables.Carrier)
    if not pairs and not carriers:
        if auc.upper >= GROSS_AUC or auc.value >= JOINT_AUC:
            raise Inconclusive(f"There are too few {report.unit.many} to rule out multivariate drift.")
        return None
    if not pairs:
        names = [row["feature"] for row in carriers]
        message = (
            f"Individually, {listing(map(report.label, names))} show little drift, but together they let a "
            f"classifier separate the audited from the reference data (ROC AUC {fixed(auc.value, 2)}, where "
            "0.5 is chance)."
        )
        return Observation("caution", message, dict.fromkeys(names, "It helps to tell the samples apart."))

    def moved(row: Pair) -> str:
        was, now = fixed(row["reference_association"], 2), fixed(row["current_association"], 2)
        size = (
            f"Cramér’s V {was} in the reference data and {now} now"
            if was != now
            else f"PSI {fixed(row['psi'].value, 2)}"
        )
        first, second = report.label(row["feature_1"]), report.label(row["feature_2"])
        return f"The association between {first} and {second} has changed ({size})"

    involved = Counter(name for row in pairs for name in (row["feature_1"], row["feature_2"]))
    subjects = {
        name: next(f"{moved(row)}." for row in pairs if name in (row["feature_1"], row["feature_2"]))
        for name, _ in involved.most_common()
    }
    (commonest, times), *_ = involved.most_common()
    more = f" Of {len(pairs)} such pairs, {times} include {report.label(commonest)}." if times > 1 else ""
    return Observation(
        "caution", f"{moved(pairs[0])}, although neither has drifted individually.{more}", subjects
    )
