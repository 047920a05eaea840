"""The candidates beside the model, on the rows that neither the fits nor the choice saw."""

from collections.abc import Iterator

import numpy as np

from reportgen.methods.fairness import Options
from reportgen.methods.fairness.alternatives import MATERIAL_GAIN
from reportgen.methods.fairness.alternatives.candidates import CHALLENGER, Candidate
from reportgen.methods.fairness.alternatives.search import Found, Search
from reportgen.methods.fairness.alternatives.tables import Alternative, Carrier, Harm
from reportgen.methods.fairness.alternatives.trial import Decisions, Trial
from reportgen.methods.fairness.comparisons import Comparer
from reportgen.methods.fairness.outcomes import Outcomes
from reportgen.plugin import Audit, Metric, NotApplicable, frames
from reportgen.stats.estimates import TAIL, difference
from reportgen.stats.result_builder import ResultBuilder

MODEL = Candidate("model", "model")


def add_alternatives(
    result: ResultBuilder, audit: Audit, options: Options, rows: np.ndarray, comparers: list[Comparer]
) -> None:
    """`comparers` are those of the single attributes, and `rows` the positions of their rows."""
    result.options |= {"search": None, "no_search": None}
    if not options.alternatives or audit.is_trial:
        return
    try:
        measured = _search(result, audit, options, rows, comparers)
    except NotApplicable as reason:
        measured, result.options["no_search"] = [], str(reason)
    chosen = {row["attribute"]: row for row in measured if row["chosen"] and row["kind"] != "cutoff"}
    for name in (comparer.attribute.name for comparer in comparers):
        gain = cost = Metric(None)
        counts = result.options.get("no_search") or "no candidate was chosen at the model’s acceptance rate"
        if row := chosen.get(name):
            gain, change, counts = (
                row["impact_ratio_change"],
                row["roc_auc_change"],
                f"the {row['candidate']}",
            )
            cost = Metric(*(end and -end for end in (change.value, change.upper, change.lower)))
        result.add(f"alternative_gain.{name}", gain, counts)
        result.add(f"alternative_cost.{name}", cost, counts)


def _search(
    result: ResultBuilder, audit: Audit, options: Options, rows: np.ndarray, comparers: list[Comparer]
) -> list[Alternative]:
    if obstacle := _obstacle(comparers[0].outcomes):
        raise NotApplicable(obstacle)
    ratios = {comparer: next(comparer.comparisons(ResultBuilder()), None) for comparer in comparers}
    compared = {comparer: row for comparer, row in ratios.items() if row and row["metric"] == "impact_ratio"}
    if not compared:
        raise NotApplicable("no attribute has an impact ratio")
    unequal = [row["attribute"] for row in compared.values() if row["beyond_chance"]]
    found = audit.once("alternatives", lambda: Search(audit, options, rows, list(compared), unequal).run())
    place = found.rows.get_indexer(audit.data.row[rows])
    part = np.flatnonzero(place >= 0)
    trial = Trial(list(compared), part)
    if not trial.ratios:
        raise NotApplicable(f"the groups have too few {audit.config.unit.many} to be split in two")
    merits = _merits(audit, found, str(comparers[0].outcomes.favourable), rows[part], place[part])
    tried = {MODEL: trial.model} | {
        each: each.decisions(trial, merits.get(each))
        for each in found.candidates
        if each in merits or each.kind == "cutoff"
    }
    measured = [row for name in trial.ratios for row in _rows(trial, tried, name, found.chosen.get(name))]
    harms = _harms(trial, {each: tried[each] for each in tried if each in found.chosen.values()})
    result.tables |= frames({Alternative: measured, Harm: harms, Carrier: found.carriers})
    result.options["search"] = found.facts | {
        "reporting_rows": len(part),
        "labelled_rows": len(trial.labelled),
        "refused_lack_outcomes": trial.refused_lack_outcomes,
    }
    return measured


def _obstacle(outcomes: Outcomes) -> str | None:
    model = outcomes.scored.model
    if model.task != "binary":
        kind = "is a regression" if model.task == "regression" else "has more than two classes"
        return f"it needs a model of two classes, and this one {kind}"
    if model.gives_labels:
        return "it needs the model’s scores, and the model gives only its decisions"
    if np.isnan(outcomes.scored.target).all():
        return "there are no actual outcomes by which to judge what a candidate costs"
    return outcomes.why_all_alike


def _merits(
    audit: Audit, found: Found, favourable: str, positions: np.ndarray, places: np.ndarray
) -> dict[Candidate, np.ndarray]:
    """The scores of these audited rows, at these places among the reporting rows, with the best highest."""

    def oriented(scores: np.ndarray, positive: str) -> np.ndarray:
        return scores if positive == favourable else -scores

    merits = {each: oriented(scores[places], found.positive) for each, scores in found.scores.items()}
    if audit.challenger:
        merits[CHALLENGER] = oriented(audit.challenger[1][positions, 0], audit.model.outputs[0])
    return merits


def _rows(
    trial: Trial, tried: dict[Candidate, Decisions], attribute: str, chosen: Candidate | None
) -> Iterator[Alternative]:
    benchmark = next((tried[each] for each in tried if each.kind == "benchmark"), trial.model)
    nothing, model = Metric(None), trial.model
    for candidate, own in tried.items():
        is_model = candidate is MODEL
        gain, pair_gain = trial.gain(own, attribute), trial.pair_gain(own, attribute)
        yield Alternative(
            candidate=candidate.name,
            kind=candidate.kind,
            attribute=attribute,
            impact_ratio=trial.ratios[attribute].impact_ratio(own.accepted),
            roc_auc=own.roc_auc.metric(),
            accepted_share=trial.accepted_share(own),
            bad_rate=Metric(own.bad_rate.value).value,
            impact_ratio_change=nothing if is_model else gain,
            pair_change=nothing if is_model else pair_gain,
            roc_auc_change=nothing if is_model else difference(own.roc_auc, model.roc_auc).metric(),
            bad_rate_change=nothing if is_model else difference(own.bad_rate, model.bad_rate).metric(),
            input_effect=(
                difference(own.roc_auc, benchmark.roc_auc).metric() if candidate.kind == "refit" else nothing
            ),
            fairer=(pair_gain.lower or 0) > 0 and (gain.value or 0) >= MATERIAL_GAIN,
            chosen=candidate == chosen,
        )


def _harms(trial: Trial, chosen: dict[Candidate, Decisions]) -> Iterator[Harm]:
    tail = TAIL / sum(len(ratios.names) for ratios in trial.ratios.values())
    for candidate, decisions in chosen.items():
        for attribute, ratios in trial.ratios.items():
            rates = trial.model.rates[attribute], decisions.rates[attribute]
            for group, change in ratios.group_changes(*rates, tail):
                if (change.upper or 0) < 0:
                    yield Harm(candidate=candidate.name, attribute=attribute, group=group, change=change)
