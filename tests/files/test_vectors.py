"""Embeddings as people store them."""

import gzip
import io
import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import sklearn.cluster
from sklearn.metrics import adjusted_rand_score

import streamkit
from streamkit import InputError
from streamkit_plugins import KMeans
from tests.files.reading import piped, table
from tests.running.sensors import answers, cli

WIDTH = 48
KMEANS = "kmeans:n_clusters=3,batch_size=50"
FORMATS = ["parquet", "jsonl", "npy"]
FRAMES = [pd.DataFrame, pl.DataFrame, pa.table]


def embeddings(n=300, width=WIDTH):
    rng = np.random.default_rng(0)
    group = rng.integers(3, size=n)
    return (rng.normal(size=(3, width))[group] + rng.normal(0, 0.5, (n, width))).round(4), group


def write(path, vectors, **others):
    if path.suffix == ".npy":
        np.save(path, vectors)
        return path
    lists = vectors.tolist() if isinstance(vectors, np.ndarray) else vectors
    rows = pa.table({**others, "vector": lists})
    if path.suffix == ".parquet":
        pq.write_table(rows, path)
    else:
        path.write_text("".join(f"{json.dumps(row)}\n" for row in rows.to_pylist()))
    return path


def matrix(source, name="vector", width=WIDTH, **options):
    columns = table(source, **{"scale": "auto", **options})
    return np.column_stack([columns[f"{name}.{index}"] for index in range(width)])


def run(path, *options, **more):
    return cli("run", "--learner", KMEANS, "--stream", path, *options, **more)


@pytest.mark.parametrize("form", FORMATS)
def test_dimensions_are_never_scaled_apart(tmp_path, form):
    X, group = embeddings()
    row = np.arange(len(X))
    X[:, :5] = np.column_stack([row, 1.7e9 + row, group, 0 * row + 7, 100 * X[:, 4]])
    np.testing.assert_array_equal(matrix(write(tmp_path / f"a.{form}", X)), X)
    if form != "npy":
        path = write(tmp_path / f"b.{form}", X, size=np.sin(row) * 1e6)
        found = matrix(path)
        np.testing.assert_allclose(found, X * found[0, 3] / 7)
        assert found[0, 3] < 1
        model = streamkit.fit(KMEANS, path)
        assert model.columns == ["size", "vector"]
        np.testing.assert_allclose([center["vector.3"] for center in model.centers.values()], 7)


@pytest.mark.parametrize("kind", [pa.list_, pa.large_list, lambda item: pa.list_(item, 3)])
@pytest.mark.parametrize("item", ["float16", "float32", "float64", "int8", "uint64"])
def test_parquet_lists_of_every_kind(tmp_path, kind, item):
    X = np.arange(12).reshape(4, 3)
    column = pa.array(list(X.astype(item)), kind(pa.from_numpy_dtype(item)))
    pq.write_table(pa.table({"s": pa.table({"e": column}).to_struct_array()}), tmp_path / "a")
    np.testing.assert_array_equal(matrix(tmp_path / "a", "s.e", 3), X)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["f2", ">f4", "longdouble", "i1", "u8", "bool"])
def test_npy_of_every_kind(tmp_path, dtype, order):
    X = np.random.default_rng(0).integers(3, size=(1_100, 2_000)).astype(dtype, order=order)
    np.testing.assert_array_equal(matrix(write(tmp_path / "a.npy", X), width=2_000), X)


@pytest.mark.parametrize("form", FORMATS)
def test_pipes_and_gzip(tmp_path, form):
    X, _ = embeddings()
    data = write(tmp_path / f"a.{form}", X).read_bytes()
    (path := tmp_path / "packed").write_bytes(gzip.compress(data))
    np.testing.assert_array_equal(matrix(path), X)
    with piped(data, sizes=(700, 90)):
        np.testing.assert_array_equal(matrix("-"), X)


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("data.0.e", lambda x: {"data": [{"e": x}], "text": "caf\u00e9 {"}),
        ("vector", lambda x: x),
        ("e", lambda x: {"e": list(map(str, x))}),
        ("e", lambda x: {"e": json.dumps(x)}),
    ],
    ids=["nested", "bare", "quoted numbers", "quoted list"],
)
def test_json_in_other_shapes(name, shape):
    X, _ = embeddings(20, 4_096)
    with piped("".join(f"{json.dumps(shape(x))}\n" for x in X.tolist()).encode()):
        np.testing.assert_array_equal(matrix("-", name, 4_096), X)


@pytest.mark.parametrize("unknown", [None, np.nan, "N/A"])
def test_an_unknown_dimension(unknown):
    X, _ = embeddings(5)
    lists, X[0, 0] = X.tolist(), np.nan
    lists[0][0] = unknown
    with piped("".join(f"{json.dumps({'vector': x})}\n" for x in lists).encode()):
        np.testing.assert_array_equal(matrix("-"), X)


def test_a_list_in_a_csv_cell(tmp_path):
    X, group = embeddings()
    pd.DataFrame({"vector": X.tolist(), "label": group}).to_csv(path := tmp_path / "a.csv")
    np.testing.assert_array_equal(matrix(path), X)


def test_the_formats_give_the_same_answers(tmp_path):
    X, group = embeddings()
    others = {"id": range(300), "text": [f"text {i}" for i in range(300)], "label": group}
    paths = [write(tmp_path / f"a.{form}", X, **others) for form in FORMATS]
    results = list(map(run, paths))
    assert len({result.stdout for result in results}) == 1
    assert adjusted_rand_score(group[100:], answers(results[0]).cluster[100:]) == 1
    for result in results:
        assert f"Vectors: vector ({WIDTH} dimensions)\n" in result.stderr
        assert "vector.1" not in result.stderr


@pytest.mark.parametrize("telling", ["vector", "size"])
def test_neither_a_vector_nor_a_column_drowns_the_other(tmp_path, telling):
    X, group = embeddings(1_000, 384)
    rng = np.random.default_rng(1)
    size = rng.normal(size=len(X))
    if telling == "size":
        X, size = rng.normal(size=X.shape), group + size / 20
    X[5] *= 1e4
    path = write(tmp_path / "a.parquet", X, size=size * 1e6)
    columns = table(path, scale="auto")
    points = np.column_stack(list(columns.values()))[6:]
    found = sklearn.cluster.KMeans(3, n_init=10, random_state=0).fit_predict(points)
    assert adjusted_rand_score(group[6:], found) > 0.8


@pytest.mark.parametrize("form", ["parquet", "jsonl"])
def test_options_name_the_vector(tmp_path, form):
    uneven = [[1.0] * (20 + row) for row in range(4)]
    path = write(tmp_path / f"a.{form}", uneven, a=[3, 1, 4, 1], short=[[1, 200]] * 4)
    assert list(table(path, ignore="vector,short")) == ["a"]
    assert list(table(path, columns="short")) == ["short.0", "short.1"]
    assert table(path, label="vector")["y"] == list(map(str, uneven))


@pytest.mark.parametrize("form", ["parquet", "jsonl"])
def test_a_null_vector_is_an_unknown_row(tmp_path, form):
    lists = embeddings()[0].tolist()
    lists[0], lists[200], lists[201], lists[202][0] = None, None, [], None
    path = write(tmp_path / f"a.{form}", lists, site=["a", "b"] * 150, kind=["c"] * 300)
    result = run(path)
    assert (answers(result).cluster[199:203] == -1).tolist() == [False, True, True, False]
    assert "Passed over 2 rows with no number in any of vector." in result.stderr


@pytest.mark.parametrize("form", ["parquet", "jsonl"])
@pytest.mark.parametrize(
    ("row", "cell", "problem"),
    [
        (70, [1.0, 2.0], "expected a list of 48 numbers; got a list of 2"),
        (0, [1.0] * 49, "expected a list of 48 numbers; got a list of 49"),
        (70, [0.0] * 47 + [np.inf], "dimension 47 is inf"),
    ],
)
def test_a_bad_vector_is_a_bad_row(tmp_path, form, row, cell, problem):
    X, _ = embeddings()
    path = write(tmp_path / f"a.{form}", [*X[:row].tolist(), cell, *X[row:].tolist()])
    with pytest.raises(InputError, match=rf"a.{form}, \w+ {row + 1}, column 'vector': {problem}"):
        table(path)
    np.testing.assert_array_equal(matrix(path, on_error="skip"), X)


@pytest.mark.parametrize("cell", ["oops", 5, ["a"] * WIDTH, [[1.0]] * WIDTH, ["\ud800"], [10**400]])
@pytest.mark.parametrize("size", [100, 10**6])
def test_json_that_is_no_vector(cell, size):
    cells = [*embeddings(5)[0].tolist(), cell]
    data = "".join(f"{json.dumps({'e': each})}\n" for each in cells).encode()
    with piped(data, (size,)), pytest.raises(InputError, match="line 6, column 'e': expected a"):
        table("-")


def test_a_long_list_after_a_short_one(tmp_path):
    with pytest.raises(InputError, match="line 2: column 'vector' has a list of 48 numbers"):
        table(write(tmp_path / "a.jsonl", [[1.0], [1.0] * WIDTH]))


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        (npy(np.ones((2, 3, 4))), r"the shape \(2, 3, 4\)"),
        (npy(np.ones(3)), r"the shape \(3,\)"),
        (npy(np.ones((2, 3), object)), "an array of object"),
        (npy(np.ones((2, 3), complex)), "an array of complex"),
        (npy(np.ones((0, 3))), "has no rows"),
        (npy(np.ones((5, 3)))[:-33], "row 4 of 5, column 'vector.1': the file is cut short"),
        (npy(np.ones((3, 5)).T)[:-9], "row 4 of 5, column 'vector.2': the file is cut short"),
        (npy(np.ones((5, 3)))[:40], "is not readable as .npy"),
        (npy(np.ones((5, 3))) * 2, "goes on after its matrix"),
        (b"", "is not readable as .npy"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_npy_that_is_no_matrix(tmp_path, data, problem):
    (path := tmp_path / "a.npy").write_bytes(data)
    with pytest.raises(InputError, match=f"a.npy.*{problem}"):
        table(path)


@pytest.mark.parametrize("form", FORMATS)
def test_wide_vectors_are_read_a_few_at_a_time(tmp_path, form):
    X = np.ones((3_000, 2_000), np.int8)
    path = write(tmp_path / f"a.{form}", [X[0], *[None] * 2_999] if form == "jsonl" else X)
    stream = streamkit.make_stream(path)
    sizes = list(map(len, next(stream.inputs(stream.new_encoder().schema)).read()))
    assert (sum(sizes), max(sizes)) == (3_000, 500)


@pytest.mark.parametrize("form", FORMATS)
def test_a_resumed_run_answers_as_a_whole_one(tmp_path, form):
    X, _ = embeddings()
    X[119] = np.nan
    path = write(tmp_path / f"a.{form}", X, size=np.sin(np.arange(300)) * 1e6)
    saved = ["--checkpoint", tmp_path / "model.sk"]
    parts = [answers(run(path, *saved, *limit)) for limit in (["--limit", 120], [])]
    pd.testing.assert_frame_equal(pd.concat(parts, ignore_index=True), answers(run(path)))
    assert len(cli("inspect", saved[1]).stdout.splitlines()) < 16


def test_a_checkpoint_with_a_column_for_each_dimension_goes_on(tmp_path, monkeypatch):
    """Release 0.1 read every list in JSON so."""
    X, group = embeddings()
    path, saved = write(tmp_path / "a.jsonl", X), tmp_path / "model.sk"
    with monkeypatch.context() as old:
        old.setattr("streamkit.files.json_lines.LONG", 10**6)
        run(path, "--checkpoint", saved, "--limit", 120)
    assert answers(run(path, "--checkpoint", saved)).row.tolist() == list(range(121, 301))
    model = streamkit.load(saved)
    assert len(model.columns) == WIDTH
    found = model.predict_many(pd.DataFrame({"vector": list(X)}))
    assert adjusted_rand_score(group, found) == 1
    assert model.predict_one({"vector": X[0].tolist()}) == found[0]


def test_a_model_takes_vectors_in_any_form(tmp_path):
    X, group = embeddings()
    size = np.sin(np.arange(300)) * 1e6
    model = streamkit.fit(KMEANS, write(tmp_path / "a.parquet", X, size=size))
    found = model.predict_many(np.column_stack([size, X])).tolist()
    assert adjusted_rand_score(group, found) == 1
    for frame in FRAMES:
        rows = frame({"vector": [*X.tolist(), None], "size": [*size, None]})
        assert np.asarray(model.predict_many(rows)).tolist() == [*found, -1]
    for form in (list, tuple, np.float32):
        rows = [{"vector": form(x), "size": s} for x, s in zip(X, size, strict=True)]
        assert list(map(model.predict_one, rows)) == found
    assert model.predict_one({"vector": None}) == -1
    with pytest.raises(InputError, match="column 'vector': expected a list of 48 numbers"):
        model.predict_one({"vector": [1, 2], "size": 1})


def test_a_matrix_suits_a_model_of_any_vector(tmp_path):
    X, group = embeddings()
    pq.write_table(pa.table({"e": list(X)}), path := tmp_path / "a.parquet")
    (bare := KMeans(n_clusters=3)).learn_many(X)
    for model in (streamkit.fit(KMEANS, path), bare):
        streamkit.save(model, saved := tmp_path / "model.sk")
        source = write(tmp_path / "a.npy", X)
        result = cli("run", "--no-learn", "--checkpoint", saved, "--stream", source)
        assert adjusted_rand_score(group, answers(result).cluster) == 1


def test_parts_are_merged(tmp_path):
    X, group = embeddings(2_400)
    for index, part in enumerate(np.split(X, 2)):
        write(tmp_path / f"p{index}.parquet", part, size=np.sin(np.arange(1_200)))
    model = streamkit.fit(KMEANS, f"{tmp_path}/p*")
    assert (
        adjusted_rand_score(
            group, model.predict_many(pa.table({"vector": list(X), "size": 0 * group}))
        )
        == 1
    )
    other = streamkit.fit(KMEANS, write(tmp_path / "a.npy", X[:, :20]))
    with pytest.raises(streamkit.ParameterError, match="48 dimensions in one model and 20"):
        model.merge(other)


@pytest.mark.parametrize("frame", [*FRAMES, lambda x: pl.DataFrame(x).cast(pl.Array(float, WIDTH))])
def test_a_bare_learner_takes_a_list_column(frame):
    X, _ = embeddings()
    ours, plain = KMeans(n_clusters=3), KMeans(n_clusters=3)
    ours.learn_many(rows := frame({"e": [None, *X.tolist()]}))
    plain.learn_many(X)
    assert ours.features[:2] == ("e.0", "e.1")
    assert np.asarray(ours.predict_many(rows)).tolist() == [-1, *plain.predict_many(X)]


@pytest.mark.parametrize("frame", FRAMES)
def test_a_bare_learner_refuses_unequal_lists(frame):
    with pytest.raises(InputError, match="row 1: 'e' must be a list of 2 numbers"):
        KMeans().learn_many(frame({"e": [[1.0, 2.0], [1.0]]}))
