import datetime
import gzip
import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import river.stream

import streamkit
from streamkit import InputError
from streamkit.files.cells import Hints
from streamkit.files.opening import read_cells
from tests.files.reading import assert_same, piped, read, table

ARFF = """% A comment
@RELATION 'a b'
@attribute 'x 1' REAL % another
@attribute color {'dark, red', NA}
@attribute note string
@attribute class{p,q}
@data
1.5, 'dark, red', 'it\\'s 100%', p,
? NA word q
{0 2, 3 q}
{}
"""


@pytest.mark.parametrize(
    ("name", "n_rows", "label"),
    [
        ("capymoa_electricity_tiny", 2000, "class"),
        ("moa_small_classification", 3, None),
        ("nsl_kdd_test_head200", 200, "class"),
        ("openml_adult", 10, "class"),
        ("weka_breast-cancer", 286, "Class"),
        ("weka_iris", 150, "class"),
        ("weka_labor", 57, "class"),
        ("weka_weather.numeric", 14, "play"),
    ],
)
def test_arff_agrees_with_river(data, name, n_rows, label):
    path = data / f"arff/{name}.arff"
    ours = list(streamkit.make_stream(path, scale="none"))
    assert len(ours) == n_rows
    for (x, y), (row, target) in zip(ours, river.stream.iter_arff(path, label), strict=True):
        cells = {key.strip("'"): value for key, value in row.items()}
        levels = {f"{key}={value}": 1 for key, value in cells.items() if isinstance(value, str)}
        numbers = {key: value for key, value in cells.items() if not isinstance(value, str)}
        expected = {key: value for key, value in (levels | numbers).items() if value}
        assert {key: value for key, value in x.items() if abs(value) > 0} == expected
        assert y == target


def test_the_other_arff_files(data):
    moa = table(data / "arff/moa_agrawal_generated.arff")
    assert (moa["salary"][0], moa["car=car15"][0], moa["y"][0]) == (110499.7354088676, 1, "groupB")
    sparse = table(data / "arff/openml_australian_sparse.arff")
    assert (len(sparse["y"]), sparse["y"][0], *sparse["X4"][:3]) == (85, "-1", 0, 0, -1)
    mixed = table(data / "arff/weka_FilterTest.arff")
    assert [*mixed["NumericAtt1"][-3:], *mixed["NominalAtt1=r"][-2:]] == [9.4, 4.3, 0, 1, 0]
    assert list(table(data / "arff/weka_airline.arff")) == ["passenger_numbers"]


def test_arff_quotes_comments_and_sparse_rows(tmp_path):
    expected = {
        "color=NA": [0, 1, 0, 0],
        "color=dark, red": [1, 0, 1, 1],
        "x 1": [1.5, np.nan, 2, 0],
        "y": ["p", "q", "q", "p"],
    }
    assert_same(read(tmp_path, ARFF, "a.arff"), expected)
    with piped(ARFF.encode(), [5]):
        assert_same(table("-"), expected)


@pytest.mark.parametrize(
    ("row", "message"),
    [("x,NA,a,p", "column 'x 1'"), ("1,NA", "2 values"), ("{9 1}", "index"), ("{},{2}", "weight")],
)
def test_a_bad_arff_row(tmp_path, row, message):
    with pytest.raises(InputError, match=f"line 12.*{message}"):
        read(tmp_path, ARFF + row, "a.arff")


def test_json_keys_may_come_go_and_nest(tmp_path):
    rows = [{"a": 1, "cpu": {"load": [2, 3]}}, {"a": "2.5"}, {"b": 4, "a": None}, {"a": 1.5}]
    text = "\n\n".join(map(json.dumps, rows))
    nan = np.nan
    expected = {"a": [1, 2.5, nan, 1.5], "b": [nan, nan, 4, nan]}
    expected |= {"cpu.load.0": [2, nan, nan, nan], "cpu.load.1": [3, nan, nan, nan]}
    assert_same(read(tmp_path, text, "a.jsonl"), expected)
    with piped(text.encode(), [9]):
        assert_same(table("-"), expected)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"a": "x"}', "line 3, column 'a'"),
        ('{"a": 1', "line 3: this is not JSON"),
        ("[1]", "line 3: expected a JSON object"),
        ('{"a":' * 5000 + "1" + "}" * 5000, "line 3: it is nested"),
    ],
    ids=["text", "cut", "list", "deep"],
)
def test_a_bad_json_line(tmp_path, line, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, '{"a": 1}\n{"a": 2}\n' + line, "a.jsonl")


def test_parquet_types(tmp_path):
    columns = {
        "a": pa.array([1, None, 3, 4], pa.int16()),
        "k": pa.array(["x", "y", "x", "y"]).dictionary_encode(),
        "day": [datetime.date(2024, 1, 1)] * 4,
        "s": [{"v": 0.5}] * 4,
        "tags": [["x"], [], ["y"], ["z"]],
    }
    pq.write_table(pa.table(columns), path := tmp_path / "a.parquet", row_group_size=3)
    expected = {"a": [1, np.nan, 3, 4], "k=x": [1, 0, 1, 0], "k=y": [0, 1, 0, 1], "s.v": [0.5] * 4}
    assert_same(table(path), expected)
    assert_same(read(tmp_path, gzip.compress(path.read_bytes()), "b.parquet.gz"), expected)
    with piped(path.read_bytes()):
        assert_same(table("-"), expected)
    with pytest.raises(InputError, match="not readable as Parquet"):
        read(tmp_path, path.read_bytes()[:-20], "c.parquet")


@pytest.mark.parametrize("name", ["a.arff", "a.jsonl", "a.csv"])
def test_short_lines_of_a_wide_table_are_taken_a_few_at_a_time(tmp_path, name):
    names = [f"x{column}" for column in range(2_000)]
    start, line = {
        "a.arff": ("".join(f"@attribute {each} real\n" for each in names) + "@data\n", "{0 1}\n"),
        "a.jsonl": (json.dumps(dict.fromkeys(names, 1)) + "\n", '{"x0": 1}\n'),
        "a.csv": (",".join(names) + "\n" + "1," * 1_999 + "1\n", "1\n"),
    }[name]
    (path := tmp_path / name).write_text(start + line * 5_000)
    tables = read_cells(str(path), "utf-8", "auto", Hints(), lambda: None)
    assert next(filter(None, map(len, tables))) == 500


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet"])
def test_too_many_columns_are_refused_before_they_are_read(tmp_path, monkeypatch, name):
    row, path = {f"x{column}": 1 for column in range(30)}, tmp_path / name
    if name == "a.jsonl":
        path.write_text(json.dumps(row))
    else:
        pq.write_table(pa.Table.from_pylist([row]), path)
    monkeypatch.setattr("streamkit.files.cells.MAX_FEATURES", 29)
    monkeypatch.delattr("streamkit.files.json_lines.array_of")
    monkeypatch.delattr("streamkit.files.parquet.from_table")
    with pytest.raises(InputError, match="more columns than the limit of 29"):
        table(path)


def test_a_glob_is_read_in_order_and_by_name(tmp_path):
    (tmp_path / "p10.csv").write_text("b,a\n4,3\n")
    (tmp_path / "p2.jsonl").write_text('{"a": 1, "b": 2}\n')
    assert_same(table(tmp_path / "p*"), {"a": [1, 3], "b": [2, 4]})
    (tmp_path / "p11.csv").write_text("5,6\n")
    with pytest.raises(InputError, match="none of the columns"):
        table(tmp_path / "p*")


def test_a_pipe_is_read_once():
    with piped(b"a\n1\n"):
        stream = streamkit.make_stream("-")
        assert list(stream) == [({"a": 1.0}, None)]
        with pytest.raises(InputError, match="only once"):
            list(stream)
