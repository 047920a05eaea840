"""What the findings on performance say."""

from reportgen.results import Metric, Report, Result
from reportgen.review.checks.performance import miscalibrated


def test_the_calibration_caution_gives_its_interval():
    results = {"performance": Result({"calibration_error": Metric(0.104, 0.038, 0.143)})}
    seen = miscalibrated.observe(Report({}, {}, {}, Result(), results, Result()))
    assert "10.4 percentage points on average (95% interval 3.8 to 14.3)" in seen.message
