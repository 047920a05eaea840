title: NIST AI Risk Management Framework 1.0
scope: The MEASURE function, clause by clause.
as_of: 2026-12-26
clauses:
  - clause: GOVERN, MAP, MANAGE
    asks: An organisation’s culture, its grasp of the context, and its response to risks.
  - clause: MEASURE 1.1
    asks: Chosen methods and metrics, and a record of what is not measured.
    evidence: [methods, unmeasured]
  - clause: MEASURE 1.2, 1.3
    asks: Regular review of the metrics and controls, with assessors who did not build the system.
  - clause: MEASURE 2.1
    asks: A record of the test sets, metrics and tools.
    evidence: [data, methods, provenance]
  - clause: MEASURE 2.2
    asks: Proper treatment and choice of human subjects in evaluations.
  - clause: MEASURE 2.3
    asks: Performance measured in conditions like those of use.
    evidence: [performance, policy]
    beyond: Whether the audited data is like that of use.
  - clause: MEASURE 2.4
    asks: Behaviour monitored in production.
    evidence: [periods, drift, changes]
  - clause: MEASURE 2.5
    asks: Evidence of validity and reliability, and of where they end.
    evidence: [performance, backtest, segments, robustness, limitations]
  - clause: MEASURE 2.6, 2.7, 2.8
    asks: Safety, security and resilience, and risks to transparency and accountability.
  - clause: MEASURE 2.9
    asks: The model explained, and its outputs interpreted in context.
    evidence: [coefficients, importance, effects, surrogate, decisions]
  - clause: MEASURE 2.10
    asks: Risks to privacy.
  - clause: MEASURE 2.11
    asks: Fairness and bias evaluated, and the results recorded.
    evidence: [fairness]
  - clause: MEASURE 2.12, 2.13
    asks: Environmental impact, and how well the measuring itself works.
  - clause: MEASURE 3, 4
    asks: Risks tracked over time, and feedback from users and experts.
