"""The compiled part of `layers`, for one hidden layer of rectifiers."""

from functools import partial

from reportgen.engine.compiled.walks import Array, index, kernel


# The sum over the units may be taken in any order, which lets it use vector instructions.
@partial(kernel, fastmath={"reassoc", "contract", "nsz"})
def rectify_and_sum(by_row: Array, by_candidate: Array, picks: Array, weights: Array, raw: Array) -> None:
    """raw[r, v, k] = Σ max(by_row[r] + by_candidate[picks[r, v]], 0) · weights[k].

    A single row of picks serves every row.
    """
    for row in range(len(raw)):
        own, chosen = by_row[row], picks[min(row, len(picks) - 1)]
        for variant in range(len(chosen)):
            candidate = by_candidate[index(chosen[variant])]
            for score in range(len(weights)):
                total, outgoing = 0.0, weights[score]
                for unit in range(index(len(own))):
                    hidden = own[unit] + candidate[unit]
                    total += (0.0 if hidden < 0 else hidden) * outgoing[unit]
                raw[row, variant, score] = total
