# Its export stops on day 19, and does not start again.
extends: ../house.yaml
title: Cash machine demand
model:
  path: ../cash/model.joblib
  owner: Branch operations
  version: "1.6"
  purpose: Forecasts each machine’s withdrawals, to plan the deliveries of cash.
data:
  path: ../cash/scored-${as_of-1d:%Y%m%d}.csv
  reference: ../cash/holdout.csv
policy:
  - {id: accurate, metric: performance.r2, min: 0.6}
report: {unit: machine}
output: {dir: ../reports/cash, series: cash, expected_every: 1d}
