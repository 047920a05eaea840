"""Writes docs/metrics.md from the catalogue: `python -m tests.outcomes.metrics_page`."""

from pathlib import Path

from reportgen import catalogue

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
| `METRIC` | The full name of a metric outside `changes` |

`python -m tests.outcomes.metrics_page` writes this page from `reportgen/catalogue`.
"""


def page():
    lines = [HEAD]
    for source, module in catalogue.EVIDENCE.items():
        if module.METRICS:
            lines += [f"## {module.TITLE}", "", "| Metric | Meaning | Better |", "|---|---|---|"]
            for name, info in module.METRICS.items():
                label = info.label.format(catalogue.split_placeholder(name)[1])
                meaning = f"**{label}.** {info.meaning}".replace("|", r"\|")
                lines.append(f"| `{source}.{name}` | {meaning} | {info.better or ''} |")
            lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
