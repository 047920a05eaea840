"""Whether two runs had the same model, by its hashes and by its predictions for the same made-up rows."""

import numpy as np

from reportgen.results import Report
from reportgen.system.hashing import combined_sha256

# Single precision, summed in another order, stays within this share of a prediction's size.
_SAME = 1e-5
# Fewer made-up rows than this may miss the part of a model that was changed.
_ENOUGH_PROBES = 100


def model_changed(before: Report, now: Report) -> tuple[bool | None, str | None]:
    """The answer, or None where it cannot be told; and a sentence where the hashes do not show it."""
    old, new = (report.provenance["model_sha256"] for report in (before, now))
    if old and new and old != new and not (_covers_more(before, now) or _covers_more(now, before)):
        return True, None
    differing, shared = _probes_differing(before, now)
    if differing:
        return True, (
            f"The model has changed, although no hash shows it: its predictions differ for {differing} of "
            f"the {shared} synthetic inputs that both runs tried."
        )
    if None in (old, new):
        then, current = (report.config["model"]["version"] for report in (before, now))
        if then and current and then != current:
            return True, f"The model has no hash, and its stated version went from {then} to {current}."
        return None, "The model has no hash, so it is not known whether it has changed."
    imported = [sorted(file["sha256"] for file in run.model.get("imports", ())) for run in (before, now)]
    if all(imported) and imported[0] != imported[1]:
        return True, "The model's own file is the same, but a module that it imports has changed."
    probed = all("probe" in report.provenance for report in (before, now))
    if probed and not shared and now.model["format"] == "Python" and not now.model.get("files"):
        return None, (
            "The callable's code is the same, but no synthetic input got a prediction in both runs, so "
            "what it loads may have changed. List those files in model.files."
        )
    return False, None


def likeness(before: Report, now: Report) -> str | None:
    """What shows that two runs had one model: its "hash" or, for a file saved anew, its "predictions".

    It is "unknown" where nothing tells the models apart, and None where something does.
    """
    changed = model_changed(before, now)[0]
    differing, shared = _probes_differing(before, now)
    if changed is False:
        return "hash"
    if shared >= _ENOUGH_PROBES and not differing:
        return "predictions"
    versions = {report.config["model"]["version"] for report in (before, now)}
    return "unknown" if changed is None and len(versions) == 1 else None


def _covers_more(bare: Report, listing: Report) -> bool:
    """Whether one run's hash is the other's, but for files that the other did not list."""
    digest = combined_sha256(bare.provenance["model_sha256"], listing.model.get("files", ()))
    return bool(digest == listing.provenance["model_sha256"])


def _probes_differing(before: Report, now: Report) -> tuple[int, int]:
    """How many of the rows that both runs tried got other predictions, and how many both tried."""
    then, current = (report.provenance.get("probe", {}) for report in (before, now))
    shared = [row for row in current if row in then]
    if not shared:
        return 0, 0
    old, new = (np.array([probe[row] for row in shared]) for probe in (then, current))
    if old.shape != new.shape:
        return len(shared), len(shared)
    size = np.maximum(np.abs(old), np.median(np.abs(old)))
    return int((np.abs(new - old) > _SAME * size).any(axis=1).sum()), len(shared)
