"""The compiled forked walk: every feature's curve for every row, in one visit to each node.

A row is at a node either as itself, or as a fork: it would be there if one feature had another value.
Which cells of that feature would bring it there depends on the node alone, so a list of rows needs to say
only which feature each has forked on. An item is 32 bits: that feature plus one (0 for none), then the row.
"""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros

from reportgen.engine.compiled.native import LANE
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
)

ROW_BITS = np.uint64(16)
ROW_MASK = np.uint64(0xFFFF)


@kernel
def walk_forked(nodes: Any, matrix: Array, cells: Any, space: Any, own: Array, steps: Array) -> None:
    """`own` (scores, rows) gets the unaltered rows' sums, and `steps` (cells + 1, scores, rows) a difference
    array of what each cell adds to them.

    Taking an entry off the stack makes its mask the current one for its feature. An entry with no items,
    pushed beneath two children, thus puts their parent's mask back.
    """
    stack, items, masks = space.stack, space.items, space.masks
    for tree in range(len(nodes.score)):
        descend(nodes, tree, matrix, space, own)
        for row in range(len(space.rows)):
            items[0, row] = row
        top = push(stack, 0, 0, len(space.rows), -1, 0, 0)
        while top:
            top -= 1
            local, count, feature, _, _ = entry(stack, top)
            if feature >= 0:
                make_current(masks[top], feature, cells, space)
            node = nodes.starts[tree] + local
            if count == 0:
                continue
            if nodes.left[node] < 0:
                add_steps(nodes.value[node], nodes.score[tree], items[top, :count], cells, space, steps)
                continue
            split, column = split_of(nodes, node), nodes.column[node]
            feature = cells.feature[column]
            open_ways = divide_cells(split, column, cells, space, top) if feature >= 0 else (ZERO, ZERO)
            lefts, rights = divide_items(
                split, matrix[column], feature, open_ways, items[top, :count], items[top + 2], items[top + 1]
            )
            top = push(stack, top, 0, 0, feature, 0, 0)
            top = push(stack, top, nodes.right[node], rights, feature, 0, 0)
            top = push(stack, top, nodes.left[node], lefts, feature, 0, 0)


@inlined
def descend(nodes: Any, tree: int, matrix: Array, space: Any, own: Array) -> None:
    """Take the rows to their own leaves."""
    top = push(space.stack, 0, 0, 0, len(space.rows), 0, 0)
    while top:
        top -= 1
        local, start, stop, _, _ = entry(space.stack, top)
        node = nodes.starts[tree] + local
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
        top = push(space.stack, top, nodes.right[node], middle, stop, 0, 0)
        top = push(space.stack, top, nodes.left[node], start, middle, 0, 0)


@inlined
def divide_cells(split: Any, column: int, cells: Any, space: Any, top: int) -> Any:
    """Write the masks of a split and of its two children. Returns 1 for each child that any cell reaches."""
    feature, values = cells.feature[column], cells.values[column]
    count = cells.starts[feature + 1] - cells.starts[feature]
    any_left = any_right = ZERO
    for lane in range((count + LANE - 1) // LANE):
        left, here = ZERO, space.current[feature, lane]
        for bit in range(index(min(LANE, count - lane * LANE))):
            left |= index(goes_left(split, values[index(lane * LANE) + bit])) << bit
        space.masks[top, lane] = here
        space.masks[top + 1, lane] = here & ~left
        space.masks[top + 2, lane] = here & left
        any_left |= here & left
        any_right |= here & ~left
    return index(any_left != ZERO), index(any_right != ZERO)


@inlined
def divide_items(
    split: Any, values: Array, feature: int, open_ways: Any, items: Array, left: Array, right: Array
) -> Any:
    """Each item goes its row's way. One that has forked on no other feature also forks the other way."""
    tag = index(feature + 1)
    lefts = rights = ZERO
    for start in range(0, len(items), LANE):
        some = items[start : start + LANE]
        # In two passes, as in `partition`.
        go_left = may_fork = ZERO
        for bit in range(index(len(some))):
            item = index(some[bit])
            go_left |= index(goes_left(split, values[item & ROW_MASK])) << bit
            may_fork |= (index(item <= ROW_MASK) | index(item >> ROW_BITS == tag)) << bit
        to_left = go_left | (may_fork * open_ways[0])
        to_right = ~go_left | (may_fork * open_ways[1])
        for bit in range(index(len(some))):
            item = index(some[bit])
            fork = (item & ROW_MASK) | (tag << ROW_BITS)
            swap = (item ^ fork) * ((go_left >> bit) & ONE)
            left[lefts], right[rights] = fork ^ swap, item ^ swap
            lefts += (to_left >> bit) & ONE
            rights += (to_right >> bit) & ONE
    return np.int64(lefts), np.int64(rights)


@inlined
def make_current(mask: Array, feature: int, cells: Any, space: Any) -> None:
    """Also notes where the mask's cells begin and end, and whether there are gaps between them."""
    start = cells.starts[feature]
    first = last = runs = 0
    for lane in range((cells.starts[feature + 1] - start + LANE - 1) // LANE):
        bits, base = mask[lane], start + lane * LANE
        space.current[feature, lane] = bits
        if bits:
            lowest = base + np.int64(trailing_zeros(bits))
            beginnings = bits & ~(bits << ONE)
            runs += (beginnings & (beginnings - ONE) != ZERO) + (last != lowest or last == 0)
            first = lowest if last == 0 else first
            last = base + LANE - np.int64(leading_zeros(bits))
    span = space.spans[feature + 1]
    span[0], span[1], span[2] = first, last, runs > 1


@inlined
def add_steps(value: Array, score: int, items: Array, cells: Any, space: Any, steps: Array) -> None:
    """A step up where a run of the cells that reach this leaf begins, and down where it ends."""
    for k in range(len(value)):
        forked, leaves, own = value[k], space.leaves[k], index(score + k)
        for position in range(index(len(items))):
            item = index(items[position])
            row, tag = item & ROW_MASK, item >> ROW_BITS
            change = forked - leaves[row]
            if not space.spans[tag, 2]:
                steps[space.spans[tag, 0], own, row] += change
                steps[space.spans[tag, 1], own, row] -= change
                continue
            start, stop = cells.starts[tag - ONE], cells.starts[tag]
            for lane in range((stop - start + LANE - 1) // LANE):
                bits, base = space.current[tag - ONE, lane], index(start + lane * LANE)
                beginnings, endings = bits & ~(bits << ONE), bits & ~(bits >> ONE)
                while beginnings:
                    steps[base + index(trailing_zeros(beginnings)), own, row] += change
                    steps[base + index(trailing_zeros(endings)) + ONE, own, row] -= change
                    beginnings &= beginnings - ONE
                    endings &= endings - ONE
