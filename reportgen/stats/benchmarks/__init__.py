"""Standard models, fitted on labelled rows, to set beside the audited model. It imports nothing heavy."""

from typing import Literal

Benchmark = Literal["linear", "booster"]
