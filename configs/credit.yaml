# The validation of a points scorecard that has decayed. `reportgen demo credit` simulates the loans and runs this.
title: Personal loan default model

model:
  path: credit/model.joblib
  column: score                  # the points that were recorded, to be reconciled with the model
  positive_when: low
  name: Application scorecard
  version: "3.0"
  owner: Retail credit risk
  favourable: "0"                # the class that people want: the loan is repaid
  threshold: 0.08                # applicants from this probability up are refused
  purpose: Estimates the chance that a personal loan defaults within twelve months. An example, on simulated loans.

challenger:
  path: credit/challenger.joblib
  name: Booster on recent loans
  threshold: 0.08

data:
  path: credit/test.csv
  reference: credit/train.csv    # the development sample
  target: defaulted
  id: loan
  timestamp: opened
  outcome_window: 12 months      # younger loans are left out of the scores
  class_names: {"0": repaid, "1": default}
  description: Simulated by a seeded script. No row is a real loan.
  labels:
    loan: Loan
    opened: Date opened
    defaulted: Default within a year
    bureau_score: Bureau score
    debt_ratio: Debt to income (%)
    card_use: Card limit used (%)
    income: Income (k€)
    arrears: Months in arrears
    purpose: Purpose of the loan
    sex: Sex
    score: Recorded score

methods:
  others: true
  coefficients:
    points: {score: 600, odds: 50, pdo: 20}    # 600 points at odds of 50 to 1; 20 more double the odds
  decisions:
    costs: {false_positive: 400, false_negative: 4600}   # the margin forgone, and the loss on a default
  backtest:
    period: quarter
    grade: [0.005, 0.01, 0.02, 0.04, 0.08]     # cut-offs on the probability
    master_scale: {A: 0.003, B: 0.0075, C: 0.015, D: 0.028, E: 0.055, F: 0.13}
  robustness:
    scenarios:
      downturn: {income: {times: 0.9}, debt_ratio: {times: 1.1}, card_use: {plus: 10}}
  shapley:
    explain: adverse
    reason_texts: {debt_ratio: Debt is high for the income, arrears: Recent arrears}
  fairness: {groups: [sex], compare_with: {sex: Male}}

policy:
  - {id: right-level, metric: performance.actual_over_expected, min: 0.8, max: 1.2}
  - {id: grades-hold, metric: backtest.red_grades, max: 1}
  - {id: ranks-well, metric: performance.gini, min: 0.3}
  - {id: stable-inputs, metric: "drift.psi.*", max: 0.1}

report:
  kind: scorecard
  unit: loan                     # what one row of the data is
  text:                          # the validators' own sections
    scope: credit/scope.md
    conclusion: credit/conclusion.md
  frameworks: [sr_26_2, pra_ss1_23]

output:
  dir: credit/reports
