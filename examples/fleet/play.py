"""Four weeks of nightly audits of six models, ending today. Usage: python play.py FOLDER

The alerts go to a webhook on this machine, which prints them.
"""

import json
import os
import runpy
import shutil
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import reportgen

HERE = Path(__file__).parent
BANK = runpy.run_path(str(HERE / "bank.py"))
NIGHTS = 28
# The valuation model's only full report, which nobody signed.
VALUATION_BEGAN = -345


def command(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-m", "reportgen", *arguments], check=False)


def play(folder: Path, last_night: date, overrides: Sequence[str] = ()) -> None:
    """Night 0 has the full reports, and each later night audits the day before it."""
    day_zero = last_night - timedelta(NIGHTS)
    shutil.copytree(HERE / "models", folder / "models")
    shutil.copy(HERE / "house.yaml", folder)

    def audit(model, night: int, *more: str) -> None:
        BANK["export"](model, folder / model.name, day_zero, night - 1)
        # A night that cannot run is on record, and has sent its alert.
        with suppress(reportgen.DataError):
            config = folder / "models" / f"{model.name}.yaml"
            reportgen.run(config, as_of=day_zero + timedelta(night), overrides=[*more, *overrides])

    for model in BANK["FLEET"]:
        BANK["build"](model, folder / model.name, day_zero)
        audit(model, VALUATION_BEGAN if model.name == "valuation" else 0, "report.kind=full")
        if model.name != "valuation":
            latest = folder / "reports" / model.name / "latest"
            command("approve", latest, "--name", "Example", "--role", "Validator")
    for night in range(1, NIGHTS + 1):
        for model in BANK["FLEET"]:
            if night % 7 == 0 or not model.is_weekly:
                audit(model, night)
    configs = sorted(folder.glob("models/*.yaml"))
    command("status", *configs, "--as-of", str(last_night), "--out", folder / "reports")


class PrintingWebhook(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        print(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["text"], "\n", flush=True)
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


if __name__ == "__main__":
    if len(sys.argv) != 2 or Path(sys.argv[1], "models").exists():
        sys.exit("Name a new folder to play in: python play.py FOLDER")
    with HTTPServer(("127.0.0.1", 0), PrintingWebhook) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        os.environ["FLEET_WEBHOOK"] = f"http://127.0.0.1:{server.server_port}/"
        os.environ["no_proxy"] = "127.0.0.1"
        play(Path(sys.argv[1]), date.today())
