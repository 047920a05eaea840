<?xml version='1.0' encoding='utf-8'?>
<testsuites tests="21" failures="2" errors="0" skipped="0">
  <testsuite tests="21" failures="2" errors="0" skipped="0" name="Made-up loans">
    <testcase classname="reportgen.policy" name="ranks">
      <failure message="fail: ROC AUC must be at least 0.6. ROC AUC is 0.328 (95% interval 0.285 to 0.373), below the minimum of 0.6.">fail: ROC AUC must be at least 0.6. ROC AUC is 0.328 (95% interval 0.285 to 0.373), below the minimum of 0.6.</failure>
    </testcase>
    <testcase classname="reportgen.policy" name="debt-hurts">
      <failure message="fail: The probability of “repaid” must not rise on average as debt increases. The largest rise in the effect curve (ALE) of debt is 57.7 percentage points (95% interval 56.1 to 58.8), as debt goes from 0.002 to 0.997; the tolerance is 2.9 percentage points.">fail: The probability of “repaid” must not rise on average as debt increases. The largest rise in the effect curve (ALE) of debt is 57.7 percentage points (95% interval 56.1 to 58.8), as debt goes from 0.002 to 0.997; the tolerance is 2.9 percentage points.</failure>
    </testcase>
    <testcase classname="reportgen.policy" name="home-is-ignored" />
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