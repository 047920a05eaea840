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
  task: binary
  classes:
  - default
  - repaid
  positive_class: null
  threshold: 0.5
  returns: null
  quantile: null
  offset: null
  favourable: repaid
  scale: probability
  owner: null
  review_every: null
  version: null
  purpose: A stored run for the tests.
  intended_use: null
  limitations: null
  notes: null
challenger:
  path: /srv/audits/challenger.joblib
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
  features:
  - income
  - debt
  - home
  identifiers: {}
  categorical: []
  levels: {}
  dates: []
  weight: null
  id: loan
  exposure: null
  cluster: null
  timestamp: day
  outcome_window: null
  window: null
  max_age: null
  missing: []
  spelling: {}
  labels:
    income: Income (k€)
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
  backtest:
    period: quarter
    grade:
    - 0.3
    - 0.6
    master_scale: {}
    features: null
    columns: []
    bands: 3
    development: null
    acceptance_rate: null
  decisions:
    thresholds: []
    costs:
      false_positive: 3.0
      false_negative: 1.0
    acceptance_rate: null
  segments:
    columns:
    - home
    bands: {}
    features: null
    weakest: 5
    min_rows: 30
    rows: 100000
  diagnosis:
    features: null
    rows: 30000
  benchmark:
    rows: 50000
    reference_rows: 50000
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
  regions:
    features: null
    max_depth: 2
  importance:
    features: null
    groups: {}
    loss: null
    repeats: 3
    rows: 10000
    conditional: true
    leaf_rows: null
  interaction:
    features: null
    pairs: auto
    rows: 40
  surrogate:
    features: null
    max_depth: 2
    holdout: 0.3
    rows: 20000
  robustness:
    features: null
    scenarios:
      downturn:
        income:
          times: 0.9
          plus: null
          set: null
    noise: 0.02
    rows: 1000
    grid: 20
  shapley:
    features: null
    rows: 8
    background: 20
    reference_group:
      data: audited
      predicted: null
      where: {}
      among: null
      nearest: 0.1
    explain: cases
    favourable: null
    reason_texts: {}
    ids: []
    reasons: 4
    orderings: null
  fairness:
    groups:
    - region
    favourable: null
    cutoff: null
    bands: {}
    compare_with: {}
    controls:
    - home
    intersections: true
    min_rows: 30
    exclude_small: false
    exclude_unknown: null
    alternatives: true
    reference_rows: 50000
  drift:
    features: null
    bins: 4
    window: null
  coefficients:
    points: null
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
    covers: null
report:
  kind: scorecard
  unit:
  - loan
  - loans
  organisation: null
  logo: null
  accent: '#1f4e79'
  paper: a4
  word_styles: null
  panels: 2
  templates: null
  frameworks:
  - regulation_b
compute:
  jobs: 1
  parallel: auto
  engine: auto
  scheduler: null
  budget: null
  timeout: null
output:
  dir: /srv/audits/reports
  formats: []
  include_rows: true
  series: made-up-loans
  expected_every: null
  url: null
  keep_runs: null
  keep_days: null
  keep_months: null
  keep_inputs: []
notify:
  when:
  - failure
  - crash
  - verdict_change
  remind: null
  webhook: null
  webhook_format: null
  email: null
  timeout: 10.0
  retries: 2
plugins: []
