"""Findings about what changed since the previous run and the approved baseline."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from reportgen.catalogue import metric_label
from reportgen.catalogue.changes import SIDES
from reportgen.results import Report, records
from reportgen.review.check import Observation, check
from reportgen.review.comparison.metrics import UNUSABLE_SHARES, is_judged
from reportgen.wording import about, distinct_texts, listing, percent, quoted

Row = dict[str, Any]
MATERIAL_RISE = 0.05
_OUTCOMES = {
    "pass": "passes",
    "fail": "fails",
    "inconclusive": "is inconclusive",
    "not_run": "could not be run",
    "waived": "is waived",
}


def _rows(report: Report, table: str, keep: Callable[[Row], bool] = bool) -> dict[str, list[Row]]:
    """The rows kept, by side, the previous run first. A side with none is left out."""
    sides: dict[str, list[Row]] = {}
    for row in filter(keep, records(report.changes.tables.get(table, pd.DataFrame()))):
        sides.setdefault(row["against"], []).append(row)
    return sides


def _name(report: Report, side: str) -> str:
    (run,) = _rows(report, "runs")[side]
    others = [
        other["as_of"] for (other,) in _rows(report, "runs").values() if other["run_id"] != run["run_id"]
    ]
    same_day = run["as_of"] in (report.provenance["as_of"], *others)
    serial = f", run {run['run_id'].rpartition('-')[2]}" if same_day else ""
    return f"{SIDES[side]} ({run['as_of']}{serial})"


def _since(
    report: Report,
    sides: dict[str, list[Row]],
    say: Callable[[list[Row]], str],
    key: str,
    name: Callable[[Report, str], str] = _name,
) -> str:
    """One sentence for the previous run, and another only for what more differs from the baseline."""
    sentences = []
    told: set[Any] = set()
    for side, rows in sides.items():
        if fresh := [row for row in rows if row[key] not in told]:
            sentences.append(f"Since {name(report, side)}, {say(fresh)}.")
            told |= {row[key] for row in fresh}
    return " ".join(sentences)


def _model_changed(report: Report, side: str) -> bool | None:
    """None where there is no such run, or a model has no hash."""
    metric = report.changes.metrics.get(f"{side}.model_changed")
    return None if metric is None else bool(metric.value)


def _rolled_back(report: Report) -> bool:
    return _model_changed(report, "previous") is True and _model_changed(report, "baseline") is False


def _behaviour(report: Report, table: str, keep: Callable[[Row], bool]) -> dict[str, list[Row]]:
    """`_rows`, less the previous run after a return to the approved model: undoing a fault is no new one."""
    sides = _rows(report, table, keep)
    return {side: rows for side, rows in sides.items() if side != "previous" or not _rolled_back(report)}


def _only_data_moved(report: Report, sides: dict[str, list[Row]]) -> bool:
    return all(_model_changed(report, side) is False for side in sides)


def _name_with_model(report: Report, side: str) -> str:
    clause = {True: ", which had another model", False: ", which had the same model", None: ""}
    return _name(report, side) + clause[_model_changed(report, side)]


def _effects(report: Report, rows: list[Row], verb: str) -> str:
    names = listing(report.label(row["feature"]) for row in rows)
    return f"the effect of {names} has {verb}" if len(rows) == 1 else f"the effects of {names} have {verb}"


def _subjects(report: Report, sides: dict[str, list[Row]], say: Callable[[Row], str]) -> dict[str, str]:
    return {
        row["feature"]: f"Since {_name(report, side)}, {say(row)}."
        for side, rows in reversed(sides.items())
        for row in rows
    }


@check("effect_reversed", "An effect has reversed", section="changes", needs=("changes",))
def effect_reversed(report: Report) -> Observation | None:
    """A feature's curve runs against the earlier run's, by more than sampling noise. Scores can hide this.

    It is serious unless the model is known to be the same, in which case the data has moved. After a
    return to the approved model, only the baseline counts.
    """
    if not (sides := _behaviour(report, "effects", lambda row: row["change"] == "reversed")):
        return None
    verb = "reversed: what raised the prediction now lowers it"
    return Observation(
        "caution" if _only_data_moved(report, sides) else "serious",
        _since(report, sides, lambda rows: _effects(report, rows, verb), "feature", _name_with_model),
        _subjects(report, sides, lambda row: "this effect has reversed"),
    )


@check("verdict_changed", "A rule has another outcome", section="changes", needs=("changes",))
def verdict_changed(report: Report) -> Observation | None:
    """A rule's outcome differs from the earlier run's. It is serious where the rule now fails the run."""
    if not (sides := _rows(report, "verdicts")):
        return None
    rows = [row for rows in sides.values() for row in rows]
    blocking = {verdict.id for verdict in report.verdicts if verdict.blocking}

    def say(rows: list[Row]) -> str:
        ranked = sorted(rows, key=lambda row: row["rule"] not in blocking)
        return listing((f"{quoted(row['rule'])} now {_OUTCOMES[row['now']]}" for row in ranked), most=3)

    message = _since(report, sides, say, "rule")
    if any(row["rule"] in blocking for row in rows):
        return Observation("serious", message)
    return Observation("note" if all(row["now"] == "pass" for row in rows) else "caution", message)


@check("metrics_worsened", "The model scores worse than before", section="changes", needs=("changes",))
def metrics_worsened(report: Report) -> Observation | None:
    """A performance or fairness metric is worse than in the earlier run, by more than sampling noise.

    It is only a note where errors grew in the target's unit while R² held, as in a busier season.
    """
    sides = _rows(report, "metrics", lambda row: row["change"] == "worse" and is_judged(row["metric"]))
    if not sides:
        return None

    def of_scale(row: Row) -> bool:
        r2 = report.changes.metrics.get(f"{row['against']}.difference.performance.r2")
        held = r2 is not None and r2.value is not None and r2.value >= 0
        return held and row["metric"] in ("performance.rmse", "performance.mae")

    def move(row: Row) -> str:
        before, now = distinct_texts([row["before"], row["now"]])
        return f"{metric_label(row['metric'], report.label)} went from {before} to {now}"

    def say(rows: list[Row]) -> str:
        return listing(map(move, rows[:2])) + (f", among {len(rows)} that worsened" if len(rows) > 2 else "")

    message = _since(report, sides, say, "metric")
    if all(of_scale(row) for rows in sides.values() for row in rows):
        return Observation("note", f"{message} R² did not fall, so the target itself now varies more.")
    return Observation("caution", message)


@check("model_replaced", "The model was replaced", section="changes", needs=("changes",))
def model_replaced(report: Report) -> Observation | None:
    """The model's SHA-256 is not that of the previous run, or not that of the approved baseline."""
    if not (sides := _rows(report, "inputs", lambda row: row["input"] == "model" and row["changed"])):
        return None
    names = " or ".join(_name(report, side) for side in sides)
    if _rolled_back(report):
        return Observation("note", f"The model is the approved one again, and not that of {names}.")
    return Observation("caution", f"This is not the model of {names}: its SHA-256 differs.")


@check("effect_changed", "An effect has changed", section="changes", needs=("changes",))
def effect_changed(report: Report) -> Observation | None:
    """A feature's curve differs in size or shape from the earlier run's, materially and beyond noise.

    It is only a note where the model is known to be the same: then the data has moved.
    """
    if not (sides := _behaviour(report, "effects", lambda row: row["change"] == "changed")):
        return None
    verb = "changed by more than sampling noise"
    return Observation(
        "note" if _only_data_moved(report, sides) else "caution",
        _since(report, sides, lambda rows: _effects(report, rows, verb), "feature", _name_with_model),
        _subjects(report, sides, lambda row: f"this curve has moved by about {about(row['gap'])}"),
    )


@check("importance_moved", "The model relies on other features", section="changes", needs=("changes",))
def importance_moved(report: Report) -> Observation | None:
    """A feature's share of the permutation importance moved by 10 points or more, beyond sampling noise."""
    sides = _behaviour(report, "importance", lambda row: row["moved"])

    def say(rows: list[Row]) -> str:
        ranked = sorted(rows, key=lambda row: -abs(row["now"] - row["before"]))
        moves = (
            f"from {percent(r['before'])} to {percent(r['now'])} for {report.label(r['feature'])}"
            for r in ranked
        )
        return f"the share of importance went {listing(moves, most=3)}"

    return Observation("caution", _since(report, sides, say, "feature", _name_with_model)) if sides else None


@check("inputs_degraded", "More values are missing or unknown", section="changes", needs=("changes",))
def inputs_degraded(report: Report) -> Observation | None:
    """A feature's share of missing values, or of unknown levels, rose by 5 points or more, beyond noise."""

    def rose(row: Row) -> bool:
        material = row["change"] == "worse" and row["difference"] >= MATERIAL_RISE
        return material and row["metric"].startswith(UNUSABLE_SHARES)

    def say(rows: list[Row]) -> str:
        moves = []
        for row in sorted(rows, key=lambda row: -row["difference"]):
            _, kind, feature = row["metric"].split(".", 2)
            what = "missing values" if kind == "missing" else "unknown levels"
            moves.append(
                f"{what} in {report.label(feature)} rose from {percent(row['before'])} to "
                f"{percent(row['now'])}"
            )
        return listing(moves, most=3)

    sides = _rows(report, "metrics", rose)
    return Observation("caution", _since(report, sides, say, "metric")) if sides else None


@check("features_changed", "The model's features or classes differ", section="changes", needs=("changes",))
def features_changed(report: Report) -> Observation | None:
    """A feature or a class was added or removed since the earlier run, or a feature changed kind."""
    sides: dict[str, list[Row]] = {}
    for table, name in (
        ("features", lambda row: report.label(row["feature"])),
        ("classes", lambda row: f"the class {quoted(row['class'])}"),
    ):
        for side, rows in _rows(report, table).items():
            sides.setdefault(side, []).extend({"text": f"{name(row)} {_fate(row)}"} for row in rows)
    message = _since(report, sides, lambda rows: listing(row["text"] for row in rows), "text")
    return Observation("caution", message) if sides else None


def _fate(row: Row) -> str:
    if row["now"] is None:
        return "was removed"
    return "was added" if row["before"] is None else f"became {row['now']}"


@check("config_changed", "The audit's settings differ", section="changes", needs=("changes",))
def config_changed(report: Report) -> Observation | None:
    """A setting differs from the earlier run's. It needs a look where it is one of the policy's rules."""
    if not (sides := _rows(report, "settings")):
        return None
    policy = any(row["key"].startswith("policy.") for rows in sides.values() for row in rows)
    return Observation("caution" if policy else "note", _since(report, sides, _settings_text, "key"))


def _settings_text(rows: list[Row]) -> str:
    """The rules first, each once, and then the other keys."""
    rules: dict[str, dict[str, None]] = {"removed": {}, "changed": {}, "added": {}}
    for row in rows:
        if row["rule"] is not None:
            whole = row["key"] == f"policy.{row['rule']}"
            fate = "changed" if not whole else "added" if row["before"] is None else "removed"
            rules[fate][quoted(row["rule"])] = None
    clauses = [
        f"the rule {listing(names)} was {fate}"
        if len(names) == 1
        else f"the rules {listing(names, 5)} were {fate}"
        for fate, names in rules.items()
        if names
    ]
    if keys := [row["key"] for row in rows if row["rule"] is None]:
        clauses.append(f"{listing(keys)} changed")
    return "; ".join(clauses)


@check("earlier_run_damaged", "An earlier run is damaged", section="changes", needs=("changes",))
def earlier_run_damaged(report: Report) -> Observation | None:
    """A run that this one should have been compared with is not as it was stored, and was passed over."""
    if (damaged := report.changes.tables.get("damaged")) is None:
        return None
    return Observation(
        "caution",
        f"No comparison could be made with {listing(damaged['run_id'])}, whose stored files are damaged or "
        "unreadable. “reportgen verify” names them.",
    )
