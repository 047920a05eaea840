# For five days the amounts arrive in cents, and the model's predictions go wrong.
extends: ../house.yaml
title: Payment fraud
model:
  path: ../fraud/model.joblib
  owner: Fraud operations
  version: "7.3"
  purpose: Chooses the flagged payments that an analyst looks at first.
data:
  path: ../fraud/scored-${as_of-1d:%Y%m%d}.csv
  reference: ../fraud/holdout.csv
policy:
  - {id: ranks-well, metric: performance.roc_auc, min: 0.75}
report: {unit: payment}
output: {dir: ../reports/fraud, series: fraud, expected_every: 1d}
