# A nightly audit. `python examples/nightly/play.py FOLDER` plays ten nights of it.
title: Bike rentals, nightly

model:
  path: model.joblib             # whatever is in service tonight
  name: Rental forecast

data:
  path: data/${as_of-1d:%Y-%m}.csv   # each night audits the month that has just ended
  reference: train.csv
  max_age: 26h                   # an old file must not pass for tonight's
  target: rentals
  labels:
    rentals: Rentals
    month: Month
    weekday: Day of the week
    holiday: Public holiday
    working_day: Working day
    weather: Weather
    hour: Hour of the day
    temperature: Temperature (°C)
    feels_like: Felt temperature (°C)
    humidity: Humidity (%)
    wind: Wind speed (km/h)

methods:
  performance: {}
  pdp: {pairs: []}
  ale: {pairs: []}
  importance: {}
  drift:                         # one month against a whole year always differs in its month
    features: [hour, working_day, weather, temperature, humidity, wind]

policy:
  - {id: accurate, metric: performance.r2, min: 0.6}
  # A scheduled retrain may change the model, but not the direction of a feature's effect.
  - {id: no-reversed-effect, no_finding: effect_reversed}

report:
  unit: hour

output:
  dir: reports

# notify:
#   when: [new_problem, recovery]
#   remind: 7d
#   webhook: ${SLACK_WEBHOOK}
