"""Tables as plain text, which reads the same on a terminal and in a pipe."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence

from streamkit.evaluation.result.exports import Entry, Table
from streamkit.evaluation.result.notes import heading, notes_on, tuning
from streamkit.evaluation.result.summary import (
    Line,
    by_kind,
    by_stream,
    ordered_figures,
    title,
    wrap_name,
)
from streamkit.terminal import aligned, printable

_NAME_WIDTH = 20


def _cells(entries: Iterable[Entry]) -> list[str]:
    """With their means under each other."""
    parts = [(printable(each.text).partition(" ±"), "*" * each.bold) for each in entries]
    width = max(len(mean) for (mean, _, _), _ in parts)
    return [mean.rjust(width) + sign + spread + mark for (mean, sign, spread), mark in parts]


def _block(table: Table, places: Sequence[int]) -> list[str]:
    """The names of the rows, and the columns at these places."""
    heads = [
        [printable(table.corner[-1])],
        *(wrap_name(table.columns[x], _NAME_WIDTH) for x in places),
    ]
    bodies = [[printable(names[-1]) for names, _ in table.rows]]
    bodies += [_cells(entries[place] for _, entries in table.rows) for place in places]
    height = max(map(len, heads))
    columns = [
        [""] * (height - len(head)) + head + ["-" * max(map(len, head + body))] + body
        for head, body in zip(heads, bodies, strict=True)
    ]
    return aligned(zip(*columns, strict=True))


def _wrapped(paragraphs: Iterable[str], width: int) -> str:
    return "\n".join(textwrap.fill(each, width) for each in paragraphs)


def as_text(table: Table, width: int) -> str:
    """Columns that do not fit the `width` go in a further block."""
    blocks = [[0]]
    for place in range(1, len(table.columns)):
        if max(map(len, _block(table, [*blocks[-1], place]))) > width:
            blocks.append([])
        blocks[-1].append(place)
    notes = _wrapped((re.sub(r"\b[Bb]old\b", "*", printable(x)) for x in table.notes), width)
    return "\n\n".join([*("\n".join(_block(table, each)) for each in blocks), notes]).rstrip()


def _learners_across(lines: Sequence[Line]) -> Table:
    figures = ordered_figures(lines) or [""]  # If all failed, one row says so.
    rows = [([title(name)], [Entry.of(line, name) for line in lines]) for name in figures]
    return Table([""], [line.learner for line in lines], [rows], [])


def _key(lines: Sequence[Line]) -> Iterator[str]:
    cells = [cell for line in lines for cell in line.cells.values()]
    has_seeds = any("±" in cell.text for cell in cells)
    if any(cell.best for cell in cells):
        yield "* best, or not significantly worse" if has_seeds else "* best"
    if has_seeds:
        yield "± standard deviation over seeds"


def summary_as_text(lines: Sequence[Line], protocol: str, width: int) -> str:
    """For each stream, a table of its clusterers and one of its detectors."""
    parts = []
    for stream, own in by_stream(lines).items():
        parts.append(textwrap.fill(heading(stream, own, protocol), width))
        if not all(line.failed for line in own):
            parts += [as_text(_learners_across(kind), width) for kind in by_kind(own)]
            parts.append(_wrapped(notes_on(own), width))
    parts.append(f"{_wrapped(tuning(lines), width)}\n{'    '.join(_key(lines))}".strip())
    return "\n\n".join(filter(None, parts))
