"""Running one method, and noting what its result depends on."""

import json
import logging
from dataclasses import replace
from typing import get_args

from reportgen.audit.context import Audit
from reportgen.audit.gaps import gaps_of
from reportgen.contract.declaration import Method, MethodOptions, imported
from reportgen.contract.registry import built_in
from reportgen.errors import NotApplicable
from reportgen.models.calls import CallFailed
from reportgen.results import Result, Status

logger = logging.getLogger(__name__)


def run_method(method: Method, audit: Audit, options: MethodOptions) -> Result:
    """One method's result. A crash is recorded as such, so that the other methods go on."""
    try:
        result = _compute(method, audit, options)
    except NotApplicable as reason:
        result = Result(status="not_applicable", notes=[str(reason)])
    except CallFailed as error:
        logger.error("%s: %s", method.name, error)
        note = str(error) if audit.config.output.include_rows else error.without_values
        result = Result(status="error", notes=[note])
    except (Exception, SystemExit) as error:
        logger.exception("The method %s crashed.", method.name)
        # A library's message may quote the row that it choked on.
        detail = f": {error}" if audit.config.output.include_rows else ""
        result = Result(status="error", notes=[f"{type(error).__name__}{detail}"])
    return replace(result, options=options.model_dump(mode="json") | result.options)


def _compute(method: Method, audit: Audit, options: MethodOptions) -> Result:
    """The result, held against the method's declared tables."""
    assert method.compute is not None
    if method.needs_model and audit.model.recorded:
        raise NotApplicable("It needs the model itself, and the audit has only recorded predictions.")
    needed = {name: result for name, result in audit.results.items() if name in method.needs}
    given = replace(audit, results=needed, consulted=set())
    result = imported(method.compute)(given, options)
    kept = {}
    for name, found in result.tables.items():
        table = audit.config.registry.tables.get(f"{method.name}.{name}")
        if table is None:
            raise LookupError(f'Declare the table with @table("{method.name}.{name}").')
        for mismatch in table.mismatches(found):
            logger.warning("The table %s has %s.", table.name, mismatch)
        if audit.config.output.include_rows or not table.individuals:
            kept[name] = found
    assumed = [
        assumption.key
        for assumption in audit.assumptions
        if assumption.in_doubt and (assumption in audit.of_predictions or assumption.key in given.consulted)
    ]
    omissions = [gap.omission for gap in gaps_of(method, given, options)]
    result = replace(result, tables=kept, assumed=assumed, omissions=omissions)
    if method.name not in built_in().methods:
        _check_storable(result)
    return result


def _check_storable(result: Result) -> None:
    """What results.json cannot hold must crash this method alone, and not the storing of the run."""
    if result.status not in get_args(Status):
        raise ValueError("A result's status must be ok, not_applicable or error.")
    if not isinstance(result.notes, list) or not all(
        isinstance(text, str) for text in (*result.notes, *result.metrics, *result.options)
    ):
        raise TypeError(
            "A result's notes must be a list of texts, and its metrics and options be named by texts."
        )
    json.dumps(result.to_dict(), allow_nan=False)
