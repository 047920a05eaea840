"""The columns of the tables. A missing number reads as None."""

from typing import Annotated, Literal, TypedDict

from reportgen.plugin import Metric, table

RemedyName = Literal["level", "recalibration", "feature", "segment"]
FaultCode = Literal["input_ignored", "wrong_sign", "misspecified_effect"]


@table("diagnosis.remedies")
class Gain(TypedDict):
    """A correction of the predictions, and the share of the held-out loss that it removes.

    A correction for a feature or a segment includes a recalibration, and `further` is the share that it
    removes of the loss which a recalibration alone leaves. The date in `data.timestamp` counts as a feature.
    """

    remedy: RemedyName
    feature: str | None
    gain: Annotated[Metric, "lower", "upper"]
    further: Metric
    # For a segment: its conditions in words, the column of a second condition, and its share of the rows.
    segment: str | None
    feature_2: str | None
    share: float | None


@table("diagnosis.corrections")
class Coefficient(TypedDict):
    """A term of a correction with a significant gain. Take the prediction for a unit of any exposure, raise
    it to the result's `options.floor`, and put it on the scale of `options.link`; for several classes, that
    is each log-probability less their mean. The corrected prediction on that scale is `shift + slope *
    prediction`.

    `shift` and `slope` are each the sum of the row that has no `value`, and of the row for the input's own
    level, or for its segment. A blank takes the row "missing", and a rare level "(other levels)". For a
    number or a date, interpolate linearly between the rows by `knot`, and keep the outermost value beyond
    them. A date's knots are days since 1970.
    """

    remedy: RemedyName
    feature: str | None
    output: str
    value: str | None
    knot: float | None
    shift: float
    slope: float


@table("diagnosis.faults")
class Fault(TypedDict):
    """A feature whose effect is significantly wrong, also once those in the rows above are corrected."""

    feature: str
    code: FaultCode
    # Whether its gain is large enough to matter.
    large: bool
    # Whether it accounts for the model's other errors: no rescaling of the rest of the model is then needed.
    sufficient: bool


@table("diagnosis.directions")
class Direction(TypedDict):
    """A feature whose effect in the model runs against the outcomes, or against their raw rates alone.

    `multiple` is the factor by which the outcomes would scale the model's effect, after allowing for the
    other inputs. It is 1 where the effect is right, and negative where it has the wrong sign.
    """

    feature: str
    opposes: Literal["outcomes", "raw_rates"]
    multiple: Metric


@table("diagnosis.effects")
class Effect(TypedDict):
    """A band of a feature that a finding names. Effects are on the link scale, and average 0 over the rows.

    `model` is the input's effect on the predictions; `outcomes`, its effect on the outcomes after allowing
    for the rest of the model; `raw`, its effect with nothing allowed for. `observed` and `predicted` are the
    band's own outcome and mean prediction, for a unit of any exposure.
    """

    feature: str
    output: str
    band: str
    count: int
    share: float
    model: float
    outcomes: Metric
    raw: float
    observed: float
    predicted: float | None


@table("diagnosis.suspects")
class Suspect(TypedDict):
    """Rows whose outcomes follow neither the predictions nor the features: a segment, or else all the rows.

    The slopes are those of the outcomes on the predictions, inside the segment and outside it. `gain` is the
    share by which the mean loss falls without the segment's rows.
    """

    segment: str | None
    feature: str | None
    feature_2: str | None
    share: float
    slope: Metric
    slope_elsewhere: Metric
    gain: Metric


@table("diagnosis.suspect_bands")
class SuspectBand(TypedDict):
    """A band of the predictions, inside or outside the suspect segment: its mean prediction and its
    outcome."""

    output: str
    inside: bool
    count: int
    predicted: float
    observed: Metric
