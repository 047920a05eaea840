title: Made-up loans
seed: 0
model:
  path: null
  callable: /srv/audits/scoring.py:predict
  format: null
  sha256: null
  trusted_types: []
  name: null
  task: binary
  classes:
  - default
  - repaid
  positive_class: null
  threshold: null
  returns: null
  scale: probability
  owner: null
  version: null
  purpose: A stored run for the tests.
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
    path: /srv/audits/train.csv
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
  features:
  - income
  - debt
  - home
  categorical: []
  levels: {}
  dates: []
  weight: null
  id: null
  timestamp: null
  max_age: null
  missing: []
  labels:
    income: Income (k€)
  description: null
methods:
  performance:
    bins: 10
    thresholds: null
  segments:
    columns:
    - home
    bands: {}
    features: null
    weakest: 5
    min_rows: 30
    rows: 100000
  pdp:
    features: null
    pairs:
    - - income
      - home
    grid: 5
    pair_grid: 12
    rows: 5000
  ice:
    features: null
    grid: 5
    curves: 3
    rows: 5000
  ale:
    features: null
    pairs:
    - - income
      - debt
    bins: 4
    pair_bins: 3
    rows: 20000
  importance:
    features: null
    groups: {}
    loss: null
    repeats: 3
    rows: 10000
  interaction:
    features: null
    pairs: auto
    rows: 40
  surrogate:
    features: null
    max_depth: 2
    holdout: 0.3
    rows: 20000
  shapley:
    features: null
    rows: 8
    background: 20
    reference_group:
      data: audited
      predicted: null
      where: {}
    ids: []
    reasons: 4
    orderings: null
  fairness:
    groups:
    - region
    favourable: repaid
    cutoff: null
    bands: {}
    intersections: true
    min_rows: 30
    exclude_small: false
  drift:
    features: null
    bins: 4
policy:
- id: ranks
  description: null
  metric: performance.roc_auc
  min: 0.6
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
- id: debt-hurts
  description: null
  metric: null
  min: null
  max: null
  exclude: null
  monotonic: debt
  direction: decreasing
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
- id: home-is-ignored
  description: null
  metric: null
  min: null
  max: null
  exclude: null
  monotonic: null
  direction: null
  tolerance: null
  using: null
  output: null
  order: null
  unused: home
  max_importance_share: null
  no_finding: null
  judge_by: interval
  inconclusive: allow
  warning_only: false
  waiver:
    owner: Risk committee
    reason: Under review
    expires: '2099-01-01'
report:
  organisation: null
  logo: null
  accent: '#1f4e79'
  paper: a4
  panels: 16
  templates: null
  frameworks:
  - regulation_b
compute:
  jobs: null
  engine: auto
  scheduler: null
output:
  dir: /srv/audits/reports
  formats: []
  include_rows: true
  series: null
  keep_runs: null
  keep_days: null
notify:
  when:
  - failure
  - crash
  - verdict_change
  webhook: null
  email: null
  timeout: 10.0
  retries: 2
