"""How many predictions a run will make, how long it will take, and the row counts that fit a budget.

The methods are run on a stand-in for the model, which counts what they ask. So no method needs a formula.
A method that needs no model but fits models of its own would take too long to try, and states its `seconds`.
"""

import logging
import math
import time
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from reportgen.audit.context import Audit
from reportgen.audit.inputs import Inputs
from reportgen.audit.reduction import CAUSES, Reduction, reduce_rows, reduced_audit, trial_rows
from reportgen.config.schema import Config
from reportgen.contract.declaration import Rows, imported
from reportgen.data.dataset import Dataset
from reportgen.engine import Engine
from reportgen.engine.estimate import Calls, Speed, StandIn, measure_speed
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
OTHER_SECONDS: dict[str, float] = {"run": 2, "html": 5, "pdf": 7, "docx": 1}
SMALLEST_SHARE = 0.001
# A plan this close to the time that is left is kept.
CLOSE_ENOUGH = 0.06
# So is the best so far, once planning has taken this share of the budget.
MOST_PLANNING = 0.15
MOST_TRIES = 4
# The stages that state their seconds may always take this share of the budget, however slow the model is.
RESERVED = 0.2
# They are cut to one of these shares, and to no fewer rows than it takes to fit something.
SHARES = (1, 0.7, 0.5, 0.35, 0.25, 0.18, 0.12, 0.08, 0.05, 0.03, 0.01, SMALLEST_SHARE)
FEWEST_FITTED_ROWS = 2000
# A guess at the time that trying the remedies takes, for each row and input.
TRIAL_SECONDS = 3e-6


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
            if methods[name].needs_model and not audit.model.recorded
        }
        self.calls_model = not audit.model.recorded and self.engine.selection.calls_model
        self.formulas = _formulas(audit.config)
        self.reductions: dict[str, Reduction] = {}
        self.begun: list[str] = []
        self.planning_seconds = 0.0
        # For the stages that have ended: the seconds taken, and those that their calls should have taken.
        self.taken = self.foreseen = 0.0
        self.stage_began, self.stage_calls, self.reported = time.monotonic(), len(self.engine.calls), 0.0

        self.costs = self.full_costs = self._dry_run({})
        self.speed = Speed(0, 0, 1)
        if not audit.model.recorded:
            self.engine.start_workers(self.predictions - self.costs["data"].predictions)
            self.speed = measure_speed(self.engine)
        self.share = 1.0
        self._fit_stated()
        self._fit()
        self.engine.after_call = self._report_now_and_then

    @property
    def predictions(self) -> int:
        return sum(cost.predictions for cost in self.costs.values())

    def describe(self) -> str:
        """Such as "about 1,700,000 predictions, in about 29 min"."""
        work, budget = self._seconds(self.costs, self.costs), self.audit.config.compute.budget
        how = "" if self.calls_model else " mostly by a shortcut,"
        seconds = work + self.other_seconds
        text = f"about {_rounded(self.predictions)} predictions,{how} in " * (not self.audit.model.recorded)
        text += f"about {duration(seconds)}"
        if self.reductions.keys() & self.folders.keys():
            full = _rounded(sum(cost.predictions for cost in self.full_costs.values()))
            text += f", cut from {full} for the budget of {budget}"
        elif self.reductions:
            text += f", on samples reduced for the budget of {budget}"
        if self.budget and time.monotonic() + work > self.deadline + 0.2 * self.budget:
            text += "; that is over the budget, and no more rows can be cut"
        return text

    def begin(self, stage: str) -> None:
        self.taken, self.foreseen = self._so_far()
        if stage in self.formulas:
            self._fit_stated()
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

    def _fit_stated(self) -> None:
        """Cut the remaining stages that state their seconds, unless they fit beside all the others' rows."""
        if not self.budget:
            return
        waiting = [name for name in self.formulas if name not in self.begun]
        others = self._seconds(self.full_costs, (name for name in self.folders if name not in self.begun))
        spare = (self.deadline - time.monotonic()) / _slowdown(self.taken, self.foreseen) - others
        settled = {name: cut for name, cut in self.reductions.items() if name not in waiting}
        chosen = self.audit.config.chosen_methods
        cuttable = [
            name
            for name in waiting
            if self.full_costs[name].own_seconds and (name == CAUSES or chosen[name].may_be_cut())
        ]
        for share in SHARES:
            cuts = {
                name: reduce_rows(self.audit, name, share, fewest=FEWEST_FITTED_ROWS) for name in cuttable
            }
            self.reductions = settled | {name: cut for name, cut in cuts.items() if cut["used"]}
            self.costs = self.costs | self._stated_costs(self.reductions)
            is_reserved = self._seconds(self.costs, self.formulas) <= RESERVED * self.budget
            if is_reserved or self._seconds(self.costs, waiting) <= spare:
                break

    def _stated_costs(self, reductions: dict[str, Reduction]) -> dict[str, Cost]:
        return {
            name: Cost([], formula(reduced_audit(self.audit, reductions, name)))
            for name, formula in self.formulas.items()
        }

    def _dry_run(self, reductions: dict[str, Reduction]) -> dict[str, Cost]:
        began, real = time.monotonic(), self.audit
        if real.model.recorded:
            return self._stated_costs(reductions)
        most = min(max(DRY_RUN_CELLS // max(len(real.data.features), 1), FEW_ROWS), DRY_RUN_ROWS)
        most = most if self.budget or self.calls_model else FEW_ROWS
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
        return costs | self._stated_costs(reductions)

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
        calls = self._done() if self.calls_model else self.speed.seconds(cost.calls)
        return self.taken + time.monotonic() - self.stage_began, self.foreseen + calls + cost.own_seconds

    def _report(self) -> None:
        waiting = self._seconds(self.costs, (name for name in self.costs if name not in self.begun))
        running = max(self._seconds(self.costs, self.costs.keys() & self.begun[-1:]) - self._done(), 0)
        slowdown = _slowdown(*self._so_far()) if self.calls_model else 1
        self.engine.progress.expect((running + waiting) * slowdown + self.other_seconds)
        self.reported = time.monotonic()

    def _report_now_and_then(self) -> None:
        if time.monotonic() > self.reported + 1:
            self._report()


def start_plan(audit: Audit, began: float) -> Plan | None:
    """Log a run's plan. A small run with a shortcut gets none, as planning would be much of its time."""
    if audit.model.recorded and not audit.config.compute.budget:
        return None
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


def _formulas(config: Config) -> dict[str, Callable[[Audit], float]]:
    """For each stage that is not tried on the stand-in but may be cut, its seconds on a reduced audit."""

    def of_method(name: str, seconds: Callable[[Audit, Any], float] | str) -> Callable[[Audit], float]:
        return lambda audit: imported(seconds)(audit, audit.config.chosen_methods[name])

    methods = [config.registry.methods[name] for name in config.chosen_methods]
    formulas = {
        method.name: of_method(method.name, method.seconds)
        for method in methods
        if method.seconds and not method.needs_model
    }
    if any(method.remedies for method in methods):
        formulas[CAUSES] = lambda audit: TRIAL_SECONDS * trial_rows(audit) * min(len(audit.data.features), 50)
    return formulas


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
