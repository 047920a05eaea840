# A regression, with every method that applies. `reportgen demo bike` trains the model and runs this.
title: Hourly bike rentals model

model:
  path: bike/model.joblib        # paths start at this file's folder
  name: Rental forecast
  version: "1.0"
  owner: Fleet planning
  quantile: mean                 # it forecasts the average, and not a peak
  purpose: Predicts how many bikes are rented in an hour from the calendar and the weather.
  limitations: Fitted on 2011 alone, so it knows nothing of the scheme's later growth.

data:
  path: bike/test.csv
  reference: bike/train.csv      # what drift is measured against
  target: rentals
  description: A random 30% of the hours of 2011 in Washington, D.C., held out from training (Fanaee-T and Gama, 2013).
  levels:                        # the order of categories that have one
    month: [Jan, Feb, Mar, Apr, May, Jun, Jul, Aug, Sep, Oct, Nov, Dec]
    weekday: [Mon, Tue, Wed, Thu, Fri, Sat, Sun]
  labels:                        # the report's names for the columns, with units in brackets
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

policy:                          # the rules that decide the verdict
  - {id: fits-well, metric: performance.r2, min: 0.85}
  - {id: stable-inputs, metric: "drift.psi.*", max: 0.25}
  - {id: no-dominant-input, max_importance_share: 0.8}

report:
  unit: hour                     # what one row of the data is

output:
  dir: bike/reports
