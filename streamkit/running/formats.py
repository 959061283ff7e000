"""Columns and records as the lines of CSV or of JSON Lines."""

import csv
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamkit.files.cells import Array
from streamkit.output import spreadsheet


class Csv:
    missing: ClassVar[str] = ""
    flags: ClassVar[tuple[str, str]] = ("0", "1")
    special: ClassVar[str] = f"{spreadsheet.FORMULA}|{spreadsheet.NEEDS_QUOTES}"

    def header(self, names: Sequence[str]) -> bytes:
        return f"{','.join(map(self.cell, names))}\n".encode()

    def fields_of(self, first_line: str) -> list[str]:
        """The fields of a file that begins with this line."""
        return [
            name.removeprefix("'") if spreadsheet.as_text(name[1:]) == name else name
            for name in next(csv.reader([first_line]), [])
        ]

    def joints(self, names: Sequence[str]) -> list[str]:
        """What stands before each cell of a line, and after the last."""
        return ["", *[","] * (len(names) - 1), "\n"]

    def cell(self, value: Any) -> str:
        """A tuple holds ids, a list names or values, and a dict a point."""
        if isinstance(value, tuple):
            return " ".join(map(str, value))
        if isinstance(value, dict):
            value = [f"{name}={number}" for name, number in value.items()]
        parts = value if isinstance(value, list) else [value]
        return spreadsheet.csv_cell(*("" if part is None else str(part) for part in parts))

    def plain(self, texts: Array) -> Array:
        """`cell` for texts with nothing `special`."""
        return texts

    def table(self, names: Sequence[str], columns: Mapping[str, Array]) -> bytes:
        """The lines of columns that `texts` has made. A field with no column is missing."""
        *before, end = self.joints(names)
        cells = [columns.get(name, self.missing) for name in names]
        pieces = [piece for pair in zip(before, cells, strict=True) for piece in pair]
        lines = pc.binary_join_element_wise(
            *pieces, end, "", null_handling="replace", null_replacement=self.missing
        )
        whole = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "")
        return bytes(whole[0].as_buffer())

    def records(self, names: Sequence[str], records: Iterable[Mapping[str, Any]]) -> bytes:
        *before, end = self.joints(names)
        cells = ([self.cell(_known(record.get(name))) for name in names] for record in records)
        return "".join(
            "".join(map(str.__add__, before, each, strict=True)) + end for each in cells
        ).encode()

    def texts(self, cells: Array) -> Array:
        """Each cell as it is written, or null."""
        if pa.types.is_boolean(cells.type):
            return pc.if_else(cells, self.flags[1], self.flags[0])
        if pa.types.is_floating(cells.type):
            cells = pc.if_else(pc.is_finite(cells), cells, None)
        texts = cells.cast(pa.string())
        if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
            return texts
        special = pc.match_substring_regex(texts, self.special).fill_null(False)
        escaped = pa.array(map(self.cell, texts.filter(special).to_pylist()), pa.string())
        return pc.replace_with_mask(self.plain(texts), special, escaped)

    def choices(self, values: Sequence[Any], codes: np.ndarray[Any, Any]) -> Array:
        """`texts` for a column that has few distinct values."""
        return pa.array(map(self.cell, values), pa.string()).take(codes)


class JsonLines(Csv):
    missing = "null"
    flags = ("false", "true")
    special = r'["\\\x00-\x1f\x7f-\x{9f}\x{2028}\x{2029}]'

    def header(self, names: Sequence[str]) -> bytes:
        return b""

    def fields_of(self, first_line: str) -> list[str]:
        try:
            return list(found) if isinstance(found := json.loads(first_line), dict) else []
        except ValueError, RecursionError:
            return []

    def joints(self, names: Sequence[str]) -> list[str]:
        first, *others = map(self.cell, names)
        return [f"{{{first}: ", *(f", {name}: " for name in others), "}\n"]

    def cell(self, value: Any) -> str:
        return json.dumps(value)

    def plain(self, texts: Array) -> Array:
        return pc.binary_join_element_wise('"', texts, '"', "")


def _known(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_known, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


FORMATS = {"csv": Csv(), "jsonl": JsonLines()}
