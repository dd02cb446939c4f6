"""ClusTree: anytime insertion into a tree of summaries (Kranen, Assent, Baldauf and Seidl, 2011).

A model is two arrays. `tree[node]` holds a node's entries, with one spare for overflow, and then
the buffer of each. `links[node]` holds its size and the way by which it was last reached. Node 0
is working space, and its links are the counters. An inner entry summarises its subtree together
with its buffer.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from firedamp.clustering.compiled import compiled
from firedamp.clustering.kernels import summary
from firedamp.clustering.kernels.summary import (
    CENTRE,
    OWN,
    SPREAD,
    UPDATED,
    WEIGHT,
    Floats,
    Integers,
)

FAN_OUT = 3
# An entry's buffer is this many rows after it.
BUFFER = FAN_OUT + 1
# An entry that has faded to this share of one point is forgotten.
STALE_WEIGHT = 0.05

# Column of an entry; 0 in a leaf.
CHILD = OWN
# Links of a node: its parent is entered by PARENT_SLOT. Free nodes are chained through PARENT.
SIZE, PARENT, PARENT_SLOT = range(3)
# Links of node 0.
ROOT, HEIGHT, USED, FREE = range(4)
# Rows of node 0: the buffer that is being carried down, and the distances within a full node.
_HITCHHIKER, _GAPS = range(2)


class Settings(NamedTuple):
    """The decay, the most levels, and the node visits that one insertion may spend."""

    decay: float
    max_height: int
    budget: int


def empty(max_height: int, width: int) -> tuple[Floats, Integers]:
    """Return the `tree` and `links` of an empty model."""
    nodes = 1 + (FAN_OUT**max_height - 1) // (FAN_OUT - 1)
    return np.zeros((nodes, 2 * BUFFER, CENTRE + width)), np.zeros((nodes, 4), np.int64)


@compiled(allocates=False)
def learn(
    tree: Floats, links: Integers, rules: Settings, point: Floats, time: float, weight: float
) -> None:
    """Take a point as far down as the budget allows."""
    if links[0, ROOT] == 0:
        _new_root(tree, links)
    hitchhiker = tree[0, _HITCHHIKER]
    hitchhiker[WEIGHT] = 0
    node, stale_weight = links[0, ROOT], STALE_WEIGHT * min(weight, 1.0)
    for visit in range(1, links[0, HEIGHT]):
        slot = summary.nearest(tree[node], 0, links[node, SIZE], point)[0]
        _deposit(tree[node, slot], point, weight, 0.0, time, rules.decay)
        slot = _evict_stale(tree, links, node, slot, time, rules.decay, stale_weight)
        interrupted = visit >= rules.budget
        if hitchhiker[WEIGHT] > 0:
            _carry(tree, links, node, -1 if interrupted else slot, time, rules.decay)
        buffer = tree[node, BUFFER + slot]
        if interrupted:
            _deposit(buffer, point, weight, 0.0, time, rules.decay)
            return
        if buffer[WEIGHT] > 0:
            _pour(hitchhiker, buffer, time, rules.decay)
            buffer[WEIGHT] = 0
        child = int(tree[node, slot, CHILD])
        links[child, PARENT], links[child, PARENT_SLOT] = node, slot
        node = child

    summary.start(tree[node, _new_slot(tree, links, node)], point, time, weight)
    _evict_stale(tree, links, node, links[node, SIZE] - 1, time, rules.decay, stale_weight)
    if hitchhiker[WEIGHT] > 0:
        slot = summary.nearest(tree[node], 0, links[node, SIZE], hitchhiker[CENTRE:])[0]
        _pour(tree[node, slot], hitchhiker, time, rules.decay)
    if links[node, SIZE] > FAN_OUT:
        _resolve_overflow(tree, links, rules, node, time)


@compiled(allocates=False)
def learn_many(
    tree: Floats, links: Integers, rules: Settings, points: Floats, times: Floats, weights: Floats
) -> None:
    """Learn points in order."""
    for index in range(len(points)):
        learn(tree, links, rules, points[index], times[index], weights[index])


@compiled(allocates=False)
def _deposit(
    row: Floats, centre: Floats, weight: float, spread: float, time: float, decay: float
) -> None:
    summary.fade(row, time, decay)
    if row[WEIGHT] > 0:
        summary.add(row, centre, weight, spread)
    else:
        row[WEIGHT], row[SPREAD] = weight, spread
        summary.copy(row[CENTRE:], centre)


@compiled(allocates=False)
def _pour(row: Floats, source: Floats, time: float, decay: float) -> None:
    weight = summary.weight_at(source, time, decay)
    _deposit(row, source[CENTRE:], weight, source[SPREAD], time, decay)


@compiled(allocates=False)
def _carry(tree: Floats, links: Integers, node: int, way: int, time: float, decay: float) -> None:
    """Pass the hitchhiker through its own nearest entry, and drop it there if the ways part."""
    hitchhiker = tree[0, _HITCHHIKER]
    slot = summary.nearest(tree[node], 0, links[node, SIZE], hitchhiker[CENTRE:])[0]
    _pour(tree[node, slot], hitchhiker, time, decay)
    if slot != way:
        _pour(tree[node, BUFFER + slot], hitchhiker, time, decay)
        hitchhiker[WEIGHT] = 0


@compiled(allocates=False, inline=True)
def _evict_stale(
    tree: Floats, links: Integers, node: int, kept: int, time: float, decay: float, least: float
) -> int:
    """Forget a node's stale entries, and return the slot that the `kept` one ends up in."""
    for slot in range(links[node, SIZE] - 1, -1, -1):
        entry = tree[node, slot]
        # A tangent to the fading curve clears most entries without an exponential.
        at_least = entry[WEIGHT] * (1 - math.log(2.0) * decay * (time - entry[UPDATED]))
        if at_least < least and summary.weight_at(entry, time, decay) < least:
            _forget(tree, links, node, slot, time, decay)
            kept = slot if kept == links[node, SIZE] else kept
    return kept


@compiled(allocates=False)
def _forget(tree: Floats, links: Integers, node: int, slot: int, time: float, decay: float) -> None:
    entry = tree[node, slot]
    weight = summary.weight_at(entry, time, decay)
    below = node
    while below != links[0, ROOT]:
        ancestor = tree[links[below, PARENT], links[below, PARENT_SLOT]]
        summary.add(ancestor, entry[CENTRE:], -weight, entry[SPREAD])
        below = links[below, PARENT]
    _release(links, int(entry[CHILD]))
    _remove_slot(tree, links, node, slot)


@compiled(allocates=False)
def _resolve_overflow(
    tree: Floats, links: Integers, rules: Settings, leaf: int, time: float
) -> None:
    """Split upwards from a leaf if height and budget allow; else merge its closest entries."""
    top, splits = leaf, 1
    while top != links[0, ROOT] and links[links[top, PARENT], SIZE] == FAN_OUT:
        top, splits = links[top, PARENT], splits + 1
    has_height = top != links[0, ROOT] or links[0, HEIGHT] < rules.max_height
    if has_height and links[0, HEIGHT] + splits <= rules.budget:
        node = leaf
        for _ in range(splits):
            node = _split(tree, links, node, time, rules.decay)
        return
    kept, merged, least = 0, 1, math.inf
    for second in range(1, FAN_OUT + 1):
        first, gap = summary.nearest(tree[leaf], 0, second, tree[leaf, second, CENTRE:])
        if gap < least:
            kept, merged, least = first, second, gap
    _pour(tree[leaf, kept], tree[leaf, merged], time, rules.decay)
    _remove_slot(tree, links, leaf, merged)


@compiled(allocates=False)
def _best_partition(entries: Floats, gaps: Floats) -> int:
    """Return, as a bit mask, the group whose leaving makes the distances within groups least."""
    for second in range(1, FAN_OUT + 1):
        for first in range(second):
            gap = summary.squared_distance(entries[first], entries[second, CENTRE:], math.inf)
            gaps[first, second] = math.sqrt(gap)
    best, least = 1, math.inf
    for mask in range(1, 1 << FAN_OUT):
        within = 0.0
        for second in range(1, FAN_OUT + 1):
            for first in range(second):
                if (mask >> first) & 1 == (mask >> second) & 1:
                    within += gaps[first, second]
        if within < least:
            best, least = mask, within
    return best


@compiled(allocates=False)
def _split(tree: Floats, links: Integers, node: int, time: float, decay: float) -> int:
    """Share an overfull node's entries with a new sibling, and return their parent."""
    leaving = _best_partition(tree[node], tree[0, _GAPS:])
    sibling = _new_node(tree, links)
    for slot in range(FAN_OUT, -1, -1):
        if (leaving >> slot) & 1:
            _copy_slot(tree, node, slot, sibling, _new_slot(tree, links, sibling))
            _remove_slot(tree, links, node, slot)
    if node == links[0, ROOT]:
        links[node, PARENT] = _new_root(tree, links)
        links[node, PARENT_SLOT] = _new_slot(tree, links, links[node, PARENT])
    parent: int = links[node, PARENT]
    old, new = links[node, PARENT_SLOT], _new_slot(tree, links, parent)
    for slot, child in ((old, node), (new, sibling)):
        entry = tree[parent, slot]
        entry[WEIGHT], entry[CHILD] = 0, child
        for below in range(links[child, SIZE]):
            _pour(entry, tree[child, below], time, decay)
    # The entry's buffer is empty: the descent that caused this split has just taken it along.
    return parent


@compiled(allocates=False)
def _new_root(tree: Floats, links: Integers) -> int:
    root = _new_node(tree, links)
    links[0, ROOT] = root
    links[0, HEIGHT] += 1
    return root


@compiled(allocates=False)
def _new_node(tree: Floats, links: Integers) -> int:
    node: int = links[0, FREE]
    if node:
        # A forgotten subtree is taken apart one node at a time, which keeps each step short.
        links[0, FREE] = links[node, PARENT]
        for slot in range(links[node, SIZE]):
            _release(links, int(tree[node, slot, CHILD]))
    else:
        links[0, USED] += 1
        node = links[0, USED]
    links[node, SIZE] = 0
    return node


@compiled(allocates=False, inline=True)
def _release(links: Integers, node: int) -> None:
    if node:
        links[node, PARENT] = links[0, FREE]
        links[0, FREE] = node


@compiled(allocates=False, inline=True)
def _new_slot(tree: Floats, links: Integers, node: int) -> int:
    slot: int = links[node, SIZE]
    links[node, SIZE] += 1
    tree[node, BUFFER + slot, WEIGHT] = 0
    return slot


@compiled(allocates=False)
def _copy_slot(tree: Floats, node: int, slot: int, to_node: int, to_slot: int) -> None:
    summary.copy(tree[to_node, to_slot], tree[node, slot])
    if tree[node, slot, CHILD]:
        summary.copy(tree[to_node, BUFFER + to_slot], tree[node, BUFFER + slot])


@compiled(allocates=False, inline=True)
def _remove_slot(tree: Floats, links: Integers, node: int, slot: int) -> None:
    links[node, SIZE] -= 1
    if slot != links[node, SIZE]:
        _copy_slot(tree, node, links[node, SIZE], node, slot)


def micro_clusters(tree: Floats, links: Integers, time: float, decay: float) -> Floats:
    """Return the leaves' entries and whatever waits in buffers, faded to `time`."""
    nodes = links[0, ROOT : ROOT + 1]
    parts = []
    for depth in range(1, links[0, HEIGHT] + 1):
        owners, slots = np.nonzero(np.arange(FAN_OUT) < links[nodes, SIZE, None])
        owners = nodes[owners]
        is_leaf = depth == links[0, HEIGHT]
        rows = slots if is_leaf else BUFFER + slots
        filled = tree[owners, rows, WEIGHT] > 0
        parts.append(tree[owners[filled], rows[filled]])
        nodes = tree[owners, slots, CHILD].astype(np.int64)
    table = np.concatenate(parts)
    summary.fade_all(table, time, decay)
    return table
