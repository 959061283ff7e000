"""One row as a dict, such as `json.loads` and `csv.DictReader` give, read as in a file."""

import math
import operator
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from streamkit.errors import InputError
from streamkit.files import values, vectors
from streamkit.files.json_lines import flattened
from streamkit.preprocessing.column import Column
from streamkit.preprocessing.encoder import Encoder
from streamkit.preprocessing.layout import NOVEL_HEIGHT
from streamkit.preprocessing.levels import NOVEL, OTHER
from streamkit.preprocessing.schema import Schema
from streamkit.rows.values import LARGEST_VALUE, to_float

_PLAIN = {float, int}

type Reading = tuple[tuple[float, ...], dict[Hashable, float]]


def flat(x: Mapping[Any, Any], schema: Schema) -> dict[str, Any]:
    """The row with the names that its columns have in a file."""
    if not hasattr(x, "get"):
        raise InputError(f"x must be a dict of columns; got {type(x).__name__}")

    def is_vector(name: str, items: list[Any]) -> bool:
        if name in schema.columns or f"{name}.0" in schema.columns:
            return name in schema.columns
        return len(items) >= vectors.LONG

    pairs = flattened(dict(x), is_vector)
    return {name.strip("\ufeff \t") if name not in schema.columns else name: v for name, v in pairs}


def cells_of(x: Mapping[str, Any], encoder: Encoder) -> dict[int, float]:
    """For each slot of a column that is in use and in the row, its number or code, or NaN."""
    schema, cells = encoder.schema, dict[int, float]()
    for name in encoder.layout.slots:
        if name in x:
            column, value = schema.columns[name], x[name]
            if column.role != "number":
                cells[column.slot] = _code_of(value, column)
            elif column.width:
                cells.update(enumerate(_vector_of(value, name, column.width), column.slot))
            elif type(value) is float and abs(value) <= LARGEST_VALUE:
                cells[column.slot] = value
            else:
                cells[column.slot] = _number_of(value, name, column, schema.decimal.mark)
    return cells


def features_of(cells: Mapping[int, float], encoder: Encoder) -> dict[Hashable, float]:
    """The features of these cells. A blank row has none, as in `Layout.for_learners`."""
    layout, features = encoder.layout, {}
    for name, _, slot, factor, offset, code, _ in layout.features.values():
        if (cell := cells.get(slot)) is not None:
            if code is not None and not math.isnan(cell):
                cell = NOVEL_HEIGHT if cell % 1 == NOVEL else cell == code
            features[name] = cell * factor + offset
    numbers = (cells.get(slot, math.nan) for slot in layout.numeric_slots)
    return {} if layout.needs_numbers and all(map(math.isnan, numbers)) else features


class UsualRows:
    """A shortcut, for one layout, past `cells_of` and `features_of`.

    It serves the rows that have all columns in use, with a finite number in each numeric one,
    and no column but the `settled` ones.
    """

    def __init__(self, encoder: Encoder, settled: set[str]) -> None:
        self._settled = settled
        columns = {name: encoder.schema.columns[name] for name in encoder.layout.slots}
        numbers = {name: each for name, each in columns.items() if each.role == "number"}
        self._nominal = {name: each for name, each in columns.items() if name not in numbers}
        self.slots = [
            slot
            for x in (numbers | self._nominal).values()
            for slot in range(x.slots.start, x.slots.stop)
        ]
        is_plain = bool(numbers) and not any(each.width for each in numbers.values())
        # The first comes twice, since for one name itemgetter gives no tuple.
        self._pick = operator.itemgetter(*numbers, next(iter(numbers))) if is_plain else None
        self._latest: tuple[object, Reading | None] = None, None
        places = {slot: place for place, slot in enumerate(self.slots)}
        self._features = [
            (each.name, places[each.slot], each.factor, each.offset, each.code)
            for each in encoder.layout.features.values()
        ]

    def read(self, x: Mapping[str, Any]) -> Reading | None:
        """The row's cells and features, if it is a usual one."""
        try:
            if x == (latest := self._latest)[0]:  # A pipeline brings each row three times.
                return latest[1]
            if not (self._pick and type(x) is dict and x.keys() <= self._settled):
                return None
            cells = self._pick(x)[:-1]
            if not (_PLAIN.issuperset(map(type, cells)) and math.hypot(*cells) <= LARGEST_VALUE):
                return None
            for name, column in self._nominal.items():
                cells += (_code_of(x[name], column),)
                if cells[-1] % 1:  # Unknown or novel.
                    return None
        except KeyError, OverflowError, ValueError:
            return None
        features = {
            name: (cells[place] if code is None else cells[place] == code) * factor + offset
            for name, place, factor, offset, code in self._features
        }
        self._latest = x.copy(), (reading := (cells, features))
        return reading


def _vector_of(value: Any, name: str, width: int) -> list[float]:
    numbers = vectors.to_vector(value)
    if len(numbers) not in (0, width) or (np.abs(numbers) > LARGEST_VALUE).any():
        raise InputError(f"column {name!r}: {vectors.fault_of(value, width)}")
    return numbers.tolist() or [math.nan] * width


def _number_of(value: Any, name: str, column: Column, mark: str | None) -> float:
    if not isinstance(value, str):
        return to_float(value, name)
    if value.strip() in values.NO_NUMBER:
        return math.nan
    is_readable = mark or "," not in value
    if (
        number := values.to_number(value, mark or ".", column.unit) if is_readable else None
    ) is None:
        about = f" with the model's decimal mark {mark or '.'!r}" * bool(values.marks_of(value))
        about += f" and unit {column.unit!r}" * bool(about and column.unit)
        raise InputError(f"column {name!r}: {value!r:.60} is not a number{about}")
    return to_float(number, name)


def _code_of(value: Any, column: Column) -> float:
    is_unknown = value is None or (isinstance(value, float) and math.isnan(value))
    if (text := "" if is_unknown else str(value).strip()) in column.levels.unknown:
        return math.nan
    code = column.levels.find(text)
    return code + NOVEL * (code == OTHER and column.levels.would_be_novel)
