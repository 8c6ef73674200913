"""Louvain's method (Blondel et al., 2008), revisiting only the nodes whose neighbours have moved."""

import numpy as np
import scipy.sparse

from coversets.core.collection import members_of
from coversets.core.graph import shuffled
from coversets.runtime.compiled import kernel


def louvain(network: scipy.sparse.csr_array, resolution: float, *, potts: bool = False) -> np.ndarray:
    """A label per node of a symmetric network with no loops, by modularity or by the constant Potts model."""
    starts, others, weights = (
        network.indptr.astype(np.int64),
        network.indices.astype(np.int32),
        network.data.astype(np.float32),
    )
    strengths = network.sum(axis=1, dtype=np.float64)
    masses = np.ones(len(strengths)) if potts else strengths
    penalty = resolution if potts else resolution / (strengths.sum() or 1)
    labels = np.arange(len(masses), dtype=np.int32)
    # The order of visits comes from the weights, so that the order of the input does not steer the search.
    falling = (~strengths.astype(np.float32).view(np.uint32)).astype(np.uint64)  # Bits rise with a positive float.
    order = np.argsort(falling << np.uint64(32) | shuffled(labels)).astype(np.int32)
    while True:
        groups, count = _groups_after_moves(starts, others, weights, masses, penalty, order)
        if count == len(masses):
            return labels
        labels, masses = groups[labels], np.bincount(groups, masses)
        starts, others, weights = _contracted(starts, others, weights, groups, *members_of(groups))
        order = np.arange(count, dtype=np.int32)


@kernel
def _groups_after_moves(
    starts: np.ndarray, others: np.ndarray, weights: np.ndarray, masses: np.ndarray, penalty: float, order: np.ndarray
) -> tuple[np.ndarray, int]:
    """Each node's group, and the count of groups, after moving nodes until none gains.

    Groups are numbered in the order of their first node.
    """
    size = len(masses)
    groups, group_masses = np.arange(size).astype(np.int32), masses.copy()
    pull, touched = np.zeros(size), np.empty(size + 1, np.int32)
    queue, waiting = order.copy(), np.ones(size, np.bool_)
    head, length = 0, size
    while length:
        node = queue[head]
        head, length, waiting[node] = (head + 1 if head + 1 < size else 0), length - 1, False
        count = 0
        for at in range(starts[node], starts[node + 1]):
            group = touched[count] = groups[others[at]]
            count += pull[group] == 0
            pull[group] += weights[at]
        best = own = groups[node]
        group_masses[own] -= masses[node]
        best_gain = pull[own] - penalty * masses[node] * group_masses[own]
        best_gain += 1e-9 * (pull[own] + abs(best_gain))
        for group in touched[:count]:
            gain = pull[group] - penalty * masses[node] * group_masses[group]
            if gain > best_gain:
                best, best_gain = group, gain
            pull[group] = 0
        groups[node] = best
        group_masses[best] += masses[node]
        if best == own:
            continue
        for at in range(starts[node], starts[node + 1]):
            if not waiting[others[at]] and groups[others[at]] != best:
                queue[(head + length) % size], waiting[others[at]] = others[at], True
                length += 1

    numbers, count = np.full(size, -1, np.int32), 0
    for node in order:
        if numbers[groups[node]] < 0:
            numbers[groups[node]] = count
            count += 1
    for node in range(size):
        groups[node] = numbers[groups[node]]
    return groups, count


@kernel
def _contracted(
    starts: np.ndarray, others: np.ndarray, weights: np.ndarray, groups: np.ndarray, member_starts: np.ndarray,
    members: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:  # fmt: skip
    """The network between groups."""
    new_starts, place = np.zeros(len(member_starts), np.int64), np.full(len(member_starts), -1, np.int64)
    new_others, new_weights = np.empty_like(others), np.zeros_like(weights)
    count = 0
    for group in range(len(member_starts) - 1):
        for node in members[member_starts[group] : member_starts[group + 1]]:
            for at in range(starts[node], starts[node + 1]):
                target = groups[others[at]]
                if target != group:
                    if place[target] < new_starts[group]:
                        place[target], new_others[count] = count, target
                        count += 1
                    new_weights[place[target]] += weights[at]
        new_starts[group + 1] = count
    return new_starts, new_others[:count], new_weights[:count]
