"""The summary for a paper, a page or a notebook. In each, names stay text."""

import html
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from streamkit.evaluation.result.summary import Line, ordered_figures, title
from streamkit.output.spreadsheet import csv_cell
from streamkit.terminal import printable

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


def _rows(
    lines: Sequence[Line],
    name: Callable[[str], str],
    number: Callable[[str], str] = str,
    bold: str = "{}",
) -> Iterator[list[str]]:
    """The header, and then a row for each line."""
    figures = ordered_figures(lines)
    yield [name(printable(text)) for text in ("stream", "learner", *map(title, figures))]
    for line in lines:
        row = [name(printable(line.stream)), name(printable(line.learner))]
        for cell in map(line.cells.get, figures):
            text = number(cell.text) if cell else "failed" * line.failed
            row.append(bold.format(text) if cell and cell.best else text)
        yield row


def as_markdown(lines: Sequence[Line], notes: Iterable[str]) -> str:
    def escape(text: str) -> str:
        return re.sub(r"[\\`*\[\]<>|&~$@]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)

    header, *rows = _rows(lines, escape, bold="**{}**")
    rule = ["---"] * 2 + ["---:"] * (len(header) - 2)
    table = "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))
    # At the start of a paragraph, a name could open a heading or a list.
    paragraphs = (re.sub(r"^ *(\d*)([#+.)-])", r"\1\\\2", escape(note)) for note in notes)
    return table + "".join(f"\n{text}\n" for text in paragraphs)


def as_latex(lines: Sequence[Line], notes: Iterable[str]) -> str:
    def escape(text: str) -> str:
        # TeX would join two dashes, quotes or commas into one sign.
        return re.sub(r"([-',])(?=\1)", r"\1{}", text.translate(_LATEX))

    def number(text: str) -> str:
        return re.sub("^-", "$-$", escape(text))

    header, *rows = _rows(lines, escape, number, r"\textbf{{{}}}")
    # An outer tabular makes one box of the table and its notes, which can be scaled as a whole.
    out = [r"\begin{tabular}{@{}l@{}}"]
    out += [rf"\begin{{tabular}}{{ll{'r' * (len(header) - 2)}}}", r"\hline"]
    out.append(" & ".join(header) + r" \\")
    for index, row in enumerate(rows):
        if not index or row[0] != rows[index - 1][0]:
            out.append(r"\hline")
        out.append(" & ".join(row) + r" \\")
    out += [r"\hline", r"\end{tabular} \\"]
    out.append(r"\parbox{\linewidth}{\smallskip\footnotesize\raggedright")
    out += [rf"{escape(note)}\par" for note in notes]
    return "\n".join([*out, "}", r"\end{tabular}", ""])


def as_html(lines: Sequence[Line], notes: Iterable[str]) -> str:
    header, *rows = _rows(lines, html.escape, bold="<b>{}</b>")
    head = "".join(f"<th>{text}</th>" for text in header)
    body = "".join(f"<tr>{''.join(f'<td>{text}</td>' for text in row)}</tr>\n" for row in rows)
    paragraphs = "".join(f"<p>{html.escape(note)}</p>\n" for note in notes)
    table = f"<table>\n<thead><tr>{head}</tr></thead>\n<tbody>\n{body}</tbody>\n</table>"
    # The classes keep a notebook from reading `$` as the start of a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">\n{table}\n{paragraphs}</div>'


def as_csv(columns: Mapping[str, Iterable[Any]]) -> str:
    """An undefined value is an empty cell."""

    def cell(value: Any) -> str:
        return "" if value is None or value != value else csv_cell(str(value))

    rows = [columns, *zip(*columns.values(), strict=True)]
    return "".join(f"{','.join(map(cell, row))}\n" for row in rows)
