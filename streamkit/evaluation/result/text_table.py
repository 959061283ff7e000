"""The summary as plain text, which reads the same on a terminal and in a pipe."""

import itertools
import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence

from streamkit.evaluation.result.exports import Entry, Sheet
from streamkit.evaluation.result.notes import heading, notes_on, tuning
from streamkit.evaluation.result.summary import Line, by_kind, folded, ordered_figures, title
from streamkit.terminal import printable

type _Column = tuple[list[str], list[str]]
"""The lines of a heading, and the cells."""

_GAP = "  "
_NAME_WIDTH = 20


def _aligned(entries: Iterable[Entry]) -> list[str]:
    """With their means under each other."""
    parts = [(printable(each.text).partition(" ±"), "*" * each.bold) for each in entries]
    width = max(len(mean) for (mean, _, _), _ in parts)
    return [mean.rjust(width) + sign + spread + mark for (mean, sign, spread), mark in parts]


def _block(columns: Sequence[_Column]) -> Iterator[str]:
    height = max(len(head) for head, _ in columns)
    stacks = []
    for head, cells in columns:
        width = max(map(len, head + cells))
        stack = [""] * (height - len(head)) + head + ["-" * width] + cells
        stacks.append([text.ljust(width) for text in stack])
    for row in itertools.zip_longest(*stacks):
        texts = (text or " " * len(stack[0]) for text, stack in zip(row, stacks, strict=True))
        yield _GAP.join(texts).rstrip()


def _blocks(names: _Column, columns: Iterable[_Column], width: int) -> Iterator[str]:
    """Columns that do not fit go in a further block."""
    blocks: list[list[_Column]] = [[]]
    for column in columns:
        if blocks[-1] and max(map(len, _block([names, *blocks[-1], column]))) > width:
            blocks.append([])
        blocks[-1].append(column)
    for block in blocks:
        yield ""
        yield from _block([names, *block])


def _table(lines: Sequence[Line], width: int) -> Iterator[str]:
    """A column for each learner."""
    figures = ordered_figures(lines)
    columns = [
        (
            folded(x.learner, _NAME_WIDTH),
            ["failed"] if x.failed else _aligned(Entry.of(x, name) for name in figures),
        )
        for x in lines
    ]
    return _blocks(([], [printable(title(figure)) for figure in figures]), columns, width)


def sheet_as_text(sheet: Sheet, width: int) -> str:
    rows = [row for group in sheet.groups for row in group]
    names = [printable(sheet.corner[-1])], [printable(name[-1]) for name, _ in rows]
    columns = [
        (folded(name, _NAME_WIDTH), _aligned(entries[at] for _, entries in rows))
        for at, name in enumerate(sheet.columns)
    ]
    notes = [re.sub(r"\b[Bb]old\b", "*", printable(note)) for note in sheet.notes]
    lines = [part for note in notes for part in textwrap.wrap(note, width)]
    return "\n".join([*_blocks(names, columns, width), "", *lines]).strip("\n")


def as_plain_text(summary: Mapping[str, Sequence[Line]], protocol: str, width: int = 80) -> str:
    """A table for each stream."""
    out: list[str] = []
    for stream, lines in summary.items():
        out += textwrap.wrap(heading(stream, lines, protocol), width)
        if all(line.failed for line in lines):
            out.append("")
            continue
        out += [*(row for kind in by_kind(lines) for row in _table(kind, width)), ""]
        if notes := [part for note in notes_on(lines) for part in textwrap.wrap(note, width)]:
            out += [*notes, ""]
    cells = [cell for lines in summary.values() for line in lines for cell in line.cells.values()]
    has_seeds = any("±" in cell.text for cell in cells)
    key = ["* best" + ", or not significantly worse" * has_seeds] * any(x.best for x in cells)
    key += ["± standard deviation over seeds"] * has_seeds
    for note in tuning([line for lines in summary.values() for line in lines]):
        out += textwrap.wrap(note, width)
    return "\n".join([*out, "    ".join(key)]).rstrip()
