"""The results.json of an earlier release, in today's format. What that release did not measure is None."""

from copy import deepcopy
from typing import Any

from reportgen.archive.migration.figures import with_current_figures
from reportgen.config.model import ModelSource
from reportgen.config.schema import Config
from reportgen.contract.registry import built_in
from reportgen.results import SCHEMA_VERSION

# The keys that later releases added, each with the value that keeps an earlier run's meaning.
_MODEL = {
    "link": None,
    "quantile": None,
    "returns": None,
    "recorded": False,
    "reversed": False,
}
_PROVENANCE = {
    # Those of the first release.
    "methods": [
        *("performance", "segments", "pdp", "ice", "ale", "importance"),
        *("interaction", "surrogate", "shapley", "fairness", "drift"),
    ],
    "plugins": [],
    "extends": [],
    "history_page": None,
    "previous_verdict": None,
    "waiver_scopes": [],
}
# The same for the `options` of each method's result.
_OPTIONS: dict[str, dict[str, Any]] = {
    "data": {"stuck_roles": {}, "sensitive_columns": {}},
    "fairness": {
        "compare_with": {},
        "controls": [],
        "favourable_assumed": False,
        "follows_nyc": False,
        "compares_at_same_score": False,
        "threshold_unchosen": False,
        "alternatives": False,
        "search": None,
        "no_search": None,
    },
    "ale": {"link": "identity"},
    "interaction": {"link": "identity"},
    "importance": {"conditional": False},
    "shapley": {"reason_texts": {}},
    "segments": {"could_show_bias": False},
}
# The tables that are added without rows. One is listed only if the report says nothing of an empty one.
_EMPTY_TABLES = {
    "data": ["shared_ids", "leaks", "suspects", "counts"],
    "drift": ["rates", "pairs", "carriers"],
    "fairness": ["joint_proxies", "spellings"],
    "segments": ["biased"],
    "surrogate": ["depths", "shapes", "terms"],
}


def migrated(stored: dict[str, Any]) -> dict[str, Any]:
    """A parsed results.json, brought up to date in place. Its `schema_version` stays as it was stored."""
    if stored["schema_version"] == SCHEMA_VERSION:
        return stored
    evidence = {"data": stored["data"], **stored["results"], "changes": stored["changes"]}
    if stored["schema_version"] < 2:
        _from_version_1(stored)
    if stored["schema_version"] < 3:
        _from_version_2(stored)
        for result in evidence.values():
            result |= {"assumed": [], "omissions": []}
    if stored["schema_version"] < 4:
        for section in stored["plugins"].values():
            _update_plugin_section(section)
    if stored["schema_version"] < 5:
        for finding in stored["findings"]:
            # Its `cause` came from a fixed list. With no remedy behind it, nothing is folded beneath that.
            finding |= {"remedy": None, "gain": None}
    stored["checks"] = [{"statistics": []} | check for check in stored["checks"]]
    add_missing(stored["model"], _MODEL)
    add_missing(stored["provenance"], _PROVENANCE)
    complete_config(stored["config"])
    for method, result in evidence.items():
        _complete(method, result)
    return stored


def _from_version_1(stored: dict[str, Any]) -> None:
    # The list of checks stays empty: nothing shows which of them were made.
    stored |= {"checks": [], "plugins": {}}
    for finding in stored["findings"]:
        if check := built_in().checks.get(finding["code"]):
            finding |= {"about": check.about, "evidence": check.evidence}
    if interaction := stored["results"].get("interaction"):
        # It was measured with the identity link, under which NAME and link_NAME are equal.
        interaction["metrics"] |= {f"link_{name}": metric for name, metric in interaction["metrics"].items()}
    if shapley := stored["results"].get("shapley"):
        shapley["options"] |= {"scale": stored["model"]["scale"], "background_at_random": True}
    if fairness := stored["results"].get("fairness"):
        fairness["options"]["keeps_small_groups"] = True


def _from_version_2(stored: dict[str, Any]) -> None:
    stored["assumptions"] = []
    if backtest := stored["results"].get("backtest"):
        backtest["options"].setdefault("bad_class", stored["model"]["outputs"][0])
    if shapley := stored["results"].get("shapley"):
        if shapley["options"].get("favourable") is None:
            shapley["options"]["favourable"] = (
                stored["config"]["methods"].get("fairness", {}).get("favourable")
            )
        add_missing(shapley["options"].get("reference_group") or {}, {"among": None})


def complete_config(config: dict[str, Any]) -> None:
    """Add later keys at their defaults; but no method's, which may ask for work that the run did not do."""
    challenger = config.get("challenger") and dict(ModelSource.model_construct())
    add_missing(config, Config().resolved() | {"methods": {}, "challenger": challenger})


def add_missing(tree: dict[str, Any], defaults: dict[str, Any]) -> None:
    """Give `tree` each key of `defaults` that it lacks, at any depth."""
    for key, default in defaults.items():
        if key not in tree:
            tree[key] = deepcopy(default)
        elif isinstance(tree[key], dict) and isinstance(default, dict):
            add_missing(tree[key], default)


def _complete(method: str, result: dict[str, Any]) -> None:
    if result["status"] == "ok":
        add_missing(result["options"], _OPTIONS.get(method, {}))
        add_missing(result["tables"], {name: {} for name in _EMPTY_TABLES.get(method, ())})
    for name, columns in result["tables"].items():
        if declared := built_in().tables.get(f"{method}.{name}"):
            blanks = [None] * max(map(len, columns.values()), default=0)
            add_missing(
                columns, dict.fromkeys(declared.columns(sorted(declared.row.__required_keys__)), blanks)
            )


def _update_plugin_section(section: dict[str, Any]) -> None:
    if "view" in section:
        section["view"] = with_current_figures(section["view"])
    for headline in section.get("headlines", ()):
        if (rank := headline.pop("rank", None)) is not None:
            headline["prominence"] = "lead" if rank < 20 else "key" if rank < 50 else "extra"
