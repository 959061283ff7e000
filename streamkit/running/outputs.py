"""The outputs of a run: which fields each has, and what is written in them."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from streamkit.contracts.detector import Detector
from streamkit.contracts.event import Event
from streamkit.files.cells import Array, Cells
from streamkit.models.model import Model
from streamkit.preprocessing import choices
from streamkit.preprocessing.block import Block
from streamkit.preprocessing.report import listing
from streamkit.running.answers import EMPTY, SKIPPED, STATUSES, Alerts, Answers, Finding
from streamkit.running.formats import FORMATS, Csv
from streamkit.running.sink import Sink

_EVENT_FIELDS = "learner kind before after center"
_INCIDENT_FIELDS = "learner incident kind status start end peak features values expected"
_KAFKA_FIELDS = "partition", "offset"


class Output(NamedTuple):
    sink: Sink
    format: str


class Outputs:
    """The `answers`, and perhaps `events` and `incidents`. Nothing is touched before `open`."""

    def __init__(
        self, outputs: Mapping[str, Output], keep: Sequence[str], has_thresholds: bool
    ) -> None:
        self.sinks = {role: each.sink for role, each in outputs.items()}
        self._formats = {role: FORMATS[each.format] for role, each in outputs.items()}
        self._keep, self._has_thresholds = list(keep), has_thresholds
        self._fields: dict[str, list[str]] = {}
        self._passed: dict[str, str] = {}
        """The input columns that come along, by their fields."""
        self._own: list[list[str]] = []
        """Each learner's fields."""
        self._key = self._key_field = ""

    @property
    def are_open(self) -> bool:
        return bool(self._fields)

    def check(self, model: Model, cells: Cells, rows_passed_over: bool, continues: bool) -> None:
        """Choose the fields. A file that is continued keeps its own."""
        wanted = self._wanted_fields(model, cells)
        for role, sink in self.sinks.items():
            found = self._formats[role].fields_of(sink.first_line())
            is_ours = found[:1] == wanted[role][:1] and len({*found} & {*wanted[role]}) > 1
            sink.check(is_ours, rows_passed_over, continues)
            if sink.is_continued and found and found != wanted[role]:
                if lacking := [name for name in wanted[role] if name not in found]:
                    message = f"{sink.path} keeps its own fields, which lack {listing(lacking)}."
                    logging.getLogger("streamkit").info(message)
                wanted[role] = found
        self._fields = wanted

    def open(self, resumed: bool) -> None:
        for role, sink in self.sinks.items():
            sink.open(self._formats[role].header(self._fields[role]), resumed)

    def _wanted_fields(self, model: Model, cells: Cells) -> dict[str, list[str]]:
        """A second learner of a kind has fields such as `cluster_2`."""
        detects, schema = (
            [isinstance(each, Detector) for each in model.learners],
            model.encoder.schema,
        )
        for index, is_detector in enumerate(detects):
            number = detects[: index + 1].count(is_detector)
            own = (
                ["score", "anomaly", "features", *["threshold"] * self._has_thresholds]
                if is_detector
                else ["cluster"]
            )
            self._own.append([name if number == 1 else f"{name}_{number}" for name in own])
        places = list(_KAFKA_FIELDS) if cells.origin.partition >= 0 else []
        last = [*(name for own in self._own for name in own), *places, "status"]
        id_name, key = schema.chosen("id"), schema.chosen("by")
        kept = choices.resolve({"keep": self._keep}, list(cells.columns), cells.origin)["keep"]
        taken = {*last, *["row"] * (not id_name)}
        for name in filter(None, [id_name, key, model.encoder.date_column, *kept]):
            self._passed[f"input_{name}" if name in taken else name] = name
        shared = {"row", *_EVENT_FIELDS.split(), *_INCIDENT_FIELDS.split(), *places}
        self._key = key or ""
        self._key_field = f"input_{key}" if key in shared else self._key
        first = ["row", *[self._key_field] * bool(key)]
        return {
            "answers": [*["row"] * (not id_name), *self._passed, *last],
            "events": [*first, *_EVENT_FIELDS.split(), *places],
            "incidents": [*first, *_INCIDENT_FIELDS.split(), *places],
        }

    def write(self, block: Block, answers: Answers) -> None:
        places = _kafka_places(block)
        format, fields = self._formats["answers"], self._fields["answers"]
        # Without a status, a line for a skipped row would look like an answer.
        if len(shown := np.arange(len(block.numbers)) if "status" in fields else block.kept):
            columns = dict(self._answer_columns(format, block, answers))
            columns |= {name: format.texts(pa.array(each)) for name, each in places.items()}
            if len(shown) < len(block.numbers):
                columns = {name: cells.take(shown) for name, cells in columns.items()}
            keys = block.whole_column(self._key) if self._key else None
            self.sinks["answers"].write(format.table(fields, columns), keys)
        for role, reports in (("events", answers.events), ("incidents", answers.incidents)):
            if role in self.sinks and reports:
                reports.sort(
                    key=lambda each: (each.row, each.key or "", each.learner is None, each.learner)
                )
                records = (self._record(each, block, places) for each in reports)
                text = self._formats[role].records(self._fields[role], records)
                self.sinks[role].write(text, pa.array([each.key for each in reports], pa.string()))

    def _answer_columns(
        self, format: Csv, block: Block, answers: Answers
    ) -> Iterator[tuple[str, Array]]:
        skipped, count = block.is_skipped, len(block.kept)
        statuses = np.full(len(skipped), SKIPPED)
        statuses[block.kept] = answers.statuses
        spread = pa.array(np.cumsum(~skipped) - 1, mask=skipped) if skipped.any() else None

        def of_all_rows(texts: Array) -> Array:
            return texts if spread is None else texts.take(spread)

        yield "row", format.texts(pa.array(block.numbers))
        yield "status", format.choices(STATUSES, statuses)
        for field, name in self._passed.items():
            yield field, format.texts(block.whole_column(name))
        for fields, found in zip(self._own, answers.by_learner, strict=True):
            if not isinstance(found, Alerts):
                yield fields[0], of_all_rows(format.texts(pa.array(found)))
                continue
            codes = np.zeros(count, np.int64)
            codes[list(found.reasons)] = np.arange(len(found.reasons)) + 1
            columns = (
                format.texts(pa.array(found.scores, mask=answers.statuses == EMPTY)),
                format.texts(pa.array(found.flagged)),
                format.choices([[], *found.reasons.values()], codes),
                *([format.texts(pa.array(found.thresholds))] if self._has_thresholds else []),
            )
            yield from zip(fields, map(of_all_rows, columns), strict=True)

    def _record(self, report: Finding, block: Block, places: Mapping[str, Any]) -> dict[str, Any]:
        row, what = block.kept[report.row], report.what
        record = {name: int(each[row]) for name, each in {"row": block.numbers, **places}.items()}
        learner = None if report.learner is None else report.learner + 1
        shared = {**record, self._key_field: report.key, "learner": learner, "kind": what.kind}
        if isinstance(what, Event):
            center = report.center and {str(name): value for name, value in report.center.items()}
            return shared | {"before": what.before, "after": what.after, "center": center}
        return shared | {
            "incident": what.number,
            "status": "open" if what.end is None else "closed",
            "start": what.start,
            "end": what.end,
            "peak": what.peak,
            "features": [str(blame.feature) for blame in what.blamed],
            "values": [blame.value for blame in what.blamed],
            "expected": [blame.expected for blame in what.blamed],
        }


def _kafka_places(block: Block) -> dict[str, Any]:
    if block.parts[0].cells.origin.partition < 0:
        return {}
    offsets = np.concatenate([part.cells.lines for part in block.parts])
    return dict(zip(_KAFKA_FIELDS, (block.partitions, offsets), strict=True))
