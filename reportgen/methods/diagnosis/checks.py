"""Findings about one feature's effect, and about outcomes that are unrelated to the features."""

import math
from collections.abc import Callable
from dataclasses import astuple
from functools import partial
from itertools import combinations

from reportgen.methods.diagnosis import GRAVE_GAIN, MATERIAL_GAIN, SURELY_LESS
from reportgen.methods.diagnosis.tables import Direction, Effect, Fault, FaultCode, Gain, Suspect
from reportgen.plugin import (
    Inconclusive,
    NotApplicable,
    Observation,
    Report,
    Severity,
    check,
    record_statistic,
    rows,
)
from reportgen.plugin.wording import fixed, listing, number, percent, percentile, quoted

# A wrong shape is serious only from this gain beyond a recalibration, as every simple model has some.
GRAVE_SHAPE = 0.25
# A nearly perfect model has little loss to share out, so such a gain must also be this share of a constant's.
GRAVE_OVERALL = 0.02
# With fewer rows than this that lack the commonest outcome, even a gross fault could go unseen.
FEWEST_OUTCOMES = 50
# A band of under this share of the rows is less readily quoted.
QUOTED_SHARE = 0.05
NOTABLE_BLANKS = 0.05
COUNTED: dict[FaultCode, str] = {
    "input_ignored": "Predictive features ignored",
    "wrong_sign": "Effects with the wrong sign",
    "misspecified_effect": "Misspecified effects",
}

diagnosis_check = partial(
    check,
    section="diagnosis",
    needs=("diagnosis",),
    evidence="diagnosis.effects",
    advice="Check how this feature is prepared for the model, in training and in production.",
)


@diagnosis_check("input_ignored", "The model ignores a predictive feature")
def input_ignored(report: Report) -> Observation | None:
    """The outcomes depend significantly on a feature, yet no prediction changes when it is permuted; for
    recorded predictions, its effect on them is under 15% of that on the outcomes. It is a caution where
    correcting the effect removes 3% of the loss that a recalibration leaves, or gives a fifth of the
    corrected model's lead over the naive baseline. It is serious where that removes significantly more than
    10%, and a note from 1%."""

    def sentence(name: str) -> str:
        low, high = _contrast(report, name, _gap)
        use = (
            "The recorded predictions hardly change" if report.model["recorded"] else "No prediction changes"
        )
        return (
            f"{use} with {report.label(name)}. Yet {_where(report, low, high)}, the outcomes show "
            f"{_effect_text(report, high, _outcomes(high) - _outcomes(low))}, other features being equal."
        )

    return _observation(
        report,
        "input_ignored",
        GRAVE_GAIN,
        {name: sentence(name) for name in _named(report, "input_ignored")},
    )


@diagnosis_check("wrong_sign", "A feature’s effect has the wrong sign")
def wrong_sign(report: Report) -> Observation | None:
    """After adjusting for the other features, the outcomes move significantly against the model's effect of
    a feature. That is a caution, and is serious where correcting the effect removes significantly more than
    10% of the loss that a recalibration leaves. An effect that opposes only the unadjusted outcomes is a
    note, since a correlated feature can explain that. It is a caution where the adjusted outcomes do not
    support the effect either, or where it distorts the reason codes for adverse decisions."""
    subjects = {name: _comparison(report, name, _opposition) for name in _named(report, "wrong_sign")}
    if subjects:
        return _observation(report, "wrong_sign", GRAVE_GAIN, subjects)
    raw = [row for row in rows(report, Direction) if row["opposes"] == "raw_rates"]
    if not raw:
        return _observation(report, "wrong_sign", GRAVE_GAIN, {})
    record_statistic("Effects against unadjusted rates", len(raw), above=1, kind="count")
    raw.sort(key=lambda row: not _is_unsupported(row))
    subjects = {row["feature"]: _against_raw_rates(report, row) for row in raw}
    severity: Severity = "caution" if _is_unsupported(raw[0]) else "note"
    title = "A feature’s effect opposes the unadjusted outcomes"
    return Observation(severity, _message(report, subjects), subjects, title=title)


@diagnosis_check("misspecified_effect", "A feature’s effect is misspecified")
def misspecified_effect(report: Report) -> Observation | None:
    """A feature's effect has the wrong size or shape. Correcting it removes 3% of the loss that a
    recalibration leaves, or gives a fifth of the corrected model's lead over the naive baseline; and the
    lower limit of that gain is 1%, or a third of its estimate. It is serious where the correction removes
    significantly more than 25%."""
    others = {row["feature"] for row in rows(report, Fault) if row["code"] != "misspecified_effect"}
    for row in rows(report, Gain):
        if row["remedy"] == "feature" and row["feature"] in set(report.features) - others:
            label = report.label(str(row["feature"]))
            record_statistic(
                "Loss reduction after recalibration",
                row["further"],
                above=MATERIAL_GAIN,
                kind="percent",
                subject=label,
            )
    subjects = {name: _comparison(report, name, _gap) for name in _named(report, "misspecified_effect")}
    return _observation(report, "misspecified_effect", GRAVE_SHAPE, subjects)


@diagnosis_check(
    "suspect_outcomes",
    "Possibly mislabelled outcomes",
    evidence="diagnosis.suspect_bands",
    advice="Check how the outcomes of these {rows} were recorded and joined.",
)
def suspect_outcomes(report: Report) -> Observation | None:
    """In a segment of one or two columns, confirmed on held-out rows, the calibration slope is near 0 and
    significantly under three quarters of that in the other rows; and no feature predicts the outcomes there.
    The search covers the features, `data.timestamp` and the columns that the config names, such as
    `methods.segments.columns`. It is serious where the segment has a fifth of the rows. All the rows are
    suspect where the features predict the outcomes in the reference data, and neither they nor the model
    predict the audited outcomes."""
    if not (found := rows(report, Suspect)):
        _require_evidence(report)
        return None
    (row,), many = found, report.unit.many
    if row["segment"] is None:
        return Observation(
            "serious",
            "The features predict the outcomes in the reference data, but neither they nor the model predict "
            f"the outcomes of the audited {many} (calibration slope {fixed(row['slope'].value, 2)}), as when "
            f"outcomes are joined to the wrong {many}.",
        )
    if elsewhere := row["slope_elsewhere"].value:
        record_statistic(
            "Slope relative to the rest", (row["slope"].value or 0) / elsewhere, below=SURELY_LESS
        )
    message = (
        f"Where {row['segment']} ({percent(row['share'])} of {many}), the outcomes are unrelated to the "
        f"predictions: the calibration slope is {fixed(row['slope'].value, 2)}, against "
        f"{fixed(row['slope_elsewhere'].value, 2)} elsewhere. No feature predicts the outcomes there, as "
        f"when they are joined to the wrong {many}."
    )
    subjects = dict.fromkeys(filter(None, (row["feature"], row["feature_2"])), message)
    return Observation("serious" if row["share"] >= 0.2 else "caution", message, subjects)


def _named(report: Report, code: FaultCode) -> list[str]:
    """The inputs with this fault. One whose gain is small is named only if there is no other."""
    faults = [row for row in rows(report, Fault) if row["code"] == code]
    return [row["feature"] for row in [row for row in faults if row["large"]] or faults]


def _require_evidence(report: Report) -> None:
    if not any(row["feature"] for row in rows(report, Gain)):
        raise NotApplicable("No feature varies.")
    if report.results["diagnosis"].options["informative_rows"] < FEWEST_OUTCOMES:
        raise Inconclusive("There are too few outcomes to show even a large fault.")


def _observation(
    report: Report, code: FaultCode, grave: float, subjects: dict[str, str]
) -> Observation | None:
    record_statistic(COUNTED[code], len(subjects), above=1, kind="count")
    if not subjects:
        _require_evidence(report)
        return None
    gains = (
        row["further"]
        for row in rows(report, Gain)
        if row["remedy"] == "feature" and row["feature"] in subjects
    )
    is_large = any(row["large"] for row in rows(report, Fault) if row["feature"] in subjects)
    severity: Severity = "caution" if is_large or code == "wrong_sign" else "note"
    surely = max(gain.lower or 0 for gain in gains)
    if (
        is_large
        and surely >= grave
        and surely * report.results["diagnosis"].options["unexplained"] >= GRAVE_OVERALL
    ):
        severity = "serious"
    return Observation(severity, _message(report, subjects), subjects)


def _message(report: Report, subjects: dict[str, str]) -> str:
    first, *others = subjects
    message = subjects[first]
    if others:
        message += f" The same applies to {listing(map(report.label, others))}."
    for omission in report.results["diagnosis"].omissions:
        if omission.cause == "outcome" and omission.rows >= NOTABLE_BLANKS * omission.total:
            message += (
                f" This leaves out {report.unit.count(omission.rows)} with no outcome, which could change "
                "the result."
            )
    return message


def _outcomes(row: Effect) -> float:
    return row["outcomes"].value or 0.0


def _contrast(report: Report, name: str, size: Callable[[Effect, Effect], float]) -> tuple[Effect, Effect]:
    """The two bands of one output that best show the fault, by their `size`. A far larger band comes
    first."""
    bands = [row for row in rows(report, Effect) if row["feature"] == name]
    pairs = [pair for pair in combinations(bands, 2) if pair[0]["output"] == pair[1]["output"]]
    first, second = max(
        pairs, key=lambda pair: size(*pair) * min(pair[0]["share"], pair[1]["share"], QUOTED_SHARE)
    )
    return (second, first) if second["share"] > 1.5 * first["share"] else (first, second)


def _gap(first: Effect, second: Effect) -> float:
    return abs(_outcomes(second) - _outcomes(first) - (second["model"] - first["model"]))


def _opposition(first: Effect, second: Effect) -> float:
    return (first["model"] - second["model"]) * (_outcomes(second) - _outcomes(first))


def _raw_opposition(first: Effect, second: Effect) -> float:
    return (first["model"] - second["model"]) * (second["raw"] - first["raw"])


def _where(report: Report, base: Effect, band: Effect) -> str:
    return (
        f"where {report.label(band['feature'])} is {band['band']} ({percent(band['share'])} of "
        f"{report.unit.many}), compared with {base['band']}"
    )


def _effect_text(report: Report, band: Effect, difference: float) -> str:
    """Such as "an odds ratio of 4.1 for “default”", or "a difference of −2.5"."""
    link, size = report.results["diagnosis"].options["link"], _effect_size(report, difference)
    if report.model["task"] == "multiclass":
        return f"a ratio of {size} in the relative odds of {quoted(report.class_name(band['output']))}"
    if link == "logit":
        return f"an odds ratio of {size} for {quoted(report.class_name(band['output']))}"
    return f"a relativity of {size}" if link == "log" else f"a difference of {size}"


def _effect_size(report: Report, difference: float) -> str:
    if report.results["diagnosis"].options["link"] == "identity":
        return number(difference, 2, signed=True)
    return number(math.exp(min(difference, 700)), 2)


def _model_effect(report: Report, base: Effect, band: Effect) -> str:
    effect = _effect_text(report, band, band["model"] - base["model"])
    return f"W{_where(report, base, band)[1:]}, the model has {effect}"


def _comparison(report: Report, name: str, size: Callable[[Effect, Effect], float]) -> str:
    base, band = _contrast(report, name, size)
    seen = _effect_size(report, _outcomes(band) - _outcomes(base))
    return f"{_model_effect(report, base, band)}, but the outcomes show {seen}, other features being equal."


def _is_unsupported(row: Direction) -> bool:
    """Whether the outcomes rule out the model's effect at its own size, and allow that there is none."""
    value, lower, upper = (part or 0 for part in astuple(row["multiple"]))
    # Twice the 95% margin allows for the number of inputs.
    return lower <= 0 and value + 2 * (upper - value) < 1


def _against_raw_rates(report: Report, row: Direction) -> str:
    base, band = _contrast(report, row["feature"], _raw_opposition)
    if report.model["task"] == "regression":
        quantile = report.model["quantile"]
        what = "the mean outcome" if quantile is None else f"the outcomes’ {percentile(quantile)}"
        seen = f"{what} is {number(band['observed'])} against {number(base['observed'])}"
    else:
        seen = f"{percent(band['observed'], 1)} are {quoted(report.class_name(band['output']))}, against "
        seen += percent(base["observed"], 1)
    if (row["multiple"].lower or 0) > 0:
        verdict = "After adjusting for the other features, the outcomes agree with the model."
    elif _is_unsupported(row):
        verdict = "Even after adjusting for the other features, the outcomes do not support the effect."
    else:
        verdict = "After adjusting for the other features, the sign is uncertain."
    return (
        f"{_model_effect(report, base, band)}, but {seen}. The effect opposes only these unadjusted figures, "
        f"which a correlated feature can explain. {verdict}"
    )
