title: Made-up loans
seed: 0
model:
  path: /srv/audits/model.joblib
  callable: null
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
  review_every: null
  version: null
  purpose: null
  intended_use: null
  limitations: null
  notes: null
challenger: null
data:
  path: /srv/audits/night.csv
  url: null
  query: null
  format: null
  encoding: null
  separator: null
  decimal: null
  date_format: null
  header_row: null
  sheet: null
  reference:
    path: /srv/audits/holdout.csv
    url: null
    query: null
    format: null
    encoding: null
    separator: null
    decimal: null
    date_format: null
    header_row: null
    sheet: null
  outcomes:
    path: /srv/audits/labels.csv
    url: null
    query: null
    format: null
    encoding: null
    separator: null
    decimal: null
    date_format: null
    header_row: null
    sheet: null
  target: outcome
  features: null
  identifiers: {}
  categorical: []
  levels: {}
  dates: []
  weight: null
  id: loan
  exposure: null
  cluster: null
  timestamp: day
  outcome_window: 90d
  window: null
  max_age: null
  missing: []
  spelling: {}
  labels: {}
  class_names: {}
  description: null
methods:
  performance:
    bins: 10
    thresholds: null
    tweedie_power: null
  estimated:
    rows: 50000
    reference_rows: 20000
  drift:
    features: null
    bins: 10
    window: null
policy:
- id: ranks
  description: null
  metric: performance.roc_auc
  min: 0.65
  max: null
  exclude: null
  monotonic: null
  direction: null
  tolerance: null
  using: null
  output: null
  order: null
  unused: null
  max_importance_share: null
  no_finding: null
  judge_by: interval
  inconclusive: allow
  warning_only: false
  waiver: null
report:
  kind: monitoring
  unit:
  - row
  - rows
  organisation: null
  logo: null
  accent: '#1f4e79'
  paper: a4
  word_styles: null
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
  dir: /srv/audits/nightly
  formats: []
  include_rows: true
  series: loans
  expected_every: 1d
  url: null
  keep_runs: null
  keep_days: null
  keep_months: null
  keep_inputs: []
notify:
  when:
  - new_problem
  - recovery
  remind: null
  webhook: ${HOOK}
  webhook_format: null
  email: null
  timeout: 10.0
  retries: 0
plugins: []
