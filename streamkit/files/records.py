"""One row as a dict, such as `json.loads` and `csv.DictReader` give, read as in a file."""

import math
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from streamkit.errors import InputError
from streamkit.files import values, vectors
from streamkit.files.encoder import Encoder
from streamkit.files.json_lines import flattened
from streamkit.files.report import listing
from streamkit.files.schema import Column
from streamkit.rows.values import LARGEST_VALUE, to_float


def features_of(x: Mapping[str, Any], encoder: Encoder) -> dict[Hashable, float]:
    """The known features of the row. A blank row has none, as in `Layout.for_learners`."""
    if not hasattr(x, "get"):
        raise InputError(f"x must be a dict of columns; got {type(x).__name__}")
    layout, schema = encoder.layout, encoder.schema
    if not all(map(x.__contains__, layout.slots)):
        flat = dict(flattened(dict(x), lambda name, _: name in schema.widths))
        x = {name.strip("\ufeff \t"): value for name, value in flat.items()} | flat
        if x.keys().isdisjoint(
            needed := layout.numeric if layout.needs_numbers else [*layout.slots]
        ):
            raise InputError(f"the row has none of the columns {listing(needed)}")
    cells: dict[int, float] = {}
    for name in layout.numeric:
        if (column := schema.columns[name]).width:
            cells.update(enumerate(_vector_of(x.get(name), name, column.width), column.slot))
        else:
            cells[column.slot] = _number_of(x.get(name), name, schema.decimal)
    if layout.needs_numbers and all(map(math.isnan, cells.values())):
        return {}
    for name in encoder.nominal:
        cells[schema.columns[name].slot] = _code_of(x.get(name), schema.columns[name])
    return {
        name: factor * (cell if code is None else cell == code)
        for name, _, slot, factor, code in layout.features.values()
        if not math.isnan(cell := cells[slot])
    }


def _vector_of(value: Any, name: str, width: int) -> list[float]:
    numbers = vectors.to_vector(value)
    if len(numbers) not in (0, width) or (np.abs(numbers) > LARGEST_VALUE).any():
        raise InputError(f"column {name!r}: {vectors.fault_of(value, width)}")
    return numbers.tolist() or [math.nan] * width


def _number_of(value: Any, name: str, decimal: str | None) -> float:
    if not isinstance(value, str):
        return to_float(value, name)
    if value.strip() in values.NO_NUMBER:
        return math.nan
    number = values.to_number(value, decimal or ".") if decimal or "," not in value else None
    if number is None:
        mark = f" with the model's decimal mark {decimal or '.'!r}" * bool(values.marks_of(value))
        raise InputError(f"column {name!r}: {value!r:.60} is not a number{mark}")
    return to_float(number, name)


def _code_of(value: Any, column: Column) -> float:
    is_unknown = value is None or (isinstance(value, float) and math.isnan(value))
    text = "" if is_unknown else str(value).strip()
    return math.nan if text in column.unknown else float(column.find([text])[0])
