"""Tells the user which columns are used, and as what."""

import logging
from collections.abc import Sequence

from streamkit.errors import InputError
from streamkit.files.sources import name_of
from streamkit.preprocessing.column import ROLES
from streamkit.preprocessing.encoder import Encoder
from streamkit.preprocessing.levels import MAX_LEVELS
from streamkit.preprocessing.schema import Schema
from streamkit.terminal import printable

_SHOWN = 50
_CAPPED = f" (only its first {MAX_LEVELS} levels are features)"
_HEADINGS = {
    "numeric": "Numeric",
    "vector": "Vectors",
    "nominal": "Nominal",
    "faint": "Nominal, with little weight, since each level occurs in several groups of rows",
} | ROLES
_SCALINGS = {
    "auto": "each numeric column is divided by its spread",
    "shared": "the numbers seem to share a unit, and are left as they are",
    "minmax": "each numeric column goes from 0 to 1",
    "standard": "each numeric column has mean 0 and variance 1",
    "none": "the values are left as they are",
}


def uses(encoder: Encoder) -> dict[str, str]:
    """Each column's role, with those of numbers told apart."""
    found, numeric = {}, encoder.numeric()
    for name, column in encoder.schema.columns.items():
        found[name] = column.role
        if column.role == "number":
            use = "identifier" if name in encoder.counters else "empty"
            found[name] = "vector" if column.width else "numeric" if name in numeric else use
    return found


def describe(encoder: Encoder, told: dict[str, str]) -> list[str]:
    """A line for each use that columns have taken on since they were last `told`."""
    groups: dict[str, list[str]] = {use: [] for use in _HEADINGS}
    for name, use in uses(encoder).items():
        column, use = encoder.schema.columns[name], "faint" if name in encoder.scale.faint else use
        note = _CAPPED * (column.role == "nominal" and len(column.levels.names) >= MAX_LEVELS)
        note += f" ({column.width:,} dimensions)" * (use == "vector")
        if told.get(f"column {name}") != use + note:
            told[f"column {name}"] = use + note
            groups[use].append(name + note)
    lines = [f"{_HEADINGS[use]}: {listing(names)}" for use, names in groups.items() if names]
    method = encoder.scale.method
    scaling = f"Scaling: {method}; {_SCALINGS['shared' if encoder.scale.is_shared else method]}"
    if told.get("scaling") != scaling and encoder.layout.names:
        told["scaling"] = scaling
        lines.append(scaling)
    return lines


def listing(names: Sequence[str]) -> str:
    more = f" and {len(names) - _SHOWN:,} more" * (len(names) > _SHOWN)
    return ", ".join(map(printable, names[:_SHOWN])) + more


def announce(encoder: Encoder, told: dict[str, str]) -> None:
    for line in describe(encoder, told):
        logging.getLogger("streamkit").info(line)


def check_usable(encoder: Encoder, source: str) -> None:
    """Refuse an input that has given no feature."""
    source = name_of(source)
    if encoder.schema.n_read == encoder.schema.n_skipped:
        raise InputError(f"{source} has no {'good ' * bool(encoder.schema.n_read)}rows")
    if not encoder.layout.names:
        told = ". ".join(describe(encoder, {}))
        raise InputError(f"{source} has no numeric or nominal column to learn from. {told}")


def count_skipped(schema: Schema) -> None:
    if count := schema.n_skipped:
        logging.getLogger("streamkit").info(f"Skipped {count:,} bad row{'s' * (count > 1)}.")
