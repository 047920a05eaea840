# It runs weekly. It went into service nearly a year ago with no approval, and its review falls due this month.
extends: ../house.yaml
title: Property valuation
model:
  path: ../valuation/model.joblib
  owner: Mortgage risk
  version: "3.2"
  purpose: Values the homes that secure new mortgages.
data:
  path: ../valuation/scored-${as_of-1d:%Y%m%d}.csv
  reference: ../valuation/holdout.csv
policy:
  - {id: accurate, metric: performance.r2, min: 0.6}
report: {unit: home}
output: {dir: ../reports/valuation, series: valuation, expected_every: 1w}
