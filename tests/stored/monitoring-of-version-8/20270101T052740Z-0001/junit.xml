<?xml version='1.0' encoding='utf-8'?>
<testsuites tests="6" failures="0" errors="0" skipped="0">
  <testsuite tests="6" failures="0" errors="0" skipped="0" name="Made-up loans">
    <testcase classname="reportgen.policy" name="ranks" />
    <testcase classname="reportgen.methods" name="data" />
    <testcase classname="reportgen.methods" name="performance" />
    <testcase classname="reportgen.methods" name="estimated" />
    <testcase classname="reportgen.methods" name="drift" />
    <testcase classname="reportgen.methods" name="changes" />
  </testsuite>
</testsuites>