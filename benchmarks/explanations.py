"""PDP, ICE, ALE and importance, against scikit-learn and PyALE."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from benchmarks import agreement, cores, ours, peers
from benchmarks.bench import Bench, seconds, show, times
from benchmarks.workloads import REPEATS, Workload
from reportgen import Report


@dataclass(frozen=True)
class PeerRun:
    sklearn_seconds: float
    pyale_seconds: float
    curves: dict[str, np.ndarray]
    effects: dict[str, np.ndarray]
    importances: np.ndarray

    @property
    def seconds(self) -> float:
        return self.sklearn_seconds + self.pyale_seconds


@dataclass(frozen=True)
class Contest:
    ours: ours.Timed
    plain: PeerRun
    spread: PeerRun


@cache
def contest(bench: Bench, name: str) -> Contest:
    workload = bench.workload(name)
    timed = ours.call(ours.config_for(workload), bench.scratch, bench.repeats)
    plain = _run_peers(cores.plain(workload, ["PyALE"]), workload, timed.report)
    with cores.spread(workload, ["PyALE"]) as processes:
        return Contest(timed, plain, _run_peers(processes, workload, timed.report))


def methods(bench: Bench) -> None:
    rows, checks = [], []
    # Each by version, then by workload.
    stored: list[dict[str, float]] = [{}, {}]
    computed: list[dict[str, float]] = [{}, {}]
    for name in bench.names:
        workload, found = bench.workload(name), contest(bench, name)
        then = ours.call_of_release(ours.config_for(workload), bench.scratch, bench.repeats, bench.release)
        now = found.ours.seconds, found.ours.stored_seconds
        for version, (to_last_method, with_storing) in enumerate((now, then)):
            stored[version][name] = found.plain.seconds / with_storing
            if name != "L":
                computed[version][name] = found.spread.seconds / to_last_method
        rows.append([name, *map(seconds, (found.plain.seconds, found.spread.seconds, *then, *now))])
        _differences(name, found.ours.report, found.plain, workload)
        checks.append([name, *_differences(name, found.ours.report, found.spread, workload)])
    header = ["Workload", "Peers, plain", "Peers, spread", "The release", "And stored", "Now", "And stored"]
    show("PDP, ICE, ALE and importance", header, rows)
    show("Largest differences from the peers", ["Workload", "PDP", "ICE", "ALE", "Importance"], checks)
    bench.judge_ratios("Four methods, run stored, against the plain peers", stored[0], 10, 50, stored[1])
    if computed[0]:
        work = "Four methods, to the last method, against the spread peers"
        bench.judge_ratios(work, computed[0], 10, 25, computed[1])


def opaque(bench: Bench) -> None:
    rows, ratios = [], {}
    for name in bench.names:
        workload, found = bench.workload(name), contest(bench, name)
        config = ours.config_for(workload, ["pdp", "ice", "importance"])
        config["model"] = {"callable": f"{workload.folder / 'scoring.py'}:predict"}
        if classes := found.ours.report.model["classes"]:
            config["model"]["classes"] = classes
        # A function does not say which of its numbers are categories.
        config["data"]["categorical"] = _categories(found.ours.report, workload)
        timed = ours.call(config, bench.scratch, 1, warm_up=False)
        _differences(name, timed.report, found.spread, workload)
        timings = found.plain.sklearn_seconds, found.spread.sklearn_seconds
        ratios[name] = min(timings) / timed.seconds
        rows.append(
            [name, *map(seconds, (*timings, timed.seconds)), *(times(t / timed.seconds) for t in timings)]
        )
    header = ["Workload", "scikit-learn, plain", "Spread", "reportgen", "Ratio, plain", "Ratio, spread"]
    show("PDP, ICE and importance of an opaque function", header, rows)
    bench.judge_ratios("An opaque function against scikit-learn", ratios, 1)


def _run_peers(given: cores.Cores, workload: Workload, report: Report) -> PeerRun:
    grids, edges = (agreement.points(report, method, workload) for method in ("pdp", "ale"))
    # The longest jobs first, so that the processes end together.
    features = sorted(grids, key=lambda name: -len(grids[name]))
    shares = [len(share) for share in np.array_split(range(REPEATS), min(given.shares, REPEATS))]
    sklearn_seconds, answers = given.timed(
        [(peers.sklearn_importance, repeats, seed) for seed, repeats in enumerate(shares)]
        + [(peers.sklearn_curves, name, grids[name]) for name in features]
    )
    categories = _categories(report, workload)
    pyale_seconds, effects = given.timed(
        [(peers.pyale, name, edges[name], name not in categories) for name in features]
    )
    return PeerRun(
        sklearn_seconds,
        pyale_seconds,
        dict(zip(features, answers[len(shares) :], strict=True)),
        dict(zip(features, effects, strict=True)),
        np.hstack(answers[: len(shares)]),
    )


def _categories(report: Report, workload: Workload) -> list[str]:
    """A table of curves names a category's levels in text."""
    tried = agreement.column(report, "pdp", "value")
    return [name for name in workload.inputs if isinstance(tried[name][0], str)]


def _differences(name: str, report: Report, peer: PeerRun, workload: Workload) -> list[str]:
    kept = np.unique(report.results["ice"].tables["curves"]["row"])
    theirs = {
        "pdp": {feature: curves.mean(axis=0) for feature, curves in peer.curves.items()},
        "ice": {feature: curves[kept] for feature, curves in peer.curves.items()},
        "ale": peer.effects,
    }
    allowed = agreement.SINGLE if name == "B" else agreement.DOUBLE
    shares = [
        agreement.difference(f"{name}, {method}", agreement.column(report, method, "estimate"), own, allowed)
        for method, own in theirs.items()
        if method in report.results
    ]
    gap = agreement.importance_gap(report, list(workload.inputs), peer.importances)
    return [*(f"{share:.0e}" for share in shares), f"{gap:.1f} standard errors"]
