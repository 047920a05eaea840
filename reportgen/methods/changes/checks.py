"""The checks on what changed since earlier runs, in the order in which the registry ranks them."""

from reportgen.methods.changes import feed_checks, metric_checks, model_checks, policy_checks, record_checks

effect_reversed = model_checks.effect_reversed
verdict_changed = policy_checks.verdict_changed
metrics_worsened = metric_checks.metrics_worsened
model_replaced = model_checks.model_replaced
effect_changed = model_checks.effect_changed
importance_moved = model_checks.importance_moved
inputs_degraded = metric_checks.inputs_degraded
features_changed = model_checks.features_changed
config_changed = policy_checks.config_changed
earlier_run_damaged = record_checks.earlier_run_damaged
issue_overdue = record_checks.issue_overdue
sign_off_lost = record_checks.sign_off_lost
model_rejected = record_checks.model_rejected
series_unclear = record_checks.series_unclear
data_repeated = feed_checks.data_repeated
rows_fell = feed_checks.rows_fell
