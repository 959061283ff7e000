"""One encoder for two parts of a stream that were encoded apart."""

import copy

import numpy as np

from streamkit.arrays import Floats
from streamkit.errors import ParameterError
from streamkit.files.encoder import Encoder
from streamkit.files.report import use_of
from streamkit.files.schema import MAX_LEVELS

_CLASHES = ("numeric", "vector", "nominal", "label", "id")


def merged(first: Encoder, second: Encoder) -> Encoder:
    """Columns and levels are matched by name, and the scale is estimated from both samples."""
    result = copy.deepcopy(first)
    for name in second.schema.columns:
        _merge_column(result, second, name)
    result.schema.n_read += second.schema.n_read
    result.schema.n_skipped += second.schema.n_skipped
    result.schema.decimal = first.schema.decimal or second.schema.decimal
    if not first.schema.columns:
        result.schema.choices = copy.deepcopy(second.schema.choices)
    result.sample.merge(second.sample, _sample_in_slots(second, result))
    result.scale.enabled |= second.scale.enabled
    for name, factor in second.scale.factors.items():
        result.scale.factors.setdefault(name, factor * first.scale.size / second.scale.size)
    result.rescale(result.sample.rows)
    result.changed()
    return result


def _sample_in_slots(other: Encoder, result: Encoder) -> Floats:
    """The other's sample, with the slots and the codes of the result."""
    rows = np.full((len(other.sample.rows), result.schema.n_slots), np.nan)
    for name in [*other.numeric, *other.nominal] if len(rows) else ():
        ours, theirs = result.schema.columns[name], other.schema.columns[name]
        cells = other.sample.rows[:, theirs.slots].copy()
        if name in other.nominal:
            cells[cells >= 0] = ours.find(theirs.levels)[cells[cells >= 0].astype(np.int64)]
        rows[:, ours.slots] = cells
    return rows


def _merge_column(result: Encoder, other: Encoder, name: str) -> None:
    theirs = other.schema.columns[name]
    use = use_of(other, name, theirs)
    ours = result.schema.columns.get(name)
    our_use = use_of(result, name, ours) if ours else "empty"
    if use != our_use and {use, our_use} <= {*_CLASHES} and {use, our_use} != {"label", "id"}:
        raise ParameterError(
            f"cannot merge: column {name!r} is {our_use} in one model and {use} in the other"
        )
    if ours and use == our_use == "vector" and ours.width != theirs.width:
        raise ParameterError(
            f"cannot merge: column {name!r} has {ours.width:,} dimensions in one model and "
            f"{theirs.width:,} in the other"
        )
    if ours is None or (our_use not in _CLASHES and (use in _CLASHES or our_use == "empty")):
        ours = result.schema.add(name, theirs.role, width=theirs.width)
        result.counters = [counter for counter in result.counters if counter != name]
        result.counters += [name] * (name in other.counters)
    if name in other.numeric and ours.role == "number":
        if result.numeric.setdefault(name, other.numeric[name]) != other.numeric[name]:
            result.numeric[name] = None
    elif use == "nominal":
        ours.levels = list(dict.fromkeys(ours.levels + theirs.levels))[:MAX_LEVELS]
        ours.declared |= theirs.declared
        result.nominal[name] = len(ours.levels)
