"""From a config to the numbers: open the inputs, check what names them, and run each method."""

import logging
from dataclasses import replace
from datetime import date
from importlib import import_module
from typing import Any

import pandas as pd

from reportgen.catalogue.declaration import MethodOptions
from reportgen.config.schema import Config
from reportgen.engine import Engine
from reportgen.errors import NotApplicable
from reportgen.methods import profile
from reportgen.methods.audit import Audit
from reportgen.models.quiet import each_warning_once
from reportgen.preflight import checked_inputs
from reportgen.progress import Progress
from reportgen.provenance import describe_run
from reportgen.results import Report, Result

logger = logging.getLogger(__name__)


@each_warning_once()
def evaluate(
    config: Config, progress: Progress, *, as_of: date, model: Any = None, data: pd.DataFrame | None = None
) -> Report:
    """Every method's results, not yet reviewed or stored."""
    with progress.stage("inputs"):
        inputs = checked_inputs(config, model=model, data=data, as_of=as_of)
    with Engine(inputs.model, inputs.data.frame, config.compute, progress) as engine:
        audit = Audit(config, inputs.model, engine, inputs.data, inputs.reference, inputs.challenger)
        with progress.stage("data"):
            described = profile.compute(audit)
        results = {}
        for name, options in config.chosen_methods.items():
            with progress.stage(name):
                results[name] = run_method(name, audit, options)
        provenance = describe_run(audit, as_of, progress.seconds)
    return Report(provenance, config.resolved(), _describe_model(audit), described, results)


def run_method(name: str, audit: Audit, options: MethodOptions) -> Result:
    """One method's result. A crash is recorded as such, so that the other methods go on."""
    try:
        result = import_module(f"reportgen.methods.{name}").compute(audit, options)
    except NotApplicable as reason:
        result = Result(status="not_applicable", notes=[str(reason)])
    except Exception as error:
        logger.exception("The method %s crashed.", name)
        # A library's message may quote the row that it choked on.
        detail = f": {error}" if audit.config.output.include_rows else ""
        result = Result(status="error", notes=[f"{type(error).__name__}{detail}"])
    tables = {
        table_name: table
        for table_name, table in result.tables.items()
        if audit.config.output.include_rows or "row" not in table
    }
    return replace(result, tables=tables, options=options.model_dump(mode="json") | result.options)


def _describe_model(audit: Audit) -> dict[str, Any]:
    model = audit.model
    return model.description | {
        "task": model.task,
        "classes": list(model.classes),
        "outputs": list(model.outputs),
        "scale": audit.scale,
        "threshold": model.threshold,
    }
