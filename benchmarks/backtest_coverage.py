"""How often the back-test's 95% intervals hold the truth, and how often a true model gets a finding.

Run it with `python -m benchmarks.backtest_coverage`.
"""

import argparse
from collections import Counter
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr
from scipy.stats import poisson

from benchmarks.bench import show
from reportgen.audit.evaluation import evaluate
from reportgen.config.loading import load_config
from reportgen.models.model import Model
from reportgen.progress import Progress
from reportgen.results import Metric
from reportgen.review.findings import find
from reportgen.stats.calibration_line import calibration_line
from reportgen.stats.scores import Scored

POPULATION = 1_200_000


@dataclass(frozen=True)
class Portfolio:
    """Rows whose prediction `p` is the truth. One customer's rows share much of their risk and luck."""

    outcome: str
    rows: int
    base: float
    customer_rows: int = 1
    weighted: bool = False
    # One in this many of the rows without an event is kept, and weighted to stand for the others.
    thinning: int = 1

    def draw(self, rng: np.random.Generator, rows: int | None = None) -> pd.DataFrame:
        frame = self._population(rng, rows or self.rows)
        if self.thinning == 1:
            return frame
        stands_for = np.where(frame["y"] > 0, 1, self.thinning)
        kept = rng.random(len(frame)) * stands_for < 1
        return frame.assign(w=frame["w"] * stands_for)[kept].reset_index(drop=True)

    def _population(self, rng: np.random.Generator, rows: int) -> pd.DataFrame:
        customer = np.arange(rows) // self.customer_rows

        def normal(shared: float) -> np.ndarray:
            own, common = rng.normal(size=(2, rows))
            return np.sqrt(shared) * common[customer] + np.sqrt(1 - shared) * own

        x, luck = normal(0.9), ndtr(normal(0.5))
        frame = pd.DataFrame({"x": x, "customer": customer, "w": rng.lognormal(0, 0.7 * self.weighted, rows)})
        frame["day"] = np.datetime64("2022-01-01") + rng.integers(0, 730, rows).astype("timedelta64[D]")
        if self.outcome == "event":
            return frame.assign(p=expit(self.base + x), y=1 * (luck < expit(self.base + x)))
        frame["p"], frame["years"] = np.exp(self.base + 0.6 * x), rng.uniform(0.1, 1, rows)
        claims = poisson.ppf(luck, frame["p"] * frame["years"])
        return frame.assign(y=claims if self.outcome == "count" else rng.gamma(2 * claims, 0.5))

    def metrics(self, frame: pd.DataFrame) -> dict[str, Metric]:
        event = self.outcome == "event"
        task = ("binary", ("0", "1"), ("1",)) if event else ("regression", (), ("y",))
        exposure = None if event else frame["years"].to_numpy()
        expected = (frame["p"] * frame.get("years", 1)).to_numpy()[:, None]
        cluster = frame["customer"].to_numpy() if self.customer_rows > 1 else None
        model = Model(np.asarray, None, *task, event)
        scored = Scored(model, frame["y"].to_numpy(float), expected, frame["w"].to_numpy(), cluster, exposure)
        slope, intercept = calibration_line(scored, 0, "logit" if event else "log")
        return {
            "Actual over expected": scored.experience().overall().metric(),
            "Of a band": scored.experience().by(1 * (frame["x"].to_numpy() > 0.84), 2)[1].metric(),
            "Slope": slope,
            "Intercept": intercept,
            "AUC or Gini": scored.measure("roc_auc" if event else "lorenz_gini").metric(),
            "Brier or deviance": scored.measure("brier" if event else "poisson_deviance").metric(),
        }

    def coverage(self, runs: int, population: int = POPULATION) -> dict[str, float]:
        rng = np.random.default_rng(0)
        truth = {name: of.value for name, of in self.metrics(self.draw(rng, population)).items()}
        truth |= {"Actual over expected": 1, "Of a band": 1, "Slope": 1, "Intercept": 0}
        held = Counter(
            name
            for _ in range(runs)
            for name, of in self.metrics(self.draw(rng)).items()
            if of.lower is not None and of.lower <= truth[name] <= of.upper
        )
        return {name: held[name] / runs for name in truth}

    def false_alarms(self, runs: int, seed: int = 1) -> list[set[str]]:
        """For each run, the codes above a note in the sections on performance and the back-test."""
        event, rng = self.outcome == "event", np.random.default_rng(seed)
        roles = {"target": "y", "features": ["x"], "timestamp": "day", "exposure": None if event else "years"}
        roles |= {"weight": "w", "cluster": "customer" if self.customer_rows > 1 else None}
        grades = {"grade": expit(self.base + np.linspace(-1.5, 1.5, 7)).tolist()} if event else {}
        methods = {"performance": {}, "backtest": grades}
        model = {"column": "p", "favourable": "0" if event else None}
        config = load_config({"model": model, "data": roles, "methods": methods, "compute": {"jobs": 1}})
        reports = (evaluate(config, Progress(), as_of=date.today(), data=self.draw(rng)) for _ in range(runs))
        return [
            {of.code for of in find(report) if of.section in methods and of.severity != "note"}
            for report in reports
        ]


PORTFOLIOS = {
    "20% events, 1,000 rows": Portfolio("event", 1_000, -1.65),
    "1% events, 5,000 rows": Portfolio("event", 5_000, -5.1),
    "20% events, 300 customers × 12": Portfolio("event", 3_600, -1.65, 12),
    "1% events, 1,000 customers × 12": Portfolio("event", 12_000, -5.1, 12),
    "20% events, weighted": Portfolio("event", 2_000, -1.65, weighted=True),
    "3% events, one other row in ten": Portfolio("event", 15_000, -3.9, thinning=10),
    "Counts, 4,000 rows": Portfolio("count", 4_000, -2),
    "Counts, 500 customers × 12": Portfolio("count", 6_000, -2, 12),
    "Amounts, 4,000 rows": Portfolio("amount", 4_000, -2),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--intervals", type=int, default=4_000, help="samples for each portfolio's coverage")
    parser.add_argument("--audits", type=int, default=400, help="audits for each portfolio's false alarms")
    parser.add_argument("--only", default="", help="the portfolios whose names contain this text")
    parser.add_argument("--seed", type=int, default=1, help="the seed of the audits' samples")
    options = parser.parse_args()
    chosen = {name: portfolio for name, portfolio in PORTFOLIOS.items() if options.only in name}
    if options.intervals:
        covered = {name: of.coverage(options.intervals) for name, of in chosen.items()}
        rows = [[name, *(f"{share:.1%}" for share in of.values())] for name, of in covered.items()]
        show(f"Coverage in {options.intervals:,} samples", ["Portfolio", *next(iter(covered.values()))], rows)
    if options.audits:
        alarms = {name: of.false_alarms(options.audits, options.seed) for name, of in chosen.items()}
        rows = [
            [name, sum(map(bool, of)), ", ".join(sorted(set().union(*of)))] for name, of in alarms.items()
        ]
        show(f"True models with a finding, of {options.audits:,}", ["Portfolio", "Runs", "Codes"], rows)


if __name__ == "__main__":
    main()
