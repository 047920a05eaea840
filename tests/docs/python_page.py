"""docs/python.md, from the public names' signatures and docstrings."""

import inspect
import re
from pathlib import Path

import reportgen
from reportgen import plugin

PAGE = Path(__file__).parents[2] / "docs" / "python.md"
HEAD = """\
# Python API

The names that stay from release to release. [Results](results.md) has an example. `make docs` writes this
page.
"""
# The members of a class that are public too.
MEMBERS = {
    "Report": ("verdict", "exit_status", "metrics", "tables", "html_path", "pdf_path", "label", "left_out"),
    "Audit": ("predictions", "sample", "ask", "rng", "features", "label", "favourable"),
    "Table": ("of",),
    "Column": ("feature",),
    "Row": ("of",),
    "Cell": ("of",),
    "Series": ("of",),
    "MetricInfo": ("bounded",),
    "Dataset": ("level_name",),
    "Model": ("favourable",),
}
WITHOUT_SIGNATURE = (
    "Report",
    "Audit",
    "MethodOptions",
    "Config",
    "Section",
    "Dataset",
    "Model",
    "Counts",
)
# The classes whose fields are explained by the comments above them.
WITH_FIELDS = ("Method", "View", "PolicyInfo", "Tracking", "Trend", "Axis", "Series", "Panel", "Cell")
# The names that have no docstring of their own.
VALUES = {
    "ANONYMOUS_ROWS": "Under `output.include_rows: false`, a value held by fewer rows is an individual's.",
    "COUNT": "The `NumberFormat` of a whole number.",
    "PERCENT": "The `NumberFormat` of a share, with one decimal.",
    "KeyPath": "The type of a config key, as a tuple of names and positions.",
    "Name": "The type of an option that names a column, level or class.",
    "Rows": "The type of an option that is a number of rows, or `all`.",
    "Severity": "The type of a finding's severity: `serious`, `caution` or `note`.",
    "wording": "A module that writes numbers and lists as the report does: "
    + ", ".join(f"`{name}`" for name in plugin.wording.__all__)
    + ".",
}


def _summary(member):
    return " ".join((inspect.getdoc(member) or "").split())


def _call(name, member):
    if (
        isinstance(member, property)
        or name in WITHOUT_SIGNATURE
        or (inspect.isclass(member) and issubclass(member, Exception))
    ):
        return name
    parts, starred = [], False
    for of in inspect.signature(member).parameters.values():
        if of.kind is of.KEYWORD_ONLY and not starred:
            parts, starred = [*parts, "*"], True
        starred |= of.kind is of.VAR_POSITIONAL
        simple = isinstance(of.default, str | int | tuple | None)
        default = "" if of.default is of.empty else f"={of.default!r}" if simple else "=…"
        parts += (
            []
            if of.name == "self"
            else [{of.VAR_KEYWORD: "**", of.VAR_POSITIONAL: "*"}.get(of.kind, "") + of.name + default]
        )
    return f"{name}({', '.join(parts)})"


def _commented_fields(declared):
    for comment, field in re.findall(
        r"((?:^    # .*\n)+)    (\w+):", inspect.getsource(declared), re.MULTILINE
    ):
        yield field, " ".join(comment.replace("    # ", "").split())


def _rows(module, left_out=()):
    for name in (name for name in module.__all__ if name not in left_out):
        member = getattr(module, name)
        if name in VALUES:
            yield f"| `{name}` | {VALUES[name]} |"
            continue
        yield f"| `{_call(name, member)}` | {_summary(member)} |"
        if name in WITH_FIELDS:
            yield from (f"| `{name}.{field}` | {comment} |" for field, comment in _commented_fields(member))
        for inner in MEMBERS.get(name, ()):
            yield f"| `{name}.{_call(inner, getattr(member, inner))}` | {_summary(getattr(member, inner))} |"


def page():
    table = ["| Name | Is |", "|---|---|"]
    own = ["## Running and loading\n", "From `reportgen`.\n", *table, *_rows(reportgen), ""]
    plugged = ["## Plug-ins\n", "From `reportgen.plugin`.\n", *table, *_rows(plugin, reportgen.__all__), ""]
    return "\n".join([HEAD, *own, *plugged])
