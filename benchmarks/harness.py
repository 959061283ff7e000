"""What all suites share: timing, data and tables."""

import dataclasses
import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from streamkit import Chunk, make_stream

MOA_STREAMS = ("d2", "d5", "d10", "d20", "events_d5")


@dataclasses.dataclass
class Table:
    title: str
    method: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]

    def __str__(self) -> str:
        cells = [self.header, ["---"] * len(self.header), *self.rows]
        lines = ["| " + " | ".join(map(_cell, row)) + " |" for row in cells]
        return "\n".join([f"### {self.title}", "", self.method, "", *lines, ""])


def _cell(value: object) -> str:
    return f"{value:.3f}" if isinstance(value, float) else str(value)


def seconds(*jobs: Callable[[], object], rounds: int = 3) -> list[float]:
    """The best wall time of each job. They take turns, so a slow spell hits all alike."""
    best = [np.inf] * len(jobs)
    for _ in range(rounds):
        for index, job in enumerate(jobs):
            start = time.perf_counter()
            job()
            best[index] = min(best[index], time.perf_counter() - start)
    return best


def rate(per_second: float) -> str:
    """Three digits, such as 12.3M or 456k."""
    scale, unit = next(pair for pair in ((1e6, "M"), (1e3, "k"), (0, "")) if per_second >= pair[0])
    return f"{float(f'{per_second / (scale or 1):.3g}'):g}{unit}"


def times(ratio: float) -> str:
    return f"{ratio:,.{0 if ratio >= 20 else 1 if ratio >= 0.1 else 2}f}"


def data_folder() -> Path:
    return Path(os.environ["STREAMKIT_DATA"])


def moa_stream(name: str) -> Chunk:
    """50,000 rows from MOA's own generator; `name` is one of MOA_STREAMS."""
    table = np.loadtxt(data_folder() / f"rbf/moa_rbf_{name}_s1.csv.gz", delimiter=",", skiprows=1)
    return Chunk(np.ascontiguousarray(table[:, :-1]), table[:, -1].astype(np.int64))


def rows_of(stream: str, n_rows: int) -> Chunk:
    """The first rows of a stream, in memory."""
    return next(make_stream(stream).chunks(n_rows, limit=n_rows))


def dicts(points: np.ndarray) -> list[dict[str, float]]:
    names = [f"x{column}" for column in range(points.shape[1])]
    return [dict(zip(names, row, strict=True)) for row in points.tolist()]
