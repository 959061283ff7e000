"""One `streamkit run`: rows in, answers out, and checkpoints in between."""

import contextlib
import copy
import functools
import logging
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from streamkit import saving
from streamkit.arrays import Ints
from streamkit.contracts.detector import Detector
from streamkit.errors import InputError, ParameterError
from streamkit.files.cells import Cells
from streamkit.incidents.incident import Duration
from streamkit.models.model import Model
from streamkit.models.progress import Read
from streamkit.preprocessing import report
from streamkit.preprocessing.clock import Clock
from streamkit.preprocessing.gaps import UnknownCounts
from streamkit.preprocessing.sample import SAMPLE_ROWS
from streamkit.preprocessing.schema import ParsedRows
from streamkit.running import resuming
from streamkit.running.answers import Answers, Watching, rehearse
from streamkit.running.bookmarks import Bookmark, Bookmarks, cut_line
from streamkit.running.formats import EVENT_FIELDS, FORMATS, INCIDENT_FIELDS, field_names
from streamkit.running.signals import Signals, Stopped
from streamkit.running.sink import Sink
from streamkit.streams.table import Input, TableStream

Output = tuple[Path | None, str]
"""A file or standard output, and its format."""

_logger = logging.getLogger("streamkit")


class Runner:
    """`outputs` has the `answers`, and perhaps `events` and `incidents`.

    `options` are those for the input, and `least` is the minimum duration of an incident.
    """

    def __init__(
        self,
        model: Model,
        stream: TableStream,
        options: resuming.Options,
        outputs: dict[str, Output],
        checkpoint: Path | None,
        interval: float,
        learn: bool,
        least: Duration,
    ) -> None:
        if "events" in outputs and all(isinstance(each, Detector) for each in model.learners):
            raise ParameterError("--events reports on clusters, so it needs a clusterer")
        if "incidents" in outputs:
            if not any(isinstance(each, Detector) for each in model.learners):
                raise ParameterError("--incidents groups alerts, so it needs a detector")
            model.encoder.schema.clock = model.encoder.schema.clock or Clock()
        self._least = least
        self._model, self._stream, self._options, self._learn = model, stream, options, learn
        self._checkpoint, self._interval = checkpoint if learn else None, interval
        self._formats = {role: FORMATS[format] for role, (_, format) in outputs.items()}
        marks = model.progress.outputs
        self._sinks = {role: Sink(path, marks) for role, (path, _) in outputs.items()}
        self._bookmarks = Bookmarks(model.progress.inputs)
        self._is_saved_model = bool(model.encoder.schema.columns)
        self._signals, self._gaps = Signals(), UnknownCounts()
        self._fields: list[str] = []
        """The names in the answers' header; empty until the outputs are open."""
        self._told: dict[str, str] = {}
        self._n_passed_over = self._n_earlier_answers = 0
        self._is_warm = self._is_unsaved = False
        self._is_repeatable = False
        """Whether the latest rows came from a file, so that a later run can answer them again."""
        self._next_save = 0.0
        self._held_back: tuple[Read, Cells] | None = None
        """A last line that its writer may not have finished, and the place before it."""

    def run(self, limit: int | None) -> None:
        with self._signals.caught(), contextlib.ExitStack() as stack:
            for sink in self._sinks.values():
                stack.callback(sink.close)
            for mark, rows in self._saving_at_end(self._rows(limit or sys.maxsize)):
                self._take(mark, rows)
        if self._model.encoder.schema.n_read or not (self._fields or self._is_saved_model):
            report.check_usable(self._model.encoder, self._stream.name)
        elif not self._held_back:
            _logger.info("The input has no row to answer.")

    def _saving_at_end(
        self, rows: Iterator[tuple[Bookmark, ParsedRows]]
    ) -> Iterator[tuple[Bookmark, ParsedRows]]:
        """Save at the end, at bad input or at a signal, but not after an error in learning."""
        try:
            yield from rows
        except InputError, Stopped:
            self._finish()
            raise
        self._finish()
        if self._held_back:
            self._answer_provisionally(*self._held_back)

    def _rows(self, left: int) -> Iterator[tuple[Bookmark, ParsedRows]]:
        inputs = list(self._stream.inputs(self._model.encoder.schema, self._wait))
        self._settle_provisional(inputs)
        files = [each.name for each in inputs if each.is_file and not each.name.endswith(".gz")]
        newest = max(reversed(files), key=os.path.getmtime, default=None)
        for source in inputs:
            mark = self._bookmarks.open(source) if self._checkpoint else Bookmark(source)
            if mark.n_rows:
                _logger.info(f"{source.name}: going on after row {mark.n_rows:,}.")
                self._n_passed_over += mark.n_rows
            left = max(left - mark.n_rows, 0)
            for cells in self._checked(mark):
                cells = cells[:left] if left < len(cells) else cells
                yield from ((mark, rows) for rows in self._read(mark, cells, source.name == newest))
                self._pause()
                if not (left := left - len(cells)):
                    return

    def _checked(self, mark: Bookmark) -> Iterator[Cells]:
        """The new rows of one input, if they suit the model."""
        model, is_first = self._model, True
        if mark.head is not None:
            model.encoder.schema.begin(self._named(mark.head))
        for cells in map(self._named, mark):
            if self._is_saved_model and cells.columns and is_first:
                if not self._fields:
                    resuming.check_input(model, cells, self._options, self._learn)
                elif not self._learn:
                    model.check_columns(cells)
                is_first = False
            yield cells

    def _named(self, cells: Cells) -> Cells:
        if self._learn or not cells.columns:
            return cells
        return resuming.by_position(self._model, cells, self._options)

    def _read(self, mark: Bookmark, cells: Cells, is_newest: bool) -> Iterator[ParsedRows]:
        encoder = self._model.encoder
        if self._checkpoint and _lacks_line_end(cells):
            if not encoder.schema.is_sound(cells):
                place = cells.origin.place(int(cells.lines[0]))
                _logger.info(f"{place} is unfinished, and is left for the next run.")
                cells = cells[:0]
            elif is_newest:
                self._held_back, cells = (
                    (mark.read()._replace(cut=cut_line(cells)), cells),
                    cells[:0],
                )
        yield from encoder.schema.read(cells, self._stream.skips, self._learn)
        if encoder.schema.n_read >= SAMPLE_ROWS:
            report.check_usable(encoder, self._stream.name)

    def _take(self, mark: Bookmark, rows: ParsedRows) -> None:
        origin = rows.cells.origin
        if not self._fields and (len(rows.kept) or not origin.open_ended):
            self._open(rows.n_before, origin.live)
        if len(rows.kept):
            self._answer(self._model, rows)
        if self._checkpoint and len(rows.cells):
            if _lacks_line_end(rows.cells):
                mark.cut = cut_line(rows.cells)
            elif not origin.live:
                mark.advance(rows.cells)
            self._is_repeatable, self._is_unsaved = not origin.live, True

    def _settle_provisional(self, inputs: list[Input]) -> None:
        """The answer to a cut line is replaced if that line is read again, and otherwise stays."""
        progress = self._model.progress
        read, progress.provisional = progress.provisional, None
        if read is None or read.cut is None:
            return
        for mark in (Bookmark(each) for each in inputs if each.is_file):
            if (
                (mark.may_be(read) or not read.n_rows)
                and mark.reaches(read)
                and mark.goes_on_with(read.cut)
            ):
                return
        self._bookmarks.add(read)
        self._model.encoder.schema.n_read += 1
        for key, written in progress.outputs.items():
            progress.outputs[key] = written._replace(repeatable=False)

    def _answer_provisionally(self, read: Read, cells: Cells) -> None:
        """A copy of the model answers it, so the checkpoint stands before it."""
        model = copy.deepcopy(self._model)
        if not self._fields:
            self._open(model.encoder.schema.n_read, is_live=False)
        for sink in self._sinks.values():
            sink.mark(repeatable=True)
        self._write_checkpoint()
        for rows in model.encoder.schema.read(cells, skip=False):
            self._answer(model, rows)
        self._model.progress.provisional = read
        self._write_checkpoint()
        self._model = model
        place = cells.origin.place(int(cells.lines[0]))
        _logger.info(f"{place} has no line end, so the next run reads it again.")

    def _open(self, n_before: int, is_live: bool) -> None:
        detects = [isinstance(learner, Detector) for learner in self._model.learners]
        id_name = self._model.encoder.schema.chosen("id")
        names = {
            "answers": field_names(id_name, detects),
            "events": list(EVENT_FIELDS),
            "incidents": list(INCIDENT_FIELDS),
        }
        for role, sink in self._sinks.items():
            start = self._formats[role].start(names[role])
            sink.check(start, self._n_passed_over > 0, continues=self._is_saved_model and is_live)
        self._signals.defer()
        self._fields, answers = names["answers"], self._sinks["answers"]
        if not (self._learn or id_name):
            self._n_earlier_answers = answers.last_row()
        if self._checkpoint and n_before and not (answers.is_file or is_live):
            _logger.info(
                f"Answers begin at row {n_before + 1:,}. If the last run did not end cleanly, it "
                "has written some of them already; --output FILE never repeats a row."
            )
        for role, sink in self._sinks.items():
            sink.open(self._formats[role].header(names[role]), self._learn and n_before > 0)

    def _answer(self, model: Model, rows: ParsedRows) -> None:
        id_name, had_blanks = model.encoder.schema.chosen("id"), self._gaps.n_blank
        numbers = self._n_earlier_answers + rows.n_before + rows.kept + 1
        watching = Watching(self._least, functools.partial(_name_of_row, model, rows, numbers))
        answers = Answers(
            model,
            rows.values,
            self._learn,
            self._gaps,
            watching if "incidents" in self._sinks else None,
        )
        if self._least.seconds and model.encoder.is_settled and not model.encoder.time_column:
            raise InputError("--min-duration is a time, so name the column of times with --time")
        if rows.cells.origin.live and self._gaps.n_blank and not had_blanks:
            # A pipe may never end, so the count at the end would come too late.
            _logger.info("Rows with no number are coming in; they are not learned.")
        if model.encoder.is_settled or not self._learn:
            self._is_warm = True
            report.announce(model.encoder, self._told)
        ids = rows.column(id_name) if id_name else pa.array(numbers)
        self._sinks["answers"].write(self._formats["answers"].answers(self._fields, ids, answers))
        for role in self._sinks.keys() & {"events", "incidents"}:
            self._sinks[role].write(getattr(self._formats[role], role)(answers, numbers))

    def _wait(self) -> None:
        """While a pipe is silent."""
        if not self._is_warm:
            self._is_warm = True
            rehearse(self._model)
        if self._model.n_rows:
            report.announce(self._model.encoder, self._told)
        self._pause()

    def _pause(self) -> None:
        """Between rows, the model is whole: a signal may stop the run, and it may be saved."""
        self._signals.check()
        if time.monotonic() >= self._next_save:
            self._save()

    def _save(self) -> None:
        if self._is_unsaved:
            for sink in self._sinks.values():
                sink.mark(self._is_repeatable)
            self._write_checkpoint()
            self._is_unsaved, self._next_save = False, time.monotonic() + self._interval

    def _write_checkpoint(self) -> None:
        if self._checkpoint:
            self._model.progress.inputs = self._bookmarks.reads()
            saving.save(self._model, self._checkpoint)

    def _finish(self) -> None:
        self._save()
        encoder = self._model.encoder
        if self._fields and self._model.n_rows:
            report.announce(encoder, self._told)
            report.count_skipped(encoder.schema)
            self._gaps.announce(encoder.layout)


def _name_of_row(model: Model, rows: ParsedRows, numbers: Ints, row: int) -> str | int:
    """Its time as it was written, or else its id, or else its number."""
    for name in (model.encoder.time_column, model.encoder.schema.chosen("id")):
        if name in rows.cells.columns:
            cell = rows.cells.columns[name][int(rows.kept[row])].as_py()
            if cell is not None:
                return str(cell)
    return int(numbers[row])


def _lacks_line_end(cells: Cells) -> bool:
    return len(cells) == 1 and cells.text is not None and cells.text.is_cut
