# Outcomes come a week late, in a file of their own. From day 9 the balance no longer predicts them.
extends: ../house.yaml
title: Missed card payments
model:
  path: ../cards/model.joblib
  owner: Card risk
  version: "4.1"
  purpose: Predicts whether a cardholder will miss next week’s payment.
data:
  path: ../cards/scored-*.csv
  outcomes: ../cards/outcomes.csv
  outcome_window: 7d
  reference: ../cards/holdout.csv
  max_age: 26h
policy:
  - {id: ranks-well, metric: performance.roc_auc, min: 0.82}
report: {unit: account}
output: {dir: ../reports/cards, series: cards, expected_every: 1d}
