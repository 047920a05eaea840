title: Made-up orders
seed: 0
model:
  path: null
  callable: /srv/audits/scoring.py:predict
  column: null
  positive_when: null
  format: null
  sha256: null
  files: []
  definitions: null
  batch_rows: null
  rounds: null
  base_margin: null
  trusted_types: []
  name: null
  task: null
  classes: null
  positive_class: null
  threshold: null
  returns: null
  quantile: null
  offset: null
  favourable: null
  scale: probability
  owner: null
  version: null
  purpose: null
  intended_use: null
  limitations: null
  notes: null
challenger: null
data:
  path: /srv/audits/orders.csv
  url: null
  query: null
  format: null
  encoding: null
  separator: null
  decimal: null
  date_format: null
  header_row: null
  sheet: null
  reference: null
  target: cost
  features: null
  identifiers: {}
  categorical: []
  levels: {}
  dates: []
  weight: null
  id: null
  exposure: null
  cluster: null
  timestamp: null
  outcome_window: null
  max_age: null
  missing: []
  spelling: {}
  labels: {}
  class_names: {}
  description: null
methods:
  concentration: {}
policy: []
report:
  organisation: null
  logo: null
  accent: '#1f4e79'
  paper: a4
  panels: 16
  templates: null
  frameworks: []
compute:
  jobs: null
  parallel: auto
  engine: auto
  scheduler: null
  budget: null
  timeout: null
output:
  dir: /srv/audits/reports
  formats: []
  include_rows: true
  series: null
  keep_runs: null
  keep_days: null
  keep_months: null
  keep_inputs: []
notify:
  when:
  - failure
  - crash
  - verdict_change
  webhook: null
  webhook_format: null
  email: null
  timeout: 10.0
  retries: 2
plugins:
- /srv/audits/house_checks.py
