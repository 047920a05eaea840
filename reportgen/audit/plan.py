"""How many predictions a run will make, how long it will take, and the row counts that fit a budget.

The methods are run on a stand-in for the model, which counts what they ask. So no method needs a formula.
"""

import logging
import math
import time
import warnings
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from reportgen.audit.context import Audit
from reportgen.audit.inputs import Inputs
from reportgen.audit.reduction import Reduction, reduce_rows, reduced_audit
from reportgen.config.schema import Config
from reportgen.contract.declaration import Rows, imported
from reportgen.data.dataset import Dataset
from reportgen.engine import Engine
from reportgen.engine.estimate import Calls, StandIn, measure_speed
from reportgen.progress import Progress, duration
from reportgen.wording import count

logger = logging.getLogger(__name__)

# A sample for the stand-in has at most this many rows and cells. Counts for more rows are extrapolated.
DRY_RUN_ROWS = 20_000
DRY_RUN_CELLS = 400_000
# Enough where a shortcut makes the count matter little.
FEW_ROWS = 250
VALIDATED_ROWS = 8192
# With a shortcut, a run on data within these takes seconds.
QUICK_FEATURES, QUICK_CELLS = 50, 1_000_000
# A guess at the time outside the methods: starting and storing, and each document.
OTHER_SECONDS: dict[str, float] = {"run": 2, "html": 5, "pdf": 7}
SMALLEST_SHARE = 0.001
# A plan this close to the time that is left is kept.
CLOSE_ENOUGH = 0.06
# So is the best so far, once planning has taken this share of the budget.
MOST_PLANNING = 0.15
MOST_TRIES = 4


@dataclass(frozen=True)
class Cost:
    """One stage's work."""

    calls: Calls
    # The time that the method takes besides the model's.
    own_seconds: float = 0
    rows_used: int | None = None

    @property
    def predictions(self) -> int:
        return sum(map(sum, self.calls))


@dataclass(frozen=True, eq=False)
class _DryAudit(Audit):
    """An audit whose samples are small. The stand-in is told how many rows each of them stands for."""

    engine: StandIn
    most_rows: int = DRY_RUN_ROWS

    def sample(self, rows: Rows, *, of: Dataset | None = None, labelled: bool = False) -> Dataset:
        data = self.data if of is None else of
        available = len(data.labelled) if labelled else len(data)
        wanted = available if rows == "all" else min(rows, available)
        few = super().sample(min(wanted, self.most_rows), of=of, labelled=labelled)
        if wanted <= self.most_rows:
            return few
        own = self.shared(("stands for", few, wanted), lambda: replace(few, frame=few.frame.copy(deep=False)))
        self.engine.multiples[id(own.frame)] = wanted / len(own)
        return own


class Plan:
    """Call `begin` before each stage. It keeps the estimate up to date and, with a budget, the row counts."""

    def __init__(self, audit: Audit, began: float) -> None:
        """`began` is when the run began, by `time.monotonic`."""
        self.audit, self.engine = audit, audit.engine
        self.budget = audit.config.compute.budget_seconds
        self.other_seconds = sum(OTHER_SECONDS.get(part, 0) for part in ("run", *audit.config.output.formats))
        if self.budget:
            self.other_seconds = min(self.other_seconds, self.budget / 4)
        self.deadline = began + (self.budget or math.inf) - self.other_seconds
        methods = audit.config.registry.methods
        # Methods of one folder share their rows, so their counts are settled together.
        self.folders = {
            name: methods[name].options.__module__
            for name in audit.config.chosen_methods
            if methods[name].needs_model
        }
        self.reductions: dict[str, Reduction] = {}
        self.begun: list[str] = []
        self.planning_seconds = 0.0
        # For the stages that have ended: the seconds taken, and those that their calls should have taken.
        self.taken = self.foreseen = 0.0
        self.stage_began, self.stage_calls, self.reported = time.monotonic(), len(self.engine.calls), 0.0

        self.costs = self.full_costs = self._dry_run({})
        self.engine.start_workers(self.predictions - self.costs["data"].predictions)
        self.speed = measure_speed(self.engine)
        self.share = 1.0
        self._fit()
        self.engine.after_call = self._report_now_and_then

    @property
    def predictions(self) -> int:
        return sum(cost.predictions for cost in self.costs.values())

    def describe(self) -> str:
        """Such as "about 1,700,000 predictions, in about 29 min"."""
        work, budget = self._seconds(self.costs, self.costs), self.audit.config.compute.budget
        how = "" if self.engine.selection.calls_model else " most by a shortcut,"
        seconds = work + self.other_seconds
        text = f"about {_rounded(self.predictions)} predictions,{how} in about {duration(seconds)}"
        if self.reductions:
            full = _rounded(sum(cost.predictions for cost in self.full_costs.values()))
            text += f", cut from {full} for the budget of {budget}"
        if self.budget and time.monotonic() + work > self.deadline + 0.2 * self.budget:
            text += "; that is over the budget, and no more rows can be cut"
        return text

    def begin(self, stage: str) -> None:
        self.taken, self.foreseen = self._so_far()
        if stage in self._adjustable():
            self._fit()
        self.begun.append(stage)
        self.stage_began, self.stage_calls = time.monotonic(), len(self.engine.calls)
        self._report()

    def _adjustable(self) -> list[str]:
        """The methods whose folder asks for predictions and has not begun."""
        asking = {folder for name, folder in self.folders.items() if self.full_costs[name].predictions}
        open_folders = asking - {self.folders.get(name) for name in self.begun}
        chosen = self.audit.config.chosen_methods
        return [
            name for name in self.folders if self.folders[name] in open_folders and chosen[name].may_be_cut()
        ]

    def _fit(self) -> None:
        """Look for the share of their rows at which the remaining methods end with the budget."""
        if not self.budget or not (adjustable := self._adjustable()):
            return
        waiting = [name for name in self.costs if name not in self.begun]
        settled = {name: cut for name, cut in self.reductions.items() if name not in adjustable}
        tried = [(self.share, self.reductions, self.costs)]

        def excess(costs: dict[str, Cost]) -> float:
            """The logarithm of the time needed over the time left."""
            needed = self._seconds(costs, waiting) * _slowdown(self.taken, self.foreseen)
            return math.log(max(needed, 1e-3) / max(self.deadline - time.monotonic(), 1e-3))

        while len(tried) <= MOST_TRIES and abs(excess(tried[-1][2])) > CLOSE_ENOUGH:
            share = _next_share([(share, excess(costs)) for share, _, costs in tried])
            is_dear = len(tried) > 1 and self.planning_seconds > MOST_PLANNING * self.budget
            if is_dear or any(share == known for known, _, _ in tried):
                break
            reductions = settled | {
                name: reduce_rows(self.audit, name, share, self.full_costs[name].rows_used)
                for name in adjustable
                if share < 1
            }
            tried.append((share, reductions, self._dry_run(reductions)))
        self.share, self.reductions, self.costs = min(tried, key=lambda plan: abs(excess(plan[2])))

    def _dry_run(self, reductions: dict[str, Reduction]) -> dict[str, Cost]:
        began, real = time.monotonic(), self.audit
        most = min(max(DRY_RUN_CELLS // max(len(real.data.features), 1), FEW_ROWS), DRY_RUN_ROWS)
        most = most if self.budget or self.engine.selection.calls_model else FEW_ROWS
        stand_in = StandIn(self.engine)
        model = replace(real.model, function=_refuse)
        audit = _DryAudit(real.config, model, stand_in, real.data, real.reference, most_rows=most)
        for rows in (real.data, real.reference):
            audit.predictions(rows)
        costs = {"data": Cost(list(stand_in.calls))}
        for name in self.folders:
            first_call, start = len(stand_in.calls), time.monotonic()
            given = reduced_audit(audit, reductions, name)
            compute = real.config.registry.methods[name].compute
            assert compute is not None
            # A method that fails on made-up predictions is counted as far as it got.
            with suppress(Exception, SystemExit), warnings.catch_warnings(action="ignore"):
                audit.results[name] = replace(imported(compute)(given, given.config.chosen_methods[name]))
            used = audit.results[name].options.get("rows_used") if name in audit.results else None
            costs[name] = Cost(stand_in.calls[first_call:], time.monotonic() - start, used)
        self.planning_seconds += time.monotonic() - began
        return costs

    def _seconds(self, costs: dict[str, Cost], stages: Iterable[str]) -> float:
        return sum(self.speed.seconds(costs[name].calls) + costs[name].own_seconds for name in stages)

    def _done(self) -> float:
        """The seconds that the running stage's calls so far should have taken."""
        return self.speed.seconds(self.engine.calls[self.stage_calls :])

    def _so_far(self) -> tuple[float, float]:
        """`taken` and `foreseen`, with the running stage."""
        if not self.begun or (cost := self.costs.get(self.begun[-1])) is None:
            return self.taken, self.foreseen
        # A shortcut makes other calls than the stand-in counts.
        calls = self._done() if self.engine.selection.calls_model else self.speed.seconds(cost.calls)
        return self.taken + time.monotonic() - self.stage_began, self.foreseen + calls + cost.own_seconds

    def _report(self) -> None:
        waiting = self._seconds(self.costs, (name for name in self.costs if name not in self.begun))
        running = max(self._seconds(self.costs, self.costs.keys() & self.begun[-1:]) - self._done(), 0)
        slowdown = _slowdown(*self._so_far()) if self.engine.selection.calls_model else 1
        self.engine.progress.expect((running + waiting) * slowdown + self.other_seconds)
        self.reported = time.monotonic()

    def _report_now_and_then(self) -> None:
        if time.monotonic() > self.reported + 1:
            self._report()


def start_plan(audit: Audit, began: float) -> Plan | None:
    """Log a run's plan. A small run with a shortcut gets none, as planning would be much of its time."""
    rows, features = audit.data.frame.shape
    is_small = features <= QUICK_FEATURES and rows * features <= QUICK_CELLS
    if is_small and not audit.config.compute.budget and not audit.engine.selection.calls_model:
        rows += 0 if audit.reference is None else len(audit.reference)
        logger.info("Plan: about %s predictions by the model, and the rest by a shortcut.", _rounded(rows))
        return None
    plan = Plan(audit, began)
    logger.info("Plan: %s.", plan.describe())
    plan.begin("data")
    return plan


def describe_plan(config: Config, inputs: Inputs) -> str:
    """The plan of a run that is not made. A shortcut checks itself on some of the rows only."""
    with Engine(inputs.model, inputs.data.frame.head(VALIDATED_ROWS), config.compute, Progress()) as engine:
        engine.start_workers(0)
        audit = Audit(config, inputs.model, engine, inputs.data, inputs.reference)
        return Plan(audit, time.monotonic()).describe()


def _slowdown(taken: float, foreseen: float) -> float:
    """How much longer than foreseen the work takes. The first few seconds say little."""
    return (taken + 5) / (foreseen + 5)


def _next_share(tried: list[tuple[float, float]]) -> float:
    """The secant method, on the logarithms of the share and of the excess of time."""
    (share, excess), slope = tried[-1], 1.0
    if len(tried) > 1:
        slope = min(max((excess - tried[-2][1]) / math.log(share / tried[-2][0]), 0.3), 2)
    return min(max(float(f"{share * math.exp(-excess / slope):.2g}"), SMALLEST_SHARE), 1)


def _rounded(number: int) -> str:
    return count(float(f"{number:.2g}"))


def _refuse(frame: object) -> Any:
    raise RuntimeError("A dry run does not call the model.")
