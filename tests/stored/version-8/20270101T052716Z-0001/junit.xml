<?xml version='1.0' encoding='utf-8'?>
<testsuites tests="24" failures="0" errors="0" skipped="2">
  <testsuite tests="24" failures="0" errors="0" skipped="2" name="Made-up loans">
    <testcase classname="reportgen.policy" name="ranks">
      <skipped message="inconclusive: ROC AUC must be at least 0.6. 200 of 900 loans have no usable outcome, which could change the result. On the remaining loans: ROC AUC is 0.805 (95% interval 0.771 to 0.835).">inconclusive: ROC AUC must be at least 0.6. 200 of 900 loans have no usable outcome, which could change the result. On the remaining loans: ROC AUC is 0.805 (95% interval 0.771 to 0.835).</skipped>
    </testcase>
    <testcase classname="reportgen.policy" name="debt-hurts" />
    <testcase classname="reportgen.policy" name="home-is-ignored">
      <skipped message="waived: home must have no effect on any prediction. The model uses home: changing it alone moves a prediction by up to 0.0328. Waived by Risk committee until 2099-01-01.">waived: home must have no effect on any prediction. The model uses home: changing it alone moves a prediction by up to 0.0328. Waived by Risk committee until 2099-01-01.</skipped>
    </testcase>
    <testcase classname="reportgen.methods" name="data" />
    <testcase classname="reportgen.methods" name="performance" />
    <testcase classname="reportgen.methods" name="estimated" />
    <testcase classname="reportgen.methods" name="backtest" />
    <testcase classname="reportgen.methods" name="decisions" />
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
    <testcase classname="reportgen.methods" name="coefficients" />
    <testcase classname="reportgen.methods" name="changes" />
  </testsuite>
</testsuites>