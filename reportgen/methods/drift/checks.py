"""Findings about how the data has moved from the reference."""

from collections import Counter
from functools import partial

from reportgen.methods.drift import JOINT_AUC, LARGE_PSI, MODERATE_PSI, RATE_RATIO, tables
from reportgen.methods.drift.scope import drift_check
from reportgen.methods.drift.tables import Feature, Output, Pair, Rate, Shift, has_shifted
from reportgen.plugin import (
    Inconclusive,
    Metric,
    NotApplicable,
    Observation,
    Report,
    measured,
    record_statistic,
    rows,
)
from reportgen.plugin.wording import fixed, listing, number, percent, quoted, shortened

# A sample that cannot rule out changes of these sizes cannot show that there is none.
GROSS_PSI, GROSS_RATIO, GROSS_SHARE, GROSS_AUC = 0.5, 2.0, 0.2, 0.7
NOTABLE_BLANKS = 0.02

MIX_ADVICE = (
    "This drift needs no change to the model. Compare its performance with that on a similar population."
)


def _movement(row: Shift) -> str:
    before, after = number(row["reference_mean"]), number(row["current_mean"])
    known = None not in (row["reference_mean"], row["current_mean"])
    return f"PSI {fixed(row['psi'].value, 2)}" + (
        f"; mean from {before} to {after}" if known and before != after else ""
    )


def _cause(report: Report, metric: str) -> str:
    causes = {row["metric"]: row["counts"] for row in rows(report, tables.MetricCounts)}
    return causes.get(metric, "the config names no target column")


def _rule_out_a_shift(report: Report, row: Shift, metric: str, what: str) -> None:
    """Raise Inconclusive unless a large shift would have shown."""
    if (psi := row["psi"]).value is None or psi.upper is None:
        raise Inconclusive(f"The drift of {what} could not be measured: {_cause(report, metric)}.")
    if psi.value >= LARGE_PSI or psi.upper >= GROSS_PSI:
        raise Inconclusive(
            f"There are too few {report.unit.many} to rule out large drift in {what}, whose PSI may be up to "
            f"{fixed(psi.upper, 2)}."
        )


def _output(report: Report, subject: str) -> Output:
    for row in rows(report, Output):
        if row["subject"] == subject:
            return row
    raise NotApplicable(f"It cannot be measured, as {_cause(report, f'{subject}_psi')}.")


def _features(report: Report) -> list[Feature]:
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
    row = _output(report, "prediction")
    record_statistic("PSI", row["psi"], above=MODERATE_PSI)
    if not has_shifted(row):
        _rule_out_a_shift(report, row, "prediction_psi", "the predictions")
        return None
    message = f"The distribution of the predictions differs from the reference data ({_movement(row)})"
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
    features = _features(report)
    for row in features:
        record_statistic("PSI", row["psi"], above=MODERATE_PSI, subject=report.label(row["feature"]))
    record_statistic(
        "Features stuck at one value", sum(row["stuck"] for row in features), above=1, kind="count"
    )
    if not (shifted := [row for row in features if has_shifted(row)]):
        for row in features:
            _rule_out_a_shift(report, row, f"psi.{row['feature']}", report.label(row["feature"]))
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
        row["feature"]: f"It has drifted from the reference data ({_movement(row)}{how(row)})."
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


def _factor(rate: Rate) -> float:
    """The higher of the two samples' rates over the lower."""
    lower, higher = sorted((rate["reference"], rate["current"]))
    return higher / lower if lower else float("inf")


def _level_follows(report: Report, moved: set[str]) -> bool:
    """Whether it does so for each output whose rate has moved; with none, for the one that moved most."""
    levels = sorted(rows(report, tables.Level, optional=True), key=lambda row: -abs(row["shift"]))
    judged = [row for row in levels if row["output"] in moved] or levels[:1]
    return bool(judged) and all(row["follows"] for row in judged)


@drift_check(
    "target_drift",
    "Target drift",
    advice="Check that the target is defined as before, and that the model is still calibrated.",
    evidence="drift.rates",
    of_outcomes=True,
)
def target_drift(report: Report) -> Observation | None:
    """A class's share, or the mean of a target that is never negative, has changed by a factor of 1.25; or
    the target's PSI is 0.1 or more. Either must be statistically significant. With an exposure, only the rate
    is judged.

    It is only a note where the mean prediction is shown to have moved with the outcomes.
    """
    row, rates = _output(report, "target"), rows(report, Rate)
    by_rate_alone = bool(report.config["data"]["exposure"] and rates)
    for rate in rates:
        record_statistic(
            "Outcome rate ÷ reference rate", rate["ratio"], above=RATE_RATIO, below=1 / RATE_RATIO
        )
    if undefined := sum(rate["ratio"].value is None and rate["beyond_chance"] for rate in rates):
        record_statistic("Outcomes absent from one sample", undefined, above=1, kind="count")
    if not by_rate_alone:
        record_statistic("PSI", row["psi"], above=MODERATE_PSI)
    if moved := [rate for rate in rates if rate["beyond_chance"] and _factor(rate) >= RATE_RATIO]:
        most = max(moved, key=_factor)
        regression = report.model["task"] == "regression"
        was, now = (
            number(rate) if regression else percent(rate, 1) for rate in (most["reference"], most["current"])
        )
        what = "The outcome rate" if by_rate_alone else "The mean outcome"
        what = what if regression else f"The share of {quoted(report.class_name(most['output']))}"
        times = "" if most["ratio"].value is None else f", {fixed(most['ratio'].value, 2)} times as much"
        message = f"{what} went from {was} in the reference data to {now}{times}."
    elif has_shifted(row) and not by_rate_alone:
        message = f"The distribution of the target differs from the reference data ({_movement(row)})."
    else:
        if not by_rate_alone:
            _rule_out_a_shift(report, row, "target_psi", "the target")
        # Of many classes, the rarest seldom have the rows; two are both to be judged.
        for rate in sorted(rates, key=lambda rate: -rate["reference"])[:2]:
            lower, upper = rate["ratio"].lower or 0, rate["ratio"].upper or float("inf")
            if lower <= 1 / GROSS_RATIO or upper >= GROSS_RATIO:
                raise Inconclusive(
                    "There are too few outcomes to rule out that a rate has doubled or halved."
                )
        return None
    subjects = {report.config["data"]["target"] or "target": message}
    if _level_follows(report, {rate["output"] for rate in moved}):
        return Observation("note", f"{message} The predictions have moved with the outcomes.", subjects)
    return Observation("caution", message, subjects)


@drift_check(
    "missing_drift",
    "The share of missing values has changed",
    advice="Find out what changed in the data feed, and how the model treats a missing value.",
    evidence="drift.features",
    used_columns_only=True,
)
def missing_drift(report: Report) -> Observation | None:
    """A feature's share of missing values has changed by 2 percentage points or more, over its whole 95%
    confidence interval, and the change is statistically significant."""
    features = sorted(_features(report), key=lambda row: -abs(row["missing_change"].value))
    largest = features[0]["missing_change"]
    record_statistic(
        "Absolute change in share missing",
        largest if largest.value >= 0 else Metric(-largest.value, -largest.upper, -largest.lower),
        above=NOTABLE_BLANKS,
        kind="points",
        subject=report.label(features[0]["feature"]) if largest.value else "",
    )
    moved = {
        row["feature"]: f"from {percent(row['reference_missing'], 1)} to {percent(row['current_missing'], 1)}"
        for row in features
        if row["missing_beyond_chance"]
        and max(row["missing_change"].lower, -row["missing_change"].upper) >= NOTABLE_BLANKS
    }
    if not moved:
        if any(
            max(-row["missing_change"].lower, row["missing_change"].upper) >= GROSS_SHARE for row in features
        ):
            raise Inconclusive(
                f"There are too few {report.unit.many} to rule out a change of 20 percentage points."
            )
        return None
    names = listing((f"{text} in {report.label(name)}" for name, text in moved.items()), most=3)
    subjects = {name: f"Its share of missing values went {text}." for name, text in moved.items()}
    return Observation("caution", f"The share of missing values went {names}.", subjects)


@drift_check(
    "new_levels",
    "New categories have appeared",
    advice="Check whether the categories are really new, or existing categories spelt another way.",
    evidence="drift.features",
    used_columns_only=True,
)
def new_levels(report: Report) -> Observation | None:
    """A feature has categories that the reference data lacks.

    It is a note. It is a caution where the whole 95% confidence interval of their share is 1 percentage point
    above twice the share that rare categories would give by chance.
    """
    if not (categories := [row for row in _features(report) if row["kind"] != "numeric"]):
        raise NotApplicable("No feature is categorical.")
    new = sorted(
        (row for row in categories if row["new_levels"]), key=lambda row: -(row["new_share"].value or 0)
    )
    record_statistic("New categories", sum(row["new_levels"] for row in new), above=1, kind="count")
    if not new:
        return None
    notable = list(filter(has_new_levels, new))
    levels = rows(report, tables.NewLevel)

    def share(row: Feature) -> str:
        examples = [quoted(level["level"]) for level in levels if level["feature"] == row["feature"]][:2]
        return f"{percent(row['new_share'].value, 1)} of {report.unit.many}" + (
            f", such as {listing(examples)}" if examples else ""
        )

    names = listing((f"{report.label(row['feature'])} ({share(row)})" for row in notable or new), most=3)
    subjects = {
        row["feature"]: f"Categories that the reference data lacks cover {share(row)}." for row in new
    }
    message = f"Categories that the reference data lacks appear in {names}."
    return Observation("caution" if notable else "note", message, subjects)
