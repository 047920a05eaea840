from datetime import date

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from reportgen.commands.replay import replay
from reportgen.errors import ConfigError
from reportgen.progress import Progress
from tests.data.feed import ACCURATE, export, findings, loans, run

DAY = date(2025, 3, 30)


def fed(folder, labelled, output=(), **keys):
    export(folder, loans(days=30, each=20), labelled)
    data = {"outcomes": str(folder / "labels.csv"), "outcome_window": "5d"} | keys
    return run(folder, DAY, data=data, output=output, policy=[ACCURATE])


def page(report):
    return " ".join((report.folder / "report.html").read_text().split())


def test_the_window_counts_back_from_the_newest_day_that_is_due(tmp_path):
    frame = loans(days=30, each=20)
    report = fed(tmp_path, frame[20:], {"formats": ["html"]}, window="10d")
    scored = frame[frame["day"].between("2025-03-16", "2025-03-25")]
    assert report.metrics["performance.roc_auc"].value == pytest.approx(
        roc_auc_score(scored["bad"], scored["score"])
    )
    assert report.metrics["data.unmatched_outcomes"].value == 0
    assert not report.results["performance"].omissions
    assert "2025-03-16 to 2025-03-30 (older rows left out)" in page(report)
    assert "300 rows from before the window of 10d" in page(report)
    assert "due for 200 rows, and missing for none of those. The other 100 rows are too recent" in page(
        report
    )
    assert replay(report, [], Progress()) == []


def test_a_window_needs_dates(tmp_path):
    with pytest.raises(ConfigError, match="A window needs timestamp"):
        run(tmp_path, data={"window": "1d", "timestamp": None})


def test_outcomes_that_stop_are_a_caution(tmp_path):
    report = fed(tmp_path, loans(days=30, each=20)[:480])
    found = findings(report)
    assert found["unmatched_outcomes"].severity == "caution"
    assert (
        "20 rows dated after 2025-03-24, though outcomes are due up to 2025-03-25"
        in found["unmatched_outcomes"].message
    )
    assert "20 of 500 rows that are due (4%)" in found["blank_targets"].message
    assert "may affect only the figures" in report.verdicts[0].message


def test_outcomes_that_are_missing_at_random_have_not_stopped(tmp_path):
    assert "unmatched_outcomes" not in findings(
        fed(tmp_path, loans(days=30, each=20)[np.random.default_rng(0).random(600) < 0.3])
    )


def test_without_an_outcome_window_nothing_is_late_and_a_backfill_may_see_ahead(tmp_path):
    report = fed(tmp_path, loans(days=30, each=20)[:480], {"formats": ["html"]}, outcome_window=None)
    assert findings(report)["unmatched_outcomes"].severity == "note"
    assert "some may have arrived after 2025-03-30" in page(report)
    assert replay(report, [], Progress()) == []


def test_an_inconclusive_rule_gives_its_sample_size_in_a_sentence(tmp_path):
    export(tmp_path, frame := loans(each=20))
    rule = {
        "id": "brier",
        "metric": "performance.brier",
        "max": ((frame["score"] - frame["bad"]) ** 2).mean(),
    }
    assert run(tmp_path, policy=[rule]).verdicts[0].message.endswith("It is based on 100 rows.")
