"""A row that says how it was scaled, so that the learner after a `Preprocessor` can follow."""

from collections.abc import Hashable

type Units = dict[Hashable, tuple[float, float]]
"""For each feature, a factor and an offset."""


class ScaledRow(dict[Hashable, float]):
    """Each feature is a raw value in these `units`. Rows of one scale share that object."""

    __slots__ = ("units",)
    units: Units


def conversion(before: Units, after: Units) -> Units:
    """For each feature whose unit has changed, what turns its old values into new ones."""
    changes = {}
    for name, (factor, offset) in before.items():
        if (new := after.get(name, (factor, offset))) != (factor, offset):
            ratio = new[0] / factor
            changes[name] = ratio, new[1] - ratio * offset
    return changes
