"""The summary as plain text, which reads the same on a terminal and in a pipe."""

import itertools
import textwrap
from collections.abc import Iterator, Mapping, Sequence

from streamkit.evaluation.result.notes import heading, notes_on
from streamkit.evaluation.result.summary import Line, by_kind, folded, ordered_figures, title
from streamkit.terminal import printable

type _Column = tuple[list[str], list[str]]
"""The lines of a heading, and the cells."""

_GAP = "  "
_NAME_WIDTH = 20


def _column(line: Line, figures: Sequence[str]) -> list[str]:
    """The cells, with their means under each other."""
    if line.failed:
        return ["failed"]
    parts = []
    for figure in figures:
        cell = line.cells.get(figure)
        mean, sign, spread = (cell.text if cell else "").partition(" ±")
        parts.append((mean, sign + spread + ("*" if cell and cell.best else "")))
    width = max(len(mean) for mean, _ in parts)
    return [mean.rjust(width) + rest for mean, rest in parts]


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


def _table(lines: Sequence[Line], width: int) -> Iterator[str]:
    """A column for each learner. Those that do not fit go in a further block."""
    figures = ordered_figures(lines)
    names: _Column = ([], [printable(title(figure)) for figure in figures])
    blocks: list[list[_Column]] = [[]]
    for line in lines:
        column = folded(line.learner, _NAME_WIDTH), _column(line, figures)
        if blocks[-1] and max(map(len, _block([names, *blocks[-1], column]))) > width:
            blocks.append([])
        blocks[-1].append(column)
    for block in blocks:
        yield ""
        yield from _block([names, *block])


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
    key = ["* best"] * any(cell.best for cell in cells)
    key += ["± standard deviation over seeds"] * any("±" in cell.text for cell in cells)
    return "\n".join([*out, "    ".join(key)]).rstrip()
