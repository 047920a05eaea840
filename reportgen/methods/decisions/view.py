"""The section on cut-offs and swap sets."""

from dataclasses import dataclass

from reportgen.methods.decisions import view_tables
from reportgen.methods.decisions.tables import Cutoff, SwapFeature, SwapGroup, SwapTotal
from reportgen.methods.decisions.view_charts import chart
from reportgen.plugin import Chart, Metric, Report, Table, rows, rule_table
from reportgen.plugin.wording import value_text

# The findings of the performance section that the errors at other cut-offs bear on.
NEED_ERRORS = ("class_missed", "no_threshold")


@dataclass(frozen=True)
class Cutoffs:
    in_use: Cutoff | None
    # The cut-offs in use, of lowest cost, and that the costs alone imply, as text.
    threshold: str
    best: str
    implied: str
    # The saving as a share of the cost in use.
    saved_share: float | None
    has_net_benefit: bool
    chart: Chart | None
    main: Table
    # With every cut-off, where `main` has only some.
    every: Table | None
    errors: Table | None
    prints_errors: bool


@dataclass(frozen=True)
class Swaps:
    accepted_share: float
    swapped_share: float | None
    sets: Table
    swapped_in: int
    swapped_out: int
    # How the bad rate among the accepted would change. None where the outcomes cannot show it.
    change: Metric | None
    lacks_outcomes: bool
    groups: Table
    moved_groups: list[SwapGroup]
    features: list[SwapFeature]


@dataclass(frozen=True)
class Decisions:
    cutoffs: Cutoffs | None
    swaps: Swaps | None
    rules: Table


def build(report: Report) -> Decisions | None:
    cutoffs, swaps = _cutoffs(report) if report.ok("decisions") else None, _swaps(report)
    return Decisions(cutoffs, swaps, rule_table(report, "decisions")) if cutoffs or swaps else None


def _cutoffs(report: Report) -> Cutoffs:
    result, cutoffs = report.results["decisions"], rows(report, Cutoff)
    in_use, main = next((row for row in cutoffs if row["in_use"]), None), view_tables.most_telling(cutoffs)
    saving, cost = (result.metrics.get(name, Metric(None)).value for name in ("saving", "expected_cost"))
    texts = view_tables.threshold_texts(cutoffs)
    prints_errors = any(row["named"] for row in cutoffs) or any(
        finding.code in NEED_ERRORS for finding in report.findings
    )
    has_outcomes = result.options["event_rate"] is not None
    return Cutoffs(
        in_use=in_use,
        threshold=texts[in_use["threshold"]] if in_use else "",
        best=next((texts[row["threshold"]] for row in cutoffs if row["best"]), ""),
        implied=_implied(report),
        saved_share=saving / cost if saving is not None and cost else None,
        has_net_benefit=any(row["net_benefit"].value is not None for row in cutoffs),
        chart=chart(report, cutoffs) if has_outcomes and len(cutoffs) > 2 else None,
        main=view_tables.cutoffs(report, main, texts),
        every=view_tables.cutoffs(report, cutoffs, texts) if len(main) < len(cutoffs) else None,
        errors=view_tables.errors(report, main if prints_errors else cutoffs, texts)
        if has_outcomes
        else None,
        prints_errors=prints_errors,
    )


def _implied(report: Report) -> str:
    """The cut-off at which both decisions cost the same, if the probabilities are calibrated."""
    options = report.results["decisions"].options
    costs = options["costs"] or {}
    is_fixed = costs and not any(isinstance(cost, str) for cost in costs.values())
    if not is_fixed or report.model["returns"] != "probabilities":
        return ""
    share = costs["false_positive"] / sum(costs.values())
    return value_text(1 - share if options["at_or_below"] else share, 3)


def _swap_total(report: Report) -> SwapTotal:
    if stored := rows(report, SwapTotal, optional=True):
        return stored[0]
    backtest = report.results["backtest"]
    return SwapTotal(
        accepted_share=backtest.options["accepted_share"],
        swapped_share=backtest.metrics["swapped_share"],
        swap_gain=backtest.metrics.get("swap_gain", Metric(None)),
    )


def _swaps(report: Report) -> Swaps | None:
    source = next((name for name in ("decisions", "backtest") if f"{name}.swaps" in report.tables), None)
    if source is None:
        return None
    stored = report.tables[f"{source}.swaps"]
    sizes, known = (dict(zip(stored["accepted_by"], stored[name], strict=True)) for name in ("rows", "count"))
    lacks_outcomes = known["challenger"] * sizes["model"] < known["model"] * sizes["challenger"] / 2
    total = _swap_total(report)
    gain, change = total["swap_gain"], None
    if (
        gain.value is not None
        and gain.lower is not None
        and gain.upper is not None
        and gain.lower < gain.upper
    ):
        change = Metric(-gain.value, -gain.upper, -gain.lower)
    groups = rows(report, SwapGroup, optional=True)
    moved = [group for group in groups if group["beyond_chance"]]
    return Swaps(
        accepted_share=total["accepted_share"],
        swapped_share=total["swapped_share"].value,
        sets=view_tables.swap_sets(report, source),
        swapped_in=int(sizes["challenger"]),
        swapped_out=int(sizes["model"]),
        change=change,
        lacks_outcomes=lacks_outcomes,
        groups=view_tables.swap_groups(report, groups),
        moved_groups=sorted(moved, key=lambda group: group["change"].value or 0),
        features=rows(report, SwapFeature, optional=True),
    )
