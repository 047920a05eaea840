title: "US banking agencies: guidance on model risk management, SR 26-2"
scope: Sections IV to VII of the guidance that replaced SR 11-7 on 17 April 2026.
as_of: 2026-12-26
clauses:
  - clause: IV, development and use
    asks: A clear purpose, testing of the model and its data, and users who know its limits.
    evidence: [purpose, data, performance, robustness, limitations]
    beyond: How the model is used in practice.
  - clause: V, conceptual soundness
    asks: A review of the model’s design, which may rest on interpretability measures or on benchmarks.
    evidence: [importance, effects, contributions, benchmark, challenger]
    beyond: A judgement of the design’s assumptions.
  - clause: V, outcomes analysis
    asks: Outputs compared with real outcomes, against the bank’s own thresholds.
    evidence: [performance, backtest, grades, cutoffs, segments, diagnosis, policy]
  - clause: V, ongoing monitoring
    asks: Whether the model still performs as expected as clients, data and markets change.
    evidence: [periods, drift, changes, policy]
    beyond: The monitoring plan, and action on what it finds.
  - clause: VI, governance and controls
    asks: Clear roles, an inventory of models, and documentation.
    evidence: [owner, provenance, signatures]
    beyond: Policies, the inventory and internal audit.
  - clause: VII, third parties
    asks: Oversight of vendors’ models and of changes made to them.
