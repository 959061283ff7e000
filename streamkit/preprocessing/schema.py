"""From cells to numbers: each column's role, and the rows that are bad."""

import copy
import dataclasses
import logging
from collections.abc import Iterator, Sequence
from typing import Annotated

import numpy as np
import pyarrow as pa

from streamkit.arrays import Bools, Floats, Ints
from streamkit.errors import InputError
from streamkit.files import values, vectors
from streamkit.files.cells import Array, Cells, Hints, check_count
from streamkit.files.lines import WRONG_ENCODING
from streamkit.preprocessing import voting
from streamkit.preprocessing.choices import Choices, chosen_role, resolve, usual_label
from streamkit.preprocessing.clock import Clock
from streamkit.preprocessing.column import Column
from streamkit.preprocessing.decimal_mark import DecimalMark
from streamkit.preprocessing.levels import Distinct
from streamkit.rows.times import LATEST
from streamkit.rows.values import LARGEST_VALUE
from streamkit.state.parameters import Count, Range
from streamkit.state.state import State
from streamkit.terminal import printable

_NAMED_SKIPS = 5
_MOST_SLOTS = 1_000_000

_logger = logging.getLogger("streamkit")


@dataclasses.dataclass(frozen=True)
class ParsedRows:
    """The good rows among some cells, with a number or a level's code in each column's slot."""

    values: Floats
    cells: Cells
    kept: Ints
    n_before: int

    def column(self, name: str) -> Array:
        cells = self.cells.columns.get(name, pa.nulls(len(self.cells), pa.string())).take(self.kept)
        return values.as_text(cells) if vectors.is_vector_type(cells.type) else cells


class Schema(State):
    """What is known of a stream's columns. It depends on the rows, never on how they were cut."""

    state_version = 2
    clock: Clock | None = None
    """Times are read only for those who ask, by setting this."""

    class Form:
        choices: dict[str, list[str]]
        decimal: DecimalMark
        columns: dict[str, Column]
        n_slots: Annotated[int, Range(0, _MOST_SLOTS)]
        n_read: Count
        n_skipped: Count
        clock: Clock | None

        @staticmethod
        def each_slot_has_one_column(schema: Schema) -> bool:
            # A column that changes its kind moves to new slots, and leaves a gap.
            spans = sorted((each.slot, each.slots.stop) for each in schema.columns.values())
            edges = [0, *(edge for span in spans for edge in span)]
            return edges == sorted(edges) and edges[-1] == schema.n_slots

    def __init__(self, choices: Choices, decimal: str | None = None) -> None:
        self.choices = choices
        self.decimal = DecimalMark(decimal)
        self.columns: dict[str, Column] = {}
        self.n_slots = self.n_read = self.n_skipped = 0

    def chosen(self, key: str) -> str | None:
        """The name of the `label`, `id`, `by` or `time` column."""
        return next(iter(self.choices.get(key, [])), None)

    def is_wanted(self, name: str) -> bool:
        """Whether the user asked for this column as a feature."""
        return name in self.choices.get("columns", [])

    def having(self, *roles: str) -> dict[str, Column]:
        return {name: column for name, column in self.columns.items() if column.role in roles}

    @property
    def hints(self) -> Hints:
        named = [name for names in self.choices.values() for name in names]
        widths = {name: column.width for name, column in self.columns.items() if column.width}
        return Hints(named, set(self.columns), widths)

    def add(self, name: str, role: str, levels: Sequence[str] = (), width: int = 0) -> Column:
        self.columns[name] = column = Column(self.n_slots, role, levels, width)
        self.n_slots = column.slots.stop
        return column

    def begin(self, cells: Cells) -> None:
        """Take up a further input, of which these are the first rows or the heading."""
        origin = cells.origin
        self.decimal.begin(origin)
        self.decimal.settle(self._cells_of(cells, "number"), origin.delimiter)
        if origin.headerless and not self.columns:
            is_settled = "label" in self.choices or origin.label
            hint = "" if is_settled else " All may be learned; if one holds labels, give --label."
            count = len(cells.columns)
            _logger.info(f"{origin.name} has no header: its columns are c1 to c{count}.{hint}")
        if self.n_read and self.columns and cells.columns:
            if self.columns.keys().isdisjoint(cells.columns):
                raise InputError(f"{origin.name} has none of the columns of the rows before it")
            lacking = [name for name in self.columns if name not in cells.columns]
            if lacking and not origin.open_ended:
                _logger.info(f"{origin.name} lacks {printable(', '.join(lacking)):.200}.")

    def read(self, cells: Cells, skip: bool, learn: bool = True) -> Iterator[ParsedRows]:
        """The good rows. Without `skip`, the first bad one raises after those before it."""
        if learn:
            self._admit(cells)
        texts = self._cells_of(cells, "text", "nominal")
        texts |= self._assign_roles(cells) if learn else {}
        matrix, stop, problem = self._numbers(cells, learn)
        bad = (np.abs(matrix) > LARGEST_VALUE).any(axis=0) | np.isin(cells.lines, [*cells.faults])
        if bad[:stop].any() and not skip:
            problem = self._fault(cells, matrix, stop := int(bad.argmax())) + "."
            # In another encoding the row is sound, so skipping it would lose good data.
            if WRONG_ENCODING not in problem:
                problem += " Mend it, or see --on-error skip and --ignore."
        kept = np.flatnonzero(~bad[:stop])
        found = {
            name: self.columns[name].levels.distinct(each.take(kept))
            for name, each in texts.items()
        }
        turnings = self._turnings(found, kept) if learn else []
        stop, turned = min(turnings, default=(stop, None))
        yield self._rows(cells, matrix, found, bad[:stop], learn)
        if turned is not None:
            self._turn_numeric(turned, skip)
            yield from self.read(cells[stop:], skip, learn)
        elif problem:
            raise InputError(problem)

    def peek(self, cells: Cells) -> ParsedRows:
        """Rows that are only asked about, and change nothing."""
        reader = copy.copy(self)
        reader.decimal, reader.clock = copy.deepcopy((self.decimal, self.clock))
        (rows,) = reader.read(cells, skip=False, learn=False)
        return rows

    def is_sound(self, cells: Cells) -> bool:
        """Whether no row is bad."""
        try:
            return bool(list(copy.deepcopy(self).read(cells, skip=False)))
        except InputError:
            return False

    def _cells_of(self, cells: Cells, *roles: str) -> dict[str, Array]:
        wanted = self.having(*roles)
        return {name: column for name, column in cells.columns.items() if name in wanted}

    def _numbers(self, cells: Cells, learn: bool) -> tuple[Floats, int, str]:
        """A row for each slot, infinite where a cell is no number; how far it holds, and why."""
        matrix, scalars = np.full((self.n_slots, len(cells)), np.nan), {}
        for name, text in self._cells_of(cells, "number").items():
            if (column := self.columns[name]).width:
                matrix[column.slots] = vectors.to_matrix(text, column.width).T
            else:
                scalars[name] = text
        doubt = self.decimal.settle(scalars, cells.origin.delimiter)
        mark = self.decimal.mark or "."
        for name, text in list(scalars.items()):
            if (column := self.columns[name]).unit is None and learn:
                voters = voting.voters(text, cells.origin)[1]
                column.unit = voting.unit_of(voters) if voters else None
            # A saved model takes the number 50 for what its file had as 50%.
            if column.unit != "" and (learn or text.type == pa.string()):
                matrix[column.slot] = values.to_numbers(scalars.pop(name), mark, column.unit)
        read = values.map_columns(values.to_numbers, list(scalars.values()), mark)
        for name, numbers in zip(scalars, read, strict=True):
            matrix[self.columns[name].slot] = numbers
        self._add_times(cells, matrix)
        if doubt is None:
            return matrix, len(cells), ""
        advice = "leaves the decimal mark in doubt; give --decimal point or --decimal comma"
        return matrix, doubt.row, f"{_cell(cells, doubt.column, doubt.row)} {advice}"

    def _add_times(self, cells: Cells, matrix: Floats) -> None:
        """The time is the chosen column, or else the first with dates. It has a slot to spare."""
        if (clock := self.clock) is None:
            return
        dates = (
            name
            for name, each in self._cells_of(cells, "date", "id").items()
            if self.columns[name].role == "date"
            or any(map(values.is_date, values.first_values(each, 1)[1]))
        )
        clock.column = self.chosen("time") or clock.column or next(dates, None)
        if clock.column in cells.columns.keys() & self.columns.keys():
            seconds = clock.seconds(cells.columns[clock.column])
            is_bad = np.abs(seconds) > LATEST
            seconds = np.where(is_bad, np.inf if self.chosen("time") else np.nan, seconds)
            matrix[self.columns[clock.column].slot] = seconds

    def _turnings(self, texts: dict[str, Distinct], kept: Ints) -> Iterator[tuple[int, str]]:
        """The rows from which columns of text turn out to hold numbers."""
        for name, distinct in texts.items():
            cell = None if self.is_wanted(name) else self.columns[name].turning_cell(distinct)
            if cell is not None:
                yield int(kept[cell]), name

    def _turn_numeric(self, name: str, skip: bool) -> None:
        column = self.columns[name]
        first = next((level for level in column.levels.names if level), "its first value")
        fault = f"{column.first_place}, column {name!r}: {first!r:.60} is not a number"
        if not skip:
            raise InputError(
                f"{fault}, as most values after it are. Mend it, or see --on-error skip, --ignore "
                "and --columns."
            )
        _logger.info(f"{fault}; most later values are, and the column is numeric from there on.")
        self.add(name, "number")

    def _rows(
        self, cells: Cells, matrix: Floats, texts: dict[str, Distinct], bad: Bools, learn: bool
    ) -> ParsedRows:
        for row in np.flatnonzero(bad)[: max(0, _NAMED_SKIPS - self.n_skipped)]:
            _logger.info(f"Skipped {self._fault(cells, matrix, row)}.")
        kept, n_before = np.flatnonzero(~bad), self.n_read
        total = self.n_skipped + len(bad) - len(kept)
        if (
            cells.origin.live
            and total.bit_length() > max(self.n_skipped, _NAMED_SKIPS).bit_length()
        ):
            _logger.info(f"Skipped {total:,} bad rows so far.")
        matrix = matrix[:, kept] if len(kept) < len(cells) else matrix
        for name, distinct in texts.items():
            column = self.columns[name]
            matrix[column.slot] = column.levels.codes(distinct.first(len(kept)), learn)
        self.n_read += len(bad)
        self.n_skipped += len(bad) - len(kept)
        return ParsedRows(
            matrix.T, cells[: len(bad)] if len(bad) < len(cells) else cells, kept, n_before
        )

    def _admit(self, cells: Cells) -> None:
        """Give each new column a slot, and the role that the user or the format names."""
        names, origin = list(cells.columns), cells.origin
        if names and not self.columns:
            self.choices = resolve(self.choices, names, origin)
            if "label" not in self.choices and (label := usual_label(self.choices, names, origin)):
                self.choices["label"] = label
        for name in names:
            if name not in self.columns:
                role = chosen_role(self.choices, name) or origin.roles.get(name, "empty")
                if role == "free text" and self.is_wanted(name):
                    role = "text"
                # A declared number may yet turn out to be an identifier.
                is_open = role == "number" or (role == "identifier" and self.is_wanted(name))
                levels = origin.levels.get(name, ()) if role == "text" else ()
                self.add(name, "nominal" if levels else "empty" if is_open else role, levels)

    def _assign_roles(self, cells: Cells) -> dict[str, Array]:
        """Judge the columns that get their first value, and return those that are text."""
        texts, count = {}, voting.n_voters(cells.origin)
        waiting = self._cells_of(cells, "empty")
        waiting = {name: each for name, each in waiting.items() if each.null_count < len(each)}
        scalars = {name: each for name, each in waiting.items() if not each.type.num_fields}
        for name in voting.plainly_numeric(scalars, count):
            self.columns[name].role, self.columns[name].unit = "number", ""
            del waiting[name]
        for name, text in waiting.items():
            if width := vectors.width_of(text, count):
                check_count(width, f"{cells.origin.name}, column {name!r}")
                self.add(name, "number", width=width)
            if width or name not in scalars:
                continue
            column, (rows, voters) = self.columns[name], voting.voters(text, cells.origin)
            if voters:
                role = voting.role_of(name, voters, self.is_wanted(name))
                is_declared = cells.origin.roles.get(name) == "number"
                column.role = "number" if is_declared and role == "text" else role
            if column.role == "label":
                self._take_as_label(name, cells)
            if column.role == "text":
                # A leading "none" was unknown in the blocks before, so it is in this one.
                texts[name] = pa.concat_arrays([pa.nulls(rows[0], text.type), text[rows[0] :]])
                column.first_place = cells.origin.place(cells.lines[rows[0]])
        return texts

    def _take_as_label(self, name: str, cells: Cells) -> None:
        """Verdicts are never learned, unless the user has said that there is no label."""
        if self.choices.get("label") == []:
            column, voters = self.columns[name], voting.voters(cells.columns[name], cells.origin)[1]
            column.role = voting.role_of(name, voters, chosen=True)
        elif "label" in self.choices or self.n_read:
            self.columns[name].role = "verdict"
        else:
            self.choices["label"] = [name]

    def _fault(self, cells: Cells, matrix: Floats, row: int) -> str:
        place = cells.origin.place(line := int(cells.lines[row]))
        if line in cells.faults:
            return f"{place}: {cells.faults[line]}"
        slot = int((np.abs(matrix[:, row]) > LARGEST_VALUE).argmax())
        name = next(name for name, c in self.columns.items() if c.slot <= slot < c.slots.stop)
        column, cell = self.columns[name], cells.columns[name][row].as_py()
        if name == self.chosen("time"):
            return f"{_cell(cells, name, row)} is not a time"
        if column.width:
            return f"{place}, column {name!r}: {vectors.fault_of(cell, column.width)}"
        return f"{_cell(cells, name, row)} {column.fault_of(str(cell), self.decimal.mark or '.')}"


def _cell(cells: Cells, name: str, row: int) -> str:
    text = str(cells.columns[name][row].as_py())
    return f"{cells.origin.place(int(cells.lines[row]))}, column {name!r}: {text!r:.60}"
