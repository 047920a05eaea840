"""The report as it would be under another reading of its open assumptions, or with missing values filled."""

from collections.abc import Iterable, Iterator
from dataclasses import astuple, replace
from math import prod

from reportgen.assumptions import FAVOURABLE, Omission, Reading
from reportgen.results import Metric, Report, Result
from reportgen.wording import listing, quoted


def unexamined_keys(report: Report, methods: Iterable[str]) -> list[str]:
    """The open assumptions on which these methods depend, and of which not every reading was tried."""
    choices = {assumption.key: len(assumption.readings) for assumption in report.assumptions}
    keys: dict[str, None] = {}
    for result in (report.results[name] for name in methods):
        tried = sum(not variant.filled for variant in result.variants)
        if not 0 < tried == prod(choices[key] for key in result.assumed):
            keys |= dict.fromkeys([key for key in result.assumed if not choices[key]] or result.assumed)
    return list(keys)


def readings(report: Report, methods: Iterable[str]) -> Iterator[tuple[Reading, Report]]:
    """The report under each reading that was tried for these methods."""
    whole = [
        (name, variant) for name in methods for variant in report.results[name].variants if not variant.filled
    ]
    tried = dict.fromkeys(variant.reading for _, variant in whole)
    # One method may depend on fewer assumptions than another, and then serves several of its readings.
    for reading in (reading for reading in tried if not any(set(reading) < set(other) for other in tried)):
        results = {name: variant.result for name, variant in whole if set(variant.reading) <= set(reading)}
        yield reading, _with_results(report, results)


def completions(report: Report, method: str, omission: Omission) -> Iterator[Report]:
    """The report with these rows' missing values filled in for one method, in each way that was tried."""
    for variant in report.results[method].variants:
        if any(
            (filled.cause, filled.column) == (omission.cause, omission.column) for filled in variant.filled
        ):
            yield _with_results(report, {method: variant.result})


def without(report: Report, methods: Iterable[str]) -> Report:
    """The report as if those of these methods that depend on an open assumption had not run."""
    doubtful = (name for name in methods if report.results[name].assumed)
    return _with_results(report, dict.fromkeys(doubtful, Result(status="not_applicable")))


def _with_results(report: Report, results: dict[str, Result]) -> Report:
    other = replace(report, results=report.results | results)
    # A difference from an earlier run moves with this run's figure.
    before, after, differences = report.metrics, other.metrics, {}
    for name, difference in report.changes.metrics.items():
        if (metric := name.partition(".difference.")[2]) in before:
            old, new = before[metric].value, after.get(metric, Metric(None)).value
            moved = (
                None if part is None or old is None or new is None else part + new - old
                for part in astuple(difference)
            )
            differences[name] = Metric(*moved)
    other.changes = replace(report.changes, metrics=report.changes.metrics | differences)
    return other


def reading_text(report: Report, reading: Reading) -> str:
    """Such as "“repaid” as the favourable outcome", or "model.returns: totals"."""
    return listing(
        f"{quoted(report.class_name(value))} as the favourable outcome"
        if key == FAVOURABLE
        else f"{key}: {str(value).lower() if isinstance(value, bool) else value}"
        for key, value in reading
    )


def omission_text(report: Report, omission: Omission) -> str:
    return omission.describe(report.unit, omission.column and report.label(omission.column))
