"""Remedies for drift: mending a fault in the feed or, where none shows, comparing like with like."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd

from reportgen.methods.drift import LARGE_PSI, tables
from reportgen.methods.drift.checks import MIX_ADVICE, has_new_levels, is_faulty, is_harmless, more_blanks
from reportgen.methods.drift.comparison import heaped_rows
from reportgen.methods.drift.decomposition import FEWEST_ROWS, MOST_ROWS, Mix, Side, predicted_sample
from reportgen.methods.drift.harm import HARM, by_drift, correctable_share
from reportgen.methods.drift.imitation import scores_like, scores_without, undistorted
from reportgen.methods.drift.window import first_window
from reportgen.plugin import Audit, Dataset, Metric, Remedy, Report, rows
from reportgen.plugin.wording import gain_text, listing
from reportgen.stats.corrections import FREE, Regression
from reportgen.stats.left_out import MOST_LEFT_OUT, leaving_out, restated

MOST_COLUMNS_TRIED = 4
SYMPTOMS_OF_MIX = {"prediction_drift", "target_drift"}


def remedies(audit: Audit, report: Report) -> Iterator[Remedy]:
    """With a window, they mend its rows alone, and so account for no finding about the other rows."""
    if newest := report.results["drift"].options.get("newest"):
        recent = first_window(audit, newest["span"])[1]
        if len(recent.data) < (report.data.metrics["rows"].value or 0):
            recent = recent.on_sample(recent.sample(recent.scaled(MOST_ROWS)))
            return (replace(remedy, section="drift") for remedy in _remedies(recent, report))
    return _remedies(audit, report)


def _remedies(audit: Audit, report: Report) -> Iterator[Remedy]:
    if audit.reference is None:
        return
    found = {finding.code: finding.subjects for finding in report.findings if finding.severity != "note"}
    features, frame = rows(report, tables.Feature), audit.data.frame

    def named(code: str) -> list[tables.Feature]:
        return [row for row in features if row["feature"] in found.get(code, ())]

    # A fault that a check on the data has named more exactly gets its remedy there.
    affected = {
        "missing_drift": {
            row["feature"]: frame[row["feature"]].isna().to_numpy()
            for row in filter(more_blanks, named("missing_drift"))
        },
        "new_levels": {
            row["feature"]: _is_new(frame[row["feature"]], audit.reference.frame[row["feature"]])
            for row in filter(has_new_levels, named("new_levels"))
            if row["feature"] not in found.get("unseen_levels", ())
        },
        "feature_drift": {
            name: heaped_rows(audit.reference.numbers(name), audit.data.numbers(name))
            for name in (row["feature"] for row in rows(report, tables.Heap))
            if name in found.get("feature_drift", ()) and name not in found.get("suspect_values", ())
        },
    }
    faults = {"missing_drift": "is missing", "new_levels": None, "feature_drift": "is stuck"}
    for code, columns in affected.items():
        yield from leaving_out(audit, report, code, columns, faults[code])
    if not (shifted := named("feature_drift")):
        return
    blank = [row for row in shifted if more_blanks(row) and row["current_missing"] > MOST_LEFT_OUT]
    recoded = [
        row for row in shifted if has_new_levels(row) and (row["new_share"].value or 0) > MOST_LEFT_OUT
    ]
    lost = [row["feature"] for row in shifted if row["stuck"] or row in blank or row in recoded]
    if is_harmless(report, shifted):
        yield _same_mix(audit, report, MIX_ADVICE)
    elif mended := _restored(audit, report, shifted) or _lost(audit, report, lost):
        yield mended
    elif not any(is_faulty(report, row) for row in shifted) and found.keys() & SYMPTOMS_OF_MIX:
        advice = next(finding.advice for finding in report.findings if finding.code == "feature_drift")
        yield _same_mix(audit, report, advice)


def _is_new(column: pd.Series, reference: pd.Series) -> np.ndarray:
    known = set(map(Dataset.level_name, reference.unique()))
    new = [level for level in column.dropna().unique() if Dataset.level_name(level) not in known]
    return column.isin(new).to_numpy()


def _same_mix(audit: Audit, report: Report, advice: str) -> Remedy:
    """The reference, reweighted to the audited mix of inputs if the samples overlap enough."""

    def applied() -> Audit:
        sides = tuple(
            audit.sample(audit.scaled(MOST_ROWS), of=data) for data in (audit.reference, audit.data)
        )
        features = by_drift(audit, rows(report, tables.Feature))
        mix = Mix((sides[0], sides[1]), features, None, audit.rng("mix"))
        if not mix.overlaps:
            return audit
        return replace(audit, reference=replace(sides[0], weight=sides[0].weight * mix.ratio))

    return Remedy("feature_drift", advice, "mix", applied=applied)


def _side(audit: Audit, data: Dataset, like: Side | None = None) -> Side:
    labelled = data.labelled
    return Side.of(audit, data.take(labelled), audit.predictions(data)[labelled], like)


def _restored(audit: Audit, report: Report, shifted: list[tables.Feature]) -> Remedy | None:
    """Swapped columns changed back, and numbers in another unit mapped to the reference's by rank."""
    swaps = {row["feature"]: other for row in shifted if (other := row["swapped_with"])}
    swaps |= {other: name for name, other in swaps.items()}
    candidates = [row["feature"] for row in shifted if _may_be_rescaled(audit, row)]
    if not swaps and not candidates:
        return None
    data = _mended(audit, audit.data, {name: audit.data.frame[other] for name, other in swaps.items()})
    ranked: list[str] = []
    gain = Metric(None)
    if len(data.labelled) >= FEWEST_ROWS:
        original = _side(audit, audit.data)
        far = next((each.subjects for each in report.findings if each.code == "suspect_values"), {})
        data, ranked = _rescaled(audit, original, data, candidates[:MOST_COLUMNS_TRIED], far)
        if not swaps and (found := _best_swap(audit, original, data, candidates[:MOST_COLUMNS_TRIED])):
            (data, swaps), ranked = found, []
        gain = original.loss.gain(original.losses, _side(audit, data, original).losses)
    if not (mended := [*swaps, *ranked]):
        return None
    advice = f"Check the unit and the source of {listing(map(audit.label, mended))} in the data feed."
    # With recorded scores, the model was not asked again, so what it would gain is unknown.
    if is_measured := (gain.lower or 0) > 0 and not audit.model.recorded:
        steps = [f"swapping {listing(map(audit.label, swaps))} back"] if swaps else []
        if ranked:
            steps.append(f"mapping {listing(map(audit.label, ranked))} by rank to the reference distribution")
        step = " and ".join(steps)
        advice += f" {step[0].upper()}{step[1:]} removes {gain_text(gain)} of the {original.loss_name}."
    applied, removes = partial(audit.with_data, data), restated(report, mended)
    return Remedy("feature_drift", advice, "data", gain if is_measured else None, applied, removes)


def _rescaled(
    audit: Audit, original: Side, data: Dataset, names: list[str], far: Collection[str]
) -> tuple[Dataset, list[str]]:
    """The data with those of the columns mapped by rank that are in another unit, and their names.

    Mapping an honest change of mix raises the loss. So a column is taken to be in another unit only where it
    surely lowers the loss, and by more than any further correction could.
    Those that lie `far` from the reference need only beat the audited predictions, not a stand-in for them.
    """
    assert audit.reference is not None
    best, tried = _side(audit, data, original), data
    ranked: list[str] = []
    for name in names:
        trial = _mended(audit, tried, {name: _by_rank(tried, audit.reference, name)})
        after = _side(audit, trial, original)
        rival = original if name in far and audit.model.recorded and not ranked else best
        if (rival.loss.gain(rival.losses, after.losses).lower or 0) > 0:
            best, tried = after, trial
            ranked.append(name)
    gain = original.loss.gain(original.losses, best.losses).value or 0
    # Where the model's level is wrong, shifting a column that has moved honestly is a recalibration in
    # disguise.
    if set(ranked).isdisjoint(far) and best.mean_loss.value > _loss_at_best_level(original):
        return data, []
    left = correctable_share(best, [data.features[name] for name in ranked])
    return (tried, ranked) if ranked and gain > max(HARM / 2, left.lower if left else 0) else (data, [])


def _loss_at_best_level(side: Side) -> float:
    if side.gives_labels:
        return side.mean_loss.value
    regression = Regression(side.loss, side.link, np.ones((*side.link.T.shape, 1)), np.array([FREE]))
    return side.loss.mean(side.loss.rows(regression.link(regression.solve()))).value


def _best_swap(
    audit: Audit, original: Side, best: Dataset, names: list[str]
) -> tuple[Dataset, dict[str, str]] | None:
    """Two columns whose exchange surely beats the audited rows and the `best` so far. Their distributions
    alone do not show a swap where one of them, such as a date, has also moved honestly."""
    assert audit.reference is not None
    found, least = None, _side(audit, best, original)
    for one, other in combinations(names, 2):
        swaps = {one: other, other: one}
        if any(_is_like(audit.data.frame[name], audit.reference.frame[swaps[name]]) for name in swaps):
            trial = _mended(audit, audit.data, {name: audit.data.frame[swaps[name]] for name in swaps})
            after = _side(audit, trial, original)
            if all((side.loss.gain(side.losses, after.losses).lower or 0) > 0 for side in (original, least)):
                found, least = (trial, swaps), after
    return found


def _is_like(column: pd.Series, reference: pd.Series) -> bool:
    return bool(reference.quantile(0.25) <= column.median() <= reference.quantile(0.75))


def _mended(audit: Audit, data: Dataset, columns: dict[str, pd.Series]) -> Dataset:
    """The rows with these columns. Recorded scores become those that such rows have in the reference."""
    assert audit.reference is not None
    if not audit.model.recorded:
        return _with_columns(data, columns) if columns else data
    data = _with_columns(data, columns)
    if not audit.has_predictions(audit.reference) or audit.model.gives_labels:
        return data
    reference, known = predicted_sample(audit, audit.reference, labelled=False)
    if len(reference) < FEWEST_ROWS:
        return data
    return replace(data, corrected=scores_like(audit, reference, known, data))


def _may_be_rescaled(audit: Audit, row: tables.Feature) -> bool:
    """Whether it is a number of more than two values that has moved far."""
    if row["kind"] != "numeric" or row["stuck"] or row["swapped_with"] or (row["psi"].lower or 0) < LARGE_PSI:
        return False
    assert audit.reference is not None
    return all(side.frame[row["feature"]].nunique() > 2 for side in (audit.data, audit.reference))


def _by_rank(data: Dataset, reference: Dataset, name: str) -> pd.Series:
    """The reference's value at each row's rank. Blanks stay."""
    column, known = data.frame[name], reference.frame[name].dropna().sort_values()
    rank = (column.rank() - 0.5) / column.count()
    values = known.iloc[(rank.fillna(0) * len(known)).to_numpy(dtype=int)].reset_index(drop=True)
    return values.mask(column.isna()) if column.hasnans else values


def _with_columns(data: Dataset, columns: dict[str, pd.Series]) -> Dataset:
    frame = data.frame.copy()
    for name, values in columns.items():
        frame[name] = values.reset_index(drop=True)
    return replace(data, frame=frame)


def _lost(audit: Audit, report: Report, names: list[str]) -> Remedy | None:
    """For columns whose true values are lost, as when stuck: the same fault is planted in the reference.

    That measures its cost, and shows how it distorts the predictions. The remedy undoes only that distortion,
    in both samples, and reads no audited outcome. It has no gain, as the true values cannot be put back.
    """
    assert audit.reference is not None
    if not names:
        return None
    labels = listing(map(audit.label, names))
    advice = f"Restore the values of {labels} in the data feed."
    reference, known = audit.sample(audit.scaled(MOST_ROWS), of=audit.reference), None
    if audit.has_predictions(audit.reference):
        reference, known = predicted_sample(audit, audit.reference, labelled=False)
    drawn = audit.rng("lost columns").integers(len(audit.data), size=len(reference))
    spoilt = _with_columns(reference, {name: audit.data.frame[name].take(drawn) for name in names})
    if known is not None and not audit.model.recorded and len(labelled := reference.labelled) >= FEWEST_ROWS:
        after = _side(audit, spoilt)
        before = Side.of(audit, reference.take(labelled), known[labelled], after)
        cost = after.loss.gain(after.losses, before.losses)
        if (cost.lower or 0) > 0:
            advice += (
                f" With the same fault simulated in the reference data, restoring the values removes "
                f"{gain_text(cost)} of the {after.loss_name} there."
            )
            if any(row["fitted"] for row in rows(report, tables.Performance)):
                advice += " This overstates the cost if the model was trained on the reference data."

    def applied() -> Audit:
        corrected = None
        if audit.model.recorded:
            corrected = None if known is None else scores_without(audit, reference, known, names)
        elif known is not None and (audit.model.gives_probabilities or not audit.model.classes):
            corrected = undistorted(audit, spoilt, known, names)
        if corrected is None:
            return replace(audit, reference=spoilt)
        earlier, later = np.split(corrected, [len(spoilt)])
        return replace(audit.with_predictions(later), reference=replace(spoilt, corrected=earlier))

    # A model cannot use what is lost.
    removes = restated(report, names, "input_ignored")
    exact = ("missing_drift", "unseen_levels", "new_levels")
    subjects = {
        finding.code: set(finding.subjects) for finding in report.findings if finding.severity != "note"
    }
    code = next((code for code in exact if subjects.get(code, set()) >= set(names)), "feature_drift")
    return Remedy(code, advice, "data", None, applied, removes)
