"""The commands' handling of columns, as a step of a river pipeline."""

import math
from collections.abc import Hashable, Mapping
from operator import gt, lt
from typing import Any

import numpy as np
from river import base

from streamkit.errors import InputError
from streamkit.files.cells import Cells, Origin, numbered
from streamkit.files.tables import array_of, from_table, table_of
from streamkit.preprocessing import options, records
from streamkit.preprocessing.levels import OTHER
from streamkit.preprocessing.report import describe
from streamkit.preprocessing.sample import SAMPLE_ROWS
from streamkit.rows.frames import table_like
from streamkit.rows.scaled import ScaledRow
from streamkit.state.parameters import Configurable

_DICTS = Origin("x", live=True, counts="row", open_ended=True)
_FRAMES = Origin("X", open_ended=True)


class Preprocessor(Configurable, base.Transformer):
    """Turns mixed columns into scaled features, as every command does with a file.

    Dates, identifiers, free text and labels are left out. Each level of a nominal column becomes a
    feature, and numbers in different units are brought to one scale. A gap stays unknown.

    Examples
    --------
    >>> step = Preprocessor(scale="minmax")
    >>> for volts, site in (("220 V", "north"), ("240 V", "north")):
    ...     step.learn_one({"when": "2024-05-01 12:00", "volts": volts, "site": site})
    >>> step.transform_one({"when": "2024-05-02 08:00", "volts": "235 V", "site": "north"})
    {'site=north': 1.0, 'volts': 0.75}
    """

    label: options.Label = None
    id: options.Id = None
    columns: options.Wanted = None
    ignore: options.Ignored = None
    scale: options.Scaling = "auto"
    decimal: options.Decimal = "auto"

    def __post_init__(self) -> None:
        self._encoder = options.new_encoder(self.settings)
        self._waiting: list[tuple[float, ...]] = []
        """Rows that hold nothing new. They change no feature until the next review."""
        self._note_what_is_usual()

    def describe(self) -> list[str]:
        """How it uses each column, and which scaling it applies."""
        return describe(self._encoder, {})

    def learn_one(self, x: Mapping[Any, Any]) -> None:
        if usual := self._usual.read(x):
            cells: tuple[float, ...] | None = usual[0]
        else:
            cells = self._cells_of(x := self._flat(x))
        if cells is None or (self._lows and self._is_beyond_bounds(cells)):
            columns = {name: array_of([_known(value)]) for name, value in x.items()}
            self._learn(numbered(_DICTS, columns, self._n_read + 1, 1))
        elif cells:
            self._waiting.append(cells)
            if len(self._waiting) >= self._room:
                self._learn(None)

    def learn_many(self, X: Any) -> None:
        self._learn(from_table(table_of(X), _FRAMES, 0))

    def transform_one(self, x: Mapping[Any, Any]) -> dict[Hashable, float]:
        if usual := self._usual.read(x):
            row = ScaledRow(usual[1])
        else:
            cells = records.cells_of(self._flat(x), self._encoder)
            row = ScaledRow(records.features_of(cells, self._encoder))
        row.units = self._units
        return row

    def transform_many(self, X: Any) -> Any:
        layout, cells = self._encoder.layout, from_table(table_of(X), _FRAMES, 0)
        rows = self._encoder.schema.peek(cells)
        return table_like(X, layout.for_learners(rows.values, asking=True).points, layout.names)

    @property
    def _n_read(self) -> int:
        return self._encoder.schema.n_read + len(self._waiting)

    def _is_beyond_bounds(self, cells: tuple[float, ...]) -> bool:
        return any(map(lt, cells, self._lows, strict=False)) or any(
            map(gt, cells, self._highs, strict=False)
        )

    def _flat(self, x: Mapping[Any, Any]) -> Mapping[str, Any]:
        is_flat = type(x) is dict and x.keys() <= self._settled
        return x if is_flat else records.flat(x, self._encoder.schema)

    def _cells_of(self, x: Mapping[str, Any]) -> tuple[float, ...] | None:
        """None if the row has a column that is not settled, and empty if it has none in use."""
        if not x.keys() <= self._settled:
            return None
        cells = records.cells_of(x, self._encoder)
        return tuple(cells.get(slot, math.nan) for slot in self._usual.slots if cells)

    def _learn(self, cells: Cells | None) -> None:
        encoder, schema = self._encoder, self._encoder.schema
        values = np.full((len(self._waiting), schema.n_slots), np.nan)
        if self._waiting:
            values[:, self._usual.slots] = self._waiting
        schema.n_read, self._waiting = self._n_read, []
        for column in schema.having("nominal").values():
            column.levels.n_cells += len(values)
        try:
            encoder.learn(values)
            for rows in schema.read(cells, skip=False) if cells else ():
                encoder.learn(rows.values)
        except InputError as error:
            raise InputError(str(error).partition(" Mend it")[0]) from None
        finally:
            self._note_what_is_usual()

    def _note_what_is_usual(self) -> None:
        encoder, scale = self._encoder, self._encoder.scale
        schema, used = encoder.schema, encoder.layout.slots
        unread = schema.columns.keys() - schema.having("number", "text", "empty").keys()
        self._settled = unread | used.keys()
        if encoder.sample.n_seen > SAMPLE_ROWS:  # From there on a counter stays one.
            self._settled |= {*encoder.counters}
        self._room, self._units = encoder.rows_until_review(), encoder.layout.units
        self._usual = records.UsualRows(encoder, self._settled)
        bounds = {each.slot: (OTHER + 1.0, math.inf) for each in schema.having("nominal").values()}
        bounds |= {
            slot: (float(scale.floors[slot]), float(scale.ceilings[slot]))
            for slot in encoder.layout.numeric_slots
            if scale.floors[slot] > -math.inf
        }
        ends = [bounds.get(slot, (-math.inf, math.inf)) for slot in self._usual.slots if bounds]
        self._lows, self._highs = [low for low, _ in ends], [high for _, high in ends]


def _known(value: Any) -> Any:
    return None if isinstance(value, float) and math.isnan(value) else value
