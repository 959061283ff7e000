"""One encoder for two parts of a stream that were encoded apart."""

import copy

import numpy as np

from streamkit.errors import ParameterError
from streamkit.preprocessing.column import Column
from streamkit.preprocessing.encoder import Encoder
from streamkit.preprocessing.report import uses
from streamkit.preprocessing.totals import Totals

_CLASHES = ("numeric", "vector", "nominal", "label", "id")


def merged(first: Encoder, second: Encoder) -> Encoder:
    """Columns and levels are matched by name, and the scale is estimated from both samples."""
    result, our_uses, their_uses = copy.deepcopy(first), uses(first), uses(second)
    schema, scale = result.schema, result.scale
    for name, theirs in second.schema.columns.items():
        ours, our_use, use = schema.columns.get(name), our_uses.get(name, "empty"), their_uses[name]
        _check_alike(name, ours, our_use, theirs, use)
        if ours is None or (our_use not in _CLASHES and (use in _CLASHES or our_use == "empty")):
            ours = schema.add(name, theirs.role, width=theirs.width)
            ours.unit, ours.levels.is_declared = theirs.unit, theirs.levels.is_declared
            result.counters = [counter for counter in result.counters if counter != name]
            result.counters += [name] * (name in second.counters)
    scale.widen(schema.n_slots)
    sampled, totals = second.sampled(), Totals.empty(schema.n_slots)
    rows = np.full((len(sampled), schema.n_slots), np.nan)
    for name, theirs in second.schema.having("number", "nominal").items():
        if (ours := schema.columns[name]).role == theirs.role:
            rows[:, ours.slots] = cells = sampled[:, theirs.slots]
            for mine, other in zip(totals, second.scale.totals, strict=True):
                mine[ours.slots] = other[theirs.slots]
        if ours.role == theirs.role == "nominal":
            codes = np.append(ours.levels.merge(theirs.levels), np.nan)
            rows[:, ours.slots] = codes[np.floor(np.nan_to_num(cells, nan=-1)).astype(np.int64)]
    schema.n_read += second.schema.n_read
    schema.n_skipped += second.schema.n_skipped
    if not first.schema.columns:
        schema.choices = copy.deepcopy(second.schema.choices)
    if not schema.decimal.mark:
        schema.decimal = copy.deepcopy(second.schema.decimal)
    sample = copy.copy(second.sample)
    sample.transform(lambda _: rows)
    result.sample.widen(schema.n_slots)
    result.sample.merge(sample)
    scale.totals = scale.totals.merged(totals)
    scale.method = second.scale.method if scale.method == "none" else scale.method
    result.rescale()
    return result


def _check_alike(name: str, ours: Column | None, our_use: str, theirs: Column, use: str) -> None:
    if ours is None or not {use, our_use} <= {*_CLASHES}:
        return
    if use != our_use and {use, our_use} != {"label", "id"}:
        first, second = f"is {our_use}", use
    elif ours.width != theirs.width:
        first, second = f"has {ours.width:,} dimensions", f"{theirs.width:,}"
    elif None not in (ours.unit, theirs.unit) and ours.unit != theirs.unit:
        first, second = f"has the unit {ours.unit or None!r}", repr(theirs.unit or None)
    else:
        return
    raise ParameterError(
        f"cannot merge: column {name!r} {first} in one model and {second} in the other"
    )
