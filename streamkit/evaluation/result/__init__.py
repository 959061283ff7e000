"""What `evaluate` returns."""

import dataclasses
import json
import math
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

lazy import narwhals.stable.v2 as nw
lazy from matplotlib.figure import Figure

from streamkit.errors import InputError, ParameterError, unknown
from streamkit.evaluation.result import exports
from streamkit.evaluation.result.notes import footnotes, notes_on
from streamkit.evaluation.result.records import record_of, run_of, versions
from streamkit.evaluation.result.run import Run
from streamkit.evaluation.result.settings import jsonable
from streamkit.evaluation.result.summary import Line, by_stream, figures_of, summarise
from streamkit.evaluation.result.text_table import summary_as_text
from streamkit.terminal import printable
lazy from streamkit.evaluation.result.plot import draw_scores
lazy from streamkit.evaluation.result.trace import draw_traces
lazy from streamkit.plots.figure import save_figure

type Per = Literal["learner", "run", "window"]

_DERIVED = ("runs", "interrupted", "notes", "versions")


@dataclasses.dataclass(repr=False)
class Result:
    """The runs of an evaluation, by stream, learner and seed. It prints as a table."""

    runs: list[Run]
    settings: dict[str, Any]
    interrupted: bool = False

    @classmethod
    def load(cls, *paths: str | os.PathLike[str]) -> Result:
        """The finished runs of saved results, joined. Rivals must have had the same rows."""
        results = {path: _read(path) for path in paths}
        if len({each.settings["protocol"] for each in results.values()}) > 1:
            raise InputError("these results were taken under different protocols")
        runs: dict[tuple[str, str, int], Run] = {}
        conditions: dict[tuple[str, int, bool], tuple[Any, ...]] = {}
        for path, result in results.items():
            for run in (run for run in result.runs if run.is_whole or run.error):
                earlier = runs.get(key := (run.stream, run.learner, run.seed))
                if (
                    earlier
                    and not (earlier.error or run.error)
                    and _outcome(earlier) != _outcome(run)
                ):
                    raise InputError(
                        f"in {path}, {run.learner} has other parameters or scores than before; "
                        "give it another name"
                    )
                runs[key] = earlier if earlier and run.error else run
                place, own = (run.stream, run.seed, run.is_detector), _conditions(run)
                if not run.error and conditions.setdefault(place, own) != own:
                    raise InputError(
                        f"in {path}, {run.learner} was scored on other rows of {run.stream} than "
                        "its rivals; give all the same settings, limit, window and tuning"
                    )
        _check_seeds(runs.values())
        if not runs:
            raise InputError("these results hold no finished run")
        streams, learners = ([*dict.fromkeys(key[at] for key in runs)] for at in (0, 1))
        order = sorted(runs, key=lambda x: (streams.index(x[0]), learners.index(x[1]), x[2]))
        return cls([runs[key] for key in order], results[paths[0]].settings)

    @property
    def mean(self) -> dict[str, float]:
        """Each figure of one learner on one stream, averaged over seeds."""
        if len(lines := summarise(self.runs)) != 1:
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

    def _table(self) -> exports.Table:
        notes = list(footnotes(lines := summarise(self.runs), self.settings["protocol"]))
        if self.interrupted:
            notes.append(
                "The evaluation was interrupted, so learners may have seen different rows."
            )
        return exports.Table.of(lines, notes)

    def _records(self, per: Per) -> Iterator[dict[str, Any]]:
        if per == "learner":
            yield from map(_line_record, summarise(self.runs))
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
        columns = {name: [record.get(name, math.nan) for record in records] for name in names}
        parameters = _parameter_columns(self.runs) if per == "run" else {}
        return columns | {name: each for name, each in parameters.items() if name not in columns}

    def to_frame(self, per: Per = "run", backend: str = "pandas") -> Any:
        """A pandas, polars or pyarrow frame with a row per run, window, or learner and stream.

        A run's row has a column for each parameter.
        """
        library: Any = backend
        return nw.from_dict(self._columns(per), backend=library).to_native()

    def to_csv(self, per: Per = "learner") -> str:
        """The same rows as `to_frame`. By default the summary, with `_std` over seeds."""
        return exports.as_csv(self._columns(per))

    def to_markdown(self) -> str:
        """The summary with the best in bold, and under it the method and the notes."""
        return exports.as_markdown(self._table())

    def to_latex(self, width: float | None = None) -> str:
        """The same as a `tabular` that needs no package, and fits a `width` of 240 points."""
        return exports.as_latex(self._table(), width or exports.COLUMN_POINTS)

    def to_text(self, width: int = 80) -> str:
        """The summary as the command prints it."""
        return summary_as_text(summarise(self.runs), self.settings["protocol"], width)

    def to_json(self) -> str:
        """Every run's figures, with the settings and versions that it takes to repeat them."""
        streams = by_stream(summarise(self.runs))
        record = {
            "runs": [record_of(run) for run in self.runs],
            **self.settings,
            "interrupted": self.interrupted,
            "notes": {stream: notes_on(own) for stream, own in streams.items()},
            "versions": versions(),
        }
        return json.dumps(jsonable(record), indent=2)

    def plot(self, path: str | os.PathLike[str] | None = None) -> Figure:
        """Each measure over time, as a matplotlib figure. With a path it is saved as well."""
        return save_figure(draw_scores(summarise(self.runs)), path)

    def plot_series(self, path: str | os.PathLike[str] | None = None) -> Figure:
        """The first stream, with each detector's scores and alerts, and the true incidents."""
        runs = [run for run in self.runs if run.trace and not run.error]
        if not runs:
            raise ParameterError("a picture of the series needs a detector")
        own = (run for run in runs if (run.stream, run.seed) == (runs[0].stream, runs[0].seed))
        figure = draw_traces(runs[0].stream, {run.learner: run.trace for run in own if run.trace})
        return save_figure(figure, path)

    def __repr__(self) -> str:
        return "\n".join([self.to_text(), *self.failure_messages()])

    def _repr_html_(self) -> str:
        return exports.as_html(self._table())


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


def _read(path: str | os.PathLike[str]) -> Result:
    try:
        record = json.loads(Path(path).expanduser().read_bytes())
        settings = {name: record[name] for name in ("protocol", "window", "limit", "measures")}
        runs = list(record["runs"])
    except ValueError, KeyError, TypeError, RecursionError:
        raise InputError(
            f"{path} is no result; `evaluate --summary FILE.json` writes one"
        ) from None
    settings |= {name: record[name] for name in record.keys() - {*_DERIVED}}
    return Result([run_of(each, path) for each in runs], settings)


def _check_seeds(runs: Iterable[Run]) -> None:
    seeds: dict[str, dict[str, set[int]]] = {}
    for run in runs:
        seeds.setdefault(run.stream, {}).setdefault(run.learner, set()).add(run.seed)
    for stream, by_learner in seeds.items():
        (first, usual), *others = by_learner.items()
        for learner in (name for name, own in others if own != usual):
            raise InputError(f"on {stream}, {first} and {learner} were run with different seeds")


def _outcome(run: Run) -> tuple[Any, ...]:
    return run.learner_parameters, {name: f"{value:.6g}" for name, value in run.mean.items()}


def _conditions(run: Run) -> tuple[Any, ...]:
    """What must be alike for runs on a stream to be compared."""
    return run.points, run.window, run.unscored, run.checksum


def _parameter_columns(runs: Sequence[Run]) -> dict[str, list[Any]]:
    """Empty where a learner lacks the parameter, and text if it is not always a number."""
    columns = {}
    for name in dict.fromkeys(name for run in runs for name in run.learner_parameters):
        values = [run.learner_parameters.get(name) for run in runs]
        kinds = {type(value) for value in values if value is not None}
        if not kinds <= {int, float} and kinds != {bool}:
            values = [None if value is None else str(value) for value in values]
        elif float in kinds:
            values = [None if value is None else float(value) for value in values]
        columns[name] = values
    return columns
