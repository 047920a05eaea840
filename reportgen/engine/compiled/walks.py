"""The compiled tree walks, and the decorators and helpers of all the kernels.

All of them move a whole list of rows down a tree, partitioning it in place at each split. That has no
branch that depends on a row, and so is several times faster than taking the rows one by one.
Matrices are (columns, rows). Indices in the inner loops are unsigned, which spares a test for wrap-around.
"""

from contextlib import suppress
from typing import Any

import numpy as np
from numba import njit
from numba.cpython.unsafe import numbers

Array = np.ndarray
# No kernel allocates, so none needs to count references to its arrays.
OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}
INLINE: dict[str, Any] = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
inlined = njit(**INLINE, **OPTIONS)

index: Any = np.uint64
trailing_zeros: Any = numbers.trailing_zeros
ZERO, ONE = np.uint64(0), np.uint64(1)


def kernel(function: Any, **options: Any) -> Any:
    """Compile `function` on its first call, and cache the machine code if any folder can be written to."""
    compiled = njit(nogil=True, **OPTIONS, **options)(function)
    with suppress(RuntimeError):
        compiled.enable_caching()
    return compiled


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
def walk_altered(
    nodes: Any, matrix: Array, altered: Any, items: Array, tried: Array, stack: Array, sums: Array
) -> None:
    """Every item with every candidate in `tried`: sums is (scores, items, tried).

    In a grid, an item is a row. A split on an altered column divides the candidates, any other the items,
    so a leaf is reached by all the pairs of some items and some candidates. Outside a grid, each item
    brings its own candidate, `tried` is just [0], and every split divides the items.
    """
    for tree in range(len(nodes.score)):
        root = nodes.starts[tree]
        top = push(stack, 0, 0, 0, len(items), 0, len(tried))
        while top:
            top -= 1
            local, start, stop, first, last = entry(stack, top)
            node = root + local
            if start == stop or first == last:
                continue
            left, right, column = nodes.left[node], nodes.right[node], nodes.column[node]
            if left < 0:
                for k in range(nodes.value.shape[1]):
                    own, value = sums[nodes.score[tree] + k], nodes.value[node, k]
                    add_to_pairs(own, items[start:stop], tried[first:last], value)
                continue
            split, slot = split_of(nodes, node), altered.slot[column]
            if slot >= 0 and len(tried) > 1:
                middle = partition(split, altered.values[slot], tried, first, last, None)
                top = push(stack, top, right, start, stop, middle, last)
                top = push(stack, top, left, start, stop, first, middle)
                continue
            if slot >= 0:
                middle = partition(split, altered.values[slot], items, start, stop, altered.candidate)
            else:
                middle = partition(split, matrix[column], items, start, stop, altered.row)
            top = push(stack, top, right, middle, stop, first, last)
            top = push(stack, top, left, start, middle, first, last)


@inlined
def add_to_pairs(sums: Array, items: Array, tried: Array, value: int) -> None:
    for item in items:
        own = sums[item]
        for candidate in tried:
            own[candidate] += value
