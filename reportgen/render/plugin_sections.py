"""The sections of plug-ins. A run stores them drawn, so that it redraws without the plug-in."""

import json
import logging
from dataclasses import asdict, is_dataclass
from functools import cache, partial
from typing import Any

from pydantic import TypeAdapter

from reportgen.contract.declaration import View, imported
from reportgen.contract.number_format import NumberFormat
from reportgen.contract.registry import Registry, metric_label, registry_of
from reportgen.contract.table import Column, Row, Table
from reportgen.errors import TimedOut
from reportgen.progress import Progress
from reportgen.render.contributions import Contribution, contribution
from reportgen.render.draft import Draft, converted
from reportgen.render.figures.drawing import Drawing
from reportgen.render.templating import check_syntax
from reportgen.results import Report, records
from reportgen.system.deadline import in_time

logger = logging.getLogger(__name__)

MOST_ROWS = 25
MOST_COLUMNS = 7
# In results.json, each of these values is an object with this one key.
_KINDS: dict[str, type] = {"$table": Table, "$figure": Drawing}
_adapter = cache(TypeAdapter)


def store_plugin_views(report: Report, registry: Registry) -> None:
    for name, stored in report.plugins.items():
        if report.ok(name) and (view := registry.views.get(name)):
            try:
                stored |= in_time(partial(_drawn_view, view, report), f"the section {name}")
            except TimedOut as stop:
                logger.error("%s", stop)
                stored["crashed"] = True
            except (Exception, SystemExit):
                logger.exception("The section %s could not be laid out.", name)
                stored["crashed"] = True


def _drawn_view(view: View, report: Report) -> dict[str, Any]:
    """All that a run stores of a plug-in's section. What results.json cannot hold raises here."""
    built = imported(view.build)(report)
    if not (isinstance(built, dict | None) or is_dataclass(built)) or isinstance(built, Table):
        raise TypeError(f"A view must return a dict or None, and returned a {type(built).__name__}")
    draft = Draft("", {"view": built}, report)
    with draft.painting(Progress(), jobs=1) as painted:
        drawn = draft.painted_context(painted())["view"]
        crashed = bool(draft.failures or draft.sources.keys() - painted().keys())
    for entry in drawn.get("figures", ()) if drawn and not view.template else ():
        if not (isinstance(entry, list) and len(entry) == 2 and isinstance(entry[0], Table | Drawing)):
            raise TypeError(
                "Each entry of figures must be a Table, a Chart or a picture, paired with its caption"
            )
    check_syntax(view.name, view.template or "")
    stored = {
        "view": converted(drawn, partial(_tagged, "$figure"), partial(_tagged, "$table")),
        "template": view.template,
        "after": view.after,
        "crashed": crashed,
        **asdict(contribution(view, report)),
    }
    _adapter(Contribution).validate_json(json.dumps(stored, allow_nan=False))
    return stored


def _tagged(tag: str, value: Table | Drawing) -> dict[str, Any]:
    return {tag: _adapter(_KINDS[tag]).dump_python(value, mode="json", exclude_defaults=True)}


def _restored(stored: Any) -> Any:
    if isinstance(stored, list):
        return list(map(_restored, stored))
    if not isinstance(stored, dict):
        return stored
    for tag in stored.keys() & _KINDS:
        return _adapter(_KINDS[tag]).validate_python(stored[tag])
    return {key: _restored(item) for key, item in stored.items()}


def build(report: Report, name: str) -> dict[str, Any]:
    """A method's metrics and the start of its tables, with whatever view the run stored for it.

    This also serves a method that this installation lacks.
    """
    result = report.results[name]
    metrics = [
        Row.of(metric_label(report, f"{name}.{key}"), metric, evidence=[f"{name}.{key}"])
        for key, metric in result.metrics.items()
    ]
    stored_tables = [
        {
            "name": f"{name}.{key}",
            "is_cut": len(table) > MOST_ROWS or table.shape[1] > MOST_COLUMNS,
            "table": Table(
                [
                    Column(str(title).replace("_", " "), format=_format(cells))
                    for title, cells in table.iloc[:, :MOST_COLUMNS].items()
                ],
                [Row.of(*record.values()) for record in records(table.iloc[:MOST_ROWS, :MOST_COLUMNS])],
                (f"{name}.{key}",),
            ),
        }
        for key, table in result.tables.items()
    ]
    return {
        "title": registry_of(report).title(name),
        "lead": None,
        "figures": [],
        "metric_table": Table([Column("Figure"), Column("Value")], metrics[:MOST_ROWS]),
        "stored_tables": stored_tables,
    } | _restored(report.plugins.get(name, {}).get("view") or {})


def _format(cells: Any) -> NumberFormat:
    return NumberFormat("value" if cells.dtype.kind in "iu" else "number")
