"""The ratios of a model of a quantile count breaches, and are called that."""

import re

import pandas as pd

from tests.methods.performance.running import alarms, run
from tests.methods.performance.test_quantiles import deliveries


def test_a_quantiles_ratio_is_not_called_actual_over_expected(tmp_path):
    frame = deliveries().assign(day=pd.date_range("2024-01-01", periods=2000, freq="4h"))
    frame["y"] += 3.0 * (frame.index > 1400) + 3.0 * (frame["z"] > 0.8)
    report = run(
        tmp_path,
        frame,
        methods=("performance", "backtest", "segments"),
        model={"quantile": 0.9},
        data={"timestamp": "day"},
        policy=[
            {"id": "bands", "metric": "backtest.highest_ratio.*", "max": 2},
            {"id": "latest", "metric": "backtest.latest_period_ratio", "max": 2},
        ],
        output={"formats": ["html"]},
    )
    assert "Breach ratio rose from" in alarms(report)["performance_decay"].message
    html = report.html_path.read_text(encoding="utf-8")
    page = re.sub(r'(?s)<section id="glossary".*?</section>|<[^>]*>', " ", html)
    assert "Breach ratio by band" in page
    assert [rule.requirement for rule in report.verdicts] == [
        "Highest breach ratio by each column must be at most 2.",
        "Breach ratio of the latest period must be at most 2.",
    ]
    assert re.findall(r"(?i).{0,40}(?:A/E ratio|actual-to-expected).{0,40}", page) == []
