"""The compiled walks. Only `native` imports this, and only when its cache lacks them.

All of them move a whole list of rows down a tree, partitioning it in place at each split. That has no
branch that depends on a row, and so is several times faster than taking the rows one by one.
Matrices are (columns, rows). Indices in the inner loops are unsigned, which spares a test for wrap-around.
"""

from typing import Any

import numpy as np
from numba import njit
from numba.cpython.unsafe.numbers import trailing_zeros

from reportgen.engine.trees.cells import LANE

Array = np.ndarray
OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
kernel = njit(**OPTIONS)
inlined = njit(forceinline=True, **OPTIONS)

index: Any = np.uint64
ZERO, ONE = np.uint64(0), np.uint64(1)


@inlined
def split_of(nodes: Any, node: int) -> Any:
    words = nodes.words[nodes.word_starts[node] : nodes.word_starts[node + 1]]
    return nodes.threshold[node], nodes.missing_left[node] != 0, words


@inlined
def goes_left(split: Any, value: float) -> Any:
    threshold, missing_left, words = split
    if len(words) == 0:
        return not value > threshold if missing_left else value <= threshold
    if not -1 < value < 32 * len(words):
        return missing_left and value != value
    return (words[index(int(value) >> 5)] >> (int(value) & 31)) & 1 != 0


@inlined
def partition(split: Any, values: Array, items: Array, start: int, stop: int, lookup: Any) -> int:
    """Move those of items[start:stop] that go left to the front, and return where the others begin."""
    middle = index(start)
    for position in range(index(start), index(stop)):
        item = items[position]
        items[position] = items[middle]
        items[middle] = item
        middle += index(goes_left(split, values[item if lookup is None else lookup[item]]))
    return int(np.int64(middle))


@inlined
def push(stack: Array, top: int, node: int, start: int, stop: int, first: Any, last: Any) -> int:
    """Keep a node for later, with a stretch of rows and two numbers that say which candidates."""
    stack[top, 0], stack[top, 1], stack[top, 2], stack[top, 3], stack[top, 4] = node, start, stop, first, last
    return top + 1


@inlined
def entry(stack: Array, top: int) -> Any:
    return stack[top, 0], stack[top, 1], stack[top, 2], stack[top, 3], stack[top, 4]


@kernel
def walk_grid(
    nodes: Any, matrix: Array, altered: Any, rows: Array, tried: Array, stack: Array, sums: Array
) -> None:
    """Every row with every candidate: sums is (scores, rows, candidates).

    A split on an altered column divides the candidates, any other the rows, so a leaf is reached by all
    the pairs of some rows and some candidates.
    """
    for tree in range(len(nodes.score)):
        root = nodes.starts[tree]
        top = push(stack, 0, 0, 0, len(rows), 0, len(tried))
        while top:
            top -= 1
            local, start, stop, first, last = entry(stack, top)
            node = root + local
            left, right, column = nodes.left[node], nodes.right[node], nodes.column[node]
            if start == stop or first == last:
                continue
            if left < 0:
                for k in range(nodes.value.shape[1]):
                    add_to_pairs(
                        sums[nodes.score[tree] + k], rows[start:stop], tried[first:last], nodes.value[node, k]
                    )
            elif altered.slot[column] >= 0:
                values = altered.values[altered.slot[column]]
                middle = partition(split_of(nodes, node), values, tried, first, last, None)
                top = push(stack, top, right, start, stop, middle, last)
                top = push(stack, top, left, start, stop, first, middle)
            else:
                middle = partition(split_of(nodes, node), matrix[column], rows, start, stop, None)
                top = push(stack, top, right, middle, stop, first, last)
                top = push(stack, top, left, start, middle, first, last)


@inlined
def add_to_pairs(sums: Array, rows: Array, tried: Array, value: int) -> None:
    for row in rows:
        own = sums[row]
        for candidate in tried:
            own[candidate] += value


@kernel
def walk_pairs(
    nodes: Any, matrix: Array, altered: Any, pairs: Array, items: Array, stack: Array, sums: Array
) -> None:
    """Given pairs (2, items) of a row and a candidate: sums is (scores, items)."""
    for tree in range(len(nodes.score)):
        root = nodes.starts[tree]
        top = push(stack, 0, 0, 0, len(items), 0, 0)
        while top:
            top -= 1
            local, start, stop, _, _ = entry(stack, top)
            node = root + local
            if start == stop:
                continue
            if nodes.left[node] < 0:
                for k in range(nodes.value.shape[1]):
                    own, value = sums[nodes.score[tree] + k], nodes.value[node, k]
                    for item in items[start:stop]:
                        own[item] += value
                continue
            column = nodes.column[node]
            slot = altered.slot[column]
            values, lookup = (matrix[column], pairs[0]) if slot < 0 else (altered.values[slot], pairs[1])
            middle = partition(split_of(nodes, node), values, items, start, stop, lookup)
            top = push(stack, top, nodes.right[node], middle, stop, 0, 0)
            top = push(stack, top, nodes.left[node], start, middle, 0, 0)


@kernel
def walk_forked(nodes: Any, matrix: Array, cells: Any, space: Any, own: Array, changes: Array) -> None:
    """Every feature's curve for every row, in one pass over each tree.

    `own` (scores, rows) gets the unaltered rows' sums, and `changes` (cells, scores, rows) what each cell
    adds to them. A feature's cells are taken in lanes of 64, one bit each. At each split on a row's path,
    the cells of that split's feature that go the other way fork off, and follow the row on other features.
    """
    for tree in range(len(nodes.score)):
        root = nodes.starts[tree]
        visited = descend(nodes, tree, matrix, space, own)
        for local in range(nodes.starts[tree + 1] - root):
            if nodes.left[root + local] >= 0:
                mark_left_cells(nodes, root + local, cells, space.masks[local])
        # Children first, because a fork reorders the rows below the split that it starts from.
        for visit in range(visited - 1, -1, -1):
            local, start, stop, middle, _ = entry(space.visits, visit)
            feature = cells.feature[nodes.column[root + local]]
            if feature < 0:
                continue
            for lane in range((cells.starts[feature + 1] - cells.starts[feature] + LANE - 1) // LANE):
                first = cells.starts[feature] + lane * LANE
                lane_changes = changes[first : min(first + LANE, cells.starts[feature + 1])]
                here = cells_reaching(nodes, root, visit, lane, cells, space) & low_bits(len(lane_changes))
                left = space.masks[local, lane]
                top = push(space.stack, 0, nodes.right[root + local], start, middle, here & ~left, 0)
                top = push(space.stack, top, nodes.left[root + local], middle, stop, here & left, 0)
                follow_forks(nodes, tree, matrix, cells, space, feature, lane, lane_changes)
    accumulate(cells, changes)


@inlined
def low_bits(count: int) -> Any:
    return ~ZERO >> index(LANE - count)


@inlined
def descend(nodes: Any, tree: int, matrix: Array, space: Any, own: Array) -> int:
    """Take the rows to their own leaves. Lists the splits passed, each with the visit that led to it."""
    root, visited = nodes.starts[tree], 0
    top = push(space.stack, 0, 0, 0, len(space.rows), -1, 0)
    while top:
        top -= 1
        local, start, stop, parent, _ = entry(space.stack, top)
        node = root + local
        if start == stop:
            continue
        if nodes.left[node] < 0:
            for k in range(nodes.value.shape[1]):
                value, leaves, sums = nodes.value[node, k], space.leaves[k], own[nodes.score[tree] + k]
                for row in space.rows[start:stop]:
                    leaves[row] = value
                    sums[row] += value
            continue
        middle = partition(split_of(nodes, node), matrix[nodes.column[node]], space.rows, start, stop, None)
        top = push(space.stack, top, nodes.right[node], middle, stop, visited, 0)
        top = push(space.stack, top, nodes.left[node], start, middle, visited, 0)
        visited = push(space.visits, visited, local, start, stop, middle, parent)
    return visited


@inlined
def mark_left_cells(nodes: Any, node: int, cells: Any, masks: Array) -> None:
    feature = cells.feature[nodes.column[node]]
    if feature < 0:
        return
    split, values = split_of(nodes, node), cells.values[nodes.column[node]]
    count = cells.starts[feature + 1] - cells.starts[feature]
    for first in range(0, count, LANE):
        mask = ZERO
        for bit in range(index(min(LANE, count - first))):
            mask |= index(goes_left(split, values[index(first) + bit])) << bit
        masks[first // LANE] = mask


@inlined
def cells_reaching(nodes: Any, root: int, visit: int, lane: int, cells: Any, space: Any) -> Any:
    """The cells of a split's feature that have not forked off above it."""
    child, parent = space.visits[visit, 0], space.visits[visit, 4]
    feature, mask = cells.feature[nodes.column[root + child]], ~ZERO
    while parent >= 0:
        local = space.visits[parent, 0]
        if cells.feature[nodes.column[root + local]] == feature:
            left = space.masks[local, lane]
            mask &= left if nodes.left[root + local] == child else ~left
        child, parent = local, space.visits[parent, 4]
    return mask


@inlined
def follow_forks(
    nodes: Any, tree: int, matrix: Array, cells: Any, space: Any, feature: int, lane: int, changes: Array
) -> None:
    """Take the two forks on the stack to their leaves."""
    root, stack, top = nodes.starts[tree], space.stack, 2
    while top:
        top -= 1
        local, start, stop, signed, _ = entry(stack, top)
        node, mask = root + local, index(signed)
        if start == stop or mask == 0:
            continue
        left, right, column = nodes.left[node], nodes.right[node], nodes.column[node]
        if left < 0:
            add_steps(
                nodes.value[node], nodes.score[tree], space.rows[start:stop], mask, space.leaves, changes
            )
        elif cells.feature[column] == feature:
            top = push(stack, top, right, start, stop, mask & ~space.masks[local, lane], 0)
            top = push(stack, top, left, start, stop, mask & space.masks[local, lane], 0)
        else:
            middle = partition(split_of(nodes, node), matrix[column], space.rows, start, stop, None)
            top = push(stack, top, right, middle, stop, mask, 0)
            top = push(stack, top, left, start, middle, mask, 0)


@inlined
def add_steps(value: Array, score: int, rows: Array, mask: Any, leaves: Array, changes: Array) -> None:
    """Into a difference array: a step up where a run of the mask's cells begins, and down where it ends."""
    edges = (mask ^ (mask << ONE)) & low_bits(len(changes))
    sign = 1
    while edges:
        cell = trailing_zeros(edges)
        for k in range(len(value)):
            steps, own, forked = changes[cell, score + k], leaves[k], value[k]
            for row in rows:
                steps[row] += sign * (forked - own[row])
        edges &= edges - ONE
        sign = -sign


@inlined
def accumulate(cells: Any, changes: Array) -> None:
    for feature in range(len(cells.starts) - 1):
        for cell in range(cells.starts[feature], cells.starts[feature + 1]):
            if (cell - cells.starts[feature]) % LANE:
                for score in range(changes.shape[1]):
                    current, before = changes[cell, score], changes[cell - 1, score]
                    for row in range(len(current)):
                        current[row] += before[row]
