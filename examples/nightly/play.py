"""Ten nights of the bike data, a month each, with one faulty retrain.

Usage: python play.py FOLDER [OPTION]...
The options go to each `reportgen run`.
"""

import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd

BIKE = runpy.run_path(str(Path(__file__).parent.parent / "bike" / "train.py"))
MONTHS = range(2, 12)
FAULTY_MONTH = 9


def with_swapped_codes(rows: pd.DataFrame) -> pd.DataFrame:
    """The fault: a new weather feed numbers its conditions the other way round."""
    swapped = {"Clear": "Rain or snow", "Rain or snow": "Clear"}
    return rows.assign(weather=rows["weather"].replace(swapped))


def reportgen(*arguments: str | Path) -> int:
    return subprocess.run([sys.executable, "-m", "reportgen", *arguments], check=False).returncode


def play(folder: Path, options: list[str]) -> None:
    (folder / "data").mkdir(parents=True)
    config = shutil.copy(Path(__file__).with_name("audit.yaml"), folder)
    hours = BIKE["hours"]()
    month = pd.to_datetime(hours.pop("date")).dt.month
    held_out = np.random.default_rng(0).random(len(hours)) < 0.5
    training = hours[~held_out]
    training.to_csv(folder / "train.csv", index=False)
    joblib.dump(BIKE["fit"](training), folder / "sound.joblib")
    joblib.dump(BIKE["fit"](with_swapped_codes(training)), folder / "faulty.joblib")

    for night, number in enumerate(MONTHS, start=1):
        hours[held_out & (month == number)].to_csv(folder / "data" / f"2011-{number:02d}.csv", index=False)
        # The night after the fault, the team has gone back to the sound model.
        in_service = "faulty.joblib" if number == FAULTY_MONTH else "sound.joblib"
        shutil.copy(folder / in_service, folder / "model.joblib")
        status = reportgen("run", config, "--as-of", f"2011-{number + 1:02d}-01", *options)
        print(f"Night {night}: exit status {status}", flush=True)
        if night == 1:
            reportgen("approve", folder / "reports" / "latest", "--name", "Example", "--role", "Validator")
    reportgen("history", folder / "reports")
    print(f"The history page: {folder / 'reports' / 'index.html'}")


if __name__ == "__main__":
    if len(sys.argv) < 2 or Path(sys.argv[1], "data").exists():
        sys.exit("Name a new folder to play in: python play.py FOLDER")
    play(Path(sys.argv[1]), sys.argv[2:])
