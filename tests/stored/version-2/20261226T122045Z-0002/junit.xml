<?xml version='1.0' encoding='utf-8'?>
<testsuites tests="19" failures="1" errors="0" skipped="2">
  <testsuite tests="19" failures="1" errors="0" skipped="2" name="Made-up loans">
    <testcase classname="reportgen.policy" name="ranks">
      <skipped message="inconclusive: ROC AUC must be at least 0.6. ROC AUC is 0.548 (95% interval 0.482 to 0.612), which may lie on either side of 0.6. Counts: default: 142 rows; repaid: 158 rows.">inconclusive: ROC AUC must be at least 0.6. ROC AUC is 0.548 (95% interval 0.482 to 0.612), which may lie on either side of 0.6. Counts: default: 142 rows; repaid: 158 rows.</skipped>
    </testcase>
    <testcase classname="reportgen.policy" name="debt-hurts">
      <failure message="fail: The probability of “repaid” must not rise on average as debt increases. The largest rise in the effect curve (ALE) of debt is 45.0 percentage points (95% interval 42.5 to 46.7), as debt goes from 0 to 5; the tolerance is 2.2 percentage points.">fail: The probability of “repaid” must not rise on average as debt increases. The largest rise in the effect curve (ALE) of debt is 45.0 percentage points (95% interval 42.5 to 46.7), as debt goes from 0 to 5; the tolerance is 2.2 percentage points.</failure>
    </testcase>
    <testcase classname="reportgen.policy" name="home-is-ignored">
      <skipped message="waived: home must have no effect on any prediction. The model uses home: changing it alone moves a prediction by up to 0.124. Waived by Risk committee until 2099-01-01.">waived: home must have no effect on any prediction. The model uses home: changing it alone moves a prediction by up to 0.124. Waived by Risk committee until 2099-01-01.</skipped>
    </testcase>
    <testcase classname="reportgen.methods" name="data" />
    <testcase classname="reportgen.methods" name="performance" />
    <testcase classname="reportgen.methods" name="backtest" />
    <testcase classname="reportgen.methods" name="segments" />
    <testcase classname="reportgen.methods" name="pdp" />
    <testcase classname="reportgen.methods" name="ice" />
    <testcase classname="reportgen.methods" name="ale" />
    <testcase classname="reportgen.methods" name="regions" />
    <testcase classname="reportgen.methods" name="importance" />
    <testcase classname="reportgen.methods" name="interaction" />
    <testcase classname="reportgen.methods" name="surrogate" />
    <testcase classname="reportgen.methods" name="robustness" />
    <testcase classname="reportgen.methods" name="shapley" />
    <testcase classname="reportgen.methods" name="fairness" />
    <testcase classname="reportgen.methods" name="drift" />
    <testcase classname="reportgen.methods" name="changes" />
  </testsuite>
</testsuites>