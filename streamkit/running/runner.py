"""One `streamkit run`: rows in, answers out, and checkpoints in between."""

import contextlib
import copy
import dataclasses
import logging
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from streamkit import saving
from streamkit.contracts.detector import Detector
from streamkit.errors import InputError, ParameterError
from streamkit.files.cells import Cells
from streamkit.models.model import Model
from streamkit.models.progress import Read
from streamkit.preprocessing import report
from streamkit.preprocessing.block import Block
from streamkit.preprocessing.clock import Clock
from streamkit.preprocessing.gaps import UnknownCounts
from streamkit.preprocessing.sample import SAMPLE_ROWS
from streamkit.preprocessing.schema import ParsedRows
from streamkit.running import resuming
from streamkit.running.answers import Answers
from streamkit.running.bookmarks import Bookmark, Bookmarks, cut_line
from streamkit.running.metrics import Metrics
from streamkit.running.outputs import Outputs
from streamkit.running.signals import Signals, Stopped
from streamkit.running.warm_up import warm_up
from streamkit.streams.table import Input, TableStream

_LONGEST_GATHERING = 0.2
"""In seconds, for the rows of a live stream."""
# A checkpoint that takes over this many seconds may use no more than this share of the time.
_SLOW_SAVE, _SAVING_SHARE = 0.5, 0.1

_logger = logging.getLogger("streamkit")


@dataclasses.dataclass(frozen=True)
class Plan:
    """What the command line asks for."""

    input_options: resuming.Options
    learn: bool
    checkpoint: Path | None
    interval: float
    metrics: Path | None


class Runner:
    def __init__(self, model: Model, stream: TableStream, outputs: Outputs, plan: Plan) -> None:
        if "events" in outputs.sinks and all(isinstance(each, Detector) for each in model.learners):
            raise ParameterError("--events reports on clusters, so it needs a clusterer")
        if model.progress.min_duration:
            model.encoder.schema.clock = model.encoder.schema.clock or Clock()
        self._model, self._stream, self._outputs, self._plan = model, stream, outputs, plan
        self._learn, self._checkpoint = plan.learn, plan.checkpoint if plan.learn else None
        self._metrics = plan.metrics and Metrics(plan.metrics)
        self._bookmarks = Bookmarks(model.progress.inputs)
        self._is_saved_model = bool(model.encoder.schema.columns)
        self._signals, self._gaps = Signals(), UnknownCounts()
        self._told: dict[str, str] = {}
        self._has_told_of_new_keys = False
        self._n_passed_over = self._n_earlier_answers = 0
        self._is_unsaved, self._is_whole = False, True
        self._is_repeatable = False
        """Whether the latest rows can be read again, so that a later run can answer them again."""
        self._next_save = 0.0 if model.rows_at_once == 1 else time.monotonic() + plan.interval
        self._gathered: list[ParsedRows] = []
        self._gathered_since = self._latest_row_at = time.monotonic()
        self._heading: Cells | None = None
        """The latest cells, while the outputs wait for a row to show which column has the times."""
        self._held_back: tuple[Read, Cells] | None = None
        """A last line that its writer may not have finished, and the place before it."""

    def run(self, limit: int | None) -> None:
        with self._signals.caught(), contextlib.ExitStack() as stack:
            for sink in self._outputs.sinks.values():
                stack.callback(sink.close)
            if self._stream.is_live:
                warm_up(self._model, self._learn)
            self._stream.start_at(self._model.progress.offsets)
            for mark, rows in self._saving_at_end(self._rows(limit or sys.maxsize)):
                self._take(mark, rows)
        is_new = not (self._outputs.are_open or self._is_saved_model)
        if self._model.encoder.schema.n_read or is_new:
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
            if self._is_whole:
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
                if not self._outputs.are_open:
                    resuming.check_input(model, cells, self._plan.input_options, self._learn)
                elif not self._learn:
                    model.check_columns(cells)
                is_first = False
            yield cells

    def _named(self, cells: Cells) -> Cells:
        if self._learn or not cells.columns:
            return cells
        return resuming.by_position(self._model, cells, self._plan.input_options)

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
        if encoder.schema.n_read >= SAMPLE_ROWS and not self._gathered:
            report.check_usable(encoder, self._stream.name)

    def _take(self, mark: Bookmark, rows: ParsedRows) -> None:
        origin = rows.cells.origin
        if not self._outputs.are_open:
            self._heading = None if origin.open_ended else rows.cells
            if len(rows.kept):
                self._open(rows.cells, rows.n_before)
        if len(rows.cells):
            if not self._gathered:
                self._gathered_since = time.monotonic()
            self._gathered.append(rows)
            self._latest_row_at = time.monotonic()
        if self._checkpoint and len(rows.cells):
            if _lacks_line_end(rows.cells):
                mark.cut = cut_line(rows.cells)
            elif origin.partition >= 0:
                self._model.progress.offsets[origin.name] = int(rows.cells.lines[-1]) + 1
            elif not origin.live:
                mark.advance(rows.cells)
            self._is_repeatable = not origin.live or origin.partition >= 0
            self._is_unsaved = True
        is_late = origin.live and time.monotonic() > self._gathered_since + _LONGEST_GATHERING
        if is_late or sum(len(each.cells) for each in self._gathered) >= self._model.rows_at_once:
            self._answer_gathered()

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
        saved, self._model = self._model, copy.deepcopy(self._model)
        self._gathered = list(self._model.encoder.schema.read(cells, skip=False))
        if not self._outputs.are_open:
            self._open(cells, self._gathered[0].n_before)
        self._write_checkpoint(saved, True)
        self._answer_gathered()
        saved.progress.provisional = read
        self._write_checkpoint(saved, None)
        place = cells.origin.place(int(cells.lines[0]))
        _logger.info(f"{place} has no line end, so the next run reads it again.")

    def _open(self, cells: Cells, n_before: int) -> None:
        is_pipe = cells.origin.live and cells.origin.partition < 0
        goes_on = self._n_passed_over > 0 or bool(self._model.progress.offsets)
        self._outputs.check(self._model, cells, goes_on, self._is_saved_model and is_pipe)
        self._signals.defer()
        answers = self._outputs.sinks["answers"]
        if not (self._learn or self._model.encoder.schema.chosen("id")):
            self._n_earlier_answers = answers.last_row()
        if self._checkpoint and goes_on and not (answers.is_file or cells.origin.live):
            _logger.info(
                f"Answers begin at row {n_before + 1:,}. If the last run did not end cleanly, it "
                "has written some of them already; --output FILE never repeats a row."
            )
        self._outputs.open(resumed=self._learn and self._is_saved_model)

    def _answer_gathered(self) -> None:
        if not (self._gathered and self._outputs.are_open):
            return
        model, min_duration = self._model, self._model.progress.min_duration
        block, self._gathered = Block(self._gathered, model.encoder.schema.n_slots), []
        self._is_whole = False
        block.numbers += self._n_earlier_answers
        answers = Answers(model, block, self._learn, self._gaps, min_duration)
        if (
            min_duration
            and min_duration.seconds
            and model.encoder.is_settled
            and not model.encoder.time_column
        ):
            raise InputError("--min-duration is a time, so name the column of times with --time")
        if answers.new_key is not None and not (self._learn or self._has_told_of_new_keys):
            _logger.info(
                f"Rows whose key has no model, such as {answers.new_key!r:.60}, get no answer."
            )
            self._has_told_of_new_keys = True
        if block.parts[0].cells.origin.live:
            self._gaps.announce_news()
        if model.encoder.is_settled or not self._learn:
            report.announce(model.encoder, self._told)
        self._outputs.write(block, answers)
        self._is_whole = True

    def _wait(self) -> None:
        """While a live stream is silent."""
        self._answer_gathered()
        if self._model.n_rows:
            report.announce(self._model.encoder, self._told)
        self._pause()

    def _pause(self) -> None:
        """Between rows, the model is whole: a signal may stop the run, and it may be saved."""
        self._signals.check()
        if time.monotonic() >= self._next_save:
            self._save()
        if self._metrics and self._metrics.is_due:
            self._write_metrics(self._metrics)

    def _save(self) -> None:
        if self._is_unsaved and self._outputs.are_open:
            self._answer_gathered()
            start = time.monotonic()
            self._write_checkpoint(self._model, self._is_repeatable)
            self._stream.note_saved(self._model.progress.offsets)
            taken, self._is_unsaved = time.monotonic() - start, False
            rest = taken / _SAVING_SHARE if taken > _SLOW_SAVE else 0.0
            self._next_save = time.monotonic() + max(self._plan.interval, rest)

    def _write_checkpoint(self, model: Model, repeatable: bool | None) -> None:
        """With None, the outputs' lengths stay as they were noted."""
        for sink in self._outputs.sinks.values() if repeatable is not None else ():
            sink.mark(bool(repeatable))
        if self._checkpoint:
            model.progress.inputs = self._bookmarks.reads()
            saving.save(model, self._checkpoint)

    def _write_metrics(self, metrics: Metrics) -> None:
        schema, saved = self._model.encoder.schema, self._plan.checkpoint
        values = {
            "rows_total": schema.n_read,
            "bad_rows_total": schema.n_skipped,
            "lag_rows": self._stream.lag(),
            "idle_seconds": time.monotonic() - self._latest_row_at,
            "open_incidents": sum(map(len, self._model.progress.open.values())),
            "keys": len(getattr(self._model, "keys", [None])),
        }
        if saved and saved.exists():
            values["checkpoint_age_seconds"] = max(time.time() - saved.stat().st_mtime, 0.0)
        metrics.write(**values)

    def _finish(self) -> None:
        heading = self._gathered[-1].cells if self._gathered else self._heading
        if not (self._outputs.are_open or self._held_back) and heading is not None:
            self._open(heading, self._model.encoder.schema.n_read)
        self._answer_gathered()
        self._save()
        for sink in self._outputs.sinks.values():
            sink.flush()
        if self._metrics:
            self._write_metrics(self._metrics)
        encoder = self._model.encoder
        if self._outputs.are_open and self._model.n_rows:
            report.announce(encoder, self._told)
            report.count_skipped(encoder.schema)
            self._gaps.announce(encoder.layout)


def _lacks_line_end(cells: Cells) -> bool:
    return len(cells) == 1 and cells.text is not None and cells.text.is_cut
