<?xml version='1.0' encoding='utf-8'?>
<testsuites tests="3" failures="0" errors="0" skipped="0">
  <testsuite tests="3" failures="0" errors="0" skipped="0" name="Made-up orders">
    <testcase classname="reportgen.methods" name="data" />
    <testcase classname="reportgen.methods" name="concentration" />
    <testcase classname="reportgen.methods" name="changes" />
  </testsuite>
</testsuites>