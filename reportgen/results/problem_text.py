"""A problem in plain text, worded alike on page one, in the terminal, in summary.md and in notifications."""

from collections.abc import Sequence

from reportgen.results.problems import Problem
from reportgen.wording import count, listing, plural, quoted


def remedy_lines(problem: Problem) -> list[str]:
    """What stands beneath a problem's message: the advice, and the symptoms that the remedy removes."""
    return [" ".join(text.split()) for text in (problem.cause.advice, symptoms_sentence(problem)) if text]


def symptoms_sentence(problem: Problem) -> str:
    """The titles of all its symptoms, with the serious ones marked. Empty if it has none."""
    titles = [
        quoted(symptom.title) + " (serious)" * (symptom.severity == "serious") for symptom in problem.symptoms
    ]
    if not titles:
        return ""
    return f"{symptoms_opening(problem.cause.remedy, len(titles))} {listing(titles, len(titles))}."


def symptoms_opening(remedy: str | None, symptoms: int) -> str:
    """What was measured, to stand before the titles of the symptoms. `remedy` is the kind of remedy."""
    trial = "Adjusting for the population mix" if remedy == "mix" else "When tested, this remedy"
    if symptoms == 1:
        return f"{trial} also resolves this finding, or reduces it to a note:"
    return f"{trial} also resolves these {count(symptoms)} findings, or reduces them to notes:"


def serious_text(problems: Sequence[Problem]) -> str:
    """ "a serious finding", or "3 serious findings from 2 problems". Every serious symptom is counted."""
    serious = [problem for problem in problems if problem.severity == "serious"]
    findings = sum(finding.severity == "serious" for problem in serious for finding in problem.findings)
    if findings < 2:
        return "a serious finding" if findings else ""
    sources = "one problem" if len(serious) == 1 else plural(len(serious), "problem")
    return plural(findings, "serious finding") + f" from {sources}" * (len(serious) < findings)


def more_problems_sentence(problems: Sequence[Problem]) -> str:
    """A count of the problems for which a list has no room."""
    serious = serious_text(problems)
    return f"The report has {plural(len(problems), 'more problem')}{f', with {serious}' * bool(serious)}."
