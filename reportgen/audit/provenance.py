"""What a run was made from."""

import hashlib
import json
import platform
from datetime import UTC, date, datetime
from functools import cache
from importlib.metadata import version
from typing import Any

from reportgen.audit.context import Audit
from reportgen.models.probe import probe

LIBRARIES = ("reportgen", "numpy", "pandas", "scipy", "scikit-learn", "numba", "matplotlib", "weasyprint")
_NO_ENGINE = {"way": "recorded", "reason": "The predictions were read from the data, and no model was run."}
_NOT_STARTED = {"way": "none", "reason": "The run ended before the model returned any prediction."}


def describe_run(audit: Audit, as_of: date) -> dict[str, Any]:
    """The provenance as far as it is known before the model is called. The archive adds the run's id."""
    houses = audit.config.origin.house_digests()
    config = json.dumps(audit.config.resolved(), sort_keys=True) + "".join(file["sha256"] for file in houses)
    model, challenger = audit.model, audit.challenger and audit.challenger[0]
    outcomes = audit.data.source.get("outcomes")
    return {
        "created": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        "as_of": as_of.isoformat(),
        "model_sha256": model.description["sha256"],
        **({"challenger_sha256": challenger.description["sha256"]} if challenger else {}),
        "data_sha256": audit.data.source["sha256"],
        "reference_sha256": None if audit.reference is None else audit.reference.source["sha256"],
        "config_sha256": hashlib.sha256(config.encode()).hexdigest(),
        "extends": houses,
        **({"outcomes_sha256": outcomes["sha256"]} if outcomes else {}),
        "seed": audit.config.seed,
        "engine": _NO_ENGINE if model.recorded else _NOT_STARTED,
        "versions": {"python": platform.python_version()} | _library_versions(),
        "methods": list(audit.config.registry.methods),
        "plugins": list(audit.config.registry.plugins),
        "seconds": {},
    }


@cache
def _library_versions() -> dict[str, str]:
    return {name: version(name) for name in LIBRARIES}


def describe_calls(audit: Audit) -> dict[str, Any]:
    """The rest of the provenance, for which the model is called."""
    model = audit.model
    probed = {"probe": probe(model, audit.data.frame)}
    return probed | ({} if model.recorded else {"engine": audit.engine.describe()})
