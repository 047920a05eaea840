title: "UK Prudential Regulation Authority: model risk management principles for banks, SS1/23"
scope: The five principles, in force since 17 May 2024.
as_of: 2026-12-26
clauses:
  - clause: Principle 1
    asks: Models identified, listed in an inventory and classed by risk.
  - clause: Principle 2
    asks: Governance of model risk, led by the board.
  - clause: Principle 3
    asks: Sound development, testing and use, documented so that an outside expert can follow and repeat it.
    evidence: [purpose, data, performance, backtest, robustness, scenarios, limitations, provenance]
    beyond: The record of the model’s development.
  - clause: Principle 4.2
    asks: An independent review of the model.
    evidence: [importance, effects, diagnosis, benchmark, challenger, signatures]
    beyond: The review itself, and the reviewer’s independence.
  - clause: Principle 4.3
    asks: A check that the model is implemented and run as intended.
    evidence: [reconciliation]
    beyond: Controls over the systems and their data.
  - clause: Principle 4.4
    asks: Performance monitored against thresholds.
    evidence: [performance, backtest, periods, policy, drift, changes]
  - clause: Principle 4.5
    asks: Validation repeated from time to time.
  - clause: Principle 5
    asks: Measures that contain the risk of a model with known weaknesses.
