title: US Equal Credit Opportunity Act, Regulation B (12 CFR part 1002)
scope: Reasons for adverse action. Its rules on discrimination are not mapped.
as_of: 2026-12-31
clauses:
  - clause: 1002.9(a)
    asks: A timely notice to each applicant who meets adverse action.
  - clause: 1002.9(b)(2) and comment 1
    asks: The specific, principal reasons for the action; more than four seldom help.
    evidence: [decisions, reasons]
    beyond: The wording of the notice.
  - clause: 1002.9(b)(2), comments 2 and 4
    asks: Reasons drawn from the factors really scored, with no principal one left out.
    evidence: [contributions, decisions]
  - clause: 1002.9(b)(2), comment 5
    asks: A method for choosing reasons, such as comparing with all applicants or with those who just passed.
    evidence: [contributions]
    beyond: Evidence that any other reference group gives substantially similar results.
  - clause: 1002.12
    asks: Records of applications and notices kept.
