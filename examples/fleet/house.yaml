# What every model of the fleet shares. Each config in models/ extends this file.
model:
  review_every: 12 months

data:
  id: id
  timestamp: day
  target: outcome

methods:
  others: true
  drift: {window: 1d}            # drift is judged on the newest day's rows

policy:
  - {id: stable-inputs, metric: "drift.psi.*", max: 0.25}
  - {id: approved-model, metric: changes.baseline.model_changed, max: 0}

report:
  kind: monitoring
  organisation: Example Bank

notify:
  when: [new_problem, recovery]
  remind: 7d
  webhook: ${FLEET_WEBHOOK}
