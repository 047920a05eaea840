"""What looking for faults adds to a default run."""

import reportgen
from benchmarks import ours
from benchmarks.bench import Bench, seconds, show
from benchmarks.workloads import hours

FINDERS = ("robustness", "segments", "drift")


def cost(bench: Bench) -> None:
    """Workload A with its PDF and its training rows as the reference, with and without the finders.

    It is an upper bound: all of those methods counts, and so does all of the stage that describes the data.
    """
    hours(bench.data).to_csv(reference := bench.scratch / "reference.csv", index=False)
    config = ours.config_for(bench.workload("A"))
    default = {"model": config["model"], "data": config["data"] | {"reference": str(reference)}}
    methods = reportgen.load(ours.command(default, bench.scratch).run).results
    without = default | {"methods": [name for name in methods if name not in FINDERS]}
    rounds = [[ours.command(of, bench.scratch) for of in (default, without)] for _ in range(bench.repeats)]
    whole, part = (min(runs, key=lambda run: run.seconds) for runs in zip(*rounds, strict=True))
    describing = reportgen.load(part.run).provenance["seconds"]["data"]
    added = whole.seconds / (part.seconds - describing) - 1
    header = ["The default run", "Without the finders", "Of that, describing the data"]
    show("Looking for faults on A", header, [map(seconds, (whole.seconds, part.seconds, describing))])
    bench.judge("Time that looking for faults adds on A", f"{added:.0%}", added <= 0.25, floor="25%")
