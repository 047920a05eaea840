"""How often the search for a less discriminatory alternative finds a planted input, and claims one falsely.

Run it with `python -m benchmarks.alternatives`.
"""

import argparse
from collections import Counter
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

from benchmarks.bench import show
from reportgen.audit.evaluation import evaluate
from reportgen.config.loading import load_config
from reportgen.methods.fairness.alternatives.verdict import verdicts
from reportgen.progress import Progress
from reportgen.results import Report

INPUTS = ["income", "debt", "history", "tenure", "area"]


@dataclass(frozen=True)
class Lender:
    """Applicants of two groups, and a model's recorded probability that each repays. `area` goes with the
    group, and says nothing of repaying unless it has a `signal`."""

    rows: int
    # "hand" is the truth plus `weight` times the area. The others are fitted on the reference.
    model: str
    weight: float = 0.0
    # How much less often the reference says that the second group repaid, in log-odds.
    bias: float = 0.0
    signal: float = 0.0
    # How far the second group's income and history lie behind, in standard deviations.
    behind: float = 0.0
    curved: bool = False
    categorical: bool = False
    reference: bool = True

    @property
    def is_planted(self) -> bool:
        return bool(self.weight or self.bias)

    def draw(self, rng: np.random.Generator, bias: float = 0.0) -> pd.DataFrame:
        second = rng.random(self.rows) < 0.4
        income, debt, history, tenure, area = rng.normal(size=(5, self.rows))
        income, history = income - self.behind * second, history - self.behind * second / 2
        area = (area - 1.5 * (second - 0.4)) / 1.25
        area = area.round().clip(-2, 2) if self.categorical else area
        truth = 0.8 + income - 0.8 * debt + 0.6 * history + 0.3 * tenure + self.signal * area
        truth += self.curved * (0.6 - 0.6 * tenure**2 + 0.6 * income * (debt > 0))
        frame = pd.DataFrame(dict(zip(INPUTS, (income, debt, history, tenure, area), strict=True)))
        repaid = 1 * (rng.random(self.rows) < expit(truth - bias * second))
        return frame.assign(group=np.where(second, "second", "first"), truth=truth, repaid=repaid)

    def scores(self, past: pd.DataFrame, frame: pd.DataFrame, rng: np.random.Generator) -> np.ndarray:
        if self.model in ("hand", "noisy"):
            noise = rng.normal(0, 0.6 * (self.model == "noisy"), len(frame))
            return np.asarray(expit(frame["truth"] + self.weight * frame["area"] + noise))
        learner = {
            "linear": LogisticRegression(),
            "booster": HistGradientBoostingClassifier(max_iter=60, max_depth=3, random_state=0),
            "stumps": HistGradientBoostingClassifier(max_iter=20, max_depth=1, random_state=0),
        }[self.model]
        return np.asarray(learner.fit(past[INPUTS], past["repaid"]).predict_proba(frame[INPUTS])[:, 1])

    def frames(self, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The audited applicants with their scores, and the reference."""
        rng = np.random.default_rng(seed)
        past, frame = self.draw(rng, self.bias), self.draw(rng)
        frame["score"] = self.scores(past, frame, rng)
        for each in (past, frame) if self.categorical else ():
            each["area"] = np.array(list("cebad"))[each["area"].astype(int)]
        return frame.drop(columns="truth"), past.drop(columns="truth")

    def audit(self, seed: int) -> Report:
        frame, past = self.frames(seed)
        threshold = float(frame["score"].quantile(0.45))
        with TemporaryDirectory() as folder:
            data: dict[str, Any] = {"target": "repaid", "features": INPUTS}
            if self.reference:
                data["reference"] = Path(folder) / "reference.csv"
                past.to_csv(data["reference"], index=False, float_format="%.5f")
            config = {
                "model": {"column": "score", "favourable": "1", "threshold": threshold},
                "data": data,
                "methods": {"fairness": {"groups": ["group"], "alternatives": True}},
                "seed": seed,
            }
            return evaluate(load_config(config), Progress(), as_of=date.today(), data=frame)

    def outcome(self, seed: int) -> tuple[str, str, str]:
        """The search's answer, the candidate that it chose, and what came of its check."""
        report = self.audit(seed)
        (verdict,) = verdicts(report)
        status = next(check.status for check in report.checks if check.code == "fairer_alternative")
        chosen = verdict.chosen["candidate"] if verdict.chosen else ""
        return verdict.answer(report.results["fairness"].options["search"]), chosen, status


LENDERS = {
    "Biased labels, 3,000": Lender(3_000, "linear", bias=1.5),
    "Biased labels, categories, 10,000": Lender(10_000, "linear", bias=1.5, behind=0.3, categorical=True),
    "Biased labels, curved, 10,000": Lender(10_000, "booster", bias=1.5, curved=True),
    "Modest weight, 3,000": Lender(3_000, "hand", 0.3),
    "Modest weight, no reference, 3,000": Lender(3_000, "hand", 0.3, reference=False),
    "Modest weight, no reference, 20,000": Lender(20_000, "hand", 0.3, behind=0.5, reference=False),
    "Modest weight, curved, 10,000": Lender(10_000, "hand", 0.4, curved=True),
    "Large weight, categories, no reference, 3,000": Lender(
        3_000, "hand", 1, categorical=True, reference=False
    ),
    "Large weight, curved, 3,000": Lender(3_000, "hand", 1, curved=True),
    "No disparity, 3,000": Lender(3_000, "linear"),
    "True signal, 3,000": Lender(3_000, "linear", signal=0.5, behind=0.6),
    "True signal, no reference, 3,000": Lender(3_000, "hand", signal=0.5, behind=0.6, reference=False),
    "Slight signal, 10,000": Lender(10_000, "linear", signal=0.3, behind=0.3),
    "True signal, curved, 6,000": Lender(6_000, "booster", signal=0.5, behind=0.6, curved=True),
    "True signal, noisy model, 3,000": Lender(3_000, "noisy", signal=0.5, behind=0.6),
    "True signal, underfitted model, 6,000": Lender(6_000, "stumps", signal=0.5, behind=0.6),
    "True signal, straight model of a curve, 6,000": Lender(
        6_000, "linear", signal=0.5, behind=0.6, curved=True
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--planted", type=int, default=15, help="audits of each lender with a planted input")
    parser.add_argument("--sound", type=int, default=40, help="audits of each lender without one")
    parser.add_argument("--only", default="", help="the lenders whose names contain this text")
    parser.add_argument("--seed", type=int, default=5000, help="the seed of each lender's first audit")
    options, rows = parser.parse_args(), []
    for name, lender in LENDERS.items():
        audits = (options.planted if lender.is_planted else options.sound) * (options.only in name)
        seen = [lender.outcome(options.seed + number) for number in range(audits)]
        claims = [chosen for answer, chosen, _ in seen if answer == "free"]
        others = Counter(answer for answer, _, _ in seen if answer != "free")
        cleared = sum(status == "not_found" for _, _, status in seen)
        counts = [audits, len(claims), claims.count("benchmark without area"), cleared]
        rows += [[name, *counts, ", ".join(f"{answer} {count}" for answer, count in others.items())]] * bool(
            seen
        )
    header = ["Lender", "Audits", "Fairer at no cost", "Of those, area alone", "Not found", "Other answers"]
    show("The search for a less discriminatory alternative", header, rows)


if __name__ == "__main__":
    main()
