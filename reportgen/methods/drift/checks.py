"""Findings about how the data has moved from the reference."""

from collections import Counter

from reportgen.methods.drift import JOINT_AUC, LARGE_PSI, has_shifted, rate_has_moved
from reportgen.methods.drift.tables import (
    Carrier,
    Feature,
    MetricCounts,
    NewLevel,
    Output,
    Pair,
    Rate,
    Sample,
    Shift,
)
from reportgen.plugin import Inconclusive, NotApplicable, Observation, Report, check, measured, rows
from reportgen.plugin.wording import fixed, listing, number, percent, quoted

NEEDS = ("drift",)
# A sample that cannot rule out changes of these sizes cannot show that there is none.
GROSS_PSI, GROSS_RATIO, GROSS_SHARE, GROSS_AUC = 0.5, 2.0, 0.2, 0.7


def _movement(row: Shift) -> str:
    before, after = number(row["reference_mean"]), number(row["current_mean"])
    known = None not in (row["reference_mean"], row["current_mean"])
    return f"PSI {fixed(row['psi'], 2)}" + (
        f"; mean from {before} to {after}" if known and before != after else ""
    )


def _cause(report: Report, metric: str) -> str:
    causes = {row["metric"]: row["counts"] for row in rows(report, MetricCounts)}
    return causes.get(metric, "the config names no target column")


def _rule_out_a_shift(report: Report, row: Shift, metric: str, what: str) -> None:
    """Raise Inconclusive unless a large shift would have shown."""
    if row["psi"] is None or row["psi_upper"] is None:
        raise Inconclusive(f"The drift of {what} could not be measured: {_cause(report, metric)}.")
    if row["psi"] >= LARGE_PSI or row["psi_upper"] >= GROSS_PSI:
        raise Inconclusive(
            f"The rows are too few to rule out a large shift in {what}, whose PSI may be up to "
            f"{fixed(row['psi_upper'], 2)}."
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


@check(
    "prediction_drift",
    "The predictions have shifted",
    section="drift",
    needs=NEEDS,
    advice="Find which inputs moved, and check that decisions and cut-offs still suit.",
    evidence="drift.output_distributions",
    causes=("suspect_values", "feature_drift", "joint_drift", "missing_drift", "overfit"),
)
def prediction_drift(report: Report) -> Observation | None:
    """The predictions' PSI is 0.1 or more, beyond chance. Serious where it is surely 0.25 or more.

    Only a note where no input has shifted and the model fits the reference far better, since a model that
    has learnt its training rows by heart scores them unlike any others.
    """
    if not has_shifted(row := _output(report, "prediction")):
        _rule_out_a_shift(report, row, "prediction_psi", "the predictions")
        return None
    message = f"The model’s predictions are spread differently than on the reference data ({_movement(row)})"
    before, after = (sample["loss"] for sample in rows(report, Sample))
    learnt_by_heart = before is not None and after is not None and before < 2 / 3 * after
    if learnt_by_heart and not any(map(has_shifted, rows(report, Feature))):
        cause = "no input has shifted: the likely cause is that the model was fitted closely to those rows"
        return Observation("note", f"{message}, but {cause}.")
    return Observation("serious" if (row["psi_lower"] or 0) >= LARGE_PSI else "caution", f"{message}.")


@check(
    "feature_drift",
    "Inputs have shifted",
    section="drift",
    needs=NEEDS,
    advice="Check the feed; if the change is real, check that the model still works on such rows.",
    evidence="drift.features",
    causes=("suspect_values",),
    used_columns_only=True,
)
def feature_drift(report: Report) -> Observation | None:
    """A feature's PSI is 0.1 or more, and beyond chance after allowing for the number of features; or it is
    stuck at one value. Two features that have each other's distribution are named as swapped.

    Serious where it is surely 0.25 or more, unless the feature has under 5% of the measured importance.
    """
    features = _features(report)
    if not (shifted := [row for row in features if has_shifted(row)]):
        for row in features:
            _rule_out_a_shift(report, row, f"psi.{row['feature']}", report.label(row["feature"]))
        return None
    metrics = report.metrics

    def is_grave(row: Feature) -> bool:
        share = metrics.get(f"importance.share.{row['feature']}")
        # Shuffling a stuck feature changes nothing, however much the model leans on it.
        minor = not row["stuck"] and share is not None and share.value is not None and share.value < 0.05
        return (row["psi_lower"] or 0) >= LARGE_PSI and not minor

    def how(row: Feature) -> str:
        if row["swapped_with"]:
            return f"; it seems swapped with {report.label(row['swapped_with'])}"
        return "; stuck at one value" if row["stuck"] else ""

    shifted.sort(key=lambda row: not is_grave(row))
    names = listing(
        f"{report.label(row['feature'])} (PSI {fixed(row['psi'], 2)}{how(row)})" for row in shifted
    )
    subjects = {
        row["feature"]: f"It has shifted from the reference data ({_movement(row)}{how(row)})."
        for row in shifted
    }
    message = f"The data differs from the reference in {names}, by more than chance can explain."
    return Observation("serious" if is_grave(shifted[0]) else "caution", message, subjects)


@check(
    "joint_drift",
    "Inputs no longer go together as they did",
    section="drift",
    needs=NEEDS,
    advice="Check how these columns are joined and sorted on their way to the model.",
    evidence="drift.pairs",
)
def joint_drift(report: Report) -> Observation | None:
    """Among the features that each look as before, a pair's association has moved by a PSI of 0.1, or a
    held-out classifier tells the samples apart with a ROC AUC of 0.6; either beyond chance, after allowing
    for the search. A bad join does this."""
    auc = measured(report, "drift.joint_auc", f"It cannot be measured: {_cause(report, 'joint_auc')}.")
    pairs, carriers = [row for row in rows(report, Pair) if has_shifted(row)], rows(report, Carrier)
    if not pairs and not carriers:
        if auc.upper >= GROSS_AUC or auc.value >= JOINT_AUC:
            raise Inconclusive(
                "The rows are too few to rule out that a classifier can tell the samples apart."
            )
        return None
    if not pairs:
        names = [row["feature"] for row in carriers]
        message = (
            f"No one of {listing(map(report.label, names))} has shifted much, yet together they tell audited "
            f"rows from reference rows (ROC AUC {fixed(auc.value, 2)}, where 0.5 is a guess)."
        )
        return Observation("caution", message, dict.fromkeys(names, "It helps to tell the samples apart."))

    def moved(row: Pair) -> str:
        was, now = fixed(row["reference_association"], 2), fixed(row["current_association"], 2)
        size = (
            f"association {was} in the reference and {now} now"
            if was != now
            else f"PSI {fixed(row['psi'], 2)}"
        )
        first, second = report.label(row["feature_1"]), report.label(row["feature_2"])
        return f"{first} and {second} go together differently ({size})"

    involved = Counter(name for row in pairs for name in (row["feature_1"], row["feature_2"]))
    subjects = {
        name: next(f"{moved(row)}." for row in pairs if name in (row["feature_1"], row["feature_2"]))
        for name, _ in involved.most_common()
    }
    (commonest, times), *_ = involved.most_common()
    more = f" Of {len(pairs)} such pairs, {times} include {report.label(commonest)}." if times > 1 else ""
    return Observation("caution", f"Each looks as before, but {moved(pairs[0])}.{more}", subjects)


@check(
    "target_drift",
    "The outcomes have shifted",
    section="drift",
    needs=NEEDS,
    advice="Check that the outcome is defined as before, and that the model’s level has followed it.",
    evidence="drift.rates",
    causes=("suspect_values", "blank_targets"),
)
def target_drift(report: Report) -> Observation | None:
    """Beyond chance, a class's share or the mean of a target that is never negative has changed by a factor
    of 1.25, or the target's PSI is 0.1 or more. With an exposure, only the rate is judged."""
    row, rates = _output(report, "target"), rows(report, Rate)
    by_rate_alone = bool(report.config["data"].get("exposure") and rates)
    if moved := [rate for rate in rates if rate_has_moved(rate)]:
        most = min(
            moved, key=lambda of: min(of["reference"], of["current"]) / max(of["reference"], of["current"])
        )
        regression = report.model["task"] == "regression"
        was, now = (
            number(rate) if regression else percent(rate, 1) for rate in (most["reference"], most["current"])
        )
        what = "The outcome’s rate" if by_rate_alone else "The mean outcome"
        what = what if regression else f"The share of {quoted(report.class_name(most['output']))}"
        times = "" if most["ratio"] is None else f", {fixed(most['ratio'], 2)} times as much"
        message = f"{what} went from {was} in the reference data to {now}{times}."
    elif has_shifted(row) and not by_rate_alone:
        message = f"The true outcomes are spread differently than in the reference data ({_movement(row)})."
    else:
        if not by_rate_alone:
            _rule_out_a_shift(report, row, "target_psi", "the outcomes")
        # Of many classes, the rarest seldom have the rows; two are both to be judged.
        for rate in sorted(rates, key=lambda of: -of["reference"])[:2]:
            lower, upper = rate["ratio_lower"] or 0, rate["ratio_upper"] or float("inf")
            if lower <= 1 / GROSS_RATIO or upper >= GROSS_RATIO:
                raise Inconclusive("The outcomes are too few to rule out that a rate has doubled or halved.")
        return None
    return Observation("caution", message, {report.config["data"].get("target") or "target": message})


@check(
    "missing_drift",
    "The share of missing values has changed",
    section="drift",
    needs=NEEDS,
    advice="Find out what changed in the feed, and how the model treats a blank.",
    evidence="drift.features",
    used_columns_only=True,
)
def missing_drift(report: Report) -> Observation | None:
    """A feature's share of missing values has surely moved by 2 percentage points, and beyond chance."""
    features = sorted(_features(report), key=lambda row: -abs(row["missing_change"]))
    moved = {
        row["feature"]: f"from {percent(row['reference_missing'], 1)} to {percent(row['current_missing'], 1)}"
        for row in features
        if row["missing_beyond_chance"]
        and max(row["missing_change_lower"], -row["missing_change_upper"]) >= 0.02
    }
    if not moved:
        if any(
            max(-row["missing_change_lower"], row["missing_change_upper"]) >= GROSS_SHARE for row in features
        ):
            raise Inconclusive("The rows are too few to rule out a change of 20 percentage points.")
        return None
    names = listing((f"{text} in {report.label(name)}" for name, text in moved.items()), most=3)
    subjects = {name: f"Its share of missing values went {text}." for name, text in moved.items()}
    return Observation("caution", f"The share of missing values went {names}.", subjects)


@check(
    "new_levels",
    "New levels have appeared",
    section="drift",
    needs=NEEDS,
    advice="Check whether they are new kinds of case, or old ones spelt another way.",
    evidence="drift.features",
    used_columns_only=True,
    repeats="unseen_levels",
)
def new_levels(report: Report) -> Observation | None:
    """A feature has levels that the reference lacks.

    A note or, where their share is surely 1 point above twice what rare levels bring by chance, a caution.
    """
    if not (categories := [row for row in _features(report) if row["kind"] != "numeric"]):
        raise NotApplicable("Every feature is a number, and has no levels.")
    new = sorted((row for row in categories if row["new_levels"]), key=lambda row: -(row["new_share"] or 0))
    if not new:
        return None
    grave = [
        row for row in new if (row["new_share_lower"] or 0) >= 0.01 + 2 * (row["expected_new_share"] or 0)
    ]
    levels = rows(report, NewLevel)

    def share(row: Feature) -> str:
        examples = [quoted(level["level"]) for level in levels if level["feature"] == row["feature"]][:2]
        return f"{percent(row['new_share'], 1)} of rows" + (
            f", such as {listing(examples)}" if examples else ""
        )

    names = listing((f"{report.label(row['feature'])} ({share(row)})" for row in grave or new), most=3)
    subjects = {row["feature"]: f"Levels that the reference lacks cover {share(row)}." for row in new}
    message = f"Levels that the reference data lacks appear in {names}."
    return Observation("caution" if grave else "note", message, subjects)
