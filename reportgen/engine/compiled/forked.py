"""The compiled forked walk, in the manner of `walks`."""

from typing import Any

from reportgen.engine.compiled import LANE
from reportgen.engine.compiled.walks import (
    ONE,
    ZERO,
    Array,
    entry,
    goes_left,
    index,
    inlined,
    kernel,
    partition,
    push,
    split_of,
    trailing_zeros,
)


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
