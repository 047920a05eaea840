"""Remedies for drift: mending a fault in the feed or, where none shows, comparing like with like."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.methods.drift import LARGE_PSI, tables
from reportgen.methods.drift.checks import MIX_ADVICE, has_new_levels, is_faulty, is_harmless, more_blanks
from reportgen.methods.drift.comparison import heaped_rows
from reportgen.methods.drift.decomposition import FEWEST_ROWS, MOST_ROWS, Mix, Side, predicted_sample
from reportgen.methods.drift.harm import HARM, by_drift, correctable_share
from reportgen.methods.drift.terms import fitted_link, input_terms, prediction_terms
from reportgen.plugin import Audit, Dataset, Remedy, Report, rows
from reportgen.plugin.wording import gain_text, listing
from reportgen.stats.corrections import standardised
from reportgen.stats.deviance import POISSON
from reportgen.stats.left_out import MOST_LEFT_OUT, leaving_out, restated
from reportgen.stats.losses import FLOOR, Loss, per_exposure
from reportgen.stats.scores import Scored

MOST_COLUMNS_TRIED = 4
SYMPTOMS_OF_MIX = {"prediction_drift", "target_drift"}


def remedies(audit: Audit, report: Report) -> Iterator[Remedy]:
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
    faults = {"missing_drift": "is blank", "new_levels": None, "feature_drift": "is stuck"}
    for code, columns in affected.items():
        yield from leaving_out(audit, report, code, columns, faults[code])
    if not (shifted := named("feature_drift")):
        return
    lost = [
        row["feature"]
        for row in shifted
        if row["stuck"]
        or (more_blanks(row) and row["current_missing"] > MOST_LEFT_OUT)
        or (has_new_levels(row) and (row["new_share"].value or 0) > MOST_LEFT_OUT)
    ]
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
    """Swapped columns changed back, and numbers in another unit given the reference's distribution by rank.

    Doing the latter to an honest change of mix raises the loss. So a column is taken to be in another unit
    only where it surely lowers the loss, and leaves little that any other correction could remove.
    """
    assert audit.reference is not None
    if audit.model.recorded:
        return None
    data, mended, steps = audit.data, [], []
    swaps = {row["feature"]: other for row in shifted if (other := row["swapped_with"])}
    if swaps:
        mended = list(swaps | dict.fromkeys(swaps.values()))
        swaps |= {other: name for name, other in swaps.items()}
        data = _with_columns(data, {name: data.frame[other] for name, other in swaps.items()})
        steps.append(f"swapping {listing(map(audit.label, mended))} back")
    if len(data.labelled) < FEWEST_ROWS:
        gain, name = None, ""
    else:
        original = _side(audit, audit.data)
        best, ranked, tried = _side(audit, data, original), [], data
        for row in [row for row in shifted if _may_be_rescaled(audit, row)][:MOST_COLUMNS_TRIED]:
            column = row["feature"]
            trial = _with_columns(tried, {column: _by_rank(tried, audit.reference, column)})
            after = _side(audit, trial, original)
            if (best.loss.gain(best.losses, after.losses).lower or 0) > 0:
                best, tried = after, trial
                ranked.append(column)
        gain, name = original.loss.gain(original.losses, best.losses), original.loss_name
        left = correctable_share(best, [data.features[column] for column in ranked])
        if ranked and (gain.value or 0) > max(HARM / 2, left.lower if left else 0):
            data, mended = tried, mended + ranked
            steps.append(f"giving {listing(map(audit.label, ranked))} the reference’s distribution by rank")
        else:
            gain = original.loss.gain(original.losses, _side(audit, data, original).losses)
    if not mended:
        return None
    advice = f"Check the unit and the source of {listing(map(audit.label, mended))} in the feed."
    if gain is not None and (gain.lower or 0) > 0:
        step = " and ".join(steps)
        advice += f" {step[0].upper()}{step[1:]} removes {gain_text(gain)} of the {name}."
    else:
        gain = None
    return Remedy(
        "feature_drift", advice, "data", gain, lambda: audit.with_data(data), restated(report, mended)
    )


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
    advice = f"Restore the values of {labels} in the feed."
    reference, known = audit.sample(audit.scaled(MOST_ROWS), of=audit.reference), None
    if not audit.model.recorded:
        reference, known = predicted_sample(audit, audit.reference, labelled=False)
    drawn = audit.rng("lost columns").integers(len(audit.data), size=len(reference))
    spoilt = _with_columns(reference, {name: audit.data.frame[name].take(drawn) for name in names})
    if known is not None and len(labelled := reference.labelled) >= FEWEST_ROWS:
        after = _side(audit, spoilt)
        before = Side.of(audit, reference.take(labelled), known[labelled], after)
        cost = after.loss.gain(after.losses, before.losses)
        if (cost.lower or 0) > 0:
            advice += (
                f" With the same fault planted in the reference data, restoring them removes "
                f"{gain_text(cost)} of the {after.loss_name} there."
            )
            if any(row["fitted"] for row in rows(report, tables.Performance)):
                advice += " That overstates the cost if the model was fitted on those rows."

    def applied() -> Audit:
        if known is None or (audit.model.classes and not audit.model.gives_probabilities):
            return replace(audit, reference=spoilt)
        earlier, later = np.split(_undistorted(audit, spoilt, known, names), [len(spoilt)])
        return replace(audit.with_predictions(later), reference=replace(spoilt, corrected=earlier))

    # A model cannot use what is lost.
    removes = restated(report, names, "input_ignored")
    return Remedy("feature_drift", advice, "data", None, applied, removes)


def _undistorted(audit: Audit, spoilt: Dataset, known: np.ndarray, lost: list[str]) -> np.ndarray:
    """For the spoilt reference and then the audited rows: the mean of the predictions that the model would
    have made with the lost columns, given those without them and the other inputs."""
    predictions = np.vstack([audit.predictions(spoilt), audit.predictions()])
    is_earlier = np.arange(len(predictions)) < len(spoilt)
    weight = np.pad(spoilt.weight, (0, len(audit.data)))
    loss = Loss("normal", np.vstack([known, audit.predictions()]), weight)
    if audit.model.classes:
        loss = replace(loss, family="binomial" if audit.model.task == "binary" else "multinomial")
    elif audit.model.quantile is not None and spoilt.target is not None and len(spoilt.labelled):
        # A mean of quantiles is no quantile, so the reference's outcomes are needed.
        outcomes = per_exposure(Scored.of(audit.model, spoilt, known), spoilt.target[:, None])
        observed = np.pad(outcomes, ((0, len(audit.data)), (0, 0)))
        is_known = np.isfinite(observed[:, 0])
        loss = Loss("quantile", np.nan_to_num(observed), weight * is_known, None, audit.model.quantile)
    elif audit.model.link == "log" and loss.observed.min() > 0:
        loss = replace(loss, family="tweedie", parameter=POISSON, floor=FLOOR * float(known.mean()))
    frame = pd.concat([spoilt.frame, audit.data.frame], ignore_index=True)
    others = [feature for feature in audit.features(None) if feature.name not in lost]
    link = loss.link(predictions)
    terms = [input_terms(frame, others, len(spoilt)), standardised(link)[0], prediction_terms(link)]
    return loss.predictions(fitted_link(loss, np.column_stack(terms), is_earlier))
