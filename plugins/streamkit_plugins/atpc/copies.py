"""Copies of a row that are no further evidence of a group.

The tests take rows to be independent. A file that is read again and again, or a sensor that holds
its value, would make each row a cluster. But where values are rounded, copies show the density.
"""

import math

import numpy as np

from streamkit import Floats, Ints, kernel
from streamkit_plugins.atpc.valley import along

# Copies that make up more than this share of the rows are a group in any case.
_COMMON = 1 / 64
# Rows that are drawn again by chance have counts whose variance equals their mean.
_EVEN_DISPERSION = 2.0
_NEARLY_ALL = 0.95
_SCRAMBLE = 0x5851F42D4C957F2D


@kernel
def _originals(ring: Floats, head: int, count: int) -> Ints:
    """By age, the age of the newest row that lies at the same place along an oblique line."""
    line, places = np.empty(ring.shape[1]), np.empty(count)
    for j in range(len(line)):
        line[j] = math.log(j + math.pi)
    origin = ring[head - 1]
    for age in range(count):
        places[age] = along(ring, head - 1 - age, origin, line)
    # A hash table of ages, at most a quarter full.
    keys, last = places.view(np.int64), (8 << int(math.log2(count + 1))) - 1
    table, originals = np.full(last + 1, -1, dtype=np.int32), np.empty(count, dtype=np.int64)
    for age in range(count):
        slot = ((keys[age] ^ (keys[age] >> 32)) * _SCRAMBLE >> 32) & last
        while table[slot] >= 0 and keys[table[slot]] != keys[age]:
            slot = (slot + 1) & last
        table[slot] = originals[age] = age if table[slot] < 0 else table[slot]
    return originals


@kernel
def weights_by_age(ring: Floats, weights: Floats, head: int, count: int) -> Floats:
    """For the `count` rows before `head`. A mere copy has given its weight to its original."""
    originals, counts = _originals(ring, head, count), np.zeros(count, dtype=np.int64)
    n_distinct, squares = 0, 0
    for original in originals:
        counts[original] += 1
    for age in range(count):
        n_distinct, squares = n_distinct + (counts[age] > 0), squares + counts[age] ** 2
    is_even = squares / count - count / n_distinct <= _EVEN_DISPERSION
    is_replayed = is_even and n_distinct * _COMMON >= 1
    by_age, run_start = np.zeros(count), 0
    for age in range(count):
        run_start = run_start if originals[age] == originals[run_start] else age
        in_run = run_start if age - run_start <= _COMMON * count else age
        by_age[originals[age] if is_replayed else in_run] += weights[head - 1 - age]
    return by_age


def are_distinct(rows: Floats) -> bool:
    """Whether nearly all of the rows differ from each other."""
    n_distinct = np.count_nonzero(_originals(rows, 0, len(rows)) == np.arange(len(rows)))
    return bool(n_distinct > _NEARLY_ALL * len(rows))
