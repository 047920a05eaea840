"""Writes docs/metrics.md from the registry."""

from pathlib import Path

from reportgen.contract.registry import built_in, split_placeholder
from reportgen.unit import ROWS

PAGE = Path(__file__).parents[2] / "docs" / "metrics.md"
HEAD = """\
# Metrics

Every metric that a [policy](policy.md) rule can name. A run has those that apply to its model, data and
config, in `results.json` and in `Report.metrics`. Each is a `value`, with the `lower` and `upper` ends of its
95% interval where it has one.

| In a name | Stands for |
|---|---|
| `FEATURE` | One of the model's inputs, by its column name |
| `PAIR` | Two inputs, as `a × b` |
| `COLUMN` | One of `methods.segments.columns` |
| `ATTRIBUTE` | One of `methods.fairness.groups`, or two of them in their order there, as `sex+race` |
| `CLASS` | One of the model's classes |
| `SCENARIO` | One of `methods.robustness.scenarios` |
| `METRIC` | The full name of a metric outside `changes` |

`make docs` writes this page from the methods' declarations.
"""


def page():
    lines = [HEAD]
    for source, method in built_in().evidence.items():
        if method.metrics:
            lines += [f"## {method.title}", "", "| Metric | Meaning | Better |", "|---|---|---|"]
            for name, info in method.metrics.items():
                label = ROWS.fill(info.label).format(split_placeholder(name)[1])
                meaning = f"**{label}.** {ROWS.fill(info.meaning)}".replace("|", r"\|")
                lines.append(f"| `{source}.{name}` | {meaning} | {info.better or ''} |")
            lines.append("")
    return "\n".join(lines)
