"""Making a run of an earlier release comparable with a later run, so that an upgrade is itself no change."""

from typing import Any

from reportgen.archive.migration.results import add_missing, complete_config
from reportgen.config.schema import Config
from reportgen.results import Report
from reportgen.review.comparison.models import model_changed

# With an exposure, versions 1 and 2 held these for totals, and later ones hold them for rates.
_DEVIANCES = (".gamma_deviance", ".tweedie_deviance")


def make_comparable(before: Report, now: Report) -> list[str]:
    """Change `before` in memory, and return a sentence on each thing that had to be taken out of it."""
    _add_later_settings(before, now)
    notes = []
    if before.stored_version < 3:
        # It does not say which quantile its model predicts.
        before.model["quantile"] = now.model["quantile"]
    if before.stored_version == 1 < now.stored_version:
        if model_changed(before, now)[0] is False:
            _read_features_as_now(before, now)
        if _drop_metrics(before, now, tuple(f".{name}" for name in _regrouped(before, now))):
            notes.append("Groups that an earlier release formed in another way are not compared.")
    is_redefined = now.config["data"]["exposure"] and (before.stored_version < 3) != (now.stored_version < 3)
    if is_redefined and _drop_metrics(before, now, _DEVIANCES):
        notes.append("Deviances that an earlier release took of totals are not compared.")
    return notes


def lend_probe(baseline: Report, previous: Report | None, now: Report) -> None:
    """Give a baseline from before runs had probes that of the first later run with its hash.

    Each run hands it on to the next. Otherwise what a callable loads could change unseen for as long as
    that baseline stands.
    """
    if "probe" in baseline.provenance:
        return
    run_id = baseline.provenance["run_id"]
    probe = previous and previous.provenance.get("baseline_probe", {}).get(run_id)
    if not probe and model_changed(baseline, now)[0] is False:
        probe = now.provenance.get("probe")
    if probe:
        baseline.provenance["probe"], now.provenance["baseline_probe"] = probe, {run_id: probe}


def _add_later_settings(before: Report, now: Report) -> None:
    """A method or a key that the earlier release did not have is no change while it is at its default."""
    complete_config(before.config)
    methods, chosen = before.config["methods"], now.config["methods"]
    for name, defaults in Config().resolved()["methods"].items():
        if name in chosen and (name in methods or name not in before.provenance["methods"]):
            add_missing(methods, {name: _also_in(chosen[name], defaults)})


def _also_in(options: Any, defaults: Any) -> Any:
    """The defaults of the keys that these options have. The later run may itself be of an earlier release."""
    if not (isinstance(options, dict) and isinstance(defaults, dict)):
        return defaults
    return {key: _also_in(options[key], default) for key, default in defaults.items() if key in options}


def _drop_metrics(before: Report, now: Report, endings: tuple[str, ...]) -> bool:
    """Remove the metrics of both runs whose names end so, and say whether there were any."""
    names = [name for name in before.metrics.keys() & now.metrics.keys() if name.endswith(endings)]
    for method, _, name in (name.partition(".") for name in names):
        del before.evidence[method].metrics[name]
    return bool(names)


def _regrouped(before: Report, now: Report) -> list[str]:
    """The attributes of which most groups are new. The first release took codes for ranges."""
    if any("fairness.groups" not in run.tables for run in (before, now)):
        return []
    then, current = (
        {
            str(name): set(groups)
            for name, groups in run.tables["fairness.groups"].groupby("attribute")["group"]
        }
        for run in (before, now)
    )
    return [
        name
        for name in current.keys() & then.keys()
        if len(current[name] - then[name]) > len(current[name]) / 2 and len(current[name]) != len(then[name])
    ]


def _read_features_as_now(before: Report, now: Report) -> None:
    """For the same model. The first release missed its unused columns and its declared categories."""
    old, new = before.data.tables["features"], now.data.tables["features"]
    if now.model["format"] != "Python":
        declared = set(new["feature"][new["kind"] == "categorical"]) - set(
            now.config["data"]["categorical"] or ()
        )
        old.loc[old["feature"].isin(declared), "kind"] = "categorical"
    unused = set(now.model.get("unused_columns", ())) - set(now.features)
    before.data.tables["features"] = old[~old["feature"].isin(unused)]
