"""Answers, events and incidents as the lines of CSV or of JSON Lines."""

import json
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamkit.arrays import Ints
from streamkit.files.cells import Array
from streamkit.output import spreadsheet
from streamkit.running.answers import Alerts, Answers

EVENT_FIELDS = ("row", "learner", "kind", "before", "after")
INCIDENT_FIELDS = (
    "row",
    "learner",
    "incident",
    "status",
    "start",
    "end",
    "peak",
    "features",
    "values",
    "expected",
)


def field_names(id_name: str | None, detects: Sequence[bool]) -> list[str]:
    """A second learner of a kind has fields such as `cluster_2`."""
    names = []
    for index, is_detector in enumerate(detects):
        number = detects[: index + 1].count(is_detector)
        own = ("score", "anomaly", "features") if is_detector else ("cluster",)
        names += [name if number == 1 else f"{name}_{number}" for name in own]
    return [f"input_{id_name}" if id_name in names else id_name or "row", *names]


class Csv:
    missing: ClassVar[str] = ""
    flags: ClassVar[tuple[str, str]] = ("0", "1")
    special: ClassVar[str] = f"{spreadsheet.FORMULA}|{spreadsheet.NEEDS_QUOTES}"

    def header(self, names: Sequence[str]) -> bytes:
        return f"{','.join(map(self.cell, names))}\n".encode()

    def start(self, names: Sequence[str]) -> bytes:
        """How a file with these fields begins."""
        return self.header(names) or self.joints(names)[0].encode()

    def joints(self, names: Sequence[str]) -> list[str]:
        """What stands before each cell of a line, and after the last."""
        return ["", *[","] * (len(names) - 1), "\n"]

    def cell(self, value: Any) -> str:
        """A tuple holds ids, and a list holds names or values."""
        if isinstance(value, tuple):
            return " ".join(map(str, value))
        parts = value if isinstance(value, list) else [value]
        return spreadsheet.csv_cell(*("" if part is None else str(part) for part in parts))

    def plain(self, texts: Array) -> Array:
        """`cell` for texts with nothing `special`."""
        return texts

    def answers(self, names: Sequence[str], ids: Array, answers: Answers) -> bytes:
        columns = [self._ids(ids)]
        for each in answers.by_learner:
            columns += self._alerts(each) if isinstance(each, Alerts) else [_digits(each)]
        *before, end = self.joints(names)
        pieces = [piece for pair in zip(before, columns, strict=True) for piece in pair]
        lines = pc.binary_join_element_wise(*pieces, end, "")
        whole = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "")
        return bytes(whole[0].as_buffer())

    def events(self, answers: Answers, row_numbers: Ints) -> bytes:
        lines = [
            (int(row_numbers[row]), learner + 1, event.kind, event.before, event.after)
            for row, learner, event in sorted(answers.reports, key=lambda report: report[:2])
        ]
        return self._lines(EVENT_FIELDS, lines)

    def incidents(self, answers: Answers, row_numbers: Ints) -> bytes:
        lines = []
        for row, learner, each in sorted(answers.incidents, key=lambda report: report[:2]):
            place = int(row_numbers[row]), learner + 1, each.number
            span = "open" if each.end is None else "closed", each.start, each.end, each.peak
            names = [str(blame.feature) for blame in each.blamed]
            values = [_known(blame.value) for blame in each.blamed]
            expected = [_known(blame.expected) for blame in each.blamed]
            lines.append((*place, *span, names, values, expected))
        return self._lines(INCIDENT_FIELDS, lines)

    def _lines(self, names: Sequence[str], lines: Iterable[Sequence[Any]]) -> bytes:
        *before, end = self.joints(names)
        texts = (
            "".join(map(str.__add__, before, map(self.cell, cells), strict=True)) + end
            for cells in lines
        )
        return "".join(texts).encode()

    def _ids(self, ids: Array) -> Array:
        texts = ids.cast(pa.string())
        if not pa.types.is_integer(ids.type):
            special = pc.match_substring_regex(texts, self.special).fill_null(False)
            cells = pa.array(map(self.cell, texts.filter(special).to_pylist()), pa.string())
            texts = pc.replace_with_mask(self.plain(texts), special, cells)
        return texts.fill_null(self.missing)

    def _alerts(self, alerts: Alerts) -> list[Array]:
        reasons = pa.array(map(self.cell, [[], *alerts.reasons]), pa.string())
        return [
            _digits(alerts.scores),
            pa.array(self.flags).take(alerts.flagged.view(np.int8)),
            reasons.take(alerts.flagged.cumsum() * alerts.flagged),
        ]


class JsonLines(Csv):
    missing = "null"
    flags = ("false", "true")
    special = r'["\\\x00-\x1f\x7f-\x{9f}\x{2028}\x{2029}]'

    def header(self, names: Sequence[str]) -> bytes:
        return b""

    def joints(self, names: Sequence[str]) -> list[str]:
        first, *others = map(self.cell, names)
        return [f"{{{first}: ", *(f", {name}: " for name in others), "}\n"]

    def cell(self, value: Any) -> str:
        return json.dumps(value)

    def plain(self, texts: Array) -> Array:
        return pc.binary_join_element_wise('"', texts, '"', "")


def _known(value: float) -> float | None:
    return value if np.isfinite(value) else None


def _digits(numbers: np.ndarray[Any, Any]) -> Array:
    return pa.array(numbers).cast(pa.string())


FORMATS = {"csv": Csv(), "jsonl": JsonLines()}
