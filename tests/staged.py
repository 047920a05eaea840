"""A plug-in whose metrics and findings are whatever the file that `methods.staged.path` names says."""

import json
from pathlib import Path

from reportgen import plugin


class Options(plugin.MethodOptions):
    path: str = ""


def compute(audit, options):
    staged = json.loads(Path(options.path).read_text(encoding="utf-8"))
    if staged.get("crash"):
        raise RuntimeError("As staged.")
    if staged.get("idle"):
        raise plugin.NotApplicable("As staged.")
    values = {"score": staged["score"]} | {f"gap.{name}": staged[name] for name in "ab" if name in staged}
    metrics = {
        name: plugin.Metric(*value) if isinstance(value, list) else plugin.Metric(value)
        for name, value in values.items()
    }
    return plugin.Result(metrics, options={"odd": staged.get("odd", [])})


STAGED = plugin.Method(
    "staged",
    "Staged",
    compute,
    options=Options,
    metrics={
        "score": plugin.MetricInfo("Score", "As staged."),
        "gap.FEATURE": plugin.MetricInfo("Gap in {}", "As staged."),
    },
)


@plugin.check("odd", "Something is odd", section="staged", needs=("staged",))
def odd(report):
    """As staged."""
    if (subjects := report.results["staged"].options["odd"]) is None:
        raise plugin.Inconclusive("As staged.")
    return plugin.Observation("serious", "It is.", dict.fromkeys(subjects, "Odd.")) if subjects else None


SCORE = {"id": "good", "metric": "staged.score", "min": 0.7}
GAPS = {"id": "even", "metric": "staged.gap.*", "max": 0.25}
NOT_ODD = {"id": "plain", "no_finding": "odd"}


def waived(rule, covers=None, expires="2999-01-01"):
    return rule | {"waiver": {"owner": "Risk", "reason": "Known", "expires": expires, "covers": covers}}


def stage(project, policy, settings=None, **values):
    """Configure the project's next night. What is not given is sound."""
    path = project.folder / "staged.json"
    sound = {"score": 0.9, "a": 0.1, "b": 0.1}
    path.write_text(json.dumps({key: value for key, value in (sound | values).items() if value != "absent"}))
    methods = {"staged": {"path": str(path)}}
    project.configure(plugins=[__file__], methods=methods, policy=policy, **settings or {})
