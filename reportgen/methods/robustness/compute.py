"""Running the probes and the scenarios."""

from typing import Any

from reportgen.methods.robustness import Options, tables
from reportgen.methods.robustness.cliffs import SWEPT_ROWS, find_bumps, fine_sweeps
from reportgen.methods.robustness.noise import probe_noise
from reportgen.methods.robustness.probing import prediction_spread
from reportgen.methods.robustness.scenarios import stress
from reportgen.methods.robustness.unseen import probe_blanks, probe_ranges
from reportgen.plugin import Audit, Result, frames
from reportgen.plugin.wording import listing, quoted

POINTS_IN_ALL, COARSEST = 10_000, 50
_REFUSED = {
    "noise": "small changes to",
    "sweep": "some values within the range of",
    "blank": "a missing value in",
    "range": "values beyond the range of",
}


def compute(audit: Audit, options: Options) -> Result:
    features = audit.features(options.features)
    numeric = [feature.name for feature in features if feature.is_numeric]
    usual = min(max(POINTS_IN_ALL // max(len(numeric), 1), COARSEST), 500)
    grid = options.grid or max(audit.scaled(usual), COARSEST)
    metrics, noise, probes = probe_noise(audit, options, numeric)

    sweeps, swept = fine_sweeps(audit, [feature.name for feature in features], grid)
    bumps = [find_bumps(audit, row["feature"], sweeps[row["feature"]]) for row in swept if not row["refused"]]
    blanks, blanked = probe_blanks(audit, sweeps)
    beyond, stepped = probe_ranges(audit, sweeps)
    probes += swept + blanked + stepped
    stressed, scenarios, refused = stress(audit, options)

    notes = [f"The model refused the values of the scenario {quoted(name)}." for name in refused]
    if not options.grid and grid < usual:
        notes.append(f"The time budget cut the sweep from {usual} points to {grid}.")
    for probe, what in _REFUSED.items():
        if names := [row["feature"] for row in probes if row["probe"] == probe and row["refused"]]:
            notes.append(f"The model refuses {what} {listing(map(audit.label, names))}.")
    why = "the model refused the scenario’s values"
    found_rows: dict[type, list[Any]] = {
        tables.Probe: probes,
        tables.Noise: noise,
        tables.Bump: [bump for own, _ in bumps for bump in own],
        tables.SweepPoint: [point for _, curve in bumps for point in curve],
        tables.Blank: blanks,
        tables.Beyond: beyond,
        tables.Scenario: scenarios,
        tables.MetricCounts: [
            {"metric": name, "counts": why} for names in refused.values() for name in names
        ],
    }
    used = {
        "rows_used": len(audit.sample(options.rows)),
        "rows_swept": len(audit.sample(SWEPT_ROWS)),
        "grid_used": grid,
        "prediction_spread": prediction_spread(audit),
    }
    return Result(metrics | stressed, frames(found_rows), notes, used)
