"""Workload B against the tools that are made for trees."""

from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks import agreement, cores, ours, peers
from benchmarks.bench import Bench, seconds, show, times
from benchmarks.workloads import Workload
from reportgen.engine.backend import even_slices

SHAPLEY_ROWS, BACKGROUND_ROWS = 1000, 100

# Runs a peer on some cores, and gives its seconds and its numbers by feature.
Peer = Callable[[cores.Cores], tuple[float, dict[str, np.ndarray]]]


def pdp(bench: Bench) -> None:
    workload = bench.workload("B")
    timed = ours.call(ours.config_for(workload, ["pdp"]), bench.scratch, bench.repeats)
    grids = agreement.points(timed.report, "pdp", workload)
    mean = workload.predict(workload.inputs).mean(dtype=float)

    def woodelf(given: cores.Cores) -> tuple[float, dict[str, np.ndarray]]:
        taken, parts = given.timed([(peers.woodelf_pdp, grids, own) for own in _trees(workload, given)])
        return taken, {name: mean + sum(part[name] for part in parts) for name in grids}

    def dalex(given: cores.Cores) -> tuple[float, dict[str, np.ndarray]]:
        names = sorted(grids, key=lambda name: -len(grids[name]))
        shares = [names[share :: given.shares] for share in range(min(given.shares, len(names)))]
        taken, parts = given.timed([(peers.dalex_pdp, {n: grids[n] for n in share}) for share in shares])
        return taken, {name: curve for part in parts for name, curve in part.items()}

    numbers = agreement.column(timed.report, "pdp", "estimate")
    ratios = _race("PDP alone on B", workload, timed, numbers, {"woodelf": woodelf, "dalex": dalex})
    bench.judge_ratios("PDP alone on B", {"woodelf": ratios["woodelf"]}, 5)


def shapley(bench: Bench) -> None:
    workload = bench.workload("B")
    rows, background = workload.inputs[:SHAPLEY_ROWS], workload.inputs[-BACKGROUND_ROWS:]
    files = {"path": bench.scratch / "explained.csv", "reference": bench.scratch / "background.csv"}
    rows.to_csv(files["path"], index=False)
    background.to_csv(files["reference"], index=False)
    options = {"rows": "all", "background": "all", "reference_group": {"data": "reference"}}
    config = ours.config_for(workload) | {"data": files, "methods": {"shapley": options}}
    timed = ours.call(config, bench.scratch, bench.repeats)
    values = timed.report.results["shapley"].tables["values"]
    numbers = dict(values.pivot(index="row", columns="feature", values="contribution").items())

    def by_trees(function: Callable[..., Any]) -> Peer:
        def peer(given: cores.Cores) -> tuple[float, dict[str, np.ndarray]]:
            taken, parts = given.timed([(function, rows, background, own) for own in _trees(workload, given)])
            return taken, dict(zip(rows, sum(parts).T, strict=True))

        return peer

    rivals = {"shap": by_trees(peers.shap_shapley), "woodelf": by_trees(peers.woodelf_shapley)}
    title = f"Exact Shapley values on B, {SHAPLEY_ROWS:,} rows against {BACKGROUND_ROWS}"
    bench.judge_ratios("Exact Shapley values on B", _race(title, workload, timed, numbers, rivals), 3)


def _trees(workload: Workload, given: cores.Cores) -> list[slice]:
    """Both tasks are sums over the trees, so processes can share them without repeating any work."""
    count = workload.model.n_estimators
    return even_slices(slice(0, count), -(-count // given.shares))


def _race(
    title: str, workload: Workload, timed: ours.Timed, numbers: dict[str, Any], rivals: dict[str, Peer]
) -> dict[str, float]:
    libraries = [*rivals, "treelite"]
    plain = {name: peer(cores.plain(workload, libraries)) for name, peer in rivals.items()}
    with cores.spread(workload, libraries) as processes:
        spread = {name: peer(processes) for name, peer in rivals.items()}
    rows, ratios = [], {}
    for name in rivals:
        timings, answers = zip(plain[name], spread[name], strict=True)
        share = max(agreement.difference(f"{title}, {name}", numbers, a, agreement.SINGLE) for a in answers)
        ratios[name] = min(timings) / timed.seconds
        rows.append([name, *map(seconds, (*timings, timed.seconds)), times(ratios[name]), f"{share:.0e}"])
    show(title, ["Peer", "Plain", "Spread", "reportgen", "Ratio", "Largest difference"], rows)
    return ratios
