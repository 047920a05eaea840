# A full review of a binary classifier, with a policy. `reportgen demo census` trains the models and runs this.
title: Census income model

model:
  path: census/model.joblib
  name: Income screen
  version: "2.1"
  owner: Credit risk modelling
  purpose: Estimates whether a person earns over $50,000 a year, from their work and household.
  intended_use: A first screen of applicants for a product with an income floor. A person reviews every refusal.
  limitations: Fitted on 1994 census records. It describes that year's labour market, including its inequalities.
  notes: An example, made from public data. The organisation, its rules and its waiver are imaginary.
  positive_class: ">50K"
  favourable: ">50K"
  threshold: 0.5

challenger:
  path: census/challenger.joblib
  name: Logistic regression

data:
  path: census/test.csv
  reference: census/train.csv
  target: income
  id: case
  description: The published test split of an extract from the 1994 US census (Becker and Kohavi, 1996).
  labels:
    case: Record
    income: Income
    age: Age (years)
    workclass: Employer type
    education-num: Education level
    marital-status: Marital status
    occupation: Occupation
    relationship: Household role
    capital-gain: Capital gain ($)
    capital-loss: Capital loss ($)
    hours-per-week: Weekly work (hours)
    native-country: Country of birth
    sex: Sex
    race: Race

methods:
  others: true                   # those not named here run too, at their defaults
  segments:
    columns: [age, workclass]
    bands: {age: [25, 40, 60]}
    weakest: 3
  shapley:
    reference_group: {predicted: ">50K"}   # a refusal is explained against those who pass the screen
    reason_texts: {capital-gain: Investment income, capital-loss: Investment income}
    ids: [C33090]
  fairness:
    groups: [sex, race]          # in the data, but never given to the model
    compare_with: {race: White}
    controls: [education-num]    # does the gap remain among people with the same education?
    alternatives: true           # search for a less discriminatory alternative

policy:
  - id: ranks-well
    metric: performance.roc_auc
    min: 0.88
  - id: beats-the-challenger
    description: A complex model must earn its place over a simple one.
    metric: performance.over_challenger.roc_auc
    min: 0.01
  - id: works-at-every-age
    metric: segments.worst_roc_auc.age
    min: 0.8
  - id: stable-inputs
    metric: "drift.psi.*"        # every feature
    max: 0.1
  - id: equal-selection
    metric: "fairness.impact_ratio.*"      # sex, race, and the two together
    min: 0.8
    waiver:                      # once it lapses, this rule fails the run
      owner: Model risk committee
      reason: Recorded incomes differ between the groups too. Accepted while a person reviews every refusal.
      expires: 2030-06-30
  - id: no-proxy-for-sex
    metric: fairness.proxy_strength.sex
    max: 0.5
    warning_only: true           # shown, but never fails the run
  - id: schooling-helps
    description: Nobody should be marked down for more education.
    monotonic: education-num
    direction: increasing
  - id: sex-is-ignored
    unused: sex
  - id: race-is-ignored
    unused: race
  - id: no-dominant-input
    max_importance_share: 0.5
  - id: honest-probabilities
    no_finding: miscalibrated

report:
  unit: [person, people]         # what one row of the data is
  frameworks: [eu_ai_act, sr_26_2, regulation_b]

output:
  dir: census/reports
