# Two inputs that matter little drift, one after the other. The model works as well as before.
extends: ../house.yaml
title: Customer churn
model:
  path: ../churn/model.joblib
  owner: Marketing analytics
  version: "2.0"
  purpose: Chooses the customers who get a retention offer.
data:
  path: ../churn/scored-${as_of-1d:%Y%m%d}.csv
  reference: ../churn/holdout.csv
policy:
  - {id: ranks-well, metric: performance.roc_auc, min: 0.75}
report: {unit: customer}
output: {dir: ../reports/churn, series: churn, expected_every: 1d}
