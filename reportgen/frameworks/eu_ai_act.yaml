title: EU Artificial Intelligence Act, Regulation (EU) 2024/1689
scope: The technical documentation of a high-risk system (Annex IV), and the articles on what is declared and kept.
as_of: 2026-12-26
clauses:
  - clause: Annex IV, 1
    asks: What the system is for, its version, and the versions of its software.
    evidence: [purpose, version, provenance]
    beyond: Hardware, interfaces and instructions for use.
  - clause: Annex IV, 2(a), 2(c)
    asks: How the system was developed, and its architecture.
  - clause: Annex IV, 2(b)
    asks: The system’s overall logic, and how much its parameters matter.
    evidence: [coefficients, importance, effects, interaction, surrogate]
    beyond: The reasons for design choices.
  - clause: Annex IV, 2(d)
    asks: Where the training data came from, and what it is like.
    evidence: [data_origin, drift]
    beyond: How the training data was chosen, labelled and cleaned.
  - clause: Annex IV, 2(e), 2(f), 2(h)
    asks: Human oversight, changes planned in advance, and cybersecurity.
  - clause: Annex IV, 2(g)
    asks: Test data, metrics and possible discrimination, in test reports that are dated and signed.
    evidence: [data, performance, robustness, fairness, signatures]
    beyond: The signatures themselves.
  - clause: Annex IV, 3
    asks: What the system can and cannot do, with its accuracy overall and for particular groups.
    evidence: [performance, segments, fairness, limitations]
    beyond: Foreseeable harms, and measures for oversight.
  - clause: Annex IV, 4
    asks: Why the chosen performance metrics suit this system.
  - clause: Annex IV, 5
    asks: The risk management system.
  - clause: Annex IV, 6
    asks: The changes made over the system’s life.
    evidence: [changes]
    beyond: Why each change was made.
  - clause: Annex IV, 7, 8
    asks: The standards applied, and the declaration of conformity.
  - clause: Annex IV, 9
    asks: How performance is evaluated once the system is on the market.
    evidence: [policy, periods, drift, changes]
    beyond: The monitoring plan.
  - clause: Article 13(3)(b)
    asks: Instructions that tell deployers the purpose, the accuracy, also by group, and how outputs can be explained.
    evidence: [purpose, performance, fairness, decisions]
    beyond: The instructions themselves.
  - clause: Article 15
    asks: Appropriate accuracy, with its level and metrics declared; robustness; cybersecurity.
    evidence: [performance, backtest, robustness]
    beyond: Resistance to attacks, and cybersecurity.
  - clause: Article 18
    asks: Documentation kept for ten years after the system is placed on the market or put into service.
