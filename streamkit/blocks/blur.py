"""Made-up rows that are spread as real ones are, for models that must hold no input row."""

import hashlib
from collections.abc import Iterator

import numpy as np

from streamkit.arrays import Floats, Ints

GROUP = 5
"""A made-up row mixes this many real ones. What so many rows have in common is a summary."""

_BLOCK_ROWS = 512


def secret_generator(rows: Floats) -> np.random.Generator:
    """The same draws for the same rows, which nobody can repeat without them."""
    return np.random.default_rng(list(hashlib.sha256(rows.tobytes()).digest()))


def _blocks(rows: Floats, members: Ints) -> Iterator[Ints]:
    """Close rows together: cut again and again at a gap along the widest feature."""
    if len(members) <= _BLOCK_ROWS:
        yield members
        return
    some = np.sort(rows[members[:: len(members) // 64]], axis=0)
    values = rows[members, (some[-8] - some[7]).argmax()]
    order, quarter = values.argsort(kind="stable"), len(members) // 4
    cut = quarter + 1 + np.diff(values[order[quarter:-quarter]]).argmax()
    for part in np.split(members[order], [cut]):
        yield from _blocks(rows, part)


def groups_of(rows: Floats) -> Ints:
    """For each of one or more rows, the `GROUP` that are about nearest to it, itself included."""
    size = min(GROUP, len(rows))
    groups = np.empty((len(rows), size), np.int64)
    for members in _blocks(rows, np.arange(len(rows))):
        points = rows[members] - np.median(rows[members], axis=0)
        distances = np.einsum("ij,ij->i", points, points) - 2 * points @ points.T
        groups[members] = members[distances.argpartition(size - 1, axis=1)[:, :size]]
    return groups


def blurred(rows: Floats, groups: Ints | None = None) -> Floats:
    """In place of each row, a random point with the mean and the covariance of its group."""
    if len(rows) < 2:
        return rows
    groups = groups_of(rows) if groups is None else groups
    shares = secret_generator(rows).standard_normal(groups.shape)
    shares -= shares.mean(axis=1, keepdims=True)
    shares *= np.sqrt(1 - 1 / groups.shape[1]) / np.linalg.norm(shares, axis=1, keepdims=True)
    # From one member on, so that a value which the whole group has stays exact.
    first, shares = rows[groups[:, 0]], shares + 1 / groups.shape[1]
    others = zip(shares.T[1:, :, np.newaxis], groups.T[1:], strict=True)
    return np.asarray(first + sum(share * (rows[member] - first) for share, member in others))
