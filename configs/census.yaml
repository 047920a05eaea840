# A full review of a binary classifier, with a policy. `reportgen demo census` trains the models and runs this.
title: Census income model

model:
  path: census/model.joblib
  name: Income screen
  version: "2.1"
  owner: Credit risk modelling
  purpose: Estimates whether a person earns over $50,000 a year, from their work and household.
  intended_use: An example of screening applicants for a product with an income floor. A person reviews every refusal.
  limitations: Fitted on 1994 census records. It describes that year's labour market, including its inequalities.
  positive_class: ">50K"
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

output:
  dir: census/reports
