"""From cells to numbers: each column's role, its levels, and the rows that are bad."""

import dataclasses
import logging
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamkit.arrays import Bools, Floats, Ints
from streamkit.contracts.sketch import State
from streamkit.errors import InputError
from streamkit.files import values, vectors, voting
from streamkit.files.cells import Array, Cells, check_count
from streamkit.files.choices import Choices, chosen_role, resolve, usual_label
from streamkit.files.lines import WRONG_ENCODING
from streamkit.rows.values import LARGEST_VALUE

MAX_LEVELS = 100
OTHER = -1.0
"""The code of a level that came after the cap was reached."""

_SECOND_LOOK = 16
_NAMED_SKIPS = 5


class Column(State):
    """`number` and `text` columns may become features, and an `empty` one awaits a value."""

    width = 0
    """How many dimensions it has, if it is a `number` column of vectors."""

    def __init__(self, slot: int, role: str, levels: Sequence[str] = ()) -> None:
        self.slot = slot
        """Its place in `Rows.values`."""
        self.role = role
        self.levels = list(dict.fromkeys(map(values.to_level, levels)))[:MAX_LEVELS]
        self.declared = bool(levels)
        self.first_place = ""
        """On a pipe, where the one value stood that made it a text column."""

    @property
    def slots(self) -> slice:
        return slice(self.slot, self.slot + max(1, self.width))

    @property
    def unknown(self) -> tuple[str, ...]:
        """The texts that are no level. Where levels are declared, NA may be one."""
        return ("", "?") if self.declared else values.NO_TEXT

    def codes(self, cells: Array, learn: bool) -> Floats:
        """The index of each cell's level."""
        text = values.to_text(cells, self.unknown).dictionary_encode()
        seen = text.dictionary.to_pylist()
        if learn:
            self._add_levels(seen)
        codes = np.append(self.find(seen), np.nan)
        return codes[np.asarray(text.indices.fill_null(len(seen)), dtype=np.int64)]

    def find(self, texts: Sequence[str]) -> Floats:
        """The code of the level that is spelled so, or else of one that is the same word."""
        exact = {level: float(code) for code, level in enumerate(self.levels)}
        if not all(text in exact for text in texts):
            words = {values.word_of(level): code for level, code in reversed(exact.items())}
            exact = {text: words.get(values.word_of(text), OTHER) for text in texts} | exact
        return np.array([exact[text] for text in texts], dtype=np.float64)

    def _add_levels(self, texts: Sequence[str]) -> None:
        words = set(map(values.word_of, self.levels))
        for text in texts:
            if len(self.levels) >= MAX_LEVELS:
                return
            if (word := values.word_of(text)) not in words:
                words.add(word)
                self.levels = [*self.levels, values.to_level(text)]


@dataclasses.dataclass(frozen=True)
class Rows:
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

    def __init__(self, choices: Choices, decimal: str | None) -> None:
        self.choices = choices
        self.decimal = decimal
        self.columns: dict[str, Column] = {}
        self.n_slots = 0
        self.n_read = 0
        self.n_skipped = 0

    def chosen(self, key: str) -> str | None:
        """The name of the `label` or the `id` column."""
        return next(iter(self.choices.get(key, [])), None)

    @property
    def widths(self) -> dict[str, int]:
        """The columns of vectors, and how many dimensions each has."""
        return {name: column.width for name, column in self.columns.items() if column.width}

    @property
    def unnamed(self) -> str:
        """What to call vectors that come with no name, so that they suit a saved model."""
        return next(iter(self.widths), "vector")

    def add(self, name: str, role: str, levels: Sequence[str] = (), width: int = 0) -> Column:
        self.columns[name] = column = Column(self.n_slots, role, levels)
        column.width = width
        self.n_slots = column.slots.stop
        return column

    def read(self, cells: Cells, skip: bool, learn: bool = True) -> Iterator[Rows]:
        """The good rows. Without `skip`, the first bad one raises after those before it."""
        cut = _SECOND_LOOK - self.n_read
        if learn and cells.origin.live and 0 < cut <= len(cells):
            yield from self._read(cells[:cut], skip, learn)
            self._take_second_look(skip)
            cells = cells[cut:]
        yield from self._read(cells, skip, learn)

    def _read(self, cells: Cells, skip: bool, learn: bool) -> Iterator[Rows]:
        if learn:
            self._admit(cells)
        texts = {name: text for name, text in cells.columns.items() if self._role(name) == "text"}
        texts |= self._assign_roles(cells) if learn else {}
        numbers = [name for name in cells.columns if self._role(name) == "number"]
        scalars = [name for name in numbers if not self.columns[name].width]
        self.decimal = self.decimal or voting.decimal_mark(cells, scalars)
        matrix = self._numbers(cells, scalars)
        for name in set(numbers).difference(scalars):
            column = self.columns[name]
            matrix[column.slots] = vectors.to_matrix(cells.columns[name], column.width).T
        bad = (np.abs(matrix) > LARGEST_VALUE).any(axis=0) | np.isin(cells.lines, [*cells.faults])
        if bad.any() and not skip:
            row = int(bad.argmax())
            fault = self._fault(cells, matrix, row)
            yield self._rows(cells[:row], texts, matrix[:, :row], bad[:row], learn)
            # In another encoding the row is sound, so skipping it would lose good data.
            advice = " Mend it, or see --on-error skip and --ignore." * (
                WRONG_ENCODING not in fault
            )
            raise InputError(f"{fault}.{advice}")
        for row in np.flatnonzero(bad)[: max(0, _NAMED_SKIPS - self.n_skipped)]:
            logging.getLogger("streamkit").info(f"Skipped {self._fault(cells, matrix, row)}.")
        yield self._rows(cells, texts, matrix, bad, learn)

    def _numbers(self, cells: Cells, names: list[str]) -> Floats:
        """A row for each slot. A cell is infinite if it is no number, or could be two."""
        matrix = np.full((self.n_slots, len(cells)), np.nan)
        columns = [cells.columns[name] for name in names]
        read = values.map_columns(values.to_numbers, columns, self.decimal or ".")
        for name, column, numbers in zip(names, columns, read, strict=True):
            matrix[slot := self.columns[name].slot] = numbers
            if not self.decimal and voting.may_have_mark(column):
                doubtful = r"[.,]\d" if cells.origin.delimiter == ";" else ","
                found = pc.match_substring_regex(column, doubtful).fill_null(False)
                matrix[slot, np.flatnonzero(found)] = np.inf
        return matrix

    def _role(self, name: str) -> str | None:
        return self.columns[name].role if name in self.columns else None

    def _rows(
        self, cells: Cells, texts: dict[str, Array], matrix: Floats, bad: Bools, learn: bool
    ) -> Rows:
        kept = np.flatnonzero(~bad)
        matrix = matrix[:, kept] if bad.any() else matrix
        for name, text in texts.items():
            matrix[self.columns[name].slot] = self.columns[name].codes(text.take(kept), learn)
        n_before = self.n_read
        self.n_read += len(cells)
        self.n_skipped += len(cells) - len(kept)
        return Rows(matrix.T, cells, kept, n_before)

    def _admit(self, cells: Cells) -> None:
        """Give each new column a slot, and the role that the user or the format names."""
        names, origin = list(cells.columns), cells.origin
        if names and not self.columns:
            self.choices = resolve(self.choices, names, origin)
            self.choices.setdefault("label", usual_label(self.choices, names, origin))
        for name in names:
            if name not in self.columns:
                role = chosen_role(self.choices, name) or origin.roles.get(name, "empty")
                if role == "free text" and name in self.choices.get("columns", []):
                    role = "text"
                # A declared number may yet turn out to be an identifier.
                role = "empty" if role == "number" else role
                self.add(name, role, origin.levels.get(name, ()) if role == "text" else ())

    def _assign_roles(self, cells: Cells) -> dict[str, Array]:
        """Judge the columns that get their first value, and return those that are text."""
        texts, live = {}, cells.origin.live
        waiting = {
            name: column
            for name, column in cells.columns.items()
            if self.columns[name].role == "empty" and column.null_count < len(column)
        }
        scalars = {name: each for name, each in waiting.items() if not each.type.num_fields}
        for name in voting.plainly_numeric(scalars, live):
            self.columns[name].role = "number"
            del waiting[name]
        for name, text in waiting.items():
            if width := vectors.width_of(text, live):
                check_count(width, f"{cells.origin.name}, column {name!r}")
                self.add(name, "number", width=width)
            if width or name not in scalars:
                continue
            column, (rows, voters) = self.columns[name], voting.first_values(text, live)
            if voters:
                role = voting.role_of(name, voters, name in self.choices.get("columns", []))
                is_declared = cells.origin.roles.get(name) == "number"
                column.role = "number" if is_declared and role == "text" else role
            if column.role == "text":
                # A leading "none" was unknown in the blocks before, so it is in this one.
                start = rows[0]
                texts[name] = pa.concat_arrays([pa.nulls(start, text.type), text[start:]])
                column.first_place = cells.origin.place(cells.lines[start]) if live else ""
        return texts

    def _take_second_look(self, skip: bool) -> None:
        """On a pipe a column is judged by its first value, which may have been the typo."""
        for name, column in list(self.columns.items()):
            n_numbers = sum(map(values.is_number, column.levels))
            if column.first_place and 2 * n_numbers > len(column.levels):
                fault = f"{column.first_place}, column {name!r}: {column.levels[0]!r:.60}"
                if not skip:
                    raise InputError(f"{fault} is not a number, as the values after it are")
                logging.getLogger("streamkit").info(f"{fault} is not a number; later values are.")
                self.add(name, "number")

    def _fault(self, cells: Cells, matrix: Floats, row: int) -> str:
        place = cells.origin.place(line := int(cells.lines[row]))
        if line in cells.faults:
            return f"{place}: {cells.faults[line]}"
        slot = int((np.abs(matrix[:, row]) > LARGEST_VALUE).argmax())
        name = next(name for name, c in self.columns.items() if c.slot <= slot < c.slots.stop)
        text = str(cell := cells.columns[name][row].as_py())
        if width := self.columns[name].width:
            return f"{place}, column {name!r}: {vectors.fault_of(cell, width)}"
        if np.isfinite(matrix[slot, row]) or not any(mark in text for mark in ".,"):
            problem = "is not a number" + f" within ±{LARGEST_VALUE:g}" * values.is_number(text)
        elif values.marks_of(text):
            problem = "leaves the decimal mark in doubt; give --decimal point or --decimal comma"
        else:
            problem = "is not a number"
        return f"{place}, column {name!r}: {text!r:.60} {problem}"
