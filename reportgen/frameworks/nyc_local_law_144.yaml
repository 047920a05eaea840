title: New York City Local Law 144 of 2021, and its rules (6 RCNY 5-300 to 5-304)
scope: Automated tools used in hiring and promotion only.
as_of: 2026-12-31
clauses:
  - clause: 5-301(a)
    asks: A bias audit by an independent auditor, no more than a year old.
  - clause: 5-301(b)
    asks: Selection rates and impact ratios by sex, by race or ethnicity, and by both together, against the most selected category. A count of those whose category is unknown.
    evidence: [selection_rates, intersections]
    beyond: Whether the audited attributes are the categories that the rule prescribes.
  - clause: 5-301(c)
    asks: For a tool that gives scores, the same ratios from each category’s share above the median score.
  - clause: 5-301(d)
    asks: Only a category under 2% of the data may be left out of the impact ratios, and its size and rate are still given.
    evidence: [selection_rates]
    beyond: The auditor’s justification for leaving a category out.
  - clause: 5-302
    asks: The tool’s own historical data, or a reason for using test data.
    evidence: [data_origin]
  - clause: 5-303
    asks: A published summary of the results.
  - clause: 5-304
    asks: Notice to candidates and employees.
