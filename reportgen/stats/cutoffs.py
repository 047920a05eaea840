"""Cut-offs on a score: who is accepted at a given acceptance rate."""

import numpy as np


def accept_safest(risk: np.ndarray, other: np.ndarray, weight: np.ndarray, share: float) -> np.ndarray:
    """Which rows are accepted: those of lowest `risk`, up to `share` of the weight.

    `other` is the risk by the model that this one is compared with. It breaks ties, so that a tie alone
    changes no decision. Rows that both models tie on are taken in a fixed random order, since the order of
    a file may follow the outcome or a group.
    """
    order = np.lexsort((np.random.default_rng(0).permutation(len(risk)), other, risk))
    accepted = np.empty(len(risk), dtype=bool)
    accepted[order] = weight[order].cumsum() - weight[order] / 2 < share * weight.sum()
    return accepted
