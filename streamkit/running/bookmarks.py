"""Which rows of an input are new, judged by its content alone."""

import hashlib
import itertools
import os
import sys
import zlib
from collections.abc import Iterator, Sequence

import numpy as np

from streamkit.errors import InputError
from streamkit.files.cells import Cells
from streamkit.models.progress import CutLine, Read
from streamkit.running import fingerprints
from streamkit.streams.table import Input

_DIGITS = 24


class Bookmark:
    """A place in one input. Iterating gives the rows after it, and `advance` moves it.

    Attributes
    ----------
    head
        The input's first rows, or None if it has none.
    origin
        What an earlier run had read of it.
    """

    def __init__(self, source: Input) -> None:
        self.path = os.path.realpath(source.name) if source.is_file else source.name
        self.origin: Read | None = None
        self.cut: CutLine | None = None
        self.n_rows, self._is_varied, self._hash = 0, False, hashlib.sha256()
        self._shingles = self._last_shingle = np.empty(0, np.int64)
        tables, seen = source.read(), []
        for cells in tables:
            seen.append(cells)
            if len(cells) or cells.origin.live:  # A pipe's first row may be long in coming.
                break
        self.head = seen[-1] if seen else None
        self._tables = itertools.chain(seen, tables)
        self.is_known = bool(self.head) and not seen[-1].origin.live
        """Whether it has rows by which it can be known."""
        self.first = int(fingerprints.checksums(seen[-1][:1])[0]) if self.is_known else 0

    def __iter__(self) -> Iterator[Cells]:
        return self._tables

    @property
    def digest(self) -> str:
        return self._hash.hexdigest()[:_DIGITS]

    def read(self) -> Read:
        shingles = (*self._shingles.tolist(), *self._last_shingle.tolist())
        place = self.path, self.n_rows, self.first, self.digest
        return Read(*place, self._is_varied, shingles, self.cut)

    def advance(self, cells: Cells) -> None:
        rows = fingerprints.checksums(cells)
        self._hash.update(rows.astype("<i8").tobytes())
        self.n_rows += len(rows)
        self._is_varied |= bool((rows != self.first).any())
        found = fingerprints.shingles(rows)
        self._last_shingle = found[-1:] if len(found) else self._last_shingle
        if len(self._shingles) == fingerprints.N_SHINGLES:
            found = found[found < self._shingles[-1]]
        self._shingles = np.union1d(self._shingles, found)[: fingerprints.N_SHINGLES]
        self.cut = None if len(rows) else self.cut

    def peek(self) -> Cells | None:
        """The next row."""
        for cells in self._tables:
            if len(cells):
                self._tables = itertools.chain([cells], self._tables)
                return cells[:1]
        return None

    def pass_over(self, n_rows: int) -> Cells | None:
        """Advance to this row count. Returns the last row passed, or None if there are too few."""
        last = None
        while self.n_rows < n_rows:
            if (cells := next(self._tables, None)) is None:
                return None
            self.advance(last := cells[: n_rows - self.n_rows])
            if self.n_rows == n_rows:
                self._tables = itertools.chain([cells[len(last) :]], self._tables)
        return last and last[-1:]

    def may_be(self, read: Read) -> bool:
        if read.ends and self.head:
            return read.ends[0] == fingerprints.format_1_digest(self.head, 0)
        return read.first == self.first

    def reaches(self, read: Read) -> bool:
        """Advance to where an earlier run stood, and say whether the rows so far are its own."""
        last = self.pass_over(read.n_rows)
        if read.ends:
            return last is not None and read.ends[1] == fingerprints.format_1_digest(last, 0)
        return self.n_rows == read.n_rows and self.digest == read.digest

    def goes_on_with(self, cut: CutLine) -> bool:
        """Whether the next row begins with that line."""
        line = fingerprints.line_of(row) if (row := self.peek()) else b""
        return zlib.crc32(line[: cut.length]) == cut.checksum


def cut_line(cells: Cells) -> CutLine:
    line = fingerprints.line_of(cells)
    return CutLine(len(line), zlib.crc32(line))


class Bookmarks:
    """The places of this run, and those of earlier runs."""

    def __init__(self, earlier: Sequence[Read]) -> None:
        self._unclaimed, self._earlier = list(earlier), list(earlier)
        self._open: Bookmark | None = None
        self._closed: list[Read] = []
        self._sources: dict[int, Input] = {}
        """The files of this run, by their first row."""

    def reads(self) -> list[Read]:
        own = [*self._closed, *([self._open.read()] if self._open else [])]
        return [*self._unclaimed, *(read for read in own if read.n_rows or read.cut)]

    def add(self, read: Read) -> None:
        """Know a longer form of the same place."""
        for known in (self._unclaimed, self._earlier):
            known[:] = [each for each in known if each._replace(cut=read.cut) != read] + [read]

    def open(self, source: Input) -> Bookmark:
        """After the longest run of first rows that has been read before, under any name."""
        self._closed += [self._open.read()] if self._open else []
        self._open, mark = None, Bookmark(source)
        if mark.is_known:
            # Rows that are all alike, as of an idle machine, are no sign of a copy.
            copies = [read for read in (*self._earlier, *self._closed) if read.is_varied]
            known = dict.fromkeys([*self._unclaimed, *copies, *self._earlier_copy(source, mark)])
            mark = self._farthest(source, mark, [read for read in known if mark.may_be(read)])
            if mark.origin is None and source.is_file:
                self._refuse_if_edited(source, mark)
            elif mark.origin in self._unclaimed:
                self._unclaimed.remove(mark.origin)
            self._open = mark
        return mark

    def _earlier_copy(self, source: Input, mark: Bookmark) -> list[Read]:
        """The whole file, if it was copied from one of this run before that grew further."""
        original = self._sources.setdefault(mark.first, source) if source.is_file else source
        if original is source:
            return []
        whole, start = Bookmark(source), Bookmark(original)
        whole.pass_over(sys.maxsize)
        return [read] if (read := whole.read()).is_varied and start.reaches(read) else []

    def _farthest(self, source: Input, mark: Bookmark, reads: list[Read]) -> Bookmark:
        reads.sort(key=lambda read: read.n_rows)
        best = None
        for read in reads:
            if (best is None or read.n_rows > best.n_rows or read.cut) and mark.reaches(read):
                best = read
        if reads and (best is None or best.n_rows < mark.n_rows):
            return self._farthest(source, Bookmark(source), [best] if best else [])
        mark.origin = best
        if best and best.cut and (row := mark.peek()) and cut_line(row) == best.cut:
            if row.text and row.text.is_cut:
                next(iter(mark))
                mark.cut = best.cut
            else:
                mark.pass_over(best.n_rows + 1)
        return mark

    def _refuse_if_edited(self, source: Input, mark: Bookmark) -> None:
        """Taking an edited file for a new one would answer most of its rows twice."""
        is_edited = any(
            read.ends and read.path == mark.path and mark.may_be(read) for read in self._unclaimed
        )
        if suspects := [read for read in self._unclaimed if read.shingles]:
            missing = np.concatenate([read.shingles for read in suspects])
            for cells in source.read():
                found = fingerprints.shingles(fingerprints.checksums(cells))
                missing = missing[~np.isin(missing, found)]
            for read in suspects:
                is_there = ~np.isin(read.shingles, missing)
                # The last one is that of the latest rows, which a log keeps when it is trimmed.
                is_edited |= bool(is_there.mean() > 0.5 or is_there[-1])
        if is_edited:
            raise InputError(
                f"{source.name} has changed within the rows that the checkpoint has learned. "
                "Remove the checkpoint to start again, or pipe in the rows that are new."
            )
