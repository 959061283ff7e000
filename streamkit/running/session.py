"""One `streamkit run`: rows in, answers out, and checkpoints in between."""

import contextlib
import logging
import time
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from streamkit import saving
from streamkit.contracts.detector import Detector
from streamkit.errors import InputError, ParameterError
from streamkit.files import report
from streamkit.files.encoder import SETTLING_ROWS
from streamkit.files.sample import SAMPLE_ROWS
from streamkit.files.schema import Rows
from streamkit.running import resuming
from streamkit.running.answering import Answers, rehearse
from streamkit.running.formats import EVENT_FIELDS, FORMATS, field_names
from streamkit.running.model import Model
from streamkit.running.signals import Signals, Stopped
from streamkit.running.sink import Sink
from streamkit.running.source import Source
from streamkit.running.unknowns import Unknowns

Output = tuple[Path | None, str]
"""A file or standard output, and its format."""


class Session:
    """`outputs` has the `answers`, and perhaps the `events`."""

    def __init__(
        self,
        model: Model,
        source: Source,
        outputs: dict[str, Output],
        learn: bool,
        checkpoint: Path | None,
        interval: float,
    ) -> None:
        if "events" in outputs and all(isinstance(each, Detector) for each in model.learners):
            raise ParameterError("--events reports on clusters, so it needs a clusterer")
        self._model, self._source, self._learn = model, source, learn
        self._checkpoint, self._interval = checkpoint if learn else None, interval
        self._formats = {role: FORMATS[format] for role, (_, format) in outputs.items()}
        marks = model.progress.outputs
        self._sinks = {role: Sink(path, marks) for role, (path, _) in outputs.items()}
        self._is_saved_model = bool(model.encoder.schema.columns)
        self._signals = Signals()
        self._fields: list[str] = []
        """The names in the answers' header; empty until the outputs are open."""
        self._is_warm = False
        """Whether the learners' compiled code is loaded."""
        self._told: dict[str, str] = {}
        self._unknowns = Unknowns()
        self._unsaved = False
        self._repeatable = False
        """Whether the latest rows came from a file, so that a later run can answer them again."""
        self._next_save = 0.0

    def run(self) -> None:
        with self._signals.caught(), contextlib.ExitStack() as stack:
            for sink in self._sinks.values():
                stack.callback(sink.close)
            for key, rows in self._saving_at_end(self._rows()):
                self._take(key, rows)
        if self._model.encoder.schema.n_read or not (self._fields or self._is_saved_model):
            report.check_usable(self._model.encoder, self._source.name)
        else:
            logging.getLogger("streamkit").info("The input has no row to answer.")

    def _saving_at_end(self, rows: Iterator[tuple[str, Rows]]) -> Iterator[tuple[str, Rows]]:
        """Whatever ends the reading leaves a whole model. A failure in between may not."""
        try:
            yield from rows
        except (InputError, Stopped):
            self._finish()
            raise
        self._finish()

    def _rows(self) -> Iterator[tuple[str, Rows]]:
        model, source, schema = self._model, self._source, self._model.encoder.schema
        checked = None
        for key, cells in source.tables(schema, model.progress, ahead=True, pause=self._wait):
            if self._is_saved_model and cells.columns:
                cells = cells if self._learn else resuming.by_position(model, cells, source)
                if checked is None:
                    resuming.check_input(model, cells, source, self._learn)
                elif checked != key and not self._learn:
                    model.check_columns(cells)
                checked = key
            for rows in schema.read(cells, source.skips, self._learn):
                yield key, rows
            if schema.n_read >= SAMPLE_ROWS and not model.encoder.layout.names:
                report.check_usable(model.encoder, source.name)
            self._pause()

    def _take(self, key: str, rows: Rows) -> None:
        if not self._fields and (len(rows.kept) or not rows.cells.origin.open_ended):
            self._open(resumed=self._learn and rows.n_before > 0)
        if len(rows.kept):
            self._answer(rows)
        if self._checkpoint and len(rows.cells):
            self._model.progress.advance(key, rows.cells)
            self._repeatable, self._unsaved = not rows.cells.origin.live, True

    def _open(self, resumed: bool) -> None:
        detects = [isinstance(learner, Detector) for learner in self._model.learners]
        for sink in self._sinks.values():
            sink.check(self._source.n_passed_over > 0)
        self._signals.defer()
        self._fields = field_names(self._model.encoder.schema.chosen("id"), detects)
        for role, sink in self._sinks.items():
            names = self._fields if role == "answers" else EVENT_FIELDS
            sink.open(self._formats[role].header(names), resumed)

    def _answer(self, rows: Rows) -> None:
        model, id_name = self._model, self._model.encoder.schema.chosen("id")
        had_blanks, numbers = self._unknowns.n_blank, rows.n_before + rows.kept + 1
        answers = Answers(model, rows.values, self._learn, self._unknowns)
        if rows.cells.origin.live and self._unknowns.n_blank and not had_blanks:
            # A pipe may never end, so the count at the end would come too late.
            logging.getLogger("streamkit").info(
                "Rows with no number are coming in; they are not learned."
            )
        if model.n_rows >= SETTLING_ROWS:
            self._is_warm = True
            report.announce(model.encoder, self._told)
        ids = rows.column(id_name) if id_name else pa.array(numbers)
        self._sinks["answers"].write(self._formats["answers"].answers(self._fields, ids, answers))
        if "events" in self._sinks:
            self._sinks["events"].write(self._formats["events"].events(answers, numbers))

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
        if self._checkpoint and self._unsaved:
            for sink in self._sinks.values():
                sink.mark(self._repeatable)
            saving.save(self._model, self._checkpoint)
            self._unsaved, self._next_save = False, time.monotonic() + self._interval

    def _finish(self) -> None:
        self._save()
        encoder = self._model.encoder
        if self._fields and self._model.n_rows:
            report.announce(encoder, self._told)
            report.count_skipped(encoder.schema)
            self._unknowns.announce(encoder.layout)
