"""Tells the user which columns are used, and as what."""

import logging
from collections.abc import Sequence

from streamkit.errors import InputError
from streamkit.files.encoder import Encoder
from streamkit.files.schema import MAX_LEVELS, Column, Schema
from streamkit.files.sources import name_of
from streamkit.terminal import printable

_SHOWN = 50
_CAPPED = f" (only its first {MAX_LEVELS} levels are told apart)"
_HEADINGS = {
    "numeric": "Numeric",
    "vector": "Vectors",
    "nominal": "Nominal",
    "faint": "Nominal, but their levels cut across the groups and so part no cluster",
    "label": "Label",
    "id": "Id",
    "date": "Left out as dates or times",
    "identifier": "Left out as row identifiers",
    "free text": "Left out as free text or identifiers",
    "text": "Left out as free text or identifiers, unless their values come to repeat",
    "list": "Left out as lists",
    "empty": "Left out while they are empty",
    "ignored": "Ignored",
}


def use_of(encoder: Encoder, name: str, column: Column) -> str:
    if column.role == "number" and column.width:
        return "vector"
    if column.role == "number":
        used = name in encoder.numeric
        return "identifier" if name in encoder.counters else "numeric" if used else "empty"
    return "nominal" if column.role == "text" and name in encoder.nominal else column.role


def describe(encoder: Encoder, told: dict[str, str]) -> list[str]:
    """A line for each use that columns have taken on since they were last `told`."""
    groups: dict[str, list[str]] = {use: [] for use in _HEADINGS}
    for name, column in encoder.schema.columns.items():
        use = use_of(encoder, name, column)
        use = "faint" if name in encoder.scale.faint else use
        note = _CAPPED * (encoder.nominal.get(name, 0) >= MAX_LEVELS)
        note += f" ({column.width:,} dimensions)" * (use == "vector")
        if told.get(name) != use + note:
            told[name] = use + note
            groups[use].append(name + note)
    return [f"{_HEADINGS[use]}: {listing(names)}" for use, names in groups.items() if names]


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
        uses = ". ".join(describe(encoder, {}))
        raise InputError(f"{source} has no numeric or nominal column to learn from. {uses}")


def count_skipped(schema: Schema) -> None:
    if count := schema.n_skipped:
        logging.getLogger("streamkit").info(f"Skipped {count:,} bad row{'s' * (count > 1)}.")
