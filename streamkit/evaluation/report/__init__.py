"""Learners compared over many streams: a table for each measure, tests and pictures."""

import math
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
lazy from matplotlib.figure import Figure

from streamkit.errors import ParameterError, unknown
from streamkit.evaluation.report import figures
from streamkit.evaluation.report.folder import write_report
from streamkit.evaluation.report.statistics import Comparison
from streamkit.evaluation.result import Result, exports, notes
from streamkit.evaluation.result.exports import Entry, Table
from streamkit.evaluation.result.summary import (
    DESCRIPTIVE,
    SIZE,
    SPEED,
    Line,
    by_stream,
    ordered_figures,
    summarise,
    title,
)
from streamkit.evaluation.result.text_table import as_text
from streamkit.plots.figure import PICTURE_SUFFIXES, save_figure


class Report:
    """The runs of a result as streams by learners. It prints as a table for each measure."""

    def __init__(self, result: Result, measures: str | Sequence[str] = ()) -> None:
        self._result, self._lines = result, summarise(result.runs)
        self._streams = by_stream(self._lines)
        known = ordered_figures(self._lines)
        asked = [measures] if isinstance(measures, str) else measures
        self.measures = [name if name in known else name.lower() for name in asked]
        for name in self.measures:
            if name not in known:
                raise unknown("measure in these results", name, known)
        self.measures = self.measures or [x for x in known if x not in (SIZE, *DESCRIPTIVE)]

    def _grid(self, measure: str) -> tuple[list[str], dict[str, dict[str, Line]]]:
        """The learners and the streams that have the measure anywhere."""
        having = [line for line in self._lines if measure in line.cells]
        if not having:
            raise unknown("measure in these results", measure, self.measures)
        learners = list(dict.fromkeys(line.learner for line in self._lines))
        scored = {x.learner for x in having if not math.isnan(x.score(measure))}
        learners = [name for name in learners if name in (scored or {x.learner for x in having})]
        streams = dict.fromkeys(line.stream for line in having)
        return learners, {x: {line.learner: line for line in self._streams[x]} for x in streams}

    def _scores(self, measure: str, *others: str) -> tuple[list[str], np.ndarray]:
        """By stream, learner and figure, where all were run and the measure means something."""
        learners, streams = self._grid(measure)
        shared = [
            [x[name] for name in learners] for x in streams.values() if x.keys() >= {*learners}
        ]
        scores = [
            [[line.score(figure) for figure in (measure, *others)] for line in lines]
            for lines in shared
            if not all(math.isnan(line.score(measure)) for line in lines)
            and not any(line.misleads(measure) for line in lines)
        ]
        return learners, np.reshape(scores, (len(scores), len(learners), 1 + len(others)))

    def comparison(self, measure: str) -> Comparison | None:
        """The mean ranks and the tests, if there is a stream to compare learners on."""
        learners, scores = self._scores(measure)
        is_cost = any(line.is_cost(measure) for line in self._lines)
        is_possible = len(scores) and len(learners) > 1 and measure not in DESCRIPTIVE
        return (
            Comparison(learners, scores[..., 0] * (-1 if is_cost else 1)) if is_possible else None
        )

    def _table(self, measure: str) -> Table:
        learners, streams = self._grid(measure)
        rows = [
            ([stream], [Entry.of(lines.get(name), measure) for name in learners])
            for stream, lines in streams.items()
        ]
        remarks, last = [], []
        if comparison := self.comparison(measure):
            best, ranks = comparison.order[0], enumerate(comparison.ranks)
            entries = [Entry(f"{rank:.2f}", not comparison.differ(best, at)) for at, rank in ranks]
            last, remarks = [(["mean rank"], entries)], [_verdict(comparison)]
        shown = [line for lines in streams.values() for line in lines.values()]
        shown = [line for line in shown if line.learner in learners]
        remarks += notes.remarks(shown, measure, self._result.settings["protocol"])
        return Table([title(measure)], learners, [rows, last], remarks)

    def _tests(self, measure: str) -> Table | None:
        if not (comparison := self.comparison(measure)):
            return None
        order, names = comparison.order, comparison.learners

        def entry(first: int, second: int) -> Entry:
            p_value = _p_text(comparison.p_values[order[first], order[second]])
            is_significant = comparison.differ(order[first], order[second])
            return Entry(p_value, is_significant) if first < second else Entry("")

        count = len(order)
        rows = [
            ([names[order[first]]], [entry(first, second) for second in range(1, count)])
            for first in range(count - 1)
        ]
        remark = (
            f"p-values of Wilcoxon's signed-rank test on {comparison.n_streams} streams, with "
            "Holm's correction. Learners are in order of rank. Bold marks a significant difference."
        )
        return Table([f"{title(measure)}, p"], [names[at] for at in order[1:]], [rows], [remark])

    def _choices(self) -> dict[str, Table]:
        """For each tuned learner, what was chosen on each stream."""
        tables = {}
        for learner in dict.fromkeys(line.learner for line in self._lines if line.choices):
            lines = [line for line in self._lines if line.learner == learner and line.choices]
            names = list(dict.fromkeys(name for line in lines for name in line.choices))
            rows = [([x.stream], [Entry(x.choices.get(name, "")) for name in names]) for x in lines]
            remarks = [f"The values that tuning chose for {learner}, with each seed."]
            if tied := ", ".join(line.stream for line in lines if line.is_tuning_tied):
                remarks.append(f"On {tied}, {notes.TIED}.")
            tables[f"tuning-{learner}"] = Table([learner], names, [rows], remarks)
        return tables

    def _tables(self) -> dict[str, Table]:
        tables: dict[str, Table | None] = {}
        for measure in self.measures:
            tables |= {measure: self._table(measure), f"{measure}-tests": self._tests(measure)}
        return {name: table for name, table in tables.items() if table} | self._choices()

    def _method(self) -> list[str]:
        protocol = self._result.settings["protocol"]
        headings = (notes.heading(*each, protocol) for each in self._streams.items())
        return [notes.method(self._lines, protocol), *(f"{each}." for each in headings)]

    def to_text(self, width: int = 80) -> str:
        tables = [*map(self._table, self.measures), *self._choices().values()]
        return "\n\n".join(as_text(each, width) for each in tables)

    def to_markdown(self) -> str:
        """All tables and tests, and the method."""
        parts = [exports.as_markdown(each) for each in self._tables().values()]
        return "\n".join([*parts, exports.markdown_paragraphs(self._method()).lstrip()])

    def to_latex(self, measure: str, width: float = exports.PAGE_POINTS) -> str:
        """One measure's table. Learners that do not fit the `width` in points go below."""
        return exports.as_latex(self._table(measure), width)

    def plot_ranks(self, measure: str, path: str | os.PathLike[str] | None = None) -> Figure:
        """The critical-difference diagram."""
        if not (comparison := self.comparison(measure)):
            raise ParameterError("ranks need two learners that were run on the same stream")
        return save_figure(figures.draw_ranks(comparison, measure), path)

    def plot_speed(self, measure: str, path: str | os.PathLike[str] | None = None) -> Figure:
        """Each learner's mean score against its geometric mean speed, on the same streams."""
        if not (points := self._speeds(measure)):
            raise ParameterError("no stream has a score and a speed of every learner")
        return save_figure(figures.draw_speed(points, measure), path)

    def _speeds(self, measure: str) -> dict[str, tuple[float, float]]:
        learners, pairs = self._scores(measure, SPEED)
        pairs = pairs[np.isfinite(pairs).all(axis=(1, 2))]
        return {
            name: (math.exp(np.log(pairs[:, at, 1]).mean()), float(pairs[:, at, 0].mean()))
            for at, name in enumerate(learners if len(pairs) else ())
        }

    def plot_parameter(
        self, parameter: str, measure: str | None = None, path: str | os.PathLike[str] | None = None
    ) -> Figure:
        """The scores of the candidates if it was tuned, and else of the runs."""
        runs = self._result.runs
        tuned = [run for run in runs if parameter in run.chosen]
        measure = tuned[0].tuned_by if tuned else measure or self.measures[0]
        if not (points := figures.parameter_points(runs, parameter, measure)):
            known = {name for run in runs for name in run.learner_parameters}
            raise unknown("parameter in these results", parameter, known)
        is_alone = all(len(run.chosen) == 1 for run in tuned)
        return save_figure(figures.draw_parameters({parameter: points}, measure, is_alone), path)

    def _pictures(self, parameters: Sequence[str]) -> Iterator[tuple[str, Figure]]:
        for measure in self.measures:
            if self.comparison(measure):
                yield f"{measure}-ranks", self.plot_ranks(measure)
            if measure not in (SPEED, SIZE, *DESCRIPTIVE) and self._speeds(measure):
                yield f"{measure}-speed", self.plot_speed(measure)
        for parameter in parameters:
            yield f"parameter-{parameter}", self.plot_parameter(parameter)
        tuned = [run for run in self._result.runs if run.chosen]
        for learner in dict.fromkeys(run.learner for run in tuned):
            runs = [run for run in tuned if run.learner == learner]
            names, measure = dict.fromkeys(x for run in runs for x in run.chosen), runs[0].tuned_by
            panels = {name: figures.parameter_points(runs, name, measure) for name in names}
            yield f"tuning-{learner}", figures.draw_parameters(panels, measure, len(names) == 1)

    def save(
        self,
        folder: str | os.PathLike[str],
        format: str = "pdf",
        width: float | None = None,
        parameters: Sequence[str] = (),
    ) -> list[Path]:
        """Write `report.md`, each table as LaTeX and each picture. Returns their paths."""
        if f".{format}" not in PICTURE_SUFFIXES:
            raise unknown("format", format, [suffix[1:] for suffix in PICTURE_SUFFIXES])
        tables = {
            name: exports.as_latex(x, width or exports.PAGE_POINTS)
            for name, x in self._tables().items()
        }
        return write_report(
            folder, self.to_markdown(), tables, dict(self._pictures(parameters)), format
        )

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return "".join(exports.as_html(self._table(measure)) for measure in self.measures)


def _p_text(p_value: float) -> str:
    return f"{p_value:.3f}" if p_value >= 0.001 else f"{p_value:.0e}"


def _verdict(comparison: Comparison) -> str:
    count = f"{comparison.n_streams} stream{'s' * (comparison.n_streams > 1)}"
    is_tested = not math.isnan(comparison.friedman)
    friedman = f" Friedman's test gives p = {_p_text(comparison.friedman)}." * is_tested
    return (
        f"Ranks are over the {count} on which all can be compared, and a failure ranks last."
        f"{friedman} "
        "Bold marks the ranks that are not significantly worse than the best, by Wilcoxon's test "
        "with Holm's correction at the 5% level."
    )
