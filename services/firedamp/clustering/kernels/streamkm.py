"""The coreset tree of StreamKM++ (Ackermann et al., 2012).

Each node of the tree owns a range of one permutation of the rows, so a split moves no points.
"""

from __future__ import annotations

import math

import numpy as np

from firedamp.clustering.compiled import compiled
from firedamp.clustering.kernels import kmeans, summary
from firedamp.clustering.kernels.summary import CENTRE, UPDATED, WEIGHT, Floats, Integers

# Columns of a node. Its children are LEFT and LEFT + 1; a leaf has none.
_START, _STOP, _LEFT, _PARENT = range(4)


@compiled
def reduce(table: Floats, size: int, seed: int) -> Floats:
    """Return at most `size` summaries that stand for the table's, which must share one time.

    Each is the summary of one leaf, so the total weight, mean and spread are kept exactly.
    """
    nodes = np.zeros((2 * size, 4), np.int64)
    node_costs = np.zeros(2 * size)
    order = np.empty(len(table), np.int64)
    costs = np.empty(len(table))

    total = 0.0
    for row in range(len(table)):
        order[row], costs[row] = row, table[row, WEIGHT]
        total += costs[row]
    first = table[kmeans.pick(costs, total * kmeans.uniform(seed, 0)), CENTRE:]
    for row in range(len(table)):
        costs[row] *= summary.squared_distance(table[row], first, math.inf)
        node_costs[0] += costs[row]
    nodes[0, _STOP] = len(table)

    used = 1
    while used < 2 * size - 1 and node_costs[0] > 0:
        leaf, target = _descend(nodes, node_costs, node_costs[0] * kmeans.uniform(seed, used))
        start, stop = nodes[leaf, _START], nodes[leaf, _STOP]
        members, member_costs = order[start:stop], costs[start:stop]
        chosen = members[kmeans.pick(member_costs, target)]
        moved, node_costs[used], node_costs[used + 1] = _split(table, members, member_costs, chosen)
        _attach(nodes, node_costs, leaf, used, start + moved)
        used += 2
    coreset = np.zeros((size, table.shape[1]))
    return coreset[: _summarise_leaves(table, order, nodes[:used], coreset)]


@compiled(allocates=False, inline=True)
def _descend(nodes: Integers, node_costs: Floats, target: float) -> tuple[int, float]:
    """Find the leaf in which a running sum of costs passes `target`, and what is left of it."""
    node = 0
    while nodes[node, _LEFT]:
        node = nodes[node, _LEFT]
        if target >= node_costs[node] and node_costs[node + 1] > 0:
            target -= node_costs[node]
            node += 1
    return node, target


@compiled(allocates=False)
def _split(
    table: Floats, members: Integers, costs: Floats, chosen: int
) -> tuple[int, float, float]:
    """Bring to the front the members that are nearer to the new representative.

    Returns their number, their cost, and the cost of the rest.
    """
    centre = table[chosen, CENTRE:]
    moved, moved_cost, kept_cost = 0, 0.0, 0.0
    for place in range(len(members)):
        member, before = members[place], costs[place]
        row = table[member]
        if before == 0:
            continue
        limit = before / row[WEIGHT]
        distance = summary.squared_distance(row, centre, limit)
        if distance < limit:
            members[place], costs[place] = members[moved], costs[moved]
            members[moved], costs[moved] = member, distance * row[WEIGHT]
            moved_cost += costs[moved]
            moved += 1
        else:
            kept_cost += before
    return moved, moved_cost, kept_cost


@compiled(allocates=False, inline=True)
def _attach(nodes: Integers, node_costs: Floats, leaf: int, left: int, middle: int) -> None:
    """Give a leaf its two children, and pass their costs up."""
    nodes[leaf, _LEFT] = left
    nodes[left, _START], nodes[left, _STOP] = nodes[leaf, _START], middle
    nodes[left + 1, _START], nodes[left + 1, _STOP] = middle, nodes[leaf, _STOP]
    nodes[left, _PARENT] = nodes[left + 1, _PARENT] = leaf
    node = left
    while node:
        node = nodes[node, _PARENT]
        node_costs[node] = node_costs[nodes[node, _LEFT]] + node_costs[nodes[node, _LEFT] + 1]


@compiled(allocates=False)
def _summarise_leaves(table: Floats, order: Integers, nodes: Integers, coreset: Floats) -> int:
    count = 0
    for node in range(len(nodes)):
        if nodes[node, _LEFT] == 0 and nodes[node, _STOP] > nodes[node, _START]:
            first = table[order[nodes[node, _START]]]
            summary.start(coreset[count], first[CENTRE:], first[UPDATED], 0.0)
            for place in range(nodes[node, _START], nodes[node, _STOP]):
                summary.merge(coreset[count], table[order[place]])
            count += 1
    return count
