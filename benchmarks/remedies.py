"""Regions beside effector, and exact reasons for many refusals beside shap."""

from typing import Any

import joblib
import numpy as np
import pandas as pd
from xgboost import XGBClassifier

from benchmarks import agreement, cores, ours
from benchmarks.bench import Bench, seconds, show, times
from benchmarks.workloads import Workload

REFUSALS = 100_000
# shap's time grows in step with the rows, so it is timed on this many and scaled.
SHAP_ROWS = 4000
BACKGROUND_ROWS = 100
MOST_BYTES = 2e9


def regions(bench: Bench) -> None:
    """Both sides search every feature to a depth of two. Ours also reads and checks its inputs."""
    workload = bench.workload("B")
    names = list(workload.inputs)
    config = ours.config_for(workload) | {"methods": {"regions": {"features": names}}}
    timed = ours.call(config, bench.scratch, bench.repeats)
    first = timed.report.tables["regions.splits"].groupby("feature")["first_split"].first()

    jobs = [(effector_first_split, name) for name in names]
    plain, found = cores.plain(workload, ["effector"]).timed(jobs)
    with cores.spread(workload, ["effector"]) as processes:
        spread, _ = processes.timed(jobs)
    theirs = dict(zip(names, found, strict=True))
    ratio = min(plain, spread) / timed.seconds
    alone = timed.report.provenance["seconds"]["regions"]
    row = ["effector", *map(seconds, (plain, spread, timed.seconds, alone)), times(ratio)]
    header = ["Peer", "Plain", "Spread", "reportgen", "Of that, the method", "Ratio"]
    show("Regions of every feature on B", header, [row])
    splits = ([name, first.get(name, "none"), theirs[name] or "none"] for name in names)
    show("The first split", ["Feature", "reportgen", "effector"], splits)
    if first.get("hr") != theirs["hr"]:
        raise agreement.Disagreement(f"The hour splits first on {first.get('hr')}, not {theirs['hr']}.")
    bench.judge_ratios("Regions on B", {"effector": ratio}, 10)


def effector_first_split(workload: Workload, name: str) -> str | None:
    import effector

    names = list(workload.inputs)
    effect = effector.PDP(workload.inputs.to_numpy(), workload.model.predict, nof_instances="all")
    below_root = [region for region in effect.find_regions(names.index(name)) if region.level == 1]
    return names[below_root[0].rule.features[0]] if below_root else None


def reasons(bench: Bench, refusals: int = REFUSALS, shap_rows: int = SHAP_ROWS) -> None:
    workload, approved = _refusals(bench, refusals)
    config = ours.config_for(workload)
    config["data"]["reference"] = str(workload.folder / "approved.csv")
    options = {"explain": "adverse", "favourable": "1", "reference_group": {"data": "reference"}}
    config["methods"] = {"shapley": options}
    timed = ours.call(config, bench.scratch, bench.repeats)
    peak = ours.command(config, bench.scratch).peak_bytes

    rows = workload.inputs[:shap_rows]
    with cores.spread(workload, ["shap"]) as processes:
        shares = np.array_split(np.arange(len(rows)), processes.shares)
        taken, parts = processes.timed([(shap_log_odds, rows.take(share), approved) for share in shares])
    taken *= refusals / len(rows)
    given = timed.report.tables["shapley.reasons"].query("row < @shap_rows")
    theirs = np.concatenate(parts)[given["row"], rows.columns.get_indexer(given["feature"])]
    numbers = ({"reasons": given["contribution"]}, {"reasons": theirs})
    share = agreement.difference("Reasons, shap", *numbers, agreement.SINGLE)
    ratio, memory = taken / timed.seconds, f"{peak / 1e9:.2f} GB"
    show(
        f"Exact reasons for {refusals:,} refusals, against {BACKGROUND_ROWS} approved rows",
        [f"shap, spread (from {len(rows):,} rows)", "reportgen", "Ratio", "Memory", "Largest difference"],
        [[seconds(taken), seconds(timed.seconds), times(ratio), memory, f"{share:.0e}"]],
    )
    bench.judge_ratios("Exact reasons", {"shap": ratio}, 10)
    bench.judge("Exact reasons: under 2 GB", memory, peak < MOST_BYTES)


def shap_log_odds(workload: Workload, rows: pd.DataFrame, background: pd.DataFrame) -> Any:
    import shap

    explainer = shap.TreeExplainer(workload.model, background, feature_perturbation="interventional")
    return explainer.shap_values(rows, check_additivity=False)


def _refusals(bench: Bench, refusals: int) -> tuple[Workload, pd.DataFrame]:
    """A boosted classifier of the census, rows that it refuses, and some that it approves."""
    table = pd.read_csv(bench.data / "adult.csv")
    texts = table.select_dtypes(exclude="number")
    table = table.assign(**{name: pd.factorize(texts[name], sort=True)[0] for name in texts})
    inputs = table.drop(columns="income").astype(float)
    model = XGBClassifier(n_estimators=300, max_depth=6, random_state=0).fit(inputs, table["income"])
    # Rows are drawn again with another age, so that hardly any is a repeat.
    rng = np.random.default_rng(0)
    drawn = table.sample(2 * refusals, replace=True, random_state=0)
    drawn = drawn.assign(age=drawn["age"] + rng.uniform(-2, 2, len(drawn)).round(2))
    is_approved = model.predict(drawn[inputs.columns].astype(float)) == 1

    workload = Workload(bench.scratch / "refusals", "income")
    workload.folder.mkdir()
    joblib.dump(model, workload.folder / "model.joblib")
    drawn[~is_approved][:refusals].to_csv(workload.folder / "rows.csv", index=False)
    approved = drawn[is_approved][:BACKGROUND_ROWS]
    approved.to_csv(workload.folder / "approved.csv", index=False)
    return workload, approved[inputs.columns].astype(float)
