"""The compiled part of `trees.shapley`, which gives the formula."""

from typing import Any

from reportgen.engine.compiled.walks import (
    ONE,
    ZERO,
    Array,
    goes_left,
    index,
    inlined,
    kernel,
    split_of,
    trailing_zeros,
)

# Fibonacci hashing: 2⁶⁴ over the golden ratio.
GOLDEN = index(0x9E3779B97F4A7C15)


@kernel
def credit_leaves(nodes: Any, matrix: Array, game: Any, space: Any, credit: Array) -> None:
    """`matrix` holds the explained rows, then the background; `credit` is (features, scores, rows).

    Each feature on the way to a node has a bit. `space.misses` has, for each node on the stack and each
    row, the bits of the features in which the row would not get there.
    """
    stack = space.stack
    for tree in range(len(nodes.score)):
        stack[0, 0], stack[0, 1], top = 0, 0, 1
        space.misses[0] = 0
        while top:
            top -= 1
            node, known = nodes.starts[tree] + stack[top, 0], stack[top, 1]
            if nodes.left[node] < 0:
                patterns = pool_background(space.misses[top, credit.shape[2] :], game.weight, space)
                reached = share_out(space.misses[top, : credit.shape[2]], patterns, known, game, space)
                pay(nodes.value[node], nodes.score[tree], space.path[:known], reached, space, credit)
                continue
            feature, place = game.owners[nodes.column[node]], 0
            while place < known and space.path[place] != feature:
                place += 1
            space.path[place] = feature
            split, values = split_of(nodes, node), matrix[nodes.column[node]]
            mark_misses(split, values, ONE << index(place), space.misses[top + 1], space.misses[top])
            stack[top, 0], stack[top + 1, 0] = nodes.right[node], nodes.left[node]
            stack[top, 1] = stack[top + 1, 1] = max(known, place + 1)
            top += 2


@inlined
def mark_misses(split: Any, values: Array, bit: Any, left: Array, right: Array) -> None:
    """`right` comes in as the parent's misses."""
    for row in range(index(len(values))):
        misses_right = bit if goes_left(split, values[row]) else ZERO
        left[row] = right[row] | (bit ^ misses_right)
        right[row] |= misses_right


@inlined
def bucket_of(misses: Any) -> Any:
    """One of 256. Two patterns that share a bucket only cost a repeated entry."""
    return misses if misses < 256 else (misses * GOLDEN) >> index(56)


@inlined
def pool_background(misses: Array, weight: Array, space: Any) -> int:
    """Add up the weights of the background rows with the same misses; returns the number of patterns."""
    count = 0
    for row in range(len(misses)):
        bucket = bucket_of(misses[row])
        known = space.buckets[bucket]
        if known < count and space.background[known] == misses[row]:
            space.weight[known] += weight[row]
        else:
            space.buckets[bucket], space.background[count], space.weight[count] = (
                count,
                misses[row],
                weight[row],
            )
            count += 1
    return count


@inlined
def share_out(misses: Array, patterns: int, known: int, game: Any, space: Any) -> int:
    """Each distinct pattern's shares of the leaf. Lists the rows that have any, and returns how many."""
    count = reached = 0
    for row in range(index(len(misses))):
        bucket = bucket_of(misses[row])
        found = space.buckets[bucket]
        if found >= count or space.explained[found] != misses[row]:
            found = count
            space.buckets[bucket], space.explained[count] = count, misses[row]
            space.has_share[count] = fill_shares(
                misses[row], patterns, game, space, space.shares[count, :known]
            )
            count += 1
        space.reached[0, index(reached)], space.reached[1, index(reached)] = row, found
        reached += space.has_share[index(found)]
    return reached


@inlined
def fill_shares(misses: Any, patterns: int, game: Any, space: Any, shares: Array) -> bool:
    possible = 0
    for other in space.background[:patterns]:
        possible += other & misses == 0
    if not possible:
        return False
    shares[:] = 0
    absent, loss = bit_count(misses), 0.0
    for pattern in range(patterns):
        other = space.background[pattern]
        if other & misses == 0:
            present = bit_count(other)
            add_at_bits(shares, other, space.weight[pattern] * game.shares[present, absent])
            loss += space.weight[pattern] * game.shares[absent, present]
    add_at_bits(shares, misses, -loss)
    return True


@inlined
def bit_count(bits: Any) -> int:
    count = 0
    while bits:
        bits &= bits - ONE
        count += 1
    return count


@inlined
def add_at_bits(shares: Array, bits: Any, amount: float) -> None:
    while bits:
        shares[trailing_zeros(bits)] += amount
        bits &= bits - ONE


@inlined
def pay(value: Array, score: int, path: Array, reached: int, space: Any, credit: Array) -> None:
    rows, patterns = space.reached[0], space.reached[1]
    for place in range(index(len(path))):
        for k in range(len(value)):
            own, amount = credit[path[place], score + k], float(value[k])
            for item in range(index(reached)):
                own[rows[item]] += amount * space.shares[patterns[item], place]
