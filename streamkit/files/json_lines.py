"""JSON Lines. pyarrow reads a block of flat, regular objects, and the json module any other."""

import collections
import dataclasses
import itertools
import json
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from streamkit.errors import InputError
from streamkit.files.cells import (
    Array,
    Cells,
    Hints,
    Origin,
    arrays_of,
    check_count,
    most_rows,
    numbered,
)
from streamkit.files.lines import UNDECODED, WRONG_ENCODING, Lines
from streamkit.files.tables import array_of
from streamkit.files.values import NO_NUMBER, is_number
from streamkit.files.vectors import LONG
from streamkit.rows.columns import MAX_FEATURES

MAX_DEPTH = 20

Types = dict[str, pa.DataType]
"""The latest type of each key so far."""


class _Lists:
    """Which keys hold vectors. Any other list gives a column for each item."""

    def __init__(self, hints: Hints) -> None:
        self.unnamed = hints.unnamed
        self._columns = set(hints.columns)
        self._short = {name[:-2] for name in hints.columns if name.endswith(".0")}
        self.widths = {name: 1 for name in hints.named if name not in self._short}
        self.widths |= hints.widths

    def is_vector(self, key: str, items: list[Any]) -> bool:
        # A model of release 0.1 has a column for each item of a long list too.
        if items and key not in self.widths and f"{key}.{LONG - 1}" not in self._columns:
            first = next((item for item in items if item not in (None, *NO_NUMBER)), 0.0)
            if len(items) < LONG or not (isinstance(first, float) or is_number(str(first))):
                self._short.add(key)
            elif key in self._short:
                raise ValueError(
                    f"column {key!r} has a list of {len(items):,} numbers, unlike the rows before"
                )
            else:
                self.widths[key] = len(items)
        return key in self.widths


class ObjectReader:
    """Reads blocks of lines, and keeps what it has seen of their keys."""

    def __init__(self, hints: Hints) -> None:
        self.types: Types = {}
        self._lists = _Lists(hints)

    def read(self, text: str, first: int, count: int, origin: Origin) -> Iterator[Cells]:
        """The rows of `count` lines, the first of which has the number `first`."""
        types, lists = self.types, self._lists
        is_small = count <= most_rows(len(types) + sum(lists.widths.values()))
        if is_small and (columns := _read_regular(text, count, types)):
            yield numbered(origin, columns, first, count)
        else:
            yield from _read_any(text, first, origin, types, lists)


def read_json_lines(lines: Lines, hints: Hints) -> Iterator[Cells]:
    origin = dataclasses.replace(lines.origin, open_ended=True)
    first, reader = lines.number, ObjectReader(hints)
    lines.put_back(first_line := lines.next_line())
    # The first object tells pyarrow what to expect.
    collections.deque(reader.read(first_line, first, 1, origin), maxlen=0)
    while text := lines.next_block(len(reader.types)):
        whole = lines.latest(text)
        for cells in reader.read(text, first, lines.number - first, origin):
            yield cells.written_as(whole)
        first = lines.number


def _read_regular(text: str, count: int, types: Types) -> dict[str, Array] | None:
    """The columns, if each line is an object whose keys and types have been seen before."""
    if not types or text.count("{") != count:
        return None
    try:
        data = text.encode()
        table = pyarrow.json.read_json(
            pa.BufferReader(data),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(data)),
            pyarrow.json.ParseOptions(pa.schema(types), unexpected_field_behavior="error"),
        )
    except ValueError, NotImplementedError:
        return None
    return dict(zip(types, arrays_of(table), strict=True)) if len(table) == count else None


def _read_any(
    text: str, first: int, origin: Origin, types: Types, lists: _Lists
) -> Iterator[Cells]:
    """The rows of any text. Their keys are added to `types`."""
    rows: dict[int, dict[str, Any]] = {}
    faults: dict[int, str] = {}
    known = set(types)
    for number, line in enumerate(text.split("\n"), first):
        if line.strip() and not line.lstrip().startswith(("#", "//", "```")):
            try:
                rows[number] = row = _read_object(line, lists)
                if not row.keys() <= known:
                    check_count(len(known | row.keys()), "with its keys")
                    known.update(row)
            except ValueError as error:
                rows[number], faults[number] = {}, str(error)
    numbers, objects = np.fromiter(rows, np.int64), list(rows.values())
    step = most_rows(len(known) + sum(lists.widths.values()))
    for start in range(0, len(rows), step):
        some = objects[start : start + step]
        keys = dict.fromkeys(itertools.chain(*some))
        columns = {key: array_of([row.get(key) for row in some]) for key in keys}
        types |= {key: column.type for key, column in columns.items()}
        yield Cells(origin, columns, numbers[start : start + step], faults)


def _read_object(line: str, lists: _Lists) -> dict[str, Any]:
    if not line.isascii() and UNDECODED.search(line):
        raise ValueError(WRONG_ENCODING)
    try:
        value = json.loads(line.rstrip().removesuffix(","))
    except json.JSONDecodeError as error:
        raise ValueError(f"this is not JSON: {error.msg} at character {error.colno}") from None
    except RecursionError:
        raise ValueError(f"it is nested more than {MAX_DEPTH} levels deep") from None
    if isinstance(value, list) and len(value) >= LONG:
        value = {lists.unnamed: value}
    if not isinstance(value, dict):
        raise ValueError(f"expected a JSON object; got {line!r:.40}")
    if "[" in line or line.count("{") > 1:
        value = dict(itertools.islice(flattened(value, lists.is_vector), MAX_FEATURES + 1))
    texts = (text for pair in value.items() for text in pair if isinstance(text, str))
    if "\\u" in line and UNDECODED.search("".join(texts)):
        raise ValueError("it has half of a \\u surrogate pair")
    return value


def flattened(
    value: Any, is_vector: Callable[[str, list[Any]], bool], prefix: str = "", depth: int = 1
) -> Iterator[tuple[str, Any]]:
    """Names such as cpu.load for an inner object's values, and cpu.0 for a short list's."""
    if depth > MAX_DEPTH:
        raise InputError(f"it is nested more than {MAX_DEPTH} levels deep")
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        name = f"{prefix}{key}"
        if isinstance(item, dict) or (isinstance(item, list) and not is_vector(name, item)):
            yield from flattened(item, is_vector, f"{name}.", depth + 1)
        else:
            yield name, item
