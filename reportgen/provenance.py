"""What a run was made from."""

import hashlib
import json
import platform
from datetime import UTC, date, datetime
from importlib.metadata import version
from typing import Any

from reportgen.methods.audit import Audit

LIBRARIES = ("reportgen", "numpy", "pandas", "scipy", "scikit-learn", "numba", "matplotlib", "weasyprint")


def describe_run(audit: Audit, as_of: date, seconds: dict[str, float]) -> dict[str, Any]:
    """The provenance, but for the run's id, which the archive gives."""
    config = json.dumps(audit.config.resolved(), sort_keys=True).encode()
    return {
        "created": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        "as_of": as_of.isoformat(),
        "model_sha256": audit.model.description["sha256"],
        "data_sha256": audit.data.source["sha256"],
        "reference_sha256": None if audit.reference is None else audit.reference.source["sha256"],
        "config_sha256": hashlib.sha256(config).hexdigest(),
        "seed": audit.config.seed,
        "engine": audit.engine.describe(),
        "versions": {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES},
        "seconds": dict(seconds),
    }
