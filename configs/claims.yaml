# A claim-frequency GLM against a booster. `reportgen demo claims` simulates the policies and runs this.
title: Motor claim frequency model

model:
  path: claims/model.joblib
  name: Frequency GLM
  version: "1.4"
  owner: Motor pricing
  returns: rates                 # claims for each year of cover, and not for the policy's whole term
  quantile: mean
  offset: none                   # besides the exposure
  favourable: low                # a low rate means a low premium
  purpose: Estimates a policy's claims for each year of cover. An example, on simulated policies.

challenger:
  path: claims/challenger.joblib
  name: Poisson booster
  returns: rates

data:
  path: claims/test.csv
  reference: claims/train.csv
  target: claims
  exposure: years                # the target is a count, and the models give a rate
  cluster: customer              # a customer's years are not independent
  description: Simulated by a seeded script. No row is a real policy.
  levels:
    area: [Rural, Town, Suburb, City]
  labels:
    claims: Claims
    years: Cover (years)
    customer: Customer
    driver_age: Driver’s age (years)
    power: Engine power (kW)
    vehicle_age: Vehicle’s age (years)
    mileage: Yearly distance (1,000 km)
    area: Area

policy:
  - {id: right-level, metric: performance.actual_over_expected, min: 0.9, max: 1.1}
  - {id: priced-at-every-age, metric: backtest.highest_ratio.driver_age, max: 1.2}
  - {id: stable-inputs, metric: "drift.psi.*", max: 0.1}

report:
  unit: policy                   # what one row of the data is

output:
  dir: claims/reports
