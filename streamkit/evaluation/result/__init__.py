"""What `evaluate` returns."""

import dataclasses
import json
import math
import os
import platform
from collections.abc import Iterator
from importlib import metadata
from typing import Any, Literal

lazy import narwhals.stable.v2 as nw
lazy from matplotlib.figure import Figure

from streamkit.errors import ParameterError, unknown
from streamkit.evaluation.result import exports
from streamkit.evaluation.result.notes import footnotes, notes_on
from streamkit.evaluation.result.run import Run
from streamkit.evaluation.result.settings import plain
from streamkit.evaluation.result.summary import Line, figures_of, summarise
from streamkit.evaluation.result.text_table import as_plain_text
from streamkit.terminal import printable
lazy from streamkit.evaluation.result.plot import draw_scores
lazy from streamkit.evaluation.result.trace import draw_traces
lazy from streamkit.plots.figure import save_figure

type Per = Literal["learner", "run", "window"]

_LIBRARIES = ("streamkit-ml", "river", "numpy", "numba", "scipy")


@dataclasses.dataclass(repr=False)
class Result:
    """The runs of an evaluation, by stream, learner and seed. It prints as a table."""

    runs: list[Run]
    settings: dict[str, Any]
    interrupted: bool = False

    @property
    def mean(self) -> dict[str, float]:
        """Each figure of one learner on one stream, averaged over seeds."""
        if len(lines := self._lines()) != 1:
            raise ParameterError("there are several learners or streams; see runs or to_frame()")
        return {name: lines[0].cells[name].mean for name in lines[0].runs[0].mean if lines[0].cells}

    @property
    def model(self) -> Any:
        """The trained copy of the learner, if there was one run and no scheduler."""
        if len(self.runs) != 1 or self.runs[0].model is None:
            raise ParameterError("only a single run in this process keeps its model")
        return self.runs[0].model

    @property
    def failures(self) -> list[Run]:
        """The runs that ended in an error."""
        return [run for run in self.runs if run.error is not None]

    def failure_messages(self) -> list[str]:
        """A line for each distinct failure."""
        seeds: dict[tuple[str, str | None], list[int]] = {}
        for run in self.failures:
            seeds.setdefault((_what_failed(run), run.error), []).append(run.seed)
        return [
            printable(f"{what} (seed {', '.join(map(str, sorted(set(which))))}): {error}")
            for (what, error), which in seeds.items()
        ]

    def _footnotes(self) -> Iterator[str]:
        yield from footnotes(summarise(self.runs), self.settings["protocol"])
        if self.interrupted:
            yield "The evaluation was interrupted, so learners may have seen different rows."

    def _lines(self) -> list[Line]:
        return [line for lines in summarise(self.runs).values() for line in lines]

    def _records(self, per: Per) -> Iterator[dict[str, Any]]:
        if per == "learner":
            yield from map(_line_record, self._lines())
            return
        for run in self.runs:
            key = {"learner": run.learner, "stream": run.stream, "seed": run.seed}
            if per == "run":
                yield key | {"points": run.points, **figures_of(run), "error": run.error or ""}
                continue
            for index in range(run.n_windows):
                values = {name: column[index] for name, column in run.windows.items()}
                counts = {name: int(values.pop(name)) for name in ("position", "rows")}
                yield key | counts | values

    def _columns(self, per: Per) -> dict[str, list[Any]]:
        if per not in (choices := ("learner", "run", "window")):
            raise unknown("value of per", str(per), choices)
        records = list(self._records(per))
        names = dict.fromkeys(["learner", "stream", *(name for x in records for name in x)])
        return {name: [record.get(name, math.nan) for record in records] for name in names}

    def to_frame(self, per: Per = "run", backend: str = "pandas") -> Any:
        """A pandas, polars or pyarrow frame with a row per run, window, or learner and stream."""
        library: Any = backend
        return nw.from_dict(self._columns(per), backend=library).to_native()

    def to_csv(self, per: Per = "learner") -> str:
        """The same rows as `to_frame`. By default the summary, with `_std` over seeds."""
        return exports.as_csv(self._columns(per))

    def to_markdown(self) -> str:
        """The summary with the best in bold, and under it the method and the notes."""
        return exports.as_markdown(self._lines(), self._footnotes())

    def to_latex(self) -> str:
        """The same as a `tabular` that needs no package."""
        return exports.as_latex(self._lines(), self._footnotes())

    def to_text(self, width: int = 80) -> str:
        """The summary as the command prints it."""
        return as_plain_text(summarise(self.runs), self.settings["protocol"], width)

    def to_json(self) -> str:
        """Every run's figures, with the settings and versions that it takes to repeat them."""
        record = {
            "runs": [_run_record(run) for run in self.runs],
            **self.settings,
            "interrupted": self.interrupted,
            "notes": {stream: notes_on(lines) for stream, lines in summarise(self.runs).items()},
            "versions": {name: metadata.version(name) for name in _LIBRARIES}
            | {"python": platform.python_version()},
        }
        return json.dumps(plain(record), indent=2)

    def plot(self, path: str | os.PathLike[str] | None = None) -> Figure:
        """Each measure over time, as a matplotlib figure. With a path it is saved as well."""
        figure = draw_scores(summarise(self.runs))
        if path is not None:
            save_figure(figure, path)
        return figure

    def plot_series(self, path: str | os.PathLike[str] | None = None) -> Figure:
        """The first stream, with each detector's scores and alerts, and the true incidents."""
        runs = [run for run in self.runs if run.trace and not run.error]
        if not runs:
            raise ParameterError("a picture of the series needs a detector")
        own = (run for run in runs if (run.stream, run.seed) == (runs[0].stream, runs[0].seed))
        figure = draw_traces(runs[0].stream, {run.learner: run.trace for run in own if run.trace})
        if path is not None:
            save_figure(figure, path)
        return figure

    def __repr__(self) -> str:
        return "\n".join([self.to_text(), *self.failure_messages()])

    def _repr_html_(self) -> str:
        return exports.as_html(self._lines(), self._footnotes())


def _what_failed(run: Run) -> str:
    match run.culprit:
        case ("stream", name):
            return f"the stream {name} failed"
        case ("measure", name):
            return f"the measure {name} failed on {run.stream}"
    return f"{run.learner} failed on {run.stream}"


def _line_record(line: Line) -> dict[str, Any]:
    record: dict[str, Any] = {"learner": line.learner, "stream": line.stream}
    record |= {"seeds": len(line.runs), "failed": sum(bool(run.error) for run in line.runs)}
    for name, cell in line.cells.items():
        record |= {name: cell.mean, f"{name}_std": cell.spread}
    return record


def _run_record(run: Run) -> dict[str, Any]:
    unlisted = (
        "cause",
        "events",
        "smaller_is_better",
        "skips_unassigned",
        "needs_labels",
        "model",
        "trace",
    )
    fields = {name: value for name, value in vars(run).items() if name not in unlisted}
    return fields | {"windows": run.n_windows}
