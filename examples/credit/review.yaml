# A review of the credit example. `reportgen review` writes a blank one for any run.
decision: reject

conclusion: |
  Version 3.0 is **not approved** for further use as it stands. It underpredicts defaults, five of its six grades fail the back-test, and its discrimination is falling. I agree with the validators’ conclusion and recommendations.

  Submit a recalibrated version for validation. Until it is approved, prices and provisions must not rely on the master scale without an adjustment.

issues:
  - id: recalibrate
    text: Recalibrate the PD and the master scale on recent loans, and review the 8% cut-off.
    severity: high
    owner: Retail credit risk
    due: 2027-03-31
    finding: grade_underestimated
  - id: redevelop
    text: Redevelop the scorecard, and find out why the bureau score has become less predictive.
    severity: high
    owner: Retail credit risk
    due: 2027-12-31
    finding: performance_decay
  - id: back-test
    text: Add a quarterly back-test of calibration and discrimination to the monitoring.
    severity: medium
    owner: Model monitoring
    due: 2027-06-30

findings:
  performance_decay: This is the main reason for the rejection. The policy’s rule on the Gini coefficient passes only because it pools three years.
  biased_segment: The model accepts most of these applicants, so the error falls on the loans that are booked.

sections:
  scope: The scope is adequate for a periodic validation. The rest of the lending system must be tested when the model is next changed.
  fairness: Only sex was tested. The redevelopment must cover the other protected attributes for which data can be had.
