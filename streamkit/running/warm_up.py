"""Loading or compiling the learners' code on made-up rows, so that no real row waits for that."""

import contextlib

import numpy as np
import pyarrow as pa

from streamkit.contracts.clusterer import Clusterer
from streamkit.files.cells import Origin, numbered
from streamkit.models.model import Model
from streamkit.preprocessing.block import Block
from streamkit.preprocessing.encoder import Encoder
from streamkit.preprocessing.gaps import UnknownCounts
from streamkit.preprocessing.schema import Schema
from streamkit.running.answers import Answers
from streamkit.workers.executors import holding_notices

_N_ROWS, _MANY_ROWS = 1_500, 10_000


def _rows(count: int) -> dict[str, pa.Array]:
    """Hourly rows with a rhythm, clusters that drift and pause, gaps, noise, a late column."""
    rng, hours = np.random.default_rng(0), np.arange(count)
    x, y = rng.normal([20 * (hours % 24 < 12), 30 * (hours // 400 % 3) * (hours % 2)])
    y += hours / 300
    is_noise = (rng.random(count) < 0.1) & (hours > _N_ROWS)
    x[is_noise], y[is_noise] = rng.uniform(-10, 100, (2, is_noise.sum()))
    x[600:1_600:450], y[700::300], x[-1] = 1e3, np.nan, np.nan
    late = np.where(hours < 1_200, np.nan, rng.normal(size=count))
    columns = {
        "key": np.zeros(count).astype(str),
        "time": 1.7e9 + 3_600 * hours,
        "x": x,
        "y": y,
        "late": late,
    }
    return {name: pa.array(cells) for name, cells in columns.items()}


def warm_up(model: Model, learn: bool) -> None:
    choices = {"time": ["time"], "by" if model.encoder.schema.chosen("by") else "ignore": ["key"]}
    encoder = Encoder(Schema(choices), model.encoder.scale.method)
    count = _MANY_ROWS if any(isinstance(each, Clusterer) for each in model.learners) else _N_ROWS
    cells = numbered(Origin(""), _rows(count), 1, count)
    # A learner may be made for other rows than these.
    with contextlib.suppress(Exception), holding_notices():
        stand_in = type(model)([learner.clone() for learner in model.learners], encoder)
        # A single row has another layout in memory than many, and so other compiled code.
        for part, learns in ((cells[:-2], True), (cells[-2:-1], True), (cells[-1:], learn)):
            block = Block(list(encoder.schema.read(part, skip=False)), encoder.schema.n_slots)
            Answers(stand_in, block, learns, UnknownCounts(), model.progress.min_duration)
