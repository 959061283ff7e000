"""Generating rbf, reading kdd, and writing a stream."""

import collections
import functools
import io
import itertools

import pandas as pd
from river import stream as river_stream
from river.datasets import synth

from benchmarks import moa
from benchmarks.harness import Table, data_folder, rate, seconds, times
from streamkit import make_stream
from streamkit.output.export import write_csv
from streamkit_generators.kdd import schema

KDD_FILE = "kdd/kddcup.data_10_percent.gz"


def _drain(text: str, n_rows: int | None) -> None:
    collections.deque(make_stream(text).chunks(1_000, n_rows), maxlen=0)


def generation() -> Table:
    cases = [
        ("rbf", "-a 2"),
        ("rbf:dims=20", "-a 20 -i 2"),
        ("rbf:n_clusters=200", "-K 200"),
        ("rbf:dims=5,merge_split=true,birth_death=true,event_interval=4000",
         "-a 5 -i 1 -M -C -E 4000"),
    ]  # fmt: skip
    rows = []
    for text, options in cases:
        ours = 500_000 / seconds(functools.partial(_drain, text, 500_000))[0]
        theirs = moa.generate_rate(options)
        rows.append([f"`{text}`", rate(ours), rate(theirs), times(ours / theirs)])
    method = "Rows a second, in chunks of 1,000, against RandomRBFGeneratorEvents in a warm JVM."
    return Table("Generating rbf", method, ["Stream", "streamkit", "MOA", "Times as fast"], rows)


def _take(dataset, n_rows: int) -> None:
    collections.deque(itertools.islice(dataset, n_rows), maxlen=0)


def _rivers_rbf(dims: int) -> synth.RandomRBFDrift:
    return synth.RandomRBFDrift(
        1, 1, n_classes=5, n_features=dims, n_centroids=5, change_speed=2e-5, n_drift_centroids=5
    )


def _rivers_kdd():
    numbers = dict.fromkeys(schema.CONTINUOUS, float)
    return river_stream.iter_csv(
        data_folder() / KDD_FILE, schema.LABEL, converters=numbers, fieldnames=schema.COLUMNS
    )


def row_by_row() -> Table:
    cases = [
        ("rbf", 20_000, lambda: _rivers_rbf(2)),
        ("rbf:dims=20", 10_000, lambda: _rivers_rbf(20)),
        ("rbf:dims=1000", 1_000, lambda: _rivers_rbf(1000)),
        ("kdd", 20_000, _rivers_kdd),
    ]
    rows = []
    for text, n_rows, peer in cases:
        sources = functools.partial(make_stream, text), peer
        jobs = [lambda source=source, n=n_rows: _take(source(), n) for source in sources]
        ours, theirs = (n_rows / time for time in seconds(*jobs, rounds=2))
        rows.append([f"`{text}`", rate(ours), rate(theirs), times(ours / theirs)])
    method = (
        "Rows a second as `(x, y)`, against river's `RandomRBFDrift` with five moving centres, and "
        "against its `iter_csv` on the same file, which does not scale."
    )
    return Table("As a river dataset", method, ["Stream", "streamkit", "river", "Times"], rows)


def files() -> Table:
    def read_with_pandas() -> None:
        frame = pd.read_csv(data_folder() / KDD_FILE, header=None)
        numbers = frame.select_dtypes("number")
        (numbers - numbers.min()) / (numbers.max() - numbers.min())

    stream = make_stream("rbf:dims=20")
    frame = pd.DataFrame(next(stream.chunks(50_000)).points)
    jobs = {
        "Read and scale all of `kdd`": (lambda: _drain("kdd", None), read_with_pandas),
        "Write 50,000 rows of 20 features as CSV": (
            lambda: write_csv(stream, io.BytesIO(), 50_000),
            lambda: frame.to_csv(io.BytesIO(), index=False),
        ),
    }
    timed = {name: seconds(*pair, rounds=2) for name, pair in jobs.items()}
    rows = [[name, ours, theirs, times(theirs / ours)] for name, (ours, theirs) in timed.items()]
    method = "Seconds. pandas holds all rows in memory; streamkit also generates those it writes."
    return Table("Reading kdd, writing CSV", method, ["Job", "streamkit", "pandas", "Times"], rows)


def details():
    yield generation()
    yield row_by_row()
    yield files()
