<?xml version='1.0' encoding='utf-8'?>
<testsuites tests="21" failures="2" errors="0" skipped="1">
  <testsuite tests="21" failures="2" errors="0" skipped="1" name="Made-up loans">
    <testcase classname="reportgen.policy" name="ranks">
      <failure message="fail: ROC AUC must be at least 0.6. ROC AUC is 0.302 (95% interval 0.253 to 0.356), below the minimum of 0.6. Left out: 3 of 400 rows have no usable outcome.">fail: ROC AUC must be at least 0.6. ROC AUC is 0.302 (95% interval 0.253 to 0.356), below the minimum of 0.6. Left out: 3 of 400 rows have no usable outcome.</failure>
    </testcase>
    <testcase classname="reportgen.policy" name="debt-hurts">
      <failure message="fail: The probability of “repaid” must not rise on average as debt increases. The largest rise in the effect curve (ALE) of debt is 74.4 percentage points (95% interval 72.3 to 75.8), as debt goes from 0 to 1; the tolerance is 3.7 percentage points.">fail: The probability of “repaid” must not rise on average as debt increases. The largest rise in the effect curve (ALE) of debt is 74.4 percentage points (95% interval 72.3 to 75.8), as debt goes from 0 to 1; the tolerance is 3.7 percentage points.</failure>
    </testcase>
    <testcase classname="reportgen.policy" name="home-is-ignored">
      <skipped message="waived: home must have no effect on any prediction. The model uses home: changing it alone moves a prediction by up to 0.0749. Waived by Risk committee until 2099-01-01.">waived: home must have no effect on any prediction. The model uses home: changing it alone moves a prediction by up to 0.0749. Waived by Risk committee until 2099-01-01.</skipped>
    </testcase>
    <testcase classname="reportgen.methods" name="data" />
    <testcase classname="reportgen.methods" name="performance" />
    <testcase classname="reportgen.methods" name="backtest" />
    <testcase classname="reportgen.methods" name="segments" />
    <testcase classname="reportgen.methods" name="diagnosis" />
    <testcase classname="reportgen.methods" name="benchmark" />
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