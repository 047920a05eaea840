"""The results of the trials, as Markdown."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.faults.cases import WELL_FITTED
from benchmarks.faults.incidents import HARMFUL, INCIDENTS

STRENGTHS = {1: "Weak", 2: "Medium", 3: "Gross"}
SIZES = {"Under 2,000": 2000, "2,000 or more": np.inf}


def _table(title: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    if lines := ["| " + " | ".join(map(str, row)) + " |" for row in rows]:
        print(f"\n### {title}\n\n| {' | '.join(header)} |\n{'|---' * len(header)}|", *lines, sep="\n")


def _count(flags: pd.Series) -> str:
    return f"{flags.sum()} of {len(flags)}" if len(flags) else "–"


def _rate(flags: pd.Series) -> str:
    return f"{_count(flags)} ({flags.mean():.1%})" if len(flags) else "–"


def _measures(kept: pd.DataFrame) -> dict[str, pd.Series]:
    """For each rate, whether each of its cases counts towards it. The first three are the headline."""
    passed, fitted = kept["passed"], kept["kind"] == "fitted"
    return {
        "Incidents led by their cause": passed[kept["part"] == "incidents"],
        "Planted faults found": passed[kept["part"] == "faults"],
        "True models with more than a note": ~passed[kept["kind"] == "true"],
        "Well-fitted models with more than a note": ~passed[fitted & kept["well_fitted"]],
        "All fitted models with more than a note": ~passed[fitted],
    }


def _rates_by(title: str, kept: pd.DataFrame, groups: pd.Series, *, with_total: bool = False) -> None:
    names = list(groups.dropna().sort_values().unique())
    rows = [
        [
            measure,
            *[_rate(flags)] * with_total,
            *(_rate(flags[groups[flags.index] == name]) for name in names),
        ]
        for measure, flags in _measures(kept).items()
        if groups[flags.index].notna().any()
    ]
    _table(title, ["Rate", *["All"] * with_total, *names], rows)


def _by_strength(cases: pd.DataFrame) -> list[str]:
    weakest_first = (cases[cases["strength"] == strength] for strength in STRENGTHS)
    return [_count(some["passed"]) for some in (*weakest_first, cases)]


def _print_kinds(results: pd.DataFrame, kept: pd.DataFrame) -> None:
    columns, dropped = [*STRENGTHS.values(), "All"], results["dropped"].ne("").groupby(results["kind"]).sum()
    rows = [
        [f"`{kind}`", ", ".join(f"`{code}`" for code in incident.codes), *_by_strength(cases), dropped[kind]]
        for kind, incident in INCIDENTS.items()
        if kind in dropped
        for cases in [kept[kept["kind"] == kind]]
    ]
    _table("Incidents by kind", ["Incident", "Accepted codes", *columns, "Dropped"], rows)
    faults = kept[kept["part"] == "faults"].groupby("kind", sort=False)
    rows = [[f"`{kind}`", *_by_strength(cases)] for kind, cases in faults]
    _table("Planted faults by kind", ["Fault", *columns], rows)


def print_drops(results: pd.DataFrame) -> None:
    reasons = results.loc[results["part"] == "incidents", "dropped"]
    if len(reasons):
        counts = ", ".join(
            f"{count} {reason}" for reason, count in reasons[reasons != ""].value_counts().items()
        )
        print(
            f"\nIncidents are planted only in models within {WELL_FITTED - 1:.0%} of the best",
            f"family's held-out loss. A planting is harmless if undoing it gains under {HARMFUL:.0%}.",
            f"Of {len(reasons)} plantings, {reasons.ne('').sum()} were dropped: {counts or 'none'}.",
        )


def _where(case: Any) -> str:
    form = ", recorded scores" if case.recorded else ""
    return f"{case.data} ({case.rows:,} rows), {case.family}{form}, seed {case.seed}"


def _what(case: Any) -> str:
    if case.part == "sound":
        return (
            "true model"
            if case.kind == "true"
            else f"{'well' if case.well_fitted else 'poorly'} fitted model"
        )
    column = f" in {case.blamed}" if case.blamed else ""
    harm = f"; {case.harm:.0%} of the loss" if pd.notna(case.harm) else ""
    return f"`{case.kind}` {case.strength}{column} ({case.description}{harm})"


def print_findings(results: pd.DataFrame) -> None:
    for case in results.itertuples():
        if case.dropped:
            print(f"\n`{case.kind}` {case.strength}: {case.data}, seed {case.seed}: dropped, {case.dropped}")
        else:
            print(f"\n{_what(case)}: {_where(case)}: {'passed' if case.passed else 'FAILED'}")
            print(case.findings or case.raised)


def print_tables(results: pd.DataFrame) -> None:
    kept = results[results["dropped"] == ""]
    _rates_by("Rates", kept, "Seed " + kept["seed"].astype(str), with_total=True)
    print_drops(results)
    _print_kinds(results, kept)
    _rates_by("By strength", kept, pd.cut(kept["strength"], [0, *STRENGTHS], labels=list(STRENGTHS.values())))
    sizes = pd.cut(kept["rows"], [0, *SIZES.values()], right=False, labels=list(SIZES))
    _rates_by("By number of audited rows", kept, sizes)
    _rates_by("By data set", kept[kept["part"] == "incidents"], kept["data"])
    forms = kept["recorded"].map({False: "The model", True: "Recorded scores"})
    _rates_by("By what was audited", kept[kept["part"] == "incidents"], forms)
    titles = {"incidents": "Incidents missed", "faults": "Planted faults missed", "sound": "Alarms"}
    for part, title in titles.items():
        failed = kept[(kept["part"] == part) & ~kept["passed"]].sort_values(["kind", "strength"])
        rows = [[_what(case), _where(case), case.raised or "nothing"] for case in failed.itertuples()]
        _table(title, ["Case", "Data and model", "Findings above a note, in order"], rows)
