"""From a linear model to its table of terms."""

import numpy as np
import pandas as pd

from reportgen.methods.coefficients import Options
from reportgen.methods.coefficients.card import Card
from reportgen.methods.coefficients.readers import read
from reportgen.methods.coefficients.reading import Reading
from reportgen.methods.coefficients.tables import Term
from reportgen.plugin import Audit, Metric, NotApplicable, Result, frames


def compute(audit: Audit, options: Options) -> Result:
    reading = read(audit.model)
    if reading is None or audit.model.task != "binary":
        raise NotApplicable("It is for a model that is linear on its link scale.")
    terms = [
        Term(term=name, feature=None, estimate=Metric(float(value)), p_value=None, vif=None)
        for name, value in zip(reading.names, reading.coefficients[:, 0], strict=True)
    ]
    result = Result(tables=frames({Term: terms}))
    return _with_scorecard(result, audit, options, _card(audit, reading))


def _with_scorecard(result: Result, audit: Audit, options: Options, card: Card) -> Result:
    return result


def _card(audit: Audit, reading: Reading) -> Card:
    sign = 1 if audit.model.positive else -1

    def other_effects(rows: pd.DataFrame) -> pd.DataFrame:
        design = reading.design(rows)
        design = design.toarray() if hasattr(design, "toarray") else np.asarray(design, dtype=float)
        return pd.DataFrame({" × ".join(rows): sign * design @ reading.coefficients[:, 0]})

    intercept = 0.0 if reading.intercept is None else float(reading.intercept[0])
    return reading.amend(Card([], sign * intercept, "logit", other_effects))
