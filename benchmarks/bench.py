"""What the parts of the benchmark share."""

import compileall
import io
import subprocess
import tarfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from benchmarks.workloads import Workload, prepare

ROOT = Path(__file__).parents[1]
RELEASE = "b746c2b"


@dataclass(eq=False)
class Bench:
    data: Path
    # Where the trained models are kept, and where everything else goes.
    models: Path
    scratch: Path
    names: str
    # How often our side is timed. The peers take long enough to be timed once.
    repeats: int
    goals: list[tuple[str, ...]] = field(default_factory=list)

    def workload(self, name: str) -> Workload:
        return prepare(name, self.data, self.models)

    @cached_property
    def release(self) -> Path:
        """A folder with the last release, taken from the git history."""
        folder = self.models / RELEASE
        if not folder.exists():
            command = ["git", "archive", RELEASE, "reportgen", "templates", "configs", "examples"]
            archive = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout
            with tarfile.open(fileobj=io.BytesIO(archive)) as files:
                files.extractall(folder, filter="data")
            compileall.compile_dir(folder / "reportgen", quiet=1)
        return folder

    def judge(
        self,
        work: str,
        now: str,
        meets_floor: bool,
        meets_aim: bool = False,
        floor: str = "",
        aim: str = "",
        then: str = "",
    ) -> None:
        met = "**neither**" if aim else "**no**"
        self.goals.append(
            (work, then, now, floor, aim, "aim" if meets_aim else "floor" if meets_floor else met)
        )

    def judge_ratios(
        self,
        work: str,
        ratios: dict[str, float],
        floor: float,
        aim: float | None = None,
        then: dict[str, float] | None = None,
    ) -> None:
        now, before = (
            ", ".join(f"{name} {times(x)}" for name, x in of.items()) for of in (ratios, then or {})
        )
        least = min(ratios.values())
        goals = f"{floor:g}×", f"{aim:g}×" if aim else ""
        self.judge(work, now, least >= floor, aim is not None and least >= aim, *goals, before)


def seconds(value: float) -> str:
    return f"{value:.2f} s" if value < 10 else f"{value:.1f} s"


def times(ratio: float) -> str:
    return f"{ratio:.1f}×"


def show(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table as Markdown."""
    lines = ("| " + " | ".join(map(str, cells)) + " |" for cells in (header, ["---"] * len(header), *rows))
    print(f"### {title}\n", *lines, "", sep="\n", flush=True)
