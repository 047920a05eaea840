# It runs weekly, and nothing goes wrong. It loosens a house rule, and every report says so.
extends: ../house.yaml
title: Collections priority
model:
  path: ../collections/model.joblib
  owner: Collections
  version: "1.1"
  purpose: Predicts which accounts in arrears will pay when they are called.
data:
  path: ../collections/scored-${as_of-1d:%Y%m%d}.csv
  reference: ../collections/holdout.csv
policy:
  - {id: ranks-well, metric: performance.roc_auc, min: 0.75}
  - {id: stable-inputs, max: 0.3}
report: {unit: account}
output: {dir: ../reports/collections, series: collections, expected_every: 1w}
