"""This version against the last release: the census review, and models without a shortcut."""

from pathlib import Path
from typing import Any

from benchmarks import ours
from benchmarks.bench import Bench, seconds, show, times

# Each version's first run also compiles its kernels, so the fastest run counts.
ROUNDS = 4
BUDGET_SECONDS = 120


def review(bench: Bench) -> None:
    """Both versions run the release's own config, on the models that its example trains."""
    folder = bench.models / "review"
    if not (folder / "census.yaml").exists():
        script = (
            "import sys, pathlib, reportgen.demo as d; d.prepare_example('census', pathlib.Path(sys.argv[1]))"
        )
        ours.python(["-c", script, str(folder)], bench.scratch, bench.release)
    rounds = [
        [
            ours.command(folder / "census.yaml", bench.scratch, source=source)
            for source in (bench.release, None)
        ]
        for _ in range(ROUNDS)
    ]
    then, now = (min(runs, key=lambda run: run.seconds) for runs in zip(*rounds, strict=True))
    rows = [
        [name, seconds(run.seconds), f"{run.peak_bytes / 1e9:.2f} GB", _megabytes(_size(run.run))]
        for name, run in (("The release", then), ("Now", now))
    ]
    show("The census review, with HTML and PDF", ["Version", "Time", "Peak memory", "Stored"], rows)
    ratio = then.seconds / now.seconds
    measured = f"{seconds(now.seconds)}, {times(ratio)}"
    bench.judge(
        "The census review, with HTML and PDF",
        measured,
        ratio >= 1.5,
        ratio >= 3,
        "1.5×",
        "3×",
        seconds(then.seconds),
    )
    before, after = _size(then.run), _size(now.run)
    bench.judge(
        "Its stored folder",
        _megabytes(after),
        after <= before,
        after <= before / 2,
        "No larger",
        "Half",
        _megabytes(before),
    )


def predictions(bench: Bench) -> None:
    """Every method at its defaults. The trial and the timing of the model count too."""
    counts: dict[str, list[int]] = {}
    for name in "BC":
        tally = bench.scratch / "tally"
        config = _opaque(
            bench, name, f"with open({str(tally)!r}, 'a') as tally: print(len(rows), file=tally)"
        )
        for source in (bench.release, None):
            tally.write_text("")
            ours.command(config | {"output": {"formats": []}}, bench.scratch, source=source)
            counts.setdefault(name, []).append(sum(map(int, tally.read_text().split())))
    share = max(now / then for then, now in counts.values())
    before, after = (
        ", ".join(f"{name} {of[side] / 1e6:.2f} million" for name, of in counts.items()) for side in (0, 1)
    )
    bench.judge(
        "Predictions asked of an opaque model", after, share <= 1, share <= 0.5, "No more", "Half", before
    )


def budget(bench: Bench) -> None:
    config = _opaque(bench, "B", "import time; time.sleep(len(rows) / 1000)")
    taken = ours.command(config | {"compute": {"budget": f"{BUDGET_SECONDS}s"}}, bench.scratch).seconds
    is_met = abs(taken / BUDGET_SECONDS - 1) <= 0.2
    bench.judge("A model of 1 ms a row with `budget: 2min`", seconds(taken), is_met, floor="Within 20%")


def _opaque(bench: Bench, name: str, first_line: str) -> dict[str, Any]:
    """The config of a workload's model behind a function that begins with this line."""
    workload = bench.workload(name)
    function = workload.folder / "wrapped.py"
    source = (workload.folder / "scoring.py").read_text()
    function.write_text(source.replace("def predict(rows):\n", f"def predict(rows):\n    {first_line}\n"))
    classes = {"classes": workload.model.classes_.tolist()} if hasattr(workload.model, "classes_") else {}
    return {
        "model": {"callable": f"{function}:predict", **classes},
        "data": ours.config_for(workload)["data"],
    }


def _size(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.resolve().rglob("*") if file.is_file())


def _megabytes(size: int) -> str:
    return f"{size / 1e6:.1f} MB"
