"""Judging the organisation's rules."""

from reportgen.config.schema import Config
from reportgen.results import Report, Verdict


def judge(report: Report, config: Config) -> list[Verdict]:
    return []
