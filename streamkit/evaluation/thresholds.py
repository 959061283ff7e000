"""The threshold that would have served best, from a run's answers and the true incidents."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from streamkit.arrays import Bools, Floats, Ints
from streamkit.errors import InputError
from streamkit.evaluation.trials.events import Spans, event_figures
from streamkit.files import values
from streamkit.files.cells import Array, Hints
from streamkit.files.opening import read_cells
from streamkit.preprocessing import keys
from streamkit.preprocessing.clock import Clock
from streamkit.rows.times import LATEST

_CANDIDATES, _MOST_FLAGGED = 200, 0.1
_BETWEEN_KEYS = 100


class Choice(NamedTuple):
    threshold: float
    figures: dict[str, float]


class _TextColumns:
    """A file's columns as text, by their names in lower case."""

    def __init__(self, path: str) -> None:
        self.path, blocks = path, list(read_cells(path, "utf-8", "yes", Hints(), lambda: None))
        for cells in blocks:
            for line, fault in cells.faults.items():
                raise InputError(f"{cells.origin.place(line)}: {fault}")
        self._blocks = blocks
        self.names = {name.lower(): name for cells in blocks for name in cells.columns}
        self.lines = np.concatenate([np.empty(0, np.int64), *(cells.lines for cells in blocks)])
        if not len(self.lines):
            raise InputError(f"{path} has no rows")

    def text(self, name: str) -> Array:
        if (name := self.names.get(name.lower(), name)) not in self.names.values():
            raise InputError(f"{self.path} has no column {name!r}")
        parts = (cells.columns.get(name, pa.nulls(len(cells))) for cells in self._blocks)
        return pa.concat_arrays([values.as_text(part) for part in parts])

    def has_dates(self, name: str) -> bool:
        return any(map(values.is_date, values.first_values(self.text(name), 1)[1]))

    def places(self, name: str, if_empty: float = np.nan) -> Floats:
        """Times in seconds, or plain numbers."""
        found = Clock().seconds(text := self.text(name))
        for row in np.flatnonzero(np.abs(found) > LATEST)[:1].tolist():
            raise InputError(
                f"{self.path}, line {self.lines[row]}, column {name!r}: "
                f"{text[row].as_py()!r:.60} is neither a time nor a row number"
            )
        return np.where(np.isnan(found), if_empty, found)


def _truth(answers: _TextColumns, incidents: _TextColumns, by: str | None) -> tuple[Ints, Bools]:
    """The rows in the order of their keys, and whether each lies in an incident."""
    starts, ends = incidents.places("start"), incidents.places("end", np.inf)
    dated = filter(answers.has_dates, answers.names)
    is_timed = incidents.has_dates("start")
    if (place := next(dated, None) if is_timed else next(iter(answers.names))) is None:
        raise InputError(f"{incidents.path} has times, and {answers.path} has none")
    places = answers.places(place)
    groups = list(keys.groups(answers.text(by))) if by else [("", np.arange(len(places)))]
    own = dict(keys.groups(incidents.text(by))) if by and by.lower() in incidents.names else None
    truth = np.zeros(len(places), np.bool_)
    for key, rows in groups:
        for incident in range(len(starts)) if own is None else own.get(key, ()):
            truth[rows] |= (starts[incident] <= places[rows]) & (places[rows] <= ends[incident])
    if not truth.any():
        raise InputError(f"no row of {answers.path} lies in an incident of {incidents.path}")
    gap = np.full(_BETWEEN_KEYS, -1)
    return np.concatenate([part for _, rows in groups for part in (rows, gap)]), truth


def choose(
    answers_path: str, incidents_path: str, by: str | None, field: str
) -> tuple[Choice, Choice | None]:
    """The threshold with the best event F1, and how the run's own alerts did."""
    answers, incidents = _TextColumns(answers_path), _TextColumns(incidents_path)
    if by is None:  # The key is the one column that the two files share, besides the usual ones.
        usual = {"row", "start", "end", "status", "features", "partition", "offset"}
        by = next((name for name in incidents.names if name in answers.names.keys() - usual), None)
    order, truth = _truth(answers, incidents, by)
    scores, spans = values.to_numbers(answers.text(field), "."), Spans()
    spans.add(np.append(truth, False)[order], 0)

    def figures(alerts: Bools) -> dict[str, float]:
        (alarms := Spans()).add(np.append(alerts, False)[order], 0)
        return event_figures(alarms, spans, int(np.count_nonzero(~truth)))

    distinct = np.unique(scores[np.isfinite(scores)])[::-1]
    if len(distinct) < 2:
        raise InputError(f"{answers_path} has too few distinct scores in {field!r}")
    ranks = np.unique(
        np.geomspace(1, max(_MOST_FLAGGED * len(distinct), 1), _CANDIDATES).astype(int)
    )
    levels = ((distinct[ranks - 1] + distinct[ranks]) / 2).tolist()
    tried = [Choice(level, figures(scores > level)) for level in levels]
    best = max(each.figures["event-f1"] for each in tried)
    # Of equally good ones the middle, which has room on both sides.
    equals = [each for each in tried if each.figures["event-f1"] == best]
    flag = field.replace("score", "anomaly")
    flags = values.to_text(answers.text(flag)).to_pylist() if flag in answers.names else None
    own = flags and Choice(np.nan, figures(np.array([each in ("1", "true") for each in flags])))
    return equals[len(equals) // 2], own or None
