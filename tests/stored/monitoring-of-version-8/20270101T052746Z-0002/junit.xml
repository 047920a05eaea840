<?xml version='1.0' encoding='utf-8'?>
<testsuites tests="6" failures="1" errors="0" skipped="0">
  <testsuite tests="6" failures="1" errors="0" skipped="0" name="Made-up loans">
    <testcase classname="reportgen.policy" name="ranks">
      <failure message="fail: ROC AUC must be at least 0.65. ROC AUC is 0.440 (95% interval 0.397 to 0.483), below the minimum of 0.65.">fail: ROC AUC must be at least 0.65. ROC AUC is 0.440 (95% interval 0.397 to 0.483), below the minimum of 0.65.</failure>
    </testcase>
    <testcase classname="reportgen.methods" name="data" />
    <testcase classname="reportgen.methods" name="performance" />
    <testcase classname="reportgen.methods" name="estimated" />
    <testcase classname="reportgen.methods" name="drift" />
    <testcase classname="reportgen.methods" name="changes" />
  </testsuite>
</testsuites>