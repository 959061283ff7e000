"""The summary for a paper, a page or a notebook. In each, names stay text."""

import html
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from streamkit.evaluation.result.summary import Line, by_stream, ordered_figures, title, wrap_name
from streamkit.output.spreadsheet import csv_cell
from streamkit.terminal import printable

COLUMN_POINTS, PAGE_POINTS = 240, 500
"""The widths of one column of a two-column page, and of both."""

_LETTER, _PADDING, _TINY = 4.3, 6, 0.82
_HEADING_LETTERS, _NAME_LETTERS = 12, 22
# pdfLaTeX knows these only as commands in formulas.
_SYMBOLS = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩϵϕ±≤≥≠≈∞"
_COMMANDS = """
    alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau
    upsilon varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega epsilon phi
    pm leq geq neq approx infty
"""
_LATEX = str.maketrans(
    {char: "\\" + char for char in "#$%&_{}"}
    | {char: f"{{{char}}}" for char in "[]*"}  # After a line break they would be its arguments.
    | {char: f"$\\{name}$" for char, name in zip(_SYMBOLS, _COMMANDS.split(), strict=True)}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r'\texttt{"}',
    }
)


class Entry(NamedTuple):
    text: str
    bold: bool = False

    @classmethod
    def of(cls, line: Line | None, figure: str) -> Entry:
        cell = line and line.cells.get(figure)
        return cls(cell.text, cell.best) if cell else cls("failed" * bool(line and line.failed))


type Row = tuple[Sequence[str], Sequence[Entry]]


class Table(NamedTuple):
    """In any format. A row has a name under each heading of the `corner`, and then its entries."""

    corner: Sequence[str]
    columns: Sequence[str]
    groups: Sequence[Sequence[Row]]
    notes: Sequence[str]

    @classmethod
    def of(cls, lines: Sequence[Line], notes: Iterable[str]) -> Table:
        figures = ordered_figures(lines)
        groups = [
            [([stream, x.learner], [Entry.of(x, name) for name in figures]) for x in own]
            for stream, own in by_stream(lines).items()
        ]
        return cls(["stream", "learner"], [*map(title, figures)], groups, list(notes))

    @property
    def rows(self) -> list[Row]:
        return [row for group in self.groups for row in group]

    def texts(self, escape: Callable[[str], str], bold: str) -> Iterator[list[str]]:
        """The header, and then each row."""
        yield [escape(printable(text)) for text in (*self.corner, *self.columns)]
        for names, entries in self.rows:
            texts = [escape(printable(name)) for name in names]
            yield texts + [
                (bold if x.bold else "{}").format(escape(printable(x.text))) for x in entries
            ]


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&~$@]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)


def markdown_paragraphs(notes: Iterable[str]) -> str:
    # At the start of a paragraph, a name could open a heading or a list.
    texts = (re.sub(r"^ *(\d*)([#+.)-])", r"\1\\\2", _markdown(printable(note))) for note in notes)
    return "".join(f"\n{text}\n" for text in texts)


def as_markdown(table: Table) -> str:
    header, *rows = table.texts(_markdown, "**{}**")
    rule = ["---"] * len(table.corner) + ["---:"] * len(table.columns)
    body = "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))
    return body + markdown_paragraphs(table.notes)


def _latex(text: str) -> str:
    # TeX would join two dashes, quotes or commas into one sign.
    text = re.sub(r"([-',])(?=\1)", r"\1{}", printable(text).translate(_LATEX))
    return re.sub(r"^-(?=\d)", "$-$", text)


def _latex_entry(entry: Entry) -> str:
    mean, sign, spread = entry.text.partition(" ±")
    text = rf"\textbf{{{_latex(mean)}}}" if entry.bold else _latex(mean)
    return text + rf"\,{{\tiny$\pm${_latex(spread)}}}" * bool(sign)


def _stacked(lines: Sequence[str], side: str) -> str:
    text = r"\\".join(map(_latex, lines))
    return (
        rf"\begin{{tabular}}[b]{{@{{}}{side}@{{}}}}{text}\end{{tabular}}"
        if len(lines) > 1
        else text
    )


def _points(texts: Iterable[str]) -> float:
    """About the width of a column, in a ten-point document."""
    parts = (text.partition(" ±") for text in texts)
    letters = (len(mean) + _TINY * len(sign + spread) for mean, sign, spread in parts)
    return _PADDING + _LETTER * max(letters, default=0)


def as_latex(table: Table, width: float) -> str:
    """Columns that do not fit the `width` go in a further block. A first name heads its group."""
    rows = table.rows
    heads = [wrap_name(name, _HEADING_LETTERS) for name in table.columns]
    names = [wrap_name(each[-1], _NAME_LETTERS) for each in (table.corner, *(x for x, _ in rows))]
    room = width - _points(line for name in names for line in name)
    widths = [_points([*head, *(x[at].text for _, x in rows)]) for at, head in enumerate(heads)]
    # An outer tabular makes one box of the table and its notes, which can be scaled as a whole.
    out = [r"\begin{tabular}{@{}l@{}}"]
    for block in _blocks(widths, room):
        out.append(rf"\footnotesize\setlength{{\tabcolsep}}{{{_PADDING // 2}pt}}%")
        out += [rf"\begin{{tabular}}{{l{'r' * len(block)}}}", r"\hline"]
        out.append(
            " & ".join([_stacked(names[0], "l"), *(_stacked(heads[at], "r") for at in block)])
            + r" \\"
        )
        for group in filter(None, table.groups):
            out.append(r"\hline")
            for heading in group[0][0][:-1]:
                text = _stacked(wrap_name(heading, int(width / _LETTER)), "l")
                out.append(rf"\multicolumn{{{len(block) + 1}}}{{l}}{{\textit{{{text}}}}} \\")
            for (*_, name), entries in group:
                texts = [_latex_entry(entries[at]) for at in block]
                out.append(
                    " & ".join([_stacked(wrap_name(name, _NAME_LETTERS), "l"), *texts]) + r" \\"
                )
        out += [r"\hline", r"\end{tabular} \\ \noalign{\smallskip}"]
    out.append(r"\parbox{\linewidth}{\footnotesize\raggedright")
    out += [rf"{_latex(note)}\par" for note in table.notes]
    return "\n".join([*out, "}", r"\end{tabular}", ""])


def _blocks(widths: Sequence[float], room: float) -> list[list[int]]:
    """The fewest runs of columns that fit, as even as they can be."""
    for count in range(1, len(widths)):
        blocks = [each.tolist() for each in np.array_split(np.arange(len(widths)), count)]
        if all(sum(widths[at] for at in block) <= room for block in blocks):
            return blocks
    return [[at] for at in range(len(widths))]


def as_html(table: Table) -> str:
    header, *rows = table.texts(html.escape, "<b>{}</b>")
    head = "".join(f"<th>{text}</th>" for text in header)
    body = "".join(f"<tr>{''.join(f'<td>{text}</td>' for text in row)}</tr>\n" for row in rows)
    paragraphs = "".join(f"<p>{html.escape(note)}</p>\n" for note in table.notes)
    markup = f"<table>\n<thead><tr>{head}</tr></thead>\n<tbody>\n{body}</tbody>\n</table>"
    # The classes keep a notebook from reading `$` as the start of a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">\n{markup}\n{paragraphs}</div>'


def as_csv(columns: Mapping[str, Iterable[Any]]) -> str:
    """An undefined value is an empty cell."""

    def cell(value: Any) -> str:
        return "" if value is None or value != value else csv_cell(str(value))

    rows = [columns, *zip(*columns.values(), strict=True)]
    return "".join(f"{','.join(map(cell, row))}\n" for row in rows)
