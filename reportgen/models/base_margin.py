"""Settling whether an XGBoost model was fitted with the exposure as its base margin."""

from reportgen.assumptions import Assumption, Value
from reportgen.models.loading import Loaded
from reportgen.models.readings import Evidence, Interpretation, Question, answer

# The readings differ by one factor in every row, so only the level tells them apart. A real model may be off
# by a factor of two or three, and must not be excused because the other reading then happens to fit.
_USED_WITHIN, _RULED_OUT_BEYOND = 1.5, 4.0


def base_margin(loaded: Loaded, evidence: Evidence) -> Assumption | None:
    """None unless it is an XGBoost model with a log link and an exposure."""
    whose, stated = loaded.key, loaded.source.base_margin
    if (intercept := loaded.description.get("base_score")) is None:
        return None
    key, subject = f"{whose}.base_margin", f"The {whose}’s treatment of exposure"
    readings: dict[Value, Interpretation] = {
        False: Interpretation("as fitted on rates", lambda rows: rows.predicted),
        True: Interpretation(
            "as fitted with the exposure as the base margin", lambda rows: rows.predicted / intercept
        ),
    }
    if stated is not None:
        basis = f"{key} is {str(stated).lower()}, so the predictions are treated {readings[stated].words}."
        return Assumption(key, subject, stated, "stated", basis)
    if intercept == 1:
        basis = f"The {whose}’s base score is 1, so its rates are the same with a base margin as without."
        return Assumption(key, subject, False, "proven", basis)
    question = Question(
        key,
        subject,
        readings,
        f"The XGBoost {whose} does not record whether the exposure’s logarithm was its base margin.",
        f"Set {key} to true if it was, or to false if the {whose} was fitted on rates. If the base margin "
        f"was anything else, name its column in {whose}.offset.",
        used_within=_USED_WITHIN,
        ruled_out_beyond=_RULED_OUT_BEYOND,
    )
    return answer(question, evidence)
