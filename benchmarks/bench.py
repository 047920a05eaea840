"""What the parts of the benchmark share."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.workloads import Workload, prepare


@dataclass(eq=False)
class Bench:
    data: Path
    # Where the trained models are kept, and where everything else goes.
    models: Path
    scratch: Path
    names: str
    # How often our side is timed. The peers take long enough to be timed once.
    repeats: int
    goals: list[tuple[str, str, str]] = field(default_factory=list)

    def workload(self, name: str) -> Workload:
        return prepare(name, self.data, self.models)

    def judge(self, goal: str, measured: str, is_met: bool) -> None:
        self.goals.append((goal, measured, "yes" if is_met else "**no**"))

    def judge_ratios(self, goal: str, ratios: dict[str, float], least: float) -> None:
        measured = ", ".join(f"{name} {times(ratio)}" for name, ratio in ratios.items())
        self.judge(f"{goal}: at least {least:g}×", measured, min(ratios.values()) >= least)


def seconds(value: float) -> str:
    return f"{value:.2f} s" if value < 10 else f"{value:.1f} s"


def times(ratio: float) -> str:
    return f"{ratio:.1f}×"


def show(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table as Markdown."""
    lines = ("| " + " | ".join(map(str, cells)) + " |" for cells in (header, ["---"] * len(header), *rows))
    print(f"### {title}\n", *lines, "", sep="\n", flush=True)
