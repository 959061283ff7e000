"""Runs, pooled over seeds into the cells of a table."""

import collections
import dataclasses
import itertools
import math
import re
from collections.abc import Sequence

import numpy as np
lazy from scipy import special

from streamkit.evaluation.result.run import Run
from streamkit.terminal import printable

SPEED, SIZE = "rows_per_second", "model_bytes"
DESCRIPTIVE = ("clusters", "unassigned", "alerts", "anomalies")
"""Figures of which neither more nor less is better."""
LEVEL = 0.05
"""Of all tests of significance."""
LEFT_OUT_MARGIN = 0.05
"""How much more of the rows than a rival a learner may leave out, and still be called best."""

# These are adjusted for chance. Other figures, cost among them, may gain from doing no work.
_FAIR_TO_ONE_CLUSTER = ("ari", "ari-joined")
_ACRONYM = re.compile(r"\b(ari|auc|cmm|f1|moa|nmi|roc|ssq)\b")


def title(figure: str) -> str:
    """A figure's name as it is printed."""
    name, colon, options = figure.partition(":")
    name = {SPEED: "rows/s", SIZE: "model size"}.get(name, name)
    return _ACRONYM.sub(lambda match: match[0].upper(), name) + colon + options


def wrap_name(name: str, width: int) -> list[str]:
    """A long name in lines of about `width`, broken between its parts."""
    lines = [""]
    for part in re.split(r"(?<=[:,|/ ])", printable(name)):
        if len(lines[-1] + part) > width:
            lines.append("")
        lines[-1] += part
    return [line.strip() for line in lines if line]


def _three_digits(value: float, units: Sequence[str]) -> str:
    rounded = float(f"{value:.3g}")
    power = min(int(math.log10(max(rounded, 1)) // 3), len(units) - 1)
    return f"{rounded / 1000**power:g}{units[power]}"


@dataclasses.dataclass
class Cell:
    """The mean over seeds, and their standard deviation, which is NaN for a single seed."""

    figure: str
    mean: float
    spread: float
    best: bool = False
    withheld: str | None = None
    """Why it is not marked best, though it leads."""

    @property
    def text(self) -> str:
        if math.isnan(self.mean):
            return "n/a"
        if self.figure == SPEED:
            return _three_digits(self.mean, ("", "k", "M", "G"))
        if self.figure == SIZE:
            return _three_digits(self.mean, (" B", " kB", " MB", " GB"))
        numbers = [self.mean] if math.isnan(self.spread) else [self.mean, self.spread]
        return " ±".join(format(number, self._format) for number in numbers)

    @property
    def _format(self) -> str:
        fixed = {"clusters": ".1f", "unassigned": ".1%", "alerts": ".2%", "anomalies": ".2%"}
        tiny = self.figure.startswith("ssq") and abs(self.mean) < 0.1
        return fixed.get(self.figure, ".3g" if tiny or abs(self.mean) >= 1e4 else "z.3f")


@dataclasses.dataclass
class Line:
    """One learner on one stream. It has no cells if any seed failed: the rest would flatter it."""

    stream: str
    learner: str
    runs: list[Run]
    cells: dict[str, Cell]

    @property
    def failed(self) -> bool:
        return any(run.error for run in self.runs)

    def score(self, figure: str) -> float:
        return self.cells[figure].mean if figure in self.cells else math.nan

    def misleads(self, figure: str) -> bool:
        """Whether the figure means nothing here, or gives this learner a lead that is not real."""
        is_withheld = figure in self.cells and self.cells[figure].withheld
        return bool(is_withheld) or figure in (*self.meaningless, *self.flaws)

    def is_cost(self, figure: str) -> bool:
        return figure in (SIZE, *self.runs[0].smaller_is_better)

    @property
    def choices(self) -> dict[str, str]:
        """For each tuned parameter, the value that was chosen with each seed."""
        names = dict.fromkeys(name for run in self.runs for name in run.chosen)
        values = {x: [str(run.chosen.get(x, "-")).lower() for run in self.runs] for x in names}
        return {
            name: " / ".join(each if len({*each}) > 1 else each[:1])
            for name, each in values.items()
        }

    @property
    def is_tuning_tied(self) -> bool:
        """Whether, with some seed, the first part could not tell the candidates apart."""
        scores = (
            {each.score for each in run.attempts if each.score == each.score} for run in self.runs
        )
        return any(len(each) == 1 for each in scores)

    @property
    def n_windows(self) -> int:
        return sum(run.n_windows for run in self.runs)

    @property
    def one_cluster_windows(self) -> int:
        return sum(run.one_cluster_windows for run in self.runs)

    @property
    def collapsed(self) -> bool:
        """Whether the learner uses a single cluster in most windows."""
        return 2 * self.one_cluster_windows > self.n_windows

    @property
    def meaningless(self) -> Sequence[str]:
        """The measures that compare clusters with classes, if most windows hold a single class."""
        one_class = 2 * sum(run.one_class_windows for run in self.runs) > self.n_windows
        return self.runs[0].needs_labels if one_class else ()

    @property
    def flaws(self) -> dict[str, str]:
        """The measures that could mislead in most windows, and why."""
        counts = collections.Counter[tuple[str, str]]()
        for run in self.runs:
            for name, flaws in run.flaws.items():
                counts.update({(name, flaw): count for flaw, count in flaws.items()})
        return {name: flaw for (name, flaw), count in counts.items() if 2 * count > self.n_windows}

    @property
    def left_out(self) -> float:
        return float(np.mean([run.left_out for run in self.runs]))


def figures_of(run: Run) -> dict[str, float]:
    return {**run.mean, SPEED: run.rows_per_second, SIZE: run.model_bytes}


def ordered_figures(lines: Sequence[Line]) -> list[str]:
    """The figures that any line has: quality first and cost last."""
    names = dict.fromkeys(name for line in lines for name in line.cells)
    return sorted(names, key=lambda name: (name in (SPEED, SIZE), name in DESCRIPTIVE))


def _scores(runs: Sequence[Run], figure: str) -> list[float]:
    return [figures_of(run).get(figure, math.nan) for run in runs]


def _cell(figure: str, runs: Sequence[Run]) -> Cell:
    values = np.array(_scores(runs, figure))
    values = values[~np.isnan(values)]
    several = len(values) > 1 and np.isfinite(values).all()
    mean = float(values.mean()) if len(values) else math.nan
    return Cell(figure, mean, float(values.std(ddof=1)) if several else math.nan)


def by_stream(lines: Sequence[Line]) -> dict[str, list[Line]]:
    return {stream: list(own) for stream, own in itertools.groupby(lines, lambda x: x.stream)}


def by_kind(lines: Sequence[Line]) -> list[list[Line]]:
    """Clusterers and detectors apart, since they do different work."""
    kinds = ([x for x in lines if x.runs[0].is_detector == kind] for kind in (False, True))
    return [kind for kind in kinds if kind]


def _least_difference(rivals: Sequence[Line], figure: str) -> float:
    """Fisher's least significant difference between means, with the seeds as blocks.

    One figure for all pairs means that no learner is marked while a better one is not.
    """
    seeds = set.intersection(*({run.seed for run in line.runs} for line in rivals))
    shared = ([run for run in line.runs if run.seed in seeds] for line in rivals)
    values = np.array([[_comparable(x, figure) for x in _scores(runs, figure)] for runs in shared])
    values = values[:, np.isfinite(values).all(axis=0)]
    if (n_seeds := values.shape[1]) < 2:
        return 0.0
    values -= values.mean(axis=0)
    freedom = (len(rivals) - 1) * (n_seeds - 1)
    variance = np.sum((values - values.mean(axis=1, keepdims=True)) ** 2) / freedom
    return float(special.stdtrit(freedom, 1 - LEVEL / 2) * math.sqrt(2 * variance / n_seeds))


def _comparable(value: float, figure: str) -> float:
    """Costs differ by factors."""
    return math.log(value) if figure in (SPEED, SIZE) and value > 0 else value


def _mark_best(lines: Sequence[Line], figure: str) -> None:
    """Mark the best, and all that are not significantly worse or that equal it as printed."""
    rivals = [line for line in lines if not math.isnan(line.score(figure))]
    if len(rivals) < 2 or any(figure in (*line.meaningless, *line.flaws) for line in rivals):
        return
    run = rivals[0].runs[0]
    best = (min if rivals[0].is_cost(figure) else max)(rivals, key=lambda x: x.score(figure))
    least = _least_difference(rivals, figure)
    allowed = min(line.left_out for line in rivals) + LEFT_OUT_MARGIN
    for line in rivals:
        cell = line.cells[figure]
        is_equal = cell.text.partition("±")[0] == best.cells[figure].text.partition("±")[0]
        gap = _comparable(cell.mean, figure) - _comparable(best.score(figure), figure)
        if is_equal or abs(gap) < least:
            if line.collapsed and figure not in _FAIR_TO_ONE_CLUSTER:
                cell.withheld = "it uses a single cluster"
            elif figure in run.skips_unassigned and line.left_out > allowed:
                cell.withheld = "it has more unassigned rows than a rival, and those are not scored"
            cell.best = not cell.withheld


def summarise(runs: Sequence[Run]) -> list[Line]:
    """From runs that are ordered by stream and learner."""
    lines = []
    for (stream, learner), group in itertools.groupby(runs, lambda r: (r.stream, r.learner)):
        lines.append(line := Line(stream, learner, list(group), {}))
        if not line.failed:
            line.cells = {name: _cell(name, line.runs) for name in figures_of(line.runs[0])}
    for rivals in itertools.chain.from_iterable(map(by_kind, by_stream(lines).values())):
        for figure in set(ordered_figures(rivals)) - set(DESCRIPTIVE):
            _mark_best(rivals, figure)
    return lines
