"""From a config to the numbers: open the inputs, check what names them, and run each method."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import astuple, replace
from datetime import date
from functools import partial
from typing import Any

import pandas as pd

from reportgen.audit.causes import find_causes
from reportgen.audit.context import Audit
from reportgen.audit.description import basic_facts, describe_data
from reportgen.audit.inputs import Inputs
from reportgen.audit.plan import start_plan
from reportgen.audit.preflight import checked_inputs
from reportgen.audit.provenance import describe_calls, describe_run
from reportgen.audit.reduction import CAUSES, Reduction, reduced_audit, reduction_notes, rows_cut
from reportgen.audit.running import run_method
from reportgen.audit.timeout import UNFINISHED, within_timeout
from reportgen.audit.variants import Variants
from reportgen.config.schema import Config
from reportgen.contract.registry import NOT_INSTALLED, built_in
from reportgen.engine import Engine
from reportgen.engine.unused import record_unused_columns
from reportgen.models.quiet import each_warning_once
from reportgen.progress import Progress
from reportgen.results import Report, Result

logger = logging.getLogger(__name__)


def evaluate(
    config: Config,
    progress: Progress,
    *,
    as_of: date,
    model: Any = None,
    data: pd.DataFrame | None = None,
    reductions: Mapping[str, Reduction] | None = None,
) -> Report:
    """Every method's results and the findings, not yet judged. A replay gives a stored run's `reductions`."""
    began = time.monotonic()
    # The plan takes a moment to make, so it is made only if it is used or will be read.
    is_planned = not reductions and (config.compute.budget is not None or logger.isEnabledFor(logging.INFO))
    open_inputs = partial(checked_inputs, model=model, data=data, as_of=as_of)
    stages = partial(_stages, open_inputs, as_of, began if is_planned else None, reductions)
    if seconds := config.compute.timeout_seconds:
        report = within_timeout(stages, config, progress, began + seconds)
    else:
        *_, report = stages(config, progress)
    report.provenance["seconds"] = dict(progress.seconds)
    return report


def _stages(
    open_inputs: Callable[[Config], Inputs],
    as_of: date,
    began: float | None,
    reductions: Mapping[str, Reduction] | None,
    config: Config,
    progress: Progress,
) -> Iterator[Report]:
    """The report as it stands after each stage. With `began`, the work is planned."""
    with each_warning_once(), ExitStack() as resources:
        with progress.stage("inputs"):
            inputs = open_inputs(config)
        engine = resources.enter_context(Engine(inputs.model, inputs.data.frame, config.compute, progress))
        audit = Audit(config, inputs.model, engine, inputs.data, inputs.reference, inputs.challenger)
        yield (report := _unfinished_report(audit, as_of))
        plan, variants = None, Variants(audit, open_inputs, resources)
        with progress.stage("data"):
            if not audit.model.recorded:
                engine.start_workers(0)
            if began is not None:
                plan = start_plan(audit, began)
            report.provenance |= describe_calls(audit)
            audit.results["data"] = report.data = describe_data(audit)
            report.model |= record_unused_columns(audit.model, audit.data, audit.reference)
        yield report
        for name in _running_order(config):
            with progress.stage(name):
                if plan:
                    plan.begin(name)
                    reductions = plan.reductions
                given = reduced_audit(audit, reductions or {}, name)
                result = run_method(config.registry.methods[name], given, given.config.chosen_methods[name])
                result.variants = list(variants.of_method(name, given, result))
            if reductions and name in reductions:
                report.provenance.setdefault("reductions", {})[name] = reductions[name]
                if result.status == "ok" and not config.registry.methods[name].states_cuts:
                    result.notes = reduction_notes(name, reductions[name]) + result.notes
                    result.omissions += rows_cut(reductions[name], len(audit.data))
            audit.results[name] = report.results[name] = result
            report.assumptions = audit.assumptions
            yield report
        with progress.stage(CAUSES):
            if plan:
                plan.begin(CAUSES)
                reductions = plan.reductions
            if reductions and CAUSES in reductions:
                report.provenance.setdefault("reductions", {})[CAUSES] = reductions[CAUSES]
            report.findings = find_causes(reduced_audit(audit, reductions or {}, CAUSES), report)
        yield report


def _running_order(config: Config) -> list[str]:
    """First the methods that need no more predictions, which a slow or hanging model then cannot cost."""
    methods = config.registry.methods
    waiting = {name for name in config.chosen_methods if set(methods[name].needs) - {"data"}}
    return sorted(config.chosen_methods, key=lambda name: methods[name].needs_model or name in waiting)


def _unfinished_report(audit: Audit, as_of: date) -> Report:
    config = audit.config
    results = {
        name: replace(UNFINISHED, options=options.model_dump(mode="json"))
        for name, options in config.chosen_methods.items()
    }
    results |= {
        name: Result(status="not_applicable", notes=[NOT_INSTALLED])
        for name, method in config.registry.methods.items()
        if method in config.registry.not_installed
    }
    data = basic_facts(audit, UNFINISHED)
    report = Report(describe_run(audit, as_of), config.resolved(), _describe_model(audit), data, results)
    report.assumptions = audit.assumptions
    report.plugins = {
        name: {
            "title": method.title,
            "metrics": {key: astuple(info)[:3] for key, info in method.metrics.items()},
            "tracking": method.tracking.names,
        }
        for name, method in config.registry.methods.items()
        if name not in built_in().methods
    }
    return report


def _describe_model(audit: Audit) -> dict[str, Any]:
    model = audit.model
    return model.description | {
        "task": model.task,
        "classes": list(model.classes),
        "outputs": list(model.outputs),
        "scale": audit.scale,
        "threshold": model.threshold,
    }
