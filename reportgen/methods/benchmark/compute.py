"""The model beside the benchmarks, on the audited rows."""

from dataclasses import replace

import numpy as np

from reportgen.methods.benchmark import ROUNDING, Options
from reportgen.methods.benchmark.fitting import fitted_benchmarks, labelled_reference
from reportgen.methods.benchmark.lead import inputs_with_lead
from reportgen.methods.benchmark.linearity import is_linear
from reportgen.methods.benchmark.tables import Compared, Lead
from reportgen.plugin import Audit, Metric, NotApplicable, Result, frames
from reportgen.stats.benchmarks import Benchmark
from reportgen.stats.benchmarks.samples import are_inputs_known, draw
from reportgen.stats.benchmarks.training import one_quiet_thread
from reportgen.stats.corrections import as_predictions, calibrated_link
from reportgen.stats.deviance import POISSON
from reportgen.stats.estimates import TAIL, Estimate
from reportgen.stats.losses import Loss, per_exposure, share_removed
from reportgen.stats.scores import Scored, scored_rows

FEWEST_AUDITED_ROWS = 20


def compute(audit: Audit, options: Options) -> Result:
    reference, whole = labelled_reference(audit), scored_rows(audit)
    if len(whole) < FEWEST_AUDITED_ROWS or np.ptp(whole.target) == 0:
        raise NotApplicable(
            f"A comparison needs {audit.config.unit.count(FEWEST_AUDITED_ROWS, 'audited')} with outcomes "
            "that are not all the same."
        )
    benchmarks = fitted_benchmarks(audit, options, like := Loss.of(whole))
    positions, stands_for = draw(audit, audit.data, options.rows)
    scored = whole.take(np.searchsorted(audit.data.labelled, positions))
    scored = replace(scored, weight=scored.weight * stands_for)
    loss, own = Loss.of(scored, like), per_exposure(scored)
    predicted = benchmarks.predict(audit.data, positions)
    values = benchmarks.encoding.read(audit.data, positions)
    needs_calibration = audit.model.task != "regression" and not audit.model.gives_probabilities
    with one_quiet_thread():
        links = {name: loss.link(predictions) for name, predictions in predicted.items()}
        if audit.model.gives_labels:
            links = {name: as_labels(loss, link, scored) for name, link in links.items()}
        own_link = own if needs_calibration else loss.link(own)
        is_itself_linear = is_linear(audit.model, benchmarks.encoding, values, own_link)
        if needs_calibration:
            # The benchmarks too, or else only the model would be fitted to the audited outcomes' level.
            own_link = calibrated_link(loss, own)
            links = {name: calibrated_link(loss, link) for name, link in links.items()}
        own_loss = loss.mean(loss.rows(own_link))
        losses = {name: loss.mean(loss.rows(link)) for name, link in links.items()}
        best = min(losses, key=lambda name: losses[name].value)
        gain = _best_gain(own_loss, losses)
        is_ahead = (gain.lower or 0) > ROUNDING
        lead = inputs_with_lead(loss, own_link, links[best], benchmarks.encoding, values) if is_ahead else []

    constant = loss.mean(loss.rows(np.broadcast_to(loss.link(loss.constant()), own.shape)))
    score = _usual_score(loss)
    # The method `performance` gives these two losses for a row, and not for a unit of exposure.
    is_per_row = loss.family == "quantile" or (loss.family, loss.parameter) == ("tweedie", POISSON)
    unit = scored.volume.sum() / scored.weight.sum() if is_per_row else 1.0
    gains = {name: share_removed(own_loss, estimate) for name, estimate in losses.items()}
    compared = [
        Compared(
            model="model",
            loss=own_loss.value * unit,
            skill=share_removed(constant, own_loss),
            score=_score(scored, score),
            gain=Metric(None),
        )
    ]
    for name, estimate in losses.items():
        given = links[name] if audit.model.gives_labels else predicted[name]
        totals = given if scored.exposure is None else given * scored.exposure[:, None]
        skill, usual = share_removed(constant, estimate), _score(replace(scored, predictions=totals), score)
        compared.append(
            Compared(model=name, loss=estimate.value * unit, skill=skill, score=usual, gain=gains[name])
        )
    facts = {
        "best": best,
        "loss": loss.name,
        "link": loss.link_name,
        "score": score,
        "calibrated": needs_calibration,
        "model_is_linear": is_itself_linear,
        "rows_used": len(positions),
        "rows_available": len(whole),
        "reference_rows_sampled": benchmarks.sampled_rows,
        "reference_rows_used": benchmarks.rows,
        "reference_rows_available": len(reference.labelled),
        "shared_share": benchmarks.separation.shared,
        "inputs": [each.name for each in benchmarks.encoding.inputs],
        "inputs_known": are_inputs_known(audit),
        "inputs_left_out": benchmarks.inputs_left_out,
    }
    metrics = {"gain": gain} | {f"{name}_gain": metric for name, metric in gains.items()}
    return Result(metrics, frames({Compared: compared, Lead: lead}), options=facts)


def as_labels(loss: Loss, link: np.ndarray, scored: Scored) -> np.ndarray:
    """A benchmark's choices, for a model that gives no more. Of two classes, it chooses each as often."""
    if scored.model.task == "binary":
        return as_predictions(loss, link, scored)
    return np.asarray(np.eye(link.shape[1])[link.argmax(axis=1)])


def _best_gain(own: Estimate, losses: dict[Benchmark, Estimate]) -> Metric:
    """The larger of the gains. Either could exceed its lower limit by chance, so they share that tail.

    The upper limit needs no such allowance: it is too low only if that of the truly better benchmark is.
    """
    strict = [share_removed(own, estimate, TAIL / len(losses)) for estimate in losses.values()]
    usual = [share_removed(own, estimate) for estimate in losses.values()]
    parts = [gain.value for gain in usual], [gain.lower for gain in strict], [gain.upper for gain in usual]
    return Metric(*(max((part for part in found if part is not None), default=None) for found in parts))


def _usual_score(loss: Loss) -> str:
    return {"normal": "r2", "quantile": "coverage", "tweedie": "lorenz_gini"}.get(loss.family, "roc_auc")


def _score(scored: Scored, name: str) -> float:
    return 1 - scored.measure("unexplained").value if name == "r2" else scored.measure(name).value
