"""The commands for files as whole processes, and reading each format."""

import functools
import gzip
import itertools
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import river.stream

from benchmarks.harness import Table, rate, rows_of, seconds, times
from streamkit import make_stream

RIVER = [sys.executable, Path(__file__).parent.parent / "river_script.py"]
STREAMKIT = [sys.executable, "-m", "streamkit"]
RUN = [*STREAMKIT, "run", "--id", "host"]
JOBS = {
    "clusters": ["--learner", "kmeans:n_clusters=5"],
    "alerts": ["--learner", "atpc", "--learner", "gaussian"],
}
SCIKIT_LEARN = (
    "import pandas, pickle, sys; from sklearn import cluster, pipeline, preprocessing; "
    "model = pipeline.make_pipeline(preprocessing.StandardScaler(), cluster.MiniBatchKMeans(5)); "
    "model.fit(pandas.read_csv(sys.argv[1]).drop(columns='host')); "
    "pickle.dump(model, open(sys.argv[2], 'wb'))"
)
PANDAS = (
    "import pandas, sys; "
    "pandas.read_csv(sys.argv[1]).drop(columns='host').to_csv(sys.argv[2], index=False)"
)
# A child's peak starts at its parent's size, so a small process stands in between.
PEAK = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def sensor_frame(n_rows: int, width: int) -> pd.DataFrame:
    """Drifting clusters, in units from 1 to 1,000, with five decimals."""
    points = rows_of(f"rbf:dims={width},seed=31", n_rows).points * 10.0 ** (np.arange(width) % 4)
    return pd.DataFrame(points.round(5)).add_prefix("x")


@functools.cache
def _lines(suffix: str, width: int) -> tuple[bytes, list[bytes]]:
    """A header, and lines with two million values in all."""
    frame = sensor_frame(2_000_000 // width, width)
    frame.insert(0, "host", [f"web-{row % 50}" for row in range(len(frame))])
    if suffix == ".jsonl":
        return b"", frame.to_json(orient="records", lines=True).encode().splitlines(keepends=True)
    body, plain = pa.BufferOutputStream(), {"include_header": False, "quoting_style": "none"}
    pyarrow.csv.write_csv(pa.table(frame), body, pyarrow.csv.WriteOptions(**plain))
    lines = body.getvalue().to_pybytes().splitlines(keepends=True)
    return f"{','.join(frame.columns)}\n".encode(), lines


def write_rows(path: Path, n_rows: int, width: int = 20) -> Path:
    """Past two million values, the rows repeat."""
    header, lines = _lines(path.suffix, width)
    with path.open("wb") as file:
        file.write(header)
        file.writelines(itertools.islice(itertools.cycle(lines), n_rows))
    return path


def _whole_process(*command: object, rounds: int = 1) -> float:
    run = functools.partial(subprocess.run, list(map(str, command)), capture_output=True)
    return seconds(lambda: run(check=True), rounds=rounds)[0]


def _river_seconds(kind: str, path: Path, n_rows: int, width: int) -> float:
    """Extrapolated from 100 rows and a part. That multiplies any delay, so each is timed twice."""
    part, output = min(n_rows // 10, 50_000), path.with_name("river.csv")

    def taken(count: int) -> float:
        return _whole_process(*RIVER, kind, write_rows(path, count, width), output, rounds=2)

    start = taken(100)
    return start + (taken(part) - start) * (n_rows - 100) / (part - 100) if part > 100 else start


def runs(folder: Path) -> Table:
    for learners in JOBS.values():
        _whole_process(*RUN, *learners, "--stream", write_rows(folder / "in.csv", 20_000))
    rows = []
    for kind, suffix, n_rows, width in [
        ("clusters", ".csv", 1_000_000, 20),
        ("alerts", ".csv", 1_000_000, 20),
        ("alerts", ".jsonl", 200_000, 20),
        ("alerts", ".csv", 10_000, 1_000),
        ("alerts", ".csv", 100, 20),
    ]:
        path = write_rows(folder / f"in{suffix}", n_rows, width)
        saved = [
            "--output",
            folder / f"{len(rows)}.csv",
            "--checkpoint",
            folder / f"{len(rows)}.sk",
        ]
        ours = _whole_process(*RUN, *JOBS[kind], "--stream", path, *saved)
        theirs = _river_seconds(kind, path, n_rows, width)
        job = [" + ".join(JOBS[kind][1::2]), f"{suffix[1:]}, {n_rows:,} x {width:,}"]
        rows.append([*job, f"{ours:.1f}", f"{theirs:.1f}", times(theirs / ours)])
    method = (
        "Seconds for the whole process, from a file with an id column to CSV, with a checkpoint, "
        "compiled already. The river script (benchmarks/river_script.py) scales the rows and runs "
        "KMeans, river's fastest clusterer, and beside `gaussian` also HalfSpaceTrees. Its time is "
        "extrapolated from a tenth of the rows, or 50,000, with start-up counted once. `run` "
        "splits the next block of a file in a second thread."
    )
    header = ["Learners", "Input", "streamkit run", "river", "Times as fast"]
    return Table("run on a file", method, header, rows)


def _delay(*command: object, has_header: bool, n_rows: int = 300) -> float:
    header, lines = _lines(".csv", 20)
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(list(map(str, command)), **pipes) as process:

        def ask(text: bytes, n_lines: int = 1) -> float:
            start = time.perf_counter()
            process.stdin.write(text)
            process.stdin.flush()
            for _ in range(n_lines):
                assert process.stdout.readline(), process.stderr.read()
            return time.perf_counter() - start

        ask(header + lines[0], 1 + has_header)
        delays = list(map(ask, lines[1:n_rows]))
        process.communicate()
    return statistics.median(delays)


def slow_pipe() -> Table:
    ours = _delay(*RUN, *JOBS["alerts"], "--stream", "-", has_header=True)
    theirs = _delay(*RIVER, "alerts", "-", has_header=False)
    method = (
        "The median milliseconds from writing a row of 20 columns to reading its answer, for "
        "`atpc` and `gaussian`. Rows that arrive during that time are answered together."
    )
    row = [f"{ours * 1e3:.2f}", f"{theirs * 1e3:.2f}"]
    return Table("run on a slow pipe", method, ["streamkit run", "river"], [row])


def other_commands(folder: Path) -> Table:
    fit = [*STREAMKIT, "fit", *JOBS["clusters"], "--id", "host", "--stream"]
    generate, copy = [*STREAMKIT, "generate", "--id", "host", "--stream"], folder / "copy.csv"
    small, medium, large = (write_rows(folder / f"in{n}.csv", 10**n) for n in (2, 5, 6))
    models, python = [folder / "a.sk", folder / "b.sk"], [sys.executable, "-c"]
    jobs = {
        "fit, 100 rows": ([*fit, small, "--output", models[0]], [SCIKIT_LEARN, small]),
        "fit, 1,000,000 rows": ([*fit, large, "--output", models[1]], [SCIKIT_LEARN, large]),
        "generate, 100,000 rows": ([*generate, medium, "--output", copy], [PANDAS, medium]),
        "merge of two models": ([*STREAMKIT, "merge", *models, "--output", folder / "c.sk"], None),
        "inspect": ([*STREAMKIT, "inspect", models[1]], None),
    }
    rows = []
    for job, (command, peer) in jobs.items():
        ours = _whole_process(*command)
        theirs = _whole_process(*python, *peer, copy) if peer else None
        beside = [f"{theirs:.1f}", times(theirs / ours)] if theirs else ["-", "-"]
        rows.append([job, f"{ours:.1f}", *beside])
    method = (
        "Seconds for the whole process, on CSV files of 20 columns and with `kmeans`. The peers "
        "hold all rows in memory: pandas with scikit-learn's MiniBatchKMeans for `fit`, and "
        "pandas for `generate`. The shortest times are nearly all imports."
    )
    return Table("The other commands", method, ["Job", "streamkit", "Peer", "Times as fast"], rows)


def peak_memory(folder: Path, n_rows: int = 100_000) -> Table:
    peaks = []
    for count in (n_rows, 10 * n_rows):
        files = ["--stream", write_rows(folder / "in.csv", count), "--output", folder / "o.csv"]
        command = [sys.executable, "-c", PEAK, *RUN, *JOBS["alerts"], *map(str, files)]
        peak = int(subprocess.run(command, check=True, capture_output=True).stdout)
        peaks.append(peak / (2**20 if sys.platform == "darwin" else 2**10))
    growth = peaks[1] / peaks[0] - 1
    row = [
        f"{peaks[0]:.0f}",
        f"{peaks[1]:.0f}",
        f"{growth:+.1%}" + " (**above 20%**)" * (growth > 0.2),
    ]
    header = [f"{n_rows:,} rows", f"{10 * n_rows:,} rows", "Growth"]
    return Table("Peak memory of run", "MiB, for `atpc` and `gaussian` as above.", header, [row])


def _write_forms(frame: pd.DataFrame, folder: Path) -> Iterator[tuple[str, Path]]:
    plain = frame.to_csv(index=False)
    attributes = "".join(f"@attribute {name} numeric\n" for name in frame)
    gaps = frame.mask(np.random.default_rng(1).random(frame.shape) < 0.05)
    notes = [f"row {row}\nand more" for row in range(len(frame))]
    forms = {
        "CSV": (".csv", plain.encode()),
        "CSV, gzip": (".csv.gz", gzip.compress(plain.encode(), 1)),
        "CSV, all quoted": (".csv", frame.to_csv(index=False, quoting=1).encode()),
        "CSV, 5% NA": (".csv", gaps.to_csv(index=False, na_rep="NA").encode()),
        "CSV, decimal commas": (".csv", plain.replace(",", ";").replace(".", ",").encode()),
        "CSV, blank lines": (".csv", plain.replace("\n", "\n\n").encode()),
        "CSV, quoted line breaks": (".csv", frame.assign(note=notes).to_csv(index=False).encode()),
        "ARFF": (".arff", f"@relation r\n{attributes}@data\n{plain.split(maxsplit=1)[1]}".encode()),
        "JSON Lines": (".jsonl", frame.to_json(orient="records", lines=True).encode()),
        "Parquet": (".parquet", frame.to_parquet()),
    }
    for form, (suffix, data) in forms.items():
        (path := folder / f"data{suffix}").write_bytes(data)
        yield form, path


def _drain(rows: Iterator[object]) -> None:
    for _ in rows:
        pass


def _read_with_river(form: str, path: Path, names: list[str]) -> None:
    if form == "ARFF":
        _drain(river.stream.iter_arff(path))
    else:
        _drain(river.stream.iter_csv(path, converters=dict.fromkeys(names, float)))


def _read_with_pandas(form: str, path: Path) -> None:
    if form == "Parquet":
        pd.read_parquet(path, use_threads=False)
    elif form == "JSON Lines":
        pd.read_json(path, lines=True)
    else:
        pd.read_csv(path, **{"sep": ";", "decimal": ","} if "commas" in form else {})


def readers(
    shapes: tuple[tuple[int, int], ...] = ((200_000, 2), (40_000, 20), (500, 1_000)),
) -> Table:
    rows = []
    with tempfile.TemporaryDirectory() as name:
        for n_rows, width in shapes:
            frame = sensor_frame(n_rows, width)
            for form, path in _write_forms(frame, Path(name)):
                jobs = {"ours": lambda path=path: _drain(make_stream(path).blocks())}
                if form in ("CSV", "CSV, gzip", "CSV, all quoted", "ARFF"):
                    jobs["river"] = functools.partial(_read_with_river, form, path, list(frame))
                if form != "ARFF":
                    jobs["pandas"] = functools.partial(_read_with_pandas, form, path)
                taken = dict(zip(jobs, seconds(*jobs.values(), rounds=2), strict=True))
                peers = [
                    times(taken[peer] / taken["ours"]) if peer in taken else "-"
                    for peer in ("river", "pandas")
                ]
                rows.append([form, f"{n_rows:,} x {width:,}", rate(n_rows / taken["ours"]), *peers])
    method = (
        "Rows a second from `make_stream(path).blocks()`, which checks, encodes and scales, and "
        "how many times as fast that is as river's reader and as pandas, which loads it all. A "
        "second thread splits the next block."
    )
    return Table("Readers", method, ["Format", "Shape", "Rows a second", "river", "pandas"], rows)


def tables() -> Iterator[Table]:
    with tempfile.TemporaryDirectory() as name:
        yield runs(Path(name))


def details() -> Iterator[Table]:
    with tempfile.TemporaryDirectory() as name:
        yield peak_memory(Path(name))
        yield slow_pipe()
        yield other_commands(Path(name))
    yield readers()
